"""95% intervals by resampling."""

import numpy as np

from neural_vault.scoring.metrics import Rates

RESAMPLES = 1000
GROUPS = 500  # more people than this are resampled in random groups, which have the same total variance
GRID_POINTS = 150


def interval(resampled: np.ndarray, measured: float) -> list[float]:
    """The central 95% of the resampled figures, stretched if need be to hold the measured one."""
    low, high = np.nanquantile(resampled, [0.025, 0.975]).tolist()
    return [min(low, measured), max(high, measured)]


def hidden_rate(attempts: int) -> float:
    """The rate at which an event could happen and yet go unseen in so few attempts. Resampling cannot show it."""
    return 1 - 0.025 ** (1 / attempts)


def equal_errors(fmr: np.ndarray, fnmr: np.ndarray) -> np.ndarray:
    """Each resample's EER from (rising thresholds, resamples) rates, or NaN where they are."""
    gap, column = fmr - fnmr, np.arange(fmr.shape[1])
    crossed = np.argmax(gap < 0, axis=0)
    before, after = gap[crossed - 1, column], -gap[crossed, column]
    return np.maximum((fmr[crossed - 1, column] * after + fmr[crossed, column] * before) / (before + after), 0)


def eer_interval(
    scores: np.ndarray,
    is_genuine: np.ndarray,
    people: np.ndarray | None = None,
    distance: bool = False,
    probes: int | None = None,
) -> tuple[float, float]:
    """(low, high) in percent, by resampling `people` ((2, n) numbers from 0: probe, reference) or else the scores.

    One person's scores rise and fall together, so an interval from resampling scores is usually too narrow.
    `probes` is the number of different probes behind the genuine scores, if some were scored more than once.
    The cost hardly depends on the number of scores.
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
    low, high = interval(equal_errors(fmr.T, fnmr.T), rates.equal_error()[0])
    return 100 * low, 100 * max(high, hidden_rate(min(probes or len(rates.genuine), len(rates.impostor))))
