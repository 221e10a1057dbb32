"""Signal and matrix operations that several front ends use. NumPy alone, since `scipy.signal` is slow to import."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

TINY = 1e-30


def upper(matrices: np.ndarray, offset: int = 1) -> np.ndarray:
    """The entries on and above a diagonal of (..., c, c) matrices, row by row."""
    rows, columns = np.triu_indices(matrices.shape[-1], offset)
    return matrices[..., rows, columns]


def matrix_log(matrices: np.ndarray, ridge: float) -> np.ndarray:
    """The logarithm of symmetric matrices. The ridge keeps it finite where they are singular or indefinite."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * np.log(np.maximum(values, 0) + ridge)[..., None, :]) @ vectors.mT


def spatial_shape(covariances: np.ndarray, ridge: float) -> np.ndarray:
    """How channels vary together, whatever their overall power: the log of covariances of mean variance 1."""
    variances = np.einsum("...cc->...c", covariances)
    power = variances.sum(axis=-1) / (variances > 1e-12 * variances.max(axis=-1, keepdims=True)).sum(axis=-1).clip(1)
    return upper(matrix_log(covariances / (power[..., None, None] + TINY), ridge), 0)


def spectra(windows: np.ndarray, size: int) -> np.ndarray:
    """(n, time, channels) to the (n, bins, channels, frames) Fourier terms of Hann frames that overlap by 3/4."""
    frames = sliding_window_view(windows, size, axis=1)[:, :: max(1, size // 4)]
    taper = np.hanning(size)
    terms = np.fft.rfft((frames - frames.mean(axis=-1, keepdims=True)) * (taper / taper.sum()))
    return terms.transpose(0, 3, 2, 1)


def log_band_power(terms: np.ndarray, edges: Sequence[int]) -> np.ndarray:
    """(n, bands, channels) from `spectra`."""
    power = (terms.real**2 + terms.imag**2).mean(axis=-1)
    bands = np.stack([power[:, low:high].mean(axis=1) for low, high in pairwise(edges)], axis=1)
    return np.log(bands + 1e-12 * bands.max(axis=1, keepdims=True) + TINY)


def local_peaks(signal: np.ndarray, radius: int) -> np.ndarray:
    """The positions in a 1-d signal that nothing within `radius` exceeds, highest first."""
    candidates = 1 + np.flatnonzero((signal[1:-1] > signal[:-2]) & (signal[1:-1] >= signal[2:]))
    around = sliding_window_view(np.pad(signal, radius, mode="edge"), 2 * radius + 1)[candidates]
    peaks = candidates[signal[candidates] >= around.max(axis=1, initial=-np.inf)]
    return peaks[np.argsort(-signal[peaks], kind="stable")]


def varying(windows: np.ndarray) -> np.ndarray:
    """(n, channels): which channels are not flat."""
    return np.ptp(windows, axis=1) > 0


def both(live: np.ndarray, offset: int = 1) -> np.ndarray:
    """(n, channels) to the pairs, as `upper` orders them, whose two channels are live."""
    return upper(live[:, :, None] & live[:, None, :], offset)


def joined(*blocks: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(n, features) from blocks of values, each with a mask of those that exist. The rest are NaN.

    Any number in a flat channel's place would be something that strangers with the same fault have in common.
    """
    return np.hstack([np.where(exists, values, np.nan).reshape(len(values), -1) for values, exists in blocks])
