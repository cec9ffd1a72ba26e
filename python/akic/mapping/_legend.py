"""The numbers and the colours that stand for a map's answers."""

import colorsys
from typing import NamedTuple

import numpy as np

from akic._arrays import Array, Doubles, Indices

# Okabe and Ito's colours, which stay apart for the colour-blind, and then hues by the golden angle.
_FIRST = "0072b2", "e69f00", "009e73", "cc79a7", "f0e442", "56b4e9", "d55e00"
_NO_CLASS, UNFAMILIAR, _NO_DATA = (225, 225, 225), (128, 128, 128), (0, 0, 0)
_RAMP, _RAMP_STEPS = "viridis", 5


class Layer(NamedTuple):
    """What the windows get in a raster and in an overlay."""

    codes: Array
    """(rows, columns): class numbers, or values."""
    no_data: float
    table: dict[int, tuple[str, tuple[int, ...]]]
    """The name and the colour of each class number. Empty for values."""
    colours: Array
    """(rows, columns, 3) uint8. An unfamiliar window keeps its class's, under stripes."""
    legend: list[tuple[str, tuple[int, ...]]]
    blank: Array
    striped: Array
    """(rows, columns) booleans: the windows with no data, and the unfamiliar ones."""


def _colour(number: int) -> tuple[int, ...]:
    if number < len(_FIRST):
        return tuple(bytes.fromhex(_FIRST[number]))
    rgb = colorsys.hsv_to_rgb(0.382 * number + 0.08, 0.85, (0.55, 0.95, 0.75)[number % 3])
    return tuple(round(255 * part) for part in rgb)


def class_layer(numbers: Indices, names: list[str], no_data: Array, unfamiliar: Array) -> Layer:
    """Classes count from 0. The type's three highest numbers are for the windows without one."""
    dtype = np.uint8 if len(names) <= 253 else np.uint16
    top = int(np.iinfo(dtype).max)
    codes = np.select([no_data, unfamiliar, numbers < 0], [top, top - 1, top - 2], numbers)
    table = {i: (name, _colour(i)) for i, name in enumerate(names)}
    table |= {top - 2: ("no class", _NO_CLASS), top - 1: ("unfamiliar", UNFAMILIAR)}
    table[top] = "no data", _NO_DATA
    palette = np.zeros((top + 1, 3), np.uint8)
    palette[list(table)] = [colour for _, colour in table.values()]
    present, counts = np.unique(codes, return_counts=True)
    legend = [
        (f"{table[code][0]}: {count / codes.size:.1%}", table[code][1])
        for code, count in zip(present.tolist(), counts, strict=True)
    ]
    beneath = palette[np.where(unfamiliar & (numbers >= 0), numbers, codes)]
    return Layer(codes.astype(dtype), top, table, beneath, legend, no_data, unfamiliar)


def value_layer(values: Doubles, no_data: Array, unfamiliar: Array) -> Layer:
    """A value that is not to be trusted is left out, as NaN."""
    from matplotlib import colormaps

    trusted = np.where(unfamiliar, np.nan, values)
    known = trusted[np.isfinite(trusted)]
    low, high = (known.min(), known.max()) if known.size else (0, 0)

    def coloured(numbers: Doubles) -> Array:
        return np.asarray(
            colormaps[_RAMP]((numbers - low) / (high - low or 1), bytes=True)[..., :3]
        )

    steps = np.unique(np.linspace(low, high, _RAMP_STEPS if known.size else 0))[::-1]
    legend = [(f"{v:.4g}", tuple(c.tolist())) for v, c in zip(steps, coloured(steps), strict=True)]
    colours = coloured(trusted)
    for name, where, colour in (
        ("unfamiliar", unfamiliar, UNFAMILIAR),
        ("no data", no_data, _NO_DATA),
    ):
        colours[where] = colour
        legend += [(f"{name}: {where.mean():.1%}", colour)] * bool(where.any())
    return Layer(trusted.astype(np.float32), np.nan, {}, colours, legend, no_data, unfamiliar)
