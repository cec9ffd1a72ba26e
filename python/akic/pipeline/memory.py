"""What a model keeps of its training images: enough to know them again, and no picture.

Each image leaves 64 bits of its file's hash, its mean colour, and 256 bits of its fine detail.
Each of those bits is the parity of a coarsely rounded random projection (Boufounos, "Universal
rate-efficient scalar quantization", 2012). So two hashes are near only if their images very
nearly agree, and a hash says almost nothing about an image that one does not have already.
"""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Self

import numpy as np

from akic._arrays import Array, Floats
from akic._native import core
from akic._records import Record
from akic._runtime import batches
from akic.pipeline.copies import Map
from akic.pipeline.scan import ImageInfo
from akic.pipeline.thumbnails import POSES, as_rows, is_mostly_flat

_BITS = 256
_STEP = 1.5  # Of the rounding, in standard deviations of a projection.
_BAND = 1, 10  # Cycles.
# The bits in which a copy may differ. Unrelated images differ in 128, give or take 8, but plain
# shapes are alike by chance.
_FURTHEST, _FURTHEST_DRAWN = 56, 36
_ORDINARY_RANK = 7
_SHARE_OF_ORDINARY = 0.45
# A copy keeps its brightness, and another shot of the same thing does not. By an image's side,
# the grey levels by which compression may move it:
_SIDES, _BRIGHTNESS_SLACK = (64, 160), (2.5, 0.6)
_HUE_SLACK = 3
_LEAST_DETAIL = 0.99


@cache
def _projections(width: int) -> tuple[Floats, Floats]:
    """Return directions and offsets. Models depend on them, so no generator's version may."""
    drawn = hashlib.shake_256(b"akic memory").digest((width + 1) * _BITS)
    table = np.frombuffer(drawn, np.uint8).reshape(width + 1, _BITS).astype(np.float32)
    return np.where(table[1:] < 128, 1, -1).astype(np.float32) / _STEP, table[0] / 128


def _hashes(infos: Sequence[ImageInfo], pose: int = 0) -> Array:
    """Return (n, 4) uint64, with zeros for images that have no detail to be known by."""
    rows = core.phases(as_rows([info.thumbnail for info in infos]), pose, *_BAND)
    directions, offsets = _projections(rows.shape[1])
    bits = np.floor(rows @ directions + offsets).astype(np.int8) & 1
    return np.packbits(bits * (np.vecdot(rows, rows) > _LEAST_DETAIL)[:, None], axis=1).view("<u8")


def _in_batches(
    function: Callable[[Sequence[ImageInfo]], Array], infos: Sequence[ImageInfo], map_: Map
) -> Array:
    return np.concatenate(list(map_(function, [infos[own] for own in batches(len(infos), 256)])))


def _keys(infos: Sequence[ImageInfo]) -> Array:
    return np.array([int(info.key[:16], 16) for info in infos], np.uint64)


def _colours(infos: Sequence[ImageInfo]) -> Array:
    return np.array([info.colour or (np.nan,) * 3 for info in infos], np.float16)


class Memory(Record, tag="Memory"):
    """Hashes of a model's training images, in the order of `keys`."""

    keys: Array
    """(n,) uint64, of their files."""
    hashes: Array
    """(n, 4) uint64, of their detail."""
    colours: Array
    """(n, 3) float16: the mean colour of 8-bit pictures, and NaN for other images."""

    @classmethod
    def of(cls, infos: Sequence[ImageInfo], map_: Map = map) -> Self:
        """Remember scanned images. `map_` runs the work, perhaps on threads."""
        keys, first = np.unique(_keys(infos), return_index=True)
        distinct = [infos[i] for i in first.tolist()]
        return cls(keys, _in_batches(_hashes, distinct, map_), _colours(distinct))

    def knows(self, infos: Sequence[ImageInfo], map_: Map = map) -> Array:
        """Return whether each is a training image, perhaps saved again, resized or flipped."""
        known = np.isin(_keys(infos), self.keys)
        if len(rows := np.flatnonzero(~known)):
            known[rows] = _in_batches(self._has_copies, [infos[i] for i in rows.tolist()], map_)
        return known

    def _has_copies(self, infos: Sequence[ImageInfo]) -> Array:
        found, words = np.zeros(len(infos), bool), np.ascontiguousarray(self.hashes.T)
        for pose in range(POSES):
            hashes = _hashes(infos, pose)
            for part in batches(len(infos), 2**16 // len(self.keys)):
                distances = np.zeros((len(hashes[part]), len(self.keys)), np.uint16)
                for bits, word in zip(hashes[part].T, words, strict=True):
                    distances += np.bitwise_count(bits[:, None] ^ word)
                near = (distances.min(axis=1) <= _FURTHEST) & hashes[part].any(axis=1)
                for row, own in zip(
                    part.start + np.flatnonzero(near), distances[near], strict=True
                ):
                    found[row] |= self._stands_out(infos[row], own)
        return found

    def _stands_out(self, info: ImageInfo, distances: Array) -> bool:
        """Whether an image of its colour is far nearer than those that only share its layout."""
        ranked = np.sort(distances)
        ordinary = ranked[_ORDINARY_RANK] if len(ranked) > _ORDINARY_RANK else _BITS / 2
        furthest = _FURTHEST_DRAWN if is_mostly_flat(info.thumbnail) else _FURTHEST
        colours = self.colours[distances <= min(furthest, _SHARE_OF_ORDINARY * ordinary)]
        # Near black and white, clipping moves the brightness as much as in a small image.
        side = min(info.size) if info.colour and 40 < info.colour[0] < 200 else 0
        slack = np.interp(side, _SIDES, _BRIGHTNESS_SLACK), _HUE_SLACK, _HUE_SLACK
        return not (abs(colours - _colours([info])) > np.array(slack)).any(axis=1).all()
