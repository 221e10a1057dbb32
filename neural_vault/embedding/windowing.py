"""Samples of any length to one feature vector a window, with a reason for each sample that gives none."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from neural_vault.data.dataset import KINDS, MATRIX, Layout, Samples
from neural_vault.embedding.front_ends import FRONT_ENDS

CHUNK = 2**20  # input values handed to a front end at once
LARGEST = 1e15  # the squares of larger features would overflow single precision


@dataclass(frozen=True)
class Windows:
    features: np.ndarray  # (windows, features) float32; NaN where a channel was flat
    rows: np.ndarray  # (windows,) the sample that each came from, ascending
    weights: np.ndarray  # (windows,) 1, or less where windows overlap
    unusable: dict[int, str]  # row -> reason


def _cover(sample: np.ndarray, window: int) -> list[np.ndarray]:
    """The fewest evenly spaced windows that leave out less than a tenth of one."""
    count = int(np.ceil(len(sample) / window - 0.1))
    return [sample[start : start + window] for start in np.linspace(0, len(sample) - window, count).astype(int)]


def _cut(samples: Samples, window: int | None) -> tuple[Samples, np.ndarray, np.ndarray, dict[int, str]]:
    """Windows, their rows and their weights; and the rows that are too short."""
    if window is None:
        return samples, np.arange(len(samples)), np.ones(len(samples)), {}
    lengths = np.array([len(sample) for sample in samples])
    covers = [_cover(sample, window) if len(sample) >= window else [] for sample in samples]
    counts = np.array([len(cover) for cover in covers])
    rows = np.repeat(np.arange(len(samples)), counts)
    short = {
        row: f"it is too short: {lengths[row]} time steps, where one window is {window}"
        for row in np.flatnonzero(lengths < window).tolist()
    }
    return list(chain.from_iterable(covers)), rows, np.minimum(1, lengths[rows] / counts[rows] / window), short


def extract(samples: Samples, layout: Layout, *, raw: bool = False) -> Windows:
    """Run the layout's front end over float32 samples. With `raw`, windows are only flattened.

    A window that the front end finds nothing in is left out; a sample is unusable if all of its windows are.
    """
    front_end = FRONT_ENDS[layout.kind]
    pieces, rows, weights, unusable = _cut(samples, layout.window)
    features = np.empty((0, 0), np.float32)
    step = max(1, CHUNK // (layout.width * max(layout.window or 1, 1 if layout.kind == "features" else layout.width)))
    for start in range(0, len(pieces), step):
        chunk = np.array(pieces[start : start + step], float)
        if KINDS[layout.kind] == MATRIX:  # Fisher's z has an infinite diagonal, and MATLAB users blank it
            diagonal = np.einsum("ncc->nc", chunk)
            diagonal[~np.isfinite(diagonal)] = 0
        broken = ~np.isfinite(chunk.reshape(len(chunk), -1)).all(axis=1)
        unusable |= dict.fromkeys(rows[start : start + step][broken].tolist(), "it holds NaN or infinite values")
        chunk[broken] = 0
        values = chunk.reshape(len(chunk), -1) if raw else front_end.extract(chunk, layout)
        if not start:
            features = np.empty((len(pieces), values.shape[1]), np.float32)
        features[start : start + step] = values
    good = (np.fmax.reduce(abs(features), axis=1, initial=np.nan) < LARGEST) & ~np.isin(rows, list(unusable))
    unusable = dict.fromkeys(np.setdiff1d(rows, rows[good]).tolist(), front_end.failure) | unusable
    return Windows(features if good.all() else features[good], rows[good], weights[good], unusable)
