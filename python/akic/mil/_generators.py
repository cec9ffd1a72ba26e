"""Maron and Ratan's bags of rows and blobs, from an image shrunk to 8 x 8."""

from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Floats, as_pixels
from akic._records import checked
from akic.features.pixels import resized, to_rgb

Generator = Literal["row", "sb", "sbn", "two_blobs", "two_blobs_with_neighbours"]
_SIDE = 8


class BlobBag(NamedTuple):
    instances: Floats
    regions: Array
    """(instances, 8, 8) booleans: the part of the image that each instance is centred on."""


def _with_neighbours(own: Floats, neighbours: list[Floats]) -> Floats:
    return np.concatenate([own, *(other - own for other in neighbours)], axis=-1)


def blob_bag(image: ArrayLike, kind: Generator = "sbn") -> BlobBag:
    """Return a bag of colours (Maron and Ratan, 1998). A blob is the mean of 2 x 2 pixels.

    ===========================  ==========  ====================================================
    kind                         shape       an instance
    ===========================  ==========  ====================================================
    "row"                        (6, 9)      a row, and its differences from those above and below
    "sb"                         (49, 3)     a blob
    "sbn"                        (9, 15)     a blob, and its differences from its four neighbours
    "two_blobs"                  (1176, 8)   two of "sb", and their offset
    "two_blobs_with_neighbours"  (36, 32)    two of "sbn", and their offset
    ===========================  ==========  ====================================================

    Parameters
    ----------
    image : (H, W) or (H, W, 3) array
    kind : str
        One of the table's.

    Returns
    -------
    BlobBag
        ``instances`` has the table's shape. ``regions`` is (instances, 8, 8) booleans: the part of
        the image that each is centred on.
    """
    small = to_rgb(resized(as_pixels(image), _SIDE, _SIDE))
    y, x = np.indices((_SIDE, _SIDE))
    if checked("kind", kind, Generator) == "row":
        rows = small.mean(axis=1)
        inner = y == np.arange(1, _SIDE - 1)[:, None, None]
        return BlobBag(_with_neighbours(rows[1:-1], [rows[:-2], rows[2:]]), inner)
    blobs: Array = (small[:-1, :-1] + small[1:, :-1] + small[:-1, 1:] + small[1:, 1:]) / 4
    corners: Array = np.indices(blobs.shape[:2]).transpose(1, 2, 0)
    if kind in ("sbn", "two_blobs_with_neighbours"):
        around = [blobs[:-4, 2:-2], blobs[4:, 2:-2], blobs[2:-2, :-4], blobs[2:-2, 4:]]
        blobs, corners = _with_neighbours(blobs[2:-2, 2:-2], around), corners[2:-2, 2:-2]
    instances, corners = blobs.reshape(-1, blobs.shape[2]), corners.reshape(-1, 2)
    regions = np.array([((y - top) // 2 == 0) & ((x - left) // 2 == 0) for top, left in corners])
    if kind in ("sb", "sbn"):
        return BlobBag(instances, regions)
    a, b = np.array(list(combinations(range(len(corners)), 2))).T
    offsets = ((corners[b] - corners[a]) / _SIDE).astype(np.float32)
    return BlobBag(np.hstack([instances[a], instances[b], offsets]), regions[a] | regions[b])
