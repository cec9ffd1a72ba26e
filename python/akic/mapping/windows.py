"""Where the windows of a map lie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from akic._arrays import Indices


@dataclass(frozen=True)
class Axis:
    """The windows down or across an image."""

    length: int
    tile: int
    stride: int

    @cached_property
    def starts(self) -> Indices:
        """Each window's first pixel. One more ends at the border, if the others stop short."""
        last = self.length - self.tile
        return np.union1d(np.arange(0, last + 1, self.stride), [last])

    def within(self, tiles: float) -> int:
        """Return how many windows fit in a length of so many tiles: at least one."""
        return min(int(max(tiles - 1, 0) * self.tile / self.stride) + 1, len(self.starts))

    def runs(self, most: int) -> list[slice]:
        """Cut the windows into even runs of at most so many."""
        count = len(self.starts)
        ends = np.linspace(0, count, -(-count // most) + 1).round().astype(int).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def reach(self, run: slice) -> slice:
        """Return the pixels that a run of windows covers."""
        return slice(int(self.starts[run][0]), int(self.starts[run][-1]) + self.tile)


def nearest_windows(starts: Indices, tile: int, places: Indices) -> Indices:
    """Return for each pixel along an axis the window whose centre is nearest."""
    return np.searchsorted((starts[:-1] + starts[1:] + tile) / 2, places + 0.5)
