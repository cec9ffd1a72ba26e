"""Reading the formats of pictures through Pillow, and what Pillow would spoil through others."""

import io
import math
import threading
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageFile, UnidentifiedImageError

from akic._arrays import Array
from akic._errors import InputError, import_extra
from akic.io._headers import has_jpeg_end, jpeg_endings
from akic.io.appearance import reads_as_opacity, type_white
from akic.io.raster import Raster, Reading, is_other_profile, require_memory, require_size, upright

# Pillow's other formats include some that run an outside program.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "TIFF", "JPEG2000", "DIB", "TGA")
_GREY_MODES = ("1", "L", "LA", "La")
_opening, _loading = threading.Lock(), threading.Lock()


def _open(file: BinaryIO, formats: tuple[str, ...], page: int = 0) -> ImageFile.ImageFile:
    # Pillow's own limit is a global, and below real scanners. It is lifted only while the header
    # is read, so that the rest of the program keeps it.
    with _opening:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            image = Image.open(file, formats=formats)
            if page:
                image.seek(page)
            require_size(image.height, image.width)
            if image.format == "TIFF":  # It looks at the limit again here.
                image.load_prepare()
        except UnidentifiedImageError as error:
            raise InputError("not an image in a format that akic reads") from error
        finally:
            Image.MAX_IMAGE_PIXELS = limit
    return image


def _memory(image: Image.Image) -> int:
    """Pillow holds one byte a pixel or four, and a second image while it converts."""
    held = {"L": 1, "1": 2, "RGB": 4, "P": 5}.get(image.mode, 9)
    return held * image.width * image.height


def _orientation(image: Image.Image) -> object:
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # noqa: BLE001 - damage there takes many forms, and spoils no pixel
        return None


def from_samples(values: Array, size: tuple[int, int], white: int = 0) -> Raster:
    """Return the raster of a picture format's grey or colour values, perhaps with alpha."""
    values = np.atleast_3d(values)
    bands, full = values.shape[2], type_white(values.dtype)
    raster = Raster(values, size, bands in (3, 4), white=0 if white == full else white)
    if bands not in (2, 4):
        return raster
    last = values[..., -1]
    agrees = reads_as_opacity(last.min(), last.max(), white or full)
    return raster._replace(alpha="straight" if agrees else "tagged")


def _shown(image: Image.Image, size: tuple[int, int], enough: int | None, alpha: bool) -> Raster:
    if image.mode.startswith("I") or image.mode == "F":
        values = np.asarray(image)
        return from_samples(values.astype(values.dtype.newbyteorder("="), copy=False), size)
    mode = ("L" if image.mode in _GREY_MODES else "RGB") + "A" * image.has_transparency_data
    shown = image if image.mode == mode else image.convert(mode)
    # Stopping at twice the wanted size leaves the last step to exact area averaging.
    if not enough or (factor := int(math.sqrt(shown.width * shown.height / enough) / 2)) < 2:
        return from_samples(np.asarray(shown), size)
    if "A" not in mode:
        return from_samples(np.asarray(shown.reduce(factor)), size)
    least, most = shown.getchannel("A").getextrema()
    agrees = reads_as_opacity(least, most, 255)  # type: ignore[arg-type]
    if alpha and agrees and most:
        values = np.asarray(shown.reduce(factor))
    else:  # Pillow would weigh the colours by the last band.
        values = np.dstack([np.asarray(band.reduce(factor)) for band in shown.split()])
    return Raster(values, size, mode == "RGBA", "straight" if agrees else "tagged")


def _deep_pnm(image: ImageFile.ImageFile, file: BinaryIO) -> Raster | None:
    """Pillow keeps eight bits of colour, and rescales grey one pixel at a time."""
    decoder, _, offset, arguments = image.tile[0]
    white = 65535 if arguments == "I;16B" else arguments[-1] if decoder != "raw" else 0  # type: ignore[index]
    if not isinstance(white, int) or white < 256:
        return None
    shape = image.height, image.width, len(image.getbands())
    file.seek(offset)
    if decoder == "ppm_plain":
        values = np.array(file.read().split()[: math.prod(shape)], np.uint16)
    else:
        values = np.frombuffer(data := file.read(2 * math.prod(shape)), ">u2", len(data) // 2)
    if values.size < math.prod(shape):
        raise InputError("the file is truncated")
    return from_samples(values.astype(np.uint16).reshape(shape), shape[:2], white)


def read_picture(
    file: BinaryIO,
    enough: int | None,
    reading: Reading,
    formats: tuple[str, ...] = _FORMATS,
    page: int = 0,
) -> Raster:
    """Read one frame, perhaps reduced, but to no fewer than `enough` pixels."""
    image = _open(file, formats, page)
    size = image.height, image.width
    if enough and (zoom := math.sqrt(enough / (size[0] * size[1]))) <= 0.5:
        image.draft(None, (math.ceil(image.width * zoom), math.ceil(image.height * zoom)))
    # A progressive JPEG's coefficients are all held, whatever size is asked for.
    memory = _memory(image) + 6 * size[0] * size[1] * bool(image.info.get("progressive"))
    require_memory(memory)
    more = image.format != "MPO" and bool(getattr(image, "is_animated", False))
    raster = _deep_pnm(image, file) if image.format == "PPM" else None
    if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B", "LA;16B"):
        from imagecodecs import png_decode  # Pillow would keep only the high bytes.

        require_memory(memory := memory + 8 * size[0] * size[1])
        file.seek(0)
        raster = from_samples(png_decode(file.read()), size)
    raster = raster or _shown(image, size, enough, reading.alpha)
    profile = is_other_profile(image.info.get("icc_profile"))
    raster = raster._replace(more_frames=more, profile=profile, memory=memory)
    # Pillow turns a TIFF upright as it loads it, and then drops the tag.
    return upright(raster, None if image.format == "PPM" else _orientation(image))


def read_jpeg(data: bytes, enough: int | None, reading: Reading) -> Raster:
    """Read a JPEG, even without its end marker, as long as it has all its image data."""
    failure: Exception = InputError("the file is truncated")
    if has_jpeg_end(data):
        try:
            return read_picture(io.BytesIO(data), enough, reading)
        except OSError as error:  # What looked like the end may be chance, in a trailer.
            failure = error
    if endings := jpeg_endings(data):
        one, other = (read_picture(io.BytesIO(own), None, reading).values for own in endings)
        if np.array_equal(one, other):
            return read_picture(io.BytesIO(endings[0]), enough, reading)
    raise failure


def read_heif(file: BinaryIO, enough: int | None, reading: Reading) -> Raster:
    import_extra("pillow_heif", "heic").register_heif_opener()
    return read_picture(file, enough, reading, ("HEIF",))


def from_pillow(image: Image.Image, enough: int | None, reading: Reading) -> Raster:
    """Return the raster of a caller's image, which stays as it is."""
    require_size(image.height, image.width)
    with _loading:  # Two threads may have been given the same image.
        image.load()
        orientation = _orientation(image)
    raster = _shown(image, (image.height, image.width), enough, reading.alpha)
    if image.format == "PPM" and image.mode == "I":
        raster = raster._replace(values=raster.values.astype(np.uint16))
    profile = is_other_profile(image.info.get("icc_profile"))
    return upright(raster._replace(profile=profile), orientation)
