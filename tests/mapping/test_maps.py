import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

import akic
from akic.mapping import _rasters, mapper
from akic.mapping._blocks import Block
from drawn_networks import write_mobilenet
from samples import CLASSES, SMALL_RECIPE, labelled_textures, texture

TILE = 48, 56
KEYS = (1, 1, 0, 3, 1024, 0, 1, 1, 1025, 0, 1, 1, 3072, 0, 1, 32633)
PLACE = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0))]
PLACE += [(34735, "H", len(KEYS), KEYS), (42113, "s", 0, "0")]


@pytest.fixture(scope="module")
def mosaic():
    images, labels = labelled_textures(20, seed=7)
    scene = np.vstack([np.hstack(images[i : i + 5]) for i in range(0, 20, 5)]).clip(1)
    return scene, labels.reshape(4, 5)


def crops(scene, found):
    return [scene[y:, x:][: found.tile[0], : found.tile[1]] for y in found.ys for x in found.xs]


@pytest.mark.parametrize("options", [{}, {"stride": 70}, {"stride": (20, 33), "exact": True}])
def test_a_window_that_is_cut_out_gets_what_predict_gives(trained, mosaic, options):
    scene = mosaic[0][:-5, :-9]
    found = trained.map(scene, **options)
    assert found.tile == TILE and (found.ys[-1] + 48, found.xs[-1] + 56) == scene.shape[:2]
    windows = crops(scene, found)
    np.testing.assert_allclose(
        found.probabilities.reshape(-1, 3), trained.predict_proba(windows), atol=1e-6
    )
    np.testing.assert_array_equal(found.unfamiliar.ravel(), trained.unfamiliar(windows))


def test_overlapping_windows_are_not_cut_out(trained, mosaic, monkeypatch):
    (scene, labels), cut_out, counts = mosaic, Block._cut_out, []
    monkeypatch.setattr(
        Block, "_cut_out", lambda own, some: (counts.append(len(some)), cut_out(own, some))
    )
    found = trained.map(scene, stride=(12, 14))
    assert counts == [0] and found.labels.shape == (13, 17)
    np.testing.assert_array_equal(found.labels[::4, ::4], labels)


def test_overlapping_windows_keep_the_marks_that_they_would_have_alone(trained, mosaic, tmp_path):
    scene = mosaic[0].copy()
    scene[10:60, 20:80], scene[120:170, 150:210] = 0, 255
    tifffile.imwrite(tmp_path / "scene.tif", scene, extratags=PLACE)
    found, exact = (
        trained.map(tmp_path / "scene.tif", stride=(12, 14), exact=own) for own in (False, True)
    )
    np.testing.assert_array_equal(found.no_data, exact.no_data)
    assert found.no_data.any() and found.unfamiliar[10, 11]
    assert not (found.unfamiliar & ~exact.unfamiliar).any()
    np.testing.assert_allclose(found.probabilities[:4, :4], exact.probabilities[:4, :4], atol=1e-6)


@pytest.mark.parametrize("stride", [(12, 14), 11, (60, 7)])
def test_shared_windows_follow_a_border_that_lies_across_tiles(trained, rng, stride):
    scene = texture("across", rng, (170, 250))
    scene[75:] = texture("dots", rng, (95, 250))
    scene[:, 140:] = texture("down", rng, (170, 110))
    found = trained.map(scene, stride=stride)
    y, x = found.ys[:, None], found.xs
    pure = (x <= 84) & (y <= 27), (x <= 84) & (y >= 75), (x >= 140) & (y >= 0)
    assert all(
        (found.labels[where] == name).all() for name, where in zip(CLASSES, pure, strict=True)
    )


def test_where_place_decides_the_class_windows_are_cut_out(trained, rng):
    def halves(upper, lower):
        return np.vstack([texture(kind, rng, (24, 56)) for kind in (upper, lower)])

    kinds = [("dots", "down"), ("down", "dots")] * 10
    classifier = akic.ImageClassifier(recipe=SMALL_RECIPE)
    classifier.fit([halves(*own) for own in kinds], [own[0] for own in kinds])
    assert trained.model_.placeless and not classifier.model_.placeless
    scene = np.tile(halves("dots", "down"), (3, 3, 1))
    found = classifier.map(scene, stride=(24, 28))
    assert found.labels[:, 0].tolist() == ["dots", "down"] * 2 + ["dots"]


@pytest.mark.parametrize("layout", [{"tile": (32, 48)}, {"rowsperstrip": 7}])
@pytest.mark.parametrize("stride", [None, 11, 100])
def test_a_tiff_in_small_pieces_gives_what_its_array_gives(
    trained, mosaic, tmp_path, monkeypatch, layout, stride
):
    scene = mosaic[0][:-3, :-20]
    for name in ("_BAND_BYTES", "_BLOCK_BYTES", "_SHARED_BYTES"):
        monkeypatch.setattr(mapper, name, 1)
    expected = trained.map(scene, stride=stride)
    tifffile.imwrite(tmp_path / "scene.tif", scene, compression="zlib", **layout)
    monkeypatch.setattr("akic.io.raster.PIXEL_LIMIT", 1000)
    monkeypatch.setattr("akic.io.tiff._RUN_VALUES", 1)
    found = trained.map(tmp_path / "scene.tif", stride=stride)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=2e-3)
    np.testing.assert_array_equal(found.preview, scene)


@pytest.fixture(scope="module")
def placed(trained, mosaic, tmp_path_factory):
    scene, path = mosaic[0].copy(), tmp_path_factory.mktemp("scene") / "scene.tif"
    scene[:48, :50], scene[48:96, 56:112] = 0, 255
    tifffile.imwrite(path, scene, extratags=PLACE)
    return trained.map(path)


def test_the_table_marks_no_data_and_strangers(placed, mosaic, tmp_path):
    for _ in range(2):
        placed.save(tmp_path / "map.csv")
    header, *rows = csv.reader((tmp_path / "map.csv").read_text().splitlines())
    assert header == ["x", "y", "width", "height", "label", *CLASSES, "no_data", "unfamiliar"]
    assert rows[0] == ["0", "0", "56", "48", "", "", "", "", "1", "0"]
    assert rows[6][:2] + rows[6][-2:] == ["56", "48", "0", "1"]
    assert rows[7][:5] == ["112", "48", "56", "48", mosaic[1][1, 2]]


def test_gdal_places_the_geotiff(placed, mosaic, tmp_path):
    rasterio = pytest.importorskip("rasterio", reason="rasterio is not installed")
    for _ in range(2):
        placed.save(tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert file.crs.to_epsg() == 32633 and file.nodata == 255
        assert tuple(file.bounds) == (5e5, 4e6 - 1920, 5e5 + 2800, 4e6)
        assert file.colormap(1)[1][:3] == (230, 159, 0) and file.tags(1)["CLASS_1"] == "dots"
        expected = np.searchsorted(CLASSES, mosaic[1])
        expected[placed.unfamiliar], expected[0, 0] = 254, 255
        np.testing.assert_array_equal(file.read(1), expected.repeat(48, 0).repeat(56, 1))


def test_the_overlay_tints_each_window(placed, tmp_path):
    placed.save(tmp_path / "map.png")
    picture = np.asarray(Image.open(tmp_path / "map.png")).astype(int)
    assert picture.shape[1] > 480 and not picture[:70, :80].any()
    assert (picture[:70, 110:180, 0] > picture[:70, 110:180, 2] + 50).all()  # Dots are orange.


def test_an_interrupted_write_leaves_no_file(placed, tmp_path, monkeypatch):
    def interrupted(*arguments, tiles=_rasters._tiles):
        yield next(tiles(*arguments))
        raise KeyboardInterrupt

    monkeypatch.setattr(_rasters, "_tiles", interrupted)
    with pytest.raises(KeyboardInterrupt):
        placed.save(tmp_path / "map.tif")
    assert not list(tmp_path.glob("*map*"))


def test_a_regressor_maps_values(mosaic, tmp_path):
    images, labels = labelled_textures(24)
    y = np.searchsorted(CLASSES, labels) * 10.0
    found = akic.ImageRegressor(recipe=SMALL_RECIPE).fit(images, y).map(mosaic[0])
    np.testing.assert_allclose(found.values, np.searchsorted(CLASSES, mosaic[1]) * 10, atol=4)
    for name in ("map.csv", "map.png", "map.tif") * 2:
        found.save(tmp_path / name)
    expected = np.where(found.unfamiliar, np.nan, found.values)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "map.tif")[::48, ::56], expected, 1e-6)


def test_a_network_model_cuts_out_every_window(mosaic, tmp_path):
    classifier = akic.ImageClassifier("deep-fast", network=write_mobilenet(tmp_path))
    classifier.fit(*labelled_textures(9)).save(tmp_path / "model.npz")
    scene = mosaic[0][:96, :112]
    found = akic.load_model(tmp_path / "model.npz").map(scene, stride=(24, 28), threads=2)
    expected = classifier.predict_proba(crops(scene, found))
    np.testing.assert_allclose(found.probabilities.reshape(-1, 3), expected, atol=1e-5)


def test_a_model_without_sizes_needs_a_tile(trained, mosaic):
    old = replace(trained.model_, sizes=None, familiarity=None)
    with pytest.raises(akic.InputError, match="--tile"):
        old.map(mosaic[0])
    np.testing.assert_array_equal(old.map(mosaic[0], TILE).labels, mosaic[1])


def test_what_cannot_be_mapped_is_refused(trained, mosaic, tmp_path):
    tifffile.imwrite(path := tmp_path / "cut.tif", mosaic[0], compression="zlib", tile=(32, 32))
    path.write_bytes(path.read_bytes()[:60_000])
    for arguments, message in [
        ((path,), "cut.tif: .*truncated"),
        ((tmp_path / "absent.tif",), "No such file"),
        ((np.zeros((99, 99, 5), np.uint16),), "5 bands"),
        ((np.full((99, 99), np.nan),), "no-data"),
        ((mosaic[0], 0), "tile"),
        ((mosaic[0], None, (1, 2, 3)), "stride"),
    ]:
        with pytest.raises(akic.InputError, match=message):
            trained.map(*arguments)
