"""Maps: their accuracy on mosaics, what overlap costs, and a scene too large to hold.

    python -m bench.maps mosaic SUITE SET [--splits 1,2,3] [--side 12] [--models FOLDER]
    python -m bench.maps huge FOLDER [--sides 10000,20000,40000]
    python -m bench.maps figure FILE.png

SUITE is laid out as for `bench.field`, and the images of SET must have one size.
"""

import json
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, cast

import click
import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter

import akic
from akic._arrays import Array
from bench.field import Split
from bench.measuring import print_table, report, run_akic

COVERS = "fields", "forest", "town", "bay"
_TIFF_TILE = 256


def cover(name: str, side: int, rng: np.random.Generator) -> Array:
    """Draw a square of land, from above."""
    y, x = np.indices((side, side)) + rng.integers(99, size=(2, 1, 1))
    noise = rng.normal(size=(side, side))
    angle = rng.uniform(0, np.pi)
    shade, colour = {
        "fields": lambda: (np.sin(x * np.cos(angle) + y * np.sin(angle)), (170, 160, 90)),
        "forest": lambda: (8 * gaussian_filter(noise, 1.5), (50, 100, 50)),
        "town": lambda: (3.0 * ((x % 13 < 8) & (y % 11 < 7)) - 1, (150, 140, 135)),
        "bay": lambda: (gaussian_filter(noise, (1, 6)) * 3, (40, 70, 120)),
    }[name]()
    shaded = (1 + 0.15 * shade + 0.03 * noise)[..., None] * colour * rng.uniform(0.85, 1.15)
    return np.asarray(shaded.clip(1, 255), np.uint8)


def _cover_model(side: int, preset: str = "fast") -> akic.ImageClassifier:
    rng, names = np.random.default_rng(0), np.repeat(COVERS, 12)
    return akic.ImageClassifier(preset).fit([cover(name, side, rng) for name in names], names)


def _seconds(jobs: dict[str, Callable[[], Any]], repeats: int) -> dict[str, float]:
    times = np.zeros((repeats, len(jobs)))
    for turn, (i, job) in product(range(repeats), enumerate(jobs.values())):
        started = time.process_time()
        job()
        times[turn, i] = time.process_time() - started
    return dict(zip(jobs, np.median(times, axis=0).tolist(), strict=True))


@click.group(help=__doc__)
def app() -> None: ...


def _trained(split: Split, preset: Any, file: Path | None) -> akic.ImageClassifier:
    if file and file.exists():
        return cast(akic.ImageClassifier, akic.load(file))
    paths = [split.folder / row["file"] for row in split.train]
    classifier = akic.ImageClassifier(preset).fit(paths, [row["label"] for row in split.train])
    if file:
        classifier.save(file)
    return classifier


def _on_mosaic(
    classifier: akic.ImageClassifier, split: Split, side: int, repeats: int
) -> dict[str, float]:
    rows = [split.test[i] for i in np.random.default_rng(0).permutation(len(split.test))[: side**2]]
    truth = np.array([row["label"] for row in rows])
    images = [np.asarray(Image.open(split.folder / row["file"]).convert("RGB")) for row in rows]
    scene = np.vstack([np.hstack(images[i : i + side]) for i in range(0, side**2, side)])
    tile, alone = min(images[0].shape[:2]), classifier.predict(images)
    result = {"one by one": 100 * np.mean(alone == truth)}
    for name, stride in ("half", tile // 2), ("a quarter", tile // 4):
        # The images begin one stride in, so no window on one begins at a multiple of the tile.
        found = classifier.map(np.pad(scene, [(stride, 0)] * 2 + [(0, 0)], "wrap"), stride=stride)
        labels = found.labels[1 :: tile // stride, 1 :: tile // stride].ravel()
        result[f"stride of {name}"] = 100 * np.mean(labels == truth)
    result["same label at a quarter"] = 100 * np.mean(labels == alone)
    if repeats:
        jobs = {str(n): partial(classifier.map, scene, stride=n) for n in (tile, tile // 4)}
        whole, quarter = _seconds(dict(jobs), repeats).values()
        result |= {"processor seconds of whole tiles": whole, "cost of a quarter": quarter / whole}
    return result


@app.command()
@click.argument("suite", type=Path)
@click.argument("name")
@click.option("--splits", default="1,2,3")
@click.option("--preset", default="default")
@click.option("--side", default=12, help="Images along the mosaic's side.")
@click.option("--models", type=Path, help="Keep the trained models here, or use these.")
@click.option("--repeats", default=3, help="Of each timing.")
def mosaic(
    suite: Path, name: str, splits: str, preset: str, side: int, models: Path | None, repeats: int
) -> None:
    """Score the windows that lie on test images. Each figure is the mean of the splits."""
    results = []
    for number in map(int, splits.split(",")):
        split = Split.read(suite, name, number, 0)
        classifier = _trained(split, preset, models and models / f"{name}-{number}-{preset}.npz")
        own = _on_mosaic(classifier.set_params(threads=1), split, side, repeats)
        results.append({"windows share work": classifier.model_.placeless, **own})
    means = {key: round(float(np.mean([own[key] for own in results])), 2) for key in results[0]}
    report(f"map-{name}", means)


def _write_huge(path: Path, side: int) -> None:
    """Write blocks of the four covers, each of a few drawn tiles that are compressed only once."""
    rng, count = np.random.default_rng(1), -(-side // _TIFF_TILE)
    drawn = [zlib.compress(cover(name, _TIFF_TILE, rng).tobytes()) for name in COVERS]
    tiles = (drawn[(i // 8 + j // 8) % len(drawn)] for i, j in np.ndindex(count, count))
    layout = {"shape": (side, side, 3), "dtype": np.uint8, "tile": (_TIFF_TILE, _TIFF_TILE)}
    tifffile.imwrite(path, tiles, **layout, photometric="rgb", compression="zlib", bigtiff=True)


@app.command()
@click.argument("folder", type=Path)
@click.option("--sides", default="10000,20000,40000")
@click.option("--tile", default=1024, help="The side of the training images.")
def huge(folder: Path, sides: str, tile: int) -> None:
    """Map drawn, tiled RGB TIFFs to GeoTIFFs with the fast preset. The largest takes 3 GB."""
    with tempfile.TemporaryDirectory(dir=folder) as name:
        model, scene, out = (Path(name, own) for own in ("model.npz", "scene.tif", "map.tif"))
        _cover_model(tile).save(model)

        def row(side: int) -> list[object]:
            _write_huge(scene, side)
            run = run_akic("map", model, scene, "-o", out, "--json", "--quiet")
            figures = run.seconds, run.processor_seconds, run.peak_bytes / 1e6
            return [side, json.loads(run.output)["windows"], *(f"{own:.1f}" for own in figures)]

        header = "Side", "Windows", "Seconds", "Processor seconds", "Peak MB"
        print_table(header, map(row, map(int, sides.split(","))))


@app.command()
@click.argument("file", type=Path)
def figure(file: Path) -> None:
    """Draw the manual's overlay: a drawn landscape with a cloud, and a corner with no data."""
    rng, side = np.random.default_rng(5), 640
    relief = gaussian_filter(rng.normal(size=(side, side, len(COVERS))), (60, 60, 0))
    covers = [cover(name, side, rng) for name in COVERS]
    scene = np.choose(relief.argmax(axis=2)[..., None], covers)
    y, x = np.indices((side, side))
    scene[np.hypot(y - 170, x - 460) < 60] = 245
    scene[y - x > 440] = 0
    with tempfile.TemporaryDirectory() as name:
        tifffile.imwrite(path := Path(name, "scene.tif"), scene, extratags=[(42113, "s", 0, "0")])
        _cover_model(32).map(path, stride=8).save(picture := Path(name, "map.png"))
        Image.open(picture).quantize(64, Image.Quantize.FASTOCTREE).save(file, optimize=True)


if __name__ == "__main__":
    app()
