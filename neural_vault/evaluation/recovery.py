"""Keys that really come back: the records that a vault would hold, made and tried in memory."""

from dataclasses import dataclass, field
from itertools import chain
from math import ceil

import numpy as np

from neural_vault.errors import BadSample
from neural_vault.evaluation.key_metrics import raw_key_to_bitarray
from neural_vault.evaluation.methods import derived_keys
from neural_vault.evaluation.protocols import Draw, Trial
from neural_vault.evaluation.rows import at_most
from neural_vault.keys.record import make, try_probe
from neural_vault.keys.root import key_for
from neural_vault.scoring.prototypes import Prototype

GENUINE_TRIES, IMPOSTOR_TRIES = 1600, 400  # in a whole benchmark
WIDE = 256  # above this width a try is slow, and there are a quarter as many
MAX_KEYS = 100  # people of one fold whose keys are compared for entropy and balance


@dataclass
class Recovery:
    """The tries of one fold."""

    people: list[str] = field(default_factory=list)  # for each genuine try: whose it was,
    recovered: list[bool] = field(default_factory=list)  # whether the enrolled key came back,
    derived: list[bool] = field(default_factory=list)  # and whether derive_key alone would have given it
    admitted: list[bool] = field(default_factory=list)  # for each impostor's try, whether it got the key
    impostor_pairs: int = 0  # of which the highest-scoring were tried
    enrolled: list[bool] = field(default_factory=list)  # for each enrolment, whether the model accepted it
    keys: list[np.ndarray] = field(default_factory=list, repr=False)  # as bits, one for each person

    @classmethod
    def measure(cls, trial: Trial, share: float, rng: np.random.Generator) -> "Recovery":
        """Spend `share` of the tries on as few draws as can use them, since each draw means new records."""
        share /= 4 if trial.model.latent_dim > WIDE else 1
        draws = trial.draws[: ceil(share * GENUINE_TRIES / np.sum(trial.draws[0].owners >= 0))]
        recovery = cls()
        for draw in draws:
            recovery._try(trial, draw, share / len(draws), rng)
        return recovery

    def _try(self, trial: Trial, draw: Draw, share: float, rng: np.random.Generator) -> None:
        prototypes = trial.prototypes(draw)
        scores = trial.model.calibration.score(trial.embeddings[draw.probes] @ prototypes.vector.T, prototypes.count, 1)
        probes = at_most(np.flatnonzero(draw.owners >= 0), ceil(share * GENUINE_TRIES), rng)
        others = np.argwhere(~draw.genuine)
        closest = others[np.argsort(-scores[~draw.genuine])[: ceil(share * IMPOSTOR_TRIES)]]
        self.impostor_pairs += len(others)
        compared = range(min(len(draw.people), MAX_KEYS) if draw is trial.draws[0] else 0)
        for person in sorted({*chain(draw.owners[probes], closest[:, 1], compared)}):
            own = trial.embeddings[draw.probes[probes[draw.owners[probes] == person]]]
            impostors = trial.embeddings[draw.probes[closest[closest[:, 1] == person, 0]]]
            key, opened = _enroll_and_try(trial, draw.enrollments[person], np.concatenate([own, impostors]))
            self.enrolled.append(key is not None)
            self.people += [draw.people[person]] * len(own)
            self.recovered += opened[: len(own)]
            self.admitted += opened[len(own) :]
            reference, *derived = derived_keys(np.vstack([prototypes.vector[person], own]))
            self.derived += [np.array_equal(bits, reference) for bits in derived]
            if key is not None and person in compared:
                self.keys.append(raw_key_to_bitarray(key))


def _enroll_and_try(trial: Trial, rows: np.ndarray, probes: np.ndarray) -> tuple[bytes | None, list[bool]]:
    """The key of these enrolment samples, and which of the embeddings get it. Someone refused has no key."""
    model = trial.model
    try:
        record, root = make(model, model.enrollment(trial.test.samples[rows]), model.config.fmr)
    except BadSample:
        return None, [False] * len(probes)
    matches = (try_probe(record, model, Prototype(probe, 1.0)) for probe in probes)
    return key_for(root), [match is not None and match.accepted and match.root == root for match in matches]
