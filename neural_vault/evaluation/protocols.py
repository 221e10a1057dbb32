"""Who trains and who is tested, and which samples enrol and which probe.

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
from neural_vault.progress import log
from neural_vault.scoring.model import Model
from neural_vault.scoring.prototypes import Prototype
from neural_vault.scoring.training import require_enough, train

# Caps on one draw. The last also keeps a much-recorded person from deciding the result.
MAX_ENROLLED, MAX_STRANGER_PROBES, MAX_PROBES_EACH = 500, 1000, 40


@dataclass(frozen=True)
class Fold:
    """Masks over the recordings of a plan. One that may both enrol and probe does one or the other in each draw."""

    name: str
    trains: np.ndarray
    enrolls: np.ndarray
    probes: np.ndarray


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
    visit, by_session = _visits(data)
    if len(enroll_sessions) or len(probe_sessions):
        enrolls, probes = _chosen_sessions(data, enroll_sessions, probe_sessions)
        split = "the chosen sessions enrol and probe"
        chosen = [Fold("1", ~probes, enrolls, probes)]
    elif config.protocol == "seen":
        chosen = _sample_folds(data, visit, config)
        split = f"each person's {'sessions' if by_session else 'recordings'} are held out in turn as probes"
    elif by_session:
        enrolls = _earlier_sessions(data, visit, config)
        probes, split = ~enrolls, "probes come from later sessions than enrolment"
    else:
        enrolls = probes = np.ones(len(data), bool)
        split = "nobody has two known sessions, so enrolment and probes are different recordings, chosen at random"
    if config.protocol == "unseen":
        tests = _people_folds(data, _testable(data.people, enrolls, probes), config, folds)
        chosen = [Fold(name, ~test, enrolls & test, probes & test) for name, test in tests.items()]
    for fold in chosen:
        _require_enough(data, fold, config)
    return Plan(data, config, chosen, skipped, split)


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


def rows_by(labels: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each label."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts)[1:], strict=True))


def at_most(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `limit` of them in their order."""
    return rows if len(rows) <= limit else rows[np.sort(rng.choice(len(rows), limit, replace=False))]


def _visits(data: Dataset) -> tuple[np.ndarray, bool]:
    """Number each person's sessions from 0 in time; or their recordings, if nobody has two sessions."""
    order, people = data.session_order(), rows_by(data.people).values()
    by_session = any(np.ptp(order[rows]) for rows in people)
    visit = np.zeros(len(data), int)
    for rows in people:
        visit[rows] = np.unique(order[rows] if by_session else rows, return_inverse=True)[1]
    return visit, by_session


def _lengths(data: Dataset, config: Config) -> np.ndarray:
    """The windows in each recording."""
    return np.array([len(sample) // config.window if config.window else 1 for sample in data.samples])


def _chosen_sessions(data: Dataset, enroll: Sequence[object], probe: Sequence[object]) -> tuple[np.ndarray, np.ndarray]:
    if data.sessions is None:
        raise BadInput("enrolment or probe sessions were chosen, but the data has no sessions")
    known, first, second = set(data.sessions.tolist()), set(map(str, enroll)), set(map(str, probe))
    if unknown := (first | second) - known:
        raise BadInput(f"there is no session {min(unknown)!r}; the data has {', '.join(sorted(known)[:20])}")
    if both := first & second:
        raise BadInput(f"session {min(both)!r} cannot both enrol and probe")
    return np.isin(data.sessions, [*(first or known - second)]), np.isin(data.sessions, [*(second or known - first)])


def _earlier_sessions(data: Dataset, visit: np.ndarray, config: Config) -> np.ndarray:
    """The earlier half of each person's sessions, or as many more as `n_shot` needs, but never the last."""
    lengths, early = _lengths(data, config), np.zeros(len(data), bool)
    for rows in rows_by(data.people).values():
        held = np.bincount(visit[rows], lengths[rows]).cumsum()
        needed = int(np.searchsorted(held, config.n_shot)) + 1
        early[rows] = visit[rows] < min(max(len(held) // 2, needed), len(held) - 1)
    return early


def _sample_folds(data: Dataset, visit: np.ndarray, config: Config) -> list[Fold]:
    """Hold out consecutive blocks of each person's visits, since neighbours in time resemble each other."""
    people = [rows for rows in rows_by(data.people).values() if visit[rows].any()]
    if not people:
        raise NotEnoughData(f"{data} has nobody with two recordings; at least 2 people need three or more")
    lengths = _lengths(data, config)
    visits, samples = np.median([(visit[rows].max() + 1, lengths[rows].sum()) for rows in people], axis=0).astype(int)
    # Blocks are large enough for an episode's queries, and leave two samples to train on.
    count = min(max(min(samples // config.n_query, config.folds), 3 if samples == 3 else 2), visits)
    block = np.full(len(data), -1)
    for rows in people:
        block[rows] = visit[rows] * count // (visit[rows].max() + 1)
    return [Fold(str(k + 1), block != k, (block != k) & (block >= 0), block == k) for k in range(count)]


def _people_folds(
    data: Dataset, testable: list[str], config: Config, given: Mapping[str, object] | None
) -> dict[str, np.ndarray]:
    """The test recordings of each fold. People who can be enrolled are dealt evenly, and then the others."""
    if given is None:
        rng, count = np.random.default_rng(config.seed), max(min(config.folds, len(testable) // 2), 2)
        dealt = [*rng.permutation(testable), *rng.permutation(np.setdiff1d(data.people, testable))]
        given = {person: place % count + 1 for place, person in enumerate(dealt)}
    if not given:
        raise BadInput("the folds put nobody in a test fold")
    members: dict[str, list[str]] = {}
    for person, fold in given.items():
        members.setdefault(str(fold), []).append(str(person))
    return {fold: np.isin(data.people, members[fold]) for fold in sorted(members, key=lambda name: (len(name), name))}


def _testable(people: np.ndarray, enrolls: np.ndarray, probes: np.ndarray) -> list[str]:
    """The people who have one recording to enrol with and another to probe with."""
    return [
        person
        for person, rows in rows_by(people).items()
        if enrolls[rows].any() and probes[rows].any() and (enrolls[rows] | probes[rows]).sum() > 1
    ]


def _require_enough(data: Dataset, fold: Fold, config: Config) -> None:
    context = f"the data has {len(set(data.people))} people and {len(data)} usable recordings"
    if (testable := len(_testable(data.people, fold.enrolls, fold.probes))) < 2:
        raise NotEnoughData(
            f"{context}, which leaves {testable} to test in fold {fold.name}; a fold needs 2 people who each have a "
            "recording to enrol with and another to probe with (from another session, where sessions are known)"
        )
    if not fold.trains.any():
        raise NotEnoughData(f"{context}, and fold {fold.name} leaves nobody to train on")
    try:
        require_enough(data.take(fold.trains), config)
    except NotEnoughData as error:
        advice = "; with two samples a person, use --protocol unseen" * (config.protocol == "seen")
        raise NotEnoughData(f"{context}, which leaves too little for fold {fold.name}: {error}{advice}") from error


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
