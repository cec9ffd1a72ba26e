"""An image as a bag of Gaussians over colour, position and perhaps texture."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Floats, as_pixels
from akic._native import core
from akic._records import Count, checked
from akic.features._pyramid import resized, to_grey, to_lab

_PASSES = 25
_RIDGE = 1e-4  # Keeps the covariances of flat and grey images invertible.


class GaussianBag(NamedTuple):
    """Weighted Gaussians: (K,), (K, D) and (K, D, D)."""

    weights: Array
    means: Array
    covariances: Array

    def rows(self) -> Array:
        """Return each Gaussian as one row: its weight, its mean and its covariance."""
        return np.column_stack([self.weights, self.means, self.covariances.reshape(len(self.means), -1)])

    @classmethod
    def from_rows(cls, rows: Array) -> Self:
        d = int(np.sqrt(rows.shape[1]))
        return cls(rows[:, 0], rows[:, 1 : 1 + d], rows[:, 1 + d :].reshape(-1, d, d))


def pixel_features(pixels: Floats, side: int, texture: bool) -> Floats:
    """Return (D, height, width): L, a and b over 100, x and y in 0..1, and two gradient strengths."""
    height, width = (max(1, round(own * side / max(pixels.shape[:2]))) for own in pixels.shape[:2])
    y, x = np.indices((height, width), np.float32) + 0.5
    planes = [*(to_lab(resized(pixels, height, width)) / 100).transpose(2, 0, 1), x / width, y / height]
    if texture:
        grey = resized(to_grey(pixels), 2 * height, 2 * width)
        planes += [np.sqrt(resized(np.abs(np.gradient(grey, axis=axis)), height, width)) for axis in (1, 0)]
    return np.array(planes)


def gaussian_bag(image: ArrayLike, *, components: int = 10, side: int = 48, texture: bool = False) -> GaussianBag:
    """Fit a Gaussian mixture with full covariances to an image's pixels.

    The image is resized to `side` pixels along its longer edge. A pixel is (L, a, b) / 100 and its x
    and y in 0..1. With `texture`, the square roots of its mean absolute horizontal and vertical grey
    gradients follow, taken at twice the resolution. One image always gives one bag.
    """
    planes = pixel_features(as_pixels(image), checked("side", side, Count), bool(texture))
    draws = np.random.default_rng(0).random(checked("components", components, Count), np.float32)
    return GaussianBag.from_rows(core.fit_gaussians(planes.reshape(len(planes), -1), draws, _PASSES, _RIDGE))
