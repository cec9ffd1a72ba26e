"""Passes over all the vectors of a collection, in blocks that stay in the cache."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from akic._arrays import Array, Floats, Indices
from akic._runtime import Runtime, batches, serial_blas
from akic.kernels.distances import expanded_squares

_VALUES_PER_BLOCK, _BLOCKS_PER_TASK, _SAMPLE = 2**17, 32, 4096


def rising(values: Floats) -> Indices:
    """Return the stable order of float32 values, several times as fast as `argsort` does."""
    bits = (values + np.float32(0)).view(np.int32)  # Adding zero turns -0 into 0.
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    return np.asarray(keys & 0xFFFFFFFF, np.intp)


def least(values: Floats, count: int) -> Indices:
    """Return the start of `rising`."""
    if count >= len(values):
        return rising(values)
    rows = np.flatnonzero(values <= np.partition(values, count)[count])
    return rows[rising(values[rows])[:count]]


class Collection:
    """Vectors, measured in units of their root-mean-square distance from each other."""

    def __init__(self, vectors: Floats) -> None:
        self.vectors = vectors
        rng, n = np.random.default_rng(0), len(vectors)
        sample = vectors[rng.choice(n, min(n, _SAMPLE), replace=False)].astype(np.float64)
        self.centre = sample.mean(axis=0).astype(np.float32)
        self.unit = np.float32(np.sqrt(2 * sample.var(axis=0).sum()) or 1)

    def __len__(self) -> int:
        return len(self.vectors)

    def scaled(self, vectors: Floats) -> Floats:
        return np.asarray((vectors - self.centre) / self.unit)

    @cached_property
    def _norms(self) -> Floats:
        return self._by_blocks(
            lambda part: np.square(self.scaled(self.vectors[part])).sum(axis=1), 1
        )

    def _by_blocks(self, function: Callable[[slice], Array], columns: int) -> Floats:
        blocks = batches(len(self), _VALUES_PER_BLOCK // max(self.vectors.shape[1], columns))
        tasks = [blocks[part] for part in batches(len(blocks), _BLOCKS_PER_TASK)]

        def run(task: list[slice]) -> Floats:
            return np.concatenate([function(block) for block in task], dtype=np.float32)

        with serial_blas:
            if len(tasks) == 1:
                return run(blocks)
            return np.concatenate(list(Runtime().stream(run, tasks)))

    def reduce(self, points: Floats, function: Callable[[Floats], Array]) -> Floats:
        """Apply `function` to blocks of minus the squared distances, (rows, points), and join."""
        norms, scaled = self._norms, self.scaled(points)
        # The rows are never scaled: the points carry their unit.
        weights, lengths = np.asfortranarray(scaled / self.unit), np.vecdot(scaled, scaled)
        # Far from the origin, a product would lose its digits unless the rows are centred first.
        remote = np.linalg.norm(self.centre) > 4 * self.unit
        offsets = lengths if remote else lengths + 2 * weights @ self.centre

        def block(part: slice) -> Array:
            rows = self.vectors[part] - self.centre if remote else self.vectors[part]
            squared = expanded_squares(rows, weights, norms[part], offsets)
            return function(np.negative(squared, out=squared))

        return self._by_blocks(block, len(points))

    def squared_distances(self, point: Floats) -> Floats:
        """Return each row's squared distance from a point, exactly 0 for a copy of it."""

        def block(part: slice) -> Array:
            differences = self.vectors[part] - point
            differences *= 1 / self.unit
            return np.asarray(np.vecdot(differences, differences))

        return self._by_blocks(block, 1)
