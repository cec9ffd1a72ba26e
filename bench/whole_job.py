"""What the whole job on VOC 2007 would cost with the peers, timed on a sample and scaled up.

    python -m bench.whole_job VOC MODEL

MODEL is the default preset's. Peers run on one thread, and their total is halved for two cores,
which assumes that they scale perfectly. Their vocabulary learning is left out, in their favour.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import akic
from akic._arrays import Array, Floats
from akic._loading import load_model
from akic.benchmark.timing import time_in_turn
from akic.benchmark.workloads import Sizes, Workloads
from akic.channels._extractor import Extractor
from akic.encoding._regions import Cells
from akic.features import Sift
from bench.cases import cases, cosine, photographs
from bench.measuring import report
from bench.peers import blocked_numpy, libraries, vlfeat

_TRAINING, _TEST, _SAMPLE = 5011, 4952, 12


def _resized(image: Array, zoom: float) -> Array:
    size = [max(1, round(side * zoom)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def _grid(shape: tuple[int, ...], extent: int, step: int) -> Array:
    """Return the x and y, in 0..1, of each patch."""
    y, x = ((np.arange(0, side - extent + 1, step) + extent / 2) / side for side in shape[:2])
    return np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))]).astype(np.float32)


def _mirrored(descriptors: Floats) -> Floats:
    cells = descriptors.reshape(-1, 4, 4, 8)
    left = descriptors @ np.tile(np.cos(np.arange(8) * np.pi / 4), 16).astype(np.float32) < 0
    cells[left] = cells[left][:, :, ::-1][..., (4 - np.arange(8)) % 8]
    return descriptors


def same_recipe(extractor: Extractor, vl: vlfeat.Vlfeat, path: Path) -> list[Array]:
    """The fastest peer for each step. Mirroring, tags and weights are given only their cheap part."""
    rgb = np.asarray(Image.open(path).convert("RGB"), np.float32) / 255
    rgb = _resized(rgb, min(1, (extractor.framing.max_pixels / rgb[..., 0].size) ** 0.5))
    grey, described, summed, vectors = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), {}, {}, []

    def describe(descriptor: object, step: int, zoom: float) -> tuple[Floats, Array]:
        if isinstance(descriptor, Sift):
            level = _resized(grey, zoom)
            rows = vl.dense_sift(level, step, descriptor.bin_size)
            rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9))
            rows = _mirrored(rows) if descriptor.mirror else rows
        else:
            level, hop = _resized(rgb, zoom), step // descriptor.cell_size
            rows = libraries.opencv_colour_moments(level, descriptor.cell_size, hop=hop)
        return rows, _grid(level.shape, descriptor.extent, step)

    for coder, cells in extractor.with_cells():
        descriptor, grid = coder.channel.descriptor, coder.channel.sampler
        if (descriptor, grid) not in described:
            parts = [
                describe(descriptor, grid.step, grid.first / grid.ratio**i)
                for i in range(grid.levels)
            ]
            rows = np.vstack([rows @ coder.basis for rows, _ in parts])
            places = np.vstack([places for _, places in parts])
            first_tag = np.flatnonzero(coder.basis.any(axis=0))[-1] + 1
            rows[:, first_tag : first_tag + 2] = places - 0.5
            described[descriptor, grid] = rows, places
        mixture = coder.vocabulary.weights, coder.vocabulary.means, coder.vocabulary.variances
        if coder.sharing not in summed:
            summed[coder.sharing] = _cell_sums(*described[descriptor, grid], cells, mixture)
        for region in cells.regions(coder.channel.regions):
            sums = (
                sum(
                    part[i]
                    for part, inside in zip(summed[coder.sharing], region, strict=True)
                    if inside
                )
                for i in range(3)
            )
            vectors.append(blocked_numpy.finished_fisher_vector(*sums, *mixture))
    return vectors


def _cell_sums(
    rows: Floats, places: Array, cells: Cells, mixture: tuple[Array, ...]
) -> list[tuple[Array, ...]]:
    owner = cells.containing(places)
    return [blocked_numpy.mixture_sums(rows[owner == cell], *mixture) for cell in range(len(cells))]


def _vlfeat_descriptors(vl: vlfeat.Vlfeat, path: Path) -> tuple[Floats, Array]:
    grey = np.asarray(Image.open(path).convert("L"), np.float32) / 255
    levels = [_resized(grey, 2 ** (1 - i / 2)) for i in range(9)]
    rows = np.vstack([vl.dense_sift(level, 4, 8) for level in levels])
    rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1e-9))
    return rows, np.vstack([_grid(level.shape, 25, 4) for level in levels])


def vlfeat_recipe(vl: vlfeat.Vlfeat, example: Path) -> Callable[[Path], list[Array]]:
    """VLFeat's own VOC recipe: 9 scales from 2x, bin 8, step 4, PCA to 80, 256 Gaussians, 4 regions."""
    sample = _vlfeat_descriptors(vl, example)[0]
    pca = akic.vocabulary.fit_pca(sample, 80)
    gmm = akic.vocabulary.GaussianMixture(256, max_iter=5).fit(pca.transform(sample[::3]))

    def encode(path: Path) -> list[Array]:
        rows, places = _vlfeat_descriptors(vl, path)
        rows, stripe = rows @ pca.components - pca.mean @ pca.components, places[:, 1] * 3 // 1
        regions = [rows, *(rows[stripe == i] for i in range(3))]
        return [
            vl.fisher_vector(own, gmm.weights_, gmm.means_, gmm.covariances_) for own in regions
        ]

    return encode


def main(voc: Path, model_file: Path) -> None:
    extractor, vl = load_model(model_file).extractor, list(vlfeat.builds().values())[-1]
    assert extractor
    paths = akic.Dataset.open(voc, split="train").paths[:: 2501 // _SAMPLE][:_SAMPLE]
    cv2.setNumThreads(1)
    vl.use_threads(1)
    with akic.using_threads(1), threadpool_limits(1):
        encode, theirs = extractor.encoder({}), vlfeat_recipe(vl, paths[0])
        ours = np.concatenate(encode(paths[0]))
        agreement = cosine(ours, np.concatenate(same_recipe(extractor, vl, paths[0])))
        encoders = encode, lambda path: same_recipe(extractor, vl, path), theirs
        timings = time_in_turn(
            [lambda f=f: [f(path) for path in paths] for f in encoders], 0, rounds=1
        )
        kernels = cases(Workloads(photographs(), Sizes(matrix=(200, 500, 32_768))))
        l1, svm = (next(iter(kernels[name].peers.values())) for name in ("l1", "svm"))
        l1(), svm()
        faiss, twenty_svms = time_in_turn([l1, svm], 0, rounds=1)
    _, peers, original = (timing.median / len(paths) for timing in timings)
    pairs = (_TRAINING**2 / 2 + _TRAINING * _TEST) * len(ours) / (200 * 500 * 32_768)
    # The weight search and the three folds of held-out scores, relative to one set of SVMs.
    svms = twenty_svms.median * (1 + 3 * 4 / 9 + 3 * len(extractor.coders) / 9)
    parts = {
        "encoding": peers * (_TRAINING + _TEST),
        "distances": faiss.median * pairs,
        "svms": svms,
    }
    result = {
        "seconds_per_image": dict(
            zip(
                ("akic", "peers", "vlfeat"),
                (round(t.median / len(paths), 4) for t in timings),
                strict=True,
            )
        ),
        "cosine_with_peers": round(agreement, 3),
        "peers_seconds_on_two_cores": {name: round(seconds / 2) for name, seconds in parts.items()},
        "vlfeat_seconds_on_two_cores": round(original * (_TRAINING + _TEST) / 2),
    }
    report("whole-job", result)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
