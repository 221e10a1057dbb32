"""Which recordings train, enrol and probe under each protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.embedding.config import Config
from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.evaluation.rows import rows_by
from neural_vault.scoring.training import require_enough


@dataclass(frozen=True)
class Fold:
    """Masks over the recordings of a plan. One that may both enrol and probe does one or the other in each draw."""

    name: str
    trains: np.ndarray
    enrolls: np.ndarray
    probes: np.ndarray


def make_folds(
    data: Dataset,
    config: Config,
    folds: Mapping[str, object] | None,
    enroll_sessions: Sequence[object],
    probe_sessions: Sequence[object],
) -> tuple[list[Fold], str]:
    """Folds that can be trained and tested, and how they were made, in words."""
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
    return chosen, split


def halve(data: Dataset, window: int | None) -> Dataset | None:
    """If nobody has two recordings, the same people with the halves of each long one as two sessions."""
    if window is None or len(set(data.people)) < len(data):
        return None
    middles = [len(sample) // window // 2 * window for sample in data.samples]
    if not any(middles):
        return None
    parts = []
    for person, sample, middle in zip(data.people, data.samples, middles, strict=True):
        halves = {"first half": sample[:middle], "second half": sample[middle:]} if middle else {"whole": sample}
        parts += [(part, person, session) for session, part in halves.items()]
    samples, people, sessions = zip(*parts, strict=True)
    return Dataset(samples, people, sessions, data.kind, data.sample_rate, data.channels)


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
        raise NotEnoughData(
            f"{context}, which leaves too little for fold {fold.name}: {error}. In all, --protocol unseen needs 8 "
            "people with two samples each, and --protocol seen needs 2 with three"
        ) from error
