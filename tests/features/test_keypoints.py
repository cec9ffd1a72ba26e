import numpy as np
import pytest

import akic
import reference
from akic.features import dog_keypoints, harris_laplace
from bench import repeatability
from samples import awkward_copies


def blob(x, y, sigma, shape=(110, 131)):
    rows, columns = np.indices(shape)
    return np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))


@pytest.mark.parametrize("sigma", [2.5, 4, 7])
def test_a_blob_is_found_at_its_place_and_scale(sigma):
    image = blob(70.3, 51.6, sigma)
    x, y, scale = harris_laplace(image)[0]
    assert np.hypot(x - 70.3, y - 51.6) < 0.35 * sigma and scale == pytest.approx(sigma, rel=0.2)
    x, y, scale, _ = dog_keypoints(image + 0.002 * np.arange(131))[0]
    # A difference of levels 2^(1/3) apart responds like a Laplacian 2^(1/6) above the lower one.
    assert np.hypot(x - 70.3, y - 51.6) < 0.2 and scale == pytest.approx(
        sigma / 2 ** (1 / 6), rel=0.05
    )


def test_corners_are_peaks_of_the_reference_response(photograph):
    grey = photograph[..., 1] / 255
    frames = harris_laplace(grey)
    level = 2 ** (3 / 4)
    chosen = frames[np.abs(np.log2(frames[:, 2] / level)) < 1 / 8]
    response = reference.harris_response(grey, level)
    inner = [(x, y) for x, y in chosen[:, :2].round().astype(int) if 8 < x < 322 and 8 < y < 251]
    assert len(inner) > 10
    for x, y in inner:
        assert response[y, x] > 0.98 * response[y - 1 : y + 2, x - 1 : x + 2].max()


def test_a_limit_keeps_the_strongest_corners(photograph):
    strong, every = harris_laplace(photograph, threshold=1e-6), harris_laplace(photograph)
    assert 0 < len(strong) < len(every)
    np.testing.assert_array_equal(harris_laplace(photograph, max_points=len(strong)), strong)


def test_a_keypoint_s_angle_is_that_of_the_gradient_with_y_down():
    rows, columns = np.indices((110, 131))
    frames = dog_keypoints(blob(60, 50, 4) + 0.05 * (columns * np.cos(1) + rows * np.sin(1)))
    assert frames[0, 3] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("detect", [harris_laplace, dog_keypoints])
def test_layouts_threads_flat_and_tiny_images(detect, photograph, rng):
    with akic.using_threads(1):
        expected = detect(photograph)
    for copy in awkward_copies(photograph):
        np.testing.assert_array_equal(detect(copy), expected)
    for image in (np.ones((50, 60)), np.zeros((1, 1)), rng.random((3, 200))):
        assert detect(image).shape == (0, expected.shape[1])
    for side in range(7, 36):
        assert np.isfinite(detect(rng.random((side, 42 - side)))).all()


@pytest.mark.parametrize("detector", repeatability.DETECTORS)
@pytest.mark.parametrize("scene", ["boat", "graf"])
def test_as_repeatable_as_opencv_with_as_many_points(public_data, scene, detector):
    pairs = [row[1:] for row in repeatability.compare(public_data("oxford") / scene, detector)]
    points, repeated, their_points, their_repeated = np.mean(pairs, axis=0)
    assert points >= 0.95 * their_points
    # DoG is the same algorithm in both, and is level with OpenCV to within a point.
    assert repeated >= their_repeated - (0.01 if detector == "DoG" else 0)
