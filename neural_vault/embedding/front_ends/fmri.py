"""Region time series: the matrix logarithm of their correlations, scaled to a unit diagonal."""

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import TINY, both, joined, upper, varying

RIDGE = 0.05


def extract(windows: np.ndarray, layout: Layout) -> np.ndarray:
    live = varying(windows)

    def unit_columns(matrices: np.ndarray) -> np.ndarray:
        return matrices * live[:, None] / (np.linalg.norm(matrices, axis=1, keepdims=True) + TINY)

    # log(I + correlation / RIDGE) = root' root. The SVD is far cheaper than an eigensolver when volumes are few.
    centred = unit_columns(windows - windows.mean(axis=1, keepdims=True))
    _, values, axes = np.linalg.svd(centred, full_matrices=False)
    root = unit_columns(np.sqrt(np.log1p(values**2 / RIDGE))[:, :, None] * axes)
    return joined((upper(root.mT @ root), both(live)))
