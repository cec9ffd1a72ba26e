"""Held-out tables, figures, thresholds, regression, unfamiliar images and sorting."""

import csv
import io
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.stats import spearmanr
from sklearn.metrics import r2_score

from samples import CLASSES, texture

SMALL = ("--recipe", "small.toml")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_held_out_answers_and_figures_are_written_and_can_be_replaced(akic, textures):
    paths = sorted((textures / "train").rglob("*.png"))
    lines = [f"{p.name},{p.parent.name},=part {i % 4}" for i, p in enumerate(paths)]
    Path("labels.csv").write_text("\n".join(["file,label,group", *lines]))
    command = "train", textures / "train", "--labels", "labels.csv", "-o", "m.npz", *SMALL
    files = "--held-out", "held.csv", "--figures", "figures", "--report", "r.html"
    assert akic(*command, *files).status == 0
    status, out, err = akic(*command, *files, "--folds", "groups", "--recall", "dots=0.9")
    assert status == 0 and "dots (12)" in err and "4 folds of one group each" in out
    assert "=part 3" in out and "dots is always predicted from a probability of" in out
    table = rows(Path("held.csv").read_text())
    assert len(table) == 36 and len({(row["fold"], row["group"]) for row in table}) == 4
    for row in table:
        assert row["label"] == Path(row["path"]).parent.name == row["prediction"]
        assert row["group"].startswith("'=")
        assert sum(float(row[name]) for name in CLASSES) == pytest.approx(1, abs=1e-4)
    page = Path("r.html").read_text()
    assert "4 folds of one group each" in page and "0 false alarms among 24" in page
    assert "dots: 100% found, 0 false alarms" in Path("figures/roc.svg").read_text()
    for name in ("roc", "precision-recall", "confusion"):
        assert ElementTree.parse(f"figures/{name}.svg").getroot().tag.endswith("svg")
    last = [row for row in rows(Path("figures/curves.csv").read_text()) if row["class"] == "dots"][
        -1
    ]
    assert [float(last[key]) for key in ("recall", "precision")] == pytest.approx([1, 1 / 3])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--recall cat=0.9", "names 'cat'"),
        ("--recall dots=95", "(0, 1]"),
        ("--recall dots", "CLASS=SHARE"),
        ("--folds groups", "needs groups"),
        ("--folds many", "whole number"),
        ("--encoder small.toml", "only one of"),
        ("--task regression --method mil", "does not apply"),
    ],
)
def test_bad_options_are_refused_before_the_work(akic, textures, options, cause):
    status, _, err = akic("train", textures, "-o", "m.npz", *options.split(), *SMALL)
    assert status == 2 and cause in err and "Training on" not in err


def test_a_measurement_is_predicted_as_a_number(akic, rng):
    Path("data").mkdir()
    widths, lines = rng.uniform(5, 50, 80), ["file,width,split"]
    for i, width in enumerate(widths):
        image = texture("down", rng)
        image[:, : round(width)] = texture("across", rng)[:, : round(width)]
        Image.fromarray(image).save(f"data/{i:02}.png")
        lines.append(f"{i:02}.png,{width:.2f},{'train' if i < 60 else 'test'}")
    Path("labels.csv").write_text("\n".join(lines))
    data = "data", "--labels", "labels.csv"
    assert "--task regression" in akic("train", *data, "-o", "m.npz", *SMALL).err
    options = "--task", "regression", "--json", "--held-out", "h.csv", "--report", "r.html"
    held_out = json.loads(akic("train", *data, "-o", "m.npz", *options, *SMALL).out)["held_out"]
    assert held_out["r2"] > 0.8 and "The scatter chart" in Path("r.html").read_text()
    assert held_out["intervals"]["r2"][0] < held_out["r2"] < held_out["intervals"]["r2"][1] < 1
    said = np.array([float(row["value"]) for row in rows(akic("predict", "m.npz", "data").out)])
    assert widths[:60].min() - 0.01 < said.min() and said.max() < widths[:60].max() + 0.01
    truth, said = widths[60:].round(2), said[60:]
    result = json.loads(akic("evaluate", "m.npz", *data, "--json").out)
    assert [result[key] for key in ("r2", "mean_absolute_error", "rank_correlation")] == (
        pytest.approx(
            [r2_score(truth, said), np.abs(truth - said).mean(), spearmanr(truth, said)[0]]
        )
    )
    assert result["r2"] > 0.8 and akic("predict", "m.npz", "data/00.png", "--explain").status == 0


def test_strangers_are_flagged_and_sorted_apart(akic, model, textures, photograph, rng):
    shutil.copytree(textures / "test", "new")
    Image.fromarray(photograph).save("new/photograph.png")
    Image.new("L", (56, 48)).save("new/black.png")
    Image.fromarray(rng.integers(256, size=(48, 56, 3), dtype=np.uint8)).save("new/noise.png")
    status, out, err = akic("predict", model, "new", "--sort-into", "new/sorted")
    assert status == 0 and out.splitlines()[0].endswith(",error,unfamiliar") and "3 of 15" in err
    flagged = {Path(row["path"]).stem for row in rows(out) if row["unfamiliar"] == "1"}
    assert flagged == {"photograph", "black", "noise"}
    assert {path.stem for path in Path("new/sorted/_unfamiliar").glob("*/*")} == flagged
    again = json.loads(akic("predict", model, "new", "--json", "--sort-into", "new/sorted").out)
    assert sum(row["unfamiliar"] for row in again) == 3 and len(again) == 15


@pytest.mark.parametrize("copy", [(), ("--copy",)])
def test_sorting_never_moves_or_replaces(akic, model, textures, copy):
    first, second = sorted(textures.glob("test/dots/*"))[:2]
    for folder, source in (("a", first), ("b", second)):
        Path(folder).mkdir()
        shutil.copy(source, f"{folder}/x.png")
    Path("out/dots").mkdir(parents=True)
    Path("out/dots/x.png").write_text("mine")
    for _ in range(2):
        assert akic("predict", model, "a", "b", "--sort-into", "out", *copy).status == 0
    contents = {path.name: path.read_bytes() for path in Path("out/dots").iterdir()}
    assert contents == {
        "x.png": b"mine",
        "x-2.png": first.read_bytes(),
        "x-3.png": second.read_bytes(),
    }
    assert Path("a/x.png").is_file() and Path("out/dots/x-2.png").is_symlink() == (not copy)
