"""Diverse Density and EM-DD: one point that positive bags come near and negative ones do not.

An instance matches with p = exp(-d), where d = sum_f s_f^2 (x_f - t_f)^2.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.optimize import minimize

from akic._arrays import Array, Doubles
from akic._native.threads import raise_if_cancelled
from akic._records import Count, checked, generator, seed_of
from akic._runtime import Runtime
from akic.mil._bags import Auto, Bags, InstanceClassifier, Scaling

Loss = Callable[[Doubles], tuple[float, Doubles]]
"""From each instance's d to the loss and its derivatives."""

_LEAST_DISTANCE = 1e-9
_EM_ROUNDS, _EM_TOLERANCE = 10, 0.01


class Concept(NamedTuple):
    point: Doubles
    scales: Doubles
    radius: float

    def __call__(self, x: Doubles) -> Doubles:
        return np.asarray(1 - np.linalg.norm((x - self.point) * self.scales, axis=1) / self.radius)


def _distances(powers: Doubles, parameters: Doubles) -> Doubles:
    """`powers` is (x, x^2) and `parameters` is (t, s)."""
    t, s = parameters.reshape(2, -1)
    d = powers @ np.r_[-2 * s * s * t, s * s] + np.vecdot(s * t, s * t)
    return np.asarray(np.maximum(d, _LEAST_DISTANCE))


def _descend(powers: Doubles, loss: Loss, start: Doubles, steps: int) -> Doubles:
    def objective(parameters: Doubles) -> tuple[float, Doubles]:
        raise_if_cancelled()
        t, s = parameters.reshape(2, -1)
        value, slopes = loss(_distances(powers, parameters))
        (first, second), total = (slopes @ powers).reshape(2, -1), slopes.sum()
        in_t, in_s = s * s * (total * t - first), s * (second - 2 * t * first + total * t * t)
        return value, 2 * np.r_[in_t, in_s]

    result = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": steps})
    return np.asarray(result.x)


def noisy_or(bags: Bags, positive: Array, d: Doubles) -> tuple[float, Doubles]:
    """Minus the log-likelihood of the labels, where a bag is positive if any instance matches."""
    # Beyond 30, p is too small for 1 - p, so a positive bag is moved that close and pays the rest.
    excess = np.maximum(-bags.highest(-d) - 30, 0) * positive
    near = np.minimum(d - excess[bags.owners], 600)
    log_miss = np.where(near > 1, np.log1p(-np.exp(-near.clip(1))), np.log(-np.expm1(-near)))
    misses = -bags.total(log_miss)
    hit = -np.expm1(-misses)
    value = np.where(positive, excess - np.log(hit), misses).sum()
    return float(value), np.where(positive, (1 - hit) / hit, -1)[bags.owners] / np.expm1(near)


def _squared_error(positive: Array, d: Doubles) -> tuple[float, Doubles]:
    p = np.exp(-d)
    return float(np.square(p - positive).sum()), -2 * (p - positive) * p


def _radius(reach: Doubles, positive: Array) -> float:
    """Return the distance that best parts the bags, with the two classes counting equally."""
    order = np.argsort(reach, kind="stable")
    gains = np.cumsum(np.where(positive, 1 / positive.sum(), -1 / (~positive).sum())[order])
    last = int(gains[:-1].argmax())
    return float(reach[order[last : last + 2]].mean())


class _DensityLearner(InstanceClassifier):
    n_starts: int
    random_state: Any

    @abstractmethod
    def _climb(self, bags: Bags, powers: Doubles, positive: Array, start: Doubles) -> Doubles: ...

    def _concept(self, bags: Bags, positive: Array) -> Concept:
        count = checked("n_starts", self.n_starts, Count)
        checked("max_iter", self.settings_["max_iter"], Count)
        rng = generator("starts", seed_of(self.random_state))
        powers = np.hstack([bags.x, bags.x**2])
        # With these scales, two instances are at a d of 2 on average.
        scales = np.full(bags.x.shape[1], bags.x.shape[1] ** -0.5)

        def loss(parameters: Doubles) -> float:
            return noisy_or(bags, positive, _distances(powers, parameters))[0]

        candidates = rng.permutation(np.flatnonzero(positive[bags.owners]))[: 20 * count]
        starts = sorted((np.r_[bags.x[row], scales] for row in candidates), key=loss)[:count]
        best = min(Runtime().stream(partial(self._climb, bags, powers, positive), starts), key=loss)
        reach = np.sqrt(-bags.highest(-_distances(powers, best)))
        point, scales = best.reshape(2, -1)
        return Concept(point, np.abs(scales), _radius(reach, positive))


class DiverseDensity(_DensityLearner):
    """Maximises the noisy-or likelihood of the labels (Maron and Lozano-Pérez, 1998).

    Parameters
    ----------
    n_starts : int
        Climb from so many positive instances: the likeliest of twenty times as many.
    max_iter : int
        Steps of L-BFGS. Few steps keep the scales from fitting noise.
    scaling : as in `APR`
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        n_starts: int = 10,
        *,
        max_iter: int = 30,
        scaling: Scaling = "standard",
        random_state: Any = 0,
    ) -> None:
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.scaling = scaling
        self.random_state = random_state

    def _climb(self, bags: Bags, powers: Doubles, positive: Array, start: Doubles) -> Doubles:
        loss = partial(noisy_or, bags, positive)
        return _descend(powers, loss, start, self.settings_["max_iter"])


class EMDD(_DensityLearner):
    """Diverse Density on each bag's best instance, chosen in turn (Zhang and Goldman, 2001).

    Parameters
    ----------
    n_starts, scaling, random_state
        As in `DiverseDensity`.
    max_iter : int or "auto"
        Steps of L-BFGS in each round.
    """

    candidates: ClassVar[dict[str, list[Any]]] = {"max_iter": [5, 20]}

    def __init__(
        self,
        n_starts: int = 10,
        *,
        max_iter: int | Auto = "auto",
        scaling: Scaling = "standard",
        random_state: Any = 0,
    ) -> None:
        self.n_starts = n_starts
        self.max_iter = max_iter
        self.scaling = scaling
        self.random_state = random_state

    def _climb(self, bags: Bags, powers: Doubles, positive: Array, start: Doubles) -> Doubles:
        loss, parameters, error = partial(_squared_error, positive), start, np.inf
        for _ in range(_EM_ROUNDS):
            d = _distances(powers, parameters)
            best = bags.best(-d)
            before, error = error, loss(d[best])[0]
            if error > before * (1 - _EM_TOLERANCE):
                break
            parameters = _descend(powers[best], loss, parameters, self.settings_["max_iter"])
        return parameters
