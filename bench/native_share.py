"""The share of encoding that is spent outside native code, and so holds Python's lock.

    python -m bench.native_share [PRESET ...]

Native are akic's own kernels and the image decoders' C. All else counts as outside, NumPy and the
reading of files included. Time is the thread's own processor time.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import imagecodecs
import numpy as np
from PIL import Image

import akic
from akic._native import core
from akic.channels import preset
from akic.channels.extractor import Extractor
from akic.features.pixels import resized, to_rgb
from bench.cases import photographs
from bench.measuring import report, show_table
from bench.peers.libraries import as_bytes

SHAPES = (64, 64), (375, 500)
_NATIVE = (core.Plan, "encode"), (core, "resize_bytes"), (imagecodecs, "jpeg8_decode")


class NativeClock:
    """Adds up the time inside the calls that it wraps."""

    def __init__(self) -> None:
        self.seconds = 0.0

    def timed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.thread_time()
            result = function(*arguments)
            self.seconds += time.thread_time() - started
            return result

        return call

    def watching(self, calls: Sequence[tuple[object, str]] = _NATIVE) -> ExitStack:
        stack = ExitStack()
        for owner, name in calls:
            stack.enter_context(patch.object(owner, name, self.timed(getattr(owner, name))))
        return stack


def measure(extractor: Extractor, images: Sequence[Any], rounds: int) -> tuple[float, float]:
    """Return the median milliseconds an image, and the median percentage outside native code."""
    samples = []
    for _ in range(rounds + 1):
        with (clock := NativeClock()).watching(), akic.using_threads(1):
            started = time.thread_time()
            extractor.encode(images, {})
            total = time.thread_time() - started
        samples.append((1e3 * total / len(images), 100 * (1 - clock.seconds / total)))
    milliseconds, outside = np.median(samples[1:], axis=0)
    return round(float(milliseconds), 2), round(float(outside), 1)


def main(presets: Sequence[Any] = ("fast", "default"), count: int = 32, rounds: int = 15) -> None:
    results = {}
    for height, width in SHAPES:
        own = [as_bytes(to_rgb(resized(p, height + 32, width + 32))) for p in photographs()]
        arrays = [own[i % len(own)][i : i + height, i : i + width].copy() for i in range(count)]
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, f"{i}.jpg") for i in range(count)]
            for array, file in zip(arrays, files, strict=True):
                Image.fromarray(array).save(file, quality=90)
            for name in presets:
                recipe = replace(preset(name), sample_descriptors=1000 * count)
                extractor = akic.ImageEncoder(recipe=recipe).fit(arrays).model_.extractor
                results[f"{name}, {width} x {height}"] = [
                    *measure(extractor, arrays, rounds),
                    *measure(extractor, files, rounds),
                ]
    report("native-share", results)
    header = "Preset and size", "Arrays, ms", "outside, %", "JPEG files, ms", "outside, %"
    show_table(header, ([name, *figures] for name, figures in results.items()))


if __name__ == "__main__":
    main(sys.argv[1:] or ("fast", "default"))
