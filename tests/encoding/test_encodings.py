from types import SimpleNamespace

import numpy as np
import pytest
import sklearn.cluster
import sklearn.mixture
from hypothesis import given
from hypothesis import strategies as st

import akic
import reference
from akic.encoding import Fisher, Mean, SuperVector, bag_of_words, fisher_vector, super_vector, vlad
from akic.encoding.regions import Cells
from akic.vocabulary import Codebook, GaussianMixture, KMeans, Mixture
from akic.vocabulary.pooling import UNPOOLED, Pooling
from samples import awkward_copies

counts, dimensions, sizes = st.integers(1, 150), st.integers(1, 35), st.integers(1, 90)


def random_mixture(rng, size, dimension):
    return (
        rng.dirichlet(np.full(size, 5)),
        rng.normal(size=(size, dimension)),
        rng.uniform(0.5, 2, (size, dimension)),
    )


@given(counts, dimensions, sizes)
def test_the_fisher_vector_matches_the_reference(n, dimension, size):
    rng = np.random.default_rng([n, size])
    model, rows = (
        random_mixture(rng, size, dimension),
        rng.normal(size=(n, dimension)).astype(np.float32),
    )
    found = fisher_vector(
        rows, Mixture(*model), root=False, l2=False, weight_terms=True, min_posterior=1e-12
    )
    np.testing.assert_allclose(found, reference.fisher_vector(rows, *model), atol=1e-4, rtol=1e-4)


def test_normalisations_come_in_order(rng):
    gmm, rows = Mixture(*random_mixture(rng, 5, 7)), rng.normal(size=(60, 7))
    rooted = reference.signed_root(fisher_vector(rows, gmm, root=False, l2=False))
    np.testing.assert_allclose(fisher_vector(rows, gmm), reference.unit(rooted), atol=1e-6)
    blocks = rooted.reshape(2, 5, 7)
    each = blocks / np.sqrt(5 * np.square(blocks).sum(axis=(0, 2), keepdims=True))
    np.testing.assert_allclose(
        fisher_vector(rows, gmm, per_component=True), each.ravel(), atol=1e-6
    )


@pytest.mark.parametrize(("min_posterior", "least"), [(1e-4, 0.9995), (1e-2, 0.99)])
def test_skipping_small_posteriors_changes_little_on_real_descriptors(
    photograph, min_posterior, least
):
    rows = akic.features.dense_sift(photograph, root=True).descriptors
    rows = akic.vocabulary.fit_pca(rows, 32).transform(rows)
    gmm = GaussianMixture(64, max_iter=10).fit(rows[::2])
    exact = reference.fisher_vector(rows[1::2], gmm.weights_, gmm.means_, gmm.covariances_)[:-63]
    found = fisher_vector(rows[1::2], gmm, min_posterior=min_posterior)
    assert found @ reference.unit(reference.signed_root(exact)) > least


@given(counts, dimensions, st.integers(1, 300), st.sampled_from([1, 2, 5, 20]))
def test_encodings_on_centres_match_the_reference(n, dimension, size, neighbours):
    rng = np.random.default_rng([n, size])
    rows, centres = (rng.normal(size=(count, dimension)).astype(np.float32) for count in (n, size))
    codebook = Codebook(centres, distortion=40.0)
    g = reference.shares(rows, centres, neighbours, SuperVector.softness * 40)
    found = super_vector(rows, codebook, neighbors=neighbours, s=0.7)
    np.testing.assert_allclose(found, reference.super_vector(rows, centres, g, 0.7), atol=1e-5)
    np.testing.assert_allclose(
        bag_of_words(rows, codebook, neighbors=neighbours), g.mean(axis=0), atol=1e-5
    )
    residuals = g.T @ rows - g.sum(axis=0)[:, None] * centres
    found = vlad(rows, codebook, neighbors=neighbours, root=False)
    np.testing.assert_allclose(found, reference.unit(residuals.ravel()), atol=1e-5)


def test_equally_near_centres_go_by_index():
    codebook = Codebook(np.ones((200, 3), np.float32))
    assert np.flatnonzero(bag_of_words(np.zeros((4, 3)), codebook, neighbors=3)).tolist() == [
        0,
        1,
        2,
    ]


def test_scikit_learn_s_vocabularies_are_accepted(rng):
    rows = rng.normal(size=(300, 5))
    gmm = sklearn.mixture.GaussianMixture(4, covariance_type="diag", random_state=0).fit(rows)
    np.testing.assert_allclose(
        bag_of_words(rows, gmm), gmm.predict_proba(rows).mean(axis=0), atol=1e-4
    )
    kmeans = sklearn.cluster.KMeans(6, random_state=0).fit(rows)
    np.testing.assert_allclose(
        bag_of_words(rows, kmeans), np.bincount(kmeans.labels_) / 300, atol=1e-6
    )
    with pytest.raises(akic.InputError, match="diag"):
        fisher_vector(rows, SimpleNamespace(covariance_type="full", covariances_=None))


@pytest.mark.parametrize(
    ("encode", "learner"),
    [
        (fisher_vector, GaussianMixture),
        (super_vector, KMeans),
        (vlad, KMeans),
        (bag_of_words, KMeans),
    ],
)
def test_layouts_empty_sets_and_bad_input(encode, learner, rng):
    rows = rng.integers(0, 256, (400, 6)).astype(np.uint8)
    vocabulary = learner(12).fit(rows)
    expected = encode(rows.astype(np.float32), vocabulary)
    for copy in (*awkward_copies(rows), rows.astype(float)):
        np.testing.assert_array_equal(encode(copy, vocabulary), expected)
    np.testing.assert_array_equal(encode(rows[:0], vocabulary), np.zeros_like(expected))
    with pytest.raises(akic.InputError, match="6 columns"):
        encode(rows[:, :5], vocabulary)
    for value in (np.nan, np.inf):
        with pytest.raises(akic.InputError, match="NaN"):
            encode(np.vstack([rows, np.full((1, 6), value)]), vocabulary)
    with pytest.raises(akic.InputError, match="fitted"):
        encode(rows, learner(12))


@pytest.mark.parametrize("layout", ["whole", "stripes", "quadrants"])
@pytest.mark.parametrize("encoder", [Fisher(4), SuperVector(9, 3), Mean()])
def test_cells_add_up_to_each_region_s_own_encoding(encoder, layout, rng):
    rows, places = rng.normal(size=(300, 5)).astype(np.float32), rng.random((300, 2), np.float32)
    vocabulary = encoder.words and encoder.words.fit(rows, rng)
    cells = Cells.of(["stripes", "quadrants"])
    # A weight of 2 must count like two copies.
    copies = rng.integers(1, 3, 300)
    pooling = Pooling(len(cells), cells.containing(places), copies.astype(np.float32))
    found = encoder.vectors(
        vocabulary, encoder.sums(vocabulary, rows, pooling), cells.regions(layout)
    )
    x, y = places.T
    region = {"whole": 0 * y, "stripes": y * 3 // 1, "quadrants": 2 * (y * 2 // 1) + x * 2 // 1}[
        layout
    ]
    for number, vector in enumerate(found):
        own = np.repeat(rows, copies * (region == number), axis=0)
        expected = encoder.vectors(
            vocabulary, encoder.sums(vocabulary, own, UNPOOLED), np.ones((1, 1))
        )
        np.testing.assert_allclose(vector, expected[0], atol=2e-4)


@given(counts, dimensions, sizes)
def test_the_standardised_fisher_vector_matches_the_reference(n, dimension, size):
    rng = np.random.default_rng([n, size])
    model, rows = random_mixture(rng, size, dimension), rng.normal(size=(n, dimension))
    encoder, gmm = Fisher(size, min_posterior=1e-12, standardised=True), Mixture(*model)
    sums = encoder.sums(gmm, rows.astype(np.float32), UNPOOLED)
    share = reference.posteriors(rows, *model)[0].mean(axis=0) / model[0]
    plain = reference.fisher_vector(rows, *model)[: 2 * size * dimension]
    expected = (plain.reshape(2, size, -1) / np.sqrt(share + 0.005)[:, None]).ravel()
    found = encoder.vectors(gmm, sums, np.ones((1, 1)))[0]
    np.testing.assert_allclose(found, expected / np.abs(expected).sum(), atol=1e-5, rtol=1e-3)


def test_a_setting_that_is_no_number_is_refused_by_name(rng):
    rows = rng.normal(size=(50, 3))
    with pytest.raises(akic.InputError, match="min_posterior"):
        fisher_vector(rows, GaussianMixture(2).fit(rows), min_posterior=[0.1])
