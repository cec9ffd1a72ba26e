"""Stacks of five bands, of which one decides the class, through every command."""

import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import akic as library
from akic.channels.recipe import as_toml
from bench import bands
from samples import SMALL_RECIPE

STACKS, LABELS = bands.draw_stacks(72, 48, strength=0.5)
VALUES = bands.in_type(STACKS, "int16")


@pytest.fixture
def plate(tmp_path):
    for i, (values, label) in enumerate(zip(VALUES[:24], LABELS, strict=False)):
        (tmp_path / f"plate/{label}").mkdir(parents=True, exist_ok=True)
        bands.write_stack(tmp_path / f"plate/{label}/{i}", values, "z-stack")
    return "plate"


def test_the_band_that_matters_is_found_and_named():
    model = library.ImageClassifier(recipe=SMALL_RECIPE).fit(VALUES[:32], LABELS[:32])
    assert model.score(VALUES[32:], LABELS[32:]) >= 0.95
    assert model.channels_[model.channel_weights_.mean(axis=0).argmax()].endswith("/band 3")
    blind = library.ImageClassifier(recipe=SMALL_RECIPE, bands=[1, 5]).fit(VALUES[:32], LABELS[:32])
    assert blind.score(VALUES[32:], LABELS[32:]) < 0.5


def test_check_train_and_predict_say_what_they_found(akic, plate, tmp_path):
    said = akic("check", plate, "--recipe", "small.toml").out
    assert "5 bands of int16: DAPI (" in said and "3 slices" in said and "maximum" in said
    options = "--recipe", "small.toml", "--bands", "RFP,DAPI", "--report", "r.html"
    trained = akic("train", plate, *options, "-o", "m.npz")
    assert "2 bands of int16: RFP (" in trained.err and "their maximum is used" in trained.err
    assert "sift/RFP" in (tmp_path / "r.html").read_text()
    bands.write_stack(tmp_path / "plate/0/bright", VALUES[0] * 100.0, "ome")
    Image.new("RGB", (48, 48)).save(tmp_path / "plate/0/photo.png")
    answers = akic("predict", "m.npz", "plate/0", "--json", "--explain", "0").out
    assert "range does not fit" in answers and "has 3 bands" in answers
    assert len(list(tmp_path.glob("*/**/*.png"))) > 6
    assert "no band called 'YFP'" in akic("train", plate, "--bands", "YFP", "-o", "n.npz").err


@pytest.mark.parametrize("method", ["mil", "metric"])
def test_the_other_methods_learn_from_bands(akic, plate, method):
    recipe = ("--recipe", "small.toml") * (method == "metric")
    result = akic(
        "train", plate, "--method", method, *recipe, "--bands", "2,3", "-o", "m", "--json"
    )
    assert json.loads(result.out)["held_out"]["balanced_accuracy"] > 0.6


def test_an_index_of_stacks_is_searched_and_kept(akic, plate, tmp_path):
    (tmp_path / "r.toml").write_text(as_toml(replace(SMALL_RECIPE, bands=("RFP", "GFP"))))
    for encoded in (24, 0):
        result = akic("index", plate, "--recipe", "r.toml", "-o", "i.npz", "--json")
        assert json.loads(result.out)["encoded"] == encoded
    index = library.retrieval.Index.load(tmp_path / "i.npz")
    assert index.paths[index.nearest(VALUES[5])[0][0]].name == "5.tif"


def test_the_plan_counts_what_reading_the_largest_image_takes():
    small = [np.full((8, 8), i, np.uint8) for i in range(6)]
    large = np.broadcast_to(np.uint8(1), (4000, 4000))
    model, y = library.ImageClassifier(recipe=SMALL_RECIPE), np.arange(6) % 2
    assert model.plan([*small[1:], large], y).memory > model.plan(small, y).memory + 4 * large.size


def test_the_benchmark_runs(akic, capsys):
    tiny = ["--recipe", "small.toml", "--train", "12", "--test", "4", "--side", "32"]
    bands.main([*tiny, "--cases", "files:float32 with gaps"])
    bands.main([*tiny, "--scaling", "2"])
    assert capsys.readouterr().out.count("%") == 3


def test_images_that_the_model_refuses_are_named_or_skipped_in_evaluation(akic, plate, tmp_path):
    assert akic("train", plate, "-o", "m.npz", "--recipe", "small.toml").status == 0
    for i in range(24, 32):
        (folder := tmp_path / f"new/{LABELS[i]}").mkdir(parents=True, exist_ok=True)
        np.save(folder / f"{i}.npy", VALUES[i, ..., : 2 if i > 29 else 5])
    refused = akic("evaluate", "m.npz", "new")
    assert refused.status == 2 and all(s in refused.err for s in ("30.npy", "31.npy", "--skip-bad"))
    result = json.loads(akic("evaluate", "m.npz", "new", "--skip-bad", "--json").out)
    assert result["images"] == 6 and "2 images" in result["notes"][0]
