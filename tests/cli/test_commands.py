import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from akic import Dataset, ImageClassifier, load
from samples import CLASSES, texture

SMALL = ("--recipe", "small.toml")


@pytest.fixture
def data(textures, tmp_path):
    return shutil.copytree(textures, tmp_path / "data")


def test_train_and_evaluate_choose_their_splits_and_say_so(akic, data):
    (data / "test/dots/broken.png").touch()
    status, out, err = akic("train", data, "-o", "m.npz", *SMALL)
    assert (status, "train split" in err, "36 training images" in out) == (0, True, True)
    status, out, err = akic("evaluate", "m.npz", data, "--json", "--skip-bad")
    result = json.loads(out)
    assert "test split" in err and result["ap"] == dict.fromkeys(CLASSES, 1)
    assert result["accuracy"] == result["balanced_accuracy"] == result["map"] == 1


def test_evaluate_matches_classes_by_name(akic, model, data):
    (data / "test/across").rename(data / "test/zebra")
    result = json.loads(akic("evaluate", model, data / "test", "--json", "--quiet").out)
    assert result["accuracy"] == pytest.approx(2 / 3) and result["unknown_classes"] == ["zebra"]
    assert result["without_positives"] == ["across"] and set(result["ap"]) == {"dots", "down"}


def test_train_names_all_bad_files_first_and_goes_on_only_when_asked(akic, data):
    for name in ("dots/one.png", "down/two.jpg"):
        (data / "train" / name).write_text("no")
    status, _, err = akic("train", data, "-o", "m.npz", *SMALL)
    assert status == 2 and "one.png" in err and "two.jpg" in err and not Path("m.npz").exists()
    assert (
        json.loads(akic("train", data, "-o", "m.npz", "--skip-bad", "--json", *SMALL).out)["images"]
        == 36
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train nowhere -o m.npz", "nowhere does not exist"),
        ("train data -o nowhere/m.npz", "cannot write"),
        ("train data -o m.npz --preset quick", "preset must be"),
        ("train data -o m.npz --split dev2", "no split"),
        ("train data/train/dots -o m.npz", "--labels"),
        ("train data -o m.npz --memory lots", "such as 4G"),
        ("train data -o m.npz --route linear --fusion late", "does not support late"),
        ("evaluate small.toml data", "not an akic file"),
        ("evaluate trained.npz data --report trained.npz", "also an input"),
        ("predict trained.npz data -o trained.npz", "also an input"),
        ("encode data -o data", "holds other files"),
        ("bench nothing --tiny", "choose from"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(akic, data, model, arguments, cause):
    status, out, err = akic(
        *arguments.split(), "--quiet", *(SMALL if "encode" in arguments else ())
    )
    assert (status, out, len(err.splitlines())) == (2, "", 1) and cause in err


def test_predict_gives_a_bad_file_an_error_row_and_finishes(akic, model, data):
    (data / "test/dots/broken.png").write_text("no")
    assert akic("predict", model, data / "test", "missing.jpg", "-o", "out.csv").status == 2
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert [Path(row["path"]).name for row in rows if row["error"]] == ["broken.png", "missing.jpg"]
    good = [row for row in rows if not row["error"]]
    assert len(good) == 12
    for row in good:
        assert (
            row["label"]
            == Path(row["path"]).parent.name
            == max(CLASSES, key=lambda c: float(row[c]))
        )
    assert [
        row["labels"]
        for row in json.loads(akic("predict", model, data / "test/down", "--json").out)
    ] == [["down"]] * 4


def test_predict_does_not_import_the_training_libraries(model, data):
    code = "import sys, akic.cli\ntry: akic.cli.main()\nfinally: print(*sys.modules)"
    command = [sys.executable, "-c", code, "predict", model, next(data.glob("test/dots/*"))]
    *rows, modules = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert ",dots," in rows[1]
    assert not {"sklearn", "scipy", "libsvm", "pydantic", "rich", "joblib"} & set(modules.split())


def test_names_stay_text_in_csv_and_html(akic, data):
    (data / "train/dots").rename(data / "train/=1+1")
    (data / "train/down").rename(data / "train/<b>$x^$")
    shutil.copy(next(data.glob("test/across/*")), data / "train/=1+1/<script>.png")
    shutil.copy(next(data.glob("test/dots/*")), "@cmd.png")
    assert akic("train", data / "train", "-o", "m.npz", "--report", "r.html", *SMALL).status == 0
    page = Path("r.html").read_text()
    assert "&lt;b&gt;$x^$" in page and "&lt;script&gt;.png" in page and "<script" not in page
    header, row = csv.reader(io.StringIO(akic("predict", "m.npz", "@cmd.png").out))
    assert "'=1+1" in header and row[:2] == ["./@cmd.png", "'=1+1"]


def test_explain_lights_the_part_that_shows_the_class(akic, model, rng):
    image = rng.normal(128, 13, (120, 120, 3)).astype(np.uint8)
    image[:, 45:] = texture("down", rng, (120, 75))
    Image.fromarray(image).save("mixed.png")
    assert ",down," in akic("predict", model, "mixed.png", "--explain").out.splitlines()[1]
    drawn = np.asarray(Image.open("explanations/1-mixed.png"), float)[:, 120:]
    redness = drawn[..., 0] - drawn[..., 2]
    assert redness[:, 60:].mean() > 3 * redness[:, :30].mean()


def test_check_lists_what_is_wrong(akic, data):
    shutil.copy(next(data.glob("train/dots/*")), data / "test/dots/copy.png")
    (data / "train/rare").mkdir()
    (data / "train/rare/broken.png").touch()
    pages = [Image.new("L", (9, 9), shade) for shade in (0, 99)]
    pages[0].save(data / "train/down/pages.tif", save_all=True, append_images=pages[1:])
    status, out, _ = akic("check", data, "--json")
    result = json.loads(out)
    assert (
        status == 2
        and result["counts"]["test"]["dots"] == 5
        and result["plan"]["route"] == "kernel"
    )
    text = akic("check", data).out
    for key, word in {
        "unreadable": "broken",
        "duplicates_across_splits": "copy",
        "rare_classes": "rare",
        "more_frames": "pages",
    }.items():
        assert len(result[key]) == 1 and word in result[key][0] and result[key][0] in text


def test_text_and_vectors_from_files_are_channels(akic, data):
    paths = sorted(data.rglob("*.png"))
    secret = np.random.default_rng(0).integers(2, size=len(paths))
    rows = [
        f"{p.name},k{s},{p.parts[-3]},{'sunny beach' if s else 'rain'}"
        for p, s in zip(paths, secret, strict=True)
    ]
    Path("labels.csv").write_text("\n".join(["file,label,split,caption", *rows]))
    np.savez("v.npz", paths=[p.name for p in paths], vectors=secret[:, None])
    inputs = "--labels", "labels.csv", "--input", "caption=labels.csv", "--input", "v=v.npz"
    assert akic("train", data, "-o", "m.npz", *inputs, *SMALL).status == 0
    assert json.loads(akic("evaluate", "m.npz", data, "--json", *inputs).out)["accuracy"] == 1
    assert f",k{secret[0]}," in akic("predict", "m.npz", paths[0], *inputs[2:]).out.splitlines()[1]
    assert "'caption' (text), 'v' (vectors)" in akic("predict", "m.npz", paths[0]).err


def test_encode_writes_plain_arrays_and_carries_on(akic, model, trained, data):
    assert akic("encode", data, "-o", "out", "--model", model).status == 0
    index = json.loads(Path("out/index.json").read_text())
    expected = trained.model_.extractor.encode(index["paths"], {})
    np.save("out/sift.npy", expected[0][:16])
    assert akic("encode", data, "-o", "out", "--model", model).status == 0
    # Learning afresh uses the training split alone, and so gives the model's own vocabulary.
    assert akic("encode", data, "-o", "fresh", *SMALL).status == 0
    for channel, vectors in zip(index["channels"].values(), expected, strict=True):
        for folder in ("out", "fresh"):
            np.testing.assert_array_equal(np.load(Path(folder, channel["file"])), vectors)


def test_clearing_the_cache_touches_nothing_else(akic, data):
    akic("train", data, "-o", "m.npz", "--cache", ".", *SMALL)
    assert json.loads(akic("cache", "--cache", ".", "--json").out)["bytes"] > 10_000
    assert json.loads(akic("cache", "--cache", ".", "--clear", "--json").out)["bytes"] == 0
    assert sorted(path.name for path in Path().iterdir()) == ["data", "m.npz", "small.toml"]


def test_bench_times_every_kernel(akic):
    kernels = json.loads(akic("bench", "--tiny", "--json").out)["kernels"]
    assert {"sift", "em", "fisher", "l1-bytes"} <= set(kernels) and all(
        k["median"] > 0 for k in kernels.values()
    )


def test_the_demo_learns_its_photographs(akic):
    assert json.loads(akic("demo", "--json").out)["accuracy"] > 0.85
    assert "Confusion matrix" in Path("akic-demo/report.html").read_text()


def test_corel_reaches_96_percent_with_the_defaults(akic, public_data):
    corel = public_data("corel1000")
    assert akic("train", corel / "train", "-o", "m.npz").status == 0
    assert json.loads(akic("evaluate", "m.npz", corel / "test", "--json").out)["accuracy"] >= 0.96


def test_the_voc_sample_trains_and_evaluates_with_every_fusion(akic, public_data):
    voc = public_data("voc-sample")
    for fusion in ("weighted", "average", "late", "gated", "mkl"):
        assert akic("train", voc, "-o", "m.npz", "--preset", "fast", "--fusion", fusion).status == 0
        result = json.loads(akic("evaluate", "m.npz", voc, "--json").out)
        assert result["ap_method"] == "voc07" and result["map"] > 0.2 and "accuracy" not in result


def test_an_image_beyond_the_budget_is_named_or_skipped_unread(akic, textures):
    shutil.copytree(textures / "test", "data")
    np.lib.format.open_memmap("huge.npy", "w+", np.uint8, (20_000, 20_000))  # Sparse on the disk.
    Path("huge.npy").rename("data/dots/huge.png")
    options = "data", "--recipe", "small.toml", "--memory", "850M"
    for command in (("train", "-o", "m.npz"), ("check",)):
        status, out, err = akic(*command, *options)
        assert status == 2 and "huge.png: reading it needs 400 MB" in out + err
    result = json.loads(akic("train", "-o", "m.npz", *options, "--skip-bad", "--json").out)
    assert result["images"] == 12 and "raise --memory" in result["skipped"][0]


@pytest.mark.parametrize("options", [{}, {"preset": "fast", "folds": 3, "route": "linear"}])
def test_check_says_what_the_estimator_does_without_the_training_libraries(data, options):
    code = "import sys, akic.cli\ntry: akic.cli.main()\nfinally: print(*sys.modules)"
    given = [f"--{name}={value}" for name, value in options.items()]
    command = [sys.executable, "-c", code, "check", data, "--json", *given]
    *lines, modules = subprocess.check_output(command, text=True).splitlines()
    assert json.loads("".join(lines)) == ImageClassifier(**options).check(Dataset.open(data))
    assert not {"sklearn", "scipy", "libsvm"} & set(modules.split())


def test_train_makes_the_estimators_model_without_scikit_learn(data, tmp_path):
    code = "import sys, akic.cli\ntry: akic.cli.main()\nfinally: print(*sys.modules)"
    model = tmp_path / "m.npz"
    command = [sys.executable, "-c", code, "train", data, "--preset=fast", "-o", model, "-q"]
    assert "sklearn" not in subprocess.check_output(command, text=True).split()
    train, test = (Dataset.open(data, split=name) for name in ("train", "test"))
    expected = ImageClassifier("fast").fit(train).predict_proba(test)
    np.testing.assert_array_equal(load(model).predict_proba(test), expected)
