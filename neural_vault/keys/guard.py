"""Evidence, from newcomers who match existing members, that a model's calibration does not hold where it is used.

Each newcomer is compared with a few members, and is a hit if they score as about 1 stranger in 200 would. The
odds are a likelihood ratio of frequent hits against rare ones, summed over the times at which the trouble may have
begun. By Ville's inequality, while hits are rare the odds reach ALARM in under 1 store in ALARM, however large.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from neural_vault.errors import BadSample

if TYPE_CHECKING:
    from neural_vault.scoring.calibration import Calibration

PANEL = 12  # members that a newcomer is compared with, at most
REPEAT = 0.9999  # a cosine that only a member's own samples, enrolled again, reach
CHANCE = 0.005  # share of newcomers who are a hit, as the calibration promises
RARE = 0.02  # the same, allowing for a calibration that is off by two, and for poor readings under second names
FREQUENT = 0.3  # the same, when the calibration does not hold
ALARM = 100.0  # no two hits can reach this, but three among the first ten newcomers do
ONSET = 10  # the newcomer by whom half of all trouble is taken to have begun


@dataclass(frozen=True)
class Evidence:
    """What one store has seen of one model. It depends only on which newcomers were hits."""

    newcomers: int = 0
    hits: int = 0
    odds: float = 0.0

    def after(self, hit: bool) -> "Evidence":
        """The evidence with one more newcomer, who was compared with at least one member. An alarm is final."""
        if self.alarmed:
            return self
        prior = ONSET / ((self.newcomers + ONSET) * (self.newcomers + ONSET + 1))  # sums to 1 over all newcomers
        ratio = FREQUENT / RARE if hit else (1 - FREQUENT) / (1 - RARE)
        return Evidence(self.newcomers + 1, self.hits + hit, (self.odds + prior) * ratio)

    @property
    def alarmed(self) -> bool:
        return self.odds >= ALARM

    def require(self) -> None:
        """Raise BadSample once the evidence is in. Store it first, so that it outlives the refusal."""
        if self.alarmed:
            raise BadSample(
                f"{self.hits} of {self.newcomers} newcomers matched someone already enrolled, where about 1 in "
                f"{1 / CHANCE:.0f} should: the model's calibration does not hold for these people or this sensor. "
                "Calibrate it on a dozen people recorded here (neural-vault calibrate) and use the new model. "
                "The earlier enrolments need redoing with it, since other people may pass for them."
            )


def is_hit(calibration: "Calibration", cosines: Sequence[float], scores: Sequence[float]) -> bool:
    """Whether a newcomer is too like some members, given a cosine and a calibrated score for each one tried.

    A member whose record did not decode counts as cosine -1 and score 0. The closest members, up to a third of them,
    are left out if they are as close as genuine readings are, since they may be the same person under other names.
    """
    ranked = sorted(zip(map(float, cosines), map(float, scores), strict=True))
    if not ranked or ranked[-1][0] >= REPEAT:
        return False
    genuine = calibration.genuine()
    for _ in range(max(1, len(ranked) // 3)):
        if ranked[-1][0] >= genuine[len(genuine) // 10]:
            ranked.pop()
    # One match that is rare among this many tries, or two that are each rare in a single try.
    notable = [score for _, score in ranked if score >= -math.log10(CHANCE)]
    return len(notable) > 1 or any(score >= math.log10(len(scores) / CHANCE) for score in notable)
