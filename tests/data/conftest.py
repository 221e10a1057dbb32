import logging

import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or an array under a relative name, and return its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            np.savetxt(path, content, delimiter={".csv": ",", ".tsv": "\t"}.get(path.suffix, " "))
        return path

    return save


@pytest.fixture
def said(caplog):
    """The last line that loading logged."""
    caplog.set_level(logging.INFO, "neural_vault")
    return lambda: caplog.messages[-1]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def waves():
    """(time, channels): channel k is a sine of k + 3 Hz and amplitude 20, whatever the rate."""

    def make(channels, rate, seconds=4):
        return 20 * np.sin(2 * np.pi * np.outer(np.arange(seconds * rate) / rate, np.arange(channels) + 3))

    return make


@pytest.fixture
def write_edf(tmp_path):
    import edfio

    def save(name, values, names, rate, unit="uV"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        signal, file = (edfio.BdfSignal, edfio.Bdf) if path.suffix == ".bdf" else (edfio.EdfSignal, edfio.Edf)
        columns = zip(values.T, names, strict=True)
        file([signal(column, rate, label=name, physical_dimension=unit) for column, name in columns]).write(path)
        return path

    return save
