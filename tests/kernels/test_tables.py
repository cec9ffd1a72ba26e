import numpy as np
import pytest

import akic
import reference
from akic.kernels.additive import Basis, interpolated_sums, weighted_sums


@pytest.mark.parametrize("classes", [1, 9, 20, 53])
def test_a_table_approximates_its_sum_of_distances(classes, rng):
    train, test = (rng.normal(0, 16, (n, 4201)).round().astype(np.int8) for n in (70, 33))
    coefficients = rng.normal(size=(70, classes)).astype(np.float32)
    coefficients -= coefficients.mean(axis=0)
    exact = reference.distances(test, train, "l1") @ coefficients
    errors = [
        (Basis(train, knots).tabulate(train, coefficients).scores(test) - exact).std()
        for knots in (6, 24)
    ]
    assert errors[0] < 0.25 * exact.std() and errors[1] < errors[0] / 2.5


@pytest.mark.parametrize("share", [0, 0.03, 0.3, 1])
@pytest.mark.parametrize(("n", "classes", "knots"), [(1, 1, 1), (700, 150, 6), (90, 37, 25)])
def test_sparse_and_dense_coefficients_are_summed_alike(n, classes, knots, share, rng):
    vectors, basis = rng.integers(0, 256, (n, 71), np.uint8), rng.normal(size=(knots, 256))
    coefficients = rng.normal(size=(n, classes)) * (rng.random((n, classes)) < share)
    sums = weighted_sums(vectors.view(np.int8), coefficients.astype(np.float32), basis)
    np.testing.assert_allclose(sums, basis[:, vectors].transpose(2, 0, 1) @ coefficients, atol=2e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
@pytest.mark.parametrize(("n", "width", "classes"), [(3, 1, 1), (530, 70, 150), (9, 1100, 21)])
def test_scores_interpolate_whatever_the_batch_and_the_threads(n, width, classes, dtype, rng):
    knots = np.array([-60, -20, -5, 0, 5, 20, 60], np.int8)
    vectors = rng.laplace(0, 20, (n, width)).clip(-128, 127).astype(np.int8)
    entries = rng.uniform(-127, 127, (width, 6, classes)).astype(dtype)
    hats = np.dstack([np.interp(vectors, knots, peak) for peak in np.delete(np.eye(7), 3, axis=0)])
    scores = interpolated_sums(vectors, knots, entries)
    np.testing.assert_allclose(scores, np.tensordot(hats, entries), atol=0.02)
    with akic.using_threads(3):
        np.testing.assert_array_equal(interpolated_sums(vectors[-1:], knots, entries), scores[-1:])
