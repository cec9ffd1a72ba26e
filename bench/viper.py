"""Matching people across two cameras on VIPeR: 316 to learn from, and 316 others to match.

    python -m bench.viper VIPER [SPLITS] [FOLDER FOR PLOTS]

PCA and vocabularies are learned from each split's training people alone.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import akic
from akic import metric_learning as ml
from akic._arrays import Array
from akic._runtime import Runtime
from akic.channels import Recipe
from bench.measuring import print_table, save_chart

_LEARNERS = {
    "Mahalanobis": ml.Mahalanobis(),
    "KISSME": ml.KISSME(),
    "XQDA": ml.XQDA(),
    "ITML": ml.ITML(),
    "SVM on pairs": ml.PairSVM(),
    "LMNN": ml.LMNN(),
    **{f"EH-LMNN, {g}": ml.EHLMNN(g) for g in ("flat", "elliptic", "hyperbolic")},
}


def encoded(recipe: Recipe, images: list[Array], training: Array) -> list[Array]:
    """Return each channel's vectors, with the same variance among the training images."""
    encoder = akic.ImageEncoder(recipe=recipe).fit([images[i] for i in training])
    parts = encoder.model_.batches(images, Runtime())
    channels = [np.vstack(own, dtype=np.float32) for own in zip(*parts, strict=True)]
    return [rows / np.sqrt(rows[training].var(axis=0).sum()) for rows in channels]


def reduced(x: Array, training: Array, dimensions: int) -> Array:
    return akic.vocabulary.fit_pca(x[training], dimensions).transform(x)


def distances(learner: ml.KISSME, x: Array, training: Array, people: int) -> Array:
    """Learn from some rows, and return the distances from one camera's people to the other's."""
    learner.fit(x[training], training % people, views=training // people)
    return learner.pairwise_distances(x[:people], x[people:])


def one_split(images: list[Array], blocks: Array, known: Array) -> Iterator[tuple[str, Array]]:
    people = len(images) // 2
    training = np.r_[known, known + people]
    full = reduced(blocks, training, len(training))
    for name, learner in _LEARNERS.items():
        yield name, distances(learner, full[:, :34], training, people)
    yield "XQDA, no PCA", distances(ml.XQDA(), full, training, people)
    channels = np.hstack(encoded(ml.person_recipe(), images, training))
    person = reduced(channels, training, len(training))
    yield "XQDA, person recipe", distances(ml.XQDA(ridge=0.1), person, training, people)


def _pairs(matrix: Array, people: Array) -> tuple[Array, Array]:
    """Return whether each pair is the same, and its score: every match, and as many others."""
    apart = np.r_[matrix[people, people], matrix[people, np.roll(people, 1)]]
    return np.repeat([True, False], len(people)), -apart


def _accuracy(same: Array, scores: Array) -> float:
    """Judge each half of the people at the threshold that suits the other half best."""
    right = []
    for half in (0, 1):
        own = np.arange(len(same)) % (len(same) // 2) % 2 == half
        merit = ((scores[~own] >= scores[~own, None]) == same[~own]).mean(axis=1)
        right.append(np.mean((scores[own] >= scores[~own][merit.argmax()]) == same[own]))
    return float(np.mean(right))


def _measures(matrix: Array, people: Array) -> Array:
    pairs, own = _pairs(matrix, people), matrix[np.ix_(people, people)]
    measures = akic.metrics.roc_auc, akic.metrics.equal_error_rate, _accuracy
    return np.r_[[f(*pairs) for f in measures], akic.metrics.cumulative_match(own, people, people)]


def main(root: Path, splits: int = 10, plots: Path | None = None) -> None:
    images = [akic.read_image(path) for path in sorted(root.glob("cam_[ab]/*"))]
    blocks = np.array([akic.features.block_histograms(image) for image in images])
    results, pooled = defaultdict(list), defaultdict(list)
    for seed in range(splits):
        known, others = np.array_split(np.random.default_rng(seed).permutation(len(images) // 2), 2)
        for name, matrix in one_split(images, blocks, known):
            results[name].append(100 * _measures(matrix, others))
            same, scores = _pairs(matrix, others)
            pooled[name].append([same, scores.argsort().argsort()])
    means = {name: np.mean(own, axis=0) for name, own in results.items()}
    print_table(
        ["Method", "Rank 1", "Rank 10", "Rank 20", "AUC", "Equal error rate", "Accuracy"],
        (
            [name, *(f"{v:.1f}" for v in np.take(own, [3, 12, 22, 0, 1, 2], mode="clip"))]
            for name, own in means.items()
        ),
    )
    if plots:
        shown = [name for name in means if not name.endswith(("flat", "hyperbolic"))]
        ranks = {name: (np.arange(len(means[name][3:53])) + 1, means[name][3:53]) for name in shown}
        save_chart(plots / "viper-cmc.svg", ranks, xlabel="rank", ylabel="matched, %")
        curves = {name: akic.metrics.roc_curve(*np.hstack(pooled[name])) for name in shown}
        axes = {"xlabel": "false positive rate", "ylabel": "true positive rate"}
        save_chart(plots / "viper-roc.svg", curves, **axes)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:3]), *map(Path, sys.argv[3:]))
