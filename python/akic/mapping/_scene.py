"""A large image, to be read from the top down."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic.io.appearance import as_bytes
from akic.io.decoding import TIFF_MAGIC
from akic.io.raster import Raster, Reading, require_memory
from akic.io.sources import ImageLike, files_of, naming, read

# Pixel scale, tie points, transformation, the three tags of GeoKeys, and a camera's RPCs.
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_PREVIEW_PIXELS = 3_000_000

Tag = tuple[int, int, int, Any]
"""A TIFF tag's code, type, count and value."""


class Scene(NamedTuple):
    size: tuple[int, int]
    rows: Callable[[int, int], Array]
    """Returns (rows, width, bands) of the file's own values, from one row to before another."""
    about: Raster
    """What the file says about them."""
    georeferencing: tuple[Tag, ...] = ()


@contextmanager
def _as_input() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each codec has errors of its own.
        raise InputError(f"it is a damaged TIFF file ({error})") from error


def _streamed(path: Path, reading: Reading, stack: ExitStack) -> Scene | None:
    """Return the scene of a TIFF file whose rows can be used as they are stored."""
    try:
        file = stack.enter_context(path.open("rb"))
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    if file.read(4) not in TIFF_MAGIC:
        return None
    from akic.io.tiff import open_tiff

    file.seek(0)
    with _as_input():
        tiff = stack.enter_context(open_tiff(file, reading))
        tags = tiff.page.tags
        if not tiff.readable or tags.valueof("Orientation") in range(2, 9):
            return None
        require_memory(tiff.memory)
        about = tiff.raster(tiff.rows(0, 1).copy())
        found = (tags[code] for code in _GEO_TAGS if code in tags)
        georeferencing = tuple((t.code, int(t.dtype), t.count, t.value) for t in found)

    def rows(top: int, bottom: int) -> Array:
        with naming(path), _as_input():
            return tiff.rows(top, bottom)

    return Scene((tiff.height, tiff.width), rows, about, georeferencing)


@contextmanager
def opened(image: ImageLike, reading: Reading) -> Iterator[Scene]:
    """Yield an image's scene. A TIFF is read as its rows are asked for, and any other at once."""
    with ExitStack() as stack:
        files = files_of(image)
        with naming(image):
            scene = _streamed(files[0], reading, stack) if files else None
        if scene is None or len(files) > 1:
            whole = read(image, None, reading)
            tags = scene.georeferencing if scene else ()
            scene = Scene(whole.size, lambda top, bottom: whole.values[top:bottom], whole, tags)
        yield scene


class Bands:
    """Reads runs of a scene's rows that go down and may overlap, and keeps a small view of all."""

    def __init__(self, scene: Scene) -> None:
        self.scene, self.bottom = scene, 0
        self.held = scene.about.values[:0]
        self.step = math.ceil(math.sqrt(math.prod(scene.size) / _PREVIEW_PIXELS))
        self.step = min(self.step * math.ceil(math.sqrt(scene.about.bands / 4)), *scene.size)
        self.glimpses: list[Array] = []

    def _next(self, bottom: int) -> Array:
        rows = self.scene.rows(self.bottom, bottom)
        first = (self.step // 2 - self.bottom) % self.step
        self.glimpses.append(rows[first :: self.step, self.step // 2 :: self.step].copy())
        self.bottom = bottom
        return rows

    def read(self, rows: slice) -> Array:
        """Return some rows. None is read twice."""
        height = rows.stop - rows.start
        kept = self.held[max(0, len(self.held) - max(0, self.bottom - rows.start)) :].copy()
        self.held = kept  # The last run is let go before the next is made.
        while self.bottom < rows.start:  # Windows with gaps between them.
            self._next(min(self.bottom + height, rows.start))
        if self.bottom < rows.stop:
            require_memory(2 * height * self.scene.size[1] * self.scene.about.values[0, 0].nbytes)
            fresh = self._next(rows.stop)
            self.held = np.concatenate([kept, fresh]) if len(kept) else fresh
        return self.held[:height]

    def preview(self) -> Array:
        """Return uint8 to look at, of all that has been read."""
        return as_bytes(self.scene.about._replace(values=np.concatenate(self.glimpses)))
