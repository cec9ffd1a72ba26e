"""Training the scene classifier."""

from functools import partial
from itertools import compress
from typing import Literal

import numpy as np

from akic._arrays import Doubles, Indices
from akic._records import checked
from akic._runtime import serial_blas
from akic.channels import GaussianParts
from akic.channels.recipe import Channel, Recipe
from akic.encoding import BagCode
from akic.learning.held_out import HeldOut
from akic.mil._ensemble import Ensemble
from akic.mil._model import SceneModel
from akic.pipeline.plan import Cost, Job
from akic.pipeline.training import Learned, Prepared

Coding = Literal["soft", "binary"]


def scene_recipe(coding: Coding = "soft") -> Recipe:
    """Return the channels of `SceneClassifier`.

    Parameters
    ----------
    coding : "soft" or "binary"
        "binary" is the source's method.

    Returns
    -------
    Recipe
    """
    channels = [("bag", GaussianParts(), BagCode(coding="binary"))]
    if checked("coding", coding, Coding) == "soft":
        code = BagCode((256, 512), softness=0.7)
        channels = [
            ("layout", GaussianParts(20, texture=True), code),
            ("surfaces", GaussianParts(20, 64, position=False, texture=True), code),
            ("texture", GaussianParts(12, 96, colour=False, position=False, texture=True), code),
        ]
    return Recipe(
        tuple(Channel(name, parts, encoder=code) for name, parts, code in channels),
        min_pixels=1,
        max_pixels=40_000,
        sample_images=2500,
        sample_descriptors=100_000,
        C=10.0,
    )


def _widths(prepared: Prepared) -> list[int]:
    """Return the lengths of the stretches that get an SVM: a bag code has one for each level."""
    widths = [[vectors.width] for vectors in prepared.stored]
    for i, fitted in enumerate(prepared.encoder.extractor.channels if prepared.encoder else ()):
        if isinstance(fitted.channel.encoder, BagCode) and fitted.channel.regions == "whole":
            widths[i] = [len(level.forms) for level in fitted.vocabulary.levels]
    return [width for own in widths for width in own]


def scene_cost(job: Job, workers: int) -> Cost:
    """Each thread has a fold's vectors and kernel, and each pair of classes an SVM."""
    n, classes = job.images, job.classes
    in_bytes = [channel.encoder.in_bytes for channel in job.recipe.channels]
    width = sum(job.widths) + 3 * sum(compress(job.widths, in_bytes))  # Bytes, as float32.
    each = 4 * n * width + 24 * n * n + 32 * n * classes + 1e8
    seconds = n * n * (width / 4e10 + 1e-7) + classes**2 * (1.6e-4 + 1e-8 * n)
    return Cost(n * width + workers * each + 72 * n * classes, seconds)


def learn_scenes(prepared: Prepared) -> Learned:
    """Train the ensemble on the vectors of the bags."""
    recipe, targets, runtime = prepared.recipe, prepared.targets, prepared.runtime
    vectors = np.hstack([own.read() for own in prepared.stored], dtype=np.float32)
    labels, widths = targets.labels, _widths(prepared)
    vote = all(getattr(channel.encoder, "coding", "") == "binary" for channel in recipe.channels)

    def fit(rows: Indices | slice) -> Ensemble:
        return Ensemble.fit(
            vectors[rows], widths, labels[rows], len(targets.classes), recipe.C, vote=vote
        )

    def score(train: Indices, test: Indices) -> Doubles:
        return fit(train).scores(vectors[test])

    with runtime.step("Training", 1), serial_blas:
        held_out = HeldOut.of(targets, prepared.folds(), score, runtime.local().stream)
        return Learned(partial(SceneModel, ensemble=fit(slice(None))), held_out)
