"""Samples of any length to one feature vector a window, with a reason for each sample that gives none."""

from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends import FRONT_ENDS

CHUNK = 2**20  # input values handed to a front end at once


@dataclass(frozen=True)
class Windows:
    features: np.ndarray  # (windows, features) float32
    rows: np.ndarray  # (windows,) the sample that each came from, ascending
    weights: np.ndarray  # (windows,) 1, or less where windows overlap
    unusable: dict[int, str]  # row -> reason


def _cover(sample: np.ndarray, window: int) -> list[np.ndarray]:
    """The fewest evenly spaced windows that leave out less than a tenth of one."""
    count = int(np.ceil(len(sample) / window - 0.1))
    return [sample[start : start + window] for start in np.linspace(0, len(sample) - window, count).astype(int)]


def extract(samples: np.ndarray, layout: Layout, *, raw: bool = False) -> Windows:
    """Run the layout's front end over `as_samples` output. With `raw`, windows are only flattened."""
    front_end = FRONT_ENDS[layout.kind]
    unusable: dict[int, str] = {}
    pieces, rows, weights = [], [], []
    for row, sample in enumerate(samples):
        if not np.isfinite(sample).all():
            unusable[row] = "it holds NaN or infinite values"
        elif layout.window and len(sample) < layout.window:
            unusable[row] = f"it is too short: {len(sample)} time steps, where one window is {layout.window}"
        else:
            own = _cover(sample, layout.window) if layout.window else [sample]
            pieces += own
            rows += [row] * len(own)
            weights += [min(1, len(sample) / len(own) / len(own[0]))] * len(own)
    if not pieces:
        return Windows(np.empty((0, 0), np.float32), np.empty(0, int), np.empty(0), unusable)

    step = max(1, CHUNK // max(pieces[0].size, layout.width**2 if layout.window else 0))
    features = np.empty((0, 0), np.float32)
    for start in range(0, len(pieces), step):
        chunk = np.array(pieces[start : start + step], float)
        values = chunk.reshape(len(chunk), -1) if raw else front_end.extract(chunk, layout)
        if not start:
            features = np.empty((len(pieces), values.shape[1]), np.float32)
        features[start : start + step] = values
    good, origin = np.isfinite(features).all(axis=1), np.array(rows)
    unusable |= dict.fromkeys(np.setdiff1d(origin, origin[good]).tolist(), front_end.failure)
    return Windows(features if good.all() else features[good], origin[good], np.array(weights)[good], unusable)
