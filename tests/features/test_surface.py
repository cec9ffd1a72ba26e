import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from akic.channels import Dense, Surface
from akic.channels.context import ImageContext
from akic.channels.description import Describer, DescriptorSpec
from akic.features.pixels import resized, to_grey


def reference(plane, near, far, cell):
    p = np.pad(plane.astype(float), 1, "edge")
    x, y = (p[1:-1, 2:] - p[1:-1, :-2]) / 2, (p[2:, 1:-1] - p[:-2, 1:-1]) / 2
    xx, yy = p[1:-1, 2:] + p[1:-1, :-2] - 2 * plane, p[2:, 1:-1] + p[:-2, 1:-1] - 2 * plane
    xy = (p[2:, 2:] + p[:-2, :-2] - p[2:, :-2] - p[:-2, 2:]) / 4
    b, a = np.linalg.eigvalsh(np.array([[xx, xy], [xy, yy]]).transpose(2, 3, 0, 1)).transpose(
        2, 0, 1
    )
    shapes = np.hypot(x, y), a, b, -b, -a, abs(x), abs(y), xx, -xx, yy, -yy, abs(xy)
    tones = plane - near, near - plane, plane - far, far - plane
    cells = np.maximum([*shapes, *tones], 0).reshape(16, len(plane) // cell, cell, -1, cell)
    return np.vstack([cells.max(axis=(2, 4)), cells.mean(axis=(2, 4))]).reshape(32, -1).T


def smoothed(plane, sigma=0.5**0.5):
    return gaussian_filter(plane, sigma, mode="nearest", radius=round(3.5 * sigma))


def logarithm(values):
    return np.sign(values) * np.log1p(np.abs(values) / np.float32(0.03))


def levels(plane, count):
    """Return each level's responses, and the cells' tones."""
    planes = [smoothed(plane)]
    while len(planes) < count:
        planes.append(smoothed(resized(planes[-1], *np.array(planes[-1].shape) // 2)))
    planes.append(smoothed(cells := planes[-1], 2**0.5))
    found = []
    for i, own in enumerate(planes):
        near = resized(planes[min(i + 2, count)], *own.shape)
        far = resized(planes[i + 4], *own.shape) if i + 4 <= count else np.median(cells)
        found.append(reference(own, near, far, len(own) // len(cells)))
    return found, cells.reshape(-1, 1)


def descriptors(pixels, rows, columns):
    found, tones = levels(logarithm(resized(to_grey(pixels), 16 * rows, 16 * columns)), 5)
    strengths, half = [*found[:5], found[5][:, :16]], resized(pixels, 8 * rows, 8 * columns)
    for band in np.moveaxis(half, 2, 0) if half.ndim == 3 else ():
        found, own = levels(logarithm(band) - logarithm(to_grey(half)), 4)
        strengths += [found[0][:, 12:16], found[2][:, 12:16]]
        tones = np.hstack([tones, own])
    y, x = np.indices((rows, columns)).reshape(2, -1)
    x, y = 0.5 ** np.minimum(x, columns - 1 - x), 0.5 ** np.minimum(y, rows - 1 - y)
    return np.column_stack([np.log(np.hstack(strengths) + 0.005), tones, x, y, np.maximum(x, y)])


@pytest.mark.parametrize("shape", [(1, 1), (48, 64), (40, 270, 3), (90, 70, 2), (33, 20, 13)])
def test_cells_match_the_formula_for_any_bands_and_values_below_zero(shape, rng):
    pixels = rng.normal(0.3, 0.3, shape).astype(np.float32)
    describer = Describer(DescriptorSpec(Surface(), Dense(), 0, located=False))
    found = describer.describe(ImageContext(pixels, {}))
    rows, columns = (max(1, round(side / 16)) for side in shape[:2])
    assert found.rows.shape[1] == Surface().dimension((*shape, 1)[2])
    # Rounding of 1e-6 in a faint response is divided by the 0.005 that is added to it.
    np.testing.assert_allclose(found.rows, descriptors(pixels, rows, columns), atol=1e-3)
    centres = (np.indices((rows, columns)).reshape(2, -1).T[:, ::-1] + 0.5) / (columns, rows)
    np.testing.assert_allclose(found.positions, centres, atol=1e-6)


@pytest.mark.parametrize("shape", [(64, 80), (32, 80), (16, 16)])
def test_cells_along_the_frame_have_the_weight_of_the_rim(shape, rng):
    describer = Describer(DescriptorSpec(Surface(rim=0.25), Dense(), 0, located=False))
    found = describer.describe(ImageContext(rng.random(shape, np.float32), {}))
    expected = np.full((shape[0] // 16, shape[1] // 16), 0.25)
    expected[1:-1, 1:-1] = 1
    np.testing.assert_array_equal(found.weights, expected.ravel())
