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


data = together(
    click.argument("data", type=PATH),
    path("--labels", help="A table of file names and labels, for a plain folder of images."),
    text("--split", help="train, val, trainval or test."),
)
label_column = text(
    "--label-column", help="The label file's column of labels, by header or number."
)
group_column = text("--group-column", help="Its column of groups, which stay in one fold.")
model_file = click.argument("model_file", metavar="MODEL", type=PATH)
index_file = click.argument("index_file", metavar="INDEX", type=PATH)
recipe = together(
    text("--preset", help="fast, default, best, thesis or deep."),
    path("--recipe", help="A TOML recipe, in place of a preset."),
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
    text("--fusion", default="weighted", help="weighted, average, late, gated or mkl."),
    text("--memory", metavar="SIZE", help="A budget such as 4G, in place of most of the machine."),
    text("--route", default="auto", help="auto, kernel, or linear, which needs no n x n matrix."),
    cache,
)
scheduler = text(
    "--scheduler", metavar="ADDRESS", help="Run tasks on this Dask scheduler's workers."
)
skip_bad = flag("--skip-bad", help="Go on without images that cannot be read.")
report = path("--report", help="Write an HTML report.")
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
