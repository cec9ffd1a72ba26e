"""Relevance feedback: precision and average precision by round, and the time of a large round.

python -m bench.retrieval rounds DATA [PLOT.svg]
python -m bench.retrieval speed [ROWS]
"""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, get_args

import click
import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import akic
from akic._arrays import Array, Floats
from akic.benchmark.timing import time_in_turn
from akic.retrieval import FeedbackSearch, Index, build_index
from akic.retrieval._selection import Strategy
from bench.measuring import print_table, report, save_chart

_QUERIES_PER_CLASS, _FIRST, _ASKED, _ROUNDS = 5, 20, 10, 4
app = click.Group(help=__doc__)


def one_search(
    index: Index, labels: Array, query: int, strategy: Any
) -> Iterator[tuple[float, ...]]:
    """Yield precision at 20 and 40 and AP: without feedback, then after rounds 0 to 4."""
    search, relevant = FeedbackSearch(index, query, strategy=strategy), labels == labels[query]
    for count in (_FIRST, *[_ASKED] * _ROUNDS, 0):
        ranking = search.ranking()
        hits = relevant[ranking[ranking != query]]
        average = akic.metrics.average_precision(hits, -np.arange(len(hits)))
        yield hits[:20].mean(), hits[:40].mean(), average
        search.tell({row: relevant[row] for row in search.ask(count)})


def protocol(index: Index, labels: Array, strategy: str, seed: int = 0) -> Array:
    """Return (queries, rounds, measures) in percent."""
    rng = np.random.default_rng(seed)
    queries = [
        rng.permutation(np.flatnonzero(labels == c))[:_QUERIES_PER_CLASS] for c in np.unique(labels)
    ]
    return 100 * np.array(
        [list(one_search(index, labels, q, strategy)) for q in np.concatenate(queries)]
    )


@app.command()
@click.argument("data", type=Path)
@click.argument("plot", type=Path, required=False)
def rounds(data: Path, plot: Path | None) -> None:
    """Run the source's protocol for every strategy. An image is relevant to those of its class."""
    dataset = akic.Dataset.open(data)
    index, labels = build_index(dataset.paths), dataset.labels.argmax(axis=1)
    results = {name: protocol(index, labels, name) for name in get_args(Strategy)}
    means = {name: own.mean(axis=0) for name, own in results.items()}
    print("Without feedback, then after round 0:", means["random"][:2].round(1).tolist())

    def against_active(own: Array) -> str:
        gains = own[:, -1, 2] - results["svm-active"][:, -1, 2]
        return f"{gains.mean():+.1f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.1f}"

    print_table(
        ["Strategy", "Precision at 20", "Precision at 40", "AP", "Last AP against SVM-active"],
        [
            [
                name,
                *(" / ".join(f"{v:.1f}" for v in by_round) for by_round in means[name][2:].T),
                against_active(own),
            ]
            for name, own in results.items()
        ],
    )
    if plot:
        lines = {name: (range(_ROUNDS + 1), own[1:, 2]) for name, own in means.items()}
        save_chart(
            plot, lines, xlabel="round", ylabel="average precision, %", xticks=range(_ROUNDS + 1)
        )


def _with_svc(vectors: Floats, marks: dict[int, bool], gamma: float) -> tuple[Array, ...]:
    """It only takes the most uncertain, and is spared the work of spreading them out."""
    rows = sorted(marks)
    svc = SVC(C=100, gamma=gamma).fit(vectors[rows], [marks[row] for row in rows])
    scores = svc.decision_function(vectors)
    return scores, np.argsort(-scores), np.argpartition(np.abs(scores), _ASKED)[:_ASKED]


@app.command()
@click.argument("count", type=int, default=1_000_000)
def speed(count: int) -> None:
    """Time round 4 (train, rank all, choose) on noisy copies of 100 centres in 64 dimensions."""
    rng, result = np.random.default_rng(0), {}
    for n in (count // 10, count):
        labels = rng.integers(100, size=n)
        vectors = rng.standard_normal((100, 64), np.float32)[labels]
        vectors += 1.5 * rng.standard_normal((n, 64), np.float32)
        index = Index.from_vectors(vectors)
        search = FeedbackSearch(index, 0)
        for asked in (_FIRST, *[_ASKED] * _ROUNDS):
            search.tell({row: labels[row] == labels[0] for row in search.ask(asked)})

        def ours(search: FeedbackSearch = search) -> tuple[Array, Array]:
            search.tell({})
            return search.ranking(), search.ask(_ASKED)

        theirs = partial(_with_svc, vectors, search.labels, float(index.collection.unit) ** -2)
        tracemalloc.start()
        ours()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        if not np.allclose(search.scores(), theirs()[0], atol=0.01):
            raise RuntimeError("akic and scikit-learn disagree")
        with akic.using_threads(1), threadpool_limits(1):
            one, peer = time_in_turn([ours, theirs], 0)
        (both,) = time_in_turn([ours], 0)
        seconds = {"akic": one.median, "akic_all_threads": both.median, "svc": peer.median}
        result[str(n)] = {
            "seconds": seconds,
            "ratio": peer.median / one.median,
            "extra_mb": peak / 1e6,
        }
    report("feedback-speed", result)


if __name__ == "__main__":
    app()
