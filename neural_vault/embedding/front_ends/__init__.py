"""Front ends turn windows of a recording into feature vectors. A new kind is one file and one row here."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends import connectivity, ecg, eeg


@dataclass(frozen=True)
class FrontEnd:
    # (n, ...) float64 windows -> (n, features), with a row of NaN for a window that holds nothing usable
    extract: Callable[[np.ndarray, Layout], np.ndarray]
    failure: str = "its values are too large"  # what such a row means
    window: float | None = None  # the usual window of a signal
    shortest: float = 0  # the least that `extract` can work with
    timed: bool = False  # whether those two are in seconds, which needs a sample rate, or in time steps


FRONT_ENDS = {
    "features": FrontEnd(lambda vectors, _: vectors),
    "connectome": FrontEnd(connectivity.from_matrices, "it has no connections"),
    "fmri": FrontEnd(connectivity.from_series, "every region is flat", window=120, shortest=8),
    "eeg": FrontEnd(eeg.extract, "every channel is flat", window=5, shortest=1, timed=True),
    "ecg": FrontEnd(ecg.extract, "no heartbeat was found", window=5, shortest=2, timed=True),
    "series": FrontEnd(eeg.extract, "every channel is flat", window=1280, shortest=16),
}
