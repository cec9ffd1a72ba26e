"""The vectors of overlapping windows, from an image that is described only once.

Channels on a grid share their descriptors, as cpp/plan/windows.hpp sets out. Any others, such as
those at keypoints, take each window by itself.
"""

import math
from itertools import product

from akic._arrays import Array, Doubles, Floats
from akic.channels import Surface
from akic.channels.extractor import Extractor, FittedChannel
from akic.channels.plan import EncodingPlan
from akic.encoding import Outliers
from akic.encoding.encoders import NativeEncoder
from akic.features import Descriptor


def _can_share(fitted: FittedChannel) -> bool:
    return fitted.describer.on_grid and isinstance(fitted.channel.encoder, NativeEncoder)


def shared_channels(extractor: Extractor) -> list[int]:
    """Return those that windows can share. Beside a network or a bag, that would save nothing."""
    for channel in (fitted.channel for fitted in extractor.channels):
        local = isinstance(channel.descriptor, Descriptor | Surface)
        if not local or isinstance(channel.encoder, Outliers):
            return []
    return [i for i, fitted in enumerate(extractor.channels) if _can_share(fitted)]


class Sharing:
    """Makes the vectors of the windows in a working image. Threads may share one."""

    def __init__(self, extractor: Extractor, zoom: float, tile: tuple[int, int]) -> None:
        self.shared = shared_channels(extractor)
        self.apart = [i for i in range(len(extractor.channels)) if i not in self.shared]
        # A plan keeps its buffers, which are large here. These go when the map is made.
        self.plans = [
            EncodingPlan([extractor.channels[i] for i in own]) for own in (self.shared, self.apart)
        ]
        self.size = [max(1, round(side * zoom)) for side in tile]
        # Enlarging blends each pixel with its neighbours, some of which lie outside the window.
        self.inset = zoom / 2 if zoom > 1 else 0

    @property
    def window_bytes(self) -> int:
        """Of a window's shared vectors."""
        return sum(own.shape[1] * own.itemsize for own in self.plans[0].encode([], 0, {}))

    def _inside(self, starts: Doubles, size: int) -> list[slice]:
        inset = min(self.inset, size / 8)
        firsts = [min(math.ceil(start + inset), int(start + size / 2)) for start in starts]
        ends = [math.floor(start + size - inset) for start in starts]
        return [slice(first, max(end, first + 1)) for first, end in zip(firsts, ends, strict=True)]

    def vectors(self, pixels: Floats, ys: Doubles, xs: Doubles) -> list[Array]:
        """Return each channel's vectors, row by row, of windows that begin at these pixels."""
        down, across = zip((ys.tolist(), xs.tolist()), self.size, strict=True)
        found = dict(
            zip(self.shared, self.plans[0].encode_windows(pixels, down, across), strict=True)
        )
        if self.apart:
            windows = (pixels[own] for own in product(*map(self._inside, (ys, xs), self.size)))
            vectors = self.plans[1].encode(windows, len(ys) * len(xs), {})
            found |= zip(self.apart, vectors, strict=True)
        return [found[i] for i in sorted(found)]
