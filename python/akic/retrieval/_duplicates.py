"""Copies in an index that has only vectors, or the 12 x 12 signatures of format 1."""

import numpy as np

from akic._arrays import Array, Floats, Indices
from akic._runtime import batches
from akic.channels.framing import glance
from akic.features.pixels import resized, to_rgb
from akic.io.sources import ImageLike
from akic.kernels.distances import expanded_squares
from akic.pipeline.copies import members

_SIDE = 12
_LEAST_CONTRAST = 40.0  # The norm of two grey levels of noise.


def signature(image: ImageLike) -> Array:
    """Return 12 x 12 pixels, as bytes."""
    pixels = to_rgb(resized(glance(image, 10_000), _SIDE, _SIDE))
    return np.asarray(np.rint(255 * pixels.clip(0, 1)), np.uint8).ravel()


def comparable(signatures: Array) -> Floats:
    """Scale signatures to a contrast of 1. A last column keeps flat images of two greys apart."""
    means = signatures.mean(axis=1, keepdims=True, dtype=np.float32)
    centred = np.hstack([signatures - means, (means - 128) / 4])
    contrasts = np.linalg.norm(centred, axis=1, keepdims=True)
    return np.asarray(centred / np.hypot(contrasts, _LEAST_CONTRAST))


def linked_groups(points: Floats, within: float) -> list[Indices]:
    """Return the groups of rows that are linked by distances of at most `within`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    n, norms = len(points), np.vecdot(points, points)
    groups, blocks = np.arange(n), batches(n, 2048)
    for i, a in enumerate(blocks):
        links = []
        for b in blocks[: i + 1]:
            squared = expanded_squares(points[a], points[b], norms[a], norms[b])
            rows, columns = np.nonzero(squared <= within**2 + 1e-5)
            links.append(np.unique(groups[rows + a.start] * n + groups[columns + b.start]))
        ends = np.divmod(np.concatenate(links), n)
        graph = coo_array((np.ones(len(ends[0])), ends), shape=(n, n))
        groups = connected_components(graph, directed=False)[1].astype(np.int64)[groups]
    return members(groups)
