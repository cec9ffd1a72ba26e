"""Timing, and a description of the machine."""

import os
import platform
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np

from akic import _native

_SETTLING = 0.15  # Seconds for which a rival's idle threads may go on spinning on the cores.
_LEAST_SAMPLE = 0.03  # Seconds. Quicker calls are repeated within one sample.


class Timing(NamedTuple):
    median: float
    """Seconds."""
    spread: float
    """The interquartile range, as a share of the median."""


def _seconds(call: Callable[[], object], loops: int) -> float:
    started = time.perf_counter()
    for _ in range(loops):
        call()
    return (time.perf_counter() - started) / loops


def time_in_turn(
    calls: Sequence[Callable[[], object]], seconds: float, rounds: int = 3
) -> list[Timing]:
    """Time calls alternately, so that all meet the same conditions.

    There are at least `rounds` rounds, and more until `seconds` have passed.
    """
    samples: list[list[float]] = [[] for _ in calls]
    deadline = time.perf_counter() + seconds
    while len(samples[0]) < rounds or time.perf_counter() < deadline:
        for call, own in zip(calls, samples, strict=True):
            time.sleep(_SETTLING if seconds and len(calls) > 1 else 0)
            if seconds and own and own[-1] < _SETTLING:
                call()  # A quick call is timed with its threads awake.
            loops = int(min(_LEAST_SAMPLE, seconds) / own[-1]) if own else 1
            own.append(_seconds(call, max(loops, 1)))
    quartiles = (np.quantile(own, [0.25, 0.5, 0.75]) for own in samples)
    return [Timing(float(mid), float((high - low) / mid)) for low, mid, high in quartiles]


def peak_operations(size: int = 1500) -> float:
    """Return the float32 operations a second of a large matrix product: the usable peak."""
    matrix = np.ones((size, size), np.float32)
    return 2 * size**3 / min(_seconds(lambda: matrix @ matrix, 1) for _ in range(5))


def machine() -> dict[str, object]:
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(": ")[2] for line in lines if line.startswith("model name")]
    return {
        "processor": names[0] if names else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "instructions": _native.level,
        "python": platform.python_version(),
        **{name: version(name) for name in ("akic", "numpy")},
    }
