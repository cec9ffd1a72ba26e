import json

import numpy as np
from PIL import Image

import akic
from bench import defects, maps
from samples import SMALL_RECIPE, texture


def run(app, *arguments):
    app([*map(str, arguments)], standalone_mode=False)


def test_each_measurement_runs_at_a_tiny_size(tmp_path, rng, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    classifier = akic.ImageClassifier
    monkeypatch.setattr(akic, "ImageClassifier", lambda *_: classifier(recipe=SMALL_RECIPE))
    rows = ["file,label,split,group"]
    for i, label in enumerate(["dots", "down"] * 8):
        rows.append(f"{i}.png,{label},{'train' if i < 12 else 'test'},{i}")
        for folder in ("tiles", f"MT_{label}/Imgs"):
            (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        Image.fromarray(texture(label, rng, (48, 48))).save(f"tiles/{i}.png")
        Image.fromarray(np.full((48, 48), 255, np.uint8)).save(f"MT_{label}/Imgs/{i}.png")
    (tmp_path / "tiles.1.csv").write_text("\n".join(rows))

    run(maps.app, "mosaic", ".", "tiles", "--splits", 1, "--side", 2, "--repeats", 1)
    run(maps.app, "huge", ".", "--sides", 300, "--tile", 64)
    run(defects.app, "tiles", ".", ".", "--splits", 1, "--preset", "fast")
    run(defects.app, "cracks", "--height", 96, "--width", 128, "--count", 6, "--preset", "fast")
    assert "| 300 | 25 |" in capsys.readouterr().out
    found = {p.stem: json.loads(p.read_text()) for p in tmp_path.glob("bench/results/*")}
    assert found["map-tiles"]["stride of a quarter"] == found["map-tiles"]["one by one"] == 100
    assert found["tiles-fast"]["found"] == 4 and "local" in found["cracks"]
