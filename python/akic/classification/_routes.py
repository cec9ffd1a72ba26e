"""The three routes from stored vectors to a classifier: what each supports, costs and does."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from akic._errors import InputError
from akic._records import checked
from akic.channels.recipe import Channel, InputChannel
from akic.classification._channel_models import KNOTS
from akic.classification._compaction import compact_all
from akic.classification._linear import BLOCK, fit_linear
from akic.classification._model import Classifier
from akic.classification._sample import SAMPLE
from akic.classification._shared import fit_shared
from akic.fusion.fit import Fusing
from akic.fusion.fused import Fused, Fusion
from akic.fusion.kernels import KernelKind, require_training_matrix
from akic.kernels.distances import Metric
from akic.learning.folds import Folds
from akic.learning.held_out import HeldOut
from akic.learning.learners import Learning
from akic.pipeline.distances import distance_matrices
from akic.pipeline.plan import Cost, Job, Plan
from akic.pipeline.storing import Encoded
from akic.pipeline.training import Learned, Prepared

Route = Literal["auto", "kernel", "shared", "linear"]
Comparison = tuple[Metric, KernelKind]

# For a learner with a bias, these are the same kernels as their usual forms.
_NAMED_KERNELS: dict[str, Comparison] = {
    "linear": ("sqeuclidean", "direct"),
    "rbf": ("sqeuclidean", "exponential"),
    "polynomial": ("cosine", "polynomial"),
}
# Beyond these sizes a route's quadratic time outweighs its gain, and a later one is preferred.
_MOST_SAMPLES = {"kernel": 8000, "shared": 50_000, "linear": math.inf}
# On one core of about 3 GHz.
_BYTE_PAIRS_A_SECOND, _KERNEL_ENTRIES_A_SECOND = 2e11, 7e8
_TABLE_STEPS_A_SECOND, _SOLVED_ENTRIES_A_SECOND = 2e10, 1.5e8
_BYTES_PER_SCORE = 72  # All that calibration and evaluation make of a held-out score.
_HELD_OUT_FOLDS, _USUAL_KNOTS = 10, 24
_WHOLE_NUGGET = 1000  # Samples.


def comparison(channel: Channel | InputChannel) -> Comparison:
    """Return the distance that a channel's vectors are compared by, and its kernel."""
    if isinstance(channel, InputChannel) and channel.kind == "kernel":
        return channel.distance, "normalised"
    return _NAMED_KERNELS.get(channel.kernel) or (channel.distance, channel.kernel)  # type: ignore[return-value]


def _model_cost(job: Job, n: int) -> Cost:
    """Of turning coefficients into tables, or else into support vectors."""
    width = sum(job.widths)
    tabulating = width * job.classes * (n + 256 * KNOTS) / _TABLE_STEPS_A_SECOND
    seconds = tabulating if KNOTS * job.classes < n else n * width / 1e9
    return Cost(min(_USUAL_KNOTS * job.classes, n) * width * 1.1, seconds)


def _kernel_cost(job: Job, n: int, workers: int) -> Cost:
    channels, width = job.recipe.all_channels, sum(job.widths)
    # Distances and kernels in float32, and each worker's copy for libsvm.
    matrices = 2 * len(channels) + sum(channel.kernel == "rows" for channel in channels)
    kernels = n * n * (4 * matrices + workers * (4 if job.recipe.learner == "svm" else 40))
    coefficients = n * job.classes * (_BYTES_PER_SCORE + 8 * len(channels))
    # libsvm's time for a class falls as the class gets rarer. One with weights of its own also
    # needs a kernel of its own.
    solving = job.classes**0.5 * (2.3 + len(channels) / 3) / _SOLVED_ENTRIES_A_SECOND
    summed = job.classes if n >= 15 * job.classes else 0
    summing = (20 + summed) * len(channels) / _KERNEL_ENTRIES_A_SECOND
    seconds = n * n * (width / 2 / _BYTE_PAIRS_A_SECOND + solving + summing)
    model = _model_cost(job, n)
    memory = max(kernels, model.memory) + coefficients
    return Cost(memory, seconds + model.seconds, disk=2 * n * (n + 256) * len(channels))


def _weighing_cost(job: Job, workers: int) -> Cost:
    few, channels = min(job.images, SAMPLE), len(job.widths)
    memory = few * few * (8 * channels + 4 * workers) + few * max(job.widths)
    return Cost(
        memory, _kernel_cost(replace(job, classes=min(job.classes, 48)), few, 1).seconds / 3
    )


def _shared_cost(job: Job, workers: int) -> Cost:
    n, weighing, model = job.images, _weighing_cost(job, workers), _model_cost(job, job.images)
    scores = n * job.classes * (32 + _BYTES_PER_SCORE / _HELD_OUT_FOLDS + 4 * len(job.widths))
    memory = max(weighing.memory, 4 * n * n + 1e8 * workers, model.memory) + scores
    solving = 2 * n * n * job.classes**0.5 / _SOLVED_ENTRIES_A_SECOND
    distances = n * n * sum(job.widths) / 2 / _BYTE_PAIRS_A_SECOND
    return Cost(memory, weighing.seconds + distances + solving + model.seconds)


def _linear_cost(job: Job, workers: int) -> Cost:
    n, width, weighing = job.images, sum(job.widths), _weighing_cost(job, workers)
    block = min(n, BLOCK)
    table, kernels = KNOTS * job.classes * width, block * block * (4 * len(job.widths) + 32)
    memory = max(weighing.memory, 5 * table + 2 * block * width + kernels)
    scores = n * job.classes * (8 + _BYTES_PER_SCORE / _HELD_OUT_FOLDS)
    by_sample = block / 2 / _BYTE_PAIRS_A_SECOND + 0.8 * (job.classes + 64) / _TABLE_STEPS_A_SECOND
    return Cost(memory + scores, weighing.seconds + 3 * n * width * by_sample)


def _obstacles(job: Job, fusion: Fusion, every_fold: bool) -> dict[str, str | None]:
    """Return, for each route, what it could not reproduce, if anything."""
    recipe, either = job.recipe, None
    if fusion in ("late", "gated"):
        either = f"{fusion} fusion"
    elif any(channel.kind in ("distances", "kernel") for channel in recipe.inputs):
        either = "a matrix as input"
    elif recipe.learner == "logistic":
        either = "the logistic learner"
    shared = "a choice of folds" if every_fold else None
    if any(channel.kernel == "rows" for channel in recipe.all_channels):
        shared = "the rows kernel"
    elif recipe.learner == "ridge" or job.regression or job.weighted:
        shared = "sample weights" if job.weighted else "ridge regression"
    return {"kernel": None, "shared": either or shared, "linear": either}


def choose_plan(
    job: Job, fusion: Fusion, route: Route, budget: int, workers: int, *, every_fold: bool = False
) -> Plan:
    """Choose among the routes that give the recipe's model. Threads are given up before one is."""
    obstacles = _obstacles(job, checked("fusion", fusion, Fusion), every_fold)
    costs: dict[str, Callable[[int], Cost]] = {
        "kernel": partial(_kernel_cost, job, job.images),
        "shared": partial(_shared_cost, job),
        "linear": partial(_linear_cost, job),
    }
    if checked("route", route, Route) != "auto":
        if obstacles[route]:
            raise InputError(f"the {route} route does not support {obstacles[route]}")
        return job.first_fitting({route: costs[route]}, budget, workers)
    routes = [name for name in costs if not obstacles[name]]
    routes.sort(key=lambda name: job.images > _MOST_SAMPLES[name])
    hint = f"; without {obstacles['linear']}, a route that needs far less is open"
    by_name = {name: costs[name] for name in routes}
    return job.first_fitting(by_name, budget, workers, hint if obstacles["linear"] else "")


@dataclass(frozen=True)
class Routes:
    """Each method here gives one model for each class on the recipe's fused kernels."""

    prepared: Prepared
    fusion: Fusion
    model: type[Classifier]

    def kernel(self) -> Learned:
        """Compute every pair's distances, solve exactly, and tabulate the solution."""
        prepared, (metrics, fusing) = self.prepared, self._fusing()
        for name, data, kind in zip(
            prepared.recipe.names, prepared.data, fusing.kinds, strict=True
        ):
            if not isinstance(data, Encoded):
                require_training_matrix(data, kind, f"input {name!r}")
        matrices = distance_matrices(prepared.data, metrics, prepared.store, prepared.runtime)
        fused, held_out = fusing.fit(matrices, prepared.targets, prepared.folds())
        del matrices
        return self._compacted(fused, held_out)

    def shared(self) -> Learned:
        """Solve each class on one summed kernel, and tabulate the solution."""
        metrics, fusing = self._fusing()
        return self._compacted(*fit_shared(self.prepared, metrics, fusing, self._tenth()))

    def linear(self, *, every_fold: bool) -> Learned:
        """Learn the tables directly, from a block of vectors at a time."""
        prepared, (metrics, fusing) = self.prepared, self._fusing()
        folds = prepared.folds() if every_fold else self._tenth()
        scorers, weights, held_out = fit_linear(prepared, metrics, fusing, folds)
        return Learned(self._model(scorers=scorers, weights=weights, gate=None), held_out)

    def _tenth(self) -> Folds:
        return Folds.make(self.prepared.targets, _HELD_OUT_FOLDS, self.prepared.seed).only_first()

    def _compacted(self, fused: Fused, held_out: HeldOut) -> Learned:
        prepared, metrics = self.prepared, self._fusing()[0]
        scorers = compact_all(
            prepared.data, metrics, fused, held_out, prepared.targets, prepared.runtime
        )
        return Learned(
            self._model(scorers=scorers, weights=fused.weights, gate=fused.gate), held_out
        )

    def _fusing(self) -> tuple[list[Metric], Fusing]:
        recipe = self.prepared.recipe
        metrics, kinds = zip(*map(comparison, recipe.all_channels), strict=True)
        # Among many samples more labels conflict, and the ridge that the noise gives is of use.
        nugget = recipe.nugget * min(1, (_WHOLE_NUGGET / len(self.prepared.targets)) ** 0.25)
        learning = Learning(recipe.C, recipe.learner, nugget=nugget)
        mixes = [channel.mix for channel in self.prepared.recipe.channels]
        planes = [mixes.index(mix) for mix in mixes]
        return list(metrics), Fusing(kinds, self.fusion, learning, self.prepared.runtime, planes)

    def _model(self, **fields: Any) -> Callable[..., Classifier]:
        return partial(self.model, fusion=self.fusion, seed=self.prepared.seed, **fields)
