"""Finding near copies: images saved again, resized, cropped a little, flipped or shot again.

Each image is compared in detail with the few whose outlines are most like its own. A pair are
copies if they differ far less than each differs from its ordinary neighbours, so that what all
the images of a layout or a class have in common counts for nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from akic._arrays import Array, Floats, Indices
from akic._native import core
from akic._records import generator
from akic._runtime import Runtime, batches
from akic.pipeline.scan import ImageInfo
from akic.pipeline.thumbnails import as_rows, is_mostly_flat

Thumbnails = Sequence[Array] | Array
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
NEAR = 0.12
"""Copies are nearer than this. An image's ordinary neighbours are at `_ORDINARY`."""
_ORDINARY = 0.28
_COMPARED = 4
_ORDINARY_RANKS = (11, 15, 19)  # Beyond the shots of one thing, and within its class.
# Where images share a layout, a few may share more of it; and a plain shape on a flat ground is a
# shifted, zoomed copy of any other of its kind. There, closer neighbours count as ordinary too.
_CLOSER_RANKS = 5, 7
_LAYOUT, _COPY = 0.25, 0.7  # Agreements above which images seem to share a layout, or to be copies.
_NEIGHBOURS = _ORDINARY_RANKS[-1] + 1
_MOST_IN_COMMON, _MOST_DRAWN = 0.9, 0.99  # Neighbours that agree better are copies themselves.
_LARGEST_SET = 32  # Beyond this, a chain of likenesses is a class; only sure copies add to it.
_SURE = 0.015
_CELL = 1024
_CELLS_EACH = 3
_AT_ONCE = 256


class _Pictures(NamedTuple):
    thumbnails: Thumbnails
    gists: Floats
    """Coarse outlines of each, and of its crops."""
    map: Map

    @classmethod
    def of(cls, thumbnails: Thumbnails, map_: Map) -> Self:
        parts = batches(len(thumbnails), _AT_ONCE)
        found = map_(lambda part: core.gists(as_rows(thumbnails[part])), parts)
        return cls(thumbnails, np.concatenate(list(found)), map_)

    def agreements(self, pairs: Indices) -> Floats:
        """Return how well each pair's fine detail agrees: nearly 1 for copies, 0 for strangers."""
        found = np.empty(len(pairs), np.float32)

        def compare(part: slice) -> None:
            rows = pairs[part].ravel()
            thumbnails = as_rows([self.thumbnails[i] for i in rows.tolist()])
            core.agreements(thumbnails, self.gists[rows], found[part])

        list(self.map(compare, batches(len(pairs), _AT_ONCE)))
        return found


def _likenesses(first: Floats, second: Floats) -> Floats:
    """Return how like each second gist is to each first, at its best crop and pose."""
    core.likenesses(first, second, out := np.empty((len(first), len(second)), np.float32))
    return out


def _cells(outlines: Floats, map_: Map) -> Iterator[Indices]:
    """Yield overlapping sets of alike images: each image joins those of its nearest pivots."""
    if (n := len(outlines)) <= 2 * _CELL:
        yield np.arange(n)
        return
    pivots = outlines[generator("pivots").choice(n, 2 * _CELLS_EACH * n // _CELL, replace=False)]

    def nearest(part: slice) -> tuple[Array, Array]:
        likeness = _likenesses(outlines[part], pivots)
        chosen = np.argpartition(-likeness, _CELLS_EACH)[:, :_CELLS_EACH]
        return chosen.ravel(), np.take_along_axis(likeness, chosen, axis=1).ravel()

    cells, likeness = map(np.concatenate, zip(*map_(nearest, batches(n, _CELL)), strict=True))
    order = np.lexsort((likeness, cells))
    for members in np.split(order // _CELLS_EACH, np.flatnonzero(np.diff(cells[order])) + 1):
        yield from np.array_split(members, -(-len(members) // (2 * _CELL)))


def _neighbours(outlines: Floats, map_: Map) -> Indices:
    """Return (n, neighbours) rows, most alike first, with -1 where there are no more."""

    def within(members: Indices) -> tuple[Indices, Indices, Floats]:
        likeness = _likenesses(own := outlines[members], own)
        likeness = np.maximum(likeness, likeness.T)
        np.fill_diagonal(likeness, -2)
        count = min(_NEIGHBOURS, len(members) - 1)
        best = np.argpartition(-likeness, count)[:, :count]
        return members, members[best], np.take_along_axis(likeness, best, axis=1)

    def merged(part: slice) -> Indices:
        order = np.argsort(others[part], axis=1)
        rows = np.take_along_axis(others[part], order, axis=1)
        own = np.take_along_axis(likeness[part], order, axis=1)
        again = np.diff(rows, axis=1, prepend=-1) == 0
        rows[again], own[again] = -1, -2
        return np.take_along_axis(rows, np.argsort(-own, kind="stable")[:, :_NEIGHBOURS], axis=1)

    n = len(outlines)
    others = np.full((n, _CELLS_EACH * _NEIGHBOURS), -1)
    likeness, filled = np.full(others.shape, -2, np.float32), np.zeros(n, np.intp)
    for members, rows, own in map_(within, list(_cells(outlines, map_))):
        places = members[:, None], filled[members, None] + np.arange(rows.shape[1])
        others[places], likeness[places] = rows, own
        filled[members] += _NEIGHBOURS
    return np.concatenate(list(map_(merged, batches(n, _CELL))))


def _in_common(pictures: _Pictures, rows: Indices, neighbours: Indices) -> Floats:
    """Return how well each of these images agrees with ordinary ones among its `neighbours`."""
    # In a small set, the last neighbours are the only ones that are sure to be ordinary.
    last = (neighbours >= 0).sum(axis=1) - 1

    def at(ranks: Sequence[int], chosen: Array) -> Floats:
        chosen = chosen & (last >= 2 * _COMPARED)
        others = np.take_along_axis(neighbours[chosen], np.minimum(ranks, last[chosen, None]), 1)
        pairs = np.stack([np.repeat(rows[chosen], len(ranks)), others.ravel()], axis=1)
        found = np.zeros((len(rows), len(ranks)), np.float32)
        found[chosen] = pictures.agreements(pairs).reshape(others.shape)
        return found

    far = at(_ORDINARY_RANKS, np.ones(len(rows), bool))
    # One that agrees as a copy does, while the others do not agree at all, is a copy.
    far[(far > _COPY) & (np.median(far, axis=1, keepdims=True) < _LAYOUT / 2)] = 0
    common = far.max(axis=1, initial=0)
    drawn = np.array([is_mostly_flat(pictures.thumbnails[row]) for row in rows], bool)
    common = np.maximum(common, at(_CLOSER_RANKS, drawn | (common > _LAYOUT)).max(axis=1))
    return np.asarray(np.minimum(common, np.where(drawn, _MOST_DRAWN, _MOST_IN_COMMON)))


def _distances(agreement: Floats, in_common: Floats | float) -> Floats:
    return np.asarray(_ORDINARY * (1 - agreement).clip(0) / (1 - in_common))


def _sets(count: int, pairs: Indices, distances: Floats) -> Indices:
    """Join pairs from the nearest on, as far as `_LARGEST_SET` allows."""
    leader, sizes = list(range(count)), [1] * count

    def find(row: int) -> int:
        while leader[row] != row:
            leader[row] = row = leader[leader[row]]
        return row

    for link in np.argsort(distances, kind="stable"):
        a, b = sorted(map(find, pairs[link].tolist()))
        if a != b and (sizes[a] + sizes[b] <= _LARGEST_SET or distances[link] <= _SURE):
            leader[b], sizes[a] = a, sizes[a] + sizes[b]
    return np.array([find(row) for row in range(count)], np.intp)


def _near_sets(thumbnails: Thumbnails, within: float, map_: Map) -> Indices:
    if (n := len(thumbnails)) < 2:
        return np.arange(n)
    pictures = _Pictures.of(thumbnails, map_)
    neighbours = _neighbours(pictures.gists, map_)
    rows, ranks = np.nonzero(neighbours[:, :_COMPARED] >= 0)
    low, high = np.sort([rows, neighbours[rows, ranks]], axis=0)
    pairs = np.stack(np.divmod(np.unique(low * n + high), n), axis=1)
    agreement = pictures.agreements(pairs)
    possible = _distances(agreement, 0) <= within
    pairs, agreement = pairs[possible], agreement[possible]
    in_common, rows = np.zeros(n, np.float32), np.unique(pairs)
    in_common[rows] = _in_common(pictures, rows, neighbours[rows])
    distances = _distances(agreement, in_common[pairs].max(axis=1))
    return _sets(n, pairs[distances <= within], distances[distances <= within])


def copy_sets(
    keys: Sequence[str], thumbnails: Thumbnails, within: float = NEAR, map_: Map = map
) -> Indices:
    """Return a number for each image, which its exact and near copies share.

    The result does not depend on the images' order. `keys` are hashes of their content, and
    `map_` runs the work, which is native, on threads.
    """
    if not len(keys):
        return np.zeros(0, np.intp)
    _, first, distinct = np.unique(keys, return_index=True, return_inverse=True)
    sets = _near_sets([thumbnails[i] for i in first], within, map_)
    return np.asarray(np.unique(sets, return_inverse=True)[1][distinct])


def find_copies(infos: Sequence[ImageInfo], runtime: Runtime) -> Indices:
    """Return the `copy_sets` of scanned images, as a step of a run."""
    keys, thumbnails = [info.key for info in infos], [info.thumbnail for info in infos]
    with runtime.step("Finding copies", 1):
        return copy_sets(keys, thumbnails, NEAR, runtime.local().stream)


def distances_from(query: Array, thumbnails: Thumbnails) -> Floats:
    """Return a thumbnail's distance to each of others, or infinity where the outlines differ."""
    pictures = _Pictures.of([*thumbnails, query], map)
    outlines, own = pictures.gists[:-1], pictures.gists[-1:]
    likeness = np.maximum(_likenesses(own, outlines)[0], _likenesses(outlines, own)[:, 0])
    order = np.argsort(-likeness, kind="stable")
    rows = order[: 4 * _LARGEST_SET]
    agreement = pictures.agreements(np.stack([np.full_like(rows, -1), rows], axis=1))
    in_common = _in_common(pictures, np.array([-1]), order[None, :_NEIGHBOURS])
    distances = np.full(len(thumbnails), np.inf, np.float32)
    distances[rows] = _distances(agreement, in_common)
    return distances


def members(sets: Indices) -> list[Indices]:
    """Return the rows of each set that has several, in the order of their first rows."""
    order = np.argsort(sets, kind="stable")
    found = np.split(order, np.flatnonzero(np.diff(sets[order])) + 1)
    return sorted((rows for rows in found if len(rows) > 1), key=lambda rows: rows[0])
