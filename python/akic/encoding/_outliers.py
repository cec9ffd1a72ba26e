"""Encoders of the descriptors that are least like those of the training images."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from akic._arrays import Doubles, Floats, Indices
from akic._native import core
from akic._records import Record, Words, between
from akic._runtime import serial_blas
from akic.encoding.encoders import Centres, Encoder, NativeEncoder, VocabularySpec
from akic.vocabulary.kmeans import Codebook
from akic.vocabulary.pooling import Pooling

# Of standardised descriptors. Whitening a direction with less variance would only raise noise.
_LEAST_VARIANCE = 0.025
_DAMPING = 0.2  # Of the median deviation, added to each so that a near constant stays one.
_SHORTLIST = 16  # Times the size of a bag.


class Norm(Record, tag="Norm"):
    """What usual descriptors are like: a whitening, and centres in the whitened space."""

    mean: Floats
    whitening: Floats
    centres: Floats

    def whitened(self, rows: Floats) -> Floats:
        with serial_blas:
            return (rows - self.mean) @ self.whitening

    def oddness(self, white: Floats) -> Floats:
        """Return each whitened row's squared distance to the nearest centre."""
        return Codebook(self.centres).nearest(white).distances


class WhitenedCentres(VocabularySpec, tag="WhitenedCentres"):
    def fit(self, rows: Floats, rng: np.random.Generator) -> Norm:
        mean = rows.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = rows - mean
        covariance = (centred.T @ centred).astype(np.float64) / len(rows)
        deviations = np.sqrt(covariance.diagonal())
        deviations += _DAMPING * np.median(deviations) + 1e-3 * deviations.max() + 1e-6
        variances, axes = np.linalg.eigh(covariance / np.outer(deviations, deviations))
        kept = variances >= min(_LEAST_VARIANCE, variances[-1])
        scales = np.maximum(variances[kept], _LEAST_VARIANCE) ** -0.5
        whitening = np.ascontiguousarray(axes[:, kept] * scales / deviations[:, None], np.float32)
        return Norm(mean, whitening, Centres(self.size).fit(centred @ whitening, rng).centres)


class Outliers(Encoder, tag="Outliers"):
    """A bag for `akic.mil.LocalClassifier`: an image's oddest descriptors, whitened, oddest first.

    A descriptor is odd if it is far from all the centres of the training images' descriptors.

    Parameters
    ----------
    size : int
        The descriptors in a bag. An image with fewer repeats them.
    centres : int
        The number of k-means centres.
    kind : "outliers"
        Names this encoder in a recipe file.
    """

    size: Annotated[int, between(1, 4096)] = 192
    centres: Words = 64
    kind: Literal["outliers"] = "outliers"

    @property
    def words(self) -> VocabularySpec:
        return WhitenedCentres(self.centres)

    def length(self, dimension: int) -> int:
        return self.size * dimension

    def shortlist(self, vocabulary: Norm, rows: Floats) -> Indices:
        """Return the rows that could join the bag, oddest first. Shortlists can be merged."""
        oddness = vocabulary.oddness(vocabulary.whitened(rows))
        return np.argsort(-oddness, kind="stable")[: _SHORTLIST * self.size]

    def picks(self, vocabulary: Norm, shortlist: Floats, total: int) -> Indices:
        """Return which of a shortlist join the bag, for an image with `total` descriptors.

        In a large image, specks of dust could fill the bag. So there each pick counts as one more
        centre, which makes its like usual.
        """
        if (count := min(len(shortlist), total // _SHORTLIST)) <= self.size:
            return np.arange(min(len(shortlist), self.size))
        white = vocabulary.whitened(shortlist[:count])
        oddness, squares, picks = vocabulary.oddness(white), np.vecdot(white, white), []
        with serial_blas:
            for _ in range(self.size):
                picks.append(pick := oddness.argmax())
                np.minimum(
                    oddness, squares + squares[pick] - 2 * (white @ white[pick]), out=oddness
                )
                oddness[pick] = -np.inf
        return np.array(picks)

    def sums(self, vocabulary: Norm, rows: Floats, pooling: Pooling) -> Doubles:
        """Return the bag's descriptors as they came. Alone among sums, they do not add up."""
        shortlist = rows[self.shortlist(vocabulary, rows)]
        return shortlist[self.picks(vocabulary, shortlist, len(rows))].astype(np.float64)

    def vectors(self, vocabulary: Norm, sums: Doubles, regions: Doubles) -> Floats:
        white = vocabulary.whitened(sums.astype(np.float32))
        return np.resize(white, (1, self.size * white.shape[1]))


class OddMoments(NativeEncoder, tag="OddMoments"):
    """Moments in which the odd descriptors count most, so that a small flaw is not drowned.

    Each whitened descriptor is weighted by a power of its squared distance to the nearest centre.
    The vector holds their mean, and the root mean squares of their positive and negative parts.

    Parameters
    ----------
    power : float
    centres : int
        The number of k-means centres.
    kind : "odd_moments"
        Names this encoder in a recipe file.
    """

    power: Annotated[float, between(0, 8.0)] = 3.0
    centres: Words = 64
    kind: Literal["odd_moments"] = "odd_moments"

    order: ClassVar[int] = 1

    @property
    def words(self) -> VocabularySpec:
        return WhitenedCentres(self.centres)

    def length(self, dimension: int) -> int:
        return 3 * dimension

    def weighting(self, vocabulary: Norm) -> core.OddWeighting:
        return core.OddWeighting(
            vocabulary.mean, vocabulary.whitening, vocabulary.centres, self.power
        )

    def assigner(self, vocabulary: Norm) -> core.Vocabulary:
        """All rows go to one word at the origin, whose residuals are the rows themselves."""
        return Codebook(np.zeros((1, 3 * vocabulary.centres.shape[1]), np.float32)).assigner()

    def encoding(self, vocabulary: Norm) -> core.Encoding:
        return core.sides(3 * vocabulary.centres.shape[1])
