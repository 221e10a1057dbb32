import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import neural_vault as nv

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_secrets(tmp_path_factory, monkeypatch):
    """No test may read or create the secret files of whoever runs it."""
    folder = tmp_path_factory.mktemp("secrets")
    monkeypatch.setenv("NEURAL_VAULT_SECRET_FILE", str(folder / "vault.secret"))
    monkeypatch.setenv("NEURAL_VAULT_GALLERY_SECRET_FILE", str(folder / "gallery.secret"))


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[1] / "data" / "orl_faces.csv"


@pytest.fixture(scope="session")
def model():
    """A 40-d model of synthetic people."""
    return nv.train(nv.synthetic_cohort(120, seed=1), nv.Config(recipe="linear"))


@pytest.fixture(scope="session")
def strangers():
    """(60 people, 8 samples, 64 features) from the population of `model`, none of whom it has seen."""
    return np.reshape(nv.synthetic_cohort(60, seed=2).samples, (60, 8, 64))


@pytest.fixture
def run():
    """Run the command line in a process of its own."""

    def command(*arguments, **options):
        words = [sys.executable, "-m", "neural_vault", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, check=False, **options)

    return command
