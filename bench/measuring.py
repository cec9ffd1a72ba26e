"""What the accuracy and whole-job benchmarks share: running commands, and keeping results."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

RESULTS = Path("bench/results")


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
    return Run(
        output,
        time.perf_counter() - started,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss * 1024,
    )


def report(name: str, result: dict[str, Any]) -> None:
    """Print a result, and keep it under bench/results."""
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(result, indent=1))
    print(name, json.dumps(result), flush=True)
