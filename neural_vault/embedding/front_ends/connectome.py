"""Connectivity matrices: the matrix logarithm, which takes out what regions share only through others."""

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import TINY, matrix_log, upper, where_usable

POWER = 1.5  # weak correlations are mostly noise, and this shrinks them most
RIDGE = 0.1


def extract(matrices: np.ndarray, layout: Layout) -> np.ndarray:
    """Takes correlations or covariances; with no diagonal, any weights, such as Fisher's z or fibre counts."""
    matrices = (matrices + matrices.mT) / 2
    identity = np.eye(layout.width)
    diagonal = np.sqrt(np.maximum(np.einsum("ncc->nc", matrices), 0))
    diagonal[diagonal == 0] = 1
    links = matrices / diagonal[:, :, None] / diagonal[:, None, :] * (1 - identity)
    strongest = abs(links).max(axis=(1, 2))
    links /= np.maximum(strongest, 1)[:, None, None]
    return where_usable(strongest > TINY, upper(matrix_log(links * abs(links) ** (POWER - 1) + identity, RIDGE)))
