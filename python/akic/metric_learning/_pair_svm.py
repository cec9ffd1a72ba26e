"""A linear SVM that tells same pairs from different ones."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from akic._arrays import Doubles, as_matrix
from akic._errors import InputError
from akic._records import Count, Positive, checked, generator, seed_of
from akic.kernels.distances import pairwise_distances
from akic.metric_learning._base import as_codes, require_paired
from akic.metric_learning._pairs import GivenPairs, LabelledPairs, Pairs


class PairSVM(BaseEstimator):  # type: ignore[misc]
    """A linear SVM on (|a - b|, a b), elementwise. Its "distances" are minus its scores.

    They rank pairs but are no metric: they can be negative.

    Parameters
    ----------
    C : float
        The cost of a margin error.
    n_pairs : int
        From labels, up to so many pairs of each kind are drawn.
    random_state : int, RandomState or None
    """

    def __init__(self, C: float = 1.0, *, n_pairs: int = 5000, random_state: Any = 0) -> None:
        self.C = C
        self.n_pairs = n_pairs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, views: ArrayLike | None = None) -> Self:
        """Learn from the pairs of labelled samples.

        Parameters
        ----------
        X, y, views
            As in `KISSME.fit`.
        """
        x = as_matrix(X, "X", np.float64)
        if (labels := as_codes(y, "y", len(x))) is None:
            raise InputError("y is needed")
        return self._fit(LabelledPairs(x, labels, as_codes(views, "views", len(x))))

    def fit_pairs(self, X: ArrayLike, Y: ArrayLike, same: ArrayLike) -> Self:
        """Learn from given pairs.

        Parameters
        ----------
        X, Y, same
            As in `KISSME.fit_pairs`.
        """
        return self._fit(GivenPairs.checked(X, Y, same))

    def _fit(self, pairs: Pairs) -> Self:
        rng = generator("pairs", seed_of(self.random_state))
        a, b, same = pairs.drawn(checked("n_pairs", self.n_pairs, Count), rng)
        if same.all() or not same.any():
            raise InputError("both same and different pairs are needed")
        self.mean_ = pairs.x.mean(axis=0)
        self.scale_ = float(np.sqrt(pairs.x.var(axis=0).sum())) or 1.0
        x = self._rows(pairs.x)
        svm = LinearSVC(C=checked("C", self.C, Positive), dual=False, class_weight="balanced")
        svm.fit(np.hstack([np.abs(x[a] - x[b]), x[a] * x[b]]), same)
        self.coef_, self.intercept_ = svm.coef_.reshape(2, -1), svm.intercept_[0]
        return self

    def _rows(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self)
        x = as_matrix(X, "X", np.float64, columns=len(self.mean_))
        return np.asarray((x - self.mean_) / self.scale_)

    def paired_distances(self, X: ArrayLike, Y: ArrayLike) -> Doubles:
        """Return minus the score of each row of X with the same row of Y.

        Parameters
        ----------
        X, Y : (m, D) arrays

        Returns
        -------
        (m,) array
        """
        x, y = self._rows(X), self._rows(Y)
        require_paired(x, y)
        scores = np.abs(x - y) @ self.coef_[0] + x * y @ self.coef_[1] + self.intercept_
        return np.asarray(-scores)

    def pairwise_distances(self, X: ArrayLike, Y: ArrayLike | None = None) -> Doubles:
        """Return minus the score of each row of X with each row of Y, or of X.

        Parameters
        ----------
        X : (m, D) array
        Y : (n, D) array, optional

        Returns
        -------
        (m, n) array
        """
        x, y = self._rows(X), self._rows(X if Y is None else Y)
        weights = np.maximum(self.coef_[0], 0), np.maximum(-self.coef_[0], 0)
        raising, lowering = (pairwise_distances(x * w, y * w) for w in weights)
        return np.asarray(lowering - raising - x * self.coef_[1] @ y.T - self.intercept_)
