"""A protocol, carried out: each fold's model, and the draws of which test samples enrol and which probe.

Whole recordings are split first and cut into windows after, so no recording lies on both sides of any split.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from neural_vault.data.dataset import Dataset, windows
from neural_vault.embedding.config import Config
from neural_vault.embedding.screening import screen
from neural_vault.embedding.vectors import unit
from neural_vault.errors import BadInput, BadSample, NotEnoughData
from neural_vault.evaluation.folds import Fold, halve, make_folds
from neural_vault.evaluation.rows import at_most, rows_by
from neural_vault.progress import log
from neural_vault.scoring.model import Model
from neural_vault.scoring.prototypes import Prototype
from neural_vault.scoring.training import train

# Caps on one draw. The last also keeps a much-recorded person from deciding the result.
MAX_ENROLLED, MAX_STRANGER_PROBES, MAX_PROBES_EACH = 500, 1000, 40
HALVED = (
    "nobody has two recordings, so one half of each enrols and the other probes. The halves share a sensor fitting "
    "and a day, so expect much worse from a new recording"
)


@dataclass(frozen=True)
class Draw:
    """One choice of enrolment samples, as rows of a trial's `test`."""

    people: np.ndarray  # (enrolled,) names
    enrollments: list[np.ndarray]  # the rows of each
    probes: np.ndarray  # (probes,) rows
    owners: np.ndarray  # (probes,) index into `people`; -1 for a stranger, who is only ever an impostor

    @property
    def genuine(self) -> np.ndarray:
        """(probes, enrolled) bool."""
        return self.owners[:, None] == np.arange(len(self.people))


@dataclass(frozen=True)
class Trial:
    """A fold's model and the test samples that it accepts, one window each."""

    name: str
    model: Model
    data: Dataset  # every recording of the plan,
    trains: np.ndarray  # and a mask of those that the model was trained on
    test: Dataset
    embeddings: np.ndarray  # (len(test), latent_dim)
    refused: int  # test windows that the model could not embed
    draws: list[Draw]  # distinct, so fewer than asked for where the data leaves no choice

    @property
    def training(self) -> Dataset:
        return self.data.take(self.trains)

    def prototypes(self, draw: Draw) -> Prototype:
        """What the model makes of the draw's enrolments, without embedding them again."""
        means = np.stack([self.embeddings[rows].mean(axis=0) for rows in draw.enrollments])
        return Prototype(unit(means), np.array([len(rows) for rows in draw.enrollments], float))


@dataclass(frozen=True)
class Plan:
    """Folds that are known to be trainable and testable."""

    data: Dataset  # the usable recordings
    config: Config
    folds: list[Fold]
    skipped: list[tuple[int, str]]  # row of the caller's data, and why
    split: str  # in words, for reports

    def trials(self) -> Iterator[Trial]:
        """Train each fold's model in turn."""
        for number, fold in enumerate(self.folds):
            log.info("Fold %d of %d.", number + 1, len(self.folds))
            model = train(self.data.take(fold.trains), self.config)
            test, source = cut(self.data, np.flatnonzero(fold.enrolls | fold.probes), model.layout.window)
            embeddings, acquired = acquire(model, test.samples)
            test, source, embeddings = test.take(acquired), source[acquired], embeddings[acquired]
            rng = np.random.default_rng([self.config.seed, number])
            draws = {}
            for _ in range(self.config.draws):
                draw = _draw(fold, test.people, source, self.config.n_shot, rng)
                draws[np.concatenate([*draw.enrollments, draw.probes]).tobytes()] = draw
            yield Trial(
                fold.name, model, self.data, fold.trains, test, embeddings, int(sum(~acquired)), [*draws.values()]
            )


def make_plan(
    data: Dataset,
    config: Config,
    *,
    folds: Mapping[str, object] | None = None,
    enroll_sessions: Sequence[object] = (),
    probe_sessions: Sequence[object] = (),
) -> Plan:
    """Split `data` under `config.protocol`, or raise NotEnoughData. Nothing is trained yet.

    `folds` gives the fold in which each person is tested; people left out of it always train.
    If only one list of sessions is given, the other is every remaining session.
    """
    if folds is not None and config.protocol == "seen":
        raise BadInput("folds of people belong to the unseen protocol; under seen, choose the probe sessions")
    if folds is not None and (unknown := sorted(set(map(str, folds)) - set(data.people.tolist()))):
        raise BadInput(f"the folds name people who are not in the data: {', '.join(map(repr, unknown[:5]))}")
    data, layout, skipped = screen(data, config)
    config = replace(config, window=layout.window)  # so that a sample is the same length in every fold
    halves = None if len(enroll_sessions) or len(probe_sessions) else halve(data, layout.window)
    chosen, split = make_folds(halves or data, config, folds, enroll_sessions, probe_sessions)
    if halves:
        log.warning("warning: %s.", HALVED)
    return Plan(halves or data, config, chosen, skipped, HALVED if halves else split)


def cut(data: Dataset, rows: np.ndarray, window: int | None) -> tuple[Dataset, np.ndarray]:
    """The windows of these recordings, and the row that each came from."""
    if window is None:
        return data.take(rows), rows
    pieces = [windows(data.samples[row], window) for row in rows]
    source = np.repeat(rows, [len(piece) for piece in pieces])
    return data.take(source, np.concatenate(pieces)), source


def acquire(model: Model, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Embeddings, and which samples have one. A sample that the model refuses gets zeros."""
    try:
        return model.embed(samples), np.ones(len(samples), bool)
    except BadSample:
        if len(samples) == 1:
            return np.zeros((1, model.latent_dim), np.float32), np.zeros(1, bool)
    embeddings, acquired = zip(
        *(acquire(model, part) for part in np.array_split(samples, min(len(samples), 16))), strict=True
    )
    return np.concatenate(embeddings), np.concatenate(acquired)


def _draw(fold: Fold, people: np.ndarray, source: np.ndarray, n_shot: int, rng: np.random.Generator) -> Draw:
    enrolled, strangers = [], [np.empty(0, int)]
    for person, rows in rows_by(people).items():
        pool, probes = rows[fold.enrolls[source[rows]]], rows[fold.probes[source[rows]]]
        if len(np.intersect1d(pool, probes)):  # whole recordings enrol until there are enough samples; one must remain
            recordings, lengths = np.unique(source[rows], return_counts=True)
            order = rng.permutation(len(recordings))
            taken = min(int(np.searchsorted(lengths[order].cumsum(), n_shot)) + 1, len(order) - 1)
            enrolling = np.isin(source[rows], recordings[order[:taken]])
            pool, probes = rows[enrolling], rows[~enrolling]
        probes = at_most(probes, MAX_PROBES_EACH, rng)
        if len(pool) and len(probes):
            enrolled.append((person, at_most(pool, n_shot, rng), probes))
        else:
            strangers.append(probes)
    if len(enrolled) < 2:
        raise NotEnoughData(f"the model of fold {fold.name} refused so many samples that fewer than 2 people remain")
    kept = at_most(np.arange(len(enrolled)), MAX_ENROLLED, rng)
    names, enrollments, own = zip(*(enrolled[index] for index in kept), strict=True)
    groups = [at_most(np.concatenate(strangers), MAX_STRANGER_PROBES, rng), *own]
    owners = np.repeat(np.arange(-1, len(own)), [len(group) for group in groups])
    return Draw(np.array(names), list(enrollments), np.concatenate(groups), owners)
