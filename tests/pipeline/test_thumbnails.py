"""The kernels that copies are found with, against Pillow and NumPy."""

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from akic._native import core
from akic.io.raster import from_array
from akic.pipeline.thumbnails import as_rows, thumbnail


def posed(pictures, pose):
    turned = pictures.swapaxes(-1, -2) if pose & 4 else pictures
    return turned[..., :: -1 if pose & 2 else 1, :: -1 if pose & 1 else 1]


def clouds(rng, count):
    return (128 + 150 * gaussian_filter(rng.normal(size=(count, 48, 48)), (0, 1, 1))).astype("u1")


@pytest.mark.parametrize("shape", [(1, 1), (5, 70, 3), (64, 64, 3), (193, 250), (290, 301, 3)])
def test_a_thumbnail_is_what_stored_models_were_made_with(shape, rng):
    pixels = rng.integers(60, 200, shape, np.uint8)
    factor = max(1, min(shape[:2]) // 96)
    tops, lefts = (range(0, side, factor) for side in shape[:2])
    sums, counts = (
        np.add.reduceat(np.add.reduceat(own, tops), lefts, axis=1)
        for own in (pixels.astype(int), np.ones(shape, int))
    )
    picture = Image.fromarray(((sums + counts // 2) * (2**24 // counts) >> 24).astype(np.uint8))
    box = 0, 0, shape[1] / factor, shape[0] / factor
    grey = np.asarray(picture.convert("F").resize((48, 48), Image.Resampling.BILINEAR, box))
    found, colour = thumbnail(from_array(pixels))
    expected = (grey - grey.min()) * 255 / max(np.ptp(grey), 255 / 8)
    np.testing.assert_allclose(found, expected, atol=0.51)
    red, green, blue = np.asarray(picture.convert("RGB")).mean(axis=(0, 1))
    np.testing.assert_allclose(colour, (grey.mean(), red - green, blue - green), atol=1e-3)


@pytest.mark.parametrize("count", [1, 15, 33])
def test_likeness_is_the_best_product_of_any_crop_in_any_pose(count, rng):
    pictures = clouds(rng, count + 3)
    gists = core.gists(as_rows(pictures))
    core.likenesses(gists[:3], gists[3:], found := np.empty((3, count), np.float32))
    terms = gists.reshape(-1, 6, 8, 8)
    np.testing.assert_allclose(np.linalg.norm(terms, axis=(2, 3)), 1, atol=1e-5)
    views = [core.gists(as_rows(posed(pictures[:3], pose))) for pose in range(8)]
    expected = (np.reshape(views, (8, 3, 6, 64)) @ gists[3:, :64].T).max(axis=(0, 2))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_phases_match_the_formula(rng):
    def blurred(pictures, sigma):
        weights = np.exp(-0.5 * (np.subtract.outer(range(48), range(48)) / sigma) ** 2)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights @ pictures @ weights.T

    pictures = clouds(rng, 3)
    fine = (own := posed(pictures, 5).astype(float)) - blurred(own, 1.5)
    energy = blurred(fine**2, 3)
    taper = np.sin(np.pi / 2 * np.minimum(np.r_[1:25, 24:0:-1] / 4.8, 1)) ** 2
    even = fine / np.sqrt(energy + 0.1 * energy.mean((1, 2), keepdims=True) + 0.05)
    down, across = abs(np.fft.fftfreq(48, 1 / 48))[:, None], np.arange(25)
    band = (np.minimum(down, across) >= 1) & (np.hypot(down, across) <= 10)
    spectra = np.fft.rfft2(even * np.outer(taper, taper))[:, band]
    rows = (spectra / (abs(spectra) + 0.1 * abs(spectra).mean(1, keepdims=True) + 0.5)).copy()
    expected = rows.view(float) / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(core.phases(as_rows(pictures), 5, 1, 10), expected, atol=1e-4)


@pytest.mark.parametrize("pose", range(8))
def test_a_crop_agrees_in_any_pose_and_a_stranger_does_not(pose, rng):
    whole, stranger = (
        np.kron(own, np.ones((4, 4), np.uint8))
        for own in gaussian_filter(clouds(rng, 2), (0, 1, 1))
    )
    images = whole, posed(whole[5:-9, 13:], pose), whole, stranger
    rows = as_rows([thumbnail(from_array(own))[0] for own in images])
    core.agreements(rows, core.gists(rows), found := np.empty(2, np.float32))
    assert found[0] > 0.8 and found[1] < 0.2
