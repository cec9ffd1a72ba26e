"""An image in its own values, what its file says about them, and the limits on its size."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from akic._arrays import Array, as_numbers
from akic._errors import InputError, size_text
from akic.io.levels import missing_values

PIXEL_LIMIT = 600_000_000
"""Larger images are refused. An A4 page scanned at 2,400 dpi has 557 million pixels."""
BAND_LIMIT = 1024
"""Imaging spectrometers have up to about 500 bands."""
LARGE = 150_000_000
"""An image with more values than this is reduced as it is read, if its reader allows."""

_LEAST_REDUCED = 100_000  # Pixels. A quick look must show the range that the working size has.
_SURELY_FITS, _ALONE = 200e6, 1e9
_large = threading.RLock()
_turn: ContextVar[tuple[ExitStack | None, float]] = ContextVar("turn", default=(None, math.inf))

Rule = Literal["max", "mean", "min", "first", "middle", "last", "bands"]
"""How the planes along one axis of a stack become one plane, or else become bands."""
Alpha = Literal["none", "unmarked", "doubtful", "tagged", "straight", "premultiplied"]
"""How firmly a format says that the last band is opacity. An array's second or fourth band is
unmarked. TIFF writers tag any fourth band by default, and in a map that is mostly infrared."""


class Reading(NamedTuple):
    """The choices that a file leaves open."""

    slices: Rule = "max"
    times: Rule = "first"
    pages: Rule | None = "first"
    """For pages whose meaning the file does not give. None takes grey ones as bands."""
    first_page: bool = False
    """Read one page, even of a file that has channels on the others."""
    alpha: bool = True
    """Whether the last band may be opacity."""
    room: float = math.inf
    """The bytes that a run's budget leaves for reading one image."""


class Raster(NamedTuple):
    """Values as they are stored, but upright, and perhaps reduced."""

    values: Array
    """(H, W, bands), of any real type."""
    size: tuple[int, int]
    """The height and width of the whole image, however far `values` has been reduced."""
    colour: bool = False
    """Whether the first three bands are red, green and blue."""
    alpha: Alpha = "none"
    names: tuple[str, ...] = ()
    """Of the bands, if the file gives them."""
    white: int = 0
    """The largest value that the file allows, if that is less than its type's."""
    inverted: bool = False
    """Whether 0 is white."""
    nodata: float | None = None
    slices: int = 1
    times: int = 1
    pages: int = 1
    """How many slices, time points and pages of no stated meaning the file holds."""
    more_frames: bool = False
    """Whether pages, frames or further pictures were passed over."""
    profile: bool = False
    """Whether the file has a colour profile other than sRGB."""
    memory: int = 0
    """Bytes that reading holds at most, beside `values`."""

    @property
    def bands(self) -> int:
        return int(self.values.shape[2])


def band_names(count: int, names: tuple[str, ...], *, colour: bool) -> tuple[str, ...]:
    """Return a name for each band: its own, its colour, or its number from 1."""
    known = names or ("red", "green", "blue") * colour
    return (*known, *(f"band {i + 1}" for i in range(len(known), count)))[:count]


def is_other_profile(profile: bytes | None) -> bool:
    """Whether there is a colour profile that does not name sRGB, in ASCII or in UTF-16."""
    return b"sRGB" not in (profile or b"sRGB").replace(b"\0", b"")


def require_size(height: int, width: int, bands: int = 1) -> None:
    if height * width > PIXEL_LIMIT:
        raise InputError(f"{width} x {height} is past the limit of {PIXEL_LIMIT:,} pixels")
    if bands > BAND_LIMIT:
        raise InputError(f"its {bands:,} bands are past the limit of {BAND_LIMIT:,}")


@contextmanager
def taking_turns(room: float) -> Iterator[None]:
    """Inside, a read that needs much memory waits for others that do, as all would find it free.

    One that needs more than `room` bytes is refused.
    """
    with ExitStack() as turn:
        turn.callback(_turn.reset, _turn.set((turn, room)))
        yield


def require_room(need: int, room: float) -> None:
    """Refuse a large image that the budget of a run has no room for."""
    if need > max(room, _SURELY_FITS):
        raise InputError(
            f"reading it needs {size_text(need)} of memory, and the budget leaves "
            f"{size_text(max(room, 0))}; raise --memory"
        )


def require_memory(need: int) -> None:
    """Refuse an image before reading it would get the whole process killed."""
    if need > _SURELY_FITS:
        from akic._memory import free_memory

        turn, room = _turn.get()
        require_room(need, room)
        if need > _ALONE and turn:
            turn.enter_context(_large)
        if need > (free := free_memory()):
            raise InputError(
                f"reading it needs {size_text(need)} of memory, and {size_text(free)} is free; "
                "a tiled TIFF needs far less"
            )


def upright(raster: Raster, orientation: object) -> Raster:
    """Undo an EXIF or TIFF orientation."""
    if orientation not in range(2, 9):
        return raster
    values, size = raster[:2]
    if orientation in (5, 6, 7, 8):
        values, size = values.swapaxes(0, 1), size[::-1]
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return raster._replace(values=values[::down, ::across], size=size)


def bands_last(values: Array) -> Array:
    """Return (H, W, bands), also for an array that is plainly (bands, H, W)."""
    if values.ndim == 2:
        return values[..., None]
    first, second, last = values.shape
    leading = 4 * first <= min(second, last) or first < second == last
    return np.moveaxis(values, 0, -1) if leading and min(second, last) >= 16 else values


def from_array(image: ArrayLike) -> Raster:
    """Return the raster of (H, W) or (H, W, bands) numbers. Masked ones are missing."""
    values = as_numbers(image, "the image")
    if values.size == 0 or values.ndim not in (2, 3):
        raise InputError(f"the shape must be (H, W) or (H, W, bands), not {values.shape}")
    require_size(*(values := bands_last(values)).shape)
    if isinstance(image, np.ndarray) and hasattr(image, "mask") and np.any(mask := image.mask):
        values = np.where(bands_last(np.asarray(mask)), np.float32("nan"), values)
    elif values.dtype == bool:
        values = values * np.uint8(255)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    height, width, bands = values.shape
    return Raster(values, (height, width), bands == 3, "unmarked" if bands in (2, 4) else "none")


def combined(planes: Iterable[Array], rule: Rule) -> Array:
    """Return one (H, W, bands) image from several, holding two at a time. NaN is passed over."""
    if rule == "bands":
        return np.concatenate(held, axis=2) if len(held := list(planes)) > 1 else held[0]
    result = next(others := iter(planes))
    if rule != "mean":
        for plane in others:
            result = np.fmin(result, plane) if rule == "min" else np.fmax(result, plane)
        return result
    sums, counts = np.nan_to_num(result.astype(float)), (result == result).astype(np.float32)
    for plane in others:
        sums += np.nan_to_num(plane)
        counts += plane == plane
    with np.errstate(invalid="ignore"):
        return _in_type(sums / counts, result.dtype)


def _in_type(means: Array, dtype: np.dtype) -> Array:
    return (means if dtype.kind == "f" else means.round()).astype(dtype)


def reduction(height: int, width: int, bands: int, enough: int | None) -> int:
    """Return the side of the blocks that a large image is averaged over as it is read.

    Stopping at twice the wanted size leaves the last step to exact area averaging.
    """
    if not enough or height * width * bands <= LARGE:
        return 1
    side = math.sqrt(height * width / max(enough, _LEAST_REDUCED))
    to_fit = math.ceil(math.sqrt(height * width * bands / LARGE))
    return max(int(side / 2), min(int(side), to_fit), 1)


def reduced(
    rows: Callable[[int, int], Array], height: int, side: int, nodata: float | None = None
) -> Array:
    """Return the means of side x side blocks, in the type that ``rows(top, bottom)`` gives.

    Missing values are left out, and a block that has no others is missing itself.
    """
    lines = []
    for top in range(0, height, side):
        piece = rows(top, min(top + side, height))
        starts = np.arange(0, piece.shape[1], side)
        if (missing := missing_values(piece, nodata)) is None:
            known, counts = piece, len(piece) * np.diff(starts, append=piece.shape[1])[:, None]
        else:
            known = np.where(missing, 0, piece)
            counts = np.add.reduceat(len(piece) - missing.sum(axis=0), starts)
        sums = known.sum(axis=0, dtype=np.float32 if piece.itemsize < 2 else np.float64)
        means = _in_type(np.add.reduceat(sums, starts) / np.maximum(counts, 1), piece.dtype)
        lines.append(np.where(counts > 0, means, piece[0, starts]))
    return np.stack(lines)
