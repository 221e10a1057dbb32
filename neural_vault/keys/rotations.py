"""Uniformly random orthogonal matrices, in stacks of shape (blocks, size, size)."""

import numpy as np

from neural_vault.keys.expand import normals


def random_rotations(seed: bytes, blocks: int, size: int) -> np.ndarray:
    """Each uniform over all orthogonal matrices."""
    return _orthonormal(normals(seed, (blocks, size, size)))


def rotations_onto(sources: np.ndarray, targets: np.ndarray, seed: bytes) -> np.ndarray:
    """Each uniform among those that turn a row of `sources` to the direction of that row of `targets`.

    Anything less random, such as a reflection, would give the source away.
    """
    blocks, size = sources.shape
    frames = normals(seed, (2, blocks, size, size))
    frames[..., 0] = sources, targets
    start, end = _orthonormal(frames)
    return end @ start.swapaxes(1, 2)


def _orthonormal(matrices: np.ndarray) -> np.ndarray:
    """Gram-Schmidt on the columns. Fixing the signs makes the result uniform, and the same with any LAPACK."""
    q, r = np.linalg.qr(matrices)
    return q * np.copysign(1, np.diagonal(r, axis1=-2, axis2=-1))[..., None, :]
