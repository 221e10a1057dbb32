"""Choosing features and putting them on a common scale."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from neural_vault.embedding.vectors import group_means

SCALINGS = ("centred", "clipped", "standardised", "ranks")
MAX_RANKED = 256  # features; ranks triple their number
LEVELS = np.linspace(0.005, 0.995, 100)


def reliability(features: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The share of each feature's variance that lies between people: its intraclass correlation."""
    centred = features - features.mean(axis=0)
    means, counts = group_means(centred, people), np.bincount(people)
    squares = np.einsum("nf,nf->f", centred, centred) - np.einsum(
        "p,pf,pf->f", counts.astype(means.dtype), means, means
    )
    within = np.maximum(squares, 0) / max(1, len(people) - len(counts))
    between = np.maximum(means.var(axis=0) - within * np.mean(1 / counts), 0)
    return between / np.where(between > 0, between + within, 1)


@dataclass(frozen=True)
class Scaler:
    kept: np.ndarray  # the indices of the features in use
    centre: np.ndarray
    spread: np.ndarray
    clip: bool  # whether values are bent to stay within 2 spreads, so that an artefact has a bounded say
    knots: np.ndarray | None = None  # (3, kept, LEVELS): a feature's quantiles, their normal scores and their ranks

    @classmethod
    def fit(cls, chosen: np.ndarray, kept: np.ndarray, scaling: str) -> "Scaler":
        """Fit to the values of the `kept` features."""
        centre, spread = chosen.mean(axis=0, dtype=float), chosen.std(axis=0, dtype=float)
        spread = np.where(spread > 1e-7 * abs(centre), spread, np.inf)  # what never varied says nothing
        scaler = cls(kept, centre.astype(np.float32), spread.astype(np.float32), clip=scaling == "clipped")
        if scaling != "ranks":
            return scaler
        quantiles = np.quantile(scaler.scale(chosen), LEVELS, axis=0).T
        tied = quantiles[:, :, None] == quantiles[:, None, :]
        scores = [tied @ values / tied.sum(axis=2) for values in (np.vectorize(NormalDist().inv_cdf)(LEVELS), LEVELS)]
        return replace(scaler, knots=np.stack([quantiles, *scores]))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        chosen = features.take(self.kept, axis=1)
        return self.scale(np.where(np.isnan(chosen), self.centre, chosen))  # what is missing favours nobody

    def scale(self, chosen: np.ndarray) -> np.ndarray:
        """Standard scores. With ranks, three columns a feature, from which a linear map can bend its scale."""
        values = (chosen - self.centre) / self.spread
        if self.knots is None:
            return 2 * np.tanh(values / 2) if self.clip else values
        normal, rank = (
            np.column_stack([np.interp(*column) for column in zip(values.T, self.knots[0], scores, strict=True)])
            for scores in self.knots[1:]
        )
        return np.hstack([normal, 3.4 * (rank - 0.5), abs(normal)]).astype(values.dtype)
