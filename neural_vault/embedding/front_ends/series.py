"""Any multichannel signal: its spectra, how its channels vary together, and its shape around the sharpest events.

Which of these carry identity is left to training, which weighs each feature by its reliability.
"""

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import (
    TINY,
    both,
    joined,
    local_peaks,
    log_band_power,
    spatial_shape,
    spectra,
    varying,
)

EVENTS = 4
POINTS = 49  # around an event, closest together at its peak


def extract(windows: np.ndarray, layout: Layout) -> np.ndarray:
    length = windows.shape[1]
    size = max(16, length // 5)
    edges = np.unique(np.geomspace(4, size // 2 + 4, 25).round().astype(int) - 3).tolist()
    changes = np.diff(windows, axis=1)  # differences flatten the slow drift that would otherwise dominate
    centred = windows - windows.mean(axis=1, keepdims=True)
    shapes = [3 * spatial_shape(signal.mT @ signal, 0.2) for signal in (centred, changes)]
    level = np.arcsinh(windows.mean(axis=1) / (centred.std(axis=1) + 1e-3 * abs(windows).mean(axis=1) + TINY))
    events = np.stack([_typical_event(window) for window in centred])
    live = varying(windows)
    by_channel = np.hstack([log_band_power(spectra(windows, size), edges), level[:, None], events])
    return joined((by_channel, live[:, None]), (np.stack(shapes, axis=1), both(live, 0)[:, None]))


def _typical_event(window: np.ndarray) -> np.ndarray:
    """(points, channels): the median waveform around the peaks that stand out most from their neighbourhood."""
    reach, step = max(1, len(window) // 14), max(1, len(window) // 200)
    scaled = window / (window.std(axis=0) + TINY)
    padded = np.pad(scaled, ((reach, reach), (0, 0)), mode="edge")
    centres = np.arange(len(window)) + reach
    sharpness = ((2 * padded[centres] - padded[centres - step] - padded[centres + step]) ** 2).sum(axis=1)
    peaks = local_peaks(sharpness, reach)[:EVENTS] if np.ptp(sharpness[1:-1]) else np.empty(0, int)
    spacing = np.linspace(-1, 1, POINTS)
    offsets = np.unique((reach * spacing * abs(spacing) ** 0.5).round().astype(int))
    event = np.median(padded[(peaks if len(peaks) else np.zeros(1, int))[:, None] + reach + offsets], axis=0)
    return np.arcsinh(event - np.median(event, axis=0)) / np.sqrt(window.shape[1])
