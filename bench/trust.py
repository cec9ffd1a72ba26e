"""Whether answers can be trusted: rare classes, calibration, unfamiliar images, graded targets.

    python -m bench.trust rare COREL
    python -m bench.trust unfamiliar SUITE COREL
    python -m bench.trust regression SUITE

COREL has train and test folders. SUITE is the folder of `bench.field`.
"""

from pathlib import Path
from typing import Any

import click
import numpy as np
from sklearn.metrics import log_loss

import akic
from akic._arrays import Array
from akic.channels.framing import glance
from akic.features.pixels import to_grey
from akic.fusion import KernelFusionClassifier
from akic.kernels import pairwise_distances
from bench.measuring import report

app = click.Group(help=__doc__)
recipe = click.option("--recipe", type=Path, help="In place of the default preset.")
seeds = click.option("--seeds", default="1,2,3", callback=lambda *given: given[2].split(","))


def _percent(values: Any) -> float:
    return round(100 * float(np.mean(values)), 1)


@app.command()
@click.argument("corel", type=Path)
@recipe
@click.option("--others", default=600, help="Training images of the common classes.")
def rare(corel: Path, recipe: Path | None, others: int) -> None:
    """Six examples of each class in turn against the rest, and calibration with equal classes."""
    data = akic.Dataset.open(corel)
    y, first = data.y, np.array(["train" in splits for splits in data.memberships])
    # The vocabularies use no labels, so one set serves all the problems.
    extractor = akic.ImageEncoder(recipe=recipe).fit(data.split("train")).model_.extractor
    matrices = np.array([pairwise_distances(v) for v in extractor.encode(data.paths, {})])

    def probabilities(train: Array, labels: Array) -> Array:
        model = KernelFusionClassifier().fit(matrices[:, train][..., train], labels[train])
        return model.predict_proba(matrices[:, ~train][..., train])

    found: dict[str, list[tuple[float, float]]] = {}
    for seed, name in enumerate(data.classes):
        order, train = np.random.default_rng(seed).permutation(len(y)), np.zeros(len(y), bool)
        train[order[y[order] == name][:6]] = train[order[y[order] != name][:others]] = True
        truth, every = y[~train] == name, y[:, None] == data.classes
        said = {
            "two classes": probabilities(train, y == name)[:, 1] > 0.5,
            "all classes": probabilities(train, y).argmax(axis=1) == seed,
            "multi-label": probabilities(train, every)[:, seed] > 0.5,
        }
        for form, own in said.items():
            found.setdefault(form, []).append((own[truth].mean(), own[~truth].mean()))
    result: dict[str, Any] = {
        form: dict(zip(("recall", "false_alarms"), map(_percent, np.transpose(own)), strict=True))
        for form, own in found.items()
    }
    result["balanced_log_loss"] = round(log_loss(y[~first], probabilities(first, y)), 4)
    report("rare", result)


def _broken_frames(rng: np.random.Generator) -> dict[str, list[Array]]:
    def frames(levels: list[tuple[float, float]]) -> list[Array]:
        return [rng.normal(*level, (200, 200)).clip(0, 255).astype(np.uint8) for level in levels]

    uniform = [rng.integers(256, size=(200, 200, *b), dtype=np.uint8) for b in [(), (3,)] * 2]
    return {
        "black": frames([(0, 0), (1, 0.5), (2, 1), (4, 1.5), (8, 2), (16, 0)]),
        "noise": uniform + frames([(mean, sigma) for mean in (64, 128) for sigma in (10, 25, 50)]),
    }


@app.command()
@click.argument("suite", type=Path)
@click.argument("corel", type=Path)
@recipe
@seeds
@click.option("--sets", default="neu", help="The suite's sets to train on, with commas between.")
def unfamiliar(suite: Path, corel: Path, recipe: Path | None, seeds: list[str], sets: str) -> None:
    """The share of each kind of image that a model flags."""
    photographs = akic.Dataset.open(corel, split="test").paths
    strangers = {"photographs": photographs, **_broken_frames(np.random.default_rng(0))}
    strangers["grey photographs"] = [to_grey(glance(path, 10**6)) for path in photographs[::3]]
    result = {}
    for name in sets.split(","):
        flagged: dict[str, list[Array]] = {}
        for seed in seeds:
            data = akic.Dataset.open(suite / name, suite / f"{name}.{seed}.csv")
            model = akic.ImageClassifier(recipe=recipe).fit(data.split("train"))
            for kind, images in {"its own": data.split("test"), **strangers}.items():
                flagged.setdefault(kind, []).append(model.unfamiliar(images))
        result[name] = {kind: list(map(_percent, own)) for kind, own in flagged.items()}
    report("unfamiliar", result)


@app.command()
@click.argument("suite", type=Path)
@recipe
@seeds
@click.option("--cells", nargs=2, default=(400, 1000), help="To train on, and to test on.")
def regression(suite: Path, recipe: Path | None, seeds: list[str], cells: tuple[int, int]) -> None:
    """The defect probability of solar cells, which their folders name in percent."""
    paths = np.array(sorted((suite / "elpv").glob("p*/*")))
    values, results = np.array([int(path.parent.name[1:]) / 100 for path in paths]), []
    for seed in seeds:
        order = np.random.default_rng(int(seed)).permutation(len(paths))
        train, test, _ = np.split(order, np.cumsum(cells))
        model = akic.ImageRegressor(recipe=recipe).fit(paths[train], values[train])
        measures = model.evaluate(paths[test], values[test]).measures()
        results.append(measures | {"held_out_r2": model.held_out_.measures()["r2"]})
    each = {key: [round(own[key], 3) for own in results] for key in results[0]}
    report("regression", each | {"mean_r2": round(np.mean([own["r2"] for own in results]), 4)})


if __name__ == "__main__":
    app()
