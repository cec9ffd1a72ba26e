"""A preset's accuracy on single-label data, over random splits of all its images.

    python -m bench.splits DATA PRESET|RECIPE.toml TRAINING_IMAGES_PER_CLASS [SPLITS]

Everything, vocabularies included, is learned afresh from each split's training images.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import akic
from akic._runtime import Runtime
from akic.pipeline.scan import readable, scan
from bench.measuring import report


def random_splits(
    folder: Path, per_class: int, count: int
) -> Iterator[tuple[akic.Dataset, akic.Dataset]]:
    """Yield training and test sets. Copies of an image are dropped, so that none is in both."""
    dataset = akic.Dataset.open(folder)
    keys = readable(dataset.paths, scan(dataset.paths, Runtime())).keys
    dataset = dataset.subset(sorted(np.unique(keys, return_index=True)[1]))
    for seed in range(count):
        rng = np.random.default_rng(seed)
        drawn = [rng.permutation(np.flatnonzero(own > 0))[:per_class] for own in dataset.labels.T]
        train = np.sort(np.concatenate(drawn))
        yield dataset.subset(train), dataset.subset(np.delete(np.arange(len(dataset)), train))


def main(folder: Path, preset: str, per_class: int, count: int = 5) -> None:
    accuracies, chosen = [], {"recipe" if preset.endswith(".toml") else "preset": preset}
    for train, test in random_splits(folder, per_class, count):
        predicted = akic.ImageClassifier(**chosen).fit(train).predict(test)
        accuracies.append(round(100 * akic.metrics.balanced_accuracy(test.y, predicted), 2))
    result = {"mean_class_accuracy": round(np.mean(accuracies), 2), "splits": accuracies}
    report(f"{folder.name}-{Path(preset).stem}", result)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:]))
