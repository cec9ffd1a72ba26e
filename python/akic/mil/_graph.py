"""A kernel between whole bags."""

from typing import Any, ClassVar

import numpy as np

from akic._arrays import Doubles, Indices
from akic._records import NonNegative, Positive, checked
from akic._runtime import batches
from akic.kernels.distances import pairwise_distances
from akic.mil._bags import Auto, BagClassifier, Bags, Scaling
from akic.mil._ensemble import OneVsOne, inverse_spread, rbf_kernel

_VALUES_PER_BLOCK = 2**20


class MiGraph(BagClassifier):
    """An SVM on the mean RBF kernel between two bags' instances (Zhou, Sun and Li, 2009).

    Instances that are alike within their bag share one instance's weight.

    Parameters
    ----------
    C : float
    gamma : float or "auto"
        In units of 1 over the mean squared distance between instances.
    alike : float
        The squared distance, in units of that mean, up to which instances are alike.
    scaling : as in `APR`
    """

    candidates: ClassVar[dict[str, list[Any]]] = {"gamma": [4, 1], "scaling": ["range", "standard"]}

    def __init__(
        self,
        C: float = 100.0,
        *,
        gamma: float | Auto = "auto",
        alike: float = 0.25,
        scaling: Scaling | Auto = "auto",
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.alike = alike
        self.scaling = scaling

    def _weights(self, bags: Bags) -> Doubles:
        """Return weights that give each bag a length of 1 in kernel space."""
        parts = []
        for bag in bags.split():
            squared = pairwise_distances(bag, metric="sqeuclidean") * self._unit
            shares = 1 / (squared <= self.alike).sum(axis=1)
            parts.append(shares / np.sqrt(shares @ np.exp(-self._gamma * squared) @ shares))
        return np.concatenate(parts)

    def _kernel(self, bags: Bags, weights: Doubles) -> Doubles:
        x, known = bags.x.astype(np.float32), self._bags.x.astype(np.float32)
        kernel = np.zeros((len(bags), len(self._bags)))
        for part in batches(len(x), _VALUES_PER_BLOCK // len(known)):
            block = rbf_kernel(x[part], known, self._gamma * self._unit) * self._shares
            to_bags = np.add.reduceat(block, self._bags.starts, axis=1)
            np.add.at(kernel, bags.owners[part], to_bags * weights[part, None])
        return kernel

    def _fit(self, bags: Bags, labels: Indices) -> None:
        self._gamma = checked("gamma", self.settings_["gamma"], Positive)
        cost = checked("C", self.C, Positive)
        checked("alike", self.alike, NonNegative)
        self._bags, self._unit = bags, inverse_spread(bags.x)
        self._shares = self._weights(bags).astype(np.float32)
        kernel = self._kernel(bags, self._shares.astype(np.float64))
        self.one_vs_one_ = OneVsOne.fit(kernel, labels, len(self.classes_), cost)

    def _scores(self, bags: Bags) -> Doubles:
        return self.one_vs_one_.margins(self._kernel(bags, self._weights(bags)))
