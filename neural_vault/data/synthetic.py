"""Seeded synthetic cohorts, for tests and scale runs. They say nothing about real people."""

import numpy as np

from neural_vault.data.dataset import Dataset

PREFIX = "synthetic-"  # of every person's name, so that the label survives saving and loading


def synthetic_cohort(
    people: int = 40,
    sessions: int = 2,
    samples: int = 4,
    *,
    features: int = 64,
    noise: float = 0.4,
    drift: float = 0.15,
    signal: float = 1.0,
    seed: int = 0,
) -> Dataset:
    """Gaussian people of kind `features`, with `samples` samples in each session.

    `signal`, `drift` and `noise` are the standard deviations between people, sessions and samples.
    With `signal=0, drift=0` the labels are arbitrary.
    """
    rng = np.random.default_rng(seed)
    values = signal * rng.standard_normal((people, 1, 1, features))
    values = values + drift * rng.standard_normal((people, sessions, 1, features))
    values = values + noise * rng.standard_normal((people, sessions, samples, features))
    person, session, _ = np.indices(values.shape[:3]).reshape(3, -1)
    return Dataset(values.reshape(-1, features), [f"{PREFIX}{n:04d}" for n in person], session + 1)


def is_synthetic(data: Dataset) -> bool:
    return bool(np.char.startswith(data.people, PREFIX).any())
