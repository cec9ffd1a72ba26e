import json
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from akic import load_model
from samples import texture


def test_predict_points_to_map_and_map_writes_each_kind(akic, model, rng, tmp_path):
    Image.fromarray(texture("dots", rng, (150, 200))).save("scene.png")
    outcome = akic("predict", model, "scene.png")
    assert outcome.out.endswith(",1\n") and "akic map" in outcome.err
    outcome = akic("map", model, "scene.png", "-o", "m.csv", "-o", "m.tif", "-o", "m.png", "--json")
    summary = json.loads(outcome.out)
    assert summary["windows"] == 16 == summary["classes"]["dots"] + summary["unfamiliar"]
    assert tifffile.imread("m.tif").shape == (150, 200) and (tmp_path / "m.png").exists()
    for name, message in (("scene.png", "also an input"), ("m.jpg", "must end in")):
        outcome = akic("map", model, "scene.png", "-o", name)
        assert outcome.status == 2 and message in outcome.err


def test_the_local_method_is_balanced_unless_told_otherwise(akic, textures):
    rows = (f"{path},{path.parent.name}" for path in sorted(textures.glob("train/*/*"))[:15])
    Path("few.csv").write_text("\n".join(["file,label", *rows]))
    train = "train", textures / "train", "--labels", "few.csv", "--method", "local"
    assert akic(*train, "-o", "a.npz").status == 0
    assert akic(*train, "-o", "b.npz", "--class-weight", "none").status == 0
    balanced, counted = (load_model(f"{n}.npz").calibration.offsets for n in "ab")
    np.testing.assert_allclose(np.diff(balanced - counted), np.log(12 / 3))
