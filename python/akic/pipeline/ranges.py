"""Agreeing on the bands of the training images, and learning the range of each."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from akic._arrays import Doubles
from akic._errors import InputError, some_of
from akic.channels.bands import BandScale, conversion, unit_white
from akic.io.levels import Levels, usual_white
from akic.io.raster import band_names
from akic.io.sources import is_path
from akic.pipeline.scan import Corpus, ImageKind

_MEASURING_SHARE = 0.2  # A band of measurements may look like alpha in many images, not in all.
_USUAL, _RARE = 0.1, 0.01  # Shares of the images that may reach beyond the range, and far beyond.


class BandLayout(NamedTuple):
    """The bands that all images are taken to have. The fields are those of `BandScale`."""

    bands: int
    picks: tuple[int, ...]
    names: tuple[str, ...]
    by_name: bool
    colour: bool


def _refusal(corpus: Corpus, title: str, trait: Callable[[ImageKind], object]) -> InputError:
    groups: dict[object, list[object]] = {}
    for i, (image, info) in enumerate(zip(corpus.images, corpus.infos, strict=True)):
        groups.setdefault(trait(info.kind), []).append(image if is_path(image) else f"images[{i}]")
    largest = sorted(groups.items(), key=lambda group: -len(group[1]))[:5]
    return InputError("\n  ".join([title, *(f"{t}: {some_of(own, 3)}" for t, own in largest)]))


def _pick(choice: int | str, names: Sequence[str]) -> int:
    if isinstance(choice, int):
        if not 1 <= choice <= len(names):
            raise InputError(f"there is no band {choice}: count from 1 to {len(names)}")
        return choice - 1
    found = [i for i, name in enumerate(names) if name == choice]
    found = found or [i for i, name in enumerate(names) if name.casefold() == choice.casefold()]
    if len(found) != 1:
        raise InputError(f"there is no band called {choice!r}, only {some_of(names, 20)}")
    return found[0]


def band_layout(corpus: Corpus, chosen: Sequence[int | str]) -> BandLayout:
    """Return the bands of a corpus, or refuse one whose images do not agree on them."""
    kinds = Counter(info.kind for info in corpus.infos)
    stored, total = {kind.bands for kind in kinds}, len(corpus.infos)
    measuring = sum(n for kind, n in kinds.items() if kind.alpha is False)
    wanted = measuring >= _MEASURING_SHARE * total or max(stored) in chosen
    keep_last = wanted and len(stored) == 1

    def count_of(kind: ImageKind) -> int:
        return kind.bands - (kind.alpha is not None and not keep_last)

    counts = {count_of(kind) for kind in kinds}
    colour = all(kind.colour or kind.grey or kind.alpha is not None for kind in kinds)
    colour &= max(counts) == 3 or (max(counts) > 3 and all(kind.colour for kind in kinds))
    stated = Counter(info.kind.names for info in corpus.infos if info.kind.names)
    usual = max(stated, key=lambda names: (stated[names], names), default=())
    # ImageJ's labels are often file names, which no two images share.
    shared = 2 * sum(n for names, n in stated.items() if set(names) & set(usual)) > stated.total()
    names = band_names(len(usual) if shared else max(counts), usual * shared, colour=colour)
    by_name = shared and not any(isinstance(choice, int) for choice in chosen)
    picks = tuple(_pick(choice, names) for choice in chosen) or tuple(range(len(names)))
    if len(set(picks)) < len(picks):
        raise InputError(f"bands names one band twice: {some_of(chosen, 20)}")
    picked = tuple(names[i] for i in picks)
    matched = [kind for kind in kinds if by_name and kind.names]
    needed = picked if chosen else {name for kind in matched for name in kind.names}
    if any(not set(needed) <= set(kind.names) for kind in matched):
        raise _refusal(
            corpus,
            "the images name their bands differently; pick those that all have with --bands, by "
            "name, or by number to go by their order:",
            lambda kind: ", ".join(kind.names) or "no names",
        )
    others = {count_of(kind) for kind in kinds if kind not in matched}
    if others - {len(names)} - ({1} if colour and len(names) == 3 else set()):
        raise _refusal(
            corpus, "the images have different numbers of bands:", lambda kind: kind.bands
        )
    return BandLayout(len(names), picks, picked, by_name, colour)


def _common_levels(corpus: Corpus, layout: BandLayout) -> tuple[str, float, Doubles]:
    """Return one type for all images, its white, and (images, 3, bands) levels in that type."""
    found = []
    for info in corpus.infos:
        assert info.levels is not None
        if layout.by_name and info.kind.names:
            rows = [info.kind.names.index(name) for name in layout.names]
        else:
            rows = [i * (info.kind.bands >= layout.bands) for i in layout.picks]
        found.append(Levels(*info.levels).of(rows))
    levels, types = np.array(found), np.array([info.kind.dtype for info in corpus.infos])
    tops, bottoms = np.fmax.reduce(levels[:, 2], axis=1), np.fmin.reduce(levels[:, 0], axis=1)
    whites = np.array([unit_white(*own) for own in zip(types, tops, bottoms, strict=True)])
    wide = Counter(sorted(types[types != "uint8"].tolist()))
    if not whites.all():
        if (types == "uint8").any():
            raise _refusal(
                corpus,
                "8-bit images are mixed with others that have no fixed white, such as floats "
                "outside 0..1, so their brightness cannot be compared:",
                lambda kind: kind.dtype,
            )
        return Counter(sorted(types[whites == 0].tolist())).most_common(1)[0][0], 0, levels
    dtype = "uint16" if "uint16" in wide else max(wide, default="uint8")
    white = unit_white(dtype, 0, 0)
    if dtype == "uint16":
        white = usual_white(np.nanmax(tops[types == dtype], initial=0))
    factors = [conversion(*own, dtype, white) for own in zip(types, whites, strict=True)]
    return dtype, white, levels * np.array(factors)[:, None, None]


def _widened(low: Doubles, high: Doubles) -> tuple[Doubles, Doubles]:
    """Round outward to coarse steps, so that a small change in the images changes nothing."""
    step = 2 ** np.floor(np.log2((high - low) / 16))
    return np.floor(low / step) * step, np.ceil(high / step) * step


def learn_scale(corpus: Corpus, layout: BandLayout) -> BandScale:
    """Learn each band's range from the levels of all images."""
    dtype, white, levels = _common_levels(corpus, layout)
    levels[:, :, np.isnan(levels).all(axis=(0, 1))] = 0
    lows, medians, highs = levels.transpose(1, 0, 2)
    low, rare_low, least = np.nanquantile(lows, [_USUAL, _RARE, 0], axis=0, method="higher")
    high, rare_high, most = np.nanquantile(
        highs, [1 - _USUAL, 1 - _RARE, 1], axis=0, method="lower"
    )
    # Where nearly all images are empty, the few others must not be far out of range.
    reach_down, reach_up = high - (high - rare_low) / 4, low + (rare_high - low) / 4
    low, high = np.minimum(low, reach_down), np.maximum(high, reach_up)
    flat = np.where(most > least, most - least, white or (most - least).max() or 1)
    high = np.where(high > low, high, low + flat)
    pictured = layout.colour and layout.picks == (0, 1, 2)
    if pictured and high.max() - low.min() <= 3 * (high - low).min():  # One range keeps the hues.
        low, high = np.full(3, low.min()), np.full(3, high.max())
    if white and (pictured or len(low) == 1) and (high - low).min() > white / 2:
        low, high = np.zeros_like(low), np.full_like(high, white)
    else:
        low, high = _widened(low, high)
    least, most = _widened(np.minimum(least, low), np.maximum(most, high))
    brightness = np.fmax.reduce(medians, axis=1)
    dimmest, brightest = np.nanmin(brightness), np.nanmax(brightness)
    usual = (0.0, 0.0)
    if dimmest > (high - low).max() / 1000:  # Ratios to a background of about zero mean nothing.
        half_stops = np.floor(2 * np.log2(dimmest)), np.ceil(2 * np.log2(brightest))
        usual = float(2 ** (half_stops[0] / 2)), float(2 ** (half_stops[1] / 2))
    bounds = (tuple(own.tolist()) for own in (low, high, least, most))
    return BandScale(*layout, dtype, float(white), *bounds, usual)  # type: ignore[call-arg]
