"""Large-margin nearest neighbours, flat and curved."""

from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from akic._arrays import Array
from akic._records import seed_of
from akic.metric_learning._base import MetricLearner, as_codes
from akic.metric_learning._selection import Choice, MarginLearner

Init = Literal["auto", "covariance", "identity", "random"]


class _LargeMargin(MetricLearner):
    def _fit(
        self, learner: MarginLearner, X: ArrayLike, y: ArrayLike, views: ArrayLike | None
    ) -> Choice:
        x, labels = self._labelled(X, y)
        choice = learner.choose(x, labels)
        space, self.n_iter_ = learner.fit(x, labels, as_codes(views, "views", len(x)), choice)
        self._keep(space, x, labels)
        self.init_ = choice.start
        return choice


class EHLMNN(_LargeMargin):
    """Large-margin nearest neighbours under an elliptic or hyperbolic Mahalanobis distance.

    Parameters
    ----------
    geometry : "auto", "elliptic", "hyperbolic" or "flat"
        "auto" chooses by cross-validation on up to 1,000 samples, and prefers flat within noise.
    radius : float, optional
        The radius of curvature, in units of the samples' root-mean-square (elliptic) or largest
        (hyperbolic) distance from their mean. By default it is chosen by cross-validation.
    init : "auto", "covariance", "identity" or "random"
        The starting Mahalanobis matrix. "auto" chooses between the first two.
    n_neighbors : int
        The number of target neighbours in learning, and of votes in prediction.
    mu : float
        The weight of pushing other classes away, against pulling targets in.
    max_iter : int
        The number of trial steps.
    random_state : int, RandomState or None

    Attributes
    ----------
    geometry_, radius_, init_ : what was chosen
    space_ : Space
    classes_ : (classes,) array
    """

    def __init__(
        self,
        geometry: Literal["auto", "flat", "elliptic", "hyperbolic"] = "auto",
        *,
        radius: float | None = None,
        init: Init = "auto",
        n_neighbors: int = 3,
        mu: float = 0.5,
        max_iter: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.geometry = geometry
        self.radius = radius
        self.init = init
        self.n_neighbors = n_neighbors
        self.mu = mu
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, views: ArrayLike | None = None) -> Self:
        """Learn the distance.

        Parameters
        ----------
        X : (n, D) array
        y : (n,) array of labels
        views : (n,) array, optional
            Such as cameras. Only other views supply a sample's rivals.
        """
        shared = self.init, self.n_neighbors, self.mu, self.max_iter, seed_of(self.random_state)
        learner = MarginLearner(self.geometry, self.radius, *shared)
        _, self.geometry_, self.radius_ = self._fit(learner, X, y, views)
        return self

    def clipped(self, X: ArrayLike) -> Array:
        """Return which samples lie outside the hyperbolic domain, and are moved to its edge.

        Parameters
        ----------
        X : (m, D) array

        Returns
        -------
        (m,) array of bool
        """
        x = self._rows(X)
        return self.space_.clipped(x)


class LMNN(_LargeMargin):
    """Large-margin nearest neighbours on squared Mahalanobis distances (Weinberger and Saul, 2009).

    Parameters
    ----------
    n_neighbors, init, mu, max_iter, random_state
        As in `EHLMNN`.
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        init: Init = "auto",
        mu: float = 1.0,
        max_iter: int = 100,
        random_state: Any = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.init = init
        self.mu = mu
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, views: ArrayLike | None = None) -> Self:
        """Learn the distance.

        Parameters
        ----------
        X, y, views
            As in `EHLMNN.fit`.
        """
        shared = self.init, self.n_neighbors, self.mu, self.max_iter, seed_of(self.random_state)
        self._fit(MarginLearner("flat", None, *shared, squared=True), X, y, views)
        return self
