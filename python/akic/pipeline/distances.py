"""Distances between stored vectors, a tile at a time. Pairs that the cache knows are not redone."""

import itertools
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from akic._arrays import Array, Floats, Indices
from akic._records import fingerprint
from akic._runtime import Runtime, batches
from akic.io.store import Store, StoredVectors
from akic.kernels.distances import Metric, pairwise_distances
from akic.pipeline.storing import Encoded

# A tile of this many rows computes ten times as long as it reads.
TILE_ROWS, _TILE_BYTES = 1280, 2**25
_STRIP_ROWS = 256


def distance_tile(metric: Metric, pair: tuple[StoredVectors, StoredVectors | None]) -> Array:
    x, y = pair

    def between(columns: slice) -> Array:
        others = None if y is None else y.read(columns)
        return pairwise_distances(x.read(columns), others, metric=metric)

    # All but the cosine add up over columns, so long vectors need not be in memory at once.
    rows = max(len(x), len(y or x))
    width = x.width if metric == "cosine" else _TILE_BYTES // (rows * x.dtype.itemsize)
    return np.asarray(sum(map(between, batches(x.width, width))), np.float32)


def _blocks(rows: Indices, size: int) -> list[Indices]:
    count = max(2, -(-len(rows) // max(size, 1)))
    return [block for block in np.array_split(rows, count) if len(block)]


def _area(a: Indices, b: Indices) -> tuple[Any, ...]:
    """Index rising rows and columns: by slices if they have no gaps, which is ten times as fast."""
    if a[-1] - a[0] < len(a) and b[-1] - b[0] < len(b):
        return slice(a[0], a[-1] + 1), slice(b[0], b[-1] + 1)
    return np.ix_(a, b)


def _put(matrix: Floats, a: Indices, b: Indices, tile: Array) -> None:
    matrix[_area(a, b)], matrix[_area(b, a)] = tile, tile.T


class _Matrix:
    """One channel's distances. The cache holds the lower triangle, as strips of rows."""

    def __init__(self, store: Store, encoded: Encoded, metric: Metric) -> None:
        self.store, self.encoded, self.metric = store, encoded, metric
        self.key = fingerprint(encoded.key, metric, "strips")
        self.values = np.empty((len(encoded.rows),) * 2, np.float32)
        places = self._recall()
        width = encoded.vectors.width
        size = min(TILE_ROWS, _TILE_BYTES // width) if metric == "cosine" else TILE_ROWS
        fresh, known = (_blocks(np.flatnonzero(own), size) for own in (places < 0, places >= 0))
        self.missing = [(a, b) for k, a in enumerate(fresh) for b in (*known, *fresh[: k + 1])]
        self._filled = itertools.count(1)

    def _recall(self) -> Indices:
        """Fill in what the cache knows, and return each row's place there, or -1."""
        names, strips = self.store.recall("distances", self.key) or ((), ())
        place = {name: i for i, name in enumerate(names)}
        places = np.array([place.get(name, -1) for name in self.encoded.rows])
        in_place = names == tuple(self.encoded.rows)
        earlier = self.values if in_place else np.empty((len(names),) * 2, np.float32)
        for strip in strips:
            end = strip.shape[1]
            _put(earlier, np.arange(end - len(strip), end), np.arange(end), strip)
        for row in () if in_place else np.flatnonzero(places >= 0):
            self.values[row] = earlier[places[row]][places]  # New columns are overwritten later.
        return places

    def task(self, a: Indices, b: Indices) -> tuple[Callable[[], Array], Callable[[Array], int]]:
        vectors = self.encoded.vectors
        pair = vectors[a], None if a is b else vectors[b]
        return partial(distance_tile, self.metric, pair), partial(self._fill, a, b)

    def work(self, a: Indices, b: Indices) -> int:
        return len(a) * len(b) * (1 if a is b else 2) * self.encoded.vectors.row_bytes

    def _fill(self, a: Indices, b: Indices, tile: Array) -> int:
        _put(self.values, a, b, tile)
        if next(self._filled) == len(self.missing):
            parts = batches(len(self.values), _STRIP_ROWS)
            strips = [self.values[rows, : rows.stop] for rows in parts]
            self.store.keep("distances", self.key, (self.encoded.rows, strips))
        return self.work(a, b)


def fill_tiles(
    tasks: Iterable[tuple[Callable[[], Any], Callable[[Any], int]]], work: int, runtime: Runtime
) -> None:
    """Run pairs of functions: one computes a tile anywhere, and one puts it in this process.

    The second returns its tile's part of `work`. On local threads, both run in the same task.
    """
    done: Iterable[int]
    if runtime.executor:
        ahead, behind = itertools.tee(tasks)
        tiles = runtime.stream(operator.call, (compute for compute, _ in ahead))
        done = (put(tile) for tile, (_, put) in zip(tiles, behind, strict=True))
    else:
        done = runtime.stream(lambda task: task[1](task[0]()), tasks)
    with runtime.step("Distances", work) as advance:
        for amount in done:
            advance(amount)


def distance_matrices(
    data: Sequence[Encoded | Floats], metrics: Sequence[Metric], store: Store, runtime: Runtime
) -> list[Floats]:
    """Return each channel's n x n matrix: the user's own, or the distances of its vectors."""
    stored = {m: own for m, own in enumerate(data) if isinstance(own, Encoded)}
    recalled = runtime.local().stream(lambda m: _Matrix(store, stored[m], metrics[m]), stored)
    matrices = dict(zip(stored, recalled, strict=True))
    tiles = [(matrix, a, b) for matrix in matrices.values() for a, b in matrix.missing]
    work = sum(matrix.work(a, b) for matrix, a, b in tiles)
    fill_tiles((matrix.task(a, b) for matrix, a, b in tiles), work, runtime)
    return [matrices[m].values if isinstance(own, Encoded) else own for m, own in enumerate(data)]
