"""Whole runs at scale, beside what the plan said of them.

    python -m bench.scale images FOLDER WORK [TRAIN OPTIONS]     80% of a folder for each class
    python -m bench.scale classes WORK CLASSES EACH [TRAIN OPTIONS]     drawn images
    python -m bench.scale cores FOLDER WORK IMAGES THREADS... [--preset NAME]

WORK gets the label files, the cache and the model. Start with an empty one.
"""

import csv
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from PIL import Image

import akic
from bench.measuring import report, run_akic

app = click.Group(help=__doc__)
passing_on = {"ignore_unknown_options": True}
options = click.argument("options", nargs=-1, type=click.UNPROCESSED)


def _split(folder: Path, work: Path) -> tuple[object, ...]:
    """Write a random split, and return the arguments that name it."""
    data = akic.Dataset.open(folder)
    ranks = np.random.default_rng(1).permutation(len(data))
    splits = np.where(ranks < 0.8 * len(data), "train", "test")
    work.mkdir(parents=True, exist_ok=True)
    with (work / "labels.csv").open("w", newline="") as file:
        names = (path.relative_to(folder) for path in data.paths)
        csv.writer(file).writerows(
            [("file", "label", "split"), *zip(names, data.y, splits, strict=True)]
        )
    return folder, "--labels", work / "labels.csv"


def _measured(data: Sequence[object], work: Path, settings: Sequence[str]) -> dict[str, Any]:
    files = "-o", work / "model.npz", "--cache", work / "cache", "--report", work / "report.html"
    run = run_akic("train", *data, *files, "--json", *settings)
    trained = json.loads(run.output)
    return {
        "images": trained["images"],
        "classes": len(trained["classes"]),
        "plan": trained["plan"],
        "seconds": round(run.seconds, 2),
        "processor_seconds": round(run.processor_seconds, 2),
        "peak_gb": round(run.peak_bytes / 1e9, 2),
        "model_mb": round((work / "model.npz").stat().st_size / 1e6),
        "steps": trained["seconds"],
    }


def _tested(data: Sequence[object], work: Path) -> dict[str, float]:
    scores = json.loads(run_akic("evaluate", work / "model.npz", *data, "--json").output)
    return {key: round(100 * scores[key], 2) for key in ("accuracy", "balanced_accuracy")}


@app.command(context_settings=passing_on)
@click.argument("folder", type=Path)
@click.argument("work", type=Path)
@options
def images(folder: Path, work: Path, options: Sequence[str]) -> None:
    """Train on 80% of the images, with the report, and test on the rest."""
    data = _split(folder, work)
    report(f"scale-{folder.name}", _measured(data, work, options) | _tested(data, work))


def _draw(root: Path, classes: int, each: int) -> None:
    """A class is a sum of three coloured waves. Its images differ in their phases and noise."""
    grid = np.indices((48, 48)).reshape(2, -1).T
    for label in range(classes):
        rng = np.random.default_rng(label)
        waves, colours = rng.normal(0, 0.6, (2, 3)), rng.normal(0, 25, (3, 3))
        for split, count in (("train", each), ("test", 1)):
            (folder := root / split / f"class-{label}").mkdir(parents=True, exist_ok=True)
            for i in range(count):
                values = np.sin(grid @ waves + rng.uniform(0, 7, 3)) @ colours
                pixels = rng.normal(128 + values, 25).clip(0, 255).astype(np.uint8)
                Image.fromarray(pixels.reshape(48, 48, 3)).save(folder / f"{i}.bmp")


@app.command(context_settings=passing_on)
@click.argument("work", type=Path)
@click.argument("count", type=int)
@click.argument("each", type=int)
@options
def classes(work: Path, count: int, each: int, options: Sequence[str]) -> None:
    """Train on many classes of drawn images."""
    _draw(data := work / "images", count, each)
    report(f"scale-{count}x{each}", _measured([data], work, options) | _tested([data], work))


@app.command()
@click.argument("folder", type=Path)
@click.argument("work", type=Path)
@click.argument("count", type=int)
@click.argument("threads", type=int, nargs=-1)
@click.option("--preset", default="default")
def cores(folder: Path, work: Path, count: int, threads: Sequence[int], preset: str) -> None:
    """The speed-up of a whole run, and the share of its work during which the other cores idle."""
    os.environ["OMP_WAIT_POLICY"] = "passive"  # A spinning thread would count as busy.
    paths, runs = akic.Dataset.open(folder).paths, {}
    for i in np.random.default_rng(1).permutation(len(paths))[:count]:
        copy = work / "images" / paths[i].relative_to(folder)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(paths[i], copy)
    data = [work / "images"]
    for own in (1, *threads):
        (place := work / f"{own}-{os.getpid()}").mkdir()
        runs[own] = _measured(data, place, ["--preset", preset, "--threads", str(own)])
    for own in threads:
        seconds, busy = runs[own]["seconds"], runs[own]["processor_seconds"]
        ratio, serial = runs[1]["seconds"] / seconds, (own * seconds - busy) / (own - 1) / busy
        runs[own] |= {"speed_up": round(ratio, 2), "serial_share": round(serial, 3)}
    report("cores", {str(own): run for own, run in runs.items()})


if __name__ == "__main__":
    app()
