import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from bench import copies
from samples import SMALL_RECIPE


def test_each_measurement_runs_on_a_tiny_suite(tmp_path, rng, capsys, monkeypatch):
    (tmp_path / "parts").mkdir()
    rows = ["file,label,split,group"]
    for i in range(12):
        grain = gaussian_filter(rng.normal(128, 150, (96, 96)), 1.5).clip(0, 255)
        for shot in range(2):
            pixels = (grain[3 * shot :] * (1 - shot / 4)).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / f"parts/{i}-{shot}.png")
            rows.append(f"{i}-{shot}.png,{'ab'[i % 2]},{'train' if i < 8 else 'test'},{i}")
    (tmp_path / "parts.1.csv").write_text("\n".join(rows))
    classifier, folders = copies.akic.ImageClassifier, [str(tmp_path)] * 2
    monkeypatch.setattr(
        copies.akic, "ImageClassifier", lambda _, **own: classifier(recipe=SMALL_RECIPE, **own)
    )
    copies.main(["leaks", *folders, "--count", "6"])
    copies.main(["finding", *folders, "--count", "4"])
    copies.main(["scaling", folders[0], "--sizes", "21"])
    copies.main(["cost", folders[0]])
    said = capsys.readouterr().out
    assert "parts 1: 8 of 16 joined" in said and "coin flips: 18 of 24 joined" in said
    assert "| parts 1 | 100 / 100 |" in said and "100% of crops found" in said
