"""Every route must give the recipe's model, whatever the order of the samples."""

import numpy as np
import pytest
from sklearn.svm import SVC

import akic
from akic import ImageClassifier, ImageRegressor
from akic._cgroups import cpu_limits, memory_limits
from akic._native import core
from akic.channels import InputChannel, Recipe
from akic.pipeline import training


def both_routes(channel, x, y, n, estimator=ImageClassifier, route="linear", **settings):
    recipe = Recipe(inputs=(channel,), **settings)
    models = [
        estimator(recipe=recipe, route=name).fit(None, y[:n], inputs={"v": x[:n]})
        for name in ("kernel", route)
    ]
    return [model.score(None, y[n:], inputs={"v": x[n:]}) for model in models], models[1]


@pytest.mark.parametrize(
    "settings",
    [{"kernel": "rbf"}, {}, {"kernel": "exponential"}, {"kernel": "rows"}, {"distance": "chi2"}],
    ids=str,
)
def test_a_ring_around_a_disc_is_learned_by_every_kernel(settings, rng):
    x = rng.normal(size=(1100, 2))
    y = np.hypot(*x.T) > 1.18
    (kernel, linear), _ = both_routes(InputChannel("v", **settings), x + 6, y, 700)
    assert linear > max(kernel - 0.04, 0.85)


@pytest.mark.parametrize("learner", ["svm", "ridge"])
def test_bytes_sorted_by_class_over_several_blocks(learner, rng, monkeypatch):
    """Image channels are stored in bytes, which these vectors stand in for."""
    y = np.r_[np.repeat(np.arange(4), 450), np.arange(1000) % 4]
    x = 12 * (0.11 * rng.normal(size=(4, 400))[y] + rng.normal(size=(len(y), 400)))
    monkeypatch.setattr(training.FittedInput, "vectors", lambda self, rows: np.int8(rows))
    (kernel, linear), model = both_routes(InputChannel("v"), x, y, 1800, learner=learner, C=1)
    assert type(model.model_.scorers[0]).__name__ == "TableScorer"
    assert linear > kernel - 0.03 and kernel > 0.7
    scored = ~np.isnan(model.held_out_scores_).any(axis=1)
    assert np.bincount(y[:1800][scored]).tolist() == [45] * 4 and len(model.held_out_) == 180
    assert model.held_out_.measures()["accuracy"] == pytest.approx(linear, abs=0.1)


@pytest.mark.parametrize("kernel", ["direct", "rbf"])
def test_the_shared_route_gives_the_kernel_route_s_scores(kernel, rng, monkeypatch):
    monkeypatch.setattr("akic.classification._shared.TILE_ROWS", 128)
    y = np.r_[np.repeat(np.arange(3), 101), np.arange(50) % 3]
    views = {
        name: rng.normal(size=(353, 400)) + 0.2 * rng.normal(size=(3, 400))[y] for name in "ab"
    }
    recipe = Recipe(inputs=tuple(InputChannel(name, kernel=kernel) for name in views), nugget=0.5)
    train, test = (
        {n: x[rows] for n, x in views.items()} for rows in (slice(303), slice(303, None))
    )
    exact, shared = (
        ImageClassifier(recipe=recipe, fusion="average", route=route).fit(
            None, y[:303], inputs=train
        )
        for route in ("kernel", "shared")
    )
    # The kernels' scales come from nine tenths of the samples.
    np.testing.assert_allclose(shared._scores(None, test), exact._scores(None, test), atol=0.03)
    assert len(shared.held_out_) == 31 and shared.held_out_.measures()["accuracy"] > 0.85


def test_sixteen_times_the_samples_halve_the_nugget(rng, monkeypatch):
    y = np.arange(160) % 2
    inputs = {"v": rng.normal(size=(160, 300)) + 0.1 * y[:, None]}

    def scores(nugget):
        model = ImageClassifier(recipe=Recipe(inputs=(InputChannel("v"),), nugget=nugget))
        return model.fit(None, y, inputs=inputs).held_out_scores_

    whole, half = scores(0.6), scores(0.3)
    monkeypatch.setattr("akic.classification._routes._WHOLE_NUGGET", 10)
    np.testing.assert_allclose(scores(0.6), half)
    assert not np.allclose(whole, half, atol=0.01)


def test_the_linear_route_scores_every_fold_that_is_asked_for(rng):
    y = np.arange(200) % 2
    model = ImageClassifier(None, route="linear", folds=4)
    model.fit(None, y, inputs={"v": rng.normal(size=(200, 3)) + 4 * y[:, None]})
    assert (model.held_out_scores_.argmax(axis=1) == y).mean() > 0.97


def test_regression_agrees_between_the_routes(rng):
    x = rng.normal(size=(1000, 3))
    y = 5000 + 40 * (np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + 0.3 * rng.normal(size=1000))
    (kernel, linear), _ = both_routes(InputChannel("v"), x, y, 700, ImageRegressor)
    assert kernel > 0.9 and linear == pytest.approx(kernel, abs=0.02)


@pytest.mark.parametrize("squared", [False, True])
def test_the_block_solver_reaches_the_reference_optimum(squared, rng):
    x = [rng.normal(size=(40, 30)) for _ in range(2)]
    kernels, weights = [own @ own.T / 30 for own in x], np.array([[0.3, 0.7]], np.float32)
    kernel, y = 0.3 * kernels[0] + 0.7 * kernels[1], rng.choice([-1.0, 1.0], 40)
    costs = rng.uniform(0.2, 1, 40) * (np.arange(40) > 2)
    scores, duals = np.zeros((2, 1, 40), np.float32)
    problem = (np.float32(own) for own in (y[None], costs[None]))
    stack = np.concatenate(kernels, dtype=np.float32)
    core.improve_duals(stack, weights, squared, *problem, scores, duals, 1)
    used, expected = kernel[3:, 3:], np.zeros(40)
    if squared:
        expected[3:] = np.linalg.solve(used + np.diag(1 / costs[3:]), y[3:])
    else:
        # A mirrored copy of each sample cancels libsvm's bias, and doubles the loss.
        mirrored = np.kron([[1, -1], [-1, 1]], used), np.r_[y[3:], -y[3:]], np.tile(costs[3:], 2)
        svm, signed = SVC(C=0.5, kernel="precomputed", tol=1e-6).fit(*mirrored), np.zeros(74)
        signed[svm.support_] = svm.dual_coef_[0]
        expected[3:] = signed[:37] - signed[37:]
    # The solver stops once no step moves a score by 0.01.
    np.testing.assert_allclose(duals[0], expected, atol=0.05)
    np.testing.assert_allclose(scores[0], kernel @ duals[0], atol=1e-4)


def test_what_the_linear_route_cannot_reproduce_is_refused(rng):
    recipe = Recipe(inputs=(InputChannel("v"),), learner="logistic")
    with pytest.raises(akic.InputError, match="does not support the logistic"):
        ImageClassifier(recipe=recipe, route="linear").fit(None, [0, 1], inputs={"v": [0, 1]})


@pytest.mark.parametrize(
    ("line", "folder", "name"),
    [
        ("0::/slurm/job/step", "", "memory.max"),
        ("4:memory:/slurm/job/step", "memory", "memory.limit_in_bytes"),
    ],
)
def test_limits_of_enclosing_control_groups_are_seen(line, folder, name, tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text(f"3:cpu:/other\n{line}\n")
    (step := tmp_path / "sys/fs/cgroup" / folder / "slurm/job/step").mkdir(parents=True)
    (step / name).write_text("max\n")
    (step.parent / name).write_text("2000000000\n")
    assert memory_limits(tmp_path) == [2_000_000_000]


@pytest.mark.parametrize(
    ("line", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}),
        (
            "4:cpu,cpuacct:/job",
            {"cpu/job/cpu.cfs_quota_us": "250000", "cpu/job/cpu.cfs_period_us": "100000"}
            | {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"},
        ),
    ],
)
def test_a_quota_of_processor_time_is_seen_in_any_group_above(tmp_path, line, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in {"proc/self/cgroup": line, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_limits(tmp_path) == [3]
