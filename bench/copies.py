"""Whether near copies can inflate held-out scores, and what the search for them finds and costs.

    python -m bench.copies leaks SUITE PHOTOS [--splits 1,2,3] [--preset fast]
    python -m bench.copies finding SUITE PHOTOS [--splits 1]
    python -m bench.copies scaling PHOTOS [--sizes 1000,4000,16000]
    python -m bench.copies cost PHOTOS [--count 5000]

SUITE is as for `bench.field`, and PHOTOS any folder of photographs.
"""

import argparse
import io
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import imagecodecs
import numpy as np
from PIL import Image, ImageEnhance, ImageFile

import akic
from akic._arrays import Indices
from akic._native import core
from akic.io.files import image_files
from akic.pipeline.copies import copy_sets
from akic.pipeline.memory import Memory
from akic.pipeline.scan import ImageInfo, inspect
from bench.native_share import NativeClock

_UNLOCKED = (
    *((core, name) for name in ("thumbnail", "gists", "likenesses", "agreements")),
    (imagecodecs, "jpeg8_decode"),
    (imagecodecs, "png_decode"),
    (ImageFile.ImageFile, "load"),
)


def _cropped(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.crop((0.06 * width, 0.02 * height, 0.97 * width, 0.93 * height))


CHANGES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "saved again": lambda image: image,
    "halved": lambda image: image.resize((image.width // 2, image.height // 2)),
    "flipped": lambda image: image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "cropped": _cropped,
    "exposure": lambda image: ImageEnhance.Brightness(image).enhance(0.7),
}


def changed(path: Any, change: str) -> bytes:
    """Return a copy of an image, as a JPEG file of quality 75."""
    with Image.open(path) as image:
        CHANGES[change](image.convert("RGB")).save(file := io.BytesIO(), "JPEG", quality=75)
    return file.getvalue()


def _sets(infos: Sequence[ImageInfo]) -> Indices:
    return copy_sets([info.key for info in infos], [info.thumbnail for info in infos])


def _exact_only(infos: Sequence[ImageInfo], _: object = None) -> Indices:
    return np.asarray(np.unique([info.key for info in infos], return_inverse=True)[1])


def _suite(options: argparse.Namespace) -> Iterator[tuple[str, akic.Dataset]]:
    for split in options.splits.split(","):
        for table in sorted(options.suite.glob(f"*.{split}.csv")):
            if (name := table.name.split(".")[0]) != "eurosat13":
                yield f"{name} {split}", akic.Dataset.open(options.suite / name, table)


def _some(paths: Sequence[Any], count: int) -> list[Any]:
    return list(paths[:: max(1, len(paths) // count)][:count])


def leaks(options: argparse.Namespace) -> None:
    """Print held-out balanced accuracy with the search, and with only exact copies joined."""

    def score(images: Any, y: Any, groups: Any = None) -> str:
        model = akic.ImageClassifier(options.preset, cache=options.cache or cache, progress=False)
        return f"{100 * model.fit(images, y, groups).held_out_.summary()['balanced_accuracy']:.1f}"

    def compare(name: str, images: Any, y: Any, groups: Any = None) -> None:
        infos = list(map(inspect, images))
        if not (joined := _exact_only(infos).max() - _sets(infos).max()):
            return print(f"{name}: no near copies, so the same folds", flush=True)
        line = f"{name}: {joined} of {len(images)} joined; held out {score(images, y)}"
        with mock.patch("akic.pipeline.training.find_copies", _exact_only):
            line += f", without the search {score(images, y)}"
            line += f", with declared groups {score(images, y, groups)}" if groups else ""
        return print(line, flush=True)

    with tempfile.TemporaryDirectory() as cache:
        for name, data in _suite(options):
            training = data.split("train")
            compare(name, training.paths, training.y, training.groups)
        photos, rng = (
            _some(list(image_files(options.photos)), options.count),
            np.random.default_rng(0),
        )
        images = [
            image
            for photo in photos
            for image in (photo, *(changed(photo, c) for c in rng.permutation(list(CHANGES))[:3]))
        ]
        compare("coin flips", images, np.repeat(rng.permutation(len(photos)) % 2, 4))


def finding(options: argparse.Namespace) -> None:
    """Print the share of made copies that join their originals, and that a model knows again."""
    parts = [
        (name, data.split("train").paths, data.split("test").paths)
        for name, data in _suite(options)
    ]
    photos = _some(list(image_files(options.photos)), 6 * options.count)
    print(f"| Set | {' | '.join(CHANGES)} | Test images taken for training images |")
    for name, training, test in [("photographs", photos[::2], photos[1::2]), *parts]:
        infos, cells = list(map(inspect, training)), []
        memory, rows = Memory.of(infos), _some(range(len(training)), options.count)
        for change in CHANGES:
            copies = [inspect(changed(training[row], change)) for row in rows]
            sets = _sets(infos + copies)
            joined = np.mean(sets[rows] == sets[len(infos) :])
            cells.append(f"{100 * joined:.0f} / {100 * memory.knows(copies).mean():.0f}")
        known = memory.knows(list(map(inspect, test))).sum()
        print(f"| {name} | {' | '.join(cells)} | {known} of {len(test)} |", flush=True)


def scaling(options: argparse.Namespace) -> None:
    """Print the processor time of the search, in collections where one image in 20 is a crop."""
    sizes, paths = (
        [int(size) for size in options.sizes.split(",")],
        list(image_files(options.photos)),
    )
    originals = [inspect(path) for path in paths[: max(sizes)]]
    for size in sizes:
        infos = originals[: size - size // 20]
        count = len(infos) // 19
        copies = [inspect(changed(path, "cropped")) for path in paths[:count]]
        start = time.process_time()
        sets = _sets(infos + copies)
        each = 1e3 * (time.process_time() - start) / len(sets)
        found = np.mean(sets[:count] == sets[len(infos) :])
        print(f"{len(sets)} images: {each:.2f} ms each, {found:.0%} of crops found", flush=True)


def cost(options: argparse.Namespace) -> None:
    """Print the time of the scan and the search, and at most how much of it holds Python's lock."""

    def timed(title: str, job: Callable[[], Any]) -> Any:
        with (clock := NativeClock()).watching(_UNLOCKED):
            started = time.thread_time()
            result = job()
            total = time.thread_time() - started
        each, held = (1e6 * own / len(paths) for own in (total, total - clock.seconds))
        print(f"{title}: {each:.0f} microseconds an image, {held:.0f} outside native code")
        return result

    paths = _some(list(image_files(options.photos)), options.count)
    inspect(paths[0])
    infos = timed("Checking", lambda: list(map(inspect, paths)))
    timed("Finding copies", lambda: _sets(infos))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    for run in (leaks, finding, scaling, cost):
        command = commands.add_parser(run.__name__, description=run.__doc__)
        command.set_defaults(run=run)
        if run is scaling:
            command.add_argument("--sizes", default="1000,4000,16000")
        elif run is cost:
            command.add_argument("--count", type=int, default=5000)
        else:
            command.add_argument("suite", type=Path)
            command.add_argument("--splits", default="1")
            command.add_argument("--count", type=int, default=100, help="Images to make copies of.")
        command.add_argument("photos", type=Path)
        if run is leaks:
            command.add_argument("--preset", default="fast")
            command.add_argument("--cache", type=Path)
    options = parser.parse_args(arguments)
    options.run(options)


if __name__ == "__main__":
    main()
