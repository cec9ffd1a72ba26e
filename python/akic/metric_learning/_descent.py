"""Minimising the large-margin loss over the matrix of a `Space`."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from akic._arrays import Array, Doubles, Floats, Indices
from akic._native import core
from akic._native.threads import thread_count
from akic.metric_learning._space import Geometry, Space, span
from akic.vocabulary.kmeans import Codebook

Start = Literal["covariance", "identity", "random"]

_RIVALS = 50
_SMALL_CLASS = 14  # Its members and their rivals are together among a point's 64 nearest.
_ALL_RIVALS_UP_TO = 200
_REFRESH = 10  # Trials between searches for rivals.
_FIRST_STEP, _LARGEST_STEP, _LEAST_STEP = 0.01, 0.5, 1e-9
_CODES = {"flat": 1, "elliptic": 2, "hyperbolic": 3}


def _members(labels: Indices) -> list[Indices]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _as_float32(points: Doubles) -> Floats:
    centred = points - points.mean(axis=0)
    return np.ascontiguousarray(centred / (np.abs(centred).max() or 1), np.float32)


def target_neighbours(x: Doubles, labels: Indices, count: int) -> Array:
    """Return each sample's nearest others of its own class, padded with -1."""
    targets, points = np.full((len(x), count), -1, np.int32), _as_float32(x)
    for rows in _members(labels):
        found = rows[Codebook(points[rows]).neighbours(points[rows], count + 1)]
        # A sample drops itself or, if copies of it have crowded it out, the last of them.
        last = np.argsort(found == rows[:, None], axis=1, kind="stable")[:, :-1]
        targets[rows, : last.shape[1]] = np.take_along_axis(found, last, axis=1)
    return targets


def rivals_of(points: Doubles, labels: Indices, views: Indices | None) -> Array:
    """Return each sample's nearest samples of other classes and other views, padded with -1."""
    n = len(points)
    if n <= _ALL_RIVALS_UP_TO:
        found = np.tile(np.arange(n, dtype=np.int32), (n, 1))
    else:
        found, single = np.full((n, _RIVALS + _SMALL_CLASS), -1, np.int32), _as_float32(points)
        kinds = np.where(np.bincount(labels)[labels] > _SMALL_CLASS, labels, -1)
        seen_from = np.full(n, -1) if views is None else views
        for rows in _members((kinds + 1) * (seen_from.max() + 2) + seen_from):
            kind, view = kinds[rows[0]], seen_from[rows[0]]
            others = np.flatnonzero((labels != kind) & ((seen_from != view) | (view < 0)))
            if len(others):
                count = _RIVALS + _SMALL_CLASS * (kind < 0)
                nearest = Codebook(single[others]).neighbours(single[rows], count)
                found[rows, : nearest.shape[1]] = others[nearest]
    excluded = labels[found] == labels[:, None]
    if views is not None:
        excluded |= views[found] == views[:, None]
    return np.where(excluded, np.int32(-1), found)


def starting_space(x: Doubles, start: Start, targets: Array, rng: np.random.Generator) -> Space:
    """Return the flat space that learning starts from."""
    mean, basis = x.mean(axis=0), span(x)
    centred, n = (x - mean) @ basis, basis.shape[1]
    if start == "covariance":
        variances, axes = np.linalg.eigh(centred.T @ centred / max(len(x) - 1, 1))
        ridge = 1e-6 * variances.mean() or 1.0
        return Space(mean, basis @ axes / np.sqrt(np.maximum(variances, 0) + ridge), np.eye(n))
    if start == "random":
        basis = basis @ rng.normal(size=(n, n))
    # The margin is 1, so the data's units would otherwise decide how hard it is to meet.
    paired = targets[:, 0] >= 0
    gaps = np.linalg.norm((x[paired] - x[targets[paired, 0]]) @ basis, axis=1)
    typical = np.sqrt(np.mean(gaps**2)) if gaps.any() else np.sqrt(centred.var(axis=0).sum())
    return Space(mean, basis * (2 / (typical or 2)), np.eye(n))


def curved(flat: Space, x: Doubles, geometry: Geometry, radius: float) -> Space:
    """Bend a flat start. k is `radius` times the rms (elliptic) or largest (hyperbolic) length."""
    if geometry == "flat":
        return flat
    lengths = np.linalg.norm(flat.embed(x), axis=1)
    size = np.sqrt(np.mean(lengths**2)) if geometry == "elliptic" else lengths.max()
    matrix = np.eye(len(flat.matrix) + 1)
    return replace(flat, matrix=matrix, geometry=geometry, k=radius * (size or 1))


@dataclass(frozen=True)
class Problem:
    x: Doubles
    labels: Indices
    targets: Array
    views: Indices | None = None
    mu: float = 0.5
    squared: bool = False
    """Use squared flat distances, as the original LMNN does."""

    def loss(self, space: Space, p: Doubles, rivals: Array) -> tuple[float, Doubles]:
        """Return the loss and its gradient in the matrix; infinity if a point leaves the domain."""
        z = p @ space.matrix.T
        if space.outside(z).any():
            return np.inf, space.matrix
        radii = space.radii(z)
        u, slopes = z / radii, np.empty_like(z)
        code = 0 if self.squared else _CODES[space.geometry]
        loss = core.margin_loss(
            u, self.targets, rivals, code, space.k, self.mu, slopes, thread_count()
        )
        if space.geometry != "flat":  # Back through the scaling onto the surface.
            slopes -= np.vecdot(slopes, u)[:, None] * u * (space.signs * space.signs[-1])
            slopes /= radii
        return loss, slopes.T @ p

    def solve(self, space: Space, trials: int) -> tuple[Space, int]:
        """Step by a share of the matrix's norm, which grows after a gain and halves otherwise."""
        p, step, trial, moved = space.homogeneous(self.x), _FIRST_STEP, 0, True
        for trial in range(1, trials + 1):
            if moved and trial % _REFRESH == 1:
                rivals = rivals_of(space.searchable(space.embed(self.x)), self.labels, self.views)
                (loss, gradient), moved = self.loss(space, p, rivals), False
            if step < _LEAST_STEP or not gradient.any():
                break
            change = step * np.linalg.norm(space.matrix) / np.linalg.norm(gradient) * gradient
            tried = replace(space, matrix=space.matrix - change)
            if (outcome := self.loss(tried, p, rivals))[0] < loss:
                space, (loss, gradient), moved = tried, outcome, True
                step = min(1.2 * step, _LARGEST_STEP)
            else:
                step /= 2
        return space, trial
