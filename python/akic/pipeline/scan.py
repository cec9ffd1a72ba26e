"""A first, quick pass that proves every image readable, and finds its hash, bands and range."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from akic._arrays import Array, Indices
from akic._errors import InputError, some_of
from akic._runtime import Runtime, batches, require_visible
from akic.io.appearance import as_measured, measures
from akic.io.levels import Levels, extent, missing_values
from akic.io.raster import Raster, Reading, require_room
from akic.io.sources import ImageLike, Pinned, absolute, files_of, is_path, naming, read_keyed
from akic.pipeline.thumbnails import SOURCE_PIXELS, thumbnail

_MEASURED = 100_000  # Pixels that show a range.
_ALL_THERE_IS = Reading(pages=None)


class ImageKind(NamedTuple):
    """What an image holds. Most fields are those of `akic.io.raster.Raster`."""

    dtype: str
    bands: int
    """With any that may be alpha."""
    colour: bool
    """Whether the first three are red, green and blue,"""
    grey: bool
    """and whether those are equal, or there is only one."""
    alpha: bool | None
    """Whether a last band that could be alpha looks like it; None if there is no such band."""
    marked_alpha: bool
    names: tuple[str, ...]
    slices: int
    times: int
    pages: int
    more_frames: bool
    profile: bool
    missing: bool = False


class ImageInfo(NamedTuple):
    """What a quick look at an image shows."""

    key: str
    """A hash of its content."""
    size: tuple[int, int]
    """Height and width."""
    memory: int
    """The bytes that reading it takes."""
    kind: ImageKind
    levels: Levels | None
    """Each band's range; not found for 8-bit pictures, unless asked for."""
    thumbnail: Array
    colour: tuple[float, ...]
    """What `akic.pipeline.thumbnails.thumbnail` returns, by which copies are known."""

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def more_frames(self) -> bool:
        return self.kind.more_frames


def _kind(raster: Raster) -> ImageKind:
    values, bands = raster.values, raster.bands
    alpha = None if raster.alpha == "none" else not measures(raster)
    grey = bands - (alpha is not None) == 1
    if raster.colour and values.item(0) == values.item(1):  # Most colour stops at one pixel.
        grey = bool((values[..., 1:3] == values[..., :1]).all())
    return ImageKind(
        "uint8" if values.dtype == np.uint8 else values.dtype.name,
        bands,
        raster.colour,
        grey,
        alpha,
        raster.alpha not in ("none", "unmarked"),
        raster.names,
        raster.slices,
        raster.times,
        raster.pages,
        raster.more_frames,
        raster.profile,
    )


def inspect(
    image: ImageLike, reading: Reading = _ALL_THERE_IS, *, measure: bool = False
) -> ImageInfo:
    """Read an image as cheaply as proves that it can be read. `measure` finds a picture's range."""
    raster, key = read_keyed(image, _MEASURED if measure else SOURCE_PIXELS, reading)
    raster = as_measured(raster)
    kind, values, levels = _kind(raster), raster.values, None
    picture = kind.bands - (kind.alpha is not None) == (3 if kind.colour else 1)
    if measure or kind.dtype != "uint8" or not picture:
        if (missing := missing_values(values, raster.nodata)) is not None and missing.all():
            with naming(image):
                raise InputError("it has no data: every value is NaN or no-data")
        kind, levels = kind._replace(missing=missing is not None), extent(values, missing)
    as_floats = values.size * (2 * values.itemsize + (4 if values.itemsize <= 2 else 12))
    with naming(image):
        require_room(memory := raster.memory + as_floats, reading.room)
    return ImageInfo(key, raster.size, memory, kind, levels, *thumbnail(raster))


@dataclass(frozen=True)
class Corpus:
    """Readable images, each with a hash of its content."""

    images: Sequence[ImageLike]
    infos: Sequence[ImageInfo]
    surveys: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False)
    """What `akic.pipeline.survey` has found, by the settings that it was given."""

    @property
    def keys(self) -> list[str]:
        return [info.key for info in self.infos]

    @property
    def typical_pixels(self) -> float:
        return statistics.median(info.pixels for info in self.infos)

    def subset(self, rows: Sequence[int]) -> "Corpus":
        return Corpus([self.images[i] for i in rows], [self.infos[i] for i in rows])

    def distinct(self) -> dict[str, ImageLike]:
        """Return one image for each key, by key: a fixed order that is as good as random.

        Reading one fails if it is no longer what was hashed.
        """
        by_key = dict(zip(self.keys, self.images, strict=True))
        return {key: Pinned(by_key[key], key) for key in sorted(by_key)}


def _inspect_all(
    remote: bool, reading: Reading, measure: bool, images: Sequence[ImageLike]
) -> list[ImageInfo | InputError]:
    results: list[ImageInfo | InputError] = []
    for image in images:
        for path in files_of(image) if remote else ():
            require_visible(path)
        try:
            results.append(inspect(image, reading, measure=measure))
        except InputError as error:
            results.append(InputError(str(error)))  # Its traceback would keep the pixels alive.
    return results


def absolute_paths(images: Sequence[ImageLike], runtime: Runtime) -> Sequence[ImageLike]:
    """Make paths absolute for workers, which have working folders of their own."""
    if runtime.executor is None:
        return images
    return [absolute(image) for image in images]


def scan(
    images: Sequence[ImageLike],
    runtime: Runtime,
    reading: Reading = _ALL_THERE_IS,
    *,
    measure: bool = False,
) -> list[ImageInfo | InputError]:
    """Return what each image is, or why it cannot be read."""
    size = min(256 if runtime.executor else 32, -(-len(images) // runtime.workers))
    tasks = [absolute_paths(images[part], runtime) for part in batches(len(images), size)]
    reading = reading._replace(room=runtime.room)
    look = partial(_inspect_all, runtime.executor is not None, reading, measure)
    results = list(chain.from_iterable(runtime.map(look, tasks, "Checking images")))
    for i, (image, result) in enumerate(zip(images, results, strict=True)):
        if isinstance(result, InputError) and not files_of(image):
            results[i] = InputError(f"images[{i}]: {result}")
    return results


def fault_lines(images: Sequence[ImageLike], results: Sequence[object]) -> list[str]:
    """Return a line for each problem among the results that are errors, with its files."""
    by_problem: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for image, result in zip(images, results, strict=True):
        if isinstance(result, InputError):
            own = str(image) if is_path(image) else ""  # A name may hold a colon itself.
            at = (text := str(result)).find(": ", len(own))
            name, cause = (text[:at], text[at + 2 :]) if at > 0 else (own, text)
            by_problem[re.sub(r"[\d.,]+|\(.*\)", "", cause)].append((name, cause))
    return [
        f"{some_of(name for name, _ in faults)}: {faults[0][1]}"
        + (" (the first)" if len({cause for _, cause in faults}) > 1 else "")
        for faults in by_problem.values()
    ]


def readable(images: Sequence[ImageLike], results: Sequence[ImageInfo | InputError]) -> Corpus:
    """Return the corpus, or refuse with each problem and the images that have it."""
    infos = [result for result in results if isinstance(result, ImageInfo)]
    if failed := len(results) - len(infos):
        title = f"{failed} of {len(images)} images cannot be read:"
        raise InputError("\n  ".join([title, *fault_lines(images, results)]))
    return Corpus(images, infos)


def checked_corpus(
    images: Sequence[ImageLike], runtime: Runtime, *, skip_bad: bool
) -> tuple[Indices, Corpus, list[InputError]]:
    """Return the positions of the images that can be read, their corpus, and the others' errors."""
    results = scan(images, runtime)
    good = np.flatnonzero([isinstance(result, ImageInfo) for result in results])
    try:
        corpus = readable(images, results)
    except InputError as error:
        if len(good) == 0:
            raise
        if not skip_bad:
            remedy = "Mend or remove them, or pass --skip-bad (skip_bad in Python)."
            raise InputError(f"{error}\n{remedy}") from error
        runtime.note(f"Going on, though {error}")
        corpus = readable([images[i] for i in good.tolist()], [results[i] for i in good])
    return good, corpus, [result for result in results if isinstance(result, InputError)]
