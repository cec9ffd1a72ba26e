import pickle
import tracemalloc

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import akic
from akic import mil
from akic.mil._bags import Bags
from akic.mil._density import noisy_or
from akic.mil._ensemble import OneVsOne, rbf_kernel
from akic.mil._mi_svm import _solve
from samples import labelled_textures

BY_INSTANCE = [mil.APR, mil.DiverseDensity, mil.EMDD, mil.MiSVM]
LEARNERS = [*BY_INSTANCE, mil.CitationKNN, mil.CCE, mil.MiFV, mil.MiGraph]


def planted(rng, count, classes=2):
    """Bags of clutter, each with one instance of its class at a known place."""
    y, places = np.arange(count) % classes, rng.integers(3, size=count)
    bags = [rng.normal(size=(rng.integers(3, 6), 4)) for _ in y]
    for bag, label, place in zip(bags, y, places, strict=True):
        if label or classes > 2:
            bag[place] = 5 * np.eye(4)[label] + rng.normal(0, 0.2, 4)
    return bags, y, places


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("learner", LEARNERS)
def test_a_planted_concept_is_learned(learner, classes, rng):
    (bags, y, _), (others, truth, _) = planted(rng, 60, classes), planted(rng, 60, classes)
    names = np.array(["absent", "b", "c"])
    fitted = pickle.loads(pickle.dumps(learner().fit(bags, names[y])))
    scores, predicted = fitted.decision_function(others), fitted.predict(others)
    assert np.mean(predicted == names[truth]) >= 0.85
    assert (
        names[(scores > 0).astype(int) if classes == 2 else scores.argmax(axis=1)] == predicted
    ).all()


@pytest.mark.parametrize("learner", BY_INSTANCE)
def test_the_deciding_instance_is_the_planted_one(learner, rng):
    (bags, y, _), (others, truth, places) = planted(rng, 60), planted(rng, 40)
    assert np.mean((learner().fit(bags, y).deciding_instances(others) == places)[truth == 1]) >= 0.9


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "bags", [[[[0.0]], [[1.0]]], [np.ones((3, 2))] * 4, [np.eye(9)[:2], np.eye(9)[2:]]]
)
def test_tiny_and_constant_bags_give_finite_scores(learner, bags):
    assert np.isfinite(learner().fit(bags, np.arange(len(bags)) % 2).decision_function(bags)).all()


@pytest.mark.parametrize(
    ("bag", "message"),
    [
        (np.zeros((0, 4)), r"bags\[3\] is empty"),
        (np.ones((2, 5)), "4 columns, not 5"),
        ([[np.nan] * 4], "NaN"),
        (np.ones(4), "shape"),
    ],
)
def test_a_bad_bag_is_named(bag, message, rng):
    bags, y, _ = planted(rng, 8)
    fitted, bags[3] = mil.CitationKNN().fit(bags, y), bag
    for call in (lambda: mil.CCE().fit(bags, y), lambda: fitted.predict(bags)):
        with pytest.raises(akic.InputError, match=message):
            call()


def test_a_grid_search_takes_a_list_of_bags(rng):
    bags, y, _ = planted(rng, 30)
    assert GridSearchCV(mil.MiSVM(), {"C": [1e-4, 10]}, cv=3).fit(bags, y).best_params_ == {"C": 10}


def test_auto_chooses_the_kernel_that_a_small_concept_needs(rng):
    y = np.arange(60) % 2
    rings = [rng.normal(size=(1, 2)) for _ in y]
    rings = [
        ring / np.linalg.norm(ring) * (2 - label) for ring, label in zip(rings, y, strict=True)
    ]
    learner = mil.MiSVM(C=1)
    learner.candidates = {"gamma": [1e-3, 4]}
    assert learner.fit(rings, y).settings_["gamma"] == 4


def test_citers_can_outvote_references():
    bags, y = [[[0.0]], [[0.1]], [[0.2]], [[5.0]], [[-5.0]]], [0, 0, 0, 1, 1]
    assert mil.CitationKNN(1, 0).fit(bags, y).predict([[[2.0]]]) == [0]
    assert mil.CitationKNN(1, 1).fit(bags, y).decision_function([[[2.0]]]) == [0]


def test_the_noisy_or_and_its_slopes_hold_far_from_the_concept(rng):
    bags, positive = Bags(np.zeros((6, 1)), np.array([2, 3, 1])), np.array([True, False, True])
    d = rng.uniform(0.1, 3, 6)
    missed = np.multiply.reduceat(1 - np.exp(-d), bags.starts)
    assert noisy_or(bags, positive, d)[0] == pytest.approx(
        -np.log(np.where(positive, 1 - missed, missed)).sum()
    )
    for at in (d, d + 2000):
        central = [
            (noisy_or(bags, positive, at + h)[0] - noisy_or(bags, positive, at - h)[0]) / 2e-5
            for h in 1e-5 * np.eye(6)
        ]
        np.testing.assert_allclose(noisy_or(bags, positive, at)[1], central, atol=1e-6)


def test_the_working_set_finds_the_svm_of_all_instances(rng):
    x = rng.normal(size=(400, 3)).astype(np.float32)
    flags = np.where(x[:, 0] * x[:, 1] > 0.3, 1, -1).astype(np.int8)
    scores = _solve(x, flags, np.arange(30), 0.5, 10)[1]
    np.testing.assert_allclose(
        scores, SVC(C=10, gamma=0.5).fit(x, flags).decision_function(x), atol=0.05
    )


def test_one_vs_one_are_scikit_learn_s_one_against_one(rng):
    x, y = rng.normal(size=(60, 2)), np.arange(60) % 3
    kernel = rbf_kernel(x, x, 1.0)
    ab, ac, bc = SVC(C=10, gamma=1, decision_function_shape="ovo").fit(x, y).decision_function(x).T
    expected = np.minimum([ab, -ab, -ac], [ac, bc, -bc]).T
    np.testing.assert_allclose(OneVsOne.fit(kernel, y, 3, 10).margins(kernel), expected, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "shape"),
    [
        ("row", (6, 9)),
        ("sb", (49, 3)),
        ("sbn", (9, 15)),
        ("two_blobs", (1176, 8)),
        ("two_blobs_with_neighbours", (36, 32)),
    ],
)
def test_blob_bags_start_with_the_colour_of_their_region(kind, shape, rng):
    image = rng.random((8, 8, 3), np.float32)
    instances, regions = mil.blob_bag(np.kron(image, np.ones((3, 3, 1))), kind)
    first = regions[:8].all(axis=0) if "two" in kind else regions[0]
    assert instances.shape == shape and regions.shape == (shape[0], 8, 8)
    np.testing.assert_allclose(instances[0, :3], image[first].mean(axis=0), atol=1e-5)
    if kind == "sbn":
        np.testing.assert_allclose(
            instances[0, 3:6], image[:2, 2:4].mean(axis=(0, 1)) - instances[0, :3], atol=1e-5
        )


def test_a_region_is_drawn_where_it_is():
    picture = akic.features.draw_region(np.full((40, 40), 0.5), np.eye(2)[:1].repeat(2, axis=0) > 0)
    assert picture[20, 2, 0] > 0.7 and picture[20, 37].max() < 0.2


@pytest.mark.parametrize("coding", ["soft", "binary"])
def test_scenes_are_classified_alike_on_any_threads_and_after_saving(coding, tmp_path):
    def scenes(count, seed):
        images, y = labelled_textures(count, seed)
        for image, kind in zip(images, y, strict=True):
            image[:20, :, len(kind) % 3 if kind != "down" else 2] = 250
        return images, y

    (images, y), (others, truth) = scenes(24, 0), scenes(12, 1)
    one, two = (mil.SceneClassifier(coding, threads=n).fit(images, y) for n in (1, 2))
    one.save(tmp_path / "m.npz")
    np.testing.assert_allclose(
        akic.load(tmp_path / "m.npz").predict_proba(others), two.predict_proba(others), atol=1e-5
    )
    assert two.score(others, truth) > 0.9


def test_a_bag_code_is_a_channel_of_the_main_classifier():
    (images, y), (others, truth) = labelled_textures(24), labelled_textures(12, 1)
    assert akic.ImageClassifier(recipe=mil.scene_recipe()).fit(images, y).score(others, truth) > 0.9


def test_scenes_need_one_label_each():
    with pytest.raises(akic.InputError, match="exactly one label"):
        mil.SceneClassifier().fit(labelled_textures(4)[0], [[1, 1], [0, 1], [1, 0], [0, 0]])


def test_scoring_many_classes_holds_only_a_block_of_their_duels(rng):
    classes, n = 400, 200
    duels = OneVsOne(np.arange(classes), rng.random((classes, classes)), np.zeros((classes,) * 2))
    tracemalloc.start()
    duels.margins(rng.random((n, classes)))
    held = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert held < 8 * n * classes**2 / 2
