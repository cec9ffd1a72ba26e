"""The fitted image classifier that compares images by a learned distance."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from akic._arrays import Array, Doubles, Indices
from akic.metric_learning._space import Space
from akic.pipeline.model import ImageModel
from akic.pipeline.reduction import Reduction

_NEIGHBOURS = 3


def class_scores(
    space: Space, u: Doubles, gallery: Doubles, labels: Indices, classes: int
) -> Doubles:
    """Score each class by minus the mean distance to its nearest samples, relative to the best."""
    distances = np.full((len(u), classes), np.inf)
    for label in np.unique(labels):
        _, own = space.nearest(u, gallery[labels == label], _NEIGHBOURS)
        distances[:, label] = own.mean(axis=1)
    nearest = distances.min(axis=1, keepdims=True)
    return np.asarray(np.maximum(1 - 10 * (distances - nearest) / (nearest + 1e-9), -30))


class MetricModel(ImageModel, tag="MetricModel"):
    reduction: Reduction
    space: Space
    gallery: Doubles
    """The embedded training images."""
    labels: Indices

    system: ClassVar[str] = "metric_learning"
    estimator: ClassVar[str] = "metric_learning.MetricClassifier"

    def embed(self, vectors: Sequence[Array]) -> Doubles:
        return self.space.embed(self.reduction.apply(vectors).astype(np.float64))

    def score_vectors(self, vectors: Sequence[Array]) -> Doubles:
        u = self.embed(vectors)
        return class_scores(self.space, u, self.gallery, self.labels, len(self.classes))
