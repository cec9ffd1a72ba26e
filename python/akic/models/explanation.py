"""Which parts of an image raise its score, found by leaving their descriptors out."""

from itertools import product

import numpy as np

from akic._arrays import Array, Doubles, Floats
from akic._errors import InputError
from akic.channels._extractor import Coder
from akic.channels._picture import ImageLike, Picture
from akic.channels._source import Described
from akic.encoding._regions import Cells
from akic.models.base import ImageModel

_GRID, _WINDOW = 10, 3  # The image is cut into a grid, and a window of its squares is left out.


def _without(coder: Coder, cells: Cells, picture: Picture, corner: tuple[int, ...]) -> Array:
    described, whole = coder.described(picture), coder.whole_sums(picture, cells)
    squares = described.positions * _GRID - corner
    inside = ((squares >= 0) & (squares < _WINDOW)).all(axis=1)
    rest = whole - coder.sums(Described(*(part[inside] for part in described)), cells)
    # Normalising would turn what rounding leaves of an emptied word into a full-sized block.
    return coder.vector(rest * (rest[:, :1] > 1e-4 * whole[:, :1]), cells)


def explain(model: ImageModel, image: ImageLike, column: int) -> tuple[Floats, Doubles]:
    """Return the image at its working size, and a grid of what each part adds to a score."""
    if model.extractor is None or model.needs:
        raise InputError("only a model of images alone can be explained")
    picture = Picture(model.extractor.framing.load(image), {})
    coders = model.extractor.with_cells()

    def scores(rows: list[list[Array]]) -> Doubles:
        return model.score_vectors([np.stack(channel) for channel in zip(*rows, strict=True)])[
            :, column
        ]

    corners = list(product(range(-(_WINDOW // 2), _GRID - _WINDOW // 2), repeat=2))
    rows = [
        [_without(coder, cells, picture, corner) for coder, cells in coders] for corner in corners
    ]
    whole = scores(
        [[coder.vector(coder.whole_sums(picture, cells), cells) for coder, cells in coders]]
    )
    return picture.pixels, (whole - scores(rows)).reshape(_GRID, _GRID).T
