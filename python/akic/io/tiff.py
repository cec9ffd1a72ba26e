"""Reading a TIFF's image a run of rows at a time: tiled or striped, with any axes."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TIFF, TiffFile

from akic._arrays import Array
from akic._errors import InputError
from akic.io._tiff_series import main_stack, stated_names
from akic.io.raster import (
    BAND_LIMIT,
    LARGE,
    Alpha,
    Raster,
    Reading,
    Rule,
    combined,
    is_other_profile,
    reduced,
    reduction,
    require_memory,
    require_size,
    upright,
)

_RUN_VALUES = 4_000_000
_GREY = (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK)
_GEO_TAGS = ("ModelPixelScaleTag", "ModelTiepointTag", "ModelTransformationTag")

# tifffile complains, at every read, of the no-data that GDAL gives to floats by default.
logging.getLogger("tifffile").addFilter(lambda record: "GDAL_NODATA" not in record.getMessage())


class TiffImage:
    """The image in an open TIFF file. One thread at a time may read it.

    Attributes
    ----------
    height, width, bands : int
        As stored: the orientation tag is not applied to rows.
    page : tifffile.TiffPage
        The first page, with its tags.
    """

    def __init__(self, tiff: TiffFile, reading: Reading, least_pixels: float = math.inf) -> None:
        self._tiff, self._stack = tiff, main_stack(tiff, least_pixels)
        self.page: Any = self._stack.series.keyframe
        page = self.page
        axes, shape = self._stack.axes, self._stack.shape
        if "Y" not in axes or "X" not in axes or 0 in shape or page.dtype is None:
            raise InputError(f"its array, {shape} along {axes}, is not an image")
        if page.dtype.kind not in "biuf":
            raise InputError(f"it holds {page.dtype}, not real numbers")
        y, x = axes.index("Y"), axes.index("X")
        self.height, self.width = shape[y], shape[x]
        within = [i for i in range(x + 1, len(axes)) if shape[i] > 1]
        # An array that was cut into pages across its own planes can only be read whole.
        self._by_page = (self.height, self.width) == page.shaped[2:4] and x == y + 1
        self._by_page &= all(axes[i] in "SCQ" for i in within)
        across = [i for i in range(len(axes)) if i not in (y, x) and not (self._by_page and i > x)]
        self._order = *across, y, x
        self._whole: Array = np.empty(0)
        self._axes = [axes[i] for i in across]
        lengths = [shape[i] for i in across]
        self._planes = np.arange(math.prod(lengths)).reshape(lengths)
        self._samples = page.shaped[4] if self._by_page else 1
        self._rules = [self._rule(axis, reading) for axis in self._axes]
        self._drop_absent_planes()
        self.bands = 3 if self._has_palette else self._samples
        for rule, length in zip(self._rules, self._planes.shape, strict=True):
            self.bands *= length if rule == "bands" else 1
        require_size(1, 1, self.bands)
        segment = page.tilelength or page.rowsperstrip or self.height
        segment = 1 if page.is_final else min(segment, self.height)
        self._step = segment * max(1, _RUN_VALUES // (segment * self.width * self.bands))
        self._last: tuple[int, Array] = -1, np.empty(0)

    def _length(self, axes: str) -> int:
        lengths = zip(self._axes, self._planes.shape, strict=True)
        return math.prod(length for axis, length in lengths if axis in axes)

    @property
    def _pages(self) -> int:
        return self._planes.size // self._length("SCEZT")

    def _rule(self, axis: str, reading: Reading) -> Rule:
        if axis == "S" or (axis in "CE" and not reading.first_page):
            return "bands"
        if reading.first_page:
            return "first"
        if axis in "ZT":
            return reading.slices if axis == "Z" else reading.times
        grey = self._samples * self._length("SCE") == 1 and self.page.photometric in _GREY
        return reading.pages or ("bands" if grey and self._pages <= BAND_LIMIT else "first")

    def _drop_absent_planes(self) -> None:
        """Each file of an OME data set describes the planes of all the others too."""
        if self._stack.series.kind != "ome" or not self._by_page:
            return
        present = np.array([page is not None for page in self._stack.pages])
        per_page = self.page.shaped[0] * self.page.shaped[1]
        for axis in range(self._planes.ndim):
            here = np.moveaxis(present[self._planes // per_page], axis, 0)
            self._planes = self._planes.compress(here.reshape(len(here), -1).any(axis=1), axis)

    @property
    def _has_palette(self) -> bool:
        """In a stack or at 16 bits, a colour table only tints measurements."""
        tinted = self._length("CZT") > 1 or self.page.bitspersample > 8
        return self.page.photometric == PHOTOMETRIC.PALETTE and not tinted

    @property
    def readable(self) -> bool:
        """Whether `rows` gives grey, colour or measurements, and not inks or another space."""
        page = self.page
        jpeg = page.photometric == PHOTOMETRIC.YCBCR and page.compression == COMPRESSION.JPEG
        known = page.photometric in (*_GREY, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
        return (known or (jpeg and self._samples == 3)) and page.compression in TIFF.DECOMPRESSORS

    @property
    def memory(self) -> int:
        """The bytes that reading a run of rows holds at most."""
        rows = min(self._step, self.height) if self._by_page else self.height
        planes = self.bands if self._by_page else self._planes.size
        copies = 4 + 16 * ("mean" in self._rules)
        return int(copies * rows * self.width * planes * self.page.dtype.itemsize)

    def _decoded(self, plane: int, top: int, bottom: int) -> Array:
        """Return (rows, width, samples) of one plane. `top` is the start of a strip or tile."""
        page, file = self.page, self._tiff.filehandle
        if not self._by_page:
            if not self._whole.size:
                whole = self._stack.series.asarray(maxworkers=1).reshape(self._stack.shape)
                self._whole = whole.transpose(self._order).reshape(-1, self.height, self.width, 1)
            return np.asarray(self._whole[plane, top:bottom])
        shape = bottom - top, self.width, self._samples
        number, part = divmod(plane, page.shaped[0] * page.shaped[1])
        if page.is_final and (start := self._start(number)) is not None:
            row_bytes = self.width * self._samples * page.dtype.itemsize
            file.seek(start + (part * self.height + top) * row_bytes)
            stored = self._tiff.byteorder + page.dtype.char
            return np.asarray(file.read_array(stored, math.prod(shape))).reshape(shape)
        if (frame := self._stack.pages[number]) is None:
            raise InputError("some of its planes are missing")
        tall, wide = page.tilelength or page.rowsperstrip, page.tilewidth or self.width
        down, across = -(-self.height // tall), -(-self.width // wide)
        sample, depth = divmod(part, page.shaped[1])
        layer = sample * -(-page.shaped[1] // page.tiledepth) + depth // page.tiledepth
        out = np.full(shape, page.nodata, page.dtype)  # Sparse files leave empty tiles out.
        first = layer * down * across
        for index in range(first + top // tall * across, first + -(-bottom // tall) * across):
            if length := frame.databytecounts[index]:
                file.seek(frame.dataoffsets[index])
                if len(data := file.read(length)) < length:
                    raise InputError("the file is truncated")
                tables = {"jpegtables": frame.jpegtables, "jpegheader": page.jpegheader}
                values, (_, _, y, x, _), _ = page.decode(data, index, **tables)
                values = values[depth % page.tiledepth, max(top - y, 0) : bottom - y]
                target = out[max(y - top, 0) :, x : x + wide][: len(values)]
                target[:] = values[:, : target.shape[1]]
        return out

    def _start(self, number: int) -> int | None:
        """Return where an uncompressed page begins, if it is in one piece."""
        series, pages = self._stack.series, self._stack.pages
        if pages is series and series.dataoffset is not None:  # Later pages may have no header.
            return int(series.dataoffset + number * self.page.nbytes)
        if (frame := pages[number]) is None:
            return None
        ends = np.add(frame.dataoffsets, frame.databytecounts)
        return int(frame.dataoffsets[0]) if (ends[:-1] == frame.dataoffsets[1:]).all() else None

    def _combined(self, planes: Array, top: int, bottom: int) -> Array:
        if planes.ndim == 0:
            values = self._decoded(int(planes), top, bottom)
            if self._has_palette:
                return np.asarray((self.page.colormap.T >> 8).astype(np.uint8)[values[..., 0] + 0])
            bits = self.page.bitspersample
            shallow = isinstance(bits, int) and bits < 8
            return values * np.uint8(255 // (2**bits - 1)) if shallow else values
        rule = self._rules[-planes.ndim]
        if (one := {"first": 0, "middle": len(planes) // 2, "last": -1}.get(rule)) is not None:
            return self._combined(planes[one], top, bottom)
        return combined((self._combined(own, top, bottom) for own in planes), rule)

    def rows(self, top: int, bottom: int) -> Array:
        """Return (bottom - top, width, bands) in the file's own values, with stacks combined.

        Going down the image decodes each strip or tile once, however the runs are cut.
        """
        pieces = []
        for start in range(top - top % self._step, bottom, self._step):
            if self._last[0] != start:
                stop = min(start + self._step, self.height)
                self._last = start, self._combined(self._planes, start, stop)
            pieces.append(self._last[1][max(top - start, 0) : bottom - start])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    @property
    def nodata(self) -> float | None:
        """The value that marks a missing pixel, if the file names one."""
        text = str(self.page.tags.valueof("GDAL_NODATA")).replace(",", ".")
        try:
            return float(text) if float(text) == self.page.nodata else None
        except ValueError:
            return None

    def _alpha(self, *, colour: bool) -> Alpha:
        if self.bands != (4 if colour else 2) or self.bands != self.page.samplesperpixel:
            return "none"
        # OpenCV writes four samples of "RGB" and no word on the fourth.
        extra = self.page.extrasamples or (EXTRASAMPLE.UNASSALPHA,) * colour
        if EXTRASAMPLE.ASSOCALPHA in extra:
            return "premultiplied"
        if EXTRASAMPLE.UNASSALPHA not in extra:
            return "none"
        return "doubtful" if any(tag in self.page.tags for tag in _GEO_TAGS) else "tagged"

    def raster(self, values: Array) -> Raster:
        """Return rows of the image, or any part of them, with what the file says about them."""
        page, bits = self.page, self.page.bitspersample
        rgb = page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) and "S" in self._stack.axes
        colour = self._has_palette or (rgb and self.bands == page.samplesperpixel)
        unread = any(
            rule == "first" and length > 1 and axis not in "ZT"
            for axis, rule, length in zip(self._axes, self._rules, self._planes.shape, strict=True)
        )
        return Raster(
            values,
            (self.height, self.width),
            colour,
            self._alpha(colour=colour),
            stated_names(self._tiff, self._stack, self.bands),
            white=2**bits - 1 if values.dtype == np.uint16 and bits < 16 else 0,
            inverted=page.photometric == PHOTOMETRIC.MINISWHITE and self.bands < 3,
            nodata=self.nodata,
            slices=self._length("Z"),
            times=self._length("T"),
            pages=self._pages,
            more_frames=unread or self._stack.others,
            profile=is_other_profile(page.tags.valueof("InterColorProfile")),
            memory=self.memory,
        )


@contextmanager
def open_tiff(file: BinaryIO, reading: Reading) -> Iterator[TiffImage]:
    """Yield the image of a TIFF file at full size, whatever that is. No other file is opened."""
    with TiffFile(file, _multifile=False) as tiff:
        yield TiffImage(tiff, reading)


def read_tiff(file: BinaryIO, enough: int | None, reading: Reading) -> Raster:
    """Read a TIFF. A large one is reduced as it is read, to no fewer than `enough` pixels."""
    with open_tiff(file, reading) as image:
        size, page = (image.height, image.width), image.page
        side = reduction(*size, image.bands, enough)
        # Pillow's colours from subsampled chroma are those of other viewers.
        small = page.photometric == PHOTOMETRIC.YCBCR and page.size <= LARGE
        if not image.readable or (small and image.bands == 3):
            from akic.io._pillow import read_picture

            file.seek(0)
            return read_picture(file, enough, reading, ("TIFF",), page.index)
        if side > 1:
            image = TiffImage(image._tiff, reading, size[0] * size[1] / side**2)
            side = max(1, side * image.width // size[1])
        require_size(image.height, image.width)
        kept = image.height * image.width * image.bands // side**2
        require_memory(image.memory + 2 * kept * page.dtype.itemsize)
        if side > 1:
            values = reduced(image.rows, image.height, side, image.nodata)
        else:
            values = image.rows(0, image.height)
        return upright(image.raster(values)._replace(size=size), page.tags.valueof("Orientation"))
