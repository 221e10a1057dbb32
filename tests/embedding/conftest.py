import numpy as np
import pytest

import neural_vault as nv

CHANNELS = ["F3", "F4", "C3", "C4", "Cz", "Pz"]


def _ecg(person, rng, length):
    """Gaussian P, Q, R, S and T waves of the person's own heights, at 250 Hz and a heart rate that varies."""
    interval = rng.uniform(0.6, 1.0)
    phase = (np.arange(length) / 250 + rng.random()) % interval - 0.25
    heights = np.array([0.15, -0.15, 1, -0.25, 0.3]) * person.uniform(0.4, 1.6, 5)
    widths = np.array([0.025, 0.01, 0.011, 0.01, 0.04]) * person.uniform(0.8, 1.2, 5)
    waves = heights * np.exp(-0.5 * ((phase[:, None] - [-0.16, -0.03, 0, 0.03, 0.22]) / widths) ** 2)
    return waves.sum(axis=1, keepdims=True) + 0.01 * rng.standard_normal((length, 1))


def _mixed(person, rng, length, width):
    return rng.standard_normal((length, width)) @ (np.eye(width) + 0.5 * person.standard_normal((width, width)))


SIMULATORS = {
    "features": lambda person, rng, _: person.standard_normal(20) + 0.3 * rng.standard_normal(20),
    "connectome": lambda person, rng, _: np.corrcoef(_mixed(person, rng, 200, 12).T),
    "fmri": lambda person, rng, length: _mixed(person, rng, length, 12),
    "eeg": lambda person, rng, length: 10 * _mixed(person, rng, length, len(CHANNELS)),
    "ecg": _ecg,
    "series": lambda person, rng, length: _mixed(person, rng, length, 4),
}
LENGTHS, RATES = {"fmri": 100, "eeg": 320, "ecg": 1250, "series": 200}, {"eeg": 64, "ecg": 250}


@pytest.fixture(scope="session")
def simulate():
    def cohort(kind, people=range(15), samples=4, stretch=1.0):
        rng, length = np.random.default_rng(99), int(LENGTHS.get(kind, 0) * stretch)
        owners = np.repeat(list(people), samples)
        values = [SIMULATORS[kind](np.random.default_rng(person), rng, length) for person in owners]
        return nv.Dataset(values, owners, None, kind, RATES.get(kind), CHANNELS if kind == "eeg" else None)

    return cohort


@pytest.fixture(scope="session")
def trained(simulate):
    models = {}

    def model(kind):
        if kind not in models:
            models[kind] = nv.train(simulate(kind), nv.Config(recipe="linear"))
        return models[kind]

    return model
