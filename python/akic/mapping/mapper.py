"""From a model and a large image to its map."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic._records import Count, checked
from akic._runtime import Runtime
from akic.io.sources import ImageLike, naming
from akic.learning.calibration import Calibration
from akic.mapping._blocks import Block, Judge
from akic.mapping._image_map import ImageMap
from akic.mapping._scene import Bands, Scene, opened
from akic.mapping._sharing import Sharing, shared_channels
from akic.mapping.windows import Axis

__all__ = ["Judge", "map_image", "shared_channels", "sides"]

# A few blocks wait for each thread.
_BAND_BYTES, _BLOCK_BYTES, _BLOCK_WINDOWS = 160e6, 5e6, 64
# Blocks whose windows share their work are larger, as their borders are described twice.
_SHARED_BYTES, _SHARED_WORKING_PIXELS, _SHARED_VECTOR_BYTES, _SHARED_RUN = 25e6, 4e6, 64e6, 32
_MOST_WORKING_PIXELS, _MOST_SCORES = 100_000_000, 200_000_000

Sides = int | tuple[int, int]


def sides(name: str, given: Any) -> tuple[int, int]:
    """Return a height and a width, from both or from one number."""
    both = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(both) != 2:
        raise InputError(f"{name} must be a number of pixels, or a height and a width: {given!r}")
    return checked(name, both[0], Count), checked(name, both[1], Count)


def _axes(judge: Judge, size: tuple[int, int], tile: Sides, stride: Sides | None) -> list[Axis]:
    window = tuple(map(min, sides("tile", tile), size))
    axes = list(map(Axis, size, window, sides("stride", window if stride is None else stride)))
    if math.prod(window) * judge.zoom**2 > _MOST_WORKING_PIXELS:
        raise InputError(f"a window of {window[1]} x {window[0]} is too large; give a smaller tile")
    count = math.prod((axis.length - axis.tile) // axis.stride + 1 for axis in axes)
    if count * judge.columns > _MOST_SCORES:
        raise InputError(f"that would be {count:,} windows; give a longer stride")
    return axes


def _sharing(judge: Judge, down: Axis, across: Axis) -> Sharing | None:
    """Return the way to share work between windows, if they overlap enough to gain by it."""
    overlaps = [min(axis.tile / axis.stride, len(axis.starts)) for axis in (down, across)]
    if math.prod(overlaps) < 3 or not shared_channels(judge.extractor):
        return None
    return Sharing(judge.extractor, judge.zoom, (down.tile, across.tile))


def _block_shape(
    judge: Judge, down: Axis, across: Axis, scene: Scene, sharing: Sharing | None
) -> tuple[int, int]:
    """Return the most windows down and across a block."""
    area = down.tile * across.tile
    tile_bytes = area * scene.about.values[0, 0].nbytes
    if sharing is None:
        return 1, min(across.within(_BLOCK_BYTES / tile_bytes), _BLOCK_WINDOWS)
    tiles = min(_SHARED_BYTES / tile_bytes, _SHARED_WORKING_PIXELS / (area * judge.zoom**2))
    tall = max(2, min(math.sqrt(tiles), _BAND_BYTES / (tile_bytes * across.length / across.tile)))
    run = max(4, min(_SHARED_RUN, math.isqrt(int(_SHARED_VECTOR_BYTES / sharing.window_bytes))))
    return min(down.within(tall), run), min(across.within(max(2, tiles / tall)), run)


def _blocks(
    judge: Judge, down: Axis, across: Axis, bands: Bands, shape: tuple[int, int]
) -> Iterator[Block]:
    for rows in down.runs(shape[0]):
        values = None  # The last band is let go before the next is read.
        values = bands.read(down.reach(rows))
        for columns in across.runs(shape[1]):
            own = values[:, across.reach(columns)].copy()
            raster = bands.scene.about._replace(values=own, size=own.shape[:2])
            yield Block(judge, (down, across), (rows, columns), raster)


def _empty_map(
    scene: Scene, down: Axis, across: Axis, classes: Array, calibration: Calibration
) -> ImageMap:
    shape, regression = (len(down.starts), len(across.starts)), calibration.regression
    return ImageMap(
        size=scene.size,
        tile=(down.tile, across.tile),
        ys=down.starts,
        xs=across.starts,
        classes=classes[:0] if regression else classes,
        probabilities=np.full((*shape, 0 if regression else len(classes)), np.nan, np.float32),
        predicted=np.zeros((*shape, 0 if regression else len(classes)), bool),
        values=np.full(shape, np.nan) if regression else None,
        no_data=np.zeros(shape, bool),
        unfamiliar=np.zeros(shape, bool),
        preview=np.empty(0),
        georeferencing=scene.georeferencing,
    )


def _fill(result: ImageMap, block: Block, calibration: Calibration) -> None:
    result.no_data[block.runs], result.unfamiliar[block.runs] = block.no_data, block.unfamiliar
    known = ~np.isnan(block.scores[..., 0])
    if result.values is not None:
        result.values[block.runs] = calibration.logits(block.scores)[..., 0]
    elif known.any():
        result.probabilities[block.runs][known] = calibration.probabilities(block.scores[known])
        result.predicted[block.runs][known] = calibration.decisions(block.scores[known])


def map_image(
    judge: Judge,
    classes: Array,
    calibration: Calibration,
    image: ImageLike,
    tile: Sides,
    stride: Sides | None,
    runtime: Runtime,
    *,
    exact: bool,
) -> ImageMap:
    """Score every window, holding only a band of the image at a time."""
    with opened(image, judge.extractor.framing.reading) as scene:
        down, across = _axes(judge, scene.size, tile, stride)
        sharing, bands = None if exact else _sharing(judge, down, across), Bands(scene)
        result, refusals = _empty_map(scene, down, across, classes, calibration), list[InputError]()
        shape = _block_shape(judge, down, across, scene, sharing)
        blocks = _blocks(judge, down, across, bands, shape)
        with runtime.step("Mapping", result.no_data.size) as advance:
            for block in runtime.stream(lambda block: block.scored(sharing), blocks):
                _fill(result, block, calibration)
                refusals = refusals or block.refusals
                advance(block.no_data.size)
    if not result.answered.any():
        with naming(image):
            raise refusals[0] if refusals else InputError("every window of it is mostly no-data")
    result.preview = bands.preview()
    return result
