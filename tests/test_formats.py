"""Files that each released format version wrote. They must open for ever: never regenerate them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import akic
from akic.retrieval._marks import Marks
from akic.retrieval._sessions import Sessions

VERSIONS = sorted((Path(__file__).parent / "formats").iterdir())
pytestmark = pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)


def expected(folder, name):
    return json.loads((folder / "expected.json").read_text())[name]


@pytest.mark.parametrize("name", ["tables", "every-part", "scenes", "metric"])
def test_a_model_gives_the_scores_that_it_gave(folder, name):
    model = akic.load(folder / f"{name}.npz")
    inputs = {name: ["dots"] for name in model.required_inputs_}
    scores = model.decision_function([folder / "query.png"], inputs=inputs)
    # Between instruction sets, a few descriptors fall to other words.
    np.testing.assert_allclose(scores, expected(folder, name), rtol=0.03, atol=0.03)


def test_an_index_and_its_marks_give_the_results_that_they_gave(folder, tmp_path):
    index = akic.load(folder / "index.npz")
    assert index.names[index.nearest(folder / "query.png")[0][0]] == expected(folder, "nearest")
    sessions = Sessions(index, Marks(shutil.copy(folder / "index.npz.marks", tmp_path / "marks")))
    assert sessions.label_file().decode() == expected(folder, "labels")
    assert [sessions.round(search).number for search in sessions.marks.searches()] == [2, 1]
