"""Samplers: where in an image a local descriptor is taken."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Annotated, Literal

from akic._arrays import Floats
from akic._native import core
from akic._records import Count, Natural, Pixels, Positive, Record, between, extension
from akic.channels.context import ImageContext
from akic.features import Descriptor, Features, dog_keypoints, harris_laplace
from akic.features.pixels import FIRST, LEVELS, RATIO, Levels, Zoom, pyramid_zooms

USUAL_KEYPOINTS, _DETECTING_A_PIXEL = 1000, 1.2e-7


class Sampler(Record, ABC):
    @abstractmethod
    def count(self, descriptor: Descriptor, pixels: float) -> float:
        """Return about how many descriptors an image of this size has."""

    @abstractmethod
    def shared_seconds(
        self, descriptor: Descriptor, pixels: float, bands: int
    ) -> dict[Hashable, float]:
        """Return about how long the steps of taking them last. Equal keys are paid once."""


class Dense(Sampler, tag="Dense"):
    """A grid on each level of a pyramid.

    Parameters
    ----------
    step : int
        Pixels between descriptors.
    levels, first, ratio
        As in `akic.features.pyramid`, relative to the working size.
    balance : float
        With 0 every descriptor counts the same, so fine levels dominate; with 1 every level does.
    max_points : int
        Unless this is 0, a level takes a longer step if it would have more descriptors.
    """

    step: Pixels = 4
    levels: Levels = LEVELS
    first: Zoom = FIRST
    ratio: Zoom = RATIO
    balance: Annotated[float, between(0, 2.0)] = 0.0
    kind: Literal["dense"] = "dense"
    max_points: Natural = extension(0)

    @property
    def zooms(self) -> list[float]:
        """The size of each level, relative to the working size."""
        return pyramid_zooms(self.levels, self.first, self.ratio)

    def sampling(self, descriptor: Descriptor, mix: tuple[float, ...]) -> core.DenseSampling:
        """Return the settings as the native code takes them."""
        patch = descriptor.native, mix, descriptor.uses_colour, descriptor.extent
        grid = self.zooms, self.step, self.max_points, self.balance
        return core.DenseSampling(*patch, descriptor.margin, descriptor.scale, *grid)

    def count(self, descriptor: Descriptor, pixels: float) -> float:
        sides = (max(pixels**0.5 * zoom - descriptor.extent, 0) for zoom in self.zooms)
        return float(sum(min((s / self.step) ** 2, self.max_points or s**2) for s in sides))

    def shared_seconds(
        self, descriptor: Descriptor, pixels: float, bands: int
    ) -> dict[Hashable, float]:
        area, count = pixels * sum(zoom**2 for zoom in self.zooms), self.count(descriptor, pixels)
        return {(self, descriptor): descriptor.seconds(area, count, bands)}


class Keypoints(Sampler):
    @abstractmethod
    def frames(self, grey: Floats) -> Floats: ...

    def features(self, context: ImageContext, descriptor: Descriptor) -> Features:
        frames = context.once(self, lambda: self.frames(context.grey))
        pixels = context.pixels if descriptor.uses_colour else context.grey
        return descriptor.at_frames(pixels, frames)

    def count(self, descriptor: Descriptor, pixels: float) -> float:
        return USUAL_KEYPOINTS

    def shared_seconds(
        self, descriptor: Descriptor, pixels: float, bands: int
    ) -> dict[Hashable, float]:
        area = USUAL_KEYPOINTS * (descriptor.extent + 2 * descriptor.margin) ** 2
        describing = descriptor.seconds(area, USUAL_KEYPOINTS, bands)
        return {self: _DETECTING_A_PIXEL * pixels, (self, descriptor): 2 * describing}


class HarrisLaplace(Keypoints, tag="HarrisLaplace"):
    """Upright patches at `akic.features.harris_laplace` corners.

    Parameters
    ----------
    threshold : float
        The least Harris response. The default is lower than the function's, so that a faint image
        has corners too.
    max_points : int
        Keep only the strongest. The function keeps all by default.
    """

    threshold: Positive = 1e-10
    max_points: Count = 1000
    kind: Literal["harris_laplace"] = "harris_laplace"

    def frames(self, grey: Floats) -> Floats:
        return harris_laplace(grey, threshold=self.threshold, max_points=self.max_points)


class Dog(Keypoints, tag="Dog"):
    """Oriented patches at `akic.features.dog_keypoints` blobs.

    Parameters
    ----------
    contrast : float
        The least contrast of a blob. The default is a third of the function's, so that a faint
        image has blobs too.
    """

    contrast: Positive = 0.01
    kind: Literal["dog"] = "dog"

    def frames(self, grey: Floats) -> Floats:
        return dog_keypoints(grey, contrast=self.contrast)
