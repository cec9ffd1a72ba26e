"""How time and memory grow with the number of images, on the linear route.

    python -m bench.large_run VOC WORK [COUNT ...]

The images are crops of VOC 2007's trainval objects, with random margins, labelled by the object.
"""

import json
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from bench.measuring import report, run_akic
from bench.objects import objects_in

_SIDE = 128


def _cut(voc: Path, name: str, folder: Path, numbers: range) -> None:
    image, rng = Image.open(voc / "JPEGImages" / f"{name}.jpg"), np.random.default_rng(int(name))
    objects = list(objects_in(voc, name))
    for number in numbers:
        item, corners = objects[rng.integers(len(objects))]
        box = np.array(corners)
        margins = rng.uniform(0, 0.25, 4) * np.tile(box[2:] - box[:2], 2) * [-1, -1, 1, 1]
        target = folder / item.findtext("name", "") / f"{number}.jpg"
        target.parent.mkdir(parents=True, exist_ok=True)
        area = np.clip(box + margins, 0, np.tile(image.size, 2))
        crop = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, tuple(area))
        crop.save(target, quality=90)


def main(voc: Path, work: Path, counts: list[int]) -> None:
    names = (voc / "ImageSets/Main/trainval.txt").read_text().split()
    results = {}
    for count in counts:
        folder = work / f"crops-{count}"
        for i, name in enumerate(names[:count]):
            _cut(voc, name, folder, range(i, count, len(names)))
        options = "--preset", "fast", "--route", "linear", "--memory", "4G", "--json"
        files = "-o", work / f"{count}.npz", "--cache", work / f"cache-{count}"
        run = run_akic("train", folder, *files, *options)
        results[str(count)] = {
            "seconds": round(run.seconds),
            "processor_seconds": round(run.processor_seconds),
            "peak_gb": round(run.peak_bytes / 1e9, 2),
            "steps": json.loads(run.output)["seconds"],
        }
        report("large-run", results)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), list(map(int, sys.argv[3:])) or [10_000, 100_000])
