"""No command writes over a file of the user's, and each can write over its own."""

import json
import shutil
from pathlib import Path

import pytest

from akic import InputError

TRAIN = "train data --recipe small.toml -q"
OUTPUTS = [
    f"{TRAIN} -o",
    f"{TRAIN} -o new.npz --report",
    f"{TRAIN} -o new.npz --held-out",
    "evaluate trained.npz data --report",
    "predict trained.npz data/test -o",
    "predict trained.npz data/test --json -o",
    "index data --recipe small.toml --rebuild -o",
    "encode data --recipe small.toml -o",
]


@pytest.fixture
def data(akic, textures, model):
    Path("labels.csv").write_text("path,label\na.png,cat\n")
    return Path(shutil.copytree(textures, "data"))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", OUTPUTS)
def test_the_users_files_are_refused_before_any_work(akic, data, command):
    photo = next(data.rglob("*.png"))
    shutil.copy(photo, "elsewhere.png")
    before = contents()
    for target in (photo, "elsewhere.png", "labels.csv", "small.toml"):
        outcome = akic(*command.split(), target)
        assert outcome.status == 2 and str(target) in outcome.err
        assert contents() == before


def test_an_input_of_the_right_kind_is_refused(akic, data):
    assert akic("predict", "trained.npz", data, "-o", "p.csv").status == 0
    before = contents()
    for command in (
        "predict trained.npz data --input old=p.csv -o p.csv",
        "train data --encoder trained.npz -o trained.npz",
    ):
        assert "also an input" in akic(*command.split()).err
    assert "two outputs" in akic(*TRAIN.split(), "-o", "x", "--report", "x").err
    assert akic("predict", "trained.npz", data, "--input", "x=absent.csv", "-o", "p.csv").status
    assert contents() == before


def test_every_command_replaces_what_it_wrote(akic, data):
    photo = next(data.rglob("*.png"))
    for command in (
        f"{TRAIN} -o m.npz --report r.html --held-out h.csv --figures figures",
        f"predict m.npz {photo} -o p.csv --explain",
        f"predict m.npz {photo} --json -o p.json",
        "index data/test --recipe small.toml -o i.npz",
    ):
        assert [akic(*command.split()).status for _ in range(2)] == [0, 0], command
    for folder, command in (
        ("explanations", f"predict m.npz {photo} -o p.csv --explain"),
        ("figures", "evaluate m.npz data --figures figures"),
    ):
        for path in Path(folder).iterdir():
            shutil.copy(photo, path)
        before = contents()
        assert "remove it first" in akic(*command.split()).err and contents() == before


def test_python_refuses_them_too(trained, textures, tmp_path):
    photo = shutil.copy(next(textures.rglob("*.png")), tmp_path / "photo.png")
    for write in (trained.save, trained.report):
        with pytest.raises(InputError, match="remove it first"):
            write(photo)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{TRAIN} -o m.npz --figures labels.csv/charts", "labels.csv is a file"),
        (f"{TRAIN} -o m.npz --report report.pdf", "writes no .pdf"),
        (f"{TRAIN} -o absent/m.npz", "there is no folder"),
        ("predict trained.npz data -o p.xlsx", "writes no .xlsx"),
        ("predict trained.npz data -o p.csv --sort-into labels.csv", "labels.csv is a file"),
        ("predict trained.npz data -o p.csv --copy", "goes with --sort-into"),
        ("evaluate data trained.npz", "data is a folder, where a model"),
    ],
)
def test_what_cannot_be_written_as_asked_is_refused_before_any_work(akic, data, command, cause):
    before, outcome = contents(), akic(*command.split())
    assert outcome.status == 2 and cause in outcome.err and contents() == before


def test_predictions_follow_their_suffix_and_name_the_files_passed_over(akic, data):
    (data / "test/scan.czi").touch()
    assert "scan.czi" in akic("predict", "trained.npz", "data/test", "-o", "p.json").err
    assert len(json.loads(Path("p.json").read_text())) == 12
