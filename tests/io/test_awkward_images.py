"""Files that are whole, but that a decoder used plainly would spoil or refuse."""

import io
import struct
import tracemalloc

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms

import akic
from akic import _memory
from akic._runtime import Runtime
from akic.channels.framing import Framing
from akic.io import raster, sources, tiff
from akic.pipeline.scan import inspect, readable, scan

RGB = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
TWELVE = np.random.default_rng(1).integers(0, 4096, (12, 17, 3), np.uint16)
TWELVE[0] = 4095


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def as_tiff(values, **options):
    buffer = io.BytesIO()
    tifffile.imwrite(buffer, values, **options)
    return buffer.getvalue()


def assert_shows(image, expected, tolerance=1e-5):
    np.testing.assert_allclose(akic.read_image(image), expected, atol=tolerance)


@pytest.mark.parametrize("values", [TWELVE, TWELVE[..., 0]])
def test_deep_jpeg_2000_and_pnm_keep_white_and_every_level(values):
    grey = values.ndim == 2
    files = [
        imagecodecs.jpeg2k_encode(values, reversible=True, bitspersample=12),
        b"P%d 17 12 4095\n" % (6 - grey) + values.astype(">u2").tobytes(),
        b"P%d 17 12 4095\n" % (3 - grey) + " ".join(map(str, values.ravel())).encode(),
    ]
    for data in files:
        assert_shows(data, values / 4095)
        np.testing.assert_array_equal(akic.read_bands(data).values, np.atleast_3d(values))
    with pytest.raises(akic.InputError, match="truncated"):
        akic.read_image(files[1][:-3])


@pytest.mark.parametrize("layout", ["flagged", "unflagged", "below the preview"])
def test_a_tiff_is_its_picture_and_not_its_preview(layout):
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer) as file:
        below = {"subifds": 1} if layout == "below the preview" else {}
        file.write(RGB[::4, ::4], subfiletype=int(layout != "unflagged"), metadata=None, **below)
        file.write(RGB, metadata=None)
    assert_shows(buffer.getvalue(), RGB / 255)
    assert not inspect(buffer.getvalue()).more_frames


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "TGA"])
def test_alpha_that_is_zero_everywhere_is_ignored(kind):
    data = saved(Image.fromarray(np.dstack([RGB, 0 * RGB[..., 0]])), kind)
    assert_shows(data, RGB / 255)
    assert Framing(1, 48).load(data).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize(
    "trailer", [b"", bytes(8) + np.random.default_rng(0).bytes(200_000)], ids=len
)
def test_a_jpeg_needs_all_its_data_but_no_end_marker(options, trailer):
    whole = saved(Image.fromarray(RGB), "JPEG", **options)
    assert_shows(whole[:-2] + trailer, akic.read_image(whole), 0)
    boundaries = [whole.rfind(marker) for marker in (b"\xff\xda", b"\xff\xc4", b"\xff\xd1")]
    for end in (
        len(whole) - (40 if trailer else 5),
        len(whole) // 2,
        *(at for at in boundaries if at > 0),
    ):
        with pytest.raises(akic.InputError, match=r"truncated|damaged|not an image"):
            akic.read_image(whole[:end] + bytes(len(trailer)))


def test_heic_is_read_under_its_general_brand():
    pytest.importorskip("pillow_heif").register_heif_opener()
    data = saved(Image.new("RGB", (40, 30), (200, 90, 20)), "HEIF")
    assert_shows(data[:8] + b"mif1" + data[12:], akic.read_image(data), 0)


def test_a_tiff_of_four_samples_with_no_word_on_the_last_is_rgba():
    opaque = np.indices(RGB.shape[:2])[1] > 9
    data = as_tiff(np.dstack([RGB, 255 * opaque]).astype("u1"), photometric="rgb")
    entry = tifffile.TiffFile(io.BytesIO(data)).pages[0].tags["ExtraSamples"].offset
    data = data[:entry] + struct.pack("<H", 65000) + data[entry + 2 :]
    assert_shows(data, np.where(opaque[..., None], RGB / 255, 1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("exif", [b"garbage!" * 4, b"II*\0\xff\xff\xff\x7f", b"MM\0*\0\0\0\10\77"])
def test_damaged_exif_spoils_nothing(kind, exif):
    image = Image.fromarray(RGB)
    assert_shows(saved(image, kind, exif=b"Exif\0\0" + exif), akic.read_image(saved(image, kind)))


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("1", "raw"), ("CMYK", "raw")])
def test_tiffs_are_not_held_to_the_lower_limit_of_pillow(monkeypatch, mode, compression):
    image = Image.fromarray(RGB).convert(mode)
    data, expected = saved(image, "TIFF", compression=compression), image.convert("RGB")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_shows(data, np.asarray(expected)[..., 0 if mode == "1" else slice(3)] / 255)


@pytest.mark.parametrize("preamble", [b"", b"II*\0" + struct.pack("<I", 500_000)])
def test_dicom_is_refused_by_name(preamble):
    with pytest.raises(akic.InputError, match="DICOM"):
        akic.read_image(preamble.ljust(128, b"\0") + b"DICM" + bytes(900))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
def test_a_colour_profile_other_than_srgb_is_noticed(kind):
    for space, other in (("sRGB", False), ("LAB", True)):
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile(space)).tobytes()
        assert inspect(saved(Image.fromarray(RGB), kind, icc_profile=profile)).kind.profile == other


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize(
    ("kind", "options"),
    [("PNG", {}), ("JPEG", {}), ("JPEG", {"progressive": True}), ("JPEG", {"subsampling": 1})],
)
def test_the_quick_decoders_give_the_pixels_of_pillow(mode, kind, options):
    data = saved(Image.fromarray(RGB[:45, :61]).convert(mode), kind, **options)
    np.testing.assert_array_equal(sources.read(data).values.squeeze(), Image.open(io.BytesIO(data)))


def test_every_form_of_an_image_gives_the_same_pixels(tmp_path):
    image = Image.fromarray(np.rot90(RGB))
    image.getexif()[274] = 6
    image.save(path := tmp_path / "a.png", exif=image.getexif())
    with path.open("rb") as file, Image.open(path) as opened:
        forms = [path, path.read_bytes(), file, file, opened, RGB, akic.read_image(path)]
        for form in sources.as_images(forms):
            np.testing.assert_array_equal(Framing(1, 10**6).load(form), RGB / np.float32(255))
    with path.open(encoding="latin-1") as text, pytest.raises(akic.InputError, match="binary"):
        sources.as_images([text])


@pytest.mark.parametrize(
    "options", [{}, {"tile": (64, 64)}, {"rowsperstrip": 7, "compression": "zlib"}]
)
def test_a_large_tiff_is_reduced_as_it_is_read(monkeypatch, tmp_path, options):
    blocks = np.random.default_rng(0).integers(0, 256, (150, 200, 3), np.uint8)
    tifffile.imwrite(path := tmp_path / "a.tif", blocks.repeat(8, 0).repeat(8, 1), **options)
    monkeypatch.setattr(raster, "LARGE", 10**6)
    monkeypatch.setattr(raster, "_LEAST_REDUCED", 1)
    monkeypatch.setattr(tiff, "_RUN_VALUES", 10**5)
    monkeypatch.setattr(sources, "_HELD_BYTES", 0)
    tracemalloc.start()
    found = sources.read(path, 150 * 200 // 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.values, blocks)
    assert found.size == (1200, 1600) and peak < 64 * blocks.size / 3


def test_a_file_that_cannot_fit_is_refused_alone(monkeypatch):
    monkeypatch.setattr(raster, "_SURELY_FITS", 0)
    monkeypatch.setattr(_memory, "free_memory", lambda: 100_000)
    files = [saved(Image.new("RGB", (side, side)), "BMP") for side in (20, 400)]
    small, large = scan(files, Runtime())
    assert small.size == (20, 20) and small.memory > 0 and "needs 640 KB of memory" in str(large)


@pytest.mark.parametrize("held", [0, 10**6])
def test_an_image_that_changes_after_it_was_hashed_is_refused(monkeypatch, tmp_path, held):
    monkeypatch.setattr(sources, "_HELD_BYTES", held)
    Image.fromarray(RGB).save(path := tmp_path / "a.bmp")
    (image,) = readable([path], scan([path], Runtime())).distinct().values()
    assert Framing(1, 10**6).load(image).shape == RGB.shape
    Image.fromarray(~RGB).save(path)
    with pytest.raises(akic.InputError, match=r"a\.bmp: it changed"):
        Framing(1, 10**6).load(image)


def test_many_files_with_one_problem_make_one_line(tmp_path):
    paths = [tmp_path / f"{i}.png" for i in range(40)]
    for i, path in enumerate(paths[1:]):
        path.write_bytes(saved(Image.fromarray(RGB), "JPEG")[: -50 - i])
    with pytest.raises(akic.InputError) as refusal:
        readable(paths, scan(paths, Runtime()))
    _, missing, cut = str(refusal.value).splitlines()
    assert "0.png: No such file" in missing and "and 34 more: the file is truncated" in cut
