"""What a model gives `akic.mapping` to map an image with."""

from typing import TYPE_CHECKING

import numpy as np

from akic._arrays import Array
from akic._errors import InputError
from akic._runtime import Runtime
from akic.channels.framing import Framed
from akic.io.sources import ImageLike
from akic.mapping import ImageMap
from akic.mapping.mapper import Judge, Sides, map_image, shared_channels, sides

if TYPE_CHECKING:
    from akic.pipeline.model import ImageModel
    from akic.pipeline.training import Prepared

_ROLLED, _KEPT = 16, 14 / 16


def is_placeless(model: "ImageModel", prepared: "Prepared") -> bool:
    """Whether training images keep their answers when rolled round by half their size.

    Overlapping windows that share their descriptors are rolled like this. Land covers and
    textures do not mind; a digit does.
    """
    extractor, corpus = model.extractor, prepared.examples.corpus
    if not (extractor and corpus) or model.needs or not (shared := shared_channels(extractor)):
        return False
    channels = {i: extractor.channels[i].channel for i in shared}
    if not (placed := [i for i, own in channels.items() if own.located or own.regions != "whole"]):
        return True
    rows, plan = prepared.order[:_ROLLED], extractor.only(placed).plan

    def rolled(row: int) -> list[Array]:
        pixels = extractor.framing.load(corpus.images[row])
        halves = len(pixels) // 2, pixels.shape[1] // 2
        return plan.vectors(np.roll(pixels, halves, (0, 1)), {})

    moved = zip(*prepared.runtime.local().stream(rolled, rows), strict=True)
    vectors = [own[rows].read() for own in prepared.stored]
    before = model.score_vectors(vectors)
    for i, own in zip(placed, moved, strict=True):
        vectors[i] = np.stack(own)
    after = model.score_vectors(vectors)
    if (values := prepared.targets.values) is not None:
        kept = np.abs(after - before)[:, 0] < values.std() / 2
    else:
        kept = (model.calibration.decisions(after) == model.calibration.decisions(before)).all(1)
    return bool(kept.mean() >= _KEPT)


def map_with(
    model: "ImageModel",
    image: ImageLike,
    tile: Sides | None,
    stride: Sides | None,
    runtime: Runtime,
    *,
    exact: bool,
) -> ImageMap:
    """Map at the training images' scale. A model that does not know it takes the tile's."""
    if model.extractor is None or model.needs:
        raise InputError("only a model of images alone can make a map; this one needs other inputs")
    trained = (model.sizes.height, model.sizes.width) if model.sizes else tile
    if trained is None:
        raise InputError(
            "this model does not record the size of its training images; give their side in "
            "pixels with --tile (tile in Python)"
        )
    judge = Judge(
        model.extractor,
        model.extractor.framing.zoom(*sides("tile", trained)),
        model.score_vectors,
        len(model.classes),
        lambda raster, pixels: bool(model.looks_unfamiliar(Framed(raster, pixels))),
    )
    tile = trained if tile is None else tile
    exact = exact or not model.placeless
    return map_image(
        judge, model.classes, model.calibration, image, tile, stride, runtime, exact=exact
    )
