"""Weighted sums of L1 distances as tables (Maji, Berg and Malik, 2008).

``sum_i b_i |x - x_i|_1`` is a sum over dimensions of functions of one byte each. Each function is
replaced by the piecewise-linear one that is closest to it over the bytes that occur.
"""

import numpy as np

from akic._arrays import Array, Doubles, Floats
from akic._native import core
from akic._native.threads import thread_count
from akic._records import Record

_VALUES = np.arange(256, dtype=np.uint8).view(np.int8).astype(np.float64)


def _hats(knots: Array) -> Doubles:
    """Return (knots, 256): each knot's weight in the interpolation at each byte."""
    return np.array([np.interp(_VALUES, knots, peak) for peak in np.eye(len(knots))])


class Basis:
    """Knots placed where a sample of int8 vectors has its values, with 0 among them."""

    def __init__(self, sample: Array, count: int) -> None:
        frequency = np.bincount(sample.view(np.uint8).ravel(), minlength=256) / sample.size + 1e-9
        # Knots at quantiles of the density's square root balance the errors of the pieces.
        mass = np.cumsum(np.sqrt(frequency[1:128] + frequency[:128:-1]))
        side = count // 2
        wanted = np.arange(1, side + 1) / (side + 0.35)
        positive = np.unique(1 + np.searchsorted(mass, wanted * mass[-1]))
        self.knots = np.concatenate([-positive[::-1], [0], positive]).astype(np.int8)
        hats = _hats(self.knots)
        distances = np.abs(_VALUES[:, None] - _VALUES)
        self.weights = np.linalg.solve(hats * frequency @ hats.T, hats * frequency @ distances)
        """(knots, 256): the least-squares values at the knots of the distance to each byte."""

    def tabulate(self, vectors: Array, coefficients: Floats) -> tuple[Floats, Doubles]:
        """Return the entries (D, knots - 1, classes) relative to knot 0, and each class's offset."""
        zero, classes = len(self.knots) // 2, coefficients.shape[1]
        at_zero = self.weights[zero]
        basis = np.vstack([np.delete(self.weights - at_zero, zero, axis=0), at_zero])
        table = np.empty((vectors.shape[1], len(basis), classes), np.float32)
        inputs = vectors.view(np.uint8), coefficients, basis.astype(np.float32)
        core.build_table(*inputs, table.reshape(len(table), -1), thread_count())
        return table[:, :-1], table[:, -1].sum(axis=0, dtype=np.float64)


class Table(Record):
    """The tabulated functions of a stretch of dimensions, for all classes."""

    knots: Array
    entries: Array
    """(D, knots - 1, classes) int8: the values at each knot but 0, less the value at 0."""
    scales: Doubles
    """(classes,): the size of one unit of the entries."""
    offsets: Doubles

    @classmethod
    def rounded(cls, knots: Array, entries: Floats, offsets: Doubles) -> "Table":
        """Store float entries in 8 bits."""
        scales = np.maximum(np.maximum(entries.max(axis=0), -entries.min(axis=0)).max(axis=0), 1e-30)
        units = entries * (127 / scales)
        return cls(knots, np.rint(units, out=units).astype(np.int8), scales / 127.0, offsets)

    def scores(self, vectors: Array) -> Doubles:
        """Return (n, classes) for n int8 vectors."""
        hats = np.delete(_hats(self.knots), len(self.knots) // 2, axis=0).astype(np.float32)
        out = np.empty((len(vectors), len(self.scales)))
        flat = self.entries.reshape(len(self.entries), -1)
        core.score_table(vectors.view(np.uint8), flat, hats, out, thread_count())
        return out * self.scales + self.offsets
