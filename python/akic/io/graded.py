"""Labels that are numbers: measurements to regress on, or the names of classes."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Doubles
from akic._errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?")
# Thousands, where a second mark leaves no doubt: 1,204.5 or 1.204,5.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<mark>[.,])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_FEW_GRADES = 11
_MANY_GRADES = 20


def number(text: str) -> float | None:
    """Return the finite number that a cell holds, with a decimal point or comma, or else None."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def numbers(cells: Sequence[str], describe: Callable[[int], str]) -> Doubles:
    """Return cells as numbers, or refuse the first that is none. `describe` names a cell."""
    with suppress(ValueError):
        if np.isfinite(values := np.array(cells, np.float64)).all():
            return values
    found = [number(cell) for cell in cells]
    if odd := [i for i, value in enumerate(found) if value is None]:
        said = repr(cells[odd[0]]) if cells[odd[0]] else "blank"
        more = f", and {len(odd) - 1} more are not numbers either" if odd[1:] else ""
        raise InputError(f"{describe(odd[0])} is {said}, not a number{more}")
    commas = [i for i, cell in enumerate(cells) if "," in cell and "." not in cell]
    thousands = all(_THOUSANDS.fullmatch(cells[i]) for i in commas)
    points = any("," not in cell.rpartition(".")[2] for cell in cells if "." in cell)
    if commas and (thousands or points):
        raise InputError(
            f"{describe(commas[0])} is {cells[commas[0]]!r}, whose comma could mark decimals or "
            "thousands; write numbers with a decimal point, and nothing between thousands"
        )
    return np.array(found, np.float64)


def is_missing(cell: str) -> bool:
    """Whether a cell is blank, or what tables write for a number that is not known."""
    return cell.casefold() in ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", "?")


def are_measurements(labels: Sequence[str]) -> bool:
    """Whether labels are, but for a few, numbers that look continuous. ``007`` is a name."""
    values = {cell: None if re.match(r"0\d", cell) else number(cell) for cell in set(labels)}
    found = [value for cell in labels if (value := values[cell]) is not None]
    return 2 * len(found) > sum(not is_missing(cell) for cell in labels) and looks_continuous(found)


def looks_continuous(y: ArrayLike) -> bool:
    """Whether labels look like measurements, which must not become classes unasked.

    They do if there are three values or more and some have fractions. Whole numbers do if there
    are a dozen values or more and over a fifth of them occur once, or if over twenty fill a range
    that does not start at 0 or 1, in unequal numbers, as ages do.

    Parameters
    ----------
    y : (n,) array
        Anything but a vector of numbers is not continuous.
    """
    labels = np.asarray(y)
    if labels.ndim != 1 or labels.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(labels[np.isfinite(labels)], return_counts=True)
    if len(values) > 2 and (values != np.round(values)).any():
        return True
    if len(values) <= _FEW_GRADES:
        return False
    fill_a_range = _MANY_GRADES < len(values) > (values[-1] - values[0]) / 2
    like_ages = fill_a_range and values[0] not in (0, 1) and counts.min() < counts.max() / 2
    return bool(like_ages or np.mean(counts == 1) > 0.2)
