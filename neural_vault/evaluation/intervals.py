"""Resamples of a benchmark's test people, which all of its folds, methods and figures share."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from neural_vault.scoring.intervals import equal_errors, hidden_rate, interval
from neural_vault.scoring.metrics import USUAL_FMRS, Rates

CHUNK = 25  # resamples in memory at once
EDGES = 300  # thresholds taken from each kind of score


@dataclass(frozen=True)
class Comparisons:
    """Parallel arrays with an entry for each comparison made by one fold's model."""

    probe_people: np.ndarray  # indices into the sorted names of the whole cohort
    reference_people: np.ndarray
    probes: np.ndarray  # row of the trial's test samples
    draws: np.ndarray
    calibrated: np.ndarray  # NeuralVault's -log10(FMR)
    scores: dict[str, np.ndarray]  # each method's similarities

    @property
    def genuine(self) -> np.ndarray:
        return self.probe_people == self.reference_people


class Resampler:
    """The same resamples for every figure and method, so that differences between methods are paired.

    A person drawn k times weighs k in their genuine comparisons, and an impostor pair weighs the product of its two.
    """

    def __init__(self, folds: list[Comparisons], resamples: int, seed: int) -> None:
        self.folds, self.resamples, self.seed = folds, resamples, seed
        self.tested = np.unique(np.concatenate([fold.probe_people for fold in folds]))
        self.probes = sum(len(np.unique(fold.probes[fold.genuine])) for fold in folds)  # each once, not once a draw

    def weights(self) -> Iterator[np.ndarray]:
        """(people, up to CHUNK resamples): how often each person was drawn."""
        rng, count = np.random.default_rng(self.seed), len(self.tested)
        for done in range(0, self.resamples, CHUNK):
            weights = np.zeros((self.tested[-1] + 1, min(CHUNK, self.resamples - done)), np.float32)
            weights[self.tested] = rng.multinomial(count, np.full(count, 1 / count), weights.shape[1]).T
            yield weights

    def share(self, people: np.ndarray, hits: np.ndarray) -> list[float]:
        """The interval of the share of attempts that hit, given whose each attempt was."""
        size = self.tested[-1] + 1
        counts = np.stack([np.bincount(people, hits, size), np.bincount(people, minlength=size)])
        hit, made = np.hstack([counts @ weights for weights in self.weights()])
        low, high = interval(hit[made > 0] / made[made > 0], float(np.mean(hits)))
        hidden = hidden_rate(min(len(hits), self.probes))
        return [min(low, 1 - hidden), max(high, hidden)]

    def figures(self) -> dict[str, np.ndarray]:
        """For each method, (resamples, figures): EER in percent, d-prime, AUC, and FNMR at each of USUAL_FMRS."""
        by_fold = np.ma.masked_invalid([self._fold_figures(fold) for fold in self.folds])
        means = by_fold.mean(axis=0).filled(np.nan)  # a resample may leave a small fold without an impostor pair
        return dict(zip(self.folds[0].scores, means, strict=True))

    def _fold_figures(self, fold: Comparisons) -> np.ndarray:
        size = self.tested[-1] + 1
        pairs, pair = np.unique(fold.probe_people * size + fold.reference_people, return_inverse=True)
        probe, reference = np.divmod(pairs, size)
        tallies = [_tallies(scores, fold.genuine, pair, len(pairs)) for scores in fold.scores.values()]
        chunks = []
        for weights in self.weights():
            paired = (weights[probe] * np.where((probe == reference)[:, None], 1, weights[reference])).astype(float)
            chunks.append([_figures(genuine @ paired, impostor @ paired) for genuine, impostor in tallies])
        return np.concatenate(chunks, axis=1)


def _tallies(scores: np.ndarray, genuine: np.ndarray, pair: np.ndarray, pairs: int) -> list[csr_array]:
    """For genuine and for impostor scores, a (2 + bins, pairs of people) table: sum, sum of squares and histogram.

    A resample is then one product, and needs no sorting. Bins are finest in the tails, where errors are.
    """
    edges = Rates(scores[genuine], scores[~genuine]).grid(EDGES)
    bins = edges.searchsorted(scores, "left") + edges.searchsorted(scores, "right")  # odd: on an edge; even: between
    values = np.stack([scores, np.square(scores, dtype=float), np.ones(len(scores))])
    rows = np.stack([np.zeros_like(bins), np.ones_like(bins), bins + 2])
    shape = 2 * len(edges) + 3, pairs
    return [
        csr_array((values[:, kind].ravel(), (rows[:, kind].ravel(), np.tile(pair[kind], 3))), shape)
        for kind in (genuine, ~genuine)
    ]


def _figures(genuine: np.ndarray, impostor: np.ndarray) -> np.ndarray:
    """(resamples, figures) from weighted tallies; NaN where a kind of score has no weight."""
    with np.errstate(invalid="ignore", divide="ignore"):
        genuine, impostor = (tally / tally[2:].sum(axis=0) for tally in (genuine, impostor))
    fnmr, fmr = genuine[2:].cumsum(axis=0), 1 - impostor[2:].cumsum(axis=0)  # the first bin is always empty
    eer, column = equal_errors(fmr, fnmr), np.arange(fmr.shape[1])
    variance = np.maximum(genuine[1] - genuine[0] ** 2 + impostor[1] - impostor[0] ** 2, 0) / 2
    d_prime = np.abs(genuine[0] - impostor[0]) / (np.sqrt(variance) + 1e-9)
    auc = -np.trapezoid(1 - fnmr, fmr, axis=0)
    misses = [fnmr[np.argmax(fmr <= target + 1e-12, axis=0), column] for target in USUAL_FMRS]
    figures = np.stack([100 * eer, d_prime, np.minimum(auc, 1), *np.minimum(misses, 1)], axis=1)
    return np.where(np.isnan(eer)[:, None], np.nan, figures)
