"""Make a data set of small, centred objects from VOC 2007's bounding boxes.

    python -m bench.objects VOC OUT

A class is an object class in one annotated pose. OUT/train comes from VOC's trainval images and
OUT/test from its test images.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from PIL import Image

_PER_CLASS, _LEAST_PER_CLASS, _LEAST_SIDE, _SIDE = 30, 15, 40, 200
Box = tuple[str, tuple[int, ...]]


def objects_in(voc: Path, name: str) -> Iterator[tuple[ElementTree.Element, tuple[int, ...]]]:
    """Yield each annotated object of an image, with its left, top, right and bottom."""
    for item in ElementTree.parse(voc / "Annotations" / f"{name}.xml").findall("object"):
        sides = (item.findtext(f"bndbox/{side}", "0") for side in ("xmin", "ymin", "xmax", "ymax"))
        yield item, tuple(map(int, sides))


def _boxes(voc: Path, split: str) -> dict[str, list[Box]]:
    """Return each class's clear, whole objects, at most one from any image."""
    found = defaultdict(list)
    for name in (voc / "ImageSets/Main" / f"{split}.txt").read_text().split():
        own = {}
        for item, box in objects_in(voc, name):
            side = min(box[2] - box[0], box[3] - box[1])
            if item.findtext("difficult") == "0" and side >= _LEAST_SIDE:
                own[f"{item.findtext('name')}-{item.findtext('pose')}"] = name, box
        for kind, box in own.items():
            found[kind].append(box)
    return found


def main(voc: Path, out: Path) -> None:
    train, test = _boxes(voc, "trainval"), _boxes(voc, "test")
    for kind in (kind for kind in train if len(train[kind]) >= _LEAST_PER_CLASS):
        for split, boxes in (("train", train), ("test", test)):
            (out / split / kind).mkdir(parents=True)
            for name, box in boxes[kind][:_PER_CLASS]:
                crop = Image.open(voc / "JPEGImages" / f"{name}.jpg").crop(box)
                crop.thumbnail((_SIDE, _SIDE))
                crop.save(out / split / kind / f"{name}.jpg", quality=92)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
