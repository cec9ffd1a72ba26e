"""Training on one n x n kernel, whose channel weights all classes share.

It takes 4 bytes a pair, whatever the number of channels, classes and threads.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from akic._arrays import Array, Doubles, Flags, Indices
from akic._runtime import Runtime, batches, serial_blas
from akic.classification._sample import SAMPLE, sample_distances, sample_weights
from akic.fusion.fit import Fusing
from akic.fusion.fused import Fused
from akic.fusion.kernels import ChannelKernel
from akic.io.store import StoredVectors
from akic.kernels.distances import Metric
from akic.learning.folds import Folds
from akic.learning.held_out import HeldOut
from akic.learning.learners import Svm, constant
from akic.learning.targets import learnable
from akic.pipeline.distances import TILE_ROWS, distance_tile, fill_tiles
from akic.pipeline.training import Prepared

_SCORED_ROWS = 64

Term = tuple[float, Metric, ChannelKernel]


def _tile(
    terms: Sequence[Term], pairs: Sequence[tuple[StoredVectors, StoredVectors | None]]
) -> Array:
    parts = (
        np.float32(weight) * kernel.entries(distance_tile(metric, pair))
        for (weight, metric, kernel), pair in zip(terms, pairs, strict=True)
    )
    return np.asarray(sum(parts))


def _load(svm: Svm, terms: list[Term], channels: list[StoredVectors], runtime: Runtime) -> None:
    def put(a: slice, b: slice, tile: Array) -> int:
        svm.put(a, b, tile)
        svm.put(b, a, tile.T)
        return 1

    blocks = batches(len(channels[0]), TILE_ROWS)
    # The diagonal tiles are half the work, so they come last and fill the gaps.
    tiles = [(a, b) for k, a in enumerate(blocks) for b in blocks[:k]] + [(a, a) for a in blocks]
    tasks = (
        (
            partial(_tile, terms, [(own[a], None if a == b else own[b]) for own in channels]),
            partial(put, a, b),
        )
        for a, b in tiles
    )
    fill_tiles(tasks, len(tiles), runtime)


def _solve(svm: Svm, flags: Flags, runtime: Runtime) -> tuple[Doubles, Doubles]:
    """Return (samples, classes) coefficients, and the biases."""

    def fit(own: Flags) -> tuple[Doubles, float]:
        return svm.fit(own) if learnable(own) else constant(own)

    duals, biases = zip(*runtime.local().map(fit, list(flags.T), "Training"), strict=True)
    return np.transpose(duals), np.array(biases)


def fit_shared(
    prepared: Prepared, metrics: list[Metric], fusing: Fusing, folds: Folds
) -> tuple[Fused, HeldOut]:
    """Return the model of all samples, and the scores of the one fold that is held out."""
    order, targets, runtime = prepared.order, prepared.targets, prepared.runtime
    few, places = order[folds.of[order] < 0][:SAMPLE], np.argsort(order)
    with serial_blas:
        matrices = sample_distances(prepared, metrics, few)
        weights = sample_weights(prepared, fusing, matrices, few).mean(axis=0)
        pairs = zip(matrices, fusing.kinds, strict=True)
        kernels = [ChannelKernel(m, kind, m, fusing.learning.nugget) for m, kind in pairs]
        del matrices, pairs
    # The kernel has the samples in `order`, in which they are quick to read.
    svm, used = Svm(len(order), fusing.learning.C), np.flatnonzero(weights)
    terms = [(weights[m], metrics[m], kernels[m]) for m in used]
    _load(svm, terms, [prepared.stored[m][order] for m in used], runtime)

    def score(others: Indices, rows: Indices) -> Doubles:
        duals, biases = _solve(svm, targets.flags[order] * np.isin(order, others)[:, None], runtime)
        single, parts = duals.astype(np.float32), batches(len(rows), _SCORED_ROWS)
        products = runtime.local().stream(
            lambda part: svm.kernel(places[rows[part]]) @ single, parts
        )
        return np.asarray(np.vstack(list(products)) + biases)

    held_out = HeldOut.of(targets, folds, score)
    duals, biases = _solve(svm, targets.flags[order], runtime)
    shares, dual = zip(kernels, weights, strict=True), duals[places].astype(np.float32)
    expansions = tuple(kernel.expansion(dual, biases).times(share) for kernel, share in shares)
    return Fused(expansions, np.tile(weights, (len(biases), 1))), held_out
