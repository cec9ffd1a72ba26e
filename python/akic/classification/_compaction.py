"""The smallest form of a channel's expansion over the training vectors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from akic._arrays import Floats
from akic._runtime import Runtime, batches, serial_blas
from akic.channels._encoding import Encoded
from akic.classification._model import (
    LinearScorer,
    MatrixScorer,
    Scorer,
    SupportScorer,
    TableScorer,
    as_rows,
)
from akic.fusion._fit import HeldOut
from akic.fusion._fused import Fused
from akic.fusion._kernels import Expansion
from akic.io.store import StoredVectors
from akic.kernels._additive import Basis, Table
from akic.kernels._distances import Metric
from akic.models.training import Prepared

_SLAB_BYTES = 2**25


def fit_basis(vectors: StoredVectors, knots: int) -> Basis:
    return Basis(vectors[:: -(-len(vectors) // 16)].read(), knots)


def slabs(width: int, bytes_per_column: int) -> list[slice]:
    """Cut a vector into stretches that each fit in a task's memory."""
    return batches(width, max(256, min(_SLAB_BYTES // bytes_per_column, 16384)))


def _tabulate(vectors: StoredVectors, basis: Basis, coefficients: Floats, columns: slice) -> Table:
    return basis.tabulate(vectors.read(columns), coefficients)


def _linear(vectors: StoredVectors, metric: Metric, expansion: Expansion) -> LinearScorer:
    # The coefficients sum to zero, so terms that depend only on the new vector drop out.
    cosine = metric == "cosine"
    coefficients = expansion.coefficients - expansion.coefficients.mean(axis=0, dtype=np.float64)
    weights, biases = np.zeros((vectors.width, len(expansion.biases))), expansion.biases.copy()
    for part in batches(len(vectors), _SLAB_BYTES // (8 * vectors.width)):
        rows = as_rows(vectors[part].read(), cosine)
        weights -= (1 if cosine else 2) * rows.T @ coefficients[part]
        biases += 0 if cosine else np.square(rows).sum(axis=1) @ coefficients[part]
    return LinearScorer(weights, biases, cosine)


def compact(
    vectors: StoredVectors, metric: Metric, expansion: Expansion, knots: int, runtime: Runtime
) -> Scorer:
    """Return a scorer for ``expansion`` of the distances from a new vector to `vectors`."""
    support = np.flatnonzero(expansion.coefficients.any(axis=1))
    if len(support) == 0:
        support = np.zeros(1, np.intp)
    vectors = vectors[support]
    expansion = replace(expansion, coefficients=expansion.coefficients[support])
    classes, additive = len(expansion.biases), expansion.transform.kind == "none"
    if additive and metric in ("sqeuclidean", "cosine"):
        return _linear(vectors, metric, expansion)
    if additive and metric == "l1" and vectors.dtype == np.int8 and knots * classes < len(support):
        tabulate = partial(_tabulate, vectors, fit_basis(vectors, knots), expansion.coefficients)
        stretches = slabs(vectors.width, len(support) + 8 * knots * classes)
        return TableScorer(tuple(runtime.stream(tabulate, stretches)), expansion.biases)
    return SupportScorer(vectors.read(), metric, expansion)


def compact_all(
    prepared: Prepared, metrics: Sequence[Metric], fused: Fused, held_out: HeldOut, runtime: Runtime
) -> list[Scorer]:
    """Return a scorer for each channel of a fused classifier."""
    scorers: list[Scorer] = []
    with runtime.step("Building the model", len(metrics)) as advance, serial_blas:
        for data, metric, expansion in zip(prepared.data, metrics, fused.expansions, strict=True):
            if isinstance(data, Encoded):
                scorers.append(compact(data.vectors, metric, expansion, 6, runtime))
            else:
                scorers.append(MatrixScorer(expansion))
            advance(1)
    return scorers
