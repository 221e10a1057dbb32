"""Cosines to -log10(FMR), for any number of enrolment and probe windows.

Averaging windows removes noise, which widens the spread of impostor cosines. So thresholds are kept for a grid of
window counts, on Fisher's z. Counts that the held-out people can supply are measured; larger ones are the largest
measured, stretched as the between-person and within-person moments of the embeddings predict.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.scoring.held_out import MAX_REFERENCES, HeldOut, pooled_trials, rank_within
from neural_vault.scoring.metrics import Rates
from neural_vault.scoring.tail import LEVELS, fisher, fit_thresholds, from_level, reach_of, to_level

COUNTS = np.array([1, 2, 4, 8, 16, np.inf])
LONG_PROBE = 12  # windows: a minute of EEG or ECG
QUANTILES = np.linspace(0.0025, 0.9975, 200)


@dataclass(frozen=True)
class Calibration:
    thresholds: np.ndarray  # (COUNTS, COUNTS, LEVELS) of Fisher's z
    reach: float  # scores above this are extrapolated
    people: int
    protocol: str
    eer_percent: float
    long_probe: int  # windows
    genuine_cosines: np.ndarray  # (2, QUANTILES) for a probe of one window, and a long one
    genuine_scores: np.ndarray  # the same, calibrated

    def score(self, cosine: ArrayLike, enrolled: ArrayLike, probed: ArrayLike) -> np.ndarray:
        """-log10(FMR) of cosines between prototypes of `enrolled` and `probed` windows. Arguments broadcast."""
        return _look_up(self.thresholds, to_level, fisher(cosine), enrolled, probed)

    def threshold(self, score: ArrayLike, enrolled: ArrayLike, probed: ArrayLike) -> np.ndarray:
        """The cosine that reaches `score`."""
        return np.tanh(_look_up(self.thresholds, from_level, np.asarray(score, float), enrolled, probed))

    def genuine(self, long_probe: bool = False) -> np.ndarray:
        return self.genuine_cosines[int(long_probe)]

    def recovery(self, fmr: float, long_probe: bool = False) -> float:
        """The share of held-out genuine probes that were accepted at `fmr`."""
        return float(np.mean(self.genuine_scores[int(long_probe)] >= -np.log10(fmr)))

    @classmethod
    def fit(cls, folds: list[HeldOut], people: int, rng: np.random.Generator) -> "Calibration":
        """Fit on held-out embeddings of `people` different people."""
        thresholds, pairs = _fit_grid(folds, people, rng)
        eer, cosines, scores = [], [], []
        long = _longest_probe(folds, rng)
        for size in (1, long):
            genuine, impostor, enrolled = pooled_trials(folds, rng, size)
            eer.append(100 * Rates(genuine, impostor).equal_error()[0])
            cosines.append(np.quantile(genuine, QUANTILES))
            scores.append(np.quantile(_look_up(thresholds, to_level, fisher(genuine), enrolled, size), QUANTILES))
        protocol = "unseen" if folds[0].probing is None else "seen"
        return cls(thresholds, reach_of(pairs), people, protocol, eer[0], long, np.array(cosines), np.array(scores))


def _look_up(
    grid: np.ndarray,
    convert: Callable[[np.ndarray, np.ndarray], np.ndarray],
    values: np.ndarray,
    enrolled: ArrayLike,
    probed: ArrayLike,
) -> np.ndarray:
    """Convert values by the thresholds for their counts, which are linear in 1 / count between grid points."""

    def between(table: np.ndarray, count: float) -> np.ndarray:
        place = np.interp(-1 / count, -1 / COUNTS, np.arange(len(COUNTS)))
        low = min(int(place), len(COUNTS) - 2)
        return table[low] + (place - low) * (table[low + 1] - table[low])

    if np.ndim(enrolled) == np.ndim(probed) == 0:
        return convert(values, between(between(grid, enrolled), probed))  # type: ignore[arg-type]
    (firsts, i), (seconds, j) = (np.unique(counts, return_inverse=True) for counts in (enrolled, probed))
    values, pair = np.broadcast_arrays(values, i * len(seconds) + j)
    order = np.argsort(pair, axis=None, kind="stable")
    pairs, starts = np.unique(pair.ravel()[order], return_index=True)
    flat, result = values.ravel(), np.empty(values.size)
    for number, rows in zip(pairs, np.split(order, starts[1:]), strict=False):
        first, second = divmod(number, len(seconds))
        result[rows] = convert(flat[rows], between(between(grid, firsts[first]), seconds[second]))
    return result.reshape(values.shape)


def _longest_probe(folds: list[HeldOut], rng: np.random.Generator) -> int:
    """The longest probe, up to LONG_PROBE, that still leaves a fair number of genuine trials."""
    wanted = min(10, sum(len(fold.trial(rng)[0]) for fold in folds) / LONG_PROBE)
    sizes = (size for size in (LONG_PROBE, 8, 4, 2) if sum(len(f.trial(rng, size)[0]) for f in folds) >= 2 * wanted)
    return next(sizes, 1)


def _unseen_rows(fold: HeldOut) -> np.ndarray:
    return np.arange(len(fold.embeddings)) if fold.probing is None else np.flatnonzero(fold.probing)


def _impostors(fold: HeldOut, enrolled: int, probed: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    """Impostor cosines between prototypes of these sizes, and how many independent ones they are worth.

    That is the number of pairs of people; but in a closed group, where no other pair exists, each probe is evidence.
    """
    rows = _unseen_rows(fold)
    references, names = fold.prototypes(rows if fold.probing is None else np.flatnonzero(~fold.probing), enrolled, rng)
    references, names = references[:MAX_REFERENCES], names[:MAX_REFERENCES]
    probes, owners = fold.prototypes(rows, probed, rng)
    cosines = (probes @ references.T)[owners[:, None] != names]
    if fold.probing is not None:
        return cosines, len(probes) * (len(set(names)) - 1) // 2
    both = len(np.intersect1d(names, owners))
    return cosines, len(set(names)) * len(set(owners)) - both * (both + 1) // 2


def _fit_grid(folds: list[HeldOut], people: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Thresholds for every pair of COUNTS, and the pairs of people that single windows were measured on."""
    spread = _spread_model(folds, rng)

    def supplies(count: float) -> bool:
        sizes = [np.bincount(fold.labels.people[_unseen_rows(fold)]) for fold in folds]
        enough = np.mean([(size >= count).sum() for size in sizes])
        return bool(enough >= min(30, 0.7 * np.mean([(size > 0).sum() for size in sizes])))

    largest = max(int(count) for count in COUNTS if count == 1 or supplies(count))
    most = people * (people - 1) / 2 if folds[0].probing is None else np.inf  # rounds of folds repeat pairs
    measured, pairs = {}, {}
    for small, large in combinations_with_replacement([int(count) for count in COUNTS if count <= largest], 2):
        drawn = [_impostors(fold, large, small, rng) for fold in folds]
        scores = fisher(np.concatenate([cosines for cosines, _ in drawn]))
        pairs[small, large] = min(sum(count for _, count in drawn), most)
        measured[small, large] = fit_thresholds(scores, max(1, pairs[small, large]))

    grid = np.empty((len(COUNTS), len(COUNTS), len(LEVELS)))
    for i, j in combinations_with_replacement(range(len(COUNTS)), 2):
        base = int(min(COUNTS[i], largest)), int(min(COUNTS[j], largest))
        (old_mean, old_sd), (mean, sd) = spread(*base), spread(COUNTS[i], COUNTS[j])
        grid[i, j] = grid[j, i] = mean + (measured[base] - old_mean) * max(1, sd / old_sd)
    # Copies of one sample count as many and average like one, so more windows may never lower a threshold.
    return np.maximum.accumulate(np.maximum.accumulate(grid, axis=0), axis=1), pairs[1, 1]


def _spread_model(folds: list[HeldOut], rng: np.random.Generator) -> Callable[[float, float], tuple[float, float]]:
    """The mean and standard deviation of impostor z, as a function of the two window counts.

    A product of two comparisons that share no window keeps only what is due to the people; one that shares a window
    keeps that window's noise too. A prototype of n windows has 1 / n of the noise.
    """
    moments = []
    for fold in folds * 4:
        people = fold.labels.people
        place = rank_within(people, rng.random(len(people)))
        twice = np.unique(people[place == 1])[:MAX_REFERENCES]
        order = np.argsort(people, kind="stable")
        first, second = (fold.embeddings[order[(place[order] == n) & np.isin(people[order], twice)]] for n in (0, 1))
        if len(twice) > 1:
            others = ~np.eye(len(twice), dtype=bool)
            a, b, mixed = (first @ first.T)[others], (second @ second.T)[others], first @ second.T
            products = [a * b, (a + b) / 2 * mixed[others], (a * a + b * b) / 2]
            moments.append([mixed.diagonal().mean(), (a + b).mean() / 2, *map(np.mean, products)])
    own, offset, no_noise, one_noise, two_noises = np.mean(moments, axis=0, dtype=float)

    def spread(enrolled: float, probed: float) -> tuple[float, float]:
        p, q = 1 / enrolled, 1 / probed
        energy = np.prod([max(own, 0.01) * (1 - noise) + noise for noise in (p, q)])
        square = ((1 - p) * (1 - q) * no_noise + (p + q - 2 * p * q) * one_noise + p * q * two_noises) / energy
        mean = np.clip(offset / np.sqrt(energy), -0.9, 0.9)
        variance = np.clip(square - mean**2, 1e-12, 0.5)
        return float(np.arctanh(mean)), float(np.sqrt(variance / (1 - variance)) / (1 - mean**2))

    return spread
