"""The command line. Commands import what they need when they run, so that help is instant."""

import io
import sys
from typing import Annotated

import typer

from akic._errors import InputError
from akic.cli import _bench, _cache, _check, _demo, _encode, _evaluate, _predict, _train
from akic.cli._console import say

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    _demo.demo,
    _train.train,
    _evaluate.evaluate,
    _predict.predict,
    _check.check,
    _encode.encode,
    _cache.cache,
    _bench.bench,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"akic {version('akic')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Image classification on a CPU: labelled images in, a classifier out."""


def main() -> None:
    """Run a command. The exit status is 0 if it is done, 1 if it failed, and 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="akic")
    except InputError as error:
        say(f"akic: {error}")
        sys.exit(2)
    except (OSError, MemoryError) as error:
        say(f"akic: {str(error) or 'out of memory'}")
        sys.exit(1)
