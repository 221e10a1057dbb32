"""Prototypes: the mean direction of a person's embeddings."""

from collections.abc import Mapping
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


def _rows(values: Any, name: str, labels: ArrayLike | None = None) -> np.ndarray:
    try:
        rows = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be rows of numbers, all of one length") from error
    if rows.ndim != 2 or not rows.size or not np.isfinite(rows).all():
        raise BadInput(f"{name} must be a finite (n, d) array; these have shape {rows.shape}")
    if labels is not None and np.shape(labels) != (len(rows),):
        raise BadInput(f"{len(rows)} {name} need as many labels, but those have shape {np.shape(labels)}")
    return rows


def class_prototypes(embeddings: ArrayLike, labels: ArrayLike) -> np.ndarray:
    """Each person's mean embedding at unit length: one row a person, in sorted order of the labels."""
    return unit(group_sums(_rows(embeddings, "embeddings", labels), np.asarray(labels)))


def verify_similarity(
    embeddings: ArrayLike, labels: ArrayLike, prototypes: ArrayLike | Mapping[Any, ArrayLike]
) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and impostor cosine distances to `prototypes`: rows that follow the sorted labels, or a mapping.

    Make the prototypes from other samples: a probe that is part of its own reference flatters the result.
    """
    probes = _rows(embeddings, "embeddings", labels)
    people = np.array(list(prototypes)) if isinstance(prototypes, Mapping) else np.unique(labels)
    references = _rows([*prototypes.values()] if isinstance(prototypes, Mapping) else prototypes, "prototypes")
    if references.shape != (len(people), probes.shape[1]):
        raise BadInput(
            f"{len(people)} people of width {probes.shape[1]} do not fit prototypes of shape {references.shape}; "
            "if only some people probe, give the prototypes as {label: prototype}"
        )
    distances, genuine = 1 - unit(probes) @ unit(references).T, np.asarray(labels)[:, None] == people
    return distances[genuine], distances[~genuine]
