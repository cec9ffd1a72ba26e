import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

import akic
from akic import metric_learning as ml
from bench.metric_learning import unknown_gain
from samples import SMALL_RECIPE, labelled_textures

FROM_PAIRS = [ml.KISSME, ml.XQDA, ml.ITML, ml.Mahalanobis]
LEARNERS = [ml.EHLMNN, ml.LMNN, *FROM_PAIRS]


def noisy_classes(rng, n=240):
    """Only the first two features tell the classes apart, and the others are far larger."""
    y = np.arange(n) % 3
    return np.column_stack([4 * np.eye(3)[y, :2], np.zeros((n, 4))]) + rng.normal(size=(n, 6)) * [
        0.5,
        0.5,
        9,
        9,
        9,
        9,
    ], y


@parametrize_with_checks(
    [
        ml.EHLMNN(max_iter=5),
        ml.LMNN(max_iter=5),
        ml.ITML(n_pairs=30),
        ml.KISSME(),
        ml.XQDA(),
        ml.Mahalanobis(),
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learned_metric_ignores_noisy_features(learner, rng):
    (x, y), (z, w) = noisy_classes(rng), noisy_classes(rng)
    assert np.mean(y[cdist(z, x).argmin(axis=1)] == w) < 0.85
    assert learner().fit(x, y).score(z, w) > 0.97


def test_a_pair_svm_refuses_rows_that_do_not_pair_up(rng):
    x = rng.normal(size=(20, 3))
    with pytest.raises(akic.InputError, match="as many rows"):
        ml.PairSVM().fit(x, np.arange(20) % 4).paired_distances(x, x[:1])


@pytest.mark.parametrize("learner", [*FROM_PAIRS, ml.PairSVM])
def test_pairs_alone_teach_a_metric(learner, rng):
    (x, y), (z, w) = noisy_classes(rng, 400), noisy_classes(rng)
    a, b = rng.permutation(400), rng.permutation(240)
    fitted = learner().fit_pairs(x, x[a], y == y[a])
    assert akic.metrics.roc_auc(w == w[b], -fitted.paired_distances(z, z[b])) > 0.95
    np.testing.assert_allclose(
        fitted.pairwise_distances(z, z[b]).diagonal(), fitted.paired_distances(z, z[b]), atol=1e-4
    )


def test_kissme_and_mahalanobis_are_their_formulas(rng):
    x, y = noisy_classes(rng, 60)
    differences, same = x[:, None] - x, (y[:, None] == y) & ~np.eye(60, dtype=bool)
    alike, unlike = (
        np.linalg.inv(d.T @ d / len(d)) for d in (differences[same], differences[y[:, None] != y])
    )
    values, vectors = np.linalg.eigh(alike - unlike)
    for learner, matrix in (
        (ml.Mahalanobis, alike),
        (ml.KISSME, vectors * values.clip(0) @ vectors.T),
    ):
        found = learner(ridge=1e-12).fit(x, y).pairwise_distances(x)
        np.testing.assert_allclose(
            found**2, np.vecdot(differences @ matrix, differences), atol=1e-7
        )


def test_curvature_helps_when_each_sample_has_an_unknown_gain():
    def accuracy(geometry):
        return np.mean(
            [
                ml.EHLMNN(geometry).fit(x, y).score(z, w)
                for x, z, y, w in map(unknown_gain, range(5))
            ]
        )

    assert accuracy("elliptic") > accuracy("flat") + 0.05


@pytest.mark.parametrize("geometry", ["flat", "elliptic"])
def test_the_embedding_ranks_as_the_distance_does(geometry, rng):
    x, y = noisy_classes(rng, 50)
    fitted = ml.EHLMNN(geometry).fit(x, y)
    found = akic.retrieval.Index.from_vectors(fitted.transform(x)).nearest(7, 10)[0]
    assert found.tolist() == fitted.pairwise_distances(x)[7].argsort()[:10].tolist()


AWKWARD = {
    "duplicates": lambda x, y: (np.repeat(x[:6], 5, axis=0), np.repeat(y[:6], 5)),
    "constant features": lambda x, y: (np.column_stack([x, np.ones(len(x))]), y),
    "all rows equal": lambda x, y: (0 * x + 3, y),
    "wide": lambda x, y: (np.tile(x, 40)[:9] + np.sin(np.arange(240) * x[:9, :1]), y[:9]),
    "a class of one": lambda x, y: (x, np.r_[9, y[1:]]),
    "only classes of one": lambda x, y: (x[:5], np.arange(5)),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("learner", [*LEARNERS, lambda: ml.EHLMNN("hyperbolic", init="random")])
def test_awkward_data_gives_finite_distances(learner, kind, rng):
    x, y = AWKWARD[kind](*noisy_classes(rng, 30))
    fitted = learner().fit(x, y)
    assert np.isfinite(fitted.pairwise_distances(x, 100 * x)).all()
    assert set(fitted.predict(x)) <= set(y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: ml.EHLMNN().fit(x, 0 * y), "two classes"),
        (lambda x, y: ml.LMNN().fit(x * np.nan, y), "NaN"),
        (lambda x, y: ml.EHLMNN("round").fit(x, y), "geometry must be"),
        (lambda x, y: ml.XQDA().fit(x, y).predict(x[:, :2]), "2 features"),
        (lambda x, y: ml.KISSME().fit_pairs(x, x, y >= 0), "same and different"),
    ],
)
def test_unusable_input_is_named(call, message, rng):
    with pytest.raises(akic.InputError, match=message):
        call(*noisy_classes(rng, 30))


def test_block_histograms_have_the_source_s_layout(rng):
    squares = akic.features.block_histograms(rng.random((128, 48, 3))).reshape(90, 203) ** 2
    np.testing.assert_allclose(
        np.add.reduceat(squares, np.arange(0, 145, 24), axis=1), 1, rtol=1e-5
    )


def test_the_equal_error_rate_and_the_match_curve():
    assert akic.metrics.equal_error_rate([1, 1, 0, 1, 0, 0], [6, 5, 4, 3, 2, 1]) == pytest.approx(
        1 / 3
    )
    distances = [[1, 2, 3], [1, 3, 2], [2, 1, 1.5]]
    curve = akic.metrics.cumulative_match(distances, [0, 1, 2], [0, 1, 2])
    assert curve == pytest.approx([1 / 3, 2 / 3, 1])


@pytest.mark.parametrize("recipe", [SMALL_RECIPE, ml.block_histogram_recipe()])
def test_images_are_classified_embedded_and_saved(recipe, tmp_path):
    (images, y), (others, truth) = labelled_textures(30), labelled_textures(12, seed=1)
    fitted = ml.MetricClassifier(recipe=recipe, dimensions=8).fit(images, y)
    fitted.save(tmp_path / "m.npz")
    loaded = akic.load(tmp_path / "m.npz")
    assert loaded.score(others, truth) > 0.9
    np.testing.assert_array_equal(loaded.transform(others), fitted.transform(others))
