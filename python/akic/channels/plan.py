"""Fitted channels compiled into one native call an image."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from akic._arrays import Array, Floats
from akic._native import core
from akic._native.threads import raise_if_cancelled, thread_count
from akic.channels.bags import bags_of
from akic.channels.context import Functions, ImageContext
from akic.channels.fitted import FittedChannel
from akic.encoding import Outliers
from akic.encoding.encoders import NativeEncoder
from akic.encoding.regions import Cells, region_count
from akic.features.pixels import interleaved

_BATCH_IMAGES, _BATCH_VALUES = 32, 2_000_000

Windows = tuple[list[float], int]
"""Along one axis, in pixels: where each begins, ascending, and their size."""


def _batches(images: Iterable[Floats], most: int) -> Iterator[list[Floats]]:
    """Take images several at a time: a native call leaves Python's code out of the cache."""
    batch, values = [], 0
    for pixels in images:
        raise_if_cancelled()
        batch.append(pixels)
        if (values := values + pixels.size) >= _BATCH_VALUES or len(batch) == most:
            yield batch
            batch, values = [], 0
    if batch:
        yield batch


def _grouped(numbers: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for number in numbers:
        groups[key(number)].append(number)
    return list(groups.values())


class EncodingPlan:
    """Turns working images into each channel's vector. Threads may share one.

    Descriptors on a grid are made, reduced and summed natively, and are never stored. Keypoints,
    networks and users' functions hand theirs to the same call. Only an encoder that is written in
    Python gets its descriptors as an array.
    """

    def __init__(self, channels: Sequence[FittedChannel]) -> None:
        self.channels, numbers = channels, range(len(channels))
        shared: dict[int, Cells] = {}
        for pool in _grouped(numbers, lambda i: channels[i].sharing):
            shared |= dict.fromkeys(pool, Cells.of(channels[i].channel.regions for i in pool))
        self.cells = [shared[i] for i in numbers]
        """For each channel, cells that serve all the layouts that share its sums."""

        native = [i for i in numbers if isinstance(channels[i].channel.encoder, NativeEncoder)]
        self._bags = [i for i in numbers if isinstance(channels[i].channel.encoder, Outliers)]
        self._in_python = [i for i in numbers if i not in native + self._bags]
        self._outputs: list[tuple[int, int, type]] = []  # A channel, its length and its type.
        sources = _grouped(native, lambda i: channels[i].source)
        self._describers = [channels[source[0]].describer for source in sources]
        pools = [_grouped(source, lambda i: channels[i].sharing) for source in sources]
        self._native = core.Plan(
            [
                (describer.native, [self._pool(members) for members in own])
                for describer, own in zip(self._describers, pools, strict=True)
            ]
        )

    def _pool(self, members: list[int]) -> core.Pool:
        outputs, cells = [], self.cells[members[0]]
        for i in members:
            fitted = self.channels[i]
            encoder, layout = fitted.channel.encoder, fitted.channel.regions
            assert isinstance(encoder, NativeEncoder)
            encoding = encoder.encoding(fitted.vocabulary)
            outputs.append(core.Output(encoding, cells.regions(layout), fitted.step))
            length = region_count(layout) * encoding.length
            self._outputs.append((i, length, np.int8 if fitted.step else np.float32))
        assert isinstance(encoder, NativeEncoder)
        tops, lefts = cells.cuts
        weighting = encoder.weighting(fitted.vocabulary)
        return core.Pool(weighting, encoder.assigner(fitted.vocabulary), tops, lefts, outputs)

    def _room(self, count: int) -> dict[int, Array]:
        return {i: np.empty((count, n), dtype) for i, n, dtype in self._outputs}

    def encode_windows(self, pixels: Floats, down: Windows, across: Windows) -> list[Array]:
        """Return each channel's vectors of a working image's overlapping windows, row by row.

        Every channel must be on a grid, and have a native encoder.
        """
        vectors = self._room(len(down[0]) * len(across[0]))
        outputs = [own.view(np.uint8) for own in vectors.values()]
        self._native.encode_windows(interleaved(pixels), down, across, outputs, thread_count())
        return [vectors[i] for i in sorted(vectors)]

    def encode(self, images: Iterable[Floats], count: int, functions: Functions) -> list[Array]:
        """Return each channel's (count, length) vectors of so many working images."""
        vectors = self._room(count)
        outputs, threads = [own.view(np.uint8) for own in vectors.values()], thread_count()
        rest: dict[int, list[Array]] = defaultdict(list)
        # What Python makes of an image may be large and slow, so then each is finished at once.
        alone = self._in_python or not all(own.on_grid for own in self._describers)
        row = 0
        for batch in _batches(images, 1 if alone else _BATCH_IMAGES):
            contexts = [ImageContext(pixels, functions) for pixels in batch]
            given = [[own.given(context) for own in self._describers] for context in contexts]
            self._native.encode(list(map(interleaved, batch)), given, outputs, row, threads)
            row += len(batch)
            for context, i in product(contexts, self._in_python):
                fitted, cells = self.channels[i], self.cells[i]
                rest[i].append(fitted.vector(fitted.whole_sums(context, cells), cells))
            for pixels in batch if self._bags else ():
                bags = bags_of([self.channels[i] for i in self._bags], pixels, functions)
                for i, bag in zip(self._bags, bags, strict=True):
                    rest[i].append(bag.vector(self.channels[i]))
        vectors |= {i: np.stack(rows) for i, rows in rest.items()}
        return [vectors[i] for i in sorted(vectors)]

    def vectors(self, pixels: Floats, functions: Functions) -> list[Array]:
        """Return each channel's vector of one working image."""
        return [own[0] for own in self.encode([pixels], 1, functions)]
