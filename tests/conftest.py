import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import akic
from samples import SMALL_RECIPE, write_textures

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AKIC_CACHE", str(tmp_path / "default-cache"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def public_data():
    """Return a function from a data set's name to its folder, or skip the test."""
    root = Path(os.environ.get("AKIC_DATA", Path(__file__).parents[2] / "shared/data"))

    def find(name):
        if not (root / name).is_dir():
            pytest.skip(f"{name} is not in {root}; set AKIC_DATA to a folder that holds it")
        return root / name

    return find


@pytest.fixture(scope="session")
def photograph():
    from skimage import data

    return data.coffee()[40:300, 100:431]


@pytest.fixture(scope="session")
def textures(tmp_path_factory):
    """A folder with train and test splits of three classes of drawn images."""
    return write_textures(tmp_path_factory.mktemp("textures"))


@pytest.fixture(scope="session")
def trained(textures):
    return akic.ImageClassifier(recipe=SMALL_RECIPE).fit(akic.Dataset.open(textures, split="train"))
