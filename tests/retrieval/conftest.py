import shutil

import pytest

from akic.retrieval import build_index
from samples import SMALL_RECIPE


@pytest.fixture
def folder(textures, tmp_path):
    return shutil.copytree(textures / "train", tmp_path / "pictures")


@pytest.fixture
def index(folder):
    return build_index(folder, recipe=SMALL_RECIPE)
