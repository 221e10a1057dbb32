"""Choosing the largest code that still decodes the readings which the score comparison accepts.

The unit of account is a reading's information: -log2 of the chance that a random direction comes as close to the
prototype. A list of n candidates finds a message of k bits when that exceeds about k - log2(n).
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from neural_vault.keys.tree_code import MAX_DIGIT_BITS, TreeCode
from neural_vault.scoring.held_out import SHOTS

if TYPE_CHECKING:
    from neural_vault.scoring.calibration import Calibration

MIN_BITS, MAX_BITS = 12, 40  # past this, information buys more strength as dither than as bits
PLAIN_BITS = 11  # all information goes into the message until it is this much longer than -log2(fmr)
# Simulated: 97% of readings with k - 6 bits of information decode, up to k = 21. Each further bit of the message
# needs this many, because the beam sometimes drops the right prefix.
BEAM_LOSS = 1.5
MAX_DITHER = 8
DIGIT_BITS = 4  # small digits prune often, and so decode quickly
MIN_CHUNK = 6  # coordinates, on average; shorter chunks give many messages the same codeword


def choose_size(calibration: "Calibration", count: float, fmr: float, dimension: float) -> tuple[int, float]:
    """The bits of the message and the dither's standard deviation, for a prototype of `count` windows.

    Information to spare is spent mostly on dither. An attacker's gain from knowing the population better, or from a
    second record, falls with the square of the prototype's share of the variance; a reading's only in proportion.
    """
    available = _available(calibration, count, fmr, dimension)
    most = min(available + 6, 21 + (available - 15) / BEAM_LOSS)
    plain = PLAIN_BITS - math.log2(min(fmr, 1e-4))
    bits = int(np.clip(min(most, plain + (most - plain) / 4), MIN_BITS, MAX_BITS))
    needed = max(bits - 6, 15 + (bits - 21) * BEAM_LOSS)
    # Information fixes a squared cosine, which dither lowers by the prototype's share of the variance.
    squares = [1 - 4 ** (-each / dimension) for each in (available, needed)]
    return bits, math.sqrt(np.clip(squares[0] / squares[1] - 1, 0, MAX_DITHER**2))


def _available(calibration: "Calibration", count: float, fmr: float, dimension: float) -> float:
    """The information of the weakest reading that has to decode."""
    # A one-window probe has the lowest threshold.
    impostor, threshold = calibration.threshold(-np.log10([0.5, fmr]), count, 1)
    # A short enrolment is a noisier one, and lowers every genuine cosine.
    worst = max(0.0, float(np.quantile(calibration.genuine(), 0.01)))
    worst *= math.sqrt((worst + (1 - worst) / SHOTS) / (worst + (1 - worst) / min(count, SHOTS)))
    at_threshold, at_worst = (information((c - impostor) / (1 - impostor), dimension) for c in (threshold, worst))
    # Where even the worst genuine readings lie far above the threshold, use half of their information. The rest is
    # in reserve for another day and a changed body.
    return max(at_threshold, at_worst / 2)


def information(cosine: float, dimension: float) -> float:
    """-log2 of the share of a sphere whose cosine with a given point is at least this; 1 for a negative cosine."""
    z = math.atanh(min(max(cosine, 0), 1 - 1e-9))
    power = max(dimension - 1, 0.5)  # the density of z is proportional to cosh(z) ** -power
    steps = np.linspace(0, 30 / power + 8 / math.sqrt(power), 2000)

    def log_area(start: float) -> float:
        heights = -power * np.logaddexp(start + steps, -start - steps)
        return heights[0] + math.log(np.trapezoid(np.exp(heights - heights[0])))

    return 1 + (log_area(0) - log_area(z)) / math.log(2)


def shape_code(bits: int, length: int) -> TreeCode:
    """A code of `length` coordinates for messages of `bits` bits, or of as many as so few can tell apart.

    The decoder's beam holds every value of the first digit, so that one needs no chunk. The first pruning has the
    least evidence behind it, so the second digit gets a larger share.
    """
    most_chunks = max(1, length // MIN_CHUNK)
    bits = min(bits, MAX_DIGIT_BITS * (1 + most_chunks), 9 * length)
    head = min(MAX_DIGIT_BITS, bits // 2)
    count = min(math.ceil((bits - head) / DIGIT_BITS), most_chunks)
    digits = [len(part) for part in np.array_split(range(bits - head), count)]
    shares = np.cumsum(digits) + DIGIT_BITS
    chunks = np.diff(np.rint(shares * length / shares[-1]).astype(int), prepend=0)
    return TreeCode((head, *digits), (0, *chunks.tolist()))
