"""Choosing a file's decoder by its content."""

import contextlib
import io
import math
from typing import BinaryIO

import numpy as np

from akic._errors import InputError
from akic.io._headers import jpeg2000_layout, plain_jpeg_pixels, plain_png_pixels
from akic.io.raster import (
    Raster,
    Reading,
    from_array,
    reduced,
    reduction,
    require_memory,
    require_size,
    taking_turns,
)

TIFF_MAGIC = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG, _PNG, _NUMPY = b"\xff\xd8\xff", b"\x89PNG", b"\x93NUMPY"
_JPEG_2000 = (b"\0\0\0\x0cjP  ", b"\xff\x4f\xff\x51")
_HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"hevx", b"heim", b"heis", b"mif1", b"msf1")
_PLAIN_MOST = 16_000_000


def _plain(data: bytes, enough: int | None) -> Raster | None:
    """Decode the commonest files in one native call, to the pixels that Pillow would give."""
    # Whatever is wrong with a file, the general reader will name it.
    with contextlib.suppress(IndexError, RuntimeError, ValueError):
        jpeg = data.startswith(_JPEG)
        pixels = plain_jpeg_pixels(data) if jpeg else plain_png_pixels(data)
        if not 0 < pixels < _PLAIN_MOST:
            return None
        if enough and pixels >= (4 if jpeg else 16) * enough:
            return None
        import imagecodecs

        values = imagecodecs.jpeg8_decode(data) if jpeg else imagecodecs.png_decode(data)
        colour = values.ndim == 3
        return Raster(values if colour else values[..., None], values.shape[:2], colour)
    return None


def _read_numpy(file: BinaryIO) -> Raster:
    headers = np.lib.format
    first = headers.read_magic(file) == (1, 0)
    read_header = headers.read_array_header_1_0 if first else headers.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.kind not in "biuf":
        raise InputError(f"it holds {dtype}, not an image's numbers")
    from_array(np.broadcast_to(np.uint8(0), shape))  # Refuses a shape before anything is read.
    require_memory(memory := math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return from_array(headers.read_array(file))._replace(memory=memory)


def _read_jpeg2000(data: bytes, enough: int | None, reading: Reading) -> Raster:
    from akic.io._pillow import from_samples, read_picture

    height, width, bands, bits, signed = jpeg2000_layout(data)
    if bits <= 8 and bands <= 4 and not signed:
        return read_picture(io.BytesIO(data), enough, reading)
    from imagecodecs import jpeg2k_decode  # Pillow would wrap white around to black.

    require_size(height, width, bands)
    require_memory(memory := 8 * height * width * bands)
    values = jpeg2k_decode(data, planar=False)
    white = 2**bits - 1 if values.dtype == np.uint16 else 0
    return from_samples(values, (height, width), white)._replace(memory=memory)


def _read(file: BinaryIO, enough: int | None, reading: Reading) -> Raster:
    start = file.read(132)
    file.seek(0)
    if not start:
        raise InputError("the file is empty")
    if start[128:] == b"DICM":
        raise InputError("it is a DICOM file; export it as TIFF or PNG, or pass its pixel array")
    if start.startswith(TIFF_MAGIC):
        from akic.io.tiff import read_tiff

        return read_tiff(file, enough, reading)
    if start.startswith(_NUMPY):
        return _read_numpy(file)
    if start.startswith(_JPEG_2000):
        return _read_jpeg2000(file.read(), enough, reading)
    from akic.io._pillow import read_heif, read_jpeg, read_picture

    if start.startswith(_JPEG):
        return read_jpeg(file.read(), enough, reading)
    brands = start[8 : int.from_bytes(start[:4])] if start[4:8] == b"ftyp" else b""
    if brands.startswith(_HEIF_BRANDS) and b"avif" not in brands:
        return read_heif(file, enough, reading)
    return read_picture(file, enough, reading)


def within_reach(raster: Raster, enough: int | None) -> Raster:
    """Reduce a large image that had to be read whole, before it is turned into floats."""
    values = raster.values
    if (side := reduction(*values.shape, enough)) == 1:  # type: ignore[call-arg]
        return raster
    smaller = reduced(lambda top, bottom: values[top:bottom], len(values), side, raster.nodata)
    return raster._replace(values=smaller)


def decode(file: bytes | BinaryIO, enough: int | None, reading: Reading) -> Raster:
    """Read a file's image, perhaps reduced, but to no fewer than `enough` pixels."""
    if isinstance(file, bytes):
        if file.startswith((_JPEG, _PNG)) and (raster := _plain(file, enough)):
            return raster
        file = io.BytesIO(file)
    try:
        with taking_turns(reading.room):
            return within_reach(_read(file, enough, reading), enough)
    except InputError:
        raise
    except MemoryError as error:
        raise InputError("there is not enough memory to read it") from error
    except Exception as error:  # Decoders raise many kinds of error for a damaged file.
        raise InputError(f"it is damaged ({str(error) or type(error).__name__})") from error
