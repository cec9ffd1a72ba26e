"""The forms in which a user may pass an image."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TypeGuard

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic._records import fingerprint
from akic.io.appearance import FLOAT_SLACK, split_alpha
from akic.io.decoding import decode, within_reach
from akic.io.files import PathLike
from akic.io.raster import Raster, Reading, from_array, require_size

_HELD_BYTES = 64_000_000  # A smaller file is read once, so that what is hashed is what is decoded.
_CHANGED = "it changed during the run; run again"
_USUAL = Reading()


@dataclass(frozen=True, order=True)
class BandFiles(os.PathLike[str]):
    """One image that is kept in a file for each band. As a path, it is its first file.

    Parameters
    ----------
    paths : sequence of paths
        The files, in the order of the bands. They must have the same width and height.
    names : sequence of str, optional
        The name of each file's band.
    """

    paths: tuple[Path, ...]
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        vars(self).update(paths=tuple(map(Path, self.paths)), names=tuple(map(str, self.names)))
        if not self.paths or len(self.names) not in (0, len(self.paths)):
            raise InputError(f"give files and a name for each, not {self.paths} and {self.names}")

    def __fspath__(self) -> str:
        return str(self.paths[0])

    def __str__(self) -> str:
        return " + ".join(map(str, self.paths))

    def absolute(self) -> "BandFiles":
        """Return the same image, named from the root of the file system.

        Returns
        -------
        BandFiles
        """
        return BandFiles(tuple(path.absolute() for path in self.paths), self.names)


@dataclass(frozen=True)
class Pinned:
    """An image that is refused if its content no longer has the hash that it is known by."""

    image: "ImageLike"
    key: str


class _PillowImage(Protocol):
    """Importing Pillow takes longer than classifying a small image."""

    def getexif(self) -> Any: ...


ImageLike = PathLike | Array | bytes | BinaryIO | _PillowImage | Pinned
_FILE_CONTENTS = (bytes, bytearray, memoryview)


def is_path(image: object) -> TypeGuard[PathLike]:
    return isinstance(image, str | os.PathLike)


def is_image(value: object) -> bool:
    """Whether this is one image in a form other than an array."""
    forms = (str, os.PathLike, Pinned, *_FILE_CONTENTS)
    return isinstance(value, forms) or hasattr(value, "read") or hasattr(value, "getexif")


def files_of(image: object) -> tuple[Path, ...]:
    """Return the files that hold an image: none, if it is in memory."""
    if isinstance(image, Pinned):
        return files_of(image.image)
    if isinstance(image, BandFiles):
        return image.paths
    return (Path(image),) if is_path(image) else ()


def absolute(image: ImageLike) -> ImageLike:
    """Return an image that does not depend on the working folder."""
    if isinstance(image, Pinned):
        return Pinned(absolute(image.image), image.key)
    if isinstance(image, BandFiles):
        return image.absolute()
    return Path(image).absolute() if is_path(image) else image


def settled(image: Any) -> ImageLike:
    """Return an image in a form that can be read many times: an open file becomes its bytes."""
    if hasattr(image, "read") and not is_path(image):
        try:
            if hasattr(image, "seekable") and image.seekable():
                image.seek(0)
            image = image.read()
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {image!r} as a binary file: {error}") from error
        if isinstance(image, str):
            raise InputError("an image's file must be opened in binary mode, with 'rb'")
    return bytes(image) if isinstance(image, _FILE_CONTENTS) else image


def as_images(images: Any) -> list[ImageLike]:
    """Return a list of images, from any collection of them."""
    if is_image(images) or not hasattr(images, "__iter__"):
        raise InputError(f"images must be a list of paths or arrays, not {images!r:.200}")
    if isinstance(images, np.ndarray) and images.dtype.kind in "biuf":
        if images.ndim < 3 or (images.ndim == 3 and images.shape[2] in (3, 4)):
            raise InputError(f"images must be a list of images, not one array of {images.shape}")
    elif getattr(images, "shape", ())[1:] == (1,):  # One column of a table of paths.
        images = np.asarray(images)[:, 0]
    return [settled(image) for image in images]


@contextmanager
def naming(image: ImageLike) -> Iterator[None]:
    """Put the name of an image's file before the cause of any refusal."""
    try:
        yield
    except InputError as error:
        source = image.image if isinstance(image, Pinned) else image
        if not is_path(source):
            raise
        raise InputError(f"{source}: {error}") from error.__cause__


def _from_file(
    path: PathLike, enough: int | None, reading: Reading, keyed: bool
) -> tuple[Raster, str]:
    try:
        with open(os.fspath(path), "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs as much again
            before = os.fstat(file.fileno())
            if before.st_size <= _HELD_BYTES:
                return _from_bytes(file.read(), enough, reading, keyed)
            raster = decode(buffered := io.BufferedReader(file), enough, reading)
            buffered.seek(0)
            key = hashlib.file_digest(buffered, "sha256").hexdigest()[:32] if keyed else ""
            if os.fstat(file.fileno()).st_mtime_ns != before.st_mtime_ns:
                raise InputError(_CHANGED)
            return raster, key
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error


def _from_bytes(
    data: bytes, enough: int | None, reading: Reading, keyed: bool
) -> tuple[Raster, str]:
    return decode(data, enough, reading), hashlib.sha256(data).hexdigest()[:32] if keyed else ""


def _one_band(raster: Raster) -> Array:
    """A channel that was exported as a picture is often grey or tinted, in three planes."""
    values = split_alpha(raster)[0]
    if not raster.colour or values.shape[2] != 3:
        return values
    brightest = values.max(axis=2, keepdims=True)
    lit = values[..., values.max(axis=0).max(axis=0) > 0]
    return brightest if (lit == brightest).all() else values


def _from_band_files(
    image: BandFiles, enough: int | None, reading: Reading, keyed: bool
) -> tuple[Raster, str]:
    rasters: list[Raster] = []
    keys = []
    for path in image.paths:
        try:
            # Decoders reduce by steps of their own, so the files are read at full size.
            raster, key = _from_file(path, None, reading, keyed)
        except InputError as error:
            raise InputError(f"{error} ({path.name})") from error
        if rasters and raster.size != rasters[0].size:
            sizes = (f"{width} x {height}" for height, width in (rasters[0].size, raster.size))
            raise InputError(f"its files differ in size: {' and '.join(sizes)}")
        values = _one_band(raster)
        if raster.nodata is not None and raster.nodata != (rasters or [raster])[0].nodata:
            values = np.where(values == raster.nodata, np.float32("nan"), values)
        share = enough and enough * 4  # Each file is reduced alike, if it is large by itself.
        memory = raster.memory + values.nbytes
        rasters.append(within_reach(raster._replace(values=values, memory=memory), share))
        keys.append(key)
    require_size(1, 1, sum(raster.bands for raster in rasters))
    if len({raster.values.shape[:2] for raster in rasters}) > 1:
        raise InputError("its files are too large to have different numbers of bands")
    names = tuple(
        name if raster.bands == 1 else f"{name} {i + 1}"
        for name, raster in zip(image.names, rasters, strict=False)
        for i in range(raster.bands)
    )
    stacked = Raster(
        np.concatenate([raster.values for raster in rasters], axis=2),
        rasters[0].size,
        names=names,
        nodata=rasters[0].nodata,
        **{
            field: max(getattr(raster, field) for raster in rasters)
            for field in ("slices", "times", "pages", "more_frames", "memory")
        },
    )
    return within_reach(stacked, enough), fingerprint(keys, names)


def _content_key(values: Array) -> str:
    if values.dtype.kind == "f" and -FLOAT_SLACK <= values.min() <= values.max() <= 1:
        values = values.astype(np.float32, copy=False)
    return fingerprint(values[..., 0] if values.shape[2] == 1 else values)


def _read(image: Any, enough: int | None, reading: Reading, keyed: bool) -> tuple[Raster, str]:
    if isinstance(image, BandFiles):
        return _from_band_files(image, enough, reading, keyed)
    if isinstance(image, str | os.PathLike):
        return _from_file(image, enough, reading, keyed)
    held: Any = settled(image)
    if isinstance(held, bytes):
        return _from_bytes(held, enough, reading, keyed)
    if not hasattr(held, "getexif"):
        raster = from_array(held)
        return within_reach(raster, enough), _content_key(raster.values) if keyed else ""
    from akic.io._pillow import from_pillow

    try:
        key = _content_key(from_pillow(held, None, reading).values) if keyed else ""
        return within_reach(from_pillow(held, enough, reading), enough), key
    except (OSError, ValueError, AssertionError, AttributeError) as error:
        raise InputError(f"the PIL image is closed or damaged ({error})") from error


def read_keyed(
    image: ImageLike, enough: int | None = None, reading: Reading = _USUAL, *, keyed: bool = True
) -> tuple[Raster, str]:
    """Return what `read` does, and a hash of the very content that it came from."""
    with naming(image):
        if not isinstance(image, Pinned):
            return _read(image, enough, reading, keyed)
        raster, key = _read(image.image, enough, reading, keyed=True)
        if key != image.key:
            raise InputError(_CHANGED)
        return raster, key


def read(image: ImageLike, enough: int | None = None, reading: Reading = _USUAL) -> Raster:
    """Return an image in its own values, perhaps reduced, but to no fewer than `enough` pixels."""
    return read_keyed(image, enough, reading, keyed=False)[0]
