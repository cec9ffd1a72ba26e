"""What the columns of a label file mean."""

import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from akic._errors import InputError, some_of
from akic.io.labelling import Labelling, split_name
from akic.io.tables import Column, FileIndex, Table, read_table, read_text

_LABEL_HEADERS = re.compile(r"(label|class|classe|categor(y|ie)|tag|target|y)s?(name)?s?")
_GROUP_HEADERS = re.compile(r"(group|patient|slide|subject)(id)?")
_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}


@lru_cache(maxsize=1024)
def _flag(cell: str) -> int | None:
    """Return 1, 0 or -1 for a cell that says so, in words or in any format of a number."""
    try:
        number = float(cell.replace("\N{MINUS SIGN}", "-").replace(",0", ".0"))
    except ValueError:
        return _WORDS.get(cell.casefold())
    # With a leading zero, it is a name.
    return int(number) if number in (1, 0, -1) and not re.match(r"0\d", cell) else None


def _is_flags(column: Column) -> bool:
    return all(_flag(cell) is not None for cell in column.cells if cell)


def _require_clean_flags(table: Table, columns: Sequence[Column]) -> None:
    """One stray cell must not turn a class into a column that is passed over."""
    for column in columns:
        filled = [
            (path, cell) for path, cell in zip(table.paths, column.cells, strict=True) if cell
        ]
        odd = [(path, cell) for path, cell in filled if _flag(cell) is None]
        if 0 < len(odd) <= len(filled) / 2:
            raise InputError(
                f"{table.source}: column {column.title!r} has {odd[0][1]!r} for {odd[0][0].name}, "
                "among 1 and 0; correct it, leave it blank, or name the labels with --label-column"
            )


def _is_signed(column: Column) -> bool:
    """A column of 1 and -1 is a class, even one that is called "group" or "split"."""
    return _is_flags(column) and -1 in map(_flag, column.cells)


def _splits(column: Column) -> list[str | None] | None:
    """Return each row's split, if the column holds splits."""
    if column.key in ("isvalid", "isval", "istest") and _is_flags(column):
        held = "test" if column.key == "istest" else "val"
        return [held if _flag(cell) == 1 else "train" for cell in column.cells]
    names = {cell: split_name(cell) for cell in set(column.cells) if cell}
    if all(names.values()):
        return [names.get(cell) for cell in column.cells]
    if column.key == "split" and not _is_signed(column):
        odd = some_of(sorted(repr(cell) for cell, name in names.items() if not name))
        raise InputError(f"the split column holds {odd}; use train, val and test")
    return None


def _label_lists(column: Column) -> list[list[str]]:
    whole_numbers = all(re.fullmatch(r"[\d\s]*", cell) for cell in column.cells)
    separator = r"[|,;]"
    if not any(re.search(separator, cell) for cell in column.cells):
        separator = r"\s+" if whole_numbers or column.key == "tags" else separator
    return [
        [" ".join(part.split()) for part in re.split(separator, cell) if part.strip()]
        for cell in column.cells
    ]


def _concept_names(table: Table, count: int) -> list[str]:
    """Name the columns of a headerless 0/1 table from ImageCLEF's concept list beside it."""
    for path in sorted(table.source.parent.glob("[Cc]oncepts*")):
        lines = (line.split() for line in read_text(path).splitlines())
        names = [" ".join(words[1:]) for words in lines if len(words) > 1 and words[0].isdigit()]
        if len(names) == count:
            return names
    raise InputError(f"{table.source} has {count} columns of 0 and 1; add a header that names them")


def _read_flags(table: Table, columns: Sequence[Column], labelling: Labelling) -> None:
    names = [column.name for column in columns]
    if not all(names):
        names = _concept_names(table, len(columns))
    if len(set(names)) < len(names):
        raise InputError(f"{table.source} has two columns for one class: {some_of(names, 12)}")
    labelling.classes.update(names)
    labelling.layout += f", a yes-or-no column for each of {len(names)} classes"
    values = [[_flag(cell) for cell in column.cells] for column in columns]
    signed = any(-1 in column for column in values)
    for name, column in zip(names, values, strict=True):
        # A blank is "no" where people have marked only the yeses, and otherwise "not known".
        unknown = {0, None} if signed else {None} if 0 in column else set()
        for path, value in zip(table.paths, column, strict=True):
            flags = labelling.entry(path).flags
            if value == 1 or value in unknown:
                flags[name] = max(flags.get(name, 0), int(value == 1))


def _read_names(table: Table, column: Column, answers: Column | None, labelling: Labelling) -> None:
    lists = _label_lists(column)
    labelling.layout += f", labels from {column.title!r}"
    for row, (path, names) in enumerate(zip(table.paths, lists, strict=True)):
        labelling.classes.update(names)
        said_yes = answers is None or _flag(answers.cells[row]) == 1
        labelling.entry(path).flags.update(dict.fromkeys(names if said_yes else [], 1))
    entries = labelling.entries
    if answers is None and all(len(entry.flags) <= 1 for entry in entries.values()):
        blank = [path for path, entry in entries.items() if not entry.flags]
        labelling.note_left_out(blank, "with a blank label")
        for path in blank:
            del entries[path]


def _label_column(table: Table, columns: list[Column]) -> Column | None:
    """Return the column of class names, or None if each class has a yes-or-no column."""
    flags = [column for column in columns if _is_flags(column)]
    named = [c for c in columns if _LABEL_HEADERS.fullmatch(c.key)]
    if len(named) == 1 and not (named[0] in flags and len(flags) > 1):
        return named[0]
    if flags:
        _require_clean_flags(table, columns)
    if len(flags) > 1:
        return None
    if len(columns) == 1:
        return None if flags and columns[0].name else columns[0]
    if len(columns) == 2 and flags and len(set(table.paths)) < len(table.paths):
        return next(column for column in columns if column not in flags)
    if not columns:
        raise InputError(f"{table.source} has no column of labels")
    raise InputError(
        f"{table.source}: the labels could be in {some_of(repr(c.title) for c in columns)}; "
        "name the column with --label-column (label_column in Python)"
    )


def _read_splits_and_groups(
    table: Table, splits: list[str | None] | None, groups: Column | None, labelling: Labelling
) -> None:
    for row, path in enumerate(table.paths):
        entry = labelling.entry(path)
        if splits and (split := splits[row]):
            entry.splits.add(split)
        if len(entry.splits) > 1:
            raise InputError(f"{table.source} puts {path} in {' and '.join(sorted(entry.splits))}")
        if groups and groups.cells[row]:
            entry.group = groups.cells[row]


def read_label_file(
    root: Path, source: Path, label_column: str | None, group_column: str | None
) -> Labelling:
    """Join a table's rows to the images in `root` by name."""
    index = FileIndex(root)
    table = read_table(source, index)
    labelling = Labelling(f"the label file {source}")
    labels = table.column(label_column) if label_column else None
    rest = [column for column in table.columns if column != labels]

    by_name = (c for c in rest if _GROUP_HEADERS.fullmatch(c.key) and not _is_signed(c))
    groups = table.column(group_column) if group_column else next(by_name, None)
    if groups and (group_column or labels or len(rest) > 1):
        rest = [column for column in rest if column != groups]
        labelling.layout += f", groups from {groups.title!r}"
    else:
        groups = None
    splits = None
    for column in rest if labels or len(rest) > 1 else [c for c in rest if c.key == "split"]:
        if not _LABEL_HEADERS.fullmatch(column.key) and (splits := _splits(column)):
            rest.remove(column)
            labelling.layout += f", splits from {column.title!r}"
            break
    _read_splits_and_groups(table, splits, groups, labelling)

    rest = [column for column in rest if not column.counts_rows()] or rest[-1:]
    flags = [column for column in rest if _is_flags(column) and column != labels]
    if labels := labels or _label_column(table, rest):
        # With a row for each pair of image and class, one more column may answer yes or no.
        others = [column for column in flags if column != labels]
        pairs = len(others) == 1 and len(set(table.paths)) < len(table.paths)
        _read_names(table, labels, others[0] if pairs else None, labelling)
    else:
        _read_flags(table, flags, labelling)
        if unused := [repr(column.title) for column in rest if column not in flags]:
            labelling.notes.append(
                f"columns that are not of 1 and 0 are not used: {some_of(unused)}"
            )
    listed = set(table.paths)
    labelling.note_left_out((p for p in index.paths if p not in listed), "with no row")
    return labelling
