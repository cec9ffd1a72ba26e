"""The network presets and `network=`, with drawn networks in place of the real ones."""

from dataclasses import replace

import numpy as np
import pytest

import akic
from akic.channels import NetworkLayer, preset
from akic.channels._deep import LoadedLayer
from akic.channels.context import ImageContext
from akic.channels.presets import chosen_recipe
from akic.networks import open_network
from drawn_networks import write_dinov2, write_mobilenet, write_residual
from samples import labelled_textures

IMAGES, LABELS = labelled_textures(24)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    return write_residual(tmp_path_factory.mktemp("network") / "own.onnx")


@pytest.mark.parametrize("name", ["fast", "default", "best", "thesis"])
def test_the_other_presets_name_no_network(name):
    assert not any(isinstance(c.descriptor, NetworkLayer) for c in preset(name).channels)


@pytest.mark.parametrize(
    ("name", "write"), [("deep-fast", write_mobilenet), ("deep", write_dinov2)]
)
def test_a_preset_learns_alike_on_any_number_of_threads(name, write, tmp_path):
    folder = write(tmp_path, **({"blocks": 12} if name == "deep" else {}))
    one, two = (
        akic.ImageClassifier(name, network=folder, threads=n).fit(IMAGES[:12], LABELS[:12])
        for n in (1, 2)
    )
    assert one.channels_ == preset(name).names and one.score(IMAGES[12:], LABELS[12:]) > 0.9
    np.testing.assert_array_equal(one.decision_function(IMAGES), two.decision_function(IMAGES))


def test_a_network_replaces_only_a_network(own):
    layers = ["layer2", "layer3", "layer4", "embedding"]
    assert chosen_recipe("deep-fast", None, own).names == [*layers, "pixel-patches"]
    assert chosen_recipe("fast", None, own).names == [*layers, *preset("fast").names]


def test_a_turned_view_keeps_its_descriptors_in_their_places(tmp_path):
    pixels = np.zeros((96, 192), np.float32)
    pixels[12:20, 150:158] = 1
    layer = LoadedLayer(open_network(write_mobilenet(tmp_path), ["block2"]), "block2", 18, 32, 18)
    marked, plain = (layer.features(ImageContext(p, {})) for p in (pixels, 0 * pixels))
    changes = np.abs(marked.descriptors - plain.descriptors).sum(axis=1).reshape(2, -1)
    for change, frames in zip(changes, marked.frames.reshape(2, -1, 3), strict=True):
        np.testing.assert_allclose(frames[change.argmax(), :2], (154, 16), atol=8)


def test_bands_that_a_network_cannot_see_are_still_used(own, rng):
    """The classes trade places in two bands of one of its three planes."""
    images, labels = rng.normal(0.5, 0.02, (24, 32, 32, 9)).astype(np.float32), np.arange(24) % 2
    images[..., :2] += (0.1 * labels - 0.05)[:, None, None, None] * [1, -1]
    recipe = replace(preset("deep-fast"), adapt=False, min_pixels=1)
    model = akic.ImageClassifier(recipe=recipe, network=own).fit(list(images[:12]), labels[:12])
    assert model.score(list(images[12:]), labels[12:]) == 1


def test_a_network_serves_regression(own):
    values = np.linspace(0.3, 1, 24)
    images = [IMAGES[0] / 255 * value for value in values]
    model = akic.ImageRegressor("deep-fast", network=own).fit(images[::2], values[::2])
    assert model.score(images[1::2], values[1::2]) > 0.9


def test_an_embedding_marks_no_place_in_an_explanation(own):
    from akic.pipeline.explanation import effects

    recipe = chosen_recipe("deep", None, own)
    model = akic.ImageClassifier(recipe=recipe).fit(IMAGES, LABELS).model_
    for channel, placed in ((0, True), (recipe.names.index("embedding"), False)):
        extractor = model.extractor.only([channel])
        grid = effects(extractor, lambda vectors: 1.0 * vectors[0], IMAGES[0], 1)[1]
        assert grid.any() == placed
