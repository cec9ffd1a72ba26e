"""What the accuracy and whole-job benchmarks share: running commands, and keeping results."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure

RESULTS, DOCS = Path("bench/results"), Path("docs")


class Run(NamedTuple):
    output: str
    seconds: float
    processor_seconds: float
    peak_bytes: int


def run_akic(*arguments: object) -> Run:
    """Run a command as a user would, and measure its process."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "akic", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    busy = usage.ru_utime + usage.ru_stime
    return Run(output, time.perf_counter() - started, busy, usage.ru_maxrss * 1024)


def report(name: str, result: dict[str, Any]) -> None:
    """Print a result, and keep it under bench/results."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(result, indent=1))
    print(name, json.dumps(result), flush=True)


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for cells in chain([header, ["---"] * len(header)], rows):
        yield "| " + " | ".join(map(str, cells)) + " |"


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, a row at a time."""
    for line in markdown_table(header, rows):
        print(line, flush=True)


def show_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], folder: Path = DOCS
) -> None:
    """Print a table, and put it in place of that in performance.md whose header starts alike."""
    print(table := "\n".join(markdown_table(header, rows)))
    if (page := folder / "performance.md").exists():
        old = re.compile(
            rf"^{re.escape(f'| {header[0]} | {header[1]} |')}.*(\n\|.*)*", re.MULTILINE
        )
        page.write_text(old.sub(lambda _: table, page.read_text("utf-8")), "utf-8")


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure that changes only when its content does."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "akic"}):
        figure.savefig(path, metadata={"Date": None})


def save_chart(path: Path, lines: Mapping[str, tuple[Any, Any]], **settings: Any) -> None:
    """Draw named lines of x and y."""
    figure = Figure((6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for name, line in lines.items():
        axes.plot(*line, label=name)
    axes.set(**settings)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    save_figure(figure, path)
