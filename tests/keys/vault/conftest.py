import sqlite3
from contextlib import closing

import pytest

import neural_vault as nv
from neural_vault.keys import record
from neural_vault.keys.passphrase import Cost


@pytest.fixture(autouse=True)
def cheap_passphrases(monkeypatch):
    monkeypatch.setattr(record, "DEFAULT_COST", Cost(memory=8, passes=1, lanes=1))


@pytest.fixture
def secret():
    return bytes(range(100, 132))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.vault"


@pytest.fixture
def vault(path, model, secret):
    return nv.Vault.create(path, model, secret, fmr=1e-6, min_recovery=0)


@pytest.fixture(scope="session")
def first(strangers):
    """Each stranger's samples for enrolment."""
    return strangers[:, :4]


@pytest.fixture(scope="session")
def later(strangers):
    """Each stranger's samples from another session."""
    return strangers[:, 4:]


@pytest.fixture(scope="session")
def other_model():
    return nv.train(nv.synthetic_cohort(80, seed=3), nv.Config(recipe="linear", latent_dim=48))


@pytest.fixture
def sql(path):
    """Run a statement on the vault's file, as someone without the secret could."""

    def execute(statement, *values):
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            return database.execute(statement, values).fetchall()

    return execute
