"""How people's prototypes spread over the sphere."""

from dataclasses import dataclass

import numpy as np

from neural_vault.scoring.prototypes import class_prototypes


@dataclass(frozen=True)
class Population:
    mean: np.ndarray  # (d,)
    axes: np.ndarray  # (d, r), orthonormal
    variances: np.ndarray  # (r,)
    rest: float  # the variance in each remaining direction

    @classmethod
    def fit(cls, embeddings: np.ndarray, people: np.ndarray) -> "Population":
        """From the unit embeddings of the training windows, and their people as integers."""
        prototypes = class_prototypes(embeddings, people)
        mean = prototypes.mean(axis=0)
        _, values, axes = np.linalg.svd(prototypes - mean, full_matrices=False)
        rest = 0.2 / len(mean)
        return cls(mean, axes[:128].T.astype(np.float32), 0.8 * values[:128] ** 2 / len(prototypes) + rest, rest)
