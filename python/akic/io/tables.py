"""Text tables whose rows name image files."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from akic._errors import InputError, some_of
from akic.io.files import canonical, has_image_suffix, image_files

Row = list[str]
_DELIMITERS = ",;\t |"
_PROBED_ROWS = 200


def read_text(path: Path) -> str:
    """Decode a file in UTF-8 or UTF-16, with or without a BOM, or in Windows-1252."""
    from charset_normalizer import from_bytes

    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None or "\0" in (text := str(match)):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as CSV")
    return canonical(text.lstrip("\ufeff"))


def path_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", name) if part not in ("", ".", ".."))


class FileIndex:
    """Finds images by name, with or without their folders and extension."""

    def __init__(self, root: Path, paths: Iterable[Path] | None = None) -> None:
        self.root = root
        self.paths = list(image_files(root) if paths is None else paths)
        # By the last few parts of the path, in lower case: every file that ends in them.
        self._ending: dict[tuple[str, ...], list[tuple[tuple[str, ...], Path]]] = defaultdict(list)
        self._found: dict[str, list[Path]] = {}
        for path in self.paths:
            inside = path.relative_to(root) if path.is_relative_to(root) else path
            *folders, name = path_parts(canonical(inside.as_posix()))
            for parts in {(*folders, name), (*folders, name.rpartition(".")[0])}:
                folded = tuple(part.casefold() for part in parts)
                for start in range(len(parts)):
                    self._ending[folded[start:]].append((parts, path))

    def matches(self, name: str) -> list[Path]:
        """Return the files that a cell could mean: all that fit it equally well."""
        if name not in self._found:
            self._found[name] = self._search(path_parts(name))
        return self._found[name]

    def _search(self, written: tuple[str, ...]) -> list[Path]:
        # A cell may leave out leading folders, or have more of them, as on another machine.
        for start in range(len(written)):
            parts = written[start:]
            fitting = self._ending.get(tuple(part.casefold() for part in parts), [])
            whole = [fit for fit in fitting if len(fit[0]) == len(parts)]
            if fitting := whole or (fitting if start == 0 else []):
                exact = [path for stored, path in fitting if stored[-len(parts) :] == parts]
                return exact or [path for _, path in fitting]
        return []

    def locate(self, names: Iterable[str], source: object) -> list[Path]:
        """Return the one file that each name means, or name those that have none or several."""
        found = [(name, self.matches(name)) for name in names]
        if missing := [name or "(blank)" for name, paths in found if not paths]:
            raise InputError(
                f"{source} names {len(missing)} that are not images in {self.root}: "
                f"{some_of(missing, 20)}"
            )
        for name, paths in found:
            if len(paths) > 1:
                raise InputError(
                    f"{source}: {name!r} fits several files ({some_of(paths)}); "
                    "write it with its folder and extension"
                )
        return [paths[0] for _, paths in found]


@dataclass(frozen=True)
class Column:
    name: str
    """The header, or an empty string."""
    cells: Sequence[str]
    position: int

    @property
    def title(self) -> str:
        return self.name or f"column {self.position + 1}"

    @property
    def key(self) -> str:
        """The header in a form that ignores case and separators."""
        return re.sub(r"[\W_]+", "", self.name.casefold())

    def counts_rows(self) -> bool:
        """Whether the cells just number the rows, from 0 or from 1."""
        numbers = [str(number) for number in range(len(self.cells) + 1)]
        return len(self.cells) > 2 and list(self.cells) in (numbers[:-1], numbers[1:])


@dataclass(frozen=True)
class Table:
    """Each row's image, and the other columns that are not empty."""

    source: Path
    paths: list[Path]
    columns: list[Column]

    def column(self, name: str) -> Column:
        """Find a column by its header, in any letter case, or by its number, counted from 1."""
        for column in self.columns:
            if canonical(name).casefold() in (column.name.casefold(), str(column.position + 1)):
                return column
        titles = some_of((column.title for column in self.columns), 12)
        raise InputError(f"{self.source} has no column {name!r}; it has {titles}")


def _rows(text: str, delimiter: str) -> Iterable[Row]:
    lines = (line.strip() for line in text.splitlines()) if delimiter == " " else None
    source = lines or io.StringIO(text, newline=None)
    for row in csv.reader(source, delimiter=delimiter, skipinitialspace=True):
        cells = [cell.strip() for cell in row]
        if any(cells) and not cells[0].startswith("sep="):
            yield cells


def _columns(rows: Sequence[Row]) -> list[list[str]]:
    width = max(map(len, rows), default=0)
    return [[row[i] if i < len(row) else "" for row in rows] for i in range(width)]


def _file_column(rows: Sequence[Row], index: FileIndex) -> tuple[tuple[float, ...], int]:
    """Return how well the best column names files, and its position."""

    def merit(cells: list[str]) -> tuple[float, ...]:
        # Row numbers and numeric labels can look like the ids of files named 1.jpg, 2.jpg.
        named = [cell for cell in cells if index.matches(cell)]
        spelt_out = len({cell for cell in named if not cell.isdigit()})
        return spelt_out, len(set(named)), not Column("", named, 0).counts_rows()

    merits = [merit(cells) for cells in _columns(rows)]
    return max(
        ((m, i) for i, m in enumerate(merits)), key=lambda pair: pair[0], default=((0, 0), 0)
    )


def _first_data_row(names: list[str], index: FileIndex) -> int:
    first = next(i for i, name in enumerate(names) if index.matches(name))
    # A row above that looks like the others is data whose file is missing, not a header.
    shape = re.sub(r"\d+", "0", names[first])
    for above in reversed(names[:first]):
        if not has_image_suffix(above) and re.sub(r"\d+", "0", above) != shape:
            break
        first -= 1
    return first


def read_table(path: Path, index: FileIndex, *, other_images: bool = False) -> Table:
    """Read a table. Its delimiter and its file column are those under which cells name images.

    With `other_images`, rows that name no indexed image are passed over instead of refused.
    """
    text, probed = read_text(path), None if other_images else _PROBED_ROWS

    def merit(delimiter: str) -> tuple[float, ...]:
        return _file_column(list(islice(_rows(text, delimiter), probed)), index)[0][:2]

    try:
        delimiter = max(_DELIMITERS, key=merit)
        rows = list(_rows(text, delimiter))
    except csv.Error as error:
        raise InputError(f"{path} is not a readable table: {error}") from error
    (_, named, *_), position = _file_column(rows[:probed], index)
    if not named:
        shown = some_of((repr(delimiter.join(row)[:60]) for row in rows[:3]), 3)
        raise InputError(f"no column of {path} names images in {index.root}; it starts {shown}")

    cells = _columns(rows)
    first = _first_data_row(cells[position], index)
    header = [column[first - 1] if first else "" for column in cells]
    if not any(header[1:]):  # A title, with no header under it.
        header = [""] * len(cells)
    kept = [
        i for i in range(first, len(rows)) if not other_images or index.matches(cells[position][i])
    ]
    columns = [
        Column(header[i], [column[row] for row in kept], i)
        for i, column in enumerate(cells)
        if i != position and any(column[first:])
    ]
    return Table(path, index.locate((cells[position][row] for row in kept), path), columns)
