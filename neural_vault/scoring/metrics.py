"""Error rates of a matcher, from its genuine and impostor scores.

Scores are similarities unless `distance=True`, and a score equal to the threshold is accepted.
"""

import warnings
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput, NotEnoughData

USUAL_FMRS = (1e-2, 1e-3)


class InvertedScores(UserWarning):
    """Impostors clearly outscore genuine probes, so the scores are probably of the other polarity."""


def as_scores(values: ArrayLike, name: str) -> np.ndarray:
    """An array of real numbers with no NaN. Floats are not copied."""
    try:
        scores = np.asarray(values)
        if scores.dtype not in (np.float32, np.float64):
            scores = scores.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise BadInput(f"the {name} scores are not an array of numbers: {error}") from None
    if scores.size and np.isnan(scores.min()):
        raise BadInput(f"{np.isnan(scores).sum()} of the {name} scores are NaN; leave out failures to acquire")
    return scores


class Rates:
    """Both kinds of score as sorted similarities, from which any error rate is a binary search away."""

    def __init__(self, genuine: ArrayLike, impostor: ArrayLike, distance: bool = False) -> None:
        pair = as_scores(genuine, "genuine").ravel(), as_scores(impostor, "impostor").ravel()
        if not all(map(len, pair)):
            raise NotEnoughData(f"there are {len(pair[0])} genuine and {len(pair[1])} impostor scores; both are needed")
        self.sign = -1 if distance else 1
        self.genuine, self.impostor = (np.multiply(each, self.sign, dtype=np.result_type(*pair)) for each in pair)
        self.genuine.sort()
        self.impostor.sort()

    def at(self, threshold: Any, strictly: bool = False) -> tuple[Any, Any]:
        """(FMR, FNMR) when similarities from `threshold` up are accepted, or only those strictly above it."""
        rejected, refused = (
            each.searchsorted(threshold, "right" if strictly else "left") for each in (self.impostor, self.genuine)
        )
        return (len(self.impostor) - rejected) / len(self.impostor), refused / len(self.genuine)

    def above(self, score: Any) -> Any:
        """The lowest threshold that rejects `score`: the next score seen, since that survives being printed."""
        later = [each[each.searchsorted(score, "right") :][:1] for each in (self.genuine, self.impostor)]
        return min(np.concatenate(later), default=np.nextafter(score, np.inf))

    def equal_error(self) -> tuple[float, Any]:
        """The EER as a fraction, and the threshold whose two rates are nearest each other."""

        def crossed(score: Any) -> bool:
            fmr, fnmr = self.at(score)
            return bool(fmr < fnmr)

        ends = [(each, bisect_left(each, True, key=crossed)) for each in (self.genuine, self.impostor)]
        last = max(each[end - 1] for each, end in ends if end)
        (fmr, fnmr), (next_fmr, next_fnmr) = self.at(last), self.at(last, strictly=True)
        before, after = fmr - fnmr, next_fnmr - next_fmr
        return float(fmr + (next_fmr - fmr) * before / (before + after)), last if before <= after else self.above(last)

    def threshold(self, fmr: float) -> Any:
        """The lowest threshold that accepts at most the share `fmr` of these impostors."""
        allowed = int(fmr * len(self.impostor) + 1e-9)
        return self.above(self.impostor[-1 - allowed])

    def grid(self, points: int) -> np.ndarray:
        """Ascending thresholds that are dense where either rate is small, and include every score if there are few."""
        top, bottom = (np.geomspace(1, len(s), points).round().astype(int) for s in (self.impostor, self.genuine))
        return np.union1d(self.impostor[-top], self.genuine[bottom - 1])

    def auc(self) -> float:
        """The chance that a genuine score beats an impostor's, a tie counting half."""
        beaten = sum(self.impostor.searchsorted(self.genuine, side).mean() for side in ("left", "right"))
        return float(beaten / 2 / len(self.impostor))

    def warn_if_inverted(self, eer: float) -> None:
        chance = 1.5 / np.sqrt(min(len(self.genuine), len(self.impostor)))  # three standard errors of a coin's EER
        if eer > 0.5 + np.clip(chance, 0.1, 0.45):
            advice = "distances, pass" if self.sign == 1 else "similarities, leave out"
            message = f"the scores look inverted (EER {eer:.0%}): if they are {advice} distance=True"
            warnings.warn(message, InvertedScores, stacklevel=3)


def compute_eer(genuine: ArrayLike, impostor: ArrayLike, distance: bool = False) -> float:
    """The equal error rate in percent, on the linearly interpolated ROC. 50.0 if either array is empty."""
    try:
        rates = Rates(genuine, impostor, distance)
    except NotEnoughData:
        return 50.0
    eer, _ = rates.equal_error()
    rates.warn_if_inverted(eer)
    return 100 * eer


def compute_d_prime(genuine: ArrayLike, impostor: ArrayLike, distance: bool = False) -> float:
    """The gap between the two means, in pooled standard deviations. It is the same for either polarity."""
    pair = as_scores(genuine, "genuine"), as_scores(impostor, "impostor")
    if not all(each.size and np.isfinite(each).all() for each in pair):
        raise BadInput("d-prime needs genuine and impostor scores, all of them finite")
    gap = pair[0].mean(dtype=np.float64) - pair[1].mean(dtype=np.float64)
    return float(abs(gap) / (np.sqrt(np.mean([each.var(dtype=np.float64) for each in pair])) + 1e-9))


def compute_roc_from_scores(
    genuine: ArrayLike, impostor: ArrayLike, distance: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(fpr, tpr, thresholds) at every distinct score, after a first, infinite threshold that accepts nothing."""
    rates = Rates(genuine, impostor, distance)
    rates.warn_if_inverted(rates.equal_error()[0])
    thresholds = np.union1d(rates.genuine, rates.impostor)[::-1]
    fmr, fnmr = rates.at(thresholds)
    return np.r_[0.0, fmr], np.r_[0.0, 1 - fnmr], rates.sign * np.r_[np.inf, thresholds]


def summarise(
    genuine: ArrayLike, impostor: ArrayLike, distance: bool = False, fmrs: Sequence[float] = USUAL_FMRS
) -> dict[str, Any]:
    """The usual figures of a matcher. Thresholds are in the scores' own units; d-prime is None if one is infinite."""
    if not all(0 < fmr < 1 for fmr in fmrs):
        raise BadInput(f"an FMR is a fraction between 0 and 1, such as 0.001; got {list(fmrs)}")
    rates = Rates(genuine, impostor, distance)
    eer, threshold = rates.equal_error()
    rates.warn_if_inverted(eer)
    fmr_at_eer, fnmr_at_eer = rates.at(threshold)
    thresholds = {f"{fmr:g}": rates.threshold(fmr) for fmr in fmrs}
    finite = np.isfinite([rates.genuine[[0, -1]], rates.impostor[[0, -1]]]).all()
    return {
        "eer_percent": 100 * eer,
        "eer_threshold": float(rates.sign * threshold),
        "fmr_at_eer": float(fmr_at_eer),
        "fnmr_at_eer": float(fnmr_at_eer),
        "d_prime": compute_d_prime(rates.genuine, rates.impostor) if finite else None,
        "auc": rates.auc(),
        "fnmr_at_fmr": {fmr: float(rates.at(value)[1]) for fmr, value in thresholds.items()},
        "thresholds": {fmr: float(rates.sign * value) for fmr, value in thresholds.items()},
    }
