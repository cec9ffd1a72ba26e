"""akic map"""

from pathlib import Path
from typing import Any

import click

import akic
from akic._progress import say
from akic.cli import _options as o
from akic.cli._console import show

_PIXELS = click.IntRange(min=1)


@click.command("map")
@o.model_file
@click.argument("image", type=o.PATH)
@click.option(
    "--output",
    "-o",
    "outputs",
    type=click.Path(path_type=Path),
    multiple=True,
    required=True,
    help="A .csv, .tif or .png file to write. May be repeated.",
)
@click.option("--tile", type=_PIXELS, help="A window's side. Default: as the training images.")
@click.option("--stride", type=_PIXELS, help="Pixels between windows. Default: the tile.")
@o.flag("--exact", help="Cut out each overlapping window, in place of sharing descriptors.")
@o.common
def map_(image: Path, outputs: tuple[Path, ...], **options: Any) -> None:
    """Classify every window of a large image, at the training images' scale.

    A .csv has a row for each window, a .tif has class numbers with the image's georeferencing, and
    a .png is an overlay with a legend.
    """
    from akic.io.outputs import require_outputs

    kinds = [(path, akic.mapping.output_kind(path)) for path in outputs]
    require_outputs(kinds, [image, options["model_file"]])
    model, quiet = akic.load_model(options["model_file"]), options["quiet"]
    settings = {name: options[name] for name in ("tile", "stride", "exact", "threads")}
    result = model.map(image, **settings, progress=not quiet)
    for path in outputs:
        result.save(path)
    say(f"Saved {', '.join(map(str, outputs))}.", quiet=quiet)

    counts = (result.predicted & ~result.unfamiliar[..., None]).sum(axis=(0, 1)).tolist()
    (height, width), total = result.tile, result.no_data.size
    summary: dict[str, Any] = {"windows": total, "width": width, "height": height}
    summary["classes"] = dict(zip(map(str, result.classes), counts, strict=True))
    summary |= {"unfamiliar": int(result.unfamiliar.sum()), "no_data": int(result.no_data.sum())}
    others = [("(unfamiliar)", summary["unfamiliar"]), ("(no data)", summary["no_data"])]
    lines = [f"{n / total:7.1%}  {name}" for name, n in [*summary["classes"].items(), *others] if n]
    title = f"{total:,} window{'s' * (total > 1)} of {width} x {height} pixels"
    show(summary, [title, *lines], as_json=options["as_json"])
