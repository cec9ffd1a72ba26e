"""Which of an image's values are missing, and what range the others have."""

import math
from typing import NamedTuple

import numpy as np

from akic._arrays import Array, Doubles

_SAMPLE, _TAIL = 2500, 0.005
_FILL_VALUES = (-999, -9999, -32767, -32768, -99999, -(2**31) + 1, -(2**31))
_HUGE = 1e30  # GDAL and netCDF fill with about -3.4e38 and 1e37.


def missing_values(values: Array, nodata: float | None = None) -> Array | None:
    """Return where values are NaN, infinite, the file's no-data or a customary fill, if anywhere.

    A fill such as -9999 counts only if it lies farther below the other values than they spread.
    """
    missing = None if nodata is None else values == nodata
    if values.dtype.kind != "u":
        least = float(values.min())
        if not -_HUGE < least <= float(values.max()) < _HUGE:
            limit = min(_HUGE, float(np.finfo(values.dtype).max))
            odd = ~(np.abs(values) <= limit)
            missing = odd if missing is None else missing | odd
            least = float(values.min(where=~odd, initial=0))
        if least in _FILL_VALUES:
            fill = values == least if missing is None else missing | (values == least)
            rest = values[~fill]
            if not rest.size or float(rest.min()) - least > float(rest.max()) - float(rest.min()):
                missing = fill
    return missing if missing is not None and missing.any() else None


class Levels(NamedTuple):
    """Values for each band that no single pixel can move far. NaN where a band is all missing."""

    low: Doubles
    median: Doubles
    high: Doubles

    def times(self, factor: float) -> "Levels":
        return Levels(*(factor * level for level in self))

    def of(self, bands: Array | list[int]) -> "Levels":
        return Levels(*(level[bands] for level in self))


def bulk(values: Array, missing: Array | None) -> Levels:
    """Return the range of all but 1% of each band of (H, W, bands), judged on a grid of pixels."""
    step = int(math.sqrt(values.shape[0] * values.shape[1] / _SAMPLE)) | 1
    bands = values.shape[2]
    sample = values[::step, ::step].reshape(-1, bands).T.astype(np.float64, order="C")
    counts = np.full(bands, sample.shape[1])
    if missing is not None:
        absent = missing[::step, ::step].reshape(-1, bands).T
        sample[absent], counts = np.nan, counts - absent.sum(axis=1)
    sample.sort()
    tail = np.ceil(_TAIL * counts).astype(int) * (counts > 8)
    return Levels(*sample[np.arange(bands), [tail, counts // 2, counts - 1 - tail]])


def extent(values: Array, missing: Array | None) -> Levels:
    """Return `bulk`, widened to the darkest and brightest 2 x 2 spots: they may be the signal."""
    low, median, high = bulk(values, missing)
    if min(values.shape[:2]) < 2:
        return Levels(low, median, high)
    if missing is not None:
        values = np.where(missing, np.float32("nan"), values)

    def extreme(within: np.ufunc, between: np.ufunc) -> Doubles:
        pairs = within(values[1:], values[:-1])
        spots = within(pairs[:, 1:], pairs[:, :-1])
        return np.asarray(between.reduce(between.reduce(spots)), float)

    darkest, brightest = extreme(np.maximum, np.fmin), extreme(np.minimum, np.fmax)
    return Levels(np.fmin(low, darkest), median, np.fmax(high, brightest))


def usual_white(brightest: float) -> int:
    """Return the white of the least of 8, 10, 12, 14 and 16 bits that holds a value."""
    return next((2**depth - 1 for depth in (8, 10, 12, 14) if brightest < 2**depth), 65535)
