"""Mahalanobis distances learned from same and different pairs."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, eigh

from akic._arrays import Doubles
from akic._records import Count, Positive, checked, generator, seed_of
from akic._runtime import serial_blas
from akic.metric_learning._base import MetricLearner, as_codes
from akic.metric_learning._pairs import GivenPairs, LabelledPairs, Pairs
from akic.metric_learning._space import Space


class _PairLearner(MetricLearner, ABC):
    @abstractmethod
    def _factor(self, pairs: Pairs, points: Doubles) -> Doubles:
        """Return F, so that the distance is |(a - b) F|."""

    def _learned(self, pairs: Pairs) -> Space:
        mean, basis, points = pairs.reduced()
        factor = basis @ self._factor(pairs, points)
        return Space(mean, factor, np.eye(factor.shape[1]))

    def fit(self, X: ArrayLike, y: ArrayLike, views: ArrayLike | None = None) -> Self:
        """Learn from the pairs of labelled samples.

        Parameters
        ----------
        X : (n, D) array
        y : (n,) array of labels
        views : (n,) array, optional
            Such as cameras. Only pairs across two views are used.
        """
        x, labels = self._labelled(X, y)
        pairs = LabelledPairs(x, labels, as_codes(views, "views", len(x)))
        self._keep(self._learned(pairs), x, labels)
        return self

    def fit_pairs(self, X: ArrayLike, Y: ArrayLike, same: ArrayLike) -> Self:
        """Learn from given pairs.

        Parameters
        ----------
        X, Y : (n, D) arrays
            Row i of each makes a pair.
        same : (n,) array of bool
            Whether a pair is of one class.
        """
        pairs = GivenPairs.checked(X, Y, same)
        self.n_features_in_ = pairs.x.shape[1]
        self._keep(self._learned(pairs), pairs.x[:0], np.empty(0, np.intp))
        return self


class _ByScatters(_PairLearner):
    """In the basis where same pairs scatter as the identity, different ones do as a diagonal."""

    def __init__(self, n_neighbors: int = 3, *, ridge: float | None = None) -> None:
        self.n_neighbors = n_neighbors
        self.ridge = ridge

    def _whitened(self, pairs: Pairs, points: Doubles) -> tuple[Doubles, Doubles]:
        same, different = pairs.scatters(points)
        n, scale = len(same), same.trace() or different.trace() or 1.0
        # With few samples for its size, the scatter is noisy and is trusted less.
        ridge = 0.001 + 0.3 * (n / len(points)) ** 2 if self.ridge is None else self.ridge
        added = checked("ridge", ridge, Positive) * scale / n * np.eye(n)
        ratios, axes = eigh(different + added, same + added)
        return ratios[::-1], axes[:, ::-1]


class Mahalanobis(_ByScatters):
    """The distance under the inverse scatter of same pairs.

    Parameters
    ----------
    n_neighbors : int
        The number of votes in prediction.
    ridge : float, optional
        So many times the scatter's mean variance is added to its diagonal. The default grows from
        0.001 with many samples to 0.3 with as many features as samples.
    """

    def _factor(self, pairs: Pairs, points: Doubles) -> Doubles:
        return self._whitened(pairs, points)[1]


class KISSME(_ByScatters):
    """The inverse scatter of same pairs less that of different ones (Köstinger et al., 2012).

    Negative eigenvalues are set to zero.

    Parameters
    ----------
    n_neighbors, ridge
        As in `Mahalanobis`.
    """

    def _factor(self, pairs: Pairs, points: Doubles) -> Doubles:
        ratios, axes = self._whitened(pairs, points)
        return _root(axes * (1 - 1 / ratios) @ axes.T)


class XQDA(_ByScatters):
    """KISSME along the axes where different pairs scatter more than same ones (Liao et al., 2015).

    Parameters
    ----------
    n_neighbors, ridge
        As in `Mahalanobis`.
    """

    def _factor(self, pairs: Pairs, points: Doubles) -> Doubles:
        ratios, axes = self._whitened(pairs, points)
        kept = max(1, np.count_nonzero(ratios > 1 + 1e-9))
        return np.asarray(axes[:, :kept] * np.sqrt(np.maximum(1 - 1 / ratios[:kept], 1e-9)))


def _root(matrix: Doubles) -> Doubles:
    values, vectors = np.linalg.eigh(matrix)
    kept = max(1, int(np.count_nonzero(values > 1e-12 * values[-1])))
    return np.asarray(vectors[:, -kept:] * np.sqrt(np.maximum(values[-kept:], 0)))


class ITML(_PairLearner):
    """Information-theoretic metric learning (Davis et al., 2007).

    Stays near the Euclidean distance while it pulls same pairs under the 5th percentile of squared
    distances and pushes different ones over the 95th.

    Parameters
    ----------
    n_neighbors : int
        The number of votes in prediction.
    gamma : float
        The weight of those bounds.
    n_pairs : int
        Up to so many pairs of each kind are drawn.
    max_iter : int
        Passes over the pairs.
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        gamma: float = 1.0,
        n_pairs: int = 500,
        max_iter: int = 30,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.gamma = gamma
        self.n_pairs = n_pairs
        self.max_iter = max_iter
        self.random_state = random_state

    def _factor(self, pairs: Pairs, points: Doubles) -> Doubles:
        gamma = checked("gamma", self.gamma, Positive)
        rng = generator("itml", seed_of(self.random_state))
        a, b, same = pairs.drawn(checked("n_pairs", self.n_pairs, Count), rng)
        apart = (points[a] != points[b]).any(axis=1)
        differences, signs = (points[a] - points[b])[apart], np.where(same[apart], 1.0, -1.0)
        matrix, self.n_iter_ = np.eye(points.shape[1], order="F"), 1
        if len(signs) == 0:
            return matrix
        low, high = np.percentile(np.vecdot(differences, differences), [5, 95])
        bounds, duals = [low if sign > 0 else high for sign in signs], np.zeros(len(signs))
        with serial_blas:
            for self.n_iter_ in range(1, checked("max_iter", self.max_iter, Count) + 1):  # noqa: B020
                before = duals.copy()
                for i, (v, sign) in enumerate(zip(differences, signs.tolist(), strict=True)):
                    pulled = matrix @ v
                    p = max(float(v @ pulled), 1e-300)
                    step = min(duals[i], sign * gamma / (gamma + 1) * (1 / p - 1 / bounds[i]))
                    duals[i] -= step
                    bounds[i] /= 1 + sign * step * bounds[i] / gamma
                    beta = sign * step / (1 - sign * step * p)
                    blas.dger(beta, pulled, pulled, a=matrix, overwrite_a=True)
                if np.abs(duals - before).sum() <= 1e-3 * np.abs(before).sum():
                    break
        return _root(matrix)
