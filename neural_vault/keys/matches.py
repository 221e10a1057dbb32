"""What a gallery answers. Each result is true only if someone was accepted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Verification:
    name: str
    score: float  # -log10(FMR)
    accepted: bool
    extrapolated: bool  # the score is higher than any rate that the calibration's own people could show

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Candidate(Verification):
    """A member's result in a search. `score` is still the plain 1:1 one, but `fpir_score` decides `accepted`."""

    fpir_score: float  # score - log10(people in the gallery)
    chance: float  # that a stranger's search would find so good a match


@dataclass(frozen=True)
class Identification:
    name: str | None  # the best candidate if accepted, else None: nobody
    candidates: list[Candidate]  # best first

    def __bool__(self) -> bool:
        return self.name is not None
