import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import akic
from akic import ImageClassifier
from akic.channels import InputChannel, Recipe, preset
from akic.channels.extractor import Extractor
from akic.channels.recipe import as_toml
from akic.classification._routes import choose_plan
from akic.encoding.encoders import Gaussians
from akic.io.store import Store
from akic.pipeline import distances
from akic.pipeline.plan import Job, memory_budget, require_disk
from samples import SMALL_RECIPE, file_contents, labelled_textures, texture, write_textures

IMAGES, LABELS = labelled_textures(36)


@pytest.fixture
def work(monkeypatch):
    """Count the vocabularies, the vectors of one image in one channel, and the tiles computed."""
    counts = {"vocabularies": [], "vectors": [], "tiles": []}

    def counted(owner, name, kind, amount=lambda *arguments: 1):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: counts[kind].append(amount(*a)) or original(*a))

    counted(Gaussians, "fit", "vocabularies")
    counted(
        Extractor, "encode", "vectors", lambda self, images, _: len(images) * len(self.channels)
    )
    counted(distances, "distance_tile", "tiles")

    def since_last_asked():
        totals = tuple(sum(amounts) for amounts in counts.values())
        for amounts in counts.values():
            amounts.clear()
        return totals

    return since_last_asked


@pytest.fixture
def fit(tmp_path):
    """Train, by default with a cache that the test's calls share, and return the saved arrays."""

    def run(images=IMAGES, y=LABELS, name="model", **options):
        settings = {"recipe": SMALL_RECIPE, "cache": tmp_path / "cache"} | options
        ImageClassifier(**settings).fit(images, y).save(tmp_path / name)
        return file_contents(tmp_path / name)

    return run


def test_only_what_changed_is_computed_again(fit, work):
    first = fit()
    assert work() == (2, 3 * 36, 9)
    assert fit() == first
    fit(fusion="late")
    fit(y=np.roll(LABELS, 1))
    assert work() == (0, 0, 0)
    added = replace(SMALL_RECIPE.channels[0], name="more", regions="quadrants")
    fit(recipe=replace(SMALL_RECIPE, channels=(added, *SMALL_RECIPE.channels)))
    assert work() == (0, 36, 3)


def test_an_edited_image_or_another_recipe_never_gets_stale_vectors(fit, textures, tmp_path, rng):
    dataset = akic.Dataset.open(shutil.copytree(textures, tmp_path / "data"))
    few = replace(SMALL_RECIPE, sample_images=2)
    before, stamp = fit(dataset, None, recipe=few), dataset.paths[0].stat()
    Image.fromarray(texture("dots", rng)).save(dataset.paths[0])
    os.utime(dataset.paths[0], ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    for recipe in (few, replace(few, max_pixels=2000)):
        assert (
            before
            != fit(dataset, None, recipe=recipe)
            == fit(dataset, None, recipe=recipe, cache=None)
        )


def test_a_vocabulary_never_comes_from_held_out_images_by_way_of_the_cache(fit):
    fit()
    assert fit(IMAGES[:24], LABELS[:24]) == fit(IMAGES[:24], LABELS[:24], cache=None)


@pytest.mark.parametrize("kind", ["vectors", "vocabulary", "distances"])
@pytest.mark.parametrize(
    "damage", [lambda d: d[: len(d) // 2], lambda d: d[:-600] + bytes([d[-600] ^ 1]) + d[-599:]]
)
def test_a_damaged_file_in_the_cache_is_found_and_redone(fit, work, tmp_path, kind, damage):
    expected, everything = fit(), work()
    path = max(tmp_path.glob(f"cache/{kind}-*/*"), key=lambda path: path.stat().st_size)
    path.write_bytes(damage(path.read_bytes()))
    assert fit() == expected
    assert 0 < sum(work()) < sum(everything) / 4


def test_a_full_disk_at_any_write_loses_nothing(fit, tmp_path, monkeypatch):
    expected, finish = fit(cache=None), os.replace
    failures = 0
    while True:
        writes = iter(range(10**6))

        def soon_full(partial, path, writes=writes):
            if next(writes) >= 3:
                raise OSError(errno.ENOSPC, "No space left on device")
            finish(partial, path)

        monkeypatch.setattr(os, "replace", soon_full)
        try:
            assert fit() == expected
            break
        except OSError:
            failures += 1
        assert failures < 40 and not list(tmp_path.rglob("*.partial"))
        assert file_contents(tmp_path / "model") == expected
    assert failures > 5


def test_a_failed_save_keeps_the_old_model(trained, tmp_path, monkeypatch):
    trained.save(tmp_path / "model")
    old = (tmp_path / "model").read_bytes()
    monkeypatch.setattr(np, "savez", lambda file, **arrays: file.write(b"half") / 0)
    with pytest.raises(ZeroDivisionError):
        trained.save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def test_two_runs_may_share_a_cache(fit):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda name: fit(name=name), "ab")
    assert first == second == fit(cache=None)


@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_the_same_command_carries_on_after_being_stopped(fit, work, tmp_path, stop):
    data, cache = write_textures(tmp_path / "data", train=900, test=3), tmp_path / "default-cache"
    (tmp_path / "small.toml").write_text(as_toml(SMALL_RECIPE))
    code = "import signal, akic.cli; signal.signal(2, signal.default_int_handler); akic.cli.main()"
    command = [sys.executable, "-c", code, "train", data, "-o", "m", "--recipe", "small.toml"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and len(list(cache.glob("vectors-*/[!.]*"))) < 9:
            time.sleep(0.002)
        process.send_signal(getattr(signal, stop))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0 and not (tmp_path / "m").exists()
    training = akic.Dataset.open(data, split="train")
    resumed = fit(training, None, cache=cache)
    vocabularies, vectors, _ = work()
    assert vocabularies == 0 and vectors <= 3 * 900 - 9 * 32
    assert resumed == fit(training, None, cache=None)


def test_temporary_files_are_removed_and_unused_entries_expire(fit, tmp_path, monkeypatch):
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "temp"))
    fit(cache=None)
    assert not list((tmp_path / "temp").iterdir())
    store = Store(tmp_path / "default-cache")
    old = store.folder("vectors", "0" * 32)
    os.utime(old, (0, 0))
    fit(cache=store.root)
    assert not old.exists() and store.entries()


def test_the_plan_changes_the_route_with_the_size_and_refuses_what_cannot_fit(tmp_path):
    def plan(images, memory, fusion="weighted", threads=2):
        job = Job(preset("fast"), images, 20, 100_000)
        return choose_plan(job, fusion, "auto", memory_budget(memory), threads)

    assert [plan(n, "4G").route for n in (5000, 24_000, 100_000)] == ["kernel", "shared", "linear"]
    crowded = plan(5000, "4G", threads=64)
    assert crowded.route == "kernel" and crowded.workers < 16 and crowded.memory <= 4e9
    with pytest.raises(akic.InputError, match="without late fusion"):
        plan(100_000, "4G", "late")
    with pytest.raises(akic.InputError, match="--cache"):
        require_disk(10**18, tmp_path / "not/yet")


@pytest.mark.parametrize("metric", ["sqeuclidean", "cosine"])
def test_the_linear_route_comes_close_to_the_kernel_route(metric, rng):
    y = np.arange(4000) % 4
    good, noise = (
        rng.normal(size=(4000, 600)) + 0.09 * rng.normal(size=(4, 600))[y],
        rng.normal(size=(4000, 600)),
    )
    recipe = Recipe(
        inputs=tuple(InputChannel(name, distance=metric) for name in ("good", "noise")), C=1
    )

    def given(rows):
        return {"inputs": {"good": good[rows], "noise": noise[rows]}}

    kernel, linear = (
        ImageClassifier(recipe=recipe, route=route).fit(None, y[:2500], **given(slice(2500)))
        for route in ("kernel", "linear")
    )
    test = None, y[2500:]
    accuracy = linear.score(*test, **given(slice(2500, None)))
    assert accuracy > kernel.score(*test, **given(slice(2500, None))) - 0.02
    assert linear.channel_weights_[:, 0].min() > 0.6
    confidence = linear.predict_proba(None, **given(slice(2500, None))).max(axis=1).mean()
    assert confidence == pytest.approx(accuracy, abs=0.06)


def test_the_linear_route_on_images_survives_saving(tmp_path):
    model = ImageClassifier(recipe=SMALL_RECIPE, route="linear").fit(IMAGES, LABELS)
    model.save(tmp_path / "model")
    assert akic.load(tmp_path / "model").score(*labelled_textures(30, seed=3)) == 1


def test_prediction_holds_only_a_few_images_at_a_time(trained):
    drawn = []
    endless = (drawn.append(i) or IMAGES[0] for i in range(10**9))
    results = trained.model_.stream(endless, {}, akic._runtime.Runtime(workers=2), 10**9)
    assert next(results).result.shape == (3,) and len(drawn) < 200
