"""Tables whose rows name image files: which columns name them, and where the header is."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from akic._errors import InputError, some_of
from akic.io.files import canonical, has_image_suffix
from akic.io.graded import number
from akic.io.names import FileIndex
from akic.io.rows import Reading, Row, readings

_PROBED_ROWS = 200
_OPTION = "--file-column (file_column in Python)"
LABEL_HEADERS = re.compile(r"(label|class|classe|categor(y|ie)|tag|target|choice|y)s?(name)?s?")
GROUP_HEADERS = re.compile(r"(group|patient|slide|subject)(id)?")
_FILE_HEADERS = re.compile(r"(file|image|img|photo|picture|path|url|uri|fname)+(name|id)?s?")
_INDEX_HEADERS = re.compile(r"(unnamed\d+)?|index|level0")
_NOT_THE_IMAGE = re.compile(
    r"mask|thumb|preview|overlay|annot|label|outline|truth|(?<![a-z])(seg(m[a-z]*)?|gt|roi)(?![a-z])"
)


@dataclass(frozen=True, eq=False)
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
        if len(self.cells) < 3 or self.cells[0] not in ("0", "1"):
            return False
        return all(cell == str(i) for i, cell in enumerate(self.cells, int(self.cells[0])))


def _find(columns: Sequence[Column], name: str, source: Path) -> Column:
    wanted = canonical(str(name)).strip().casefold()
    named = [c for c in columns if c.name.casefold() == wanted]
    if found := named or [c for c in columns if str(c.position + 1) == wanted]:
        return found[0]
    titles = some_of((column.title for column in columns), 12)
    raise InputError(f"{source} has no column {name!r}; it has {titles}")


@dataclass(frozen=True)
class Table:
    """The columns that name each row's image, and the other columns that are not empty."""

    source: Path
    files: list[Column]
    """Several where an image has a file for each band."""
    columns: list[Column]
    delimiter: str
    notes: list[str]
    empty: Sequence[Column] = ()

    def column(self, name: str) -> Column:
        """Find a column by its header, in any letter case, or by its number, counted from 1."""
        return _find(self.columns, name, self.source)

    def is_row_numbers(self, column: Column) -> bool:
        """Whether a column counts the rows, or is the index of a data frame, in any order."""
        headed = any(other.name for other in (*self.files, *self.columns))
        return column.counts_rows() or (headed and _is_index(column))


def _is_index(column: Column) -> bool:
    return bool(_INDEX_HEADERS.fullmatch(column.key)) and all(map(str.isdigit, column.cells))


class _Merit(NamedTuple):
    """How well cells name files. Row numbers and numeric labels also fit 1.jpg and 2.jpg."""

    spelt_out: int
    known: int
    undivided: int
    """A cell that holds a delimiter may be two cells."""


def _merit(cells: Sequence[str], index: FileIndex) -> _Merit:
    known = [cell for cell in set(cells) if index.knows(cell)]
    undivided = sum(not re.search("[,;\t|]", cell) for cell in known)
    return _Merit(sum(not cell.isdigit() for cell in known), len(known), undivided)


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


def _best_reading(
    path: Path, options: list[Reading], index: FileIndex, whole: bool
) -> tuple[Reading, list[str], list[_Merit]]:
    """Return the reading under which cells name images, notes on it, and its columns' merits."""
    merits = []
    for reading in options:
        rows = list(islice(reading.rows(), None if whole else _PROBED_ROWS))
        merits.append([_merit(cells, index) for cells in _columns(rows)])
    scores = [(max(m, default=_Merit(0, 0, 0)), len(m) > 1) for m in merits]
    best = scores.index(max(scores))
    notes = list(options[best].notes)
    sheets = [r.sheet for r, (m, _) in zip(options, scores, strict=True) if r.sheet and m.known]
    if len(sheets) > 1:
        notes.append(
            f"{path} names images on the sheets {some_of(map(repr, sheets))}; "
            f"only {options[best].sheet!r} is used"
        )
    return options[best], notes, merits[best]


def _is_header(row: Row, position: int, below: Sequence[Row]) -> bool:
    """Tell a header from a row of data whose file is not there."""

    def shape(cells: Row) -> str:
        return re.sub(r"\d+", "0", "".join(cells[position : position + 1]))

    if has_image_suffix("".join(row[position : position + 1])) or shape(row) == shape(below[0]):
        return False
    others = {i: cell for i, cell in enumerate(row) if cell and i != position}
    if not others or Column("", list(others.values()), 0).counts_rows():
        return True
    if _FILE_HEADERS.fullmatch(key := Column(shape(row), (), 0).key) or key in ("", "id", "name"):
        return True
    seen = {(i, cell) for cells in below for i, cell in enumerate(cells)}
    return not all(pair in seen or number(pair[1]) is not None for pair in others.items())


def _first_data_row(
    rows: list[Row], position: int, index: FileIndex, named: Collection[str]
) -> int:
    names = (row[position] if position < len(row) else "" for row in rows)
    first = next(i for i, name in enumerate(names) if index.knows(name))
    if first == 0 and _FILE_HEADERS.fullmatch(rows[0][position].casefold()):
        return 1  # The header "image", beside a file image.png.
    for above, row in enumerate(rows[: min(first, _PROBED_ROWS)]):
        if len(row) > 1 and any(cell.casefold() in named for cell in row):
            return above + 1
    below = rows[first : first + 20]
    while first and not _is_header(rows[first - 1], position, below):
        first -= 1
    return first


def _headed(rows: list[Row], first: int, position: int) -> list[Column]:
    header = rows[first - 1] if first and any(rows[first - 1][1:]) else []  # Or it is a title.
    if first > 1 and len(above := rows[first - 2]) == len(header) > position and all(above):
        header = header if any(map(str.isalnum, header[position])) else above  # A row of units.
    cells = _columns([row for row in rows[first:] if row != header])
    pairs = zip_longest(header, cells, fillvalue="")
    return [Column(str(name), own, i) for i, (name, own) in enumerate(pairs)]


def _mostly(answers: Sequence[bool]) -> bool:
    return 2 * sum(answers) > len(answers)


def _lists_files(column: Column) -> bool:
    return _mostly([has_image_suffix(cell) for cell in column.cells[:_PROBED_ROWS] if cell])


def _numbered_files(path: Path, columns: list[Column], merits: list[_Merit]) -> Column:
    """Choose among columns of which only numbers fit files, as row numbers would by chance."""
    most = max(merits[c.position].known for c in columns)
    fitting = [c for c in columns if merits[c.position].known == most]
    for likelier in (
        lambda c: _FILE_HEADERS.fullmatch(c.key),
        lambda c: not LABEL_HEADERS.fullmatch(c.key),
        lambda c: not _is_index(c),
        lambda c: not c.counts_rows(),
    ):
        fitting = list(filter(likelier, fitting)) or fitting

    def could_be_names(column: Column) -> bool:
        if _lists_files(column) or _FILE_HEADERS.fullmatch(column.key):
            return True
        ids = {cell for cell in column.cells if " " not in cell}
        doubtful = fitting[0].counts_rows() or (bool(column.name) and _is_index(fitting[0]))
        known = LABEL_HEADERS.fullmatch(column.key) or GROUP_HEADERS.fullmatch(column.key)
        spare = len(columns) > 2 and not known
        words = not any(re.fullmatch(r"[-+]?\d*[.,]\d+\S*", cell) for cell in ids)
        return doubtful and spare and words and len(ids) == len(column.cells) > 2

    rivals = [c for c in columns if c not in fitting and could_be_names(c) and not _is_index(c)]
    if len(fitting) > 1 or (rivals and not _FILE_HEADERS.fullmatch(fitting[0].key)):
        rival = (fitting[1:] or rivals)[0]
        raise InputError(
            f"{path}: the numbers in {fitting[0].title!r} fit the images' names, perhaps by "
            f"chance, since {rival.title!r} ({some_of(rival.cells[:2])}) seems meant to name them; "
            f"correct its names, or choose the column with {_OPTION}"
        )
    return fitting[0]


def _file_columns(
    path: Path, columns: list[Column], merits: list[_Merit], notes: list[str]
) -> tuple[list[Column], list[Column]]:
    """Return the columns that name the image or its bands, and those that name other files."""
    best = max(columns, key=lambda c: (merits[c.position][:2], _lists_files(c)))
    # A class may share its name with a file or two, as "cat" does with cat.jpg.
    by_chance = not _lists_files(best) and len(set(best.cells)) < max(m.known for m in merits)
    if by_chance or not merits[best.position].spelt_out:
        return [_numbered_files(path, columns, merits)], []
    enough = merits[best.position].spelt_out / 2
    naming = [
        c
        for c in columns
        if c is best
        or (merits[c.position].spelt_out and _lists_files(c))
        or (
            (merits[c.position].spelt_out > enough and len(columns) > 2)
            and not LABEL_HEADERS.fullmatch(c.key)
        )
    ]

    def is_aside(column: Column) -> bool:
        if _FILE_HEADERS.fullmatch(column.key):
            return False
        words = (cell.casefold() for cell in islice(filter(None, column.cells), 20))
        by_header = _NOT_THE_IMAGE.search(column.name.casefold())
        return bool(by_header) or all(map(_NOT_THE_IMAGE.search, words))

    def repeats(short: Column, long: Column) -> bool:
        """Whether one column is the end of another, with or without the extension."""
        pairs = zip(short.cells[:20], long.cells, strict=False)
        ends = ((re.escape(a.replace("\\", "/")), b.replace("\\", "/")) for a, b in pairs)
        return all(re.search(rf"(^|/){a}(\.[^/]+)?$", b) for a, b in ends)

    images = [c for c in naming if not is_aside(c)] or naming
    if aside := [repr(c.title) for c in naming if c not in images]:
        notes.append(f"masks and previews are not used: {some_of(aside)}; see {_OPTION}")
    for column in list(images):
        if any(other is not column and repeats(column, other) for other in images):
            images.remove(column)
    if len(images) > 1:
        titles = some_of((repr(c.title) for c in images), 20)
        if any(map(is_aside, images)):
            raise InputError(f"{path}: the images could be in {titles}; choose with {_OPTION}")
        notes.append(f"the files in {titles} are the bands of one image; {_OPTION} picks others")
    return images, [c for c in naming if c not in images]


def _chosen(path: Path, columns: list[Column], names: str) -> list[Column]:
    whole = any(column.name.casefold() == names.casefold() for column in columns)
    return [_find(columns, name, path) for name in ([names] if whole else names.split(","))]


@contextmanager
def with_notes(notes: Sequence[str]) -> Iterator[None]:
    """Add to a refusal how the table was read, since the encoding may be the real cause."""
    try:
        yield
    except InputError as error:
        raise InputError("\nNote: ".join([str(error), *notes])) from None


def read_table(
    path: Path,
    index: FileIndex,
    *,
    file_column: str | None = None,
    encoding: str | None = None,
    headers: Collection[str | None] = (),
) -> Table:
    """Read a table. Its delimiter and its file column are those under which cells name images.

    `headers` are words that the header row may hold, which help to find it.
    """
    options = readings(path, encoding)
    reading, notes, merits = _best_reading(path, options, index, whole=False)
    # An index with no root may hold a few of the table's images, anywhere in it.
    if not any(merit.spelt_out if index.root is None else merit.known for merit in merits):
        reading, notes, merits = _best_reading(path, options, index, whole=True)
    rows = list(reading.rows())
    if not rows:
        raise InputError(f"{path} is empty")
    if not any(merit.known for merit in merits):
        shown = some_of((repr((reading.delimiter or ",").join(row)[:80]) for row in rows[:3]), 3)
        where = f"images in {index.root}" if index.root else "these images"
        with with_notes(notes):
            raise InputError(f"no column of {path} names {where}; it starts {shown}")

    position = max(range(len(merits)), key=merits.__getitem__)
    named = {str(word).casefold() for word in (*headers, file_column) if word}
    first = _first_data_row(rows, position, index, {word for word in named if not word.isdigit()})
    every = _headed(rows, first, position)
    if not (columns := [column for column in every if any(column.cells)]):
        raise InputError(f"{path} has no rows")
    merits += [_Merit(0, 0, 0)] * (columns[-1].position + 1 - len(merits))
    if file_column is None:
        files, unused = _file_columns(path, columns, merits, notes)
    else:
        files = _chosen(path, columns, str(file_column))
        unused = [c for c in columns if merits[c.position].spelt_out and _lists_files(c)]
    rest = [column for column in columns if column not in files and column not in unused]
    empty = [column for column in every if column not in columns]
    return Table(path, files, rest, reading.delimiter, notes, empty)
