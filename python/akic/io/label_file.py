"""What the columns of a label file mean."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from akic._errors import InputError, some_of
from akic.io.graded import number
from akic.io.label_cells import Names, flag, label_lists
from akic.io.labelling import ImageFile, Labelling, split_name
from akic.io.names import FileIndex
from akic.io.rows import read_text
from akic.io.sources import BandFiles, files_of
from akic.io.tables import GROUP_HEADERS, LABEL_HEADERS, Column, Table, read_table, with_notes

_LABEL_STUDIO = re.compile(r"id|annotat(or|ionid)|(cre|upd)atedat|leadtime|agreement")
ROBOFLOW = "_classes.csv"


@dataclass(frozen=True)
class LabelOptions:
    """What the user has said about a label file. `akic.Dataset.open` describes each."""

    label_column: str | None = None
    group_column: str | None = None
    file_column: str | None = None
    separator: str | None = None
    encoding: str | None = None
    uncertain: str | None = None
    task: str | None = None


def _images(table: Table, root: Path, index: FileIndex, paths: list[Path]) -> list[ImageFile]:
    files = [[paths[i] for i in index.files_of(c.cells, table.source)] for c in table.files]
    if len(files) == 1 or files[1:] == files[:-1]:
        return list(files[0])
    names = tuple(column.name for column in table.files)
    images = [BandFiles(row, names if all(names) else ()) for row in zip(*files, strict=True)]
    uses = Counter(path for image in set(images) for path in image.paths)
    if shared := [path.relative_to(root) for path, count in uses.items() if count > 1]:
        raise InputError(
            f"{table.source}: the columns {some_of(repr(c.title) for c in table.files)} are not "
            f"the bands of each image, as {some_of(shared)} would be used twice; name the images' "
            "column with --file-column (file_column in Python)"
        )
    return list(images)


class _Reader:
    """Sorts a table's columns into groups, splits and labels, and fills in a `Labelling`."""

    def __init__(self, table: Table, images: list[ImageFile], options: LabelOptions) -> None:
        self.table, self.images, self.options = table, images, options
        self.labelling = Labelling(f"the label file {table.source}", notes=table.notes)
        self.entries = [self.labelling.entry(image) for image in images]
        self.repeated = len(self.labelling.entries) < len(images)
        self.annotated = any(column.key == "annotationid" for column in table.columns)
        words = [] if options.uncertain is None else str(options.uncertain).split(",")
        self.uncertain = {"" if w.strip() == "blank" else w.strip().casefold() for w in words}

    def is_uncertain(self, cell: str) -> bool:
        same_number = flag(cell) is not None and flag(cell) in map(flag, self.uncertain)
        return same_number or cell.casefold() in self.uncertain

    def odd_cells(self, column: Column) -> set[str]:
        return {c for c in set(column.cells) if c and flag(c) is None and not self.is_uncertain(c)}

    def is_flags(self, column: Column) -> bool:
        return not self.odd_cells(column)

    def is_signed(self, column: Column) -> bool:
        """A column of 1 and -1 is a class, even one that is called "group" or "split"."""
        return self.is_flags(column) and -1 in map(flag, set(column.cells))

    def require_clean_flags(self, columns: Sequence[Column]) -> None:
        """One stray cell must not turn a class into a column that is passed over."""
        for column in columns:
            cells = self.odd_cells(column)
            odd = [row for row, cell in enumerate(column.cells) if cell in cells]
            if 0 < len(odd) <= sum(map(bool, column.cells)) / 2:
                raise InputError(
                    f"{self.table.source}: column {column.title!r} has {column.cells[odd[0]]!r} "
                    f"for {Path(self.images[odd[0]]).name}, among 1 and 0; correct it, leave it "
                    "blank, give it as --uncertain, or name the labels with --label-column"
                )

    def splits_in(self, column: Column) -> dict[str, str | None] | None:
        """Return the split that each cell stands for, if the column holds splits."""
        cells = set(column.cells)
        if column.key in ("isvalid", "isval", "istest", "istrain") and self.is_flags(column):
            yes, no = {"istest": ("test", "train"), "istrain": ("train", "test")}.get(
                column.key, ("val", "train")
            )
            return {cell: yes if flag(cell) == 1 else no for cell in cells}
        if column.key != "split" and len(cells) > 20:
            return None
        names = {cell: split_name(cell) for cell in cells if cell}
        if all(names.values()):
            return names
        if column.key == "split" and not self.is_signed(column):
            odd = some_of(sorted(repr(cell) for cell, name in names.items() if not name))
            raise InputError(f"the split column holds {odd}; use train, val and test")
        return None

    def read_splits(self, column: Column) -> bool:
        if LABEL_HEADERS.fullmatch(column.key) or not (names := self.splits_in(column)):
            return False
        sets = {cell: frozenset([name]) for cell, name in names.items() if name}
        for image, entry, cell in zip(self.images, self.entries, column.cells, strict=True):
            if entry.splits and sets.get(cell, entry.splits) != entry.splits:
                both = " and ".join(sorted(entry.splits | sets[cell]))
                raise InputError(f"{self.table.source} puts {image} in {both}")
            entry.splits = sets.get(cell, entry.splits)
        self.labelling.layout += f", splits from {column.title!r}"
        return True

    def read_groups(self, column: Column) -> None:
        for entry, cell in zip(self.entries, column.cells, strict=True):
            entry.group = cell or entry.group
        self.labelling.layout += f", groups from {column.title!r}"

    def unknown_cells(self, columns: Sequence[Column]) -> list[set[str]]:
        """Return, for each yes-or-no column, the cells that leave an image out for that class."""
        cells = [set(column.cells) for column in columns]
        if self.uncertain:  # Where 0 says nothing, neither does a blank.
            blank = {""} if self.is_uncertain("0") else set()
            return [set(filter(self.is_uncertain, own)) | blank for own in cells]
        present = {flag(cell) for own in cells for cell in own}
        option = "--uncertain -1 (uncertain in Python)"
        if present >= {-1, 0, None}:
            raise InputError(
                f"{self.table.source} has -1, 0 and blanks, so it is not clear what means no. Give "
                f"{option} if 0 and a blank mean no, or --uncertain 0 if only -1 does"
            )
        if present >= {-1, 0}:
            self.labelling.notes.append(
                f"-1 is read as no, and 0 as not known; {option} swaps them"
            )
        if -1 in present:
            return [{cell for cell in own if not flag(cell)} for own in cells]
        # A blank is "no" where people have marked only the yeses, and otherwise "not known".
        return [{""} if 0 in map(flag, own) else set() for own in cells]

    def read_flags(self, columns: Sequence[Column]) -> None:
        names, labelling = [column.name for column in columns], self.labelling
        if not all(names):
            names = _concept_names(self.table.source, len(columns))
        if len(set(names)) < len(names):
            raise InputError(
                f"{self.table.source} has two columns for one class: {some_of(names, 12)}"
            )
        for name, column, unknown in zip(names, columns, self.unknown_cells(columns), strict=True):
            said = {c: 1 for c in set(column.cells) if flag(c) == 1} | dict.fromkeys(unknown, 0)
            for entry, cell in zip(self.entries, column.cells, strict=True):
                if cell in said:
                    entry.flags[name] = max(entry.flags.get(name, 0), said[cell])
        if self.table.source.name == ROBOFLOW and "Unlabeled" in names:
            names.remove("Unlabeled")
            marked = [p for p, e in labelling.entries.items() if e.flags.pop("Unlabeled", 0)]
            labelling.leave_out(marked, "marked Unlabeled")
        labelling.classes.update(names)
        labelling.layout += f", a yes-or-no column for each of {len(names)} classes"

    def disputed(self, labels: Sequence[Names]) -> list[ImageFile]:
        """Return the images whose rows give different labels."""
        given = defaultdict(set)
        for image, names in zip(self.images, labels, strict=True) if self.repeated else ():
            if names:
                given[image].add(frozenset(names))
        return [image for image, answers in given.items() if len(answers) > 1]

    def read_names(self, column: Column, answers: Column | None) -> None:
        labelling, regression = self.labelling, self.options.task == "regression"
        lists = label_lists(self.table, column, "" if regression else self.options.separator)
        lists = _named_by_synsets(self.table.source, lists)
        doubtful = {cell for cell in lists if self.uncertain and cell and self.is_uncertain(cell)}
        labels = [() if cell in doubtful else lists[cell] for cell in column.cells]
        labelling.layout += f", labels from {column.title!r}"
        labelling.classes.update(*(names for cell, names in lists.items() if cell not in doubtful))
        unknown = self.unknown_cells([answers])[0] - {""} if answers and self.uncertain else ()
        for row, (entry, names) in enumerate(zip(self.entries, labels, strict=True)):
            answer = answers.cells[row] if answers else "1"
            if answer in unknown or flag(answer) == 1:
                entry.flags.update(dict.fromkeys(names, int(answer not in unknown)))
        rows = list(zip(self.images, column.cells, strict=True))
        labelling.leave_out((image for image, cell in rows if cell in doubtful), "as uncertain")
        disputed = [] if answers else [i for i in self.disputed(labels) if i in labelling.entries]
        if self.annotated:
            labelling.leave_out(disputed, "whose annotations disagree")
        elif 0 < len(disputed) < len(labelling.entries) / 10 and not regression:
            labelling.notes.append(
                f"{len(disputed)} have rows with different labels, so any image may have several "
                f"classes: {some_of(disputed)}"
            )
        # An empty list says "none of them"; a blank does so only beside images with several.
        if not answers and all(len(entry.flags) <= 1 for entry in labelling.entries.values()):
            filled = {image for image, cell in rows if cell}
            blank = [image for image in labelling.entries if image not in filled]
            labelling.leave_out(blank, "with a blank label")

    def label_column(self, columns: list[Column], flags: list[Column]) -> Column | None:
        """Return the column of class names, or None if each class has a yes-or-no column."""
        named = [c for c in columns if LABEL_HEADERS.fullmatch(c.key)]
        blank = [c for c in self.table.empty if LABEL_HEADERS.fullmatch(c.key)]
        if blank and not named and len(flags) < 2:  # A date or a camera must not stand in for it.
            raise InputError(
                f"{self.table.source}: the column {blank[0].title!r} is empty; fill it in, or name "
                "another with --label-column (label_column in Python)"
            )
        if self.options.task == "regression":
            numeric = [c for c in columns if any(number(cell) is not None for cell in c.cells)]
            columns, flags = named or numeric or columns, []
        if len(named) == 1 and not (named[0] in flags and len(flags) > 1):
            return named[0]
        if flags:
            self.require_clean_flags(columns)
        if len(flags) > 1:
            return None
        if len(columns) == 1:
            return None if flags and columns[0].name else columns[0]
        if len(columns) == 2 and flags and self.repeated:
            return next(column for column in columns if column not in flags)
        if not columns:
            raise InputError(f"{self.table.source} has no column of labels")
        raise InputError(
            f"{self.table.source}: the labels could be in "
            f"{some_of(repr(c.title) for c in columns)}; "
            "name the column with --label-column (label_column in Python)"
        )

    def read(self) -> Labelling:
        table, options = self.table, self.options
        labels = table.column(options.label_column) if options.label_column else None
        rest = [c for c in table.columns if c is not labels]
        rest = [c for c in rest if not (self.annotated and _LABEL_STUDIO.fullmatch(c.key))]

        by_name = (c for c in rest if GROUP_HEADERS.fullmatch(c.key) and not self.is_signed(c))
        groups = table.column(options.group_column) if options.group_column else next(by_name, None)
        if groups and (options.group_column or labels or len(rest) > 1):
            self.read_groups(groups)
            rest = [column for column in rest if column is not groups]
        splittable = rest if labels or len(rest) > 1 else [c for c in rest if c.key == "split"]
        splits = next(filter(self.read_splits, splittable), None)
        rest = [column for column in rest if column is not splits]

        rest = [column for column in rest if not table.is_row_numbers(column)] or rest[-1:]
        flags = list(filter(self.is_flags, rest))
        if labels := labels or self.label_column(rest, flags):
            # With a row for each pair of image and class, one more column may answer yes or no.
            others = [column for column in flags if column is not labels]
            pairs = len(others) == 1 and self.repeated and not self.annotated
            self.read_names(labels, others[0] if pairs else None)
        else:
            self.read_flags(flags)
            if unused := [repr(column.title) for column in rest if column not in flags]:
                self.labelling.notes.append(
                    f"columns that are not of 1 and 0 are not used: {some_of(unused)}"
                )
        return self.labelling


def _concept_names(source: Path, count: int) -> list[str]:
    """Name the columns of a headerless 0/1 table from ImageCLEF's concept list beside it."""
    for path in sorted(source.parent.glob("[Cc]oncepts*")):
        lines = (line.split() for line in read_text(path).splitlines())
        names = [" ".join(words[1:]) for words in lines if len(words) > 1 and words[0].isdigit()]
        if len(names) == count:
            return names
    raise InputError(f"{source} has {count} columns of 0 and 1; add a header that names them")


def _named_by_synsets(source: Path, lists: dict[str, Names]) -> dict[str, Names]:
    """Name class numbers from the list that CVAT's ImageNet export puts beside them."""
    if source.suffix != ".txt" or not (synsets := source.with_name("synsets.txt")).is_file():
        return lists
    names = {str(i): line.strip() for i, line in enumerate(read_text(synsets).splitlines())}
    if not all(names.get(label) for labels in lists.values() for label in labels):
        return lists
    return {cell: tuple(names[label] for label in labels) for cell, labels in lists.items()}


def _joined_numbers(table: Table) -> Table:
    """Put the class numbers of ``a.jpg 3 17``, which spaces made into columns, in one cell."""
    columns = table.columns
    ragged = len(columns) > 1 and not all(columns[-1].cells) and not any(c.name for c in columns)
    if table.delimiter != " " or not ragged:
        return table
    cells = [" ".join(filter(None, row)) for row in zip(*(c.cells for c in columns), strict=True)]
    return replace(table, columns=[Column("", cells, 1)])


def listed_images(
    root: Path, paths: list[Path], source: Path, options: LabelOptions
) -> tuple[Table, list[ImageFile]]:
    """Return a table, and the image that each row names among `paths`, which lie in `root`."""
    index = FileIndex(paths, root)
    headers = options.label_column, options.group_column
    table = read_table(
        source, index, file_column=options.file_column, encoding=options.encoding, headers=headers
    )
    with with_notes(table.notes):
        return table, _images(table, root, index, paths)


def read_label_file(
    root: Path, paths: list[Path], source: Path, options: LabelOptions
) -> Labelling:
    """Join a table's rows to the images `paths`, which lie in `root`, by name."""
    table, images = listed_images(root, paths, source, options)
    with with_notes(table.notes):
        labelling = _Reader(_joined_numbers(table), images, options).read()
    listed = {path for image in images for path in files_of(image)}
    labelling.note_left_out((path for path in paths if path not in listed), "with no row")
    return labelling
