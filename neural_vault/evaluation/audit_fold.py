"""One fold of the audit: records of unseen people, opened as the product would and searched as an attacker would."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from neural_vault.embedding.vectors import group_sums, unit
from neural_vault.errors import BadSample
from neural_vault.evaluation.audit_search import Target, joint_work, likelihood_work, sample_work
from neural_vault.evaluation.protocols import Trial, acquire, at_most
from neural_vault.keys.record import Record, make, try_probe
from neural_vault.keys.sketch import PROBE_WHITENING, Sketch
from neural_vault.scoring.population import Population
from neural_vault.scoring.prototypes import Prototype

MAX_PEOPLE, MAX_TRIES = 150, 300  # of one fold, and for tries at one fmr; both shrink above a width of 1,000
STRATUM_TRIES = 25
GROUPS = 4  # the people of each are searched with a population fitted on all the rest
LINK_VALUES = 4096  # rotation entries that two stored sketches are compared on


@dataclass
class Rates:
    """Tries at one fmr. Impostors' successes are estimates for all `impostor_pairs`, and so need not be whole."""

    recovered: list[bool] = field(default_factory=list)
    scored: list[bool] = field(default_factory=list)  # whether the score alone would accept the same genuine tries
    bits: list[int] = field(default_factory=list)
    impostor_pairs: int = 0
    people_pairs: int = 0
    admitted: float = 0
    decoded: float = 0  # with the score comparison off


@dataclass
class Searches:
    """Bits of work for each record, and for each pair of a first and a second record the scores that link them."""

    work: dict[str, list[float]] = field(default_factory=dict)
    links: dict[str, list[float]] = field(default_factory=dict)
    mated: list[bool] = field(default_factory=list)
    known_people: list[int] = field(default_factory=list)  # for each fold,
    known_unseen: list[int] = field(default_factory=list)  # and those among them who did not train its model


class AuditedFold:
    def __init__(self, trial: Trial, rng: np.random.Generator) -> None:
        self.trial, self.model, self.draw, self.rng = trial, trial.model, trial.draws[0], rng
        self.share = min(1, math.sqrt(1000 / self.model.latent_dim))
        self.people = at_most(np.arange(len(self.draw.people)), round(MAX_PEOPLE * self.share**2) + 5, rng)
        self.prototypes: dict[int, Prototype] = {}
        for person in self.people.tolist():
            with suppress(BadSample):  # someone who is refused has no record, and so never gets a key
                self.prototypes[person] = self.model.enrollment(trial.test.samples[self.draw.enrollments[person]])
        self.probes = trial.embeddings[self.draw.probes]

    def try_readings(self, fmr: float, rates: Rates, *, comparison_off: bool) -> None:
        """Try genuine and impostor probes on new records. Every impostor that the score accepts is accounted for."""
        records = {person: make(self.model, prototype, fmr)[0] for person, prototype in self.prototypes.items()}
        scores = np.zeros((len(self.probes), len(self.draw.people)))
        for person, prototype in self.prototypes.items():
            scores[:, person] = self.model.calibration.score(self.probes @ prototype.vector, prototype.count, 1)
        accepted, tries = scores >= -math.log10(fmr), round(MAX_TRIES * self.share)

        def outcome(probe: int, person: int) -> tuple[bool, bool]:
            """Whether the probe decodes, and whether it gets the key."""
            match = try_probe(records[person], self.model, Prototype(self.probes[probe], 1.0))
            return match is not None, match is not None and match.accepted

        for probe in at_most(np.flatnonzero(np.isin(self.draw.owners, self.people)), tries, self.rng):
            person = self.draw.owners[probe]
            rates.recovered.append(person in records and outcome(probe, person)[1])
            rates.scored.append(bool(accepted[probe, person]))
        rates.bits += [sum(self._sketch(record).code.bits) for record in records.values()]

        impostor = ~self.draw.genuine & np.isin(np.arange(len(self.draw.people)), list(records))
        pairs = np.argwhere(impostor)[np.argsort(-scores[impostor])]
        rates.impostor_pairs += len(pairs)
        probing = len(set(self.trial.test.people[self.draw.probes]))
        rates.people_pairs += len(records) * probing - len(records) * (len(records) + 1) // 2
        # Successes crowd at the top, so the pairs below the threshold are sampled in strata that grow fourfold.
        edges = [0, int(accepted[impostor].sum())]
        while comparison_off and edges[-1] < len(pairs):
            edges.append(4 * edges[-1] + STRATUM_TRIES)
        for stratum, (start, end) in enumerate(pairwise(edges)):
            if len(tried := at_most(pairs[start:end], STRATUM_TRIES if stratum else tries // 3, self.rng)):
                decoded, admitted = np.mean([outcome(*pair) for pair in tried], axis=0) * len(pairs[start:end])
                rates.decoded += decoded
                rates.admitted += admitted

    def search(self, fmr: float, found: Searches) -> None:
        """Search each person's record alone, and together with a second one made from their probes."""
        if not self.prototypes:
            return
        people, population = list(self.prototypes), self.model.population
        names = self.draw.people[people]
        second_rows = [self.draw.probes[self.draw.owners == person][: self.model.config.n_shot] for person in people]
        seconds = [self.model.prototype(self.trial.test.samples[rows]) for rows in second_rows]
        (targets, entries), (partners, partner_entries) = (
            self._targets(prototypes, fmr) for prototypes in (list(self.prototypes.values()), seconds)
        )

        embeddings, owners, unseen = self._known()
        others = unit(population.whiten(unit(group_sums(embeddings, owners)), PROBE_WHITENING))
        known = np.unique(owners)
        samples = [sample_work(target, others[known != name]) for target, name in zip(targets, names, strict=True)]

        directions, likelihood = unit(population.whiten(embeddings)), np.full(len(people), np.inf)
        for group in np.array_split(np.arange(len(people)), min(GROUPS, len(people))):
            rest = ~np.isin(owners, names[group])
            # The model has made its own training people look even, so new people alone often teach an attacker more.
            for rows in (rest, rest & unseen):
                if len(set(owners[rows])) >= GROUPS:
                    work = likelihood_work([targets[n] for n in group], Population.fit(directions[rows], owners[rows]))
                    likelihood[group] = np.minimum(likelihood[group], work)

        alone = np.minimum(samples, likelihood)
        together = np.minimum(alone, [joint_work(*pair) for pair in zip(targets, partners, strict=True)])
        works = {"samples": samples, "likelihood": likelihood, "one_record": alone, "two_records": together}
        first, second = (np.array([each.vector for each in side]) for side in (self.prototypes.values(), seconds))
        links = {"stored": entries @ partner_entries.T, "opened": self.model.calibration.score(first @ second.T, 1, 1)}
        for table, new in ((found.work, works), (found.links, links)):
            for name, values in new.items():
                table.setdefault(name, []).extend(np.ravel(values).tolist())
        found.mated += np.eye(len(people), dtype=bool).ravel().tolist()
        found.known_people.append(len(known) - 1)
        found.known_unseen.append(len(set(owners[unseen])) - 1)

    def _sketch(self, record: Record) -> Sketch:
        return Sketch.from_bytes(record.sketch, self.model, None)

    def _targets(self, prototypes: list[Prototype], fmr: float) -> tuple[list[Target], np.ndarray]:
        """What there is to find in a new record of each prototype, and the first entries of its rotations."""
        targets, entries = [], []
        for prototype in prototypes:
            sketch = self._sketch(make(self.model, prototype, fmr)[0])
            targets.append(Target.of(sketch, prototype.vector))
            entries.append(unit(sketch.rotations.ravel()[:LINK_VALUES]))
        return targets, np.array(entries)

    def _known(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The embeddings that the attacker has, whose they are, and which are of people unseen in training."""
        training, test, limit = self.trial.training, self.trial.test, round(10_000 * self.share**2)
        trained, tested = (at_most(np.arange(len(data)), limit, self.rng) for data in (training, test))
        embeddings, acquired = acquire(self.model, training.samples[trained])
        owners = np.concatenate([training.people[trained][acquired], test.people[tested]])
        unseen = np.arange(len(owners)) >= acquired.sum()
        return np.vstack([embeddings[acquired], self.trial.embeddings[tested]]), owners, unseen
