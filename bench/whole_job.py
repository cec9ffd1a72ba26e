"""What the whole job on VOC 2007 would cost with the peers, timed on a sample and scaled up.

    python -m bench.whole_job VOC MODEL

MODEL is the default preset's. Peers run on one thread, and their total is halved for two cores,
which assumes that they scale perfectly. Their vocabulary learning is left out, in their favour.
"""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import akic
from akic import load_model
from akic._arrays import Array, Floats
from akic.benchmark.timing import time_in_turn
from akic.benchmark.workloads import Sizes, Workloads
from akic.channels.context import ImageContext
from akic.channels.extractor import Extractor, FittedChannel
from akic.encoding import Fisher
from akic.encoding.regions import Cells
from akic.features import Patches, Sift
from bench.cases import cases, cosine, photographs
from bench.measuring import report, show_table
from bench.peers import blocked_numpy, vlfeat

_TRAINING, _TEST = 5011, 4952
_MATRIX = Sizes(matrix=(200, 500, 32_768))


def _resized(image: Array, zoom: float) -> Array:
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _grid(shape: tuple[int, ...], extent: int, step: int) -> Array:
    """Return the x and y, in 0..1, of each patch."""
    y, x = ((np.arange(0, side - extent + 1, step) + extent / 2) / side for side in shape[:2])
    return np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))]).astype(np.float32)


def _mirror(descriptors: Floats) -> Array:
    """Turn descriptors to face right, and return -1 for those that were turned."""
    cells = descriptors.reshape(-1, 4, 4, 8)
    left = descriptors @ np.tile(np.cos(np.arange(8) * np.pi / 4), 16).astype(np.float32) < 0
    cells[left] = cells[left][:, :, ::-1][..., (4 - np.arange(8)) % 8]
    return 1 - 2 * left


def _sift(vl: vlfeat.Vlfeat, sift: Sift, level: Floats, step: int) -> tuple[Floats, Floats, Any]:
    rows, contrast = vl.dense_sift_with_contrast(level, step, sift.bin_size)
    facing = _mirror(rows) if sift.mirror else 1
    return np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9)), contrast, facing


def _patches(patches: Patches, level: Floats, step: int) -> tuple[Floats, Floats, Any]:
    size, planes = patches.size, np.atleast_3d(level)
    windows = np.lib.stride_tricks.sliding_window_view(planes, (size, size, planes.shape[2]))
    rows = windows[::step, ::step].copy().reshape(-1, size**2 * planes.shape[2])
    members = np.tile(np.eye(planes.shape[2], dtype=np.float32), size**2)
    means = rows @ members.T / size**2
    rows -= means @ members
    contrast = np.sqrt(np.vecdot(rows, rows) / rows.shape[1])
    rows /= contrast[:, None] + patches.floor
    return np.hstack([rows, means]), contrast, 1


def _has_peer(descriptor: object) -> bool:
    if isinstance(descriptor, Sift):
        return descriptor == Sift(descriptor.bin_size, mirror=descriptor.mirror)
    return isinstance(descriptor, Patches) and descriptor == Patches(descriptor.size)


def _levels(
    fitted: FittedChannel, vl: vlfeat.Vlfeat, context: ImageContext
) -> Iterator[tuple[Array, ...]]:
    """Yield each level's reduced and tagged descriptors, their places and their weights."""
    descriptor: Any = fitted.channel.descriptor
    grid: Any = fitted.channel.sampler
    pixels = context.pixels if descriptor.uses_colour else context.grey
    for zoom in grid.zooms:
        level = context.once((pixels.ndim, zoom), partial(_resized, pixels, zoom))
        if min(level.shape[:2]) < descriptor.extent:
            continue
        area = level.shape[0] * level.shape[1]
        step = max(grid.step, math.ceil((area / (grid.max_points or area)) ** 0.5))
        describe = partial(_sift, vl) if isinstance(descriptor, Sift) else _patches
        rows, contrast, facing = describe(descriptor, level, step)
        rows, places = rows @ fitted.basis, _grid(level.shape, descriptor.extent, step)
        (x, y), (of_place, of_scale, of_contrast) = places.T - 0.5, fitted.channel.tag_weights
        rows[:, -4], rows[:, -3] = of_place * x * facing, of_place * y
        rows[:, -2] = of_scale * 0.2 * np.log2(descriptor.scale / zoom)
        rows[:, -1] = of_contrast * 0.1 * np.log(1e-3 + contrast)
        weight = zoom ** (-2 * grid.balance) * (step / grid.step) ** 2
        yield rows, places, np.full(len(rows), weight, np.float32)


def _sums(fitted: FittedChannel, cells: Cells, vl: vlfeat.Vlfeat, context: ImageContext) -> Array:
    if not isinstance(fitted.channel.encoder, Fisher):
        return fitted.whole_sums(context, cells)
    if _has_peer(fitted.channel.descriptor):
        levels = zip(*_levels(fitted, vl, context), strict=True)
        rows, places, weights = map(np.concatenate, levels)
    else:
        rows, places, weights = fitted.described(context)
    _, means, variances = mixture = fitted.vocabulary.fields().values()
    tables = []
    for own in cells.containing(places) == np.arange(len(cells))[:, None]:
        q, first, second = blocked_numpy.mixture_sums(rows[own], *mixture, weights[own])
        spread = (second - 2 * means * first + q * means**2) / variances
        # akic skips the posteriors that would give a component no more than this.
        tables.append(np.hstack([q, (first - q * means) / variances**0.5, spread]) * (q > 0.01))
    return np.vstack(tables)


def same_recipe(extractor: Extractor, vl: vlfeat.Vlfeat, path: Path) -> list[Array]:
    """The fastest peer for each step, with the steps that channels share done once.

    In the peers' favour, akic does what they have no code for: descriptors that are turned, the
    channel of flaws, and the last normalisation.
    """
    rgb = np.asarray(Image.open(path).convert("RGB"), np.float32) / 255
    context = ImageContext(_resized(rgb, extractor.framing.zoom(*rgb.shape[:2])), {})
    return [
        fitted.vector(
            context.once(fitted.sharing, partial(_sums, fitted, cells, vl, context)), cells
        )
        for fitted, cells in extractor.with_cells()
    ]


def _vlfeat_descriptors(vl: vlfeat.Vlfeat, path: Path) -> tuple[Floats, Array]:
    grey = np.asarray(Image.open(path).convert("L"), np.float32) / 255
    levels = [_resized(grey, 2 ** (1 - i / 2)) for i in range(9)]
    rows = np.vstack([vl.dense_sift(level, 4, 8) for level in levels])
    rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9))
    return rows, np.vstack([_grid(level.shape, 25, 4) for level in levels])


def vlfeat_recipe(vl: vlfeat.Vlfeat, example: Path) -> Callable[[Path], list[Array]]:
    """VLFeat's VOC recipe: 9 scales from 2x, bin 8, step 4, PCA 80, 256 Gaussians, 4 regions."""
    sample = _vlfeat_descriptors(vl, example)[0]
    pca = akic.vocabulary.fit_pca(sample, 80)
    gmm = akic.vocabulary.GaussianMixture(256, max_iter=5).fit(
        pca.transform(sample[:: 1 + len(sample) // 15_000])
    )

    def encode(path: Path) -> list[Array]:
        rows, places = _vlfeat_descriptors(vl, path)
        rows, stripe = rows @ pca.components - pca.mean @ pca.components, places[:, 1] * 3 // 1
        regions = [rows, *(rows[stripe == i] for i in range(3))]
        return [
            vl.fisher_vector(own, gmm.weights_, gmm.means_, gmm.covariances_) for own in regions
        ]

    return encode


def main(
    voc: Path, model_file: Path, sizes: Sizes = _MATRIX, sample: int = 12, least_cosine: float = 0.9
) -> None:
    extractor, vl = load_model(model_file).extractor, list(vlfeat.builds().values())[-1]
    assert extractor
    paths = akic.Dataset.open(voc, split="train").paths
    paths = paths[:: -(-len(paths) // sample)]
    cv2.setNumThreads(1)
    vl.use_threads(1)
    with akic.using_threads(1), threadpool_limits(1):
        encode, theirs = extractor.encoder({}), vlfeat_recipe(vl, paths[0])
        pairs_of = (map(cosine, encode(p), same_recipe(extractor, vl, p)) for p in paths[:3])
        agreement = float(np.mean([list(own) for own in pairs_of], axis=0).min())
        if agreement < least_cosine:  # Of the worst channel. The peers skip no small posteriors.
            raise RuntimeError(f"akic and the peers disagree: a cosine of {agreement:.2f}")
        encoders = encode, lambda path: same_recipe(extractor, vl, path), theirs
        timings = time_in_turn([lambda f=f: [f(path) for path in paths] for f in encoders], 0)
        kernels = cases(Workloads(photographs(), sizes))
        l1, svm = (next(iter(kernels[name].peers.values())) for name in ("l1", "svm"))
        l1(), svm()
        faiss, twenty_svms = time_in_turn([l1, svm], 0, rounds=1)
    ours, peers, original = (timing.median / len(paths) for timing in timings)
    width = sum(map(len, encode(paths[0])))
    blocks = (_TRAINING**2 / 2 + _TRAINING * _TEST) * width / np.prod(sizes.matrix)
    # The weight search and the three folds of held-out scores, relative to one set of SVMs.
    svms = twenty_svms.median * (1 + 3 * 4 / 9 + 3 * len(extractor.channels) / 9)
    parts = {
        "encoding": peers * (_TRAINING + _TEST),
        "distances": faiss.median * blocks,
        "svms": svms,
    }
    result = {
        "seconds_per_image": {"akic": ours, "peers": peers, "vlfeat": original},
        "cosine_with_peers": round(agreement, 3),
        "peers_seconds_on_two_cores": {name: round(seconds / 2) for name, seconds in parts.items()},
        "vlfeat_seconds_on_two_cores": round(original * (_TRAINING + _TEST) / 2),
    }
    report("whole-job", result)
    rows = (
        ("akic's `default`", ours, ""),
        ("the same recipe from the fastest peers", peers, f"{sum(parts.values()):,.0f}"),
        ("VLFeat's own recipe", original, f"{original * (_TRAINING + _TEST):,.0f}"),
    )
    header = "Encoder", "ms an image", "Times akic's", "Whole job, processor seconds"
    show_table(header, ((n, f"{1e3 * t:,.1f}", f"{t / ours:.1f}", job) for n, t, job in rows))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
