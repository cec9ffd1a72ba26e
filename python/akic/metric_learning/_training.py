"""Training an image classifier that compares images by a learned distance."""

from dataclasses import replace
from functools import partial

import numpy as np

from akic._arrays import Doubles, Indices
from akic.channels import BlockHistograms, Dense
from akic.channels.recipe import Channel, Recipe
from akic.encoding.encoders import Fisher, Mean
from akic.features import ColourMoments, Sift
from akic.learning.held_out import HeldOut
from akic.metric_learning._model import MetricModel, class_scores
from akic.metric_learning._selection import MarginLearner
from akic.metric_learning._space import Space
from akic.pipeline.plan import Cost, Job
from akic.pipeline.reduction import Reduction
from akic.pipeline.training import Learned, Prepared


def block_histogram_recipe(descriptor: BlockHistograms | None = None) -> Recipe:
    """Return the recipe of HSV, Lab and LBP block histograms. The default size suits people.

    Parameters
    ----------
    descriptor : `akic.channels.BlockHistograms`, optional

    Returns
    -------
    Recipe
    """
    blocks = Channel(
        "blocks", descriptor or BlockHistograms(), encoder=Mean(), dimensions=0, located=False
    )
    return Recipe((blocks,), min_pixels=1, sample_images=1)


def person_recipe() -> Recipe:
    """Return the block histograms, and Fisher vectors on six stripes of an upright person.

    Returns
    -------
    Recipe
    """
    striped = (  # The descriptor, its grid, its encoder and its dimensions.
        ("pixels", ColourMoments(1, 2), 1, 1, Fisher(16, per_component=False), 12),
        ("fine-rgb", ColourMoments(2, 1), 1, 1, Fisher(32, min_posterior=0.01), 6),
        ("rgb", ColourMoments(2, 2), 2, 2, Fisher(32, min_posterior=0.01), 13),
        ("hsv", ColourMoments(2, 2, "hsv"), 2, 2, Fisher(32, min_posterior=0.01), 13),
        ("coarse-rgb", ColourMoments(3, 3), 2, 1, Fisher(16, min_posterior=0.01), 24),
        ("sift", Sift(2), 2, 2, Fisher(16, min_posterior=0.01), 28),
    )
    pixels, *others = (
        Channel(name, own, Dense(step, levels, 1.0), fisher, "six_stripes", dimensions=dimensions)
        for name, own, step, levels, fisher, dimensions in striped
    )
    channels = *block_histogram_recipe().channels, replace(pixels, located=False), *others
    return Recipe(channels, max_pixels=128 * 48, min_pixels=128 * 48, sample_descriptors=50_000)


def metric_cost(job: Job, dimensions: int, workers: int) -> Cost:
    n, width = job.images, sum(job.widths)
    reducing = 3 * min(4 * min(n, 2000) * width, max(2**29, 4 * dimensions * width)) + 2**28
    memory = max(reducing, workers * n * (2000 + 80 * dimensions), 72 * n * job.classes)
    return Cost(memory, min(n, 2000) ** 2 * width / 5e10 + n * (2e-3 + 2e-7 * n))


def learn_metric(prepared: Prepared, dimensions: int, learner: MarginLearner) -> Learned:
    """Reduce the recipe's vectors by PCA, and learn a distance between them."""
    targets, runtime = prepared.targets, prepared.runtime
    labels, count = targets.labels, len(targets.classes)
    with runtime.step("Training", 1):
        reduction = Reduction.fit(prepared.stored, prepared.order, dimensions)
        x = reduction.apply_stored(prepared.stored).astype(np.float64)

        def fit(rows: Indices) -> Space:
            choice = learner.choose(x[rows], labels[rows], targets.units[rows])
            return learner.fit(x[rows], labels[rows], None, choice)[0]

        def score(train: Indices, test: Indices) -> Doubles:
            own = fit(train)
            return class_scores(own, own.embed(x[test]), own.embed(x[train]), labels[train], count)

        held_out = HeldOut.of(targets, prepared.folds(), score, runtime.local().stream)
        space = fit(np.arange(len(x)))
    model = partial(
        MetricModel, reduction=reduction, space=space, gallery=space.embed(x), labels=labels
    )
    return Learned(model, held_out)
