"""Metric learning on small tables, and its speed beside metric-learn.

python -m bench.metric_learning tables [SPLITS] [DATA SET ...]
python -m bench.metric_learning speed [PYTHON] [--samples N]

PYTHON is an interpreter with metric-learn, which needs scikit-learn 1.5 or older.
"""

import json
import resource
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from akic._arrays import Array
from akic.metric_learning import EHLMNN, ITML, KISSME, LMNN, XQDA, Mahalanobis
from bench.measuring import print_table, report

Split = tuple[Array, Array, Array, Array]
_LEARNERS = {
    "Euclidean": KNeighborsClassifier(3),
    "LMNN": LMNN(),
    "EH-LMNN, default": EHLMNN(),
    "flat": EHLMNN("flat"),
    "hyperbolic": EHLMNN("hyperbolic"),
    **{
        f"elliptic, {start} start": EHLMNN("elliptic", init=start)
        for start in ("covariance", "identity", "random")
    },
    **{type(learner).__name__: learner for learner in (ITML(), KISSME(), XQDA(), Mahalanobis())},
}
app = click.Group(help=__doc__)


def unknown_gain(seed: int) -> Split:
    """Eight classes in six dimensions, with each sample multiplied by its own random gain."""
    rng = np.random.default_rng(seed)
    y = np.arange(1080) % 8
    x = rng.normal(size=(8, 6))[y] + 0.3 * rng.normal(size=(len(y), 6))
    x *= rng.lognormal(size=(len(y), 1))
    return x[:80], x[80:], y[:80], y[80:]


def _splits(name: str, count: int) -> Iterator[Split]:
    for seed in range(count):
        if name == "unknown gain":
            yield unknown_gain(seed)
            continue
        x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        size, step = (
            (300, PCA(30, svd_solver="full")) if name == "digits" else (0.7, StandardScaler())
        )
        train, test, *labels = train_test_split(
            x, y, train_size=size, stratify=y, random_state=seed
        )
        yield step.fit_transform(train), step.transform(test), *labels


@app.command()
@click.argument("splits", default=20)
@click.argument("names", nargs=-1)
def tables(splits: int, names: list[str]) -> None:
    """Mean 3-nearest-neighbour accuracy."""
    sets = {
        name: list(_splits(name, splits))
        for name in names or ("iris", "wine", "digits", "unknown gain")
    }

    def accuracy(learner: Any, own: list[Split]) -> str:
        return f"{100 * np.mean([learner.fit(x, y).score(z, w) for x, z, y, w in own]):.1f}"

    rows = (
        [name, *(accuracy(learner, own) for own in sets.values())]
        for name, learner in _LEARNERS.items()
    )
    print_table(["Method", *sets], rows)


def _problem(count: int, features: int) -> Split:
    x, y = datasets.make_classification(
        count + 2000, features, n_informative=12, n_classes=10, class_sep=1.5, random_state=0
    )
    return x[:count], x[count:], y[:count], y[count:]


def _timed(learner: Any, x: Array, z: Array, y: Array, w: Array) -> dict[str, float]:
    started = time.perf_counter()
    learner.fit(x, y)
    return {"seconds": round(time.perf_counter() - started, 2), "accuracy": learner.score(z, w)}


@app.command()
@click.argument("python", required=False)
@click.option("--samples", default=5000)
def speed(python: str | None, samples: int) -> None:
    """Default settings on generated data; then ten times the samples, for the memory."""
    problem = _problem(samples, 32)
    result: dict[str, Any] = {
        type(own).__name__: _timed(own, *problem) for own in (LMNN(), EHLMNN())
    }
    result["large"] = _timed(EHLMNN(), *_problem(10 * samples, 64))
    result["peak_gb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    if python:
        with TemporaryDirectory() as folder:
            np.savez(data := Path(folder, "problem.npz"), *problem)
            script = Path(__file__).parent / "peers/metric_learn_lmnn.py"
            result["metric-learn"] = json.loads(subprocess.check_output([python, script, data]))
    report("metric-speed", result)


if __name__ == "__main__":
    app()
