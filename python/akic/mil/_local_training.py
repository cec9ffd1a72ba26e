"""Training the classifier of images whose label a small part decides."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np

from akic._arrays import Array, Doubles, Indices
from akic._records import checked, generator
from akic._runtime import batches, serial_blas
from akic.channels import NetworkLayer, Surface
from akic.channels.fitted import FittedChannel
from akic.channels.recipe import Channel, Recipe
from akic.encoding import Outliers
from akic.learning.held_out import HeldOut
from akic.mil._local_model import LocalModel, as_bags, fused
from akic.mil._witness import BATCH, EPOCHS, STEPS, Witness
from akic.pipeline.plan import Cost, Job
from akic.pipeline.training import Learned, Prepared

LocalPreset = Literal["fast", "default", "deep-fast"]

# More patches give training more chances to tell a rare class by a blemish of its few images. So
# an image of 100,000 pixels gets this many, and a larger one more by the root of its area.
_PATCHES, _USUAL_PIXELS = 48, 100_000
_MOST_PIXELS = 100_000_000


def local_recipe(preset: LocalPreset = "default") -> Recipe:
    """Return the channels of `LocalClassifier`.

    Parameters
    ----------
    preset : "fast", "default" or "deep-fast"
        Surface descriptors in cells of one size, or of three, or those and two layers of
        MobileNetV3.

    Returns
    -------
    Recipe
    """
    descriptors: dict[str, Surface | NetworkLayer] = {"surface": Surface(16.0)}
    if checked("the preset of the local method", preset, LocalPreset) != "fast":
        descriptors |= {"finer-surface": Surface(11.0), "finest-surface": Surface(8.0)}
    if preset == "deep-fast":
        descriptors |= {n: NetworkLayer(layer=n, full_size=True) for n in ("block10", "block12")}
    channels = (
        Channel(name, descriptor, encoder=Outliers(), dimensions=0, located=False)
        for name, descriptor in descriptors.items()
    )
    return Recipe(
        tuple(channels),
        max_pixels=_MOST_PIXELS,
        sample_images=200,
        sample_descriptors=20_000,
        C=10.0,
        adapt=False,
    )


def _patches(pixels: float) -> int:
    return round(_PATCHES * math.sqrt(max(1, pixels / _USUAL_PIXELS)))


def local_cost(job: Job, workers: int) -> Cost:
    """Only some patches of each stored bag are read, and a step of descent takes a batch."""
    n, patches = job.images, _patches(job.pixels)
    sizes = [getattr(channel.encoder, "size", 1) for channel in job.recipe.channels]
    used = [width * min(1, patches / size) for width, size in zip(job.widths, sizes, strict=True)]
    batch = min(n * sum(used), BATCH * max(used))
    each = 8 * job.bands * job.pixels + 8 * batch + 20 * BATCH * patches * job.classes
    work = max(STEPS * batch, EPOCHS * n * sum(used)) * (6 + job.classes)
    return Cost((2 + workers) * n * sum(used) + workers * each, 2e-10 * work)


class _Kin:
    """Channels that share one scorer: a surface at several scales, which multiplies the examples.

    Their bags are taken into the first one's whitened space.
    """

    def __init__(self, channels: Sequence[FittedChannel], bags: Sequence[Array]) -> None:
        first = channels[0]
        self.maps = [
            np.linalg.pinv(own.vocabulary.whitening)
            @ first.vocabulary.whitening
            * np.float32(own.step / first.step)
            for own in channels
        ]
        self.bags = np.empty((len(bags), *bags[0].shape), np.int8)
        for common, own, matrix in zip(self.bags, bags, self.maps, strict=True):
            for part in batches(len(own), 256):
                common[part] = np.rint(own[part] @ matrix).clip(-127, 127)

    def fit(self, rows: Indices, prepared: Prepared) -> list[Witness]:
        """Return each channel's scorer, for its own bags."""
        targets, every = prepared.targets, np.tile(rows, len(self.maps))
        shared = Witness.fit(
            self.bags[:, rows].reshape(-1, *self.bags.shape[2:]),
            targets.flags[every],
            np.ones(len(every)) if targets.weights is None else targets.weights[every],
            prepared.recipe.C,
            generator("witness", prepared.seed),
            multilabel=targets.multilabel,
        )
        return [Witness(shared.weights @ matrix.T, shared.biases) for matrix in self.maps]


def _kinds(channels: Sequence[FittedChannel]) -> list[list[int]]:
    """Return the numbers of the channels of each `_Kin`."""
    kinds: dict[object, list[int]] = defaultdict(list)
    for i, channel in enumerate(fitted.channel for fitted in channels):
        plain = isinstance(channel.descriptor, Surface) and not channel.dimensions
        kinds[(channel.mix, channel.located, channel.encoder) if plain else i].append(i)
    return list(kinds.values())


def learn_locally(prepared: Prepared) -> Learned:
    """Train a scorer of patches for each kind of channel. Apart, they err less alike."""
    targets, runtime, corpus = prepared.targets, prepared.runtime, prepared.examples.corpus
    assert prepared.encoder and corpus
    channels = prepared.encoder.extractor.channels
    patches = _patches(corpus.typical_pixels)
    bags = []
    for fitted, stored in zip(channels, prepared.stored, strict=True):
        depth = fitted.vocabulary.whitening.shape[1]
        bags.append(as_bags(stored.read(slice(patches * depth)), depth, patches))

    def fit(rows: Indices) -> tuple[Witness, ...]:
        rows = prepared.order[np.isin(prepared.order, rows)]  # However the images were listed.
        found: dict[int, Witness] = {}
        for numbers, kin in kins:
            found.update(zip(numbers, kin.fit(rows, prepared), strict=True))
        return tuple(found[i] for i in range(len(channels)))

    def score(train: Indices, test: Indices) -> Doubles:
        scores = [witness.scores(own[test]) for witness, own in zip(fit(train), bags, strict=True)]
        return fused(scores, multilabel=targets.multilabel)

    with runtime.step("Training", 1), serial_blas:
        kins = [
            (numbers, _Kin([channels[i] for i in numbers], [bags[i] for i in numbers]))
            for numbers in _kinds(channels)
        ]
        held_out = HeldOut.of(targets, prepared.folds(), score, runtime.local().stream)
        witnesses = fit(np.arange(len(targets)))
    return Learned(partial(LocalModel, witnesses=witnesses, patches=patches), held_out)
