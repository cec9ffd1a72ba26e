"""Encodings of one set of descriptors, against akic's or scikit-learn's fitted vocabularies."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, Floats, as_matrix, require_finite
from akic._errors import InputError
from akic._records import Fraction, checked
from akic.encoding.encoders import BagOfWords, Encoder, Fisher, SuperVector, Vlad
from akic.vocabulary.kmeans import Codebook
from akic.vocabulary.mixture import Mixture
from akic.vocabulary.pooling import UNPOOLED

# A few descriptors take less time to encode than these would to make, or `min` to start.
_WHOLE, _fisher = np.ones((1, 1)), lru_cache(maxsize=16)(Fisher)


def _least(values: Array) -> float:
    return float(values.item(values.argmin()))


def _as_mixture(gmm: Any) -> Mixture:
    if isinstance(gmm, Mixture):
        return gmm
    if not hasattr(gmm, "covariances_") or getattr(gmm, "covariance_type", "diag") != "diag":
        raise InputError("gmm must be a fitted Gaussian mixture with covariance_type='diag'")
    means = as_matrix(gmm.means_, "gmm.means_", np.float64)
    variances = as_matrix(gmm.covariances_, "gmm.covariances_", np.float64, columns=means.shape[1])
    weights = as_matrix([gmm.weights_], "gmm.weights_", np.float64, columns=len(means))[0]
    if len(variances) != len(means) or _least(variances) <= 0 or _least(weights) < 0:
        raise InputError("gmm needs a weight and positive variances for each of its means")
    return Mixture(weights, means, variances)


def _as_codebook(kmeans: Any) -> Codebook:
    if isinstance(kmeans, Codebook):
        return kmeans
    if not all(hasattr(kmeans, name) for name in ("cluster_centers_", "inertia_", "labels_")):
        raise InputError("kmeans must be a fitted KMeans, from akic or scikit-learn")
    centres = as_matrix(kmeans.cluster_centers_, "kmeans.cluster_centers_")
    return Codebook(centres, kmeans.inertia_ / len(kmeans.labels_))


def _encode(encoder: Encoder, vocabulary: Mixture | Codebook, descriptors: ArrayLike) -> Floats:
    words = vocabulary.means if isinstance(vocabulary, Mixture) else vocabulary.centres
    # NaN reaches any sums of residuals, which are far quicker to check than the descriptors.
    rows = as_matrix(
        descriptors, "descriptors", columns=words.shape[1], finite=not encoder.in_bytes
    )
    sums = encoder.sums(vocabulary, rows, UNPOOLED)
    require_finite(sums, "descriptors")
    return np.asarray(encoder.vectors(vocabulary, sums, _WHOLE)[0])


def fisher_vector(
    descriptors: ArrayLike,
    gmm: Any,
    *,
    root: bool = Fisher.root,
    per_component: bool = False,
    l2: bool = Fisher.l2,
    weight_terms: bool = Fisher.weight_terms,
    min_posterior: float = Fisher.min_posterior,
) -> Floats:
    """Encode descriptors as a Fisher vector (Perronnin, Sánchez and Mensink, 2010).

    With N descriptors, posteriors q, weights w and z = (x - mean) / sigma, the vector holds each
    component's ``sum q z / (N sqrt w)``, then each one's ``sum q (z^2 - 1) / (N sqrt(2 w))``.

    Parameters
    ----------
    descriptors : (N, D) array
        No descriptors give zeros.
    gmm : a fitted `GaussianMixture`, or scikit-learn's with ``covariance_type="diag"``
    root, per_component, l2 : bool
        In turn: the signed square root, L2 over each component's entries, and L2 over all.
    weight_terms : bool
        Append the K - 1 derivatives with respect to the weights.
    min_posterior : float
        Skip posteriors below this fraction of a descriptor's largest.

    Returns
    -------
    (2 K D,) float32 array, or (2 K D + K - 1,) with `weight_terms`
    """
    mixture = _as_mixture(gmm)
    flags = bool(root), bool(per_component), bool(l2), bool(weight_terms)
    least = checked("min_posterior", min_posterior, Fraction)  # The cache takes only plain values.
    encoder = _fisher(len(mixture.weights), *flags, least)
    return _encode(encoder, mixture, descriptors)


def super_vector(
    descriptors: ArrayLike,
    kmeans: Any,
    *,
    neighbors: int = SuperVector.neighbors,
    softness: float = SuperVector.softness,
    s: float = SuperVector.s,
    root: bool = False,
    per_component: bool = SuperVector.per_component,
) -> Floats:
    """Encode descriptors as an L2-normalised super-vector (Zhou et al., 2010).

    With shares g and p = sum g / N, centre c's block is ``sum g (s, x - c) / (N sqrt p)``.

    Parameters
    ----------
    descriptors : (N, D) array
    kmeans : a fitted `KMeans`, akic's or scikit-learn's
    neighbors : int
        A descriptor is shared among so many nearest centres, by ``exp(-|x - c|^2 / 2t)``.
    softness : float
        t, as a multiple of the mean squared distance from a training row to its centre.
    s : float
        The weight of each centre's share beside its residuals.
    root, per_component : bool
        Before L2: the signed square root, and L2 over each block.

    Returns
    -------
    (K (D + 1),) float32 array
    """
    codebook = _as_codebook(kmeans)
    encoder = SuperVector(len(codebook.centres), neighbors, softness, s, root, per_component)
    return _encode(encoder, codebook, descriptors)


def vlad(
    descriptors: ArrayLike,
    kmeans: Any,
    *,
    neighbors: int = Vlad.neighbors,
    root: bool = Vlad.root,
    per_component: bool = False,
) -> Floats:
    """Encode descriptors as each centre's summed residuals, L2-normalised (Jégou et al., 2010).

    Parameters
    ----------
    descriptors : (N, D) array
    kmeans, neighbors, root, per_component
        As in `super_vector`.

    Returns
    -------
    (K D,) float32 array
    """
    encoder = Vlad(neighbors=neighbors, root=root, per_component=per_component)
    return _encode(encoder, _as_codebook(kmeans), descriptors)


def bag_of_words(
    descriptors: ArrayLike, vocabulary: Any, *, neighbors: int = BagOfWords.neighbors
) -> Floats:
    """Return each word's share of the descriptors.

    Parameters
    ----------
    descriptors : (N, D) array
    vocabulary : a fitted `KMeans` or `GaussianMixture`, akic's or scikit-learn's
        With a mixture, a descriptor is shared by its posteriors.
    neighbors : int
        With k-means, a descriptor is shared among so many centres, as in `super_vector`.

    Returns
    -------
    (K,) float32 array
    """
    soft = isinstance(vocabulary, Mixture) or hasattr(vocabulary, "means_")
    words = _as_mixture(vocabulary) if soft else _as_codebook(vocabulary)
    return _encode(BagOfWords(neighbors=neighbors, posteriors=soft), words, descriptors)
