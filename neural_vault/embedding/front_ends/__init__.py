"""Front ends turn windows of a recording into feature vectors. A new kind is one file and one row here.

Front ends are part of the model format: a change to what one computes needs a new format version.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends import connectome, ecg, eeg, fmri, series


@dataclass(frozen=True)
class FrontEnd:
    # (n, ...) float64 windows -> (n, features), with NaN for what cannot be measured
    extract: Callable[[np.ndarray, Layout], np.ndarray]
    failure: str = "its values are too large"  # what a row of nothing but NaN means
    window: float | None = None  # the usual window of a signal
    shortest: float = 0  # the least that `extract` can work with
    lowest_rate: float = 0  # Hz. If there is one, the two lengths above are in seconds; otherwise in time steps
    # The order of features that gives the mirror image of a person, where there is such a thing
    mirror: Callable[[Layout], np.ndarray | None] = lambda _: None


FRONT_ENDS = {
    "features": FrontEnd(lambda vectors, _: vectors),
    "connectome": FrontEnd(connectome.extract, "it has no connections"),
    "fmri": FrontEnd(fmri.extract, "fewer than two of its regions vary", window=120, shortest=8),
    "eeg": FrontEnd(eeg.extract, "every channel is flat", window=5, shortest=1, lowest_rate=32, mirror=eeg.mirror),
    "ecg": FrontEnd(ecg.extract, "no heartbeat was found", window=5, shortest=2, lowest_rate=50),
    "series": FrontEnd(series.extract, "every channel is flat", window=1280, shortest=16),
}
