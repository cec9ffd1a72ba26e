"""The built-in recipes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from akic._records import checked
from akic.channels._deep import Dinov2
from akic.channels._recipe import Channel, Recipe
from akic.channels._samplers import Dense, HarrisLaplace
from akic.encoding._encoders import Fisher, Mean, SuperVector
from akic.encoding._regions import Layout
from akic.features._colour import ColourMoments
from akic.features._sift import Sift

Preset = Literal["fast", "default", "best", "thesis", "deep"]


def _over(channel: Channel, *layouts: Layout) -> list[Channel]:
    """Return the channel on the whole image, and again for each further layout."""
    return [channel, *(replace(channel, name=f"{channel.name}/{r}", regions=r) for r in layouts)]


def _at_corners(channel: Channel) -> Channel:
    name, dense = f"{channel.name}/corners", channel.sampler
    return replace(channel, name=name, sampler=HarrisLaplace(), vocabulary_sampler=dense)


def _fast() -> Recipe:
    fisher = Fisher(128, min_posterior=0.01)
    sift = Channel("sift", Sift(), Dense(4, 5, 1.0), fisher)
    colour = Channel("colour", ColourMoments(), Dense(6, 5, 1.0), fisher)
    return Recipe((sift, colour))


def _default() -> Recipe:
    fisher = Fisher(256, min_posterior=0.01)
    mirrored = Channel("mirrored-sift", Sift(mirror=True), Dense(), fisher)
    sift = Channel("sift", Sift(), Dense(4, 5, 1.0), fisher)
    colour = Channel("colour", ColourMoments(), Dense(6), fisher)
    return Recipe((*_over(mirrored, "stripes"), sift, colour))


def _best() -> Recipe:
    return _default()


def _thesis() -> Recipe:
    channels = []
    for name, descriptor, step, dimensions in (
        ("sift", Sift(), 4, 64),
        ("colour", ColourMoments(), 6, 32),
    ):
        base = Channel(
            name, descriptor, Dense(step), kernel="rows", dimensions=dimensions, located=False
        )
        for size in (256, 1024):
            fisher = Fisher(size, per_component=False)
            channel = replace(base, name=f"{name}-fisher-{size}", encoder=fisher)
            channels += [*_over(channel, "stripes", "quadrants"), _at_corners(channel)]
        for word, neighbors in (("hard", 1), ("soft", 20)):
            encoder = SuperVector(2048, neighbors, root=False)
            channel = replace(base, name=f"{name}-{word}-super-vector", encoder=encoder)
            channels += [*_over(channel, "stripes"), _at_corners(channel)]
    return Recipe(tuple(channels), folds=2, sample_descriptors=300_000)


def _deep() -> Recipe:
    embedding = Channel(
        "embedding", Dinov2(), encoder=Mean(), kernel="rbf", dimensions=0, located=False
    )
    patches = Channel(
        "patches", Dinov2("patches"), encoder=Fisher(64), dimensions=128, located=False
    )
    return Recipe((embedding, patches), sample_images=300)


_PRESETS: dict[str, Callable[[], Recipe]] = {
    "fast": _fast,
    "default": _default,
    "best": _best,
    "thesis": _thesis,
    "deep": _deep,
}


def preset(name: Preset) -> Recipe:
    """Return a built-in recipe."""
    return _PRESETS[checked("preset", name, Preset)]()
