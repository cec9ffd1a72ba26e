"""Axis-parallel rectangles by iterated discrimination."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from akic._arrays import Array, Doubles, Indices
from akic._native.threads import raise_if_cancelled
from akic._records import Fraction, NonNegative, checked
from akic.kernels.distances import pairwise_distances
from akic.mil._bags import Auto, Bags, InstanceClassifier, Scaling

_TRIED_SEEDS = 256


def _outside(x: Doubles, low: Doubles, high: Doubles) -> Doubles:
    return np.asarray(np.maximum(np.maximum(low - x, x - high), 0))


def _distance(x: Doubles, low: Doubles, high: Doubles) -> Doubles:
    """Return each row's L1 distance from a box."""
    return np.asarray(_outside(x, low, high).sum(axis=1))


class Box(NamedTuple):
    features: Indices
    low: Doubles
    high: Doubles

    def __call__(self, x: Doubles) -> Doubles:
        """Return how far each instance is inside, or minus its distance from the box."""
        own = x[:, self.features]
        depth = np.minimum(own - self.low, self.high - own).min(axis=1)
        return np.where(depth > 0, depth, -_distance(own, self.low, self.high))


def _backfit(bags: Bags, chosen: dict[int, int]) -> None:
    """Exchange a bag's instance for another, for as long as that shrinks the box."""
    while len(chosen) > 1:
        owners, points = np.array(list(chosen)), bags.x[list(chosen.values())]
        ordered = np.sort(points, axis=0)
        # Row i is the box of all the chosen instances but the i-th.
        lows = np.where(points == ordered[0], ordered[1], ordered[0])
        highs = np.where(points == ordered[-1], ordered[-2], ordered[-1])
        slots = np.full(len(bags), -1)
        on_a_side = (highs - lows < np.ptp(points, axis=0)).any(axis=1)
        slots[owners[on_a_side]] = np.flatnonzero(on_a_side)
        rows = np.flatnonzero(slots[bags.owners] >= 0)
        own = slots[bags.owners[rows]]
        sizes = (highs - lows).sum(axis=1)[own] + _distance(bags.x[rows], lows[own], highs[own])
        if sizes.min(initial=np.inf) >= np.ptp(points, axis=0).sum() * (1 - 1e-9):
            return
        chosen[owners[own[sizes.argmin()]]] = rows[sizes.argmin()]


def _seeds(bags: Bags) -> set[int]:
    """Return the source's first instance, and the one that is nearest to all the bags."""
    bounds = np.sort([bags.highest(bags.x).min(axis=0), -bags.highest(-bags.x).min(axis=0)], axis=0)
    tried = np.argsort(bags.sizes[bags.owners], kind="stable")[:_TRIED_SEEDS]
    nearness = bags.highest(-pairwise_distances(bags.x, bags.x[tried])).sum(axis=0)
    return {int(_distance(bags.x, *bounds).argmin()), int(tried[nearness.argmax()])}


def _grow(bags: Bags, row: int) -> Doubles:
    """Return an instance of each bag, from `row` on, so that their box has short sides."""
    chosen, waiting = dict[int, int](), np.ones(len(bags), bool)
    while True:
        raise_if_cancelled()
        chosen[bags.owners[row]], waiting[bags.owners[row]] = row, False
        _backfit(bags, chosen)
        points, rows = bags.x[list(chosen.values())], np.flatnonzero(waiting[bags.owners])
        if len(rows) == 0:
            return points
        row = rows[_distance(bags.x[rows], points.min(axis=0), points.max(axis=0)).argmin()]


def _discriminating(gaps: Doubles, margin: float) -> Indices:
    """Return few features that together exclude the instances that lie `gaps` outside the box."""
    excludes = (gaps > margin) | ((gaps > 0) & (gaps == gaps.max(axis=1, keepdims=True)))
    features = []
    while excludes.any():
        features.append(int(excludes.sum(axis=0).argmax()))
        excludes = excludes[~excludes[:, features[-1]]]
    return np.array(sorted(features) or range(gaps.shape[1]))


def _upper_bounds(points: Doubles, tau: float, epsilon: float) -> Doubles:
    """Return, for each feature, where a kernel density has `epsilon` / 2 of its mass above."""
    widths = np.maximum(np.ptp(points, axis=0) / 2 / ndtri((1 + tau) / 2), 1e-9)
    low, high = points.max(axis=0), points.max(axis=0) + 10 * widths
    for _ in range(30):
        middle = (low + high) / 2
        too_low = ndtr((points - middle) / widths).mean(axis=0) > epsilon / 2
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return np.asarray(high)


class APR(InstanceClassifier):
    """A box that holds an instance of each positive bag (Dietterich et al., 1997).

    Parameters
    ----------
    margin : float
        A feature excludes the negative instances that lie so many deviations outside the box.
    tau, epsilon : float
        The box is widened until a kernel density of its instances has a mass of `epsilon` outside.
        A kernel in the middle of the tight box has a mass of `tau` inside.
    scaling : "standard", "range", "common" or "auto"
        Features are divided by their deviation, by their range, or all by one number. Here and
        in the other learners, "auto" chooses by cross-validation on the training bags.
    """

    candidates: ClassVar[dict[str, list[Any]]] = {"scaling": ["common", "standard"]}

    def __init__(
        self,
        *,
        margin: float = 1.0,
        tau: float = 0.999,
        epsilon: float = 0.01,
        scaling: Scaling | Auto = "auto",
    ) -> None:
        self.margin = margin
        self.tau = tau
        self.epsilon = epsilon
        self.scaling = scaling

    def _concept(self, bags: Bags, positive: Array) -> Box:
        margin = checked("margin", self.margin, NonNegative)
        spread = checked("tau", self.tau, Fraction), checked("epsilon", self.epsilon, Fraction)
        wanted, negatives = bags.where(positive), bags.where(~positive).x
        kept = np.arange(bags.x.shape[1])
        while True:
            own = Bags(wanted.x[:, kept], wanted.sizes)
            boxes = (_grow(own, seed) for seed in sorted(_seeds(own)))
            points = min(boxes, key=lambda box: np.ptp(box, axis=0).sum())
            gaps = _outside(negatives[:, kept], points.min(axis=0), points.max(axis=0))
            if len(fewer := _discriminating(gaps, margin)) == len(kept):
                return Box(kept, -_upper_bounds(-points, *spread), _upper_bounds(points, *spread))
            kept = kept[fewer]
