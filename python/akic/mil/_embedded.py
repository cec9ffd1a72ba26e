"""Learners that turn each bag into one vector, for an ensemble of ordinary SVMs."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from akic._arrays import Doubles, Floats, Indices
from akic._records import Count, Positive, checked, generator, seed_of
from akic.encoding import fisher_vector
from akic.encoding.encoders import Gaussians
from akic.mil._bags import BagClassifier, Bags, Scaling
from akic.mil._ensemble import Ensemble
from akic.vocabulary import fit_pca
from akic.vocabulary.kmeans import random_centres, run_kmeans


class _Embedding(BagClassifier):
    C: float
    random_state: Any
    vote: ClassVar[bool]

    @abstractmethod
    def _learn_words(self, x: Floats, rng: np.random.Generator) -> None: ...

    @abstractmethod
    def _vectors(self, bags: Bags) -> list[Floats]:
        """Return the bags' vectors for each member of the ensemble."""

    def _fit(self, bags: Bags, labels: Indices) -> None:
        cost = checked("C", self.C, Positive)
        self._learn_words(bags.x.astype(np.float32), generator("words", seed_of(self.random_state)))
        parts = self._vectors(bags)
        widths, classes = [part.shape[1] for part in parts], len(self.classes_)
        self.ensemble_ = Ensemble.fit(
            np.hstack(parts), widths, labels, classes, cost, vote=self.vote
        )

    def _scores(self, bags: Bags) -> Doubles:
        return self.ensemble_.scores(np.hstack(self._vectors(bags)))


def _counts(name: str, values: int | Sequence[int]) -> list[int]:
    return [checked(name, value, Count) for value in np.ravel(values).tolist() or [0]]


class CCE(_Embedding):
    """A bag is the set of k-means clusters that it touches (Zhou and Zhang, 2007).

    Parameters
    ----------
    n_clusters : ints
        Each gives one RBF SVM, and they vote.
    C : float
    scaling : as in `APR`
    random_state : int, RandomState or None
    """

    vote = True

    def __init__(
        self,
        n_clusters: Sequence[int] = (16, 32, 64, 128, 256),
        *,
        C: float = 10.0,
        scaling: Scaling = "standard",
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.C = C
        self.scaling = scaling
        self.random_state = random_state

    def _learn_words(self, x: Floats, rng: np.random.Generator) -> None:
        most = max(2, len(x) // 2)
        sizes = sorted({min(size, most) for size in _counts("n_clusters", self.n_clusters)})
        self.codebooks_ = [
            run_kmeans(x, random_centres(x, size, rng), max_iter=20, least_shift=0)[0]
            for size in sizes
        ]

    def _vectors(self, bags: Bags) -> list[Floats]:
        x, parts = bags.x.astype(np.float32), []
        for codebook in self.codebooks_:
            parts.append(np.zeros((len(bags), len(codebook.centres)), np.float32))
            parts[-1][bags.owners, codebook.nearest(x).labels] = 1
        return parts


class MiFV(_Embedding):
    """A bag is the Fisher vector of its instances (Wei, Wu and Zhou, 2014).

    Parameters
    ----------
    n_components : ints
        Each gives one mixture and one RBF kernel, and an SVM takes their mean.
    dimensions : int, optional
        First reduce the instances to so many by PCA.
    C : float
    scaling : as in `APR`
    random_state : int, RandomState or None
    """

    vote = False

    def __init__(
        self,
        n_components: Sequence[int] = (1, 2, 4),
        *,
        dimensions: int | None = None,
        C: float = 10.0,
        scaling: Scaling = "standard",
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.dimensions = dimensions
        self.C = C
        self.scaling = scaling
        self.random_state = random_state

    def _reduced(self, x: Any) -> Floats:
        return self.projection_.transform(x) if self.projection_ else np.asarray(x, np.float32)

    def _learn_words(self, x: Floats, rng: np.random.Generator) -> None:
        self.projection_ = None if self.dimensions is None else fit_pca(x, self.dimensions)
        rows = self._reduced(x)
        self.mixtures_ = [
            Gaussians(size).fit(rows, rng) for size in _counts("n_components", self.n_components)
        ]

    def _vectors(self, bags: Bags) -> list[Floats]:
        each = np.split(self._reduced(bags.x), bags.starts[1:])
        return [
            np.array([fisher_vector(bag, mixture) for bag in each]) for mixture in self.mixtures_
        ]
