"""Drawn images, and a recipe small enough to train in a moment."""

import numpy as np
from PIL import Image

from akic.channels import Channel, Dense, Recipe
from akic.encoding import Fisher
from akic.features import ColourMoments, Sift

CLASSES = ("across", "dots", "down")
SMALL_RECIPE = Recipe(
    (
        Channel("sift", Sift(4), Dense(4, 2, 1.0), Fisher(8), dimensions=12),
        Channel("sift/stripes", Sift(4), Dense(4, 2, 1.0), Fisher(8), "stripes", dimensions=12),
        Channel("colour", ColourMoments(4), Dense(6, 1, 1.0), Fisher(4), dimensions=8),
    ),
    min_pixels=1000,
    sample_descriptors=4000,
)


def texture(kind, rng, shape=(48, 56)):
    y, x = np.indices(shape) * rng.uniform(0.5, 0.9) + rng.uniform(0, 9)
    pattern = {"across": np.sin(y), "down": np.sin(x), "dots": np.sin(x) * np.sin(y)}[kind]
    image = (
        0.5 + 0.25 * pattern[..., None] * rng.uniform(0.6, 1, 3) + rng.normal(0, 0.05, (*shape, 3))
    )
    return (255 * image.clip(0, 1)).astype(np.uint8)


def labelled_textures(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.resize(CLASSES, count)
    return [texture(kind, rng) for kind in labels], labels


def write_textures(root, train=36, test=12):
    for seed, (split, count) in enumerate((("train", train), ("test", test))):
        for i, (image, kind) in enumerate(zip(*labelled_textures(count, seed), strict=True)):
            (root / split / kind).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(root / split / kind / f"{split}{i:02d}.png")
    return root


def awkward_copies(array):
    """Yield the same values as float64, in Fortran order, strided, reversed and read-only."""
    yield array.astype(np.float64) if array.dtype == np.float32 else array.copy()
    yield np.asfortranarray(array)
    yield np.repeat(array, 2, axis=1)[:, ::2]
    yield array[::-1].copy()[::-1]
    frozen = array.copy()
    frozen.flags.writeable = False
    yield frozen


def file_contents(path):
    with np.load(path) as archive:
        return {name: archive[name].tobytes() for name in archive.files}
