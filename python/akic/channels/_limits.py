"""Refusing recipes whose settings are each in range, but multiply to more than can be run."""

import math
from collections.abc import Iterator

from akic._errors import InputError
from akic.channels._samplers import USUAL_KEYPOINTS, Dense
from akic.channels._whole import BlockHistograms, GaussianParts
from akic.channels.costs import raw_dimension, vector_bytes
from akic.channels.recipe import Channel, Recipe
from akic.features import Descriptor

_USUAL_PIXELS, _BINS_OF_A_BLOCK = 100_000, 203
_MOST = {
    "pixels after enlarging": 200_000_000,
    "values in a descriptor": 16_384,
    "descriptor values an image": 500_000_000,
    "bytes in a vector": 50_000_000,
}


def _sizes(channel: Channel, pixels: int) -> Iterator[tuple[str, float]]:
    descriptor = channel.descriptor
    if isinstance(descriptor, Descriptor):
        yield "values in a descriptor", (length := raw_dimension(channel))
        for sampler in filter(None, (channel.sampler, channel.vocabulary_sampler)):
            if isinstance(sampler, Dense):
                levels = [pixels * zoom**2 for zoom in sampler.zooms]
                yield "pixels after enlarging", max(levels)
                yield "descriptor values an image", sum(levels) / sampler.step**2 * length
            else:
                patch = descriptor.extent + 2 * descriptor.margin
                yield "pixels after enlarging", USUAL_KEYPOINTS * patch**2
    elif isinstance(descriptor, BlockHistograms):
        square = math.gcd(*descriptor.block, descriptor.stride)
        values = descriptor.height * descriptor.width * _BINS_OF_A_BLOCK
        yield "descriptor values an image", values / square**2
        yield "bytes in a vector", 4 * values / descriptor.stride**2
    elif isinstance(descriptor, GaussianParts):
        yield "descriptor values an image", descriptor.side**2 * descriptor.components
    yield "bytes in a vector", vector_bytes(channel)


def require_feasible(recipe: Recipe) -> Recipe:
    """Return the recipe if an image of the usual size stays within every limit."""
    if recipe.min_pixels > (most := _MOST["pixels after enlarging"]):
        raise InputError(f"min_pixels must be at most {most:,}, not {recipe.min_pixels:,}")
    pixels = min(max(_USUAL_PIXELS, recipe.min_pixels), recipe.max_pixels)
    for channel in recipe.channels:
        for name, size in _sizes(channel, pixels):
            if size > _MOST[name]:
                raise InputError(
                    f"channel {channel.name!r} needs {size:,.0f} {name}; "
                    f"the limit is {_MOST[name]:,}"
                )
    return recipe
