"""One-against-one SVMs with RBF kernels, on stretches of a bag's vector, and their vote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from typing import Self

import numpy as np

from akic._arrays import Array, Doubles, Floats, Indices
from akic._native.threads import raise_if_cancelled
from akic._records import Record
from akic._runtime import batches
from akic.kernels.distances import pairwise_distances
from akic.learning.learners import Svm

_MARGINS_PER_BLOCK = 2**22


def rbf_kernel(x: Array, y: Array, gamma: float) -> Array:
    return np.asarray(np.exp(np.float32(-gamma) * pairwise_distances(x, y, metric="sqeuclidean")))


def inverse_spread(x: Array) -> float:
    """Return 1 over the mean squared distance between the rows."""
    return 1 / (2 * float(x.var(axis=0, dtype=np.float64).sum()) or 1.0)


class OneVsOne(Record, tag="Duels"):
    """An SVM for each pair of classes."""

    labels: Indices
    strengths: Doubles
    """(samples, classes): a sample's dual coefficient against each other class."""
    biases: Doubles
    """(classes, classes), in favour of the row."""

    @classmethod
    def fit(cls, kernel: Array, labels: Indices, classes: int, cost: float) -> Self:
        svm, present = Svm(len(kernel), cost), np.bincount(labels, minlength=classes) > 0
        svm.load(kernel[None], np.ones(1))
        strengths = np.zeros((len(kernel), classes))
        biases = np.subtract.outer(present, present, dtype=np.float64)  # An absent class loses.
        members = [np.flatnonzero(labels == label) for label in range(classes)]
        for a, b in combinations(np.flatnonzero(present), 2):
            raise_if_cancelled()
            used = np.sort(np.concatenate([members[a], members[b]]))
            in_a = labels[used] == a
            dual, bias = svm.fit_some(used, np.where(in_a, 1.0, -1.0))
            strengths[used, np.where(in_a, b, a)] = np.abs(dual)
            biases[a, b], biases[b, a] = bias, -bias
        return cls(labels, strengths, biases)

    def margins(self, kernel: Array) -> Doubles:
        """Return (samples, classes): each class's score against its closest rival."""
        classes, result = len(self.biases), np.empty((len(kernel), len(self.biases)))
        members = [np.flatnonzero(self.labels == label) for label in range(classes)]
        biases = self.biases + np.diag(np.full(classes, np.inf))
        for part in batches(len(kernel), _MARGINS_PER_BLOCK // classes**2):
            support = np.stack([kernel[part, own] @ self.strengths[own] for own in members], axis=1)
            result[part] = (support - support.transpose(0, 2, 1) + biases).min(axis=2)
        return result


class Ensemble(Record, tag="Ensemble"):
    """A classifier for each stretch of the vectors, or one on the mean of their kernels."""

    vectors: Floats
    widths: tuple[int, ...]
    gammas: tuple[float, ...]
    vote: bool
    members: tuple[OneVsOne, ...] = ()

    @classmethod
    def fit(
        cls,
        vectors: Floats,
        widths: Sequence[int],
        labels: Indices,
        classes: int,
        cost: float,
        *,
        vote: bool,
    ) -> Self:
        gammas = tuple(map(inverse_spread, _stretches(vectors, widths)))
        empty = cls(vectors, tuple(widths), gammas, vote)
        members = (OneVsOne.fit(own, labels, classes, cost) for own in empty._kernels(vectors))
        return replace(empty, members=tuple(members))

    def _kernels(self, vectors: Array) -> Iterator[Array]:
        parts = _stretches(vectors, self.widths), _stretches(self.vectors, self.widths)
        kernels = map(rbf_kernel, *parts, self.gammas)
        return kernels if self.vote else iter([reduce(np.add, kernels) / len(self.gammas)])

    def scores(self, vectors: Floats) -> Doubles:
        # In float32, a sample's scores would depend on how many are taken at once.
        kernels = self._kernels(vectors.astype(np.float64))
        margins = np.array(list(map(OneVsOne.margins, self.members, kernels)))
        if not self.vote:
            return np.asarray(margins[0])
        # Margins only break ties.
        votes = (margins == margins.max(axis=2, keepdims=True)).sum(axis=0)
        return np.asarray((votes + np.tanh(margins.mean(axis=0)) / 2) / len(self.members))


def _stretches(vectors: Array, widths: Sequence[int]) -> list[Array]:
    return np.split(vectors, np.cumsum(widths[:-1], dtype=int), axis=1)
