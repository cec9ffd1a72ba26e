import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.metrics import pairwise

import akic
import reference
from akic._native import core
from akic.kernels import pairwise_distances, pairwise_kernels
from samples import awkward_copies

METRICS = ["l1", "sqeuclidean", "cosine", "chi2"]


@pytest.mark.parametrize("metric", METRICS)
@given(st.integers(1, 150), st.integers(1, 40), st.integers(1, 70))
@example(530, 131, 9)
@example(5, 7, 4099)
def test_floats_match_the_reference(metric, m, n, width):
    rng = np.random.default_rng([m, n])
    x, y = (rng.random((rows, width), np.float32) + 0.001 for rows in (m, n))
    if metric == "chi2":
        x[x < 0.4], y[y < 0.4] = 0, 0
    # Squared distances are differences of sums near the width.
    limits = {"rtol": 5e-5, "atol": 1e-6 * width if metric in ("sqeuclidean", "cosine") else 0}
    np.testing.assert_allclose(
        pairwise_distances(x, y, metric=metric), reference.distances(x, y, metric), **limits
    )
    square = pairwise_distances(x, metric=metric)
    np.testing.assert_allclose(square, reference.distances(x, x, metric), **limits)
    assert not square.diagonal().any()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@given(st.integers(1, 150), st.integers(1, 40), st.integers(1, 140))
@example(530, 131, 9)
@example(5, 7, 140_003)
def test_l1_of_bytes_is_exact(dtype, m, n, width):
    rng = np.random.default_rng([m, n])
    x, y = (rng.integers(0, 256, (rows, width)).astype(dtype) for rows in (m, n))
    np.testing.assert_array_equal(pairwise_distances(x, y), reference.distances(x, y, "l1"))
    np.testing.assert_array_equal(pairwise_distances(x), reference.distances(x, x, "l1"))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
@pytest.mark.parametrize(
    ("m", "n", "width"), [(1, 1, 1), (9, 3, 4099), (530, 261, 9), (5, 37, 140_003), (33, 17, 63)]
)
def test_products_of_bytes_lose_nothing_before_the_last_rounding(dtype, metric, m, n, width, rng):
    x, y = (rng.integers(0, 256, (rows, width)).astype(dtype) for rows in (m, n))
    x[0], y[0] = np.iinfo(dtype).max, np.iinfo(dtype).min or 255  # The largest products.
    expected = reference.distances(x, y, metric)
    np.testing.assert_allclose(pairwise_distances(x, y, metric=metric), expected, 1e-7, 1e-12)
    square = reference.distances(y, y, metric)
    np.testing.assert_allclose(pairwise_distances(y, metric=metric), square, 1e-7, 1e-12)
    np.testing.assert_allclose(pairwise_kernels(x, y), x.astype(float) @ y.T, 1e-4, 0.1 * width)


@pytest.mark.parametrize("metric", ["l1", "chi2"])
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_nearly_equal_rows_keep_their_digits(metric, scale, rng):
    x = (scale * rng.random((9, 700))).astype(np.float32)
    y = x * (1 + 1e-4 * rng.random(x.shape, np.float32))
    np.testing.assert_allclose(
        pairwise_distances(x, y, metric=metric), reference.distances(x, y, metric), rtol=1e-4
    )


@pytest.mark.parametrize("metric", ["l1", "sqeuclidean"])
def test_rows_far_from_the_origin_keep_their_digits(metric, rng):
    x = (1e4 + rng.normal(size=(20, 50))).astype(np.float32)
    np.testing.assert_allclose(
        pairwise_distances(x, metric=metric), reference.distances(x, x, metric), rtol=1e-4
    )


@pytest.mark.parametrize("metric", METRICS)
def test_layouts_types_and_threads_change_nothing(metric, rng):
    x = rng.integers(0, 128, (150, 61)).astype(np.uint8)
    with akic.using_threads(1):
        expected = pairwise_distances(x.astype(np.float32), metric=metric)
    np.testing.assert_array_equal(pairwise_distances(x.astype(np.float32), metric=metric), expected)
    for copy in (*awkward_copies(x), x.astype(float), x.astype(np.int8)):
        np.testing.assert_allclose(
            pairwise_distances(copy, x, metric=metric), expected, rtol=1e-4, atol=1e-6
        )
    assert pairwise_distances(x[:0], x, metric=metric).shape == (0, 150)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("rows", [1, 9])
def test_values_that_are_not_finite_are_refused(metric, value, rows, rng):
    good, bad = rng.random((9, 20)), rng.random((rows, 20))
    bad[-1, 17] = value
    for pair in ((good, bad), (bad, good), (bad, None)):
        with pytest.raises(akic.InputError, match=r"NaN|negative"):
            pairwise_distances(*pair, metric=metric)


def test_other_bad_input_is_refused_with_its_cause():
    with pytest.raises(akic.InputError, match="negative"):
        pairwise_distances([[1, -1]], metric="chi2")
    with pytest.raises(akic.InputError, match="2 columns"):
        pairwise_distances([[1, 1]], [[1, 1, 1]])
    with pytest.raises(akic.InputError, match="metric"):
        pairwise_distances([[1, 1]], metric="l3")
    assert pairwise_distances([[-0.0, 1]], [[0, 3]], metric="chi2") == 2


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf", "exponential"])
def test_kernels_match_scikit_learn(kernel, rng):
    x, y = rng.normal(size=(7, 5)), rng.normal(size=(9, 5))
    expected = pairwise.pairwise_kernels(
        x, y, metric="laplacian" if kernel == "exponential" else kernel
    )
    np.testing.assert_allclose(pairwise_kernels(x, y, kernel=kernel), expected, rtol=1e-5)


def test_quantising_rounds_and_clips(rng):
    values, out = rng.normal(0, 8, (3, 77)).astype(np.float32), np.empty((3, 77), np.int8)
    core.quantise(values, 0.125, out)
    np.testing.assert_array_equal(out, np.clip(np.rint(values * 8), -127, 127))
