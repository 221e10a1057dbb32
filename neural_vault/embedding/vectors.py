"""Small operations on rows of vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit length. A zero vector has no direction, and is given the first axis."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    scaled = vectors / np.where(norms > 0, norms, 1)
    scaled[..., :1] += norms == 0
    return scaled


def group_sums(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The sum of the rows with each label, in sorted order of the labels."""
    order = np.argsort(groups, kind="stable")
    starts = np.unique(groups[order], return_index=True)[1]
    if vectors.size > 1000 * len(starts) > 0:  # reduceat walks down the columns, which is slow for large groups
        return np.array([vectors[rows].sum(axis=0) for rows in np.split(order, starts[1:])])
    return np.add.reduceat(vectors[order], starts)


def group_means(vectors: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return group_sums(vectors, groups) / np.unique(groups, return_counts=True)[1][:, None].astype(vectors.dtype)


def fill_gaps(features: np.ndarray) -> None:
    """Put each column's mean in place of its NaNs."""
    for column in np.flatnonzero(np.isnan(features.sum(axis=0))):
        missing = np.isnan(values := features[:, column])
        values[missing] = 0 if missing.all() else values[~missing].mean()
