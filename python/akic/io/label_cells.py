"""What a label file's cells say: yes or no, one class, or a list of classes."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from akic._errors import InputError
from akic.io.graded import number
from akic.io.tables import Column, Table

Names = tuple[str, ...]
_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_LIST = re.compile(r"\[.*\]|\{.*\}|c?\(.*\)|set\(\)", re.DOTALL)
_HOLDS_LABELS = re.compile(r"choices|\w*labels?|tags?|class(es)?|name|value|result|rating|number")
_SEPARATORS = {"space": " ", "\\t": "\t", "\\n": "\n", "none": ""}
_OPTION = "--separator (separator in Python)"


@lru_cache(maxsize=1024)
def flag(cell: str) -> int | None:
    """Return 1, 0 or -1 for a cell that says so, in words or in any format of a number."""
    if (value := number(cell)) is None:
        return _WORDS.get(cell.casefold())
    # With a leading zero, it is a name.
    return int(value) if value in (1, 0, -1) and not re.match(r"0\d", cell) else None


def _names_in(value: Any) -> list[str]:
    """Return the class names in the JSON of a labelling tool."""
    if isinstance(value, list):
        return [name for item in value for name in _names_in(item)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    if "taxonomy" in value:
        return ["/".join(path) for path in value["taxonomy"]]
    named = list(filter(_HOLDS_LABELS.fullmatch, value))
    if not named and all(answer in (0, 1) for answer in value.values()):
        return [name for name, answer in value.items() if answer]
    keys = list(value) if len(value) == 1 else named
    if len(keys) != 1:
        raise InputError(f"it is not clear which of {', '.join(value)} holds the labels")
    return _names_in(value[keys[0]])


def _listed(cell: str, all_are_lists: bool) -> list[str] | None:
    """Return the items of a list as JSON, Python, NumPy or R writes it, or None for other text."""
    if not _LIST.fullmatch(cell):
        return None
    with suppress(json.JSONDecodeError, RecursionError):
        return _names_in(json.loads(cell))
    with suppress(SyntaxError):
        if cell[0] == "{" and isinstance(value := _literal(cell), dict):
            return _names_in({str(key): item for key, item in value.items()})
        if quoted := _QUOTED.findall(cell):
            return [ast.literal_eval(item) for item in quoted]
    if not all_are_lists or (cell[0] == "(" and re.search(r"[^\W\d]", cell)):
        return None
    inside = re.sub(r"np\.\w+\((.*?)\)", r"\1", cell).removeprefix("set").removeprefix("c")[1:-1]
    return inside.split("," if re.search(r"[^\d\s.]", inside) else None)


def _literal(cell: str) -> Any:
    with suppress(ValueError, TypeError, RecursionError):
        return ast.literal_eval(cell)


def _tidy(names: Iterable[str]) -> Names:
    return tuple(" ".join(name.split()) for name in names if name.strip())


def _divide(names: Iterable[str], separator: str) -> Names:
    return _tidy(part for name in names for part in name.split(separator))


def _evidence(names: Iterable[str], separator: str) -> int:
    """Say how well the parts of some names behave as classes.

    2: all parts of one name also occur in others. 1: a part occurs alone, or in another position.
    0: neither, as with "Pepper, bell" and "Pepper, hot".
    """
    divided = {_divide([name], separator) for name in names}
    uses = Counter(part for parts in divided for part in set(parts))
    if any(len(parts) > 1 and all(uses[part] > 1 for part in parts) for parts in divided):
        return 2
    places = defaultdict(set)
    for parts in divided:
        for place, part in enumerate(parts):
            places[part].add(place if len(parts) > 1 else -1)
    return int(any(len(found) > 1 for found in places.values()))


def _separators(table: Table, column: Column, cells: Mapping[str, int]) -> list[str]:
    """Return what divides these cells, given with their counts, or stop if that is in doubt."""

    def doubt(name: str, separator: str) -> str:
        return (
            f"{table.source}: {name!r} could be one class or several; give {_OPTION} "
            f"{'space' if separator == ' ' else repr(separator)} for several, or none for one"
        )

    if all(number(cell) is not None for cell in cells):
        decimal = next((cell for cell in cells if "," in cell), None)
        if decimal and (table.delimiter != "," or _evidence(cells, ",") < 2):
            raise InputError(f"{doubt(decimal, ',')}, or --task regression for a measurement")
    found: list[str] = []
    names = Counter(cells)
    for separator in "|\n;, ":
        if not (divisible := [name for name in names if separator in name]):
            continue
        commonest = max(divisible, key=names.__getitem__)
        if separator == " " and (found or column.key != "tags"):
            if found or not all(re.fullmatch(r"[\d\s]+", name) for name in names):
                alone = (n for n in divisible if all(word in names for word in n.split()))
                if not found and (name := next(alone, None)):
                    raise InputError(doubt(name, " "))
                break
        elif separator != "|" and (evidence := _evidence(names, separator)) < 2:
            if not evidence and names[commonest] > 1 and separator != " ":
                raise InputError(doubt(commonest, separator))
            table.notes.append(f"{commonest!r} is read as several classes; {_OPTION} none keeps it")
        found.append(separator)
        whole, names = names, Counter()
        for name, count in whole.items():
            names.update(dict.fromkeys(_divide([name], separator), count))
    return found


def label_lists(table: Table, column: Column, separator: str | None) -> dict[str, Names]:
    """Return the class names in each of a column's different cells."""
    counts = Counter(filter(None, column.cells))
    all_are_lists = all(map(_LIST.fullmatch, counts)) and any(re.search("[, ]", c) for c in counts)
    lists: dict[str, Names] = {"": ()}
    for cell in counts:
        try:
            items = _listed(cell, all_are_lists)
        except (InputError, TypeError) as error:
            raise InputError(f"{table.source}: in {cell[:80]!r}, {error}") from error
        if items is not None:
            lists[cell] = _tidy(items)
    plain = {cell: count for cell, count in counts.items() if cell not in lists}
    if separator is not None:
        separators = list(filter(None, [_SEPARATORS.get(separator.lower(), separator)]))
    else:  # A tool that writes lists for several labels writes one label as it is.
        separators = [] if len(lists) > 1 else _separators(table, column, plain)
    for cell in plain:
        names: Names = (cell,)
        for divider in separators:
            names = _divide(names, divider)
        lists[cell] = _tidy(names)
    vectors = [names for names in lists.values() if names]
    if (
        len({len(v) for v in vectors}) == 1
        and len(vectors[0]) > 1
        and all(flag(item) in (0, 1) for vector in vectors for item in vector)
    ):  # [0, 1, 0] is class 1.
        return {c: tuple(str(i) for i, x in enumerate(v) if flag(x)) for c, v in lists.items()}
    return lists
