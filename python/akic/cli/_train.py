"""akic train"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import akic
from akic._errors import size_text
from akic._progress import say
from akic.cli import _options as o
from akic.cli._console import show


@click.command()
@o.data
@o.path("--output", "-o", metavar="MODEL", required=True, help="The file to write.")
@o.training
@o.text(
    "--class-weight",
    type=click.Choice(["balanced", "none"]),
    help="balanced counts all classes alike. The default is none, except with --method local.",
)
@o.text("--recall", metavar="CLASS=SHARE", multiple=True, help="Find so much of a class: cat=0.95.")
@o.inputs
@o.skip_bad
@o.report
@o.path("--held-out", help="Write each training image's held-out answer, as CSV.")
@o.scheduler
@o.common
def train(output: Path, **options: Any) -> None:
    """Train a model, and show its held-out scores.

    DATA is a folder for each class, a PASCAL VOC root, or a folder of images with --labels.
    """
    from akic.cli import _setup
    from akic.cli._scores import score_lines, write_files
    from akic.pipeline.splits import TRAINING_SPLITS

    trainer, whole = _setup.trainer(options), _setup.dataset(options, options["task"])
    kinds = {"output": "model", "report": "report", "held_out": "held-out"}
    _setup.require_outputs(options | {"output": output}, whole.paths, **kinds)
    data = _setup.chosen_split(whole, options, TRAINING_SPLITS)
    inputs = _setup.inputs(options, data.paths)
    with _setup.executor(options) as executor:
        trainer.fit(data, inputs=inputs, skip_bad=options["skip_bad"], executor=executor)
    trainer.model_.save(output)
    say(f"Saved {output} ({size_text(output.stat().st_size)}).", quiet=options["quiet"])

    evaluation, model = trainer.held_out_, trainer.model_
    summary = evaluation.summary(options["seed"])
    title = f"Held-out scores on {len(evaluation)} training images, in {evaluation.method}:"
    result = {
        "model": str(output),
        "images": len(data) - len(trainer.skipped_),
        "classes": [] if model.calibration.regression else list(map(str, model.classes)),
        "skipped": list(map(str, trainer.skipped_)),
        "held_out": summary if len(evaluation) else None,
        "notes": evaluation.notes,
        "plan": asdict(trainer.plan_),
        "seconds": {step: round(time, 2) for step, time in trainer.seconds_.items()},
    }
    lines = [title if len(evaluation) else "There are no held-out scores."]
    show(result, lines + score_lines(summary, by_class=False), as_json=options["as_json"])
    if options["held_out"]:
        akic.report.write_answers(evaluation, options["held_out"])
    heading = f"{options['data']}: held-out training images"
    write_files(
        model, evaluation, heading, options["report"], options["figures"], result["seconds"]
    )
