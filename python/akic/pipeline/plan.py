"""What a training run will need. Each method adds its own costs to those of encoding."""

import math
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from akic._errors import InputError, size_text
from akic._memory import total_memory
from akic.channels.costs import raw_dimension, seconds_per_image, vector_bytes, vocabulary_seconds
from akic.channels.description import DescriptorSpec
from akic.channels.recipe import Recipe

_PROGRAM_BYTES, _WORKER_BYTES, _BYTES_PER_IMAGE, _INPUT_BYTES = 300e6, 200e6, 3000, 16_000
_STARTING = 1.0  # Seconds.
_BYTES_PER_LABEL = 16  # Of one sample for one class: copies of its flag, and its held-out score.


def memory_budget(memory: int | str | None) -> int:
    """Return bytes for a number, for text such as "4G", or by default for most of the machine."""
    if memory is None:
        return int(0.85 * total_memory())
    match = re.fullmatch(r"(\d+\.?\d*) ?([kmgt]?)(i?)b?", str(memory).strip().lower())
    if not match:
        raise InputError(f"memory must be a size such as 4G or 500M, not {memory!r}")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " "))


@dataclass(frozen=True)
class Plan:
    """What training will take.

    Parameters
    ----------
    route : str
        The way to the model that fits the budget.
    workers : int
        Threads.
    memory, disk : int
        Bytes.
    seconds : int
    """

    route: str
    workers: int
    memory: int
    disk: int
    seconds: int

    def __str__(self) -> str:
        time = f"{self.seconds} s" if self.seconds < 120 else f"{self.seconds / 60:.0f} min"
        return (
            f"the {self.route} route on {self.workers} thread{'s' * (self.workers > 1)}: about "
            f"{time}, {size_text(self.memory)} of memory and {size_text(self.disk)} of disk"
        )


class Cost(NamedTuple):
    """Of learning from stored vectors: bytes, and seconds of one core."""

    memory: float
    seconds: float
    disk: float = 0


@dataclass(frozen=True)
class Job:
    """The size of a training problem."""

    recipe: Recipe
    images: int
    classes: int
    pixels: float
    """Of a typical image, at its working size."""
    regression: bool = False
    weighted: bool = False
    """Whether the samples have weights."""
    bands: int = 3
    """Of the working image."""
    reading: tuple[int, ...] = ()
    """The bytes that reading each of the largest images takes, largest first."""

    @property
    def widths(self) -> list[int]:
        """The bytes of one sample's vector in each channel."""
        return [
            *(vector_bytes(c, self.bands) for c in self.recipe.channels),
            *[_INPUT_BYTES] * len(self.recipe.inputs),
        ]

    def plan(self, route: str, workers: int, learning: Cost) -> Plan:
        recipe, n = self.recipe, self.images
        lengths = {
            DescriptorSpec.for_vocabulary(c): raw_dimension(c, self.bands) for c in recipe.channels
        }
        longest = max(lengths.values(), default=0)
        sampling = 4 * recipe.sample_descriptors * (1.5 * sum(lengths.values()) + 2 * longest)
        per_image = seconds_per_image(recipe, self.pixels, self.bands) if recipe.channels else 0
        encoding = per_image * (n + min(n, recipe.sample_images) / 2) + vocabulary_seconds(
            recipe, self.bands
        )
        per_sample = _BYTES_PER_IMAGE + _BYTES_PER_LABEL * self.classes
        fixed = _PROGRAM_BYTES + workers * _WORKER_BYTES + n * per_sample
        # What sampling frees is not all handed back to the system.
        memory = fixed + max(sampling + sum(self.reading[:workers]), learning.memory + sampling / 2)
        disk, seconds = n * sum(self.widths) + learning.disk, encoding + learning.seconds
        return Plan(
            route, workers, int(memory), int(disk), math.ceil(_STARTING + seconds / workers)
        )

    def room(self, budget: int) -> int:
        """Return the bytes that a budget leaves for reading one image, on one thread."""
        return budget - replace(self, reading=()).plan("", 1, Cost(0, 0)).memory

    def first_fitting(
        self, routes: Mapping[str, Callable[[int], Cost]], budget: int, workers: int, hint: str = ""
    ) -> Plan:
        """Return the first route that fits, with the most threads. Each has a cost by threads."""
        plans = [
            self.plan(name, count, cost(count))
            for name, cost in routes.items()
            for count in range(workers, 0, -1)
        ]
        if fitting := [plan for plan in plans if plan.memory <= budget]:
            return fitting[0]
        if self.reading and self.reading[0] > budget / 4:
            hint += f"; reading the largest image takes {size_text(self.reading[0])}"
        raise InputError(
            f"training on {self.images} images needs about "
            f"{size_text(min(plan.memory for plan in plans))} of memory, and the budget is "
            f"{size_text(budget)}: raise --memory, or use a smaller preset or fewer images{hint}"
        )


def require_disk(needed: int, cache: Path) -> None:
    free = shutil.disk_usage(next(p for p in (cache, *cache.parents) if p.exists())).free
    if needed > free:
        raise InputError(
            f"the run needs about {size_text(needed)} more in {cache}, which has "
            f"{size_text(free)} free: make room, or choose another folder with --cache"
        )
