"""Choosing the start, the geometry and the curvature by cross-validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from akic._arrays import Doubles, Indices
from akic._errors import InputError
from akic._records import Count, Natural, NonNegative, Positive, Record, checked, generator
from akic._runtime import Runtime, serial_blas
from akic.metric_learning._descent import Problem, Start, curved, starting_space, target_neighbours
from akic.metric_learning._space import DOMAIN, Geometry, Space, vote

# In order of preference: a later one must be better by more than noise.
_RADII: dict[Geometry, tuple[float, ...]] = {
    "flat": (1,),
    "elliptic": (3, 1, 0.5),
    "hyperbolic": (4, 1.5),
}
_FOLDS, _MOST_SAMPLES = 3, 1000
_SAMPLED_TRIALS = 35  # A sample of a larger set can only rank the choices roughly anyway.


class Choice(NamedTuple):
    start: Start
    geometry: Geometry
    radius: float


class MarginLearner(Record):
    """The settings of large-margin learning. `EHLMNN` describes them."""

    geometry: Literal["auto", "flat", "elliptic", "hyperbolic"] = "auto"
    radius: float | None = None
    init: Literal["auto", "covariance", "identity", "random"] = "auto"
    n_neighbors: Count = 3
    mu: NonNegative = 0.5
    max_iter: Natural = 100
    seed: int = 0
    squared: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius is not None:
            checked("radius", self.radius, Positive)
            if self.geometry in ("auto", "hyperbolic") and self.radius * DOMAIN <= 1:
                raise InputError("a hyperbolic radius must be above 1.02, to hold all the samples")

    def fit(
        self, x: Doubles, labels: Indices, views: Indices | None, choice: Choice
    ) -> tuple[Space, int]:
        """Return the learned space, and the number of trial steps."""
        targets = target_neighbours(x, labels, self.n_neighbors)
        with serial_blas:
            flat = starting_space(x, choice.start, targets, generator("start", self.seed))
            problem = Problem(x, labels, targets, views, self.mu, self.squared)
            return problem.solve(curved(flat, x, choice.geometry, choice.radius), self.max_iter)

    def choose(self, x: Doubles, labels: Indices, units: Indices | None = None) -> Choice:
        """Settle what is "auto": first the start, in a flat space, and then the geometry.

        Samples with equal `units` stay in one fold.
        """
        starts: list[Start] = ["identity", "covariance"] if self.init == "auto" else [self.init]
        geometries = list(_RADII) if self.geometry == "auto" else [self.geometry]
        validation = _Validation.of(self, x, labels, units)
        start = validation.best([Choice(start, "flat", 1) for start in starts]).start
        radii = {g: [self.radius] if self.radius else _RADII[g] for g in geometries}
        return validation.best([Choice(start, g, r) for g in geometries for r in radii[g]])


@dataclass
class _Validation:
    learner: MarginLearner
    x: Doubles
    labels: Indices
    folds: Indices
    known: dict[Choice, float]

    @classmethod
    def of(
        cls, learner: MarginLearner, x: Doubles, labels: Indices, units: Indices | None
    ) -> "_Validation":
        rng = generator("validation", learner.seed)
        # Of many small classes, whole ones are taken, so that samples keep their neighbours.
        order = np.lexsort((rng.random(len(x)), rng.permutation(labels.max() + 1)[labels]))
        run = np.arange(len(x)) // (2 * _FOLDS)
        by_random_runs = np.argsort(rng.permutation(run[-1] + 1)[run], kind="stable")
        rows = order[np.sort(by_random_runs[:_MOST_SAMPLES])]
        if len(rows) < len(x):
            learner = replace(learner, max_iter=min(learner.max_iter, _SAMPLED_TRIALS))
        turns = np.arange(len(rows))
        if units is not None:
            _, first, members = np.unique(units[rows], return_index=True, return_inverse=True)
            turns = np.argsort(np.argsort(first))[members]
        return cls(learner, x[rows], labels[rows], turns % _FOLDS, {})

    def _correct(self, choices: list[Choice], task: int) -> int:
        """Return how many of one fold a vote of their nearest in the others gets right."""
        held = self.folds == task % _FOLDS
        known = self.labels[~held]
        space, _ = self.learner.fit(self.x[~held], known, None, choices[task // _FOLDS])
        votes = min(self.learner.n_neighbors, int(np.median(np.bincount(known)[known])))
        u = space.embed(self.x)
        nearest = space.nearest(u[held], u[~held], votes)[0]
        return int(np.sum(vote(known[nearest]) == self.labels[held]))

    def best(self, choices: list[Choice]) -> Choice:
        if len(choices) == 1 or len(self.x) < 2 * _FOLDS or self.folds.max() < _FOLDS - 1:
            return choices[0]
        new = [choice for choice in choices if choice not in self.known]
        counts = list(Runtime().stream(partial(self._correct, new), range(len(new) * _FOLDS)))
        self.known |= zip(new, np.reshape(counts, (-1, _FOLDS)).sum(axis=1), strict=True)
        top = max(self.known[choice] for choice in choices)
        # Within one standard error of the best, the simpler choice is kept.
        noise = np.sqrt(top * (1 - top / len(self.x)) + 1e-9)
        return next(choice for choice in choices if self.known[choice] >= top - noise)
