"""The command line. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import io
import sys

import click

from akic._errors import InputError
from akic._progress import say
from akic.cli import (
    _bench,
    _cache,
    _check,
    _demo,
    _encode,
    _evaluate,
    _index,
    _map,
    _predict,
    _search,
    _serve,
    _train,
)


@click.group(
    commands=[
        _bench.bench,
        _cache.cache,
        _check.check,
        _demo.demo,
        _encode.encode,
        _evaluate.evaluate,
        _index.index,
        _map.map_,
        _predict.predict,
        _search.search,
        _serve.serve,
        _train.train,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="akic", message="%(prog)s %(version)s")
def app() -> None:
    """Image classification on a CPU: labelled images in, a classifier out."""


def main() -> None:
    """Run a command. The exit status is 0 if it is done, 1 if it failed, and 2 for bad input."""
    # Collecting scikit-learn's objects one by one would delay the exit, and Ctrl-C, by 0.3 s.
    atexit.register(gc.freeze)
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
