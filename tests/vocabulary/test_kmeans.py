import pickle

import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

import akic
from akic.channels import Custom, Dense
from akic.channels.context import ImageContext
from akic.channels.description import Describer, DescriptorSpec
from akic.vocabulary import Codebook, KMeans, fit_pca
from samples import awkward_copies


def assert_nearest(rows, centres):
    rows, centres = rows.astype(np.float32), centres.astype(np.float32)
    found, squared = Codebook(centres).nearest(rows), cdist(rows, centres, "sqeuclidean")
    np.testing.assert_allclose(
        squared[np.arange(len(rows)), found.labels], squared.min(axis=1), rtol=1e-5
    )
    np.testing.assert_allclose(found.distances, squared.min(axis=1), rtol=1e-5)


@given(st.integers(1, 300), st.integers(1, 140), st.integers(1, 200))
def test_the_8_bit_first_pass_keeps_the_nearest_centre(n, dimension, count):
    rng = np.random.default_rng([n, dimension])
    assert_nearest(rng.normal(size=(n, dimension)), rng.normal(size=(count, dimension)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: 1000 + rng.normal(size=(n, 20)),
        lambda rng, n: 1e-12 * rng.normal(size=(n, 20)),
        lambda rng, n: rng.normal(size=(n, 40)) * np.logspace(3, -3, 40),
        lambda rng, n: rng.integers(0, 2, (n, 128)),
        lambda rng, n: rng.random((n, 1)) * np.ones(256),
        lambda rng, n: rng.standard_cauchy((n, 30)),
        lambda rng, n: rng.normal(size=(n, 3000)),
    ],
    ids=["offset", "minute", "uneven", "binary", "collinear", "outliers", "wide"],
)
def test_the_first_pass_holds_on_awkward_distributions(draw, rng):
    assert_nearest(draw(rng, 500), draw(rng, 150))


@pytest.mark.parametrize("spread", [0.02, 0.3, 10], ids=["narrow", "telling", "too wide to pay"])
def test_the_columns_that_a_sketch_lumps_still_decide(spread, rng):
    weak = rng.permutation(45) >= 6
    centres = 7 + rng.normal(size=(301, 45)) * np.where(weak, 0.09, 1)
    centres[150:, ~weak] = centres[:151, ~weak]
    assert_nearest(7 + rng.normal(size=(700, 45)) * np.where(weak, spread, 1), centres)


def test_the_first_pass_holds_on_real_descriptors(photograph):
    rows = akic.features.dense_sift(photograph, root=True).descriptors
    assert_nearest(rows, KMeans(300, init="random", max_iter=3).fit(rows).cluster_centers_)


def test_agrees_with_scikit_learn_from_the_same_start(rng):
    rows = rng.normal(size=(3000, 17)).astype(np.float32)
    ours = KMeans(33, init=rows[:33], max_iter=5, tol=0).fit(rows)
    theirs = sklearn.cluster.KMeans(33, init=rows[:33], max_iter=5, tol=0).fit(rows.astype(float))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-5)
    assert (ours.n_iter_, ours.inertia_) == (5, pytest.approx(theirs.inertia_, rel=1e-6))
    np.testing.assert_array_equal(ours.predict(rows), theirs.labels_)


def test_the_default_start_finds_separate_clusters(rng):
    centres = 20 * rng.normal(size=(12, 5))
    found = KMeans(12).fit(np.repeat(centres, 40, axis=0) + rng.normal(size=(480, 5)))
    assert cdist(centres, found.cluster_centers_).min(axis=1).max() < 1


def test_an_emptied_cluster_is_reseeded(rng):
    rows = rng.normal(size=(200, 2))
    assert len(set(KMeans(3, init=[[0, 0], [1, 1], [99, 99]]).fit(rows).labels_)) == 3


def test_layouts_threads_cloning_and_pickling_change_nothing(rng):
    rows = rng.integers(0, 256, (9000, 9)).astype(np.uint8)
    with akic.using_threads(1):
        model = KMeans(20, max_iter=4).fit(rows.astype(np.float32))
    for copy in awkward_copies(rows):
        np.testing.assert_array_equal(
            clone(model).fit(copy).cluster_centers_, model.cluster_centers_
        )
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(rows), model.labels_)


@pytest.mark.parametrize("estimator", [KMeans, akic.vocabulary.GaussianMixture])
@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.ones((2, 4)), "fewer than"),
        (np.full((9, 4), np.inf), "infinity"),
        (np.ones(9), "shape"),
        ([["a"]], "numbers"),
    ],
)
def test_bad_input_is_refused_with_its_cause(estimator, rows, cause):
    with pytest.raises(akic.InputError, match=cause):
        estimator(3).fit(rows)


@pytest.mark.parametrize("shape", [(500, 12), (12, 500)])
def test_pca_matches_the_singular_vectors(shape, rng):
    rows = 5 + rng.normal(size=shape) * np.linspace(3, 1, shape[1])
    components = fit_pca(rows, 4).components
    expected = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False).Vh[:4]
    np.testing.assert_allclose(np.abs(expected @ components), np.eye(4), atol=1e-3)
    assert (components.max(axis=0) == np.abs(components).max(axis=0)).all()


def test_pca_leaves_out_directions_without_variance(rng):
    assert fit_pca(np.tile(rng.random((100, 3)), 4), 10).components.shape == (12, 3)


@pytest.mark.parametrize(
    ("n", "depth", "width"), [(0, 3, 2), (1, 1, 1), (13, 128, 64), (7, 59, 33), (37, 78, 97)]
)
def test_projection_is_a_product(n, depth, width, rng):
    rows, basis = (rng.random(shape, np.float32) for shape in ((n, depth), (depth, width)))
    describer = Describer(DescriptorSpec(Custom("own"), Dense(), width, located=False), basis)
    found = describer.describe(ImageContext(np.zeros((4, 4), np.float32), {"own": lambda _: rows}))
    # Both factors are rounded to 16 bits.
    np.testing.assert_allclose(found.rows, rows.astype(float) @ basis, rtol=2e-4)
