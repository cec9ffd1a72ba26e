"""The built-in recipes."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

from akic._records import checked
from akic.channels._limits import require_feasible
from akic.channels._network_channels import with_network
from akic.channels._samplers import Dense, HarrisLaplace
from akic.channels._surface import Surface
from akic.channels.recipe import AnyDescriptor, Channel, Recipe
from akic.encoding import OddMoments
from akic.encoding.encoders import Fisher, SuperVector
from akic.encoding.regions import Layout
from akic.features import ColourMoments, Hog, Patches, Sift
from akic.io.files import PathLike

Preset = Literal["fast", "default", "best", "thesis", "deep-fast", "deep"]


# Skipping posteriors under 1% costs no accuracy, and saves a third of the time.
_SKIPPED = 0.01


def _detail(
    name: str, descriptor: AnyDescriptor, step: int, cap: int, components: int, dimensions: int
) -> Channel:
    """Return a channel with many words, led by fine scales, as objects among clutter need.

    Normalising each component keeps a large background from drowning a small object.
    """
    sampler = _leaning_fine(step, 5, cap)
    fisher = Fisher(components, root=False, min_posterior=_SKIPPED, stepwise=True)
    return Channel(
        name, descriptor, sampler, fisher, dimensions=dimensions, tag_weights=(0.4, 0.4, 1.0)
    )


def _texture(
    name: str, descriptor: AnyDescriptor, sampler: Dense, components: int, dimensions: int
) -> Channel:
    """Return a small channel that does not tell scales apart, for textures and single objects."""
    fisher = Fisher(components, min_posterior=_SKIPPED, standardised=True, stepwise=True)
    return Channel(
        name, descriptor, sampler, fisher, dimensions=dimensions, tag_weights=(0.4, 0.0, 1.0)
    )


def _upright(sampler: Dense, components: int, dimensions: int, places: float) -> Channel:
    """Return a channel whose words are bound to directions and places, for writing and poses."""
    channel = _texture("upright-sift", Sift(4), sampler, components, dimensions)
    return replace(channel, tag_weights=(places, 0.0, 1.0))


def _leaning_fine(step: int, levels: int, cap: int, first: float = 1.0) -> Dense:
    return Dense(step, levels, first, balance=0.5, max_points=cap)


def _every_scale(step: int, levels: int, cap: int, first: float = 1.0) -> Dense:
    return Dense(step, levels, first, balance=1.0, max_points=cap)


def _recipe(*channels: Channel, images: int, descriptors: int, nugget: float) -> Recipe:
    return Recipe(channels, sample_images=images, sample_descriptors=descriptors, nugget=nugget)


# With their four tags, descriptors of 28, 44 or 60 dimensions fill whole vector registers.
_MIRRORED_SIFT, _STEERED_SIFT = Sift(4, mirror=True), Sift(4, steered=True)
_SPARSE_STEERED_SIFT = _texture("steered-sift", _STEERED_SIFT, _every_scale(2, 6, 500), 64, 60)
_STEERED_PATCHES = _texture(
    "steered-patches", Patches(7, steered=True), _every_scale(1, 7, 800), 64, 28
)
_UPRIGHT = _upright(_every_scale(2, 6, 1000), 128, 44, places=4.0)
# The other channels pool over the whole image, which drowns a small defect.
_FLAWS = Channel(
    "flaws", Surface(12.0, rim=0.02), encoder=OddMoments(), dimensions=0, located=False
)


def _fast() -> Recipe:
    return _recipe(
        _detail("sift", _MIRRORED_SIFT, 4, 2500, 256, 60),
        _detail("patches", Patches(5), 4, 1200, 128, 28),
        _SPARSE_STEERED_SIFT,
        _upright(_leaning_fine(2, 3, 400, first=0.5), 32, 28, places=2.0),
        images=100,
        descriptors=60_000,
        nugget=0.5,
    )


def _default() -> Recipe:
    return _recipe(
        _detail("sift", _MIRRORED_SIFT, 4, 0, 256, 60),
        _detail("patches", Patches(6), 3, 2500, 192, 44),
        _texture("steered-sift", _STEERED_SIFT, _every_scale(2, 6, 1000), 64, 60),
        _STEERED_PATCHES,
        _UPRIGHT,
        _FLAWS,
        images=150,
        descriptors=100_000,
        nugget=0.6,
    )


def _best() -> Recipe:
    stripes = _detail("sift/stripes", Sift(5, mirror=True), 4, 0, 256, 60)
    return _recipe(
        _detail("sift", _MIRRORED_SIFT, 3, 0, 512, 92),
        _detail("fine-sift", Sift(2, mirror=True), 2, 12_000, 256, 44),
        replace(stripes, regions="stripes"),
        _detail("hog", Hog(6, 3), 4, 0, 256, 44),
        _detail("patches", Patches(6), 3, 4000, 256, 44),
        _detail("colour", ColourMoments(4), 4, 4000, 256, 44),
        _texture("steered-sift", _STEERED_SIFT, _every_scale(2, 8, 2000, first=2.0), 128, 60),
        _texture("coarse-steered-sift", Sift(8, steered=True), _every_scale(2, 6, 1000), 128, 60),
        _texture("steered-patches", Patches(9, steered=True), _every_scale(1, 7, 1200), 128, 44),
        _texture(
            "fine-steered-patches", Patches(5, steered=True), _every_scale(1, 8, 1500, 2.0), 128, 20
        ),
        _UPRIGHT,
        _FLAWS,
        images=250,
        descriptors=160_000,
        nugget=0.7,
    )


def _with_network(source: str, *channels: Channel, **settings: Any) -> Recipe:
    """A network sees three planes at one size. `channels` see every band, and the finest detail."""
    return with_network(
        Recipe(channels, sample_images=100, sample_descriptors=25_000, **settings), source
    )


def _deep_fast() -> Recipe:
    sampler = Dense(2, 3, first=1.0, ratio=2.0, balance=0.5, max_points=1000)
    fisher = Fisher(64, per_component=False, min_posterior=_SKIPPED)
    patches = Channel("pixel-patches", Patches(5, canonical=True), sampler, fisher, dimensions=28)
    return _with_network("mobilenetv3", patches, C=1.0, learner="ridge")


def _deep() -> Recipe:
    return _with_network("dinov2-small", _SPARSE_STEERED_SIFT, _STEERED_PATCHES, _FLAWS, nugget=0.6)


def _on_regions(channel: Channel, *layouts: Layout) -> list[Channel]:
    """Return the channel on the whole image, on each layout, and at Harris-Laplace corners."""
    name, dense = channel.name, channel.sampler
    corners = replace(
        channel, name=f"{name}/corners", sampler=HarrisLaplace(), vocabulary_sampler=dense
    )
    return [channel, *(replace(channel, name=f"{name}/{r}", regions=r) for r in layouts), corners]


def _thesis() -> Recipe:
    channels = []
    for name, descriptor, dimensions in (("sift", Sift(), 64), ("colour", ColourMoments(), 32)):
        base = Channel(
            name, descriptor, Dense(6, 5, 1.0), kernel="rows", dimensions=dimensions, located=False
        )
        for size in (256, 1024):
            fisher = replace(
                base, name=f"{name}-fisher-{size}", encoder=Fisher(size, per_component=False)
            )
            channels += _on_regions(fisher, "stripes", "quadrants")
        for word, neighbors in (("hard", 1), ("soft", 20)):
            encoder = SuperVector(2048, neighbors, root=False)
            channels += _on_regions(
                replace(base, name=f"{name}-{word}-super-vector", encoder=encoder), "stripes"
            )
    return Recipe(tuple(channels), folds=2)


_PRESETS: dict[str, Callable[[], Recipe]] = {
    "fast": _fast,
    "default": _default,
    "best": _best,
    "thesis": _thesis,
    "deep-fast": _deep_fast,
    "deep": _deep,
}


def preset(name: Preset) -> Recipe:
    """Return a built-in recipe.

    Parameters
    ----------
    name : str
        As for ``akic train --preset``.

    Returns
    -------
    Recipe
    """
    return _PRESETS[checked("preset", name, Preset)]()


def _with_amounts(channel: Channel) -> Channel:
    """A grade often says how much there is of something, which normalising each word hides."""
    fisher = channel.encoder
    if not isinstance(fisher, Fisher) or fisher.standardised:
        return channel
    return replace(channel, encoder=replace(fisher, root=True, per_component=False))


def regression_preset(name: Preset) -> Recipe:
    """Return a preset's form for graded targets.

    An amount seldom depends on which way things face, so `default` and `best` trade their patches
    for four channels of canonical descriptors.
    """
    recipe = preset(name)
    channels = list(recipe.channels)
    if name in ("default", "best"):
        fine = _detail("fine-canonical-sift", Sift(5, canonical=True), 4, 0, 256, 60)
        coarse = _detail("coarse-canonical-sift", Sift(9, canonical=True), 4, 0, 256, 60)
        patches = _detail("canonical-patches", Patches(8, canonical=True), 2, 5000, 192, 28)
        odd = Channel("odd-sift", Sift(4, canonical=True), _leaning_fine(4, 4, 0), OddMoments())
        channels = [own for own in channels if not isinstance(own.descriptor, Patches)]
        channels += [
            replace(fine, tag_weights=(0.2, 0.4, 4.0)),
            *(replace(own, tag_weights=(0.2, 0.4, 1.0)) for own in (coarse, patches)),
            replace(odd, located=False),
        ]
    return replace(recipe, channels=tuple(map(_with_amounts, channels)))


def chosen_recipe(
    name: Preset | None, recipe: Recipe | PathLike | None, network: PathLike | None = None
) -> Recipe:
    """Return the recipe, or the one in a file, or else the preset, or else one with no channels.

    A `network` takes the place of its own.
    """
    if recipe is None:
        return with_network(Recipe() if name is None else preset(name), network)
    own = recipe if isinstance(recipe, Recipe) else Recipe.read(recipe)
    return with_network(require_feasible(own), network)
