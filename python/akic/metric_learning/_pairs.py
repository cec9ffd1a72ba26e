"""Differences between samples of one class, and between samples of two."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Doubles, Indices, as_flags, as_matrix
from akic._errors import InputError
from akic.metric_learning._space import span


@dataclass(frozen=True)
class Pairs(ABC):
    x: Doubles

    @abstractmethod
    def scatters(self, points: Doubles) -> tuple[Doubles, Doubles]:
        """Return the mean of (a - b)(a - b)' over same pairs and over different ones."""

    @abstractmethod
    def drawn(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices, Array]:
        """Return up to `count` pairs of each kind: two rows, and whether they are the same."""

    def reduced(self) -> tuple[Doubles, Doubles, Doubles]:
        """Return the mean, a basis of the samples' span, and the samples in it."""
        mean, basis = self.x.mean(axis=0), span(self.x)
        return mean, basis, (self.x - mean) @ basis


def _scatter_within(points: Doubles, keys: Indices) -> tuple[Doubles, int]:
    """Return the sum of (a - b)(a - b)' over all pairs with equal keys, and their number."""
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    means = np.zeros((len(sizes), points.shape[1]))
    np.add.at(means, groups, points)
    centred = points - (means / sizes[:, None])[groups]
    return (centred.T * sizes[groups]) @ centred, int((sizes * (sizes - 1)).sum() // 2)


@dataclass(frozen=True)
class LabelledPairs(Pairs):
    """All pairs of labelled samples or, with views, all that join two views."""

    labels: Indices
    views: Indices | None

    def _across_views(self, points: Doubles, keys: Indices) -> tuple[Doubles, int]:
        total, count = _scatter_within(points, keys)
        if self.views is None:
            return total, count
        inside, fewer = _scatter_within(points, keys * (self.views.max() + 1) + self.views)
        return total - inside, count - fewer

    def scatters(self, points: Doubles) -> tuple[Doubles, Doubles]:
        same, n_same = self._across_views(points, self.labels)
        every, n_every = self._across_views(points, 0 * self.labels)
        return same / max(n_same, 1), (every - same) / max(n_every - n_same, 1)

    def drawn(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices, Array]:
        order, sizes = np.argsort(self.labels, kind="stable"), np.bincount(self.labels)
        first = rng.integers(len(order), size=4 * count)
        own = self.labels[first]
        mates = order[(np.cumsum(sizes) - sizes)[own] + rng.integers(sizes[own])]
        a, b = np.r_[first, first], np.r_[mates, rng.integers(len(order), size=len(first))]
        views = np.arange(len(order)) if self.views is None else self.views
        across = np.sort([a, b], axis=0)[:, views[a] != views[b]]
        pairs = rng.permutation(np.unique(across, axis=1).T)
        same = self.labels[pairs[:, 0]] == self.labels[pairs[:, 1]]
        kept = np.where(same, np.cumsum(same), np.cumsum(~same)) <= count
        return pairs[kept, 0], pairs[kept, 1], same[kept]


@dataclass(frozen=True)
class GivenPairs(Pairs):
    """Row i of the first half of `x`, with row i of the second."""

    same: Array

    @classmethod
    def checked(cls, X: ArrayLike, Y: ArrayLike, same: ArrayLike) -> Self:
        x, flags = as_matrix(X, "X", np.float64), as_flags(same, "same")
        y = as_matrix(Y, "Y", np.float64, columns=x.shape[1])
        if not (len(x),) == (len(y),) == flags.shape:
            raise InputError(
                f"X, Y and same need a row for each pair: {len(x)}, {len(y)}, {flags.shape}"
            )
        if not ((flags > 0).any() and (flags < 0).any()):
            raise InputError("both same and different pairs are needed")
        return cls(np.vstack([x[flags != 0], y[flags != 0]]), flags[flags != 0] > 0)

    def scatters(self, points: Doubles) -> tuple[Doubles, Doubles]:
        differences = np.subtract(*np.split(points, 2))
        same, different = differences[self.same], differences[~self.same]
        return same.T @ same / len(same), different.T @ different / len(different)

    def drawn(self, count: int, rng: np.random.Generator) -> tuple[Indices, Indices, Array]:
        rows = rng.permutation(len(self.same))
        return rows, rows + len(rows), self.same[rows]
