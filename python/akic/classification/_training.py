"""Training the aggregated-kernel classifier."""

from collections.abc import Sequence

from akic._arrays import Floats
from akic._records import checked
from akic._runtime import Runtime, serial_blas
from akic.channels._distances import distance_matrices
from akic.channels._encoding import Encoded
from akic.channels._recipe import Channel, InputChannel, Recipe
from akic.classification._compaction import compact
from akic.classification._model import Classifier, MatrixScorer, Scorer
from akic.fusion._fit import fit_fusion
from akic.fusion._fused import Fusion
from akic.fusion._kernels import KernelKind, require_training_matrix
from akic.fusion._machines import Learning
from akic.io.store import Store
from akic.kernels._distances import Metric
from akic.models.training import Examples, Trained, prepare

Comparison = tuple[Metric, KernelKind]

# For a learner with a bias, these are the same kernels as their usual forms.
_NAMED_KERNELS: dict[str, Comparison] = {
    "linear": ("sqeuclidean", "direct"),
    "rbf": ("sqeuclidean", "exponential"),
    "polynomial": ("cosine", "polynomial"),
}


def comparison(channel: Channel | InputChannel) -> Comparison:
    """Return the distance that a channel's vectors are compared by, and its kernel."""
    if isinstance(channel, InputChannel) and channel.kind == "kernel":
        return channel.distance, "normalised"
    return _NAMED_KERNELS.get(channel.kernel) or (channel.distance, channel.kernel)  # type: ignore[return-value]


def training_matrices(
    data: Sequence[Encoded | Floats], metrics: Sequence[Metric], store: Store, runtime: Runtime
) -> list[Floats]:
    """Return each channel's n x n matrix: the user's own, or the distances of its vectors."""
    stored = [(d, m) for d, m in zip(data, metrics, strict=True) if isinstance(d, Encoded)]
    computed = iter(distance_matrices(stored, store, runtime))
    return [next(computed) if isinstance(d, Encoded) else d for d in data]


def train(
    recipe: Recipe, examples: Examples, fusion: Fusion, seed: int, store: Store, runtime: Runtime
) -> Trained:
    """Fit a recipe's channels, and one classifier for each class on their fused kernels."""
    checked("fusion", fusion, Fusion)
    recipe = examples.complete(recipe)
    metrics, kinds = zip(*map(comparison, (*recipe.channels, *recipe.inputs)), strict=True)
    learning = Learning(recipe.C, recipe.learner, recipe.folds)
    prepared = prepare(recipe, examples, seed, store, runtime)
    targets = prepared.targets
    for name, data, kind in zip(recipe.names, prepared.data, kinds, strict=True):
        if not isinstance(data, Encoded):
            require_training_matrix(data, kind, f"input {name!r}")

    matrices = training_matrices(prepared.data, metrics, store, runtime)
    fused, held_out = fit_fusion(matrices, kinds, targets, fusion, learning, seed, runtime)
    del matrices
    scorers: list[Scorer] = []
    with runtime.step("Building the model", len(metrics)) as advance, serial_blas:
        for data, metric, expansion in zip(prepared.data, metrics, fused.expansions, strict=True):
            if isinstance(data, Encoded):
                scorers.append(compact(data.vectors, metric, expansion, 6, runtime))
            else:
                scorers.append(MatrixScorer(expansion))
            advance(1)
        calibration = held_out.calibration(targets.multilabel)
    shared = recipe, prepared.extractor, prepared.input_coders, targets.classes, calibration
    model = Classifier(*shared, tuple(scorers), fused.gate, fused.weights, fusion, seed)
    return Trained(model, held_out)
