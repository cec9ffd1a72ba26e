"""One learner for each class, on some of the samples and a weighted sum of kernels."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from akic._arrays import Array, Doubles, Flags, Floats, Indices
from akic._native.threads import raise_if_cancelled
from akic._runtime import Runtime, Shared, batches
from akic.fusion.kernels import ChannelKernel, Expansion, KernelKind
from akic.learning.learners import Learner, Learning, constant
from akic.learning.targets import Targets, learnable

_MKL_ROUNDS, _MKL_TOLERANCE = 30, 0.01
_SCORED_ROWS, _JOBS_A_THREAD = 256, 8

_Loaded = tuple[Learner, object]
"""A learner, and what tells which kernel it holds."""


class _Job(NamedTuple):
    channels: slice
    answers: Array
    """(classes, samples)"""
    weights: Doubles
    """(classes, channels)"""
    learn_weights: bool


def _learn_kernel_weights(
    learner: Learner, kernels: Array, flags: Flags, start: Doubles, p: float
) -> tuple[Doubles, float, Doubles]:
    """l_p-norm multiple kernel learning (Kloft et al., 2011), by alternation.

    The weights are scaled to sum to 1 instead of to a p-norm of 1, which the update does not
    depend on, so that the cost means what it does in the other fusions.
    """
    weights = start
    for rounds_left in reversed(range(_MKL_ROUNDS)):
        raise_if_cancelled()
        learner.load(kernels, weights)
        dual, bias = learner.fit(flags)
        support = np.flatnonzero(dual)
        single = dual.astype(kernels.dtype)
        norms = np.array([single[support] @ (kernel[support] @ single) for kernel in kernels])
        updated = (weights**2 * np.maximum(norms, 1e-30)) ** (1 / (p + 1))
        updated /= updated.sum()
        if not rounds_left or np.abs(updated - weights).sum() < _MKL_TOLERANCE:
            break
        weights = updated
    return dual, bias, weights


def _train(
    shared: Shared, learning: Learning, samples: Targets, idle: list[_Loaded], job: _Job
) -> list[tuple[Doubles, float, Doubles]]:
    """A learner's copy of the kernel is slow to make, so it is left in `idle` for the next job."""
    kernels, results = shared.open()[job.channels], []
    try:
        learner, loaded = idle.pop()
    except IndexError:
        learner, loaded = learning.new(samples), None
    for flags, weights in zip(job.answers, job.weights, strict=True):
        raise_if_cancelled()
        if samples.values is None and not learnable(flags):
            results.append((*constant(flags), weights))
        elif job.learn_weights:
            results.append(
                _learn_kernel_weights(learner, kernels, flags, weights, learning.mkl_norm)
            )
        else:
            if (wanted := (job.channels, weights.tobytes())) != loaded:
                learner.load(kernels, weights)
                loaded = wanted
            results.append((*learner.fit(flags), weights))
    idle.append((learner, loaded))
    return results


@dataclass(frozen=True)
class OneVsRest:
    """Trains on subsets of one problem. Results are expansions over the subset's samples."""

    matrices: Sequence[Floats]
    kinds: Sequence[KernelKind]
    targets: Targets
    learning: Learning
    runtime: Runtime
    advance: Callable[[int], None]
    """Told of finished work, in classes times squared samples."""
    room: Floats
    """As long as all the matrices. Each call writes its kernels here, as fresh memory is slow."""

    def separately(self, rows: Indices) -> list[Expansion]:
        """Train each channel alone."""
        count = len(self.targets.classes)
        alone = np.ones((count, 1))
        parts = [(slice(m, m + 1), alone) for m in range(len(self.matrices))]
        kernels, duals, biases, _ = self._run(rows, parts, learn_weights=False)
        return [
            kernel.expansion(duals[own].T, biases[own])
            for kernel, own in zip(kernels, batches(len(duals), count), strict=True)
        ]

    def together(
        self, rows: Indices, weights: Doubles, *, learn_weights: bool = False
    ) -> tuple[list[Expansion], Doubles]:
        """Train on each class's weighted sum of kernels. The channels' scores add up."""
        kernels, duals, biases, used = self._run(rows, [(slice(None), weights)], learn_weights)
        shares, dual = zip(kernels, used.T, strict=True), np.ascontiguousarray(duals.T, np.float32)
        return [kernel.expansion(dual, biases).times(share) for kernel, share in shares], used

    def scores(self, expansions: Sequence[Expansion], trained: Indices, rows: Indices) -> Doubles:
        """Return the (channels, rows, classes) scores of expansions over the `trained` samples."""

        def score(task: tuple[int, slice]) -> Doubles:
            m, part = task
            out = np.empty((len(rows[part]), len(trained)), np.float32)
            return expansions[m].scores(_block(self.matrices[m], rows[part], trained, out))

        tasks = product(range(len(expansions)), batches(len(rows), _SCORED_ROWS))
        scores = np.vstack(list(self.runtime.local().stream(score, tasks)))
        return scores.reshape(len(expansions), len(rows), -1)

    def _run(
        self, rows: Indices, parts: Sequence[tuple[slice, Doubles]], learn_weights: bool
    ) -> tuple[list[ChannelKernel], Doubles, Doubles, Doubles]:
        shape = len(self.matrices), len(rows), len(rows)
        stack = self.room[: math.prod(shape)].reshape(shape)
        # The other learners factor the kernel, which must then stay positive semi-definite.
        by_svm = self.learning.learner == "svm" and self.targets.values is None

        def build(m: int) -> ChannelKernel:
            matrix = _block(self.matrices[m], rows, rows, stack[m])
            return ChannelKernel(matrix, self.kinds[m], stack[m], self.learning.nugget * by_svm)

        kernels = list(self.runtime.local().stream(build, range(len(stack))))
        samples = self.targets.subset(rows)
        answers = np.ascontiguousarray(samples.answers.T)
        # A job loads a kernel, unless it follows one with the same on this machine.
        small = len(parts) == 1 and not self.runtime.executor
        count = self.runtime.workers * (_JOBS_A_THREAD if small else 1)
        size = -(-len(answers) // -(-count // len(parts)))
        jobs = [
            _Job(channels, answers[classes], weights[classes], learn_weights)
            for channels, weights in parts
            for classes in batches(len(answers), size)
        ]
        results = []
        with self.runtime.sharing(stack) as shared:
            train = partial(_train, shared, self.learning, samples, [])
            for done in self.runtime.stream(train, jobs):
                self.advance(len(done) * len(rows) ** 2)
                results += done
        duals, biases, weights = (np.array(part) for part in zip(*results, strict=True))
        return kernels, duals, biases, weights


def _block(matrix: Floats, rows: Indices, columns: Indices, out: Floats) -> Floats:
    if len(rows) == len(columns) == len(matrix):
        return matrix
    for part in batches(len(rows), 32):
        matrix[rows[part]].take(columns, axis=1, out=out[part], mode="clip")
    return out
