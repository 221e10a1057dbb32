"""How people's prototypes are spread, and the coordinates in which that spread is even."""

from dataclasses import dataclass

import numpy as np

from neural_vault.embedding.config import MAX_WIDTH
from neural_vault.embedding.vectors import unit

FOLDS = 5
NEGLIGIBLE = 1e-3  # an axis with less than this share of the average variance holds no identity
MAX_AXES_SIZE = 2**21  # values; keeps the model small and whitening quick at any width


@dataclass(frozen=True)
class Population:
    """A Gaussian with its own variance along each of `axes`, and the variance `floor` in all other directions.

    A floor of zero says that embeddings never leave the span of the axes.
    """

    mean: np.ndarray  # (width,)
    axes: np.ndarray  # (axes, width), orthonormal
    variances: np.ndarray  # (axes,)
    floor: float

    def __post_init__(self) -> None:
        shaped = self.axes.shape == (*self.variances.shape, *self.mean.shape) and self.mean.ndim == self.variances.ndim
        if not (shaped and (self.variances > 0).all() and 0 <= self.floor < np.inf and 1 <= self.rank <= MAX_WIDTH):
            raise ValueError("its population is not a Gaussian of a possible width")

    @classmethod
    def fit(cls, embeddings: np.ndarray, people: np.ndarray) -> "Population":
        """Variances come from people who did not choose the axes, so that they hold for newcomers."""
        from scipy.optimize import isotonic_regression

        rows, person = _prototype_like(embeddings, people)
        count, width = rows.shape
        mean = rows.mean(axis=0)
        basis = _span(rows - mean)
        if not len(basis):  # everyone is alike, so no direction is better than another
            return cls(mean.astype(np.float32), np.zeros((0, width), np.float32), np.zeros(0, np.float32), 1 / width)
        coordinates = (rows - mean) @ basis.T
        whole = len(basis) == width or len(basis) < 0.9 * (count - 1)  # more people would add no direction
        kept = len(basis) if whole else min((len(basis) + 1) // 2, MAX_AXES_SIZE // width)

        held_out = np.zeros(len(basis))
        for fold in np.unique(person % FOLDS):
            out = person % FOLDS == fold
            centred = coordinates - coordinates[~out].mean(axis=0)
            axes = np.linalg.eigh(centred[~out].T @ centred[~out])[1][:, ::-1]
            held_out += np.square(centred[out] @ axes).sum(axis=0) / count
        variances = isotonic_regression(held_out[:kept], increasing=False).x
        floor = 0.0 if whole else held_out[kept:].sum() / (width - kept)
        real = variances > max(floor, NEGLIGIBLE * held_out.sum() / width)
        mean, axes, variances = (array.astype(np.float32) for array in (mean, basis[:kept][real], variances[real]))
        return cls(mean, axes, variances, float(floor))

    @property
    def rank(self) -> int:
        """The number of whitened coordinates."""
        return len(self.mean) if self.floor else len(self.axes)

    @property
    def effective_dimension(self) -> float:
        """The width of an evenly spread population whose impostor cosines would vary as much."""
        rest = self.rank - len(self.axes)
        total = self.variances.sum() + rest * self.floor
        return float(total**2 / (np.square(self.variances).sum() + rest * self.floor**2))

    def whiten(self, vectors: np.ndarray, power: float = 0.5) -> np.ndarray:
        """(..., width) to (..., rank), centred, with each axis divided by its variance to this power."""
        centred = vectors - self.mean
        along = centred @ self.axes.T
        if not self.floor:
            return along * self.variances**-power
        rest = self.floor**-power
        return centred * rest + (along * (self.variances**-power - rest)) @ self.axes

    def colour(self, whitened: np.ndarray) -> np.ndarray:
        """The inverse of `whiten`."""
        if not self.floor:
            return self.mean + (whitened * self.variances**0.5) @ self.axes
        rest = self.floor**0.5
        return self.mean + whitened * rest + (whitened @ self.axes.T * (self.variances**0.5 - rest)) @ self.axes


def _prototype_like(embeddings: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows that vary as four-sample prototypes do, a bounded number from each person, and each row's person."""
    budget = 8192 if embeddings.shape[1] <= 1024 else 1024  # rows; bounds the eigenproblems
    _, person, counts = np.unique(people, return_inverse=True, return_counts=True)
    chosen = np.argsort(-counts, kind="stable")[: budget // 2]
    each = max(2, min(budget // len(chosen), 4 * int(np.median(counts[chosen]))))
    groups = []
    for number in chosen:
        own = embeddings[person == number].astype(float)
        # Halfway to the person's mean is half the noise, as in a mean of four.
        groups.append(own[np.linspace(0, len(own) - 1, min(each, len(own)), dtype=int)] + own.mean(axis=0))
    return unit(np.concatenate(groups)), np.repeat(np.arange(len(groups)), [len(group) for group in groups])


def _span(rows: np.ndarray) -> np.ndarray:
    """Orthonormal principal axes of centred rows, largest first, without those that only rounding fills."""
    wide = len(rows) < rows.shape[1]
    energies, vectors = np.linalg.eigh(rows @ rows.T if wide else rows.T @ rows)  # several times quicker than an SVD
    vectors = vectors.T[energies > 1e-12 * len(rows)][::-1]
    return unit(vectors @ rows) if wide else vectors
