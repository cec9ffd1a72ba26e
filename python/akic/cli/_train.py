"""akic train"""

from pathlib import Path
from typing import Annotated

from typer import Option

from akic.cli import _options as o
from akic.cli._console import say, show
from akic.cli._scores import score_lines


def train(
    data: o.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    preset: o.Preset = None,
    recipe: o.RecipeFile = None,
    fusion: o.Fusion = "weighted",
    labels: o.Labels = None,
    label_column: o.LabelColumn = None,
    group_column: o.GroupColumn = None,
    split: o.Split = None,
    inputs: o.Inputs = None,
    skip_bad: o.SkipBad = False,
    report: o.Report = None,
    cache: o.Cache = None,
    memory: o.Memory = None,
    route: o.Route = "auto",
    scheduler: o.Scheduler = None,
    threads: o.Threads = None,
    seed: o.Seed = 0,
    quiet: o.Quiet = False,
    as_json: o.Json = False,
) -> None:
    """Train a classifier, and show its held-out scores."""
    from akic.classification._plan import size_text
    from akic.classification._training import Training
    from akic.cli import _setup
    from akic.io.dataset import Dataset
    from akic.io.store import default_folder, open_store
    from akic.models.evaluation import Evaluation
    from akic.models.training import Examples, targets_of

    _setup.require_outputs([output, report], [labels, recipe])
    training = Training(_setup.chosen_recipe(preset, recipe), fusion, seed, route, memory)  # type: ignore[arg-type]
    whole = Dataset.open(data, labels, label_column=label_column, group_column=group_column)
    dataset = _setup.chosen_split(whole, split, _setup.TRAINING_SPLITS, quiet)
    given = _setup.given_inputs(inputs, dataset.paths)
    with _setup.running(threads, quiet, scheduler) as runtime, open_store(cache or default_folder()) as store:
        workers = runtime.local().workers
        # What cannot fit is refused before any image is opened.
        training.plan(Examples(dataset.paths, targets_of(dataset), given), store, workers)
        rows, corpus = _setup.checked_images(dataset.paths, skip_bad, runtime)
        dataset = dataset.subset(rows)
        examples = Examples(dataset.paths, targets_of(dataset), given, corpus)
        size = f"{len(dataset)} images in {len(examples.targets.classes)} classes"
        say(f"Training on {size}, by {training.plan(examples, store, workers)}.", quiet=quiet)
        model, held_out = training.run(examples, store, runtime)
    model.save(output)
    say(f"Saved {output} ({size_text(output.stat().st_size)}).", quiet=quiet)

    evaluation, paths = Evaluation.held_out(dataset, model, *held_out)
    summary = evaluation.summary() if paths else None
    lines = ["No held-out scores: there are too few examples of each class."]
    if summary:
        lines = [f"Held-out scores on {len(paths)} training images:", *score_lines(summary, by_class=False)]
    seconds = {step: round(time, 2) for step, time in runtime.seconds.items()}
    result = {"model": str(output), "images": len(dataset), "classes": evaluation.classes}
    show(result | {"held_out": summary, "seconds": seconds}, lines, as_json=as_json)
    if report:
        from akic.report.page import write_report

        write_report(report, f"{data}: held-out training images", model, evaluation, paths, seconds)
