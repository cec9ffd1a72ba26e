"""akic predict"""

import csv
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import click

import akic
from akic._errors import InputError
from akic._progress import say
from akic.cli import _options as o
from akic.io.files import image_files
from akic.io.spreadsheet import path_cell, text_cell

Row = dict[str, Any]
_REMARKS = {
    "unfamiliar": "Unlike the training images, so not to be trusted: {}.",
    "large": "Far larger than any training image: {}. `akic map MODEL IMAGE -o OUT` answers for "
    "each part of one.",
}


def _note_others(folder: Path, quiet: bool) -> None:
    from akic.io.folders import other_files

    if note := other_files(folder):
        say(f"Note: {note}", quiet=quiet)


def _images(paths: Iterable[Path], made: Iterable[Path | None]) -> list[Path]:
    """List the images, except for what this command has put among them on an earlier run."""
    own, images = [folder.absolute() for folder in made if folder], []
    for path in paths:
        inner = [folder for folder in own if path.absolute() in folder.parents]
        found = image_files(path) if path.is_dir() else [path]
        images += [p for p in found if not any(p.absolute().is_relative_to(f) for f in inner)]
    return images


def _listed(paths: Sequence[Path], images: list[Path], options: dict[str, Any]) -> list[Any]:
    """Return the images that the table of ``--files`` names, each perhaps a file for each band."""
    from akic.io.label_file import LabelOptions, listed_images

    if len(paths) > 1 or not paths[0].is_dir():
        raise InputError("with --files, give one PATH: the folder that holds the table's images")
    reading = LabelOptions(file_column=options["file_column"], encoding=options["encoding"])
    table, listed = listed_images(paths[0], images, options["labels"], reading)
    for note in table.notes:
        say(f"Note: {note}", quiet=options["quiet"])
    return list(dict.fromkeys(listed))


def _pictures(folder: Path, images: Sequence[Any]) -> list[Path]:
    """Name each image's explanation, and refuse at once any that cannot be written."""
    from akic.io.outputs import require_folder, require_outputs

    digits = len(str(len(images)))
    names = [folder / f"{i:0{digits}d}-{Path(own).stem}.png" for i, own in enumerate(images, 1)]
    require_folder(folder)
    if folder.exists():
        require_outputs([(name, "explanation") for name in names], images)
    return names


def _row(answer: "akic.Prediction", classes: list[str] | None) -> Row:
    row: Row = {"path": str(answer.image), "value": answer.value}
    if classes is not None:
        shares = [] if answer.probabilities is None else answer.probabilities.tolist()
        row = {"path": row["path"], "labels": list(map(str, answer.labels))}
        row["probabilities"] = dict(zip(classes, shares, strict=False))
    flag = None if answer.unfamiliar is None else int(answer.unfamiliar)
    return row | {"error": answer.error and str(answer.error), "unfamiliar": flag}


def _write_csv(file: TextIO, rows: Iterable[Row], classes: list[str] | None) -> None:
    writer = csv.writer(file, lineterminator="\n")
    titles = ["value"] if classes is None else ["label", *map(text_cell, classes)]
    writer.writerow(["path", *titles, "error", "unfamiliar"])
    for row in rows:
        cells = [row.get("value")]
        if classes is not None:
            numbers = [f"{p:.6g}" for p in row["probabilities"].values()] or [""] * len(classes)
            cells = [text_cell("|".join(row["labels"])), *numbers]
        error = text_cell(row["error"] or "")
        writer.writerow([path_cell(row["path"]), *cells, error, row["unfamiliar"]])
        file.flush()


def _write_json(file: TextIO, rows: Iterable[Row], classes: list[str] | None) -> None:
    for i, row in enumerate(rows):
        print(",\n" if i else "[\n", json.dumps(row), end="", file=file, flush=True)
    print("\n]", file=file)


@click.command()
@o.model_file
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=o.PATH)
@o.path("--output", "-o", help="Write here, as JSON if it ends in .json.")
@o.path("--files", "--labels", "labels", help="A table of the images, or of a file for each band.")
@o.text("--file-column", help="Its column of file names, or those of the bands.")
@o.inputs
@o.encoding
@o.path("--sort-into", metavar="DIR", help="Link each image into a folder for its class.")
@o.flag("--copy", help="With --sort-into, make copies in place of links.")
@o.flag("--explain", help="Draw which parts of each image raised its best score.")
@o.path("--explain-dir", metavar="DIR", default="explanations", help="Where those pictures go.")
@o.common
def predict(paths: Sequence[Path], sort_into: Path | None, **options: Any) -> None:
    """Write each image's labels and probabilities, or value, as CSV."""
    from akic.cli import _setup
    from akic.io.outputs import require_folder, writing_text

    output, quiet = options["output"], options["quiet"]
    explain_dir = options["explain_dir"] if options["explain"] else None
    if options["copy"] and not sort_into:
        raise InputError("--copy goes with --sort-into")
    if options["file_column"] and not options["labels"]:
        raise InputError("--file-column goes with --files")
    for folder in filter(Path.is_dir, paths):
        _note_others(folder, quiet)
    if not (images := _images(paths, [sort_into, explain_dir])):
        raise InputError(f"there are no images in {', '.join(map(str, paths))}")
    _setup.require_outputs(options, images, output="predictions")
    require_folder(sort_into)
    if options["labels"]:
        images = _listed(paths, images, options)
    pictures = _pictures(explain_dir, images) if explain_dir else []
    model = akic.load_model(options["model_file"])
    classes = None if model.calibration.regression else [str(name) for name in model.classes]
    if sort_into and classes is None:
        raise InputError("--sort-into needs a model of classes, and this one predicts a number")
    if explain_dir and model.needs:
        raise InputError("--explain needs a model of images alone, and this one has inputs")
    counts = Counter[str]()

    def rows(answers: Iterable["akic.Prediction"]) -> Iterator[Row]:
        for i, answer in enumerate(answers):
            image, unfamiliar = answer.image, bool(answer.unfamiliar)
            counts.update(failed=bool(answer.error), unfamiliar=unfamiliar, large=answer.too_large)
            if answer.error:
                say(f"akic: {answer.error}")
            if explain_dir and not answer.error:
                explain_dir.mkdir(parents=True, exist_ok=True)
                model.explain(image, pictures[i])
            if sort_into and not answer.error:
                how = {"copy": True} if options["copy"] else {}
                akic.report.sort_into(sort_into, image, answer.labels, unfamiliar=unfamiliar, **how)
            yield _row(answer, classes)

    # Rows on a terminal are their own progress bar.
    progress = not quiet and (output is not None or not sys.stdout.isatty())
    inputs = _setup.inputs(options, images)
    answers = model.predictions(
        images, inputs=inputs, threads=options["threads"], progress=progress
    )
    # The first answer shows that the command can work, before an earlier file is emptied.
    answers = chain([next(answers)], answers)
    as_json = options["as_json"] or (output and output.suffix.lower() == ".json")
    target = writing_text(output, "predictions", gradually=True) if output else None
    with target or nullcontext(sys.stdout) as file:
        (_write_json if as_json else _write_csv)(file, rows(answers), classes)
    if explain_dir:
        say(f"Explanations are in {explain_dir}.", quiet=quiet)
    for kind, remark in _REMARKS.items():
        if counts[kind]:
            say(remark.format(f"{counts[kind]:d} of {len(images)} images"), quiet=quiet)
    if counts["failed"]:
        sys.exit(2)
