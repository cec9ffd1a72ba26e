from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.svm import SVC

import akic
from akic.retrieval import FeedbackSearch, Index
from akic.retrieval._collection import least, rising
from akic.retrieval._selection import Pool, Strategy, choose_from_side

STRATEGIES = get_args(Strategy)


def flat_pool(points):
    """A linear kernel, whose score is the second coordinate."""
    points = np.array(points, np.float32)

    def gaps(z, others):
        return np.linalg.norm(points[others] - points[z], axis=1).astype(float)

    return Pool(points[:, 1], 1.0, gaps, points.__getitem__, np.random.default_rng(0))


def test_the_worked_example_of_v_shaped_selection():
    pool = flat_pool([(0, 0.1), (0.2, 0.9), (3, 0.5), (3.1, 1.2), (-1, 0.3)])
    assert choose_from_side(pool, np.arange(5), 3).tolist() == [0, 2, 4]


def test_the_farthest_sample_is_traded_for_one_straight_below_it():
    steep = [(0, 1.9), (0.01, 1.8), (0.02, 1.7)]  # These raise the mean angle, and are deleted.
    assert choose_from_side(
        flat_pool([(0, 0.1), (5, 1.0), (5, 0.3), *steep]), np.arange(6), 2
    ).tolist() == [0, 2]
    assert choose_from_side(
        flat_pool([(0, 0.1), (5, 1.0), (4, 0.3), *steep]), np.arange(6), 2
    ).tolist() == [0, 1]


@given(
    arrays(np.int8, st.tuples(st.integers(1, 12), st.just(2)), elements=st.integers(0, 4)),
    st.integers(0, 14),
    st.booleans(),
)
def test_selection_ends_with_the_right_count_among_ties_and_copies(points, count, loose):
    chosen = choose_from_side(flat_pool(points), np.arange(len(points)), count, loose=loose)
    assert len(set(chosen)) == len(chosen) == min(count, len(points))


@given(
    arrays(
        np.float32,
        st.integers(1, 40),
        elements=st.sampled_from([-3.5, -0.0, 0.0, 2**-140, 1, np.inf]),
    ),
    st.integers(0, 45),
)
def test_orders_are_stable(values, count):
    expected = np.argsort(values, kind="stable").tolist()
    assert rising(values).tolist() == expected and least(values, count).tolist() == expected[:count]


@pytest.mark.parametrize("offset", [0, 1e3])
def test_scores_are_scikit_learn_s_and_marks_frame_the_ranking(offset, rng):
    x = (rng.normal(size=(4000, 8)) + offset).astype(np.float32)
    search, marks = (
        FeedbackSearch(x, 0, strategy="svm-active"),
        {row: row % 3 == 0 for row in range(30)},
    )
    search.tell(marks)
    svc = SVC(C=100, gamma=1 / (2 * x.var(axis=0, dtype=float).sum())).fit(
        x[:30], list(marks.values())
    )
    np.testing.assert_allclose(search.scores(), svc.decision_function(x), atol=0.02)
    ranking = search.ranking()
    assert set(ranking[:10]) == set(range(0, 30, 3)) and ranking[-20:].max() < 30
    assert (np.diff(search.scores()[ranking[10:-20]]) <= 0).all()
    assert search.ask(5).tolist() == (30 + np.abs(search.scores()[30:]).argsort()[:5]).tolist()


def test_a_collection_of_many_blocks_scores_alike_on_any_threads(rng):
    index, scores = Index.from_vectors(rng.random((70_000, 64), np.float32)), []
    for threads in (1, 2):
        with akic.using_threads(threads):
            search = FeedbackSearch(index, 69_999)
            search.tell({1: False})
            scores.append(search.scores())
    np.testing.assert_array_equal(*scores)
    assert scores[0][[69_999, 1]] == pytest.approx([1, -1], abs=0.01)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_feedback_finds_what_distance_alone_does_not(strategy, rng):
    x = rng.normal(size=(400, 6))
    relevant, query = x[:, 0] > 0.5, int(np.abs(x[:, 0] - 0.6).argmin())
    search = FeedbackSearch(x, query, strategy=strategy)
    before = relevant[search.ranking()[:100]].mean()
    for count in (20, 10, 10, 10, 10):
        asked = search.ask(count)
        assert len(set(asked) - set(search.labels)) == count
        search.tell({row: relevant[row] for row in asked})
    assert before < 0.7 and relevant[search.ranking()[:100]].mean() > 0.85


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_questions_run_out_with_the_collection(strategy, rng):
    search = FeedbackSearch(rng.integers(2, size=(9, 2)), [0.5, 0.1], strategy=strategy)
    search.tell({0: False})
    assert sorted(search.ask(50)) == list(range(1, 9))
    search.tell(dict.fromkeys(range(9), False))
    assert len(search.ask(3)) == 0 and sorted(search.ranking()) == list(range(9))


def test_while_all_marks_are_relevant_questions_reach_down_the_ranking():
    search = FeedbackSearch(np.arange(1003.0)[:, None], 0)
    assert search.ask(3).tolist() == [1, 2, 3]
    search.tell({1: True, 2: True})
    assert search.ask(3).tolist() == [2 + 3, 2 + 39, 2 + 500]


def test_with_nothing_relevant_the_farthest_come_first():
    search = FeedbackSearch([[0], [1], [2], [3.5], [5], [6.2]], 0)
    search.tell({0: True, 4: -1})
    search.tell({0: 0})
    assert search.ranking().tolist()[:4] == [2, 3, 5, 1] and len(search.ask(2)) == 2


def test_equal_vectors_with_opposite_marks_fall_back_to_distance():
    search = FeedbackSearch([[0.0], [0.0], [5.0], [2.0]], 0)
    search.tell({1: False})
    assert search.ranking().tolist() == [0, 3, 2, 1] and search.ask(1).tolist() == [3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: FeedbackSearch(x, 5), "from 0 to 4"),
        (lambda x: FeedbackSearch(x, [1.0]), "5 columns"),
        (lambda x: FeedbackSearch(x * np.nan, 0), "NaN"),
        (lambda x: FeedbackSearch(x[:0], 0), "no vectors"),
        (lambda x: FeedbackSearch(x, "cat.jpg"), "own vectors"),
        (lambda x: FeedbackSearch(x, 0, strategy="best"), "strategy must be"),
        (lambda x: FeedbackSearch(x, 0).tell({-1: True}), "from 0 to 4"),
        (lambda x: FeedbackSearch(x, 0).tell({1: "no"}), "True or False"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(akic.InputError, match=message):
        call(np.eye(5))
