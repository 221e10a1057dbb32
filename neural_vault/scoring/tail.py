"""Raw scores of any matcher to -log10(FMR), from a sample of its impostor scores."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.scoring.metrics import as_scores

# The calibrated scores at which a threshold is kept. Beyond the last, the final slope continues.
LEVELS = np.concatenate([[0, 0.005, 0.02], np.arange(0.05, 0.5, 0.05), np.arange(0.5, 7.01, 0.125), [8]])
EVENTS = 10  # false matches that must be expected in a sample before it shows a rate
TAIL_EVENTS = 200  # the tail is fitted to this many independent top scores, or else to the top 5%
# A Gaussian tail lets in too many look-alikes, and an exponential one refuses too many genuine probes.
GAUSSIAN_SHARE = 1 / 3
CAUTION = 0.6  # standard errors added to the scale of the tail, since a few dozen people may hold no look-alikes


def fisher(cosine: ArrayLike) -> np.ndarray:
    """Fisher's z, on which the tail of impostor cosines has a simple shape."""
    return np.arctanh(np.clip(np.asarray(cosine, float), -1 + 1e-7, 1 - 1e-7))


def _tail(start: float, rates: np.ndarray) -> np.ndarray:
    """How far above the threshold for `start` those for lower rates lie, in units of the mean excess over it."""
    normal, rates = NormalDist(), np.minimum(rates, start)
    edge = normal.inv_cdf(start)
    gaussian = (edge - np.array([normal.inv_cdf(rate) for rate in rates])) / (normal.pdf(edge) / start + edge)
    return GAUSSIAN_SHARE * gaussian + (1 - GAUSSIAN_SHARE) * np.log(start / rates)


def fit_thresholds(impostor: np.ndarray, independent: float) -> np.ndarray:
    """The threshold for each of LEVELS, from scores that are worth `independent` independent ones.

    Quantiles serve while they rest on many scores, each moved one standard error to the safe side. Above them the
    tail has a fixed shape, which is far steadier with few people than a fitted one, and a scale from the top scores,
    widened by how few those are.
    """
    ordered = np.sort(impostor)
    start = min(0.05, TAIL_EVENTS / independent)
    top = ordered[-max(5, round(start * len(ordered))) - 1 :]
    excess = top[top > top[0]] - top[0]
    slope = excess.mean() if len(excess) else ordered.std() or 1.0  # scores capped at a maximum have no excess
    slope *= 1 + CAUTION / np.sqrt(start * independent) + 1 / (start * independent)

    rates = np.maximum(10.0**-LEVELS, start)
    rates = np.maximum(rates - np.sqrt(rates * (1 - rates) / independent), rates / 2)
    refused = np.ceil((1 - rates) * len(ordered)).astype(int)
    refused = np.searchsorted(ordered, ordered[refused - 1], side="right") * (refused > 0)  # with all that they tie
    thresholds = np.append(ordered, ordered[-1] + slope)[refused] + slope * _tail(start, 10.0**-LEVELS)
    return thresholds - np.arange(len(LEVELS))[::-1] * 1e-12 * (slope + abs(thresholds).max())  # strictly rising


def _interpolate(x: ArrayLike, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    slope = (values[-1] - values[-2]) / (known[-1] - known[-2])
    return np.interp(x, known, values) + slope * np.maximum(np.subtract(x, known[-1]), 0)  # type: ignore[arg-type]


def to_level(raw: ArrayLike, thresholds: np.ndarray) -> np.ndarray:
    return _interpolate(raw, thresholds, LEVELS)


def from_level(level: ArrayLike, thresholds: np.ndarray) -> np.ndarray:
    return _interpolate(level, LEVELS, thresholds)


def reach_of(pairs: float) -> float:
    """The highest score whose rate this many impostor pairs can show."""
    return max(0.0, float(np.log10(pairs / EVENTS)))


@dataclass(frozen=True)
class Calibrator:
    """A monotone map from one matcher's scores to -log10(FMR). Results above `reach` are extrapolated."""

    thresholds: np.ndarray
    reach: float
    distance: bool

    @classmethod
    def fit(cls, impostor: ArrayLike, distance: bool = False) -> "Calibrator":
        """Fit on impostor scores of people whom the matcher was not trained on."""
        scores = _similarities(impostor, distance).ravel()
        if len(scores) < 5 * EVENTS:
            raise NotEnoughData(f"calibration needs at least {5 * EVENTS} impostor scores, not {len(scores)}")
        if not np.isfinite(scores).all():
            raise BadInput("impostor scores must be finite")
        # Pairs share people, so the top scores come in clusters: count four as one.
        return cls(fit_thresholds(scores, len(scores) / 4), reach_of(len(scores)), distance)

    def score(self, raw: ArrayLike) -> np.ndarray:
        return to_level(_similarities(raw, self.distance), self.thresholds)

    def threshold(self, score: ArrayLike) -> np.ndarray:
        """The raw score that reaches this calibrated one."""
        return from_level(score, self.thresholds) * (-1 if self.distance else 1)


def _similarities(raw: ArrayLike, distance: bool) -> np.ndarray:
    scores = as_scores(raw, "raw").astype(float)
    return -scores if distance else scores
