"""The relevance-feedback loop."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Doubles, Floats, Indices
from akic._errors import InputError
from akic._records import Natural, Positive, checked, generator, seed_of
from akic._runtime import batches
from akic.io.sources import ImageLike
from akic.kernels.distances import pairwise_kernels
from akic.learning.learners import Svm
from akic.retrieval._collection import least, rising
from akic.retrieval._index import Index
from akic.retrieval._selection import STRATEGIES, Pool, Strategy

_LEAST_NORM = 1e-4  # Below this, |w| is the rounding error of a float32 kernel.


class _Judgement(NamedTuple):
    scores: Floats
    """Higher is more relevant."""
    norm: float = 0.0
    """|w|, or 0 where the scores come from distances and not from an SVM."""


class FeedbackSearch:
    """Ranks a collection for one query, and learns from rows that are marked relevant or not.

    Parameters
    ----------
    vectors_or_index : (n, d) array or Index
    query : a row number, a vector, or an image's path or array
        It counts as a relevant example.
    strategy : str
        How `ask` chooses. "svm-active" takes the rows nearest to the SVM's boundary; "angle" and
        "kmeans" also spread them out. "v" is V-shaped deletion with optimal selection, "v-narrow"
        the same among the most uncertain rows, and "v-loose" the same with a looser trade. "top"
        takes the best ranked, and "random" any.
    C : float
        The cost of a margin error.
    random_state : int, RandomState or None

    Examples
    --------
    >>> search = FeedbackSearch([[0.0], [1.0], [-2.0], [-3.0]], 0)
    >>> search.tell({1: False, 2: True})
    >>> search.ranking().tolist()
    [2, 0, 3, 1]
    """

    def __init__(
        self,
        vectors_or_index: ArrayLike | Index,
        query: int | ArrayLike | ImageLike,
        *,
        strategy: Strategy = "angle",
        C: float = 100.0,
        random_state: Any = 0,
    ) -> None:
        index = vectors_or_index
        index = index if isinstance(index, Index) else Index.from_vectors(index)
        self._collection, self._query = index.collection, index.vector_of(query)
        self.strategy = checked("strategy", strategy, Strategy)
        self._cost, self._seed = checked("C", C, Positive), seed_of(random_state)
        self._row = int(query) if isinstance(query, Integral) else None
        self._labels: dict[int, bool] = {} if self._row is None else {self._row: True}
        self._judgement: _Judgement | None = None

    @property
    def labels(self) -> dict[int, bool]:
        """The marks so far, with the query's row if it has one."""
        return dict(self._labels)

    def tell(self, marks: Mapping[int, bool]) -> None:
        """Mark rows, in place of their earlier marks.

        Parameters
        ----------
        marks : dict
            From a row's number to relevant (True or 1) or not (False, 0 or -1).
        """
        n = len(self._collection)
        for row, relevant in marks.items():
            if not (isinstance(row, Integral) and 0 <= int(row) < n):
                raise InputError(f"a marked row must be a number from 0 to {n - 1}, not {row!r}")
            if relevant not in (1, 0, -1):
                raise InputError(f"row {row} must be marked True or False, not {relevant!r}")
        self._labels |= {int(row): bool(relevant > 0) for row, relevant in marks.items()}
        self._judgement = None

    def scores(self) -> Floats:
        """Return each row's relevance. Once there are marks of both kinds, 0 is the boundary.

        Returns
        -------
        (n,) float32 array
        """
        return self._judged().scores.copy()

    def ranking(self) -> Indices:
        """Return all rows: those marked relevant, the unmarked by falling score, and the rest.

        Returns
        -------
        (n,) array of int
        """
        order, tiers = rising(-self._judged().scores), np.ones(len(self._collection), np.int8)
        tiers[list(self._labels)] = [0 if relevant else 2 for relevant in self._labels.values()]
        tiers = tiers[order]
        return np.concatenate([order[tiers == tier] for tier in range(3)])

    def ask(self, n: int = 10) -> Indices:
        """Return `n` unmarked rows that are worth marking, or all if there are fewer.

        Before any mark, they are the nearest to the query. While all marks are relevant, they are
        spread down the ranking, to find where relevance ends.

        Parameters
        ----------
        n : int

        Returns
        -------
        (n,) array of int
        """
        free = np.delete(np.arange(len(self._collection)), list(self._labels))
        if (count := min(checked("n", n, Natural), len(free))) == 0:
            return free[:0]
        scores, norm = self._judged()
        rng = generator("ask", self._seed, sorted(self._labels.items()))
        if norm:
            return free[STRATEGIES[self.strategy](self._pool(free, scores[free], norm, rng), count)]
        relevant = self._examples()[1] > 0
        if not relevant.any():
            return rng.choice(free, count, replace=False)
        if len(relevant) > 1 and relevant.all():
            return free[rising(-scores[free])[_spread_ranks(count, len(free))]]
        return free[least(-scores[free], count)]

    def _examples(self) -> tuple[Floats, Array]:
        rows = sorted(self._labels)
        points, flags = self._collection.vectors[rows], [1 if self._labels[r] else -1 for r in rows]
        if self._row is None:
            points, flags = np.vstack([points, self._query]), [*flags, 1]
        return points, np.array(flags, np.int8)

    def _judged(self) -> _Judgement:
        self._judgement = self._judgement or self._judge()
        return self._judgement

    def _judge(self) -> _Judgement:
        collection, (points, flags) = self._collection, self._examples()
        if (flags > 0).all():  # The mean squared distance to the examples, less a constant.
            return _Judgement(-collection.squared_distances(points.mean(axis=0)))
        if (flags < 0).all():
            return _Judgement(collection.reduce(points, lambda closeness: -closeness.max(axis=1)))
        scaled = collection.scaled(points).astype(np.float64)
        kernel, svm = pairwise_kernels(scaled, kernel="rbf", gamma=1), Svm(len(flags), self._cost)
        svm.load(kernel[None], np.ones(1))
        dual, bias = svm.fit(flags)
        if (norm := float(np.sqrt(np.maximum(dual @ kernel @ dual, 0)))) < _LEAST_NORM:
            return _Judgement(-collection.squared_distances(self._query))
        weights = dual[dual != 0].astype(np.float32)

        def expand(closeness: Floats) -> Floats:
            return np.asarray(np.exp(closeness, out=closeness) @ weights)

        return _Judgement(collection.reduce(points[dual != 0], expand) + np.float32(bias), norm)

    def _pool(self, free: Indices, scores: Floats, norm: float, rng: np.random.Generator) -> Pool:
        collection = self._collection

        def vectors(positions: Indices) -> Floats:
            return collection.scaled(collection.vectors[free[positions]])

        def gaps(z: int, others: Indices) -> Doubles:
            point = collection.vectors[free[z]]
            if 4 * len(others) > len(collection):  # One pass over all beats gathering so many.
                squared = collection.squared_distances(point)[free[others]]
            else:
                centre, parts = collection.scaled(point), batches(len(others), 1024)
                squared = np.concatenate(
                    [np.square(vectors(others[p]) - centre).sum(axis=1) for p in parts]
                )
            return np.asarray(np.sqrt(-2 * np.expm1(-squared, dtype=np.float64)))

        return Pool(scores, norm, gaps, vectors, rng)


def _spread_ranks(count: int, size: int) -> Indices:
    """Return different ranks below `size`, spaced geometrically from `count` to half of `size`."""
    steps = np.arange(count)
    ranks = np.geomspace(count, max(size / 2, count), count).round().astype(np.intp) - 1
    return np.asarray(np.minimum(np.maximum.accumulate(ranks - steps), size - count) + steps)
