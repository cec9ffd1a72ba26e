"""What each part of the method is worth. DATA has splits; by default train and val are used.

python -m bench.ablations fusions DATA WORK
python -m bench.ablations channels DATA WORK [--preset NAME] [--splits TRAIN TEST]
python -m bench.ablations table DATA WORK [--preset NAME] [--splits TRAIN TEST]
python -m bench.ablations routes DATA WORK [--preset NAME] [--splits TRAIN TEST]

WORK is a cache folder.
"""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, get_args

import click
import numpy as np
from sklearn.svm import SVC, LinearSVC
from threadpoolctl import threadpool_limits

import akic
from akic._arrays import Array
from akic._runtime import Runtime
from akic.channels import Recipe, preset
from akic.encoding import SuperVector
from akic.fusion import KernelFusionClassifier
from akic.fusion.fused import Fusion
from akic.io.store import Store
from akic.metrics.ranking import average_precisions
from akic.pipeline.distances import distance_matrices
from akic.pipeline.scan import readable, scan
from bench.measuring import print_table, report

_MKL_SUBSET, _LIBLINEAR_CLASSES = 1000, 4
app = click.Group(help=__doc__)
# Named test scores with their training time. The first is what the others are compared with.
Group = list[tuple[str, tuple[Array, float]]]


@dataclass
class Experiment:
    train: akic.Dataset
    test: akic.Dataset
    recipe: Recipe
    store: Store

    @cached_property
    def encoded(self) -> list[Any]:
        """The training images' vectors, and then the test images'."""
        encoder = akic.ImageEncoder(recipe=self.recipe, cache=self.store.root).fit(self.train)
        runtime, paths = Runtime(show_progress=True), [*self.train.paths, *self.test.paths]
        return encoder.model_.stored(readable(paths, scan(paths, runtime)), {}, self.store, runtime)

    @cached_property
    def matrices(self) -> list[Array]:
        return distance_matrices(self.encoded, ["l1"] * len(self.encoded), self.store, Runtime())

    def fused(
        self, channels: Sequence[int], rows: int | None = None, **settings: Any
    ) -> tuple[Array, float]:
        """Return the exact test scores of a fusion, and its training time."""
        n, used = len(self.train), [self.matrices[i] for i in channels]
        flags = self.train.labels[:rows]
        labels = flags if self.train.multilabel else flags.argmax(axis=1)
        count, started = len(labels), time.perf_counter()
        settings |= {"C": self.recipe.C, "learner": self.recipe.learner}
        settings.setdefault("nugget", self.recipe.nugget)
        fusion = KernelFusionClassifier(**settings).fit([m[:count, :count] for m in used], labels)
        scores = fusion.decision_function([m[n:, :count] for m in used])
        return scores, time.perf_counter() - started

    def model_scores(self, route: Any) -> tuple[Array, float]:
        """Return a trained model's test scores, and the time from stored vectors to the model."""
        vectors = [own.vectors[len(self.train) :].read() for own in self.encoded]
        model = akic.ImageClassifier(recipe=self.recipe, route=route, cache=self.store.root)
        model.fit(self.train).save(file := self.store.root / "model.npz")
        print(f"The {route} route's model has {file.stat().st_size / 1e6:.0f} MB.")
        seconds = sum(model.seconds_.values()) - model.seconds_["Checking images"]
        return model.model_.score_vectors(vectors), seconds

    def map(self, scores: Array, rows: Any = slice(None)) -> float:
        method = "voc07" if self.test.eleven_point else "plain"
        return float(
            100 * np.nanmean(average_precisions(self.test.labels[rows], scores[rows], method))
        )

    def interval(self, measure: Callable[[Any], float], style: str) -> str:
        low, high = akic.metrics.bootstrap_interval(measure, len(self.test))
        return f"{measure(slice(None)):{style}} ({low:{style}} to {high:{style}})"


def _experiment(data: Path, work: Path, recipe: Recipe, splits: Sequence[str]) -> Experiment:
    return Experiment(
        *(akic.Dataset.open(data, split=name) for name in splits), recipe, Store(work)
    )


def _easy_mkl(e: Experiment, channels: Sequence[int]) -> tuple[Array, float]:
    import torch
    from MKLpy.algorithms import EasyMKL

    n, labels = len(e.train), e.train.labels[:_MKL_SUBSET]
    count, started, scores = len(labels), time.perf_counter(), []
    # It needs true kernels, which the direct ones are not.
    kernels = np.array(
        [np.exp(-(m := e.matrices[i][:, :count]) / m[:count].mean()) for i in channels], float
    )
    for flags in labels.T:
        rows = np.flatnonzero(flags)
        known = kernels[:, rows][..., rows]
        learner = EasyMKL(SVC(C=10, kernel="precomputed"), lam=0.1)
        with warnings.catch_warnings(action="ignore"):
            solution = learner.combine_kernels(
                list(map(torch.from_numpy, known)), torch.tensor(flags[rows])
            )
        fused = np.tensordot(solution.weights.numpy(), kernels, 1)[:, rows]
        svc = SVC(C=10, kernel="precomputed").fit(fused[rows], flags[rows])
        scores.append(svc.decision_function(fused[n:]))
    return np.transpose(scores), time.perf_counter() - started


def _compare(e: Experiment, groups: Iterable[Group]) -> None:
    def gain(own: Array, first: Array) -> str:
        return "" if own is first else e.interval(lambda r: e.map(own, r) - e.map(first, r), "+.1f")

    print_table(
        ["Variant", "mAP", "Against the first of its group", "Seconds"],
        (
            [name, e.interval(partial(e.map, own), ".1f"), gain(own, group[0][1][0]), f"{took:.1f}"]
            for group in groups
            for name, (own, took) in group
        ),
    )


def _each_channel(e: Experiment, count: int) -> Group:
    """Return the first `count` channels together, and then every channel alone."""
    alone = [(name, e.fused([i])) for i, name in enumerate(e.recipe.names)]
    return [("together", e.fused(range(count))), *alone]


def _variants(e: Experiment, count: int) -> Iterator[Group]:
    every, names = range(count), e.recipe.names
    yield [
        (fusion, e.fused(every, fusion=fusion))
        for fusion in ("average", *(f for f in get_args(Fusion) if f != "average"))
    ]
    few = [
        (f"{fusion}, {_MKL_SUBSET:,} images", e.fused(every, _MKL_SUBSET, fusion=fusion))
        for fusion in ("average", "weighted", "mkl")
    ]
    if find_spec("MKLpy"):
        few.append((f"EasyMKL, {_MKL_SUBSET:,} images", _easy_mkl(e, every)))
    yield few
    yield [
        (f"{kind} kernels, weighted", e.fused(every, kernel=kind)) for kind in ("direct", "rows")
    ]
    yield _each_channel(e, count)
    for name, own in (("sift", [names.index("sift")]), ("default", every)):
        added = e.fused([*own, count, count + 1])
        yield [(name, e.fused(own)), (f"{name} with both super-vectors", added)]


@app.command()
@click.argument("data", type=Path)
@click.argument("work", type=Path)
def fusions(data: Path, work: Path) -> None:
    """The default preset's fusions, kernels and channels, with and without super-vectors."""
    default = preset("default")
    sift = default.channels[default.names.index("sift")]
    added = [
        replace(sift, name=f"{word} super-vector", encoder=SuperVector(1024, k))
        for word, k in (("hard", 1), ("soft", 20))
    ]
    e = _experiment(
        data, work, replace(default, channels=(*default.channels, *added)), ("train", "val")
    )
    _compare(e, _variants(e, len(default.channels)))


def _with_options(command: Callable[[Experiment], None]) -> Callable[..., None]:
    @app.command(command.__name__, help=command.__doc__)
    @click.argument("data", type=Path)
    @click.argument("work", type=Path)
    @click.option("--preset", "name", default="fast")
    @click.option("--splits", nargs=2, default=("train", "val"))
    def run(data: Path, work: Path, name: Any, splits: Sequence[str]) -> None:
        command(_experiment(data, work, preset(name), splits))

    return run


@_with_options
def channels(e: Experiment) -> None:
    """A preset's channels, together and alone."""
    _compare(e, [_each_channel(e, len(e.recipe.channels))])


@_with_options
def table(e: Experiment) -> None:
    """The saved model's tables beside the exact SVMs."""
    exact, tabled = e.fused(range(len(e.recipe.channels)))[0], e.model_scores("kernel")[0]
    same = (
        (exact > 0) == (tabled > 0)
        if e.train.multilabel
        else exact.argmax(axis=1) == tabled.argmax(axis=1)
    )
    scores = {"exact_map": e.map(exact), "table_map": e.map(tabled)}
    report("table", scores | {"same_labels": same.mean()})


@_with_options
def routes(e: Experiment) -> None:
    """The linear route beside the kernel route, and beside LIBLINEAR, both on one thread."""
    kernel, n = e.model_scores("kernel")[0], len(e.train)
    parts = [own.vectors[:n].read().astype(np.float32) for own in e.encoded]
    x = np.hstack(
        [part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts], dtype=float
    )

    def liblinear(flags: Array, max_iter: int) -> float:
        started = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            # The tolerance is LIBLINEAR's own default.
            LinearSVC(loss="hinge", tol=0.1, max_iter=max_iter).fit(x, flags > 0)
        return time.perf_counter() - started

    with akic.using_threads(1), threadpool_limits(1):
        linear, seconds = e.model_scores("linear")
        # Taking off a run of one pass leaves out the copying of the vectors, in its favour.
        each = [
            liblinear(flags, 1000) - liblinear(flags, 1)
            for flags in e.train.labels.T[:_LIBLINEAR_CLASSES]
        ]
    scaled = np.mean(each) * len(e.train.classes)
    scores = {"kernel_map": e.map(kernel), "linear_map": e.map(linear)}
    report("routes", scores | {"linear_seconds": seconds, "liblinear_seconds": scaled})


if __name__ == "__main__":
    app()
