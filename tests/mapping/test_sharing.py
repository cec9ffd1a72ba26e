from dataclasses import replace

import numpy as np
import pytest

import akic
from akic.channels import Channel, Dense, HarrisLaplace, Recipe, Surface
from akic.encoding import BagOfWords, Fisher, OddMoments, Vlad
from akic.features import Patches, Sift
from akic.mapping._sharing import Sharing
from samples import labelled_textures, texture

# With a step of 1 and no margin, a window holds just the patches of an image of its size.
PLAIN = Channel("fisher", Patches(5), Dense(1, 1, 1.0), Fisher(5), dimensions=70, located=False)


def extractor_of(*channels):
    recipe = Recipe(channels, min_pixels=1, sample_descriptors=2000)
    return akic.ImageEncoder(recipe=recipe).fit(labelled_textures(6)[0]).model_.extractor


def test_windows_sum_just_the_descriptors_that_they_hold(rng):
    extractor = extractor_of(
        PLAIN,
        replace(PLAIN, name="vlad", encoder=Vlad(7, 2), dimensions=17),
        replace(PLAIN, name="counts", encoder=BagOfWords(3), dimensions=17),
        replace(PLAIN, name="odd", encoder=OddMoments(1.0, 4), dimensions=9),
        replace(PLAIN, name="corners", sampler=HarrisLaplace(), vocabulary_sampler=Dense()),
    )
    scene = extractor.framing.load(texture("dots", rng, (90, 75)))
    ys, xs = np.array([0, 1, 13, 58]), np.array([0, 9, 10, 35])
    sharing = Sharing(extractor, 1, (32, 40))
    alone = [scene[y : y + 32, x : x + 40].copy() for y in ys for x in xs]
    assert sharing.apart == [4]
    pairs = zip(sharing.vectors(scene, ys, xs), extractor.plan.encode(alone, 16, {}), strict=True)
    for found, expected in pairs:  # Rounding may send a descriptor to another word.
        np.testing.assert_allclose(found, expected, atol=2 if found.itemsize == 1 else 2e-3)
        assert np.ptp(expected, axis=0).max() > 0


def test_a_window_has_the_places_and_regions_of_an_image_but_rolled(rng):
    extractor = extractor_of(replace(PLAIN, dimensions=12, located=True, regions="quadrants"))
    scene = extractor.framing.load(np.tile(texture("dots", rng, (20, 24)), (3, 3, 1)))
    found = Sharing(extractor, 1, (24, 28)).vectors(scene, np.array([0, 7]), np.array([0, 5, 30]))
    (expected,) = extractor.plan.vectors(scene[:24, :28].copy(), {})
    np.testing.assert_allclose(found[0], np.tile(expected, (6, 1)), atol=1)


@pytest.mark.parametrize("zoom", [1, 2])
def test_a_window_sees_little_of_what_lies_round_it(rng, zoom):
    sift = Channel("sift", Sift(4), Dense(2, 2, 1.0, balance=1.0), Fisher(8))
    extractor = extractor_of(sift)
    sharing, inside, found = Sharing(extractor, zoom, (64, 64)), texture("dots", rng, (64, 64)), []
    for kind, own in ("across", inside), ("down", inside), ("down", texture("dots", rng, (64, 64))):
        scene = texture(kind, rng, (128, 128))
        scene[21:85, 37:101] = own
        pixels = extractor.framing.working(akic.io.raster.from_array(scene), zoom)
        found.append(sharing.vectors(pixels, np.array([21 * zoom]), np.array([37 * zoom])))
    one, elsewhere, another = np.array(found, float)
    assert abs(one - elsewhere).sum() < 0.1 * abs(one - another).sum()


def test_a_flaw_is_found_in_its_windows_though_most_of_the_scene_is_darker(rng):
    def surface(shape, tone):
        return np.clip(rng.normal(tone, 6, shape), 0, 255).astype(np.uint8)

    images = [surface((72, 72), rng.uniform(90, 170)) for _ in range(24)]
    for image, (y, x) in zip(images[::2], rng.integers(12, 56, (12, 2)), strict=True):
        image[y : y + 5, x : x + 5] //= 2
    flaws = Channel("flaws", Surface(6, rim=0.02), encoder=OddMoments(), dimensions=0)
    recipe = Recipe((replace(flaws, located=False),), min_pixels=1)
    classifier = akic.ImageClassifier(recipe=recipe).fit(images, [True, False] * 12)
    scene = np.hstack([surface((108, 180), 165), surface((108, 216), 95)])
    scene[52:57, 34:39] //= 2
    found = classifier.map(scene, stride=18).labels
    assert classifier.model_.placeless and found[:, :2].all()
    assert not found[:, 3:6].any() and not found[:, 12:].any()
