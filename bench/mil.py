"""Multi-instance learning: scenes, the standard bags, and speed.

python -m bench.mil scenes DATA [TRAINING_IMAGES_PER_CLASS] [SPLITS]
python -m bench.mil bags FOLDER [LEARNER ...]
python -m bench.mil speed DATA
"""

import time
import tracemalloc
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import PredefinedSplit, StratifiedKFold, cross_val_predict
from threadpoolctl import threadpool_limits

import akic
from akic import mil
from akic._arrays import Array
from akic.benchmark.timing import time_in_turn
from akic.features.pixel_mixture import PixelMixture
from bench.measuring import print_table, report
from bench.splits import random_splits

LEARNERS = {
    "APR": mil.APR(),
    "Diverse Density": mil.DiverseDensity(),
    "EM-DD": mil.EMDD(),
    "Citation-kNN": mil.CitationKNN(),
    "mi-SVM": mil.MiSVM(),
    "CCE": mil.CCE(),
    "miFV": mil.MiFV(),
    "miGraph": mil.MiGraph(),
}
# Fixed settings, as choosing among them for ten classes takes five times as long.
_BASELINES = {
    "APR": mil.APR(scaling="standard"),
    "Diverse Density": mil.DiverseDensity(),
    "Citation-kNN": mil.CitationKNN(),
    "mi-SVM": mil.MiSVM(10, gamma=4),
}
_SCORED_BAGS = 400
app = click.Group(help=__doc__)


@app.command()
@click.argument("data", type=Path)
@click.argument("per_class", default=50)
@click.argument("splits", default=5)
def scenes(data: Path, per_class: int, splits: int) -> None:
    """Both codings, and the source's four baselines on the Gaussians' means."""

    @cache
    def means(path: Path) -> Array:
        return akic.features.gaussian_bag(akic.read_image(path)).means

    scores = defaultdict(list)
    for train, test in random_splits(data, per_class, splits):
        for coding in ("soft", "binary"):
            scores[coding].append(mil.SceneClassifier(coding).fit(train).score(test))
        fitting, scoring = (
            (list(map(means, part.paths)), part.labels.argmax(axis=1)) for part in (train, test)
        )
        for name, learner in _BASELINES.items():
            scores[name].append(learner.fit(*fitting).score(*scoring))
    rows = (
        (name, f"{100 * np.mean(own):.1f}", f"{100 * np.std(own):.1f}")
        for name, own in scores.items()
    )
    print_table(["Method", "Accuracy", "Deviation"], rows)


def cross_validated(learner: Any, file: Path) -> str:
    """Repeat the file's 10 folds until 400 bags are scored, or else use 10 seeded ones."""
    with np.load(file) as data:
        x, owners, y = data["X"], data["bag"], data["y"]
        repeats = list(map(PredefinedSplit, data.get("folds", [])[: -(-_SCORED_BAGS // len(y))]))
    repeats = repeats or [StratifiedKFold(10, shuffle=True, random_state=0)]
    bags, started = [x[owners == i] for i in np.unique(owners)], time.process_time()
    right = [cross_val_predict(learner, bags, y, cv=folds) == y for folds in repeats]
    return f"{100 * np.mean(right):.1f} ({(time.process_time() - started) / len(repeats):.0f} s)"


@app.command()
@click.argument("folder", type=Path)
@click.argument("names", nargs=-1)
def bags(folder: Path, names: list[str]) -> None:
    """Accuracy and processor time of 10-fold cross-validation on each .npz file of bags."""
    files = sorted(folder.glob("*.npz"))
    rows = (
        [name, *(cross_validated(LEARNERS[name], file) for file in files)]
        for name in names or LEARNERS
    )
    print_table(["Learner", *(file.stem for file in files)], rows)


def _clustering(rows: Array) -> dict[str, float]:
    tracemalloc.start()
    started = time.perf_counter()
    akic.vocabulary.cluster_gaussians(rows, (16, 32, 64, 128, 256), np.random.default_rng(0))
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": round(seconds, 2), "mb": round(peak / 1e6)}


def _crops(images: list[Array]) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    while True:
        image = images[rng.integers(len(images))]
        top, left = rng.integers(0, np.array(image.shape[:2]) // 2)
        yield image[top : top + len(image) // 2, left : left + image.shape[1] // 2]


@app.command()
@click.argument("data", type=Path)
@click.argument("instances", default=50_000)
def speed(data: Path, instances: int) -> None:
    """On one thread: image to bag beside scikit-learn, and clustering the bags of random crops."""
    paths = akic.Dataset.open(data).paths
    images = [akic.read_image(path) for path in paths[:: -(-len(paths) // 200)]]

    def theirs(image: Array) -> Any:
        planes = PixelMixture().planes(image)
        mixture = GaussianMixture(10, reg_covar=1e-4, max_iter=25, random_state=0)
        return mixture.fit(planes.reshape(len(planes), -1).T)

    with akic.using_threads(1), threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        calls = [
            lambda f=f: list(map(f, images[::5])) for f in (akic.features.gaussian_bag, theirs)
        ]
        ours, peer = (timing.median / len(images[::5]) for timing in time_in_turn(calls, 0))
        crops = islice(_crops(images), instances // 4)
        rows = np.vstack([PixelMixture(side=24).rows(crop) for crop in crops])
        growth = {str(n): _clustering(rows[:n]) for n in (instances // 2, instances, 2 * instances)}
    times = {"bag_ms": 1e3 * ours, "scikit_learn_ms": 1e3 * peer, "ratio": peer / ours}
    report("mil-speed", times | {"clustering": growth})


if __name__ == "__main__":
    app()
