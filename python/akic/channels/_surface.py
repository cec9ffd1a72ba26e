"""The descriptor of flaws in a surface, as a channel uses it."""

from collections.abc import Hashable
from typing import Annotated, ClassVar, Literal

from akic._native import core
from akic._records import between, extension
from akic.channels._whole import WholeImage
from akic.features.surface import CELL

_SECONDS_PER_PIXEL = 1.2e-8


class Surface(WholeImage, tag="Surface"):
    """The strongest and the mean edge, line, spot and change of tone in each cell of a grid.

    They are measured at six scales, on the logarithm of the image, with any number of bands.

    Parameters
    ----------
    cell : float
        The side of a cell, in pixels of the working image. The scales go from a sixteenth of it.
    kind : "surface"
        Names this descriptor in a recipe file.
    rim : float
        What the cells along the image's frame count, from 0.001 to 1. A part's own edge lies there,
        and is odder than most flaws.
    """

    cell: Annotated[float, between(4.0, 1024.0)] = 16.0
    kind: Literal["surface"] = "surface"
    rim: Annotated[float, between(0.001, 1.0)] = extension(1.0)

    any_bands: ClassVar[bool] = True

    def dimension(self, bands: int) -> int:
        return core.surface_dimension(bands)

    def count(self) -> int:
        return round(100_000 / self.cell**2)

    def shared_seconds(self, pixels: float) -> dict[Hashable, float]:
        return {self: _SECONDS_PER_PIXEL * pixels * (CELL / self.cell) ** 2}

    def sampling(self, mix: tuple[float, ...]) -> core.SurfaceSampling:
        return core.SurfaceSampling(mix, self.cell, self.rim)
