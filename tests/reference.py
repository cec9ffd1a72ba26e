"""Short float64 statements of what the native kernels compute."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import logsumexp


def unit(vectors):
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def signed_root(vectors):
    return np.sign(vectors) * np.sqrt(np.abs(vectors))


def orientation_planes(image, bins, period=2 * np.pi):
    dy, dx = (np.gradient(np.atleast_3d(image).astype(float), axis=axis) for axis in (0, 1))
    strongest = np.hypot(dx, dy).argmax(axis=2)[..., None]
    dx, dy = (np.take_along_axis(d, strongest, 2) for d in (dx, dy))
    distance = np.abs(np.arctan2(dy, dx) % period / period * bins - np.arange(bins))
    return np.hypot(dx, dy) * np.maximum(1 - np.minimum(distance, bins - distance), 0)


def sift(grey, step, size, flat):
    planes = np.pad(orientation_planes(grey, 8), ((size, size), (size, size), (0, 0)), "edge")
    offsets = np.arange(1 - size, 4 * size) / size
    triangles = np.maximum(1 - np.abs(offsets - np.arange(4)[:, None]), 0)
    gaussian = np.exp(-((offsets - 1.5) ** 2) / 8)
    means = [[gaussian[triangle > 1e-9].mean()] for triangle in triangles]
    windows = triangles * (means if flat else gaussian)
    rows = [
        np.einsum(
            "ry,cx,yxo->rco",
            windows,
            windows,
            planes[y + 1 :, x + 1 :][: len(offsets), : len(offsets)],
            optimize=True,
        )
        for y in range(0, grey.shape[0] - 3 * size, step)
        for x in range(0, grey.shape[1] - 3 * size, step)
    ]
    return unit(np.minimum(unit(np.reshape(rows, (-1, 128))), 0.2))


def patches(planes, side, step):
    """Return (n, side, side, depth)."""
    windows = np.lib.stride_tricks.sliding_window_view(planes, (side, side), (0, 1))[::step, ::step]
    return windows.reshape(-1, *windows.shape[2:]).transpose(0, 2, 3, 1)


def hog(image, step, size, cells, bins, signed):
    side = size * cells
    gaussian = np.exp(-2 * ((np.arange(side) - (side - 1) / 2) / side) ** 2)
    blocks = patches(orientation_planes(image, bins, np.pi * (1 + signed)), side, step)
    weighted = blocks * np.outer(gaussian, gaussian)[..., None]
    sums = weighted.reshape(-1, cells, size, cells, size, bins).sum(axis=(2, 4))
    return unit(np.minimum(unit(sums.reshape(len(sums), -1)), 0.2))


def central_moments(image, step, size, cells):
    """Return the mean and the second and third central moments, each (n, cells^2, 3)."""
    blocks = patches(image.astype(float), size * cells, step).reshape(
        -1, cells, size, cells, size, 3
    )
    mean = blocks.mean(axis=(2, 4), keepdims=True)
    moments = mean, *(((blocks - mean) ** p).mean(axis=(2, 4)) for p in (2, 3))
    return [moment.reshape(-1, cells**2, 3) for moment in moments]


def binary_patterns(grey):
    padded, (h, w) = np.pad(grey, 1, "edge"), grey.shape
    places = (0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)
    return sum((padded[y : y + h, x : x + w] >= grey) << bit for bit, (y, x) in enumerate(places))


def resize(image, height, width):
    def weights(old, new):
        window = max(old / new, 1)
        low = np.clip((np.arange(new)[:, None] + 0.5) * old / new - window / 2, 0, old - window)
        pixel = np.arange(old)
        return np.maximum(np.minimum(pixel + 1, low + window) - np.maximum(pixel, low), 0) / window

    down, across = weights(image.shape[0], height), weights(image.shape[1], width)
    return np.einsum("ay,bx,yx...->ab...", down, across, image, optimize=True)


def harris_response(grey, scale):
    derivative = scale / np.sqrt(2)
    dy, dx = np.gradient(
        ndimage.gaussian_filter(grey.astype(float), np.sqrt(derivative**2 - 0.25), mode="nearest")
    )
    a, b, c = (
        derivative**2 * ndimage.gaussian_filter(p, scale, mode="nearest")
        for p in (dx * dx, dx * dy, dy * dy)
    )
    return a * c - b * b - 0.05 * (a + c) ** 2


def posteriors(rows, weights, means, variances):
    """Return the posteriors, the log-likelihoods, and z as (n, K, D)."""
    z = (rows[:, None].astype(float) - means) / np.sqrt(variances)
    joint = np.log(weights) - 0.5 * (z**2 + np.log(2 * np.pi * variances)).sum(axis=2)
    likelihoods = logsumexp(joint, axis=1)
    return np.exp(joint - likelihoods[:, None]), likelihoods, z


def fisher_vector(rows, w, means, variances):
    """Return the unnormalised vector, with the weight terms last."""
    q, _, z = posteriors(rows, w, means, variances)
    first = np.einsum("nk,nkd->kd", q, z) / np.sqrt(w)[:, None]
    second = np.einsum("nk,nkd->kd", q, z**2 - 1) / np.sqrt(2 * w)[:, None]
    mass = q.sum(axis=0) / w
    priors = (mass[1:] - mass[0]) / np.sqrt(1 / w[1:] + 1 / w[0])
    return np.concatenate([first.ravel(), second.ravel(), priors]) / len(rows)


def shares(rows, centres, neighbours, temperature):
    squared = cdist(rows, centres, "sqeuclidean")
    near = squared.argsort(axis=1, kind="stable").argsort(axis=1) < neighbours
    odds = near * np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * temperature))
    return odds / odds.sum(axis=1, keepdims=True)


def super_vector(rows, centres, g, s):
    mass = g.sum(axis=0)[:, None]
    blocks = np.hstack([s * mass, g.T @ rows - mass * centres])
    return unit((blocks / np.sqrt(np.maximum(mass, 1e-300))).ravel())


def distances(x, y, metric):
    x, y = x.astype(float), y.astype(float)
    if metric == "chi2":
        total = x[:, None] + y
        return (2 * (x[:, None] - y) ** 2 / np.where(total > 0, total, 1)).sum(axis=2)
    return cdist(x, y, "cityblock" if metric == "l1" else metric)
