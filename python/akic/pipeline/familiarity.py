"""Whether an image is of the kind that a model was trained on.

Class scores cannot tell: a model of steel is as sure about a bus as about a scratch. Nor can the
distance to the nearest training vector, as encoding normalises away what sets a stranger apart.
Plain statistics of brightness, colour and structure at five scales can.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from akic._arrays import Array, Doubles, Floats, Indices
from akic._native import core
from akic._records import Record
from akic._runtime import Runtime, batches, serial_blas
from akic.channels.framing import Framing
from akic.features.pixels import resized, to_grey
from akic.io.raster import Raster
from akic.io.sources import ImageLike, Pinned
from akic.kernels.distances import pairwise_distances
from akic.learning.targets import Targets
from akic.pipeline.scan import Corpus

_SAMPLE = 500
_OCTAVES, _NEIGHBOURS, _FOLDS = 5, 2, 10
_LEAST_DEVIATION = 0.05  # Of a statistic, all of which are logarithms: 5% is no cause for alarm.
_LEAST_UNITS = 4
_TONES, _FINE_SIDE = np.array([0.01, 0.1, 0.99]), 128  # Quantiles of brightness, and pixels.
_REACH = 2.5  # Deviations beyond all known images. One odd training image cannot hide such a gap.
# The threshold is the higher of this quantile of the held-out distances and so many deviations
# above their mean logarithm, raised further where they are few.
_QUANTILE, _DEVIATIONS, _CAUTION = 0.99, 2.4, 2.0


def _colourfulness(raster: Raster) -> float:
    """Taken from the file's own values, as a model of grey images turns the others grey."""
    values = raster.values
    if not raster.colour:
        return 0.0
    sample = np.abs(values[:: len(values) // 16 + 1, :: values.shape[1] // 16 + 1, :3], dtype="f4")
    sample = np.nan_to_num(sample, posinf=0)
    return float(np.ptp(sample, axis=2).sum() / (sample.max(axis=2).sum() or 1))


def _roughness(grey: Floats) -> float:
    """Return how curved the finest detail is for its slope: low for edges, and high for grain."""
    small = resized(grey, _FINE_SIDE, _FINE_SIDE)
    above, row, below = small[:-2:4, 1:-1], small[1:-1:4], small[2::4, 1:-1]
    left, centre, right = row[:, :-2], row[:, 1:-1], row[:, 2:]
    curvature = abs(left + right + above + below - 4 * centre).mean()
    slope = (abs(right - left) + abs(below - above)).mean()
    return 2 * math.log((curvature + 0.001) / (slope + 0.001))


def statistics(raster: Raster, pixels: Floats) -> Floats:
    """Return 23 numbers for an image. New ones go last, since stored models know only the first."""
    grey, octaves = to_grey(pixels), np.empty((_OCTAVES, 3), np.float32)
    core.octave_statistics(grey, octaves, 1)
    sample = grey[::3, ::3]
    tones = np.sort(sample, axis=None)[(_TONES * sample.size).astype(int)].clip(0) + 0.05
    plain = abs(sample.mean()) + 0.01, sample.std() + 0.0005, _colourfulness(raster) + 0.01
    grain = octaves[0, 0] - octaves[2, 0]  # Noise has far more of it than any scene.
    parts = np.log(plain), octaves.ravel(), [grain], np.log(tones), [_roughness(grey)]
    return np.concatenate(parts, dtype=np.float32)


def statistics_of(framing: Framing, images: Sequence[ImageLike], runtime: Runtime) -> Doubles:
    """Return a row of `statistics` for each image."""

    def measure(part: slice) -> list[Floats]:
        return [statistics(*framing.read(image)) for image in images[part]]

    done = runtime.local().map(measure, batches(len(images), 16), "Measuring images")
    return np.array([row for task in done for row in task], np.float64)


class Familiarity(Record, tag="Familiarity"):
    """The statistics of some training images, and how far from them is too far."""

    whitening: Doubles
    known: Doubles
    """(images, statistics), whitened."""
    low: Doubles
    high: Doubles
    """An image with any statistic outside these is unfamiliar, whatever its distance."""
    threshold: float = np.inf

    @classmethod
    def _around(cls, rows: Array) -> Self:
        covariance = np.cov(rows, rowvar=False) + _LEAST_DEVIATION**2 * np.eye(rows.shape[1])
        whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
        reach = _REACH * np.sqrt(covariance.diagonal())
        return cls(whitening, rows @ whitening, rows.min(axis=0) - reach, rows.max(axis=0) + reach)

    @classmethod
    def fit(cls, rows: Array, units: Indices) -> Self | None:
        """Set the threshold on held-out rows. Those with equal `units` are held out together."""
        units = np.unique(units, return_inverse=True)[1]
        if (count := units.max() + 1) < _LEAST_UNITS:
            return None
        folds = units % _FOLDS
        with serial_blas:
            parts = [
                cls._around(rows[folds != fold]).distances(rows[folds == fold])
                for fold in np.unique(folds)
            ]
            whole = cls._around(rows)
        logs = np.log(np.maximum(np.concatenate(parts), 1))
        usual = max(np.quantile(logs, _QUANTILE), logs.mean() + _DEVIATIONS * logs.std())
        return replace(whole, threshold=float(np.exp(usual + _CAUTION / count)))

    @classmethod
    def of(
        cls, framing: Framing, corpus: Corpus, targets: Targets, runtime: Runtime
    ) -> Self | None:
        """Learn from a sample of the training images, in which rare classes are whole."""
        order = np.unique(corpus.keys, return_index=True)[1]  # As good as random.
        order = order[np.argsort(labels := targets.labels[order], kind="stable")]
        turns = np.arange(len(order)) - np.searchsorted(np.sort(labels), np.sort(labels))
        chosen = order[np.argsort(turns, kind="stable")[:_SAMPLE]]
        images = [Pinned(corpus.images[i], corpus.infos[i].key) for i in chosen]
        rows = statistics_of(framing, images, runtime)
        # Too few groups to hold out leave single images.
        return cls.fit(rows, targets.units[chosen]) or cls.fit(rows, np.arange(len(rows)))

    def distances(self, rows: Array) -> Doubles:
        """Return each row's mean Mahalanobis distance to its nearest known images."""
        squared = pairwise_distances(rows @ self.whitening, self.known, metric="sqeuclidean")
        nearest = np.partition(squared, _NEIGHBOURS - 1, axis=1)[:, :_NEIGHBOURS]
        return np.asarray(np.sqrt(nearest).mean(axis=1))

    def unfamiliar(self, rows: Array) -> Array:
        """Return a boolean for each row of `statistics`."""
        rows = rows[:, : len(self.low)]
        outside = ((rows < self.low) | (rows > self.high)).any(axis=1)
        return np.asarray(outside | (self.distances(rows) > self.threshold))
