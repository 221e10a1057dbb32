"""What a vault checks before it takes a model, and before it takes a person."""

import math
from numbers import Real
from typing import TYPE_CHECKING

from neural_vault.errors import BadInput, BadSample
from neural_vault.keys.guard import is_hit
from neural_vault.keys.record import MAX_FMR, MIN_FMR, Record, try_probe
from neural_vault.progress import log

if TYPE_CHECKING:
    from neural_vault.scoring.model import Model
    from neural_vault.scoring.prototypes import Prototype


def require_recovery(model: "Model", fmr: float, min_recovery: float) -> None:
    """Refuse a model and `fmr` that would lock too many people out, and warn of a promise that rests on little."""
    if not isinstance(fmr, Real) or not MIN_FMR <= fmr <= MAX_FMR:
        raise BadInput(f"fmr must be from {MIN_FMR:g} to {MAX_FMR:g}, not {fmr!r}")
    if not isinstance(min_recovery, Real) or not 0 <= min_recovery <= 1:
        raise BadInput(f"min_recovery must be from 0 to 1, not {min_recovery!r}")
    calibration = model.calibration

    def best(rate: float) -> float:
        return max(calibration.recovery(rate), calibration.recovery(rate, long_probe=True))

    if best(fmr) < min_recovery:
        looser = [10.0**-s for s in range(9, 1, -1) if 10.0**-s > fmr and best(10.0**-s) >= min_recovery]
        cures = [f"an fmr of {rate:g}, which gives {best(rate):.0%} but admits more impostors" for rate in looser[:1]]
        if model.config.latent_dim != "auto":
            cures.append('a model trained with latent_dim="auto"')
        cures.append("more people and sessions to train on")
        raise BadInput(
            f"at fmr {fmr:g}, held-out people got their key back {best(fmr):.0%} of the time even with a long probe, "
            f"and min_recovery is {min_recovery:.0%}. What would help: {'; '.join(cures)}. "
            "To accept this rate, lower min_recovery."
        )
    if fmr < 10**-calibration.reach:
        measured = 10**-calibration.reach
        log.info("An FMR of %g is extrapolated: this model's calibration measured down to %.0e.", fmr, measured)
    if calibration.protocol == "seen":
        log.warning("This model was calibrated on the people it was trained on, so the FMR does not cover strangers.")


def require_same_person(model: "Model", enrolled: "Prototype", new: "Prototype") -> None:
    """A good probe beside the wrong files would hand a person's keys to someone else, and lock that person out."""
    if model.calibration.score(enrolled.vector @ new.vector, enrolled.count, new.count) < -math.log10(MAX_FMR):
        raise BadSample(
            "the probe matches, but the new samples look like someone else's; "
            "if they are the right ones, authorise the refresh with the recovery code"
        )


def matches_members(members: list[Record], model: "Model", newcomer: "Prototype", store_key: bytes) -> bool:
    """Try a newcomer on members' records, as an impostor would, and say whether that is a hit for the guard."""
    matches = [try_probe(member, model, newcomer, store_key=store_key) for member in members]
    cosines = [match.cosine if match else -1.0 for match in matches]
    return is_hit(model.calibration, cosines, [match.score if match else 0.0 for match in matches])
