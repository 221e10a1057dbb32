"""Connectivity matrices: the matrix logarithm, which takes out what regions share only through others."""

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import both, joined, matrix_log, upper

POWER = 1.5  # weak correlations are mostly noise, and this shrinks them most
RIDGE = 0.1


def extract(matrices: np.ndarray, layout: Layout) -> np.ndarray:
    """Takes correlations or covariances, whole or as a triangle; with no diagonal, any other weights."""
    triangular = ~(np.triu(matrices, 1).any(axis=(1, 2)) & np.tril(matrices, -1).any(axis=(1, 2)))
    identity = np.eye(layout.width)
    diagonal = np.sqrt(np.maximum(np.einsum("ncc->nc", matrices), 0))
    diagonal[diagonal == 0] = 1
    links = (matrices + matrices.mT) / np.where(triangular, 1, 2)[:, None, None] * (1 - identity)
    links /= diagonal[:, :, None] * diagonal[:, None, :]
    strongest = abs(links).max(axis=(1, 2))
    links /= np.maximum(strongest, 1)[:, None, None]
    logarithm = matrix_log(links * abs(links) ** (POWER - 1) + identity, RIDGE)
    return joined((upper(logarithm), both(links.any(axis=2))))
