"""What all metric learners offer once they have a `Space`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from akic._arrays import Array, Doubles, Indices
from akic._errors import InputError
from akic._records import Count, checked
from akic.metric_learning._space import Space, vote


@contextmanager
def input_errors() -> Iterator[None]:
    """Keep scikit-learn's messages, which its estimator checks ask for, under akic's error."""
    try:
        yield
    except NotFittedError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error


def as_codes(values: ArrayLike | None, name: str, count: int) -> Indices | None:
    if values is None:
        return None
    if np.shape(values) != (count,):
        raise InputError(f"{name} must have {count} entries, not shape {np.shape(values)}")
    return np.asarray(np.unique(values, return_inverse=True)[1])


def require_paired(x: Doubles, y: Doubles) -> None:
    if len(x) != len(y):
        raise InputError(f"X and Y must have as many rows, not {len(x)} and {len(y)}")


class MetricLearner(ClassifierMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A learned distance, its embedding, and a vote of the nearest training samples."""

    n_neighbors: int
    space_: Space

    def _labelled(self, X: ArrayLike, y: ArrayLike) -> tuple[Doubles, Indices]:
        checked("n_neighbors", self.n_neighbors, Count)
        with input_errors():
            x, labels = validate_data(self, X, y, dtype=np.float64, order="C")
            if labels.dtype.kind not in "iuU":  # It would warn of classes with two samples each.
                check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("learning a metric needs at least two classes, and y has one class")
        return x, codes

    def _keep(self, space: Space, x: Doubles, labels: Indices) -> None:
        self.space_, self._gallery, self._labels = space, space.embed(x), labels

    def _rows(self, X: ArrayLike) -> Doubles:
        check_is_fitted(self, "space_")
        with input_errors():
            return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))

    def transform(self, X: ArrayLike) -> Doubles:
        """Embed samples for a Euclidean search index.

        Euclidean distances between the rows rank neighbours as the learned distance does: exactly
        in a flat or elliptic space, and approximately in a hyperbolic one.

        Parameters
        ----------
        X : (m, D) array

        Returns
        -------
        (m, embedded dimensions) array
        """
        x = self._rows(X)
        return self.space_.searchable(self.space_.embed(x))

    def pairwise_distances(self, X: ArrayLike, Y: ArrayLike | None = None) -> Doubles:
        """Return the learned distance from each row of X to each row of Y, or of X.

        Parameters
        ----------
        X : (m, D) array
        Y : (n, D) array, optional

        Returns
        -------
        (m, n) array
        """
        x = self._rows(X)
        return self.space_.distances(x, x if Y is None else self._rows(Y))

    def paired_distances(self, X: ArrayLike, Y: ArrayLike) -> Doubles:
        """Return the learned distance from each row of X to the same row of Y.

        Parameters
        ----------
        X, Y : (m, D) arrays

        Returns
        -------
        (m,) array
        """
        x, y = self._rows(X), self._rows(Y)
        require_paired(x, y)
        return self.space_.paired(x, y)

    def predict(self, X: ArrayLike) -> Array:
        """Return the commonest class among each sample's `n_neighbors` nearest training samples.

        Parameters
        ----------
        X : (m, D) array

        Returns
        -------
        (m,) array
        """
        x = self._rows(X)
        if len(self._labels) == 0:
            raise InputError("a metric that was learned from pairs knows no classes")
        nearest = self.space_.nearest(self.space_.embed(x), self._gallery, self.n_neighbors)[0]
        return np.asarray(self.classes_[vote(self._labels[nearest])])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
