"""akic demo"""

import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any

import click

from akic._errors import import_extra
from akic._progress import say
from akic.cli import _options as o
from akic.cli._evaluate import evaluate
from akic.cli._train import train

# Photographs that scikit-image's wheel carries, so nothing is downloaded.
_PHOTOGRAPHS = {
    "astronaut": "astronaut.png",
    "brick": "brick.png",
    "cat": "chelsea.png",
    "coffee": "coffee.png",
    "galaxies": "hubble_deep_field.jpg",
    "grass": "grass.png",
    "gravel": "gravel.png",
    "tissue": "ihc.png",
}
_SIDE = 112
# The share of a photograph's width that each split's crops lie in, and their number.
_AREAS = {"train": (0.0, 0.6, 24), "test": (0.6, 1.0, 12)}


def _cut_crops(folder: Path, seed: int) -> None:
    from importlib.resources import files

    import numpy as np
    from PIL import Image

    source, rng = files(import_extra("skimage", "demo")) / "data", np.random.default_rng(seed)
    for name, file in _PHOTOGRAPHS.items():
        with (source / file).open("rb") as stream:
            photograph = Image.open(stream).convert("RGB")
        for split, (start, end, count) in _AREAS.items():
            (folder / split / name).mkdir(parents=True)
            low = round(start * photograph.width), 0
            high = int(end * photograph.width) - _SIDE, photograph.height - _SIDE
            for i, (x, y) in enumerate(rng.integers(low, high, (count, 2)).tolist()):
                crop = photograph.crop((x, y, x + _SIDE, y + _SIDE))
                crop.save(folder / split / name / f"{i}.png")


@click.command()
@o.path("--output", "-o", metavar="DIR", default="akic-demo", help="For the model and the report.")
@o.common
def demo(output: Path, as_json: bool, **shared: Any) -> None:
    """Train, evaluate and report on example images."""
    from tempfile import TemporaryDirectory

    invoke, quiet = click.get_current_context().invoke, shared["quiet"]
    say(
        f"The example images are crops of {len(_PHOTOGRAPHS)} photographs that scikit-image ships, "
        "one class a photograph.\nTraining crops come from the left 60% of each, and test crops "
        "from the rest.",
        quiet=quiet,
    )
    model, report = output / "model.npz", output / "report.html"
    with TemporaryDirectory(prefix="akic-") as scratch:
        data, cache = Path(scratch, "demo"), Path(scratch, "cache")
        _cut_crops(data, shared["seed"])
        output.mkdir(parents=True, exist_ok=True)
        with redirect_stdout(StringIO() if quiet else sys.stderr):
            invoke(train, data=data, output=model, cache=cache, **shared)
        invoke(evaluate, model_file=model, data=data, report=report, as_json=as_json, **shared)
    say(f"Open {report} for the report, and try: akic predict {model} YOUR_IMAGE", quiet=quiet)
