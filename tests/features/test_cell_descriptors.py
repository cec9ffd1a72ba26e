import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import rgb_to_hsv

import reference
from akic import features
from samples import awkward_copies

shapes = st.tuples(st.integers(16, 40), st.integers(16, 70))
steps, sizes, cell_counts = st.integers(1, 19), st.integers(1, 4), st.integers(1, 4)


def noise(shape):
    return np.random.default_rng(shape).random(shape, np.float32)


@given(shapes, steps, sizes, cell_counts, st.sampled_from(["rgb", "hsv"]), st.sampled_from([2, 3]))
def test_colour_moments_match_the_reference(shape, step, size, cells, space, moments):
    image = noise((*shape, 3))
    options = {"step": step, "cell_size": size, "cells": cells, "space": space, "moments": moments}
    found = features.colour_moments(image, **options).descriptors.reshape(-1, cells**2, moments, 3)
    expected = reference.central_moments(
        rgb_to_hsv(image) if space == "hsv" else image, step, size, cells
    )
    for power in range(moments):  # Roots magnify rounding near zero, so their powers are compared.
        np.testing.assert_allclose(found[:, :, power] ** (power + 1), expected[power], atol=2e-6)


@given(shapes, steps, sizes, cell_counts, st.integers(2, 18), st.booleans(), st.booleans())
def test_hog_matches_the_reference(shape, step, size, cells, bins, signed, colour):
    image = noise((*shape, 3) if colour else shape)
    found = features.hog(image, step=step, cell_size=size, cells=cells, bins=bins, signed=signed)
    expected = reference.hog(image, step, size, cells, bins, signed)
    np.testing.assert_allclose(found.descriptors, expected, atol=5e-4)


@given(shapes, steps, st.integers(1, 16))
def test_lbp_matches_the_reference(shape, step, size):
    image = (noise(shape) * 6).astype(np.uint8)
    codes = reference.binary_patterns(image)
    np.testing.assert_array_equal(features.lbp_codes(image), codes)
    expected = reference.patches(np.eye(256, dtype=bool)[codes], size, step).mean(axis=(1, 2))
    found = features.lbp(image, step=step, size=size, uniform=False).descriptors
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_uniform_patterns_change_at_most_twice():
    image = noise((200, 200))
    plain, uniform = features.lbp_codes(image), features.lbp_codes(image, uniform=True)
    bits = np.unpackbits(plain[..., None], axis=2)
    changes = (bits != np.roll(bits, 1, axis=2)).sum(axis=2)
    np.testing.assert_array_equal(uniform == 58, changes > 2)
    assert len(np.unique(uniform)) == 59


@given(shapes, steps, st.integers(1, 16))
def test_colour_histograms_match_the_reference(shape, step, size):
    image = noise((*shape, 3))
    codes = np.ravel_multi_index(
        tuple((image * [4, 2, 8]).astype(int).transpose(2, 0, 1)), (4, 2, 8)
    )
    expected = reference.patches(np.eye(64)[codes], size, step).mean(axis=(1, 2))
    found = features.colour_histograms(image, step=step, size=size, levels=(4, 2, 8)).descriptors
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_dominant_colour_is_the_fullest_bin_with_its_share():
    image = np.zeros((16, 16, 3))
    image[4:] = 1.0, 0.3, 0.0
    found = features.colour_histograms(image, dominant=True).descriptors
    assert found.tolist() == [[0.875, 0.375, 0.125, 0.75]]


@given(st.integers(1, 50), st.integers(1, 90), st.floats(0.05, 3), st.booleans())
def test_pyramid_levels_match_the_reference(height, width, zoom, colour):
    image = noise((height, width, 3) if colour else (height, width))
    for i, level in enumerate(features.pyramid(image, levels=2, first=zoom, ratio=2)):
        assert level.shape[:2] == tuple(
            max(1, round(side * zoom / 2**i)) for side in (height, width)
        )
        np.testing.assert_allclose(level, reference.resize(image, *level.shape[:2]), atol=1e-6)


@pytest.mark.parametrize("name", ["colour_moments", "colour_histograms", "hog", "lbp"])
def test_layouts_grey_and_tiny_images(name, photograph):
    describe, crop = getattr(features, name), photograph[:40, :45]
    expected = describe(crop).descriptors
    for copy in (*awkward_copies(crop), *awkward_copies(crop / np.float32(255))):
        np.testing.assert_allclose(describe(copy).descriptors, expected, atol=1e-6)
    grey = crop[..., 0]
    np.testing.assert_allclose(
        describe(grey).descriptors, describe(np.dstack([grey] * 3)).descriptors, atol=1e-6
    )
    assert describe(np.zeros((2, 1))).descriptors.shape == (0, expected.shape[1])
