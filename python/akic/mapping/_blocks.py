"""Scoring the windows in one block of a scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from akic._arrays import Array, Doubles, Floats, Indices
from akic._errors import InputError
from akic._native.threads import raise_if_cancelled
from akic._runtime import batches
from akic.channels.extractor import Extractor
from akic.io.appearance import split_alpha
from akic.io.levels import missing_values
from akic.io.raster import Raster
from akic.mapping._sharing import Sharing
from akic.mapping.windows import Axis

_CUT_AT_ONCE, _SCORED_AT_ONCE = 16, 64
# A window with more missing has no data. It lies in four tiles at most, so if none of them lacks a
# quarter of that, it need not be looked at.
_MOST_MISSING = 0.5


class Judge(NamedTuple):
    """What a map needs of a model."""

    extractor: Extractor
    zoom: float
    """From the scene's pixels to working pixels."""
    score: Callable[[Sequence[Array]], Doubles]
    columns: int
    """Of scores."""
    unfamiliar: Callable[[Raster, Floats], bool]


def _missing_share(raster: Raster) -> float:
    values, opacity = split_alpha(raster)
    missing = missing_values(values, raster.nodata)
    share = 0.0 if missing is None else float(missing.all(axis=2).mean())
    if raster.alpha in ("none", "unmarked"):
        return share
    # Where all is clear, alpha is otherwise taken as unused. In a map, such a window is a gap.
    clear = raster.values[..., -1] == 0
    return max(share, float(clear.all() and not values.any() if opacity is None else clear.mean()))


def _touched(starts: Indices, tiles: Indices, side: int) -> Array:
    """Return (windows, tiles): whether they overlap along an axis."""
    return np.asarray(abs(starts[:, None] - tiles) < side)


@dataclass
class Block:
    """A run of rows of windows and a run of their columns, with the pixels that they need."""

    judge: Judge
    axes: tuple[Axis, Axis]
    runs: tuple[slice, slice]
    raster: Raster
    refusals: list[InputError] = field(default_factory=list)

    def __post_init__(self) -> None:
        starts = [axis.starts[run] for axis, run in zip(self.axes, self.runs, strict=True)]
        self.ys, self.xs = (own - own[0] for own in starts)
        self.tile = self.axes[0].tile, self.axes[1].tile
        shape = len(self.ys), len(self.xs)
        self.scores = np.full((*shape, self.judge.columns), np.nan)
        self.unfamiliar, self.no_data = np.zeros((2, *shape), bool)

    def _cut(self, y: int, x: int) -> Raster:
        values = self.raster.values[y : y + self.tile[0], x : x + self.tile[1]]
        return self.raster._replace(values=values, size=self.tile)

    def _working(self, raster: Raster) -> Floats | None:
        raise_if_cancelled()
        try:
            return self.judge.extractor.framing.working(raster, self.judge.zoom)
        except InputError as error:
            self.refusals[:] = [InputError(str(error))]
            return None

    def _look(self, i: int, j: int) -> Floats | None:
        """Set a window's marks, and return its working image if it can have an answer."""
        raster = self._cut(self.ys[i], self.xs[j])
        if _missing_share(raster) > _MOST_MISSING:
            self.no_data[i, j] = True
            return None
        pixels = self._working(raster)
        self.unfamiliar[i, j] = pixels is None or self.judge.unfamiliar(raster, pixels)
        return pixels

    def _cut_out(self, windows: Indices) -> None:
        """Treat each window as an image of its own."""
        for part in batches(len(windows), _CUT_AT_ONCE):
            vectors = {}
            for i, j in windows[part].tolist():
                if (pixels := self._look(i, j)) is not None:
                    vectors[i, j] = self.judge.extractor.plan.vectors(pixels, {})
            if vectors:
                stacked = [np.stack(own) for own in zip(*vectors.values(), strict=True)]
                self.scores[tuple(np.transpose(list(vectors)))] = self.judge.score(stacked)

    def _survey(self) -> tuple[Array, Array]:
        """Return which windows touch a tile that cannot be shared, and which an unfamiliar one."""
        tops, lefts = (
            Axis(length, side, side).starts
            for length, side in zip(self.raster.size, self.tile, strict=True)
        )
        unfit, odd = np.zeros((2, len(tops), len(lefts)), bool)
        for i, j in np.ndindex(unfit.shape):
            raster = self._cut(int(tops[i]), int(lefts[j]))
            pixels = self._working(raster) if _missing_share(raster) <= _MOST_MISSING / 4 else None
            unfit[i, j] = pixels is None
            odd[i, j] = pixels is not None and self.judge.unfamiliar(raster, pixels)
        down, across = map(_touched, (self.ys, self.xs), (tops, lefts), self.tile)
        return down @ unfit @ across.T, down @ odd @ across.T

    def _share(self, sharing: Sharing) -> None:
        """Score the windows among whole tiles, unless they are so few that it would not pay."""
        unfit, odd = self._survey()
        area = np.divide(self.raster.size, self.tile).prod()
        if (~unfit).sum() < 1.5 * area or (pixels := self._working(self.raster)) is None:
            return
        zooms = np.divide(pixels.shape[:2], self.raster.size)
        vectors = sharing.vectors(pixels, self.ys * zooms[0], self.xs * zooms[1])
        scores = self.scores.reshape(unfit.size, -1)
        for part in batches(unfit.size, _SCORED_AT_ONCE):
            scores[part] = self.judge.score([own[part] for own in vectors])
        self.scores[unfit] = np.nan
        for i, j in np.argwhere(odd & ~unfit).tolist():
            if self._look(i, j) is None:
                self.scores[i, j] = np.nan

    def scored(self, sharing: Sharing | None) -> "Block":
        """Fill in the answers, and let go of the pixels."""
        if sharing:
            self._share(sharing)
        self._cut_out(np.argwhere(np.isnan(self.scores[..., 0])))
        self.raster = self.raster._replace(values=np.empty(0))
        return self
