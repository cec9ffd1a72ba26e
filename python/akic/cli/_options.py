"""Arguments and options that several commands take, as decorators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path)


def together(*decorators: Decorator[Any]) -> Decorator[Any]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def text(*names: str, metavar: str = "NAME", **settings: Any) -> Decorator[Any]:
    return click.option(*names, metavar=metavar, show_default=True, **settings)


def path(*names: str, metavar: str = "FILE", **settings: Any) -> Decorator[Any]:
    return text(*names, metavar=metavar, type=PATH, **settings)


def flag(*names: str, help: str) -> Decorator[Any]:
    return click.option(*names, is_flag=True, help=help)


encoding = text("--encoding", help="Of tables that are not in Unicode, such as gbk or cp1251.")
data = together(
    click.argument("data", type=PATH),
    path("--labels", help="A table of file names and labels, for a plain folder of images."),
    text("--split", help="train, val, trainval or test."),
    text("--file-column", help="The label file's column of file names, by header or number."),
    text("--label-column", help="Its column of labels."),
    text("--group-column", help="Its column of groups, which stay in one fold."),
    text("--separator", metavar="TEXT", help="Between the labels in a cell; or space, or none."),
    text("--uncertain", metavar="VALUE", help="The cell that means not known, such as -1."),
    encoding,
)
task = text(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="classification, or regression to predict a number.",
)
model_file = click.argument("model_file", metavar="MODEL", type=PATH)
index_file = click.argument("index_file", metavar="INDEX", type=PATH)
recipe = together(
    text("--preset", help="fast, default, best, thesis, deep-fast or deep."),
    path("--recipe", help="A TOML recipe, in place of a preset."),
    text("--network", metavar="FILE.onnx", help="Your own network, in place of the preset's."),
)
stacks = together(
    text("--bands", metavar="LIST", help="Use only these, counted from 1 or by name: 4,3,2."),
    text(
        "--slices",
        metavar="RULE",
        help="What becomes of z-slices: max (the default), mean, min, first, middle, last, bands.",
    ),
    text("--times", metavar="RULE", help="Likewise for time points; first is the default."),
    text("--pages", metavar="RULE", help="Likewise for TIFF pages of no stated meaning."),
)
inputs = text(
    "--input",
    "inputs",
    metavar="NAME=FILE",
    multiple=True,
    help="A further channel: vectors or text for each image.",
)
cache = path("--cache", metavar="DIR", help="Where work is kept for resuming. See `akic cache`.")
training = together(
    text(
        "--method",
        type=click.Choice(["kernels", "local", "mil", "metric"]),
        default="kernels",
        help="kernels; local, for small defects; mil, on bags; or metric, by a learned distance.",
    ),
    task,
    recipe,
    stacks,
    path("--encoder", metavar="MODEL", help="Keep its vocabularies, and encode only new images."),
    text("--fusion", help="weighted (the default), average, late, gated or mkl."),
    text("--folds", metavar="N|groups", help="For held-out scores. groups: one group at a time."),
    text("--memory", metavar="SIZE", help="A budget such as 4G, in place of most of the machine."),
    text("--route", help="auto (the default); kernel, shared or linear, each leaner."),
    cache,
)
scheduler = text(
    "--scheduler", metavar="ADDRESS", help="Run tasks on this Dask scheduler's workers."
)
skip_bad = flag("--skip-bad", help="Go on without images that cannot be read.")
report = together(
    path("--report", help="Write an HTML report."),
    path("--figures", metavar="DIR", help="Write its charts as SVG, and their points as CSV."),
)
as_json = flag("--json", "as_json", help="Print the result as JSON.")
common = together(
    text(
        "--threads", metavar="N", type=click.IntRange(1), help="Use so many, in place of all cores."
    ),
    text(
        "--seed", metavar="N", type=click.IntRange(0), default=0, help="One seed gives one result."
    ),
    flag("--quiet", "-q", help="Show no progress and no notes."),
    as_json,
)
