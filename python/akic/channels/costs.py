"""Rough sizes and times of channels, worked out from their settings before any is run."""

from collections.abc import Hashable

from akic.channels._whole import WholeImage
from akic.channels.description import DescriptorSpec
from akic.channels.recipe import Channel, Recipe
from akic.encoding.regions import region_count

# Seconds on one core of about 3 GHz with AVX2.
_DECODING, _PER_DECODED_PIXEL = 2e-4, 1.5e-8
_PER_PRODUCT = 1.2e-11  # Of PCA. A vocabulary's first pass takes half as long.
_PER_ASSIGNMENT, _PER_ENTRY = 9e-8, 6e-10
_USUAL_BANDS, _EM_PASSES = 3, 6


def raw_dimension(channel: Channel, bands: int = _USUAL_BANDS) -> int:
    """Return the length of a descriptor before PCA."""
    return channel.descriptor.dimension(1 if channel.mix else bands)


def _dimension(channel: Channel, bands: int) -> int:
    raw = raw_dimension(channel, bands)
    return min(channel.dimensions or raw, raw) + DescriptorSpec.of(channel).tags


def vector_bytes(channel: Channel, bands: int = _USUAL_BANDS) -> int:
    """Return about how many bytes one image takes in a channel."""
    length = channel.encoder.length(_dimension(channel, bands)) * region_count(channel.regions)
    return length * (1 if channel.encoder.in_bytes else 4)


def _steps(channel: Channel, pixels: float, bands: int) -> dict[Hashable, float]:
    """Return the seconds of a channel's steps, by keys that are equal where channels share one."""
    source, descriptor, encoder = DescriptorSpec.of(channel), channel.descriptor, channel.encoder
    dimension, planes = _dimension(channel, bands), 1 if channel.mix else bands
    if isinstance(descriptor, WholeImage):
        count, shared = float(descriptor.count()), descriptor.shared_seconds(pixels)
    else:
        count = source.sampler.count(descriptor, pixels)
        shared = source.sampler.shared_seconds(descriptor, pixels, planes)
    steps: dict[Hashable, float] = {(key, channel.mix): own for key, own in shared.items()}
    steps[source] = count * raw_dimension(channel, bands) * dimension * _PER_PRODUCT
    if words := encoder.words:
        first_pass = encoder.length(dimension) * _PER_PRODUCT / 2
        steps[source, words, encoder.summary] = count * (_PER_ASSIGNMENT + first_pass)
    return steps | {channel.name: _PER_ENTRY * vector_bytes(channel, bands)}


def seconds_per_image(recipe: Recipe, pixels: float, bands: int = _USUAL_BANDS) -> float:
    """Return about how long one core takes to encode an image of this working size."""
    steps: dict[Hashable, float] = {}
    for channel in recipe.channels:
        steps |= _steps(channel, pixels, bands)
    return _DECODING + _PER_DECODED_PIXEL * pixels + sum(steps.values())


def vocabulary_seconds(recipe: Recipe, bands: int = _USUAL_BANDS) -> float:
    """Return about how long one core takes to learn the PCA and the vocabularies."""
    products = {
        (DescriptorSpec.for_vocabulary(c), c.encoder.words): raw_dimension(c, bands) ** 2
        + _EM_PASSES * c.encoder.length(_dimension(c, bands))
        for c in recipe.channels
    }
    return recipe.sample_descriptors * sum(products.values()) * _PER_PRODUCT
