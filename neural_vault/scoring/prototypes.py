"""Prototypes: the mean direction of a person's embeddings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.embedding.vectors import group_sums, unit
from neural_vault.errors import BadInput


@dataclass(frozen=True)
class Prototype:
    """One prototype, or a stack of them."""

    vector: np.ndarray = field(repr=False)  # (d,) or (n, d), unit length
    count: Any  # a float or (n,): the windows behind it, on which its impostor scores depend

    def __getitem__(self, row: int) -> "Prototype":
        return Prototype(self.vector[row], float(self.count[row]))


def class_prototypes(embeddings: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Each person's mean embedding at unit length: one row a person, in sorted order of the labels."""
    vectors, people = np.asarray(embeddings, float), np.asarray(labels)
    if vectors.ndim != 2 or not len(vectors) or people.shape != (len(vectors),):
        raise BadInput(f"expected (n, d) embeddings and n labels, not shapes {vectors.shape} and {people.shape}")
    return unit(group_sums(vectors, people))


def verify_similarity(embeddings: ArrayLike, labels: ArrayLike, prototypes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and impostor cosine distances to `prototypes`, whose rows follow the sorted labels.

    Make the prototypes from other samples: a probe that is part of its own reference flatters the result.
    """
    people, index = np.unique(labels, return_inverse=True)
    references = np.asarray(prototypes, float)
    if len(references) != len(people):
        raise BadInput(f"there are {len(references)} prototypes for {len(people)} people")
    distances = 1 - unit(np.asarray(embeddings, float)) @ unit(references).T
    genuine = index[:, None] == np.arange(len(people))
    return distances[genuine], distances[~genuine]
