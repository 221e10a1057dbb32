"""Choosing the largest code that still decodes the readings which the score comparison accepts.

The unit of account is a reading's information: -log2 of the chance that a random direction comes as close to the
prototype. A list of n candidates finds a message of k bits when that exceeds about k - log2(n).
"""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from neural_vault.keys.tree_code import TreeCode

if TYPE_CHECKING:
    from neural_vault.scoring.calibration import Calibration

MIN_BITS, MAX_BITS = 12, 96
HEAD_BITS, DIGIT_BITS = 10, 4


def choose_bits(calibration: "Calibration", count: float, fmr: float, rank: int) -> int:
    """The message length for a prototype of `count` windows, in `rank` whitened coordinates."""
    # The lowest threshold is that of a one-window probe. It and the spread of impostors are on Fisher's z.
    rates = np.array([0.5, 0.05, fmr])
    middle, high, threshold = np.arctanh(calibration.threshold(-np.log10(rates), count, 1).clip(-0.999999, 0.999999))
    spread = (high - middle) / NormalDist().inv_cdf(0.95)
    dimension = min(rank, 2.5 + 1 / max(spread, 1e-6) ** 2)

    # Where even the worst genuine readings lie far above the threshold, keep half of their information in reserve.
    # A short enrolment is a noisier one, and lowers them all.
    worst = max(0.0, float(np.quantile(calibration.genuine(), 0.01)))
    worst *= math.sqrt((worst + (1 - worst) / 4) / (worst + (1 - worst) / min(count, 4)))
    available = max(
        information(threshold - middle, dimension),
        information(math.atanh(min(worst, 0.999999)) - middle, dimension) / 2,
    )
    # Simulated: 97% of readings with just this information decode. Long codes lose some to the beam's pruning.
    bits = min(available + 6, 21 + (available - 15) / 1.4)
    return int(np.clip(bits, MIN_BITS, MAX_BITS))


def information(z: float, dimension: float) -> float:
    """-log2 of the share of a sphere on which Fisher's z of the cosine with a given point is at least `z`."""
    power = max(dimension - 1, 0.5)  # the density of z is proportional to cosh(z) ** -power
    steps = np.linspace(0, 30 / power + 8 / math.sqrt(power), 2000)

    def log_area(start: float) -> float:
        heights = -power * np.logaddexp(start + steps, -start - steps)
        return heights[0] + math.log(np.trapezoid(np.exp(heights - heights[0])))

    return 1 + (log_area(0) - log_area(max(z, 0))) / math.log(2)


def shape_code(bits: int, length: int) -> TreeCode:
    """A code of `length` coordinates for messages of `bits` bits.

    The decoder's beam holds every value of the first digit, so that one needs no chunk. The first pruning has the
    least evidence behind it, so the second digit gets a double share.
    """
    digits = [len(part) for part in np.array_split(range(bits - HEAD_BITS), math.ceil((bits - HEAD_BITS) / DIGIT_BITS))]
    shares = np.cumsum(digits) + DIGIT_BITS
    chunks = np.diff(np.rint(shares * length / shares[-1]).astype(int), prepend=0)
    return TreeCode((HEAD_BITS, *digits), (0, *chunks.tolist()))
