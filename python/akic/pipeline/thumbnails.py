"""Small grey pictures of images, by which copies are known. cpp/copies compares them."""

import math
from collections.abc import Sequence

import numpy as np

from akic._arrays import Array
from akic._native import core
from akic.io.appearance import as_bytes
from akic.io.raster import Raster, reduced

SIDE = 48
SOURCE_PIXELS = 64 * 64
"""An image need not be decoded to more pixels than this."""
POSES = 8
"""The flips and quarter turns."""


def thumbnail(raster: Raster) -> tuple[Array, tuple[float, ...]]:
    """Return (SIDE, SIDE) bytes at full contrast and, for an 8-bit picture, its mean colour.

    That is its brightness, and how far red and blue exceed green.
    """
    plain = raster.values.dtype == np.uint8 and raster.bands == (3 if raster.colour else 1)
    if not plain and (side := min(raster.values.shape[:2]) // (2 * SIDE)) > 1:
        values = raster.values
        smaller = reduced(lambda top, bottom: values[top:bottom], len(values), side, raster.nodata)
        raster = raster._replace(values=smaller)
    shown = raster.values if plain else as_bytes(raster)
    height, width = shown.shape[:2]
    factor = max(1, min(height, width) // (2 * SIDE))
    ends: Sequence[float] = math.ceil(height / factor), math.ceil(width / factor)
    # Reduced by blocks, an image's last row and column stand for less than a block.
    block = math.ceil(max(raster.size) / max(ends))
    exact = raster.size[0] / block, raster.size[1] / block
    if (math.ceil(exact[0]), math.ceil(exact[1])) == ends:
        ends = exact
    rows, out = np.ascontiguousarray(shown).reshape(height, -1), np.empty((SIDE, SIDE), np.uint8)
    colour = core.thumbnail(rows, rows.shape[1] // width, factor, ends[0], ends[1], out)
    return out, tuple(colour) if plain else ()


def as_rows(thumbnails: Sequence[Array] | Array) -> Array:
    """Return thumbnails as the native code takes them."""
    return np.ascontiguousarray(thumbnails).reshape(-1, SIDE * SIDE)


def is_mostly_flat(thumbnail: Array) -> bool:
    """Whether a thumbnail is like a drawing, or an object that has been cut out."""
    return bool(np.mean(thumbnail[1:, 1:] == thumbnail[:-1, :-1]) > 0.5)
