import numpy as np

from akic.channels.framing import Framing
from akic.pipeline.familiarity import Familiarity, statistics


def measured(images):
    return np.array([statistics(*Framing(1, 10**5).read(image)) for image in images], float)


def test_a_model_of_fewer_statistics_judges_by_those_alone(rng):
    rows = measured(rng.normal(0.5, 0.05, (24, 64, 64)).astype(np.float32))
    changed = rows.copy()
    changed[:, 19:] += 5
    assert Familiarity.fit(rows, np.arange(24)).unfamiliar(changed).all()
    assert not Familiarity.fit(rows[:, :19], np.arange(24)).unfamiliar(changed).any()


def test_dark_tones_and_grain_are_measured(rng):
    ramp = np.tile(np.linspace(0, 1, 300, dtype=np.float32), (200, 1))
    smooth, grainy = measured([ramp, rng.random((128, 128), np.float32)])[:, 19:]
    np.testing.assert_allclose(np.exp(smooth[:3]) - 0.05, [0.01, 0.1, 0.99], atol=0.011)
    assert smooth[3] < -4 and grainy[3] > 0.5
