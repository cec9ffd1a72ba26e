"""Which parts of an image raise its score, found by leaving their descriptors out."""

from itertools import product

import numpy as np

from akic._arrays import Array, Doubles, Floats
from akic._errors import InputError
from akic.channels._extractor import Coder
from akic.channels._picture import ImageLike, Picture
from akic.channels._source import Described
from akic.channels._whole import GaussianParts
from akic.encoding._regions import Cells
from akic.features._pyramid import resized
from akic.models.base import ImageModel

_GRID, _WINDOW = 10, 3  # The image is cut into a grid, and a window of its squares is left out.


def _without(coder: Coder, cells: Cells, picture: Picture, rows: Array) -> Array:
    described, whole = coder.described(picture), coder.whole_sums(picture, cells)
    rest = whole - coder.sums(Described(*(part[rows] for part in described)), cells)
    # Normalising would turn what rounding leaves of an emptied word into a full-sized block.
    return coder.vector(rest * (rest[:, :1] > 1e-4 * whole[:, :1]), cells)


def _in_window(coder: Coder, picture: Picture, corner: tuple[int, ...]) -> Array:
    squares = coder.described(picture).positions * _GRID - corner
    return np.asarray(((squares >= 0) & (squares < _WINDOW)).all(axis=1))


def explain(model: ImageModel, image: ImageLike, column: int) -> tuple[Floats, Doubles]:
    """Return the image at its working size, and a grid of what each part adds to a score.

    The parts are windows or, for a model of bags alone, the regions of the Gaussians.
    """
    if model.extractor is None or model.needs:
        raise InputError("only a model of images alone can be explained")
    picture = Picture(model.extractor.framing.load(image), {})
    coders = model.extractor.with_cells()
    whole = [coder.vector(coder.whole_sums(picture, cells), cells) for coder, cells in coders]

    def losses(rows: list[list[Array]]) -> Doubles:
        scores = model.score_vectors([np.stack(own) for own in zip(whole, *rows, strict=True)])
        return np.asarray(scores[0, column] - scores[1:, column])

    def by_gaussians(i: int, parts: GaussianParts) -> Floats:
        each = np.eye(len(coders[i][0].described(picture).rows), dtype=bool)
        left_out = (_without(*coders[i], picture, own) for own in each)
        effects = losses([[*whole[:i], vector, *whole[i + 1 :]] for vector in left_out])
        return resized(
            effects[parts.regions(picture.pixels)].astype(np.float32), *picture.pixels.shape[:2]
        )

    bags = [d for coder, _ in coders if isinstance(d := coder.channel.descriptor, GaussianParts)]
    if len(bags) == len(coders):
        return picture.pixels, np.sum([by_gaussians(*pair) for pair in enumerate(bags)], axis=0)
    corners = product(range(-(_WINDOW // 2), _GRID - _WINDOW // 2), repeat=2)
    rows = [
        [_without(coder, cells, picture, _in_window(coder, picture, at)) for coder, cells in coders]
        for at in corners
    ]
    return picture.pixels, losses(rows).reshape(_GRID, _GRID).T
