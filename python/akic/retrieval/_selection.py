"""Which unlabelled samples to ask about, given an SVM's scores. Ties go to the lowest row."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from akic._arrays import Doubles, Floats, Indices
from akic.retrieval._collection import least
from akic.vocabulary.kmeans import random_centres, run_kmeans

Strategy = Literal["svm-active", "angle", "kmeans", "v", "v-narrow", "v-loose", "top", "random"]
_WIDE = 4096  # Angle diversity chooses among so many of the most uncertain samples.
_NARROW = 4  # Some strategies choose among this many times their number of uncertain samples.


@dataclass(frozen=True)
class Pool:
    """The unlabelled samples. Positions in it are what strategies return."""

    scores: Floats
    norm: float
    """|w| of the SVM, in kernel space."""
    gaps: Callable[[int, Indices], Doubles]
    """The distances in kernel space from one sample to some others."""
    vectors: Callable[[Indices], Floats]
    rng: np.random.Generator

    def uncertain(self, count: int) -> Indices:
        return least(np.abs(self.scores), count)

    def angles(self, z: int, others: Indices) -> Doubles:
        """Return the angles between the separating plane and the lines from z to the others."""
        gaps = self.gaps(z, others)
        rise = np.abs(self.scores[others].astype(np.float64) - self.scores[z]) / self.norm
        return np.where(gaps < 1e-12, 0, np.arcsin(np.minimum(rise / np.maximum(gaps, 1e-12), 1)))


def _optimal(
    pool: Pool, side: Indices, alive: Indices, spread: Doubles, chosen: list[int], loose: bool
) -> int:
    """Take the sample farthest from those chosen, and trade it for any straight below it."""
    depths, totals = np.abs(pool.scores[side[alive]]), spread[alive]
    best = int(totals.argmax())
    while True:
        candidate = side[alive[best]]
        apex = pool.angles(candidate, side[chosen]).min()
        threshold = apex if loose else (np.pi - apex) / 2
        below = (depths < depths[best]) & (pool.angles(candidate, side[alive]) >= threshold)
        if not below.any():
            return int(alive[best])
        totals = totals + pool.gaps(candidate, side[alive])
        best = int(np.where(below, totals, -np.inf).argmax())


def choose_from_side(pool: Pool, side: Indices, count: int, *, loose: bool = False) -> Indices:
    """V-shaped deletion and optimal selection among the samples of one side of the plane."""
    depths, spread = np.abs(pool.scores[side]), np.zeros(len(side))
    chosen = [int(depths.argmin())] if count and len(side) else []
    alive = np.flatnonzero(depths < 2)
    while len(chosen) < min(count, len(side)):
        newest = chosen[-1]
        spread += pool.gaps(side[newest], side)
        if len(alive := alive[alive != newest]):
            angles = pool.angles(side[newest], side[alive])
            alive = alive[(depths[alive] < depths[newest]) | (angles <= angles.mean() + 1e-12)]
        if len(alive) == 0:
            rest = np.delete(np.arange(len(side)), chosen)
            shallow = rest[depths[rest] < 2]
            alive = shallow if len(shallow) else rest[[depths[rest].argmin()]]
        chosen.append(_optimal(pool, side, alive, spread, chosen, loose))
    return side[np.array(chosen, np.intp)]


def _v_shaped(pool: Pool, count: int, *, narrow: bool = False, loose: bool = False) -> Indices:
    rows = np.sort(pool.uncertain(_NARROW * count)) if narrow else np.arange(len(pool.scores))
    positive, negative = rows[pool.scores[rows] >= 0], rows[pool.scores[rows] < 0]
    quota = min(max(count // 2, count - len(negative)), len(positive))
    sides = (positive, quota), (negative, count - quota)
    return np.concatenate([choose_from_side(pool, *side, loose=loose) for side in sides])


def _angle_diversity(pool: Pool, count: int) -> Indices:
    rows = np.sort(pool.uncertain(max(_WIDE, count)))
    costs, likeness, chosen = np.abs(pool.scores[rows]).astype(np.float64), np.zeros(len(rows)), []
    for _ in range(count):
        chosen.append((costs + likeness).argmin())
        costs[chosen[-1]] = np.inf
        # An RBF kernel's cosine follows from the distance, as its samples have a length of 1.
        likeness = np.maximum(likeness, 1 - pool.gaps(int(rows[chosen[-1]]), rows) ** 2 / 2)
    return rows[chosen]


def _kmeans_diversity(pool: Pool, count: int) -> Indices:
    rows = pool.uncertain(_NARROW * count)
    vectors = pool.vectors(rows)
    centres = random_centres(vectors, count, pool.rng)
    labels = run_kmeans(vectors, centres, max_iter=10, least_shift=0)[1].labels
    firsts = np.unique(labels, return_index=True)[1]
    return np.concatenate([rows[np.sort(firsts)], np.delete(rows, firsts)])[:count]


STRATEGIES: dict[str, Callable[[Pool, int], Indices]] = {
    "svm-active": Pool.uncertain,
    "angle": _angle_diversity,
    "kmeans": _kmeans_diversity,
    "v": _v_shaped,
    "v-narrow": partial(_v_shaped, narrow=True),
    "v-loose": partial(_v_shaped, loose=True),
    "top": lambda pool, count: least(-pool.scores, count),
    "random": lambda pool, count: pool.rng.choice(len(pool.scores), count, replace=False),
}
