"""A 95% interval for the EER of a list of comparisons, at a cost that hardly depends on how many there are."""

import numpy as np

from neural_vault.scoring.metrics import Rates

RESAMPLES = 1000
GROUPS = 500  # more people than this are resampled in random groups, which have the same total variance
GRID_POINTS = 150


def eer_interval(
    scores: np.ndarray, is_genuine: np.ndarray, people: np.ndarray | None = None, distance: bool = False
) -> tuple[float, float]:
    """(low, high) in percent, by resampling `people` ((2, n) numbers from 0: probe, reference) or else the scores.

    One person's scores rise and fall together, so an interval from resampling scores is usually too narrow.
    """
    rng = np.random.default_rng(0)
    rates = Rates(scores[is_genuine], scores[~is_genuine], distance)
    grid = rates.grid(GRID_POINTS)
    bins = grid.searchsorted(rates.sign * scores, "right")
    units = np.arange(len(scores))[None] if people is None else people
    groups = (rng.permutation(units.max() + 1) % GROUPS)[units]
    size = groups.max() + 1
    changes = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES) - 1.0

    def rejected(rows: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """(resamples, thresholds) share of these rows below each threshold, from none of them to all."""
        width = len(grid) + 1
        counts = sum(np.bincount(side[rows] * width + bins[rows], minlength=size * width) for side in sides)
        below = np.pad(np.reshape(counts, (size, width)).cumsum(axis=1), ((0, 0), (1, 0)))
        # A pair of people drawn a and b times counts a + b - 1 times: a * b to first order, with no table of pairs.
        drawn = below.sum(axis=0) / len(sides) + changes @ below
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.clip(drawn / np.where(drawn[:, -1:] > 0, drawn[:, -1:], np.nan), 0, 1)

    fnmr, fmr = rejected(is_genuine, groups[:1]), 1 - rejected(~is_genuine, groups)
    usable = ~np.isnan(fnmr + fmr)[:, 0]
    fnmr, gap = fnmr[usable], (fmr - fnmr)[usable]
    row, after = np.arange(len(gap)), (gap < 0).argmax(axis=1)
    step = gap[row, after - 1] / (gap[row, after - 1] - gap[row, after])
    low, high = np.quantile((1 - step) * fnmr[row, after - 1] + step * fnmr[row, after], [0.025, 0.975])
    # Resampling cannot produce an error that was never seen. This is the rate that so few scores could hide.
    unseen = 1 - 0.025 ** (1 / min(len(rates.genuine), len(rates.impostor)))
    eer, _ = rates.equal_error()
    return float(100 * min(low, eer)), float(100 * max(high, eer, unseen))
