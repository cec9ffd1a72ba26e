from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pytest

from akic.metric_learning import Space
from akic.metric_learning._descent import Problem, rivals_of, target_neighbours

CURVED = ["elliptic", "hyperbolic"]


def plain(geometry, n=2, k=2.0):
    return Space(np.zeros(n), np.eye(n), np.eye(n + (geometry != "flat")), geometry, k)


def bent(geometry, rng, n=4):
    space = plain(geometry, n, 12.0)
    return replace(space, matrix=space.matrix + 0.05 * rng.normal(size=space.matrix.shape))


@pytest.mark.parametrize(
    ("geometry", "expected"), [("elliptic", 1.287002217586569), ("hyperbolic", 1.590730922447811)]
)
def test_known_distances(geometry, expected):
    x, y = np.eye(2)[:1], np.eye(2)[1:]
    assert plain(geometry).paired(x, y) == pytest.approx([expected], abs=1e-14)
    assert plain(geometry).distances(x, y)[0] == pytest.approx([expected], abs=1e-14)


@pytest.mark.parametrize("geometry", ["flat", *CURVED])
def test_the_metric_axioms_hold(geometry, rng):
    x = rng.normal(size=(40, 4))
    d = bent(geometry, rng).distances(x, x)
    assert (d.diagonal() == 0).all() and (d + np.eye(40) > 0).all()
    np.testing.assert_allclose(d, d.T, atol=1e-11)
    assert (d[:, None] <= d[:, :, None] + d + 1e-11).all()


@pytest.mark.parametrize("geometry", CURVED)
def test_the_error_against_the_flat_distance_falls_with_the_square_of_the_radius(geometry, rng):
    x, y = rng.normal(size=(2, 20, 3))
    flat = np.linalg.norm(x - y, axis=1)
    errors = [np.abs(plain(geometry, 3, k).paired(x, y) / flat - 1).max() for k in (1e2, 1e3)]
    assert errors[0] < 1e-3 and errors[0] / errors[1] == pytest.approx(100, rel=0.01)


@pytest.mark.parametrize("geometry", CURVED)
@pytest.mark.parametrize("gap", [1e-5, 1e-8, 1e-12])
def test_near_identical_points_keep_their_digits(geometry, gap):
    x = np.array([[0.3, -0.7]])
    y, sign = x + gap * np.array([1.0, 2.0]), 1 if geometry == "elliptic" else -1
    with localcontext(prec=80):
        a, b = ([*map(Decimal, p[0])] for p in (x, y))
        ab, aa, bb = (p[0] * q[0] + p[1] * q[1] + 4 * sign for p, q in ((a, b), (a, a), (b, b)))
        sine = abs(1 - ab * ab / (aa * bb)).sqrt()  # So small an angle is its own sine.
    assert plain(geometry).distances(x, y)[0, 0] == pytest.approx(2 * float(sine), rel=1e-9)


def test_points_outside_the_hyperbolic_domain_are_clipped_and_reported():
    x, space = np.array([[0.0, 0.0], [1.0, 0.0], [2.0, 0.0], [1e9, -1e9]]), plain("hyperbolic")
    assert space.clipped(x).tolist() == [False, False, True, True]
    assert np.isfinite(space.distances(x, x)).all()
    assert space.paired(x[:1], x[3:]) == pytest.approx(2 * np.arctanh(0.99))


@pytest.mark.parametrize(
    ("geometry", "squared"), [("flat", True), ("flat", False), *((g, False) for g in CURVED)]
)
def test_the_loss_and_its_gradient_match_the_definition(geometry, squared, rng):
    x, labels, space = rng.normal(size=(30, 4)), np.arange(30) % 3, bent(geometry, rng)
    problem = Problem(x, labels, target_neighbours(x, labels, 3), squared=squared)

    def defined(matrix):
        d = replace(space, matrix=matrix).distances(x, x) ** (1 + squared)
        pulls = np.take_along_axis(d, problem.targets.astype(int), axis=1)
        hinges = (
            np.maximum(1 + pulls[:, :, None] - d[:, None], 0) * (labels[:, None] != labels)[:, None]
        )
        return pulls.sum() + 0.5 * hinges.sum()

    loss, gradient = problem.loss(space, space.homogeneous(x), rivals_of(x, labels, None))
    steps = 1e-6 * np.eye(space.matrix.size).reshape(-1, *space.matrix.shape)
    central = [(defined(space.matrix + h) - defined(space.matrix - h)) / 2e-6 for h in steps]
    assert loss == pytest.approx(defined(space.matrix), rel=1e-10)
    np.testing.assert_allclose(gradient.ravel(), central, atol=1e-5 * np.abs(gradient).max())
