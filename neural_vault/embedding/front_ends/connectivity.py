import numpy as np


def from_matrices(matrices, layout):
    values, vectors = np.linalg.eigh(matrices)
    log = (vectors * np.log(np.maximum(values, 0) + 0.3)[:, None]) @ vectors.mT
    return log[(slice(None), *np.triu_indices(layout.width, 1))]


def from_series(series, layout):
    series = series - series.mean(1, keepdims=True)
    series = series / (np.linalg.norm(series, axis=1, keepdims=True) + 1e-12)
    return from_matrices(series.mT @ series, layout)
