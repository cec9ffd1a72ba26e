"""The five fusions, and held-out scores in which no sample's label has had a say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from akic._arrays import Array, Doubles, Floats, Indices
from akic._records import checked
from akic._runtime import Runtime, serial_blas
from akic.fusion._one_vs_rest import OneVsRest
from akic.fusion._planes import starting_weights
from akic.fusion._weights import regression_weights, search_weights, searched_classes
from akic.fusion.fused import Fused, Fusion, combine
from akic.fusion.gate import Gate
from akic.fusion.kernels import Expansion, KernelKind
from akic.learning.folds import Folds
from akic.learning.held_out import HeldOut
from akic.learning.learners import Learning
from akic.learning.targets import Targets

_SEARCHED = ("weighted", "late", "gated")


@dataclass(frozen=True)
class _Mixing:
    weights: Doubles
    gate: Gate | None = None


class _Evidence(NamedTuple):
    scores: Floats
    """(channels, samples, columns)"""
    answers: Array
    columns: Indices
    """The classes that were tried."""


def _cross_scores(problem: OneVsRest, folds: Folds) -> dict[tuple[int, int], _Evidence]:
    """Train every channel on each third alone, and score each other third with it.

    The pairs that leave a third out then know nothing of its labels, which training on two thirds
    would not allow. It is also a quarter of the work.
    """
    whole, thirds = problem.targets, _thirds(folds)
    columns = searched_classes(whole.flags)
    targets = replace(whole, flags=whole.flags[:, columns], classes=whole.classes[columns])
    problem = replace(problem, targets=targets)
    experts = [problem.separately(rows) for rows in thirds]

    def evidence(a: int, b: int) -> _Evidence:
        answers = targets.answers[thirds[b]]
        if targets.values is None:
            answers = targets.known_without(thirds[b], thirds[a])
        scores = problem.scores(experts[a], thirds[a], thirds[b])
        return _Evidence(scores.astype(np.float32), answers, columns)

    return {pair: evidence(*pair) for pair in permutations(range(len(thirds)), 2)}


def _thirds(folds: Folds) -> list[Indices]:
    return [np.flatnonzero(folds.thirds == third) for third in range(folds.thirds.max() + 1)]


def _equal(problem: OneVsRest) -> Doubles:
    channels = len(problem.matrices)
    return np.full((len(problem.targets.classes), channels), 1 / channels)


def _mixing(
    problem: OneVsRest, evidence: Sequence[_Evidence], planes: Indices, gated: bool
) -> _Mixing:
    if not evidence:
        return _Mixing(_equal(problem))
    scores = np.concatenate([part.scores for part in evidence], axis=1)
    answers = np.concatenate([part.answers for part in evidence])
    regression = problem.targets.values is not None
    start = starting_weights(scores, answers, (answers != 0) | regression, planes)
    if regression:
        return _Mixing(regression_weights(scores[..., 0].astype(np.float64), answers[:, 0], start))
    columns = evidence[0].columns
    weights = search_weights(scores, answers, columns, len(problem.targets.classes), start)
    if not gated:
        return _Mixing(weights)
    gate = Gate.fit(scores.astype(np.float64), answers, weights[columns])
    return _Mixing(weights, replace(gate, weights=weights))


def _mixings(problem: OneVsRest, folds: Folds, planes: Indices, fusion: Fusion) -> list[_Mixing]:
    """Return the mixing chosen without each third in turn, and then the one chosen with all."""
    count = len(_thirds(folds))
    if fusion not in _SEARCHED or len(problem.matrices) == 1 or count == 1:
        return [_Mixing(_equal(problem))] * (count + 1)
    pairs = _cross_scores(problem, folds)

    def without(third: int) -> _Mixing:
        evidence = [part for pair, part in pairs.items() if third not in pair]
        return _mixing(problem, evidence, planes, fusion == "gated")

    # The search with all thirds takes longest, so it starts first.
    return list(problem.runtime.local().stream(without, range(count, -1, -1)))[::-1]


def _fuse(problem: OneVsRest, rows: Indices, mixing: _Mixing, fusion: Fusion) -> Fused:
    if fusion not in ("late", "gated"):
        expansions, weights = problem.together(rows, mixing.weights, learn_weights=fusion == "mkl")
        return Fused(tuple(expansions), weights)
    expansions = problem.separately(rows)
    if mixing.gate is None:
        expansions = list(map(Expansion.times, expansions, mixing.weights.T))
    return Fused(tuple(expansions), mixing.weights, mixing.gate)


def _work(targets: Targets, folds: Folds, channels: int, fusion: Fusion) -> int:
    n, searched = len(folds.of), fusion in _SEARCHED and channels > 1
    searching = channels * sum(len(rows) ** 2 for rows in _thirds(folds)) * searched
    training = n**2 + sum((n - len(rows)) ** 2 for rows in folds.rows)
    training *= len(targets.classes) * (channels if fusion in ("late", "gated") else 1)
    return searching * len(searched_classes(targets.flags)) + training


def _with_idle_channels(fused: Fused, active: list[int], channels: int) -> Fused:
    """Put back, with no weight, the channels that were left out for being constant."""
    weights = np.zeros((len(fused.weights), channels))
    weights[:, active] = fused.weights
    idle = fused.expansions[0].times(weights[:, 0] * 0)
    known = dict(zip(active, fused.expansions, strict=True))
    gate = fused.gate
    if gate:
        slopes = np.zeros((channels, 2 * channels))
        slopes[np.ix_(active, np.r_[active, channels + np.array(active)])] = gate.slopes
        gate = Gate(weights, slopes)
    return Fused(tuple(known.get(m, idle) for m in range(channels)), weights, gate)


@dataclass(frozen=True)
class Fusing:
    """How channels' n x n matrices become one model for each class, against the rest."""

    kinds: Sequence[KernelKind]
    fusion: Fusion
    learning: Learning
    runtime: Runtime
    planes: Sequence[int] = ()
    """For the first channels, a number for the plane of the image that each describes."""

    def _planes(self) -> Indices:
        return np.array([*self.planes, *[-1] * (len(self.kinds) - len(self.planes))])

    def fit(
        self, matrices: Sequence[Floats], targets: Targets, folds: Folds
    ) -> tuple[Fused, HeldOut]:
        """Return the model of all samples, and the held-out scores."""
        fusion = checked("fusion", self.fusion, Fusion)
        active = [m for m, matrix in enumerate(matrices) if _varies(matrix)] or [0]
        work = _work(targets, folds, len(active), fusion)
        with self.runtime.step("Training", work) as advance, serial_blas:
            used = [matrices[m] for m in active], [self.kinds[m] for m in active]
            problem = OneVsRest(
                *used, targets, self.learning, self.runtime, advance, _room(used[0])
            )
            *without_third, mixing = _mixings(problem, folds, self._planes()[active], fusion)

            def score(others: Indices, rows: Indices) -> Doubles:
                own = without_third[folds.thirds[rows[0]]]
                expansions = _fuse(problem, others, own, fusion).expansions
                return combine(problem.scores(expansions, others, rows), own.gate)

            held_out = HeldOut.of(targets, folds, score)
            fused = _fuse(problem, np.arange(len(targets)), mixing, fusion)
        return _with_idle_channels(fused, active, len(matrices)), held_out

    def weights(self, matrices: Sequence[Floats], targets: Targets, folds: Folds) -> Doubles:
        """Return only the (classes, channels) weights."""
        problem = OneVsRest(
            matrices,
            self.kinds,
            targets,
            self.learning,
            self.runtime,
            lambda _: None,
            _room(matrices),
        )
        with self.runtime.step("Weighing channels", 1), serial_blas:
            if self.fusion == "mkl":
                everything = np.arange(len(targets))
                return problem.together(everything, _equal(problem), learn_weights=True)[1]
            evidence = list(_cross_scores(problem, folds).values())
            return _mixing(problem, evidence, self._planes(), False).weights


def _room(matrices: Sequence[Floats]) -> Floats:
    return np.empty(sum(matrix.size for matrix in matrices), np.float32)


def _varies(matrix: Floats) -> bool:
    return bool(matrix[0].min() < matrix[0].max() or matrix.min() < matrix.max())
