"""Splitting training data so that each part is judged by an encoder that never saw it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.embedding.config import Config
from neural_vault.embedding.encoder import Encoder
from neural_vault.embedding.vectors import group_sums, unit

SHOTS = 4  # windows in a usual enrolment
MAX_PROBES = 4000  # of one draw, which bounds the size of a score matrix
MAX_REFERENCES = 600
MAX_WINDOWS = 120  # of one person in a split; more would cost time and tell little


@dataclass(frozen=True)
class Labels:
    """Integer labels of windows."""

    people: np.ndarray
    visits: np.ndarray  # unique across people

    @classmethod
    def of(cls, data: Dataset, rows: np.ndarray) -> "Labels":
        """A visit is a session; for someone with only one, a recording; with only one of those, half of it."""
        people = np.unique(data.people[rows], return_inverse=True)[1]
        place = rank_within(people, np.arange(len(rows)))
        visits = 2 * place >= np.bincount(people)[people]
        for coarser in (rows, data.session_order()[rows]):
            pairs = np.unique(np.column_stack([people, coarser]), axis=0)
            visits = np.where(np.bincount(pairs[:, 0])[people] > 1, coarser, visits)
        return cls(people, np.unique(people * (visits.max() + 1) + visits, return_inverse=True)[1])

    @property
    def count(self) -> int:
        """Of people."""
        return int(self.people.max()) + 1

    @property
    def owners(self) -> np.ndarray:
        """The person of each visit."""
        return self.people[np.unique(self.visits, return_index=True)[1]]

    def at_most(self, rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
        """Up to `limit` of each person's `rows`, at random, from as many of their visits as they have."""
        spread = rank_within(self.visits[rows], rng.random(len(rows))) + rng.random(len(rows))
        return rows[rank_within(self.people[rows], spread) < limit]

    def __getitem__(self, rows: np.ndarray) -> "Labels":
        return Labels(*(np.unique(labels[rows], return_inverse=True)[1] for labels in (self.people, self.visits)))


def rank_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each row's place, by `keys`, among the rows of its group."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def deal_people(people: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row. Every fold gets its share of the people who have several samples."""
    order = np.lexsort((rng.random(people.max() + 1), np.bincount(people) < 2))
    return (np.argsort(order) % folds)[people]


def deal_visits(labels: Labels, folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row, with each person's visits spread over the folds."""
    owners = labels.owners
    return (rank_within(owners, rng.random(len(owners))) % folds)[labels.visits]


@dataclass(frozen=True)
class HeldOut:
    """Unit embeddings from one encoder. People must have been unseen by it, or else the rows marked `probing`."""

    embeddings: np.ndarray
    labels: Labels
    probing: np.ndarray | None = None  # under `seen`: the rest trained the encoder, and serve only to enrol

    def prototypes(self, rows: np.ndarray, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Prototypes of `size` of these rows each, and their people. They come from as few visits as they can."""
        people, visits = self.labels.people[rows], self.labels.visits[rows]
        place = rank_within(people, rng.random(visits.max(initial=0) + 1)[visits] + 1e-9 * rng.random(len(rows)))
        group = place // size
        whole = (group + 1) * size <= np.bincount(people)[people]
        keys = (group * (people.max(initial=0) + 1) + people)[whole]  # everyone's first prototype sorts first
        kept, first = (part[:MAX_PROBES] for part in np.unique(keys, return_index=True))
        used = np.isin(keys, kept)
        return unit(group_sums(self.embeddings[rows[whole][used]], keys[used])), people[whole][first]

    def trial(self, rng: np.random.Generator, probe_size: int = 1) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One draw of enrolments and probes from other visits.

        Returns genuine cosines, impostor cosines, and the windows enrolled for each genuine one.
        """
        people = self.labels.people
        probing = deal_visits(self.labels, 2, rng) == 0 if self.probing is None else self.probing
        enrolling = np.flatnonzero(~probing & np.isin(people, people[probing]))
        enrolling = enrolling[
            np.isin(people[enrolling], rng.permutation(np.unique(people[enrolling]))[:MAX_REFERENCES])
        ]
        enrolling = self.labels.at_most(enrolling, SHOTS, rng)
        enrolled, counts = np.unique(people[enrolling], return_counts=True)
        references = unit(group_sums(self.embeddings[enrolling], people[enrolling]))
        probes, owners = self.prototypes(np.flatnonzero(probing), probe_size, rng)
        cosines, genuine = probes @ references.T, owners[:, None] == enrolled
        return cosines[genuine], cosines[~genuine], counts[genuine.nonzero()[1]]


def pooled_trials(folds: Sequence[HeldOut], rng: np.random.Generator, probe_size: int = 1) -> list[np.ndarray]:
    """`HeldOut.trial` over all the folds, drawn more often where there are few people to enrol."""
    draws = int(np.clip(400 / sum(fold.labels.count for fold in folds), 2, 8))
    trials = [fold.trial(rng, probe_size) for fold in folds for _ in range(draws)]
    return [np.concatenate(part) for part in zip(*trials, strict=True)]


@dataclass(frozen=True)
class Split:
    """The rows that train one encoder, and those that judge it."""

    features: np.ndarray
    training: np.ndarray
    judging: np.ndarray
    labels: Labels  # of the judging rows
    probing: np.ndarray | None
    round: int

    def embed(self, encoder: Encoder) -> HeldOut:
        return HeldOut(encoder(self.features[self.judging]), self.labels, self.probing)


def make_splits(features: np.ndarray, labels: Labels, config: Config, rng: np.random.Generator) -> list[Split]:
    """Rounds of folds that hold out people (`unseen`) or visits (`seen`). Few people get more, if fits are cheap."""
    rows = labels.at_most(np.arange(len(features)), MAX_WINDOWS, rng)
    labels, splits = labels[rows], []
    if config.protocol == "seen":
        folds = min(3, int(np.median(np.bincount(labels.owners))))
        dealt = deal_visits(labels, max(2, folds), rng)
        return [Split(features, rows[dealt != n], rows, labels, dealt == n, 0) for n in np.unique(dealt)]
    folds = 3 if (np.bincount(labels.people) > 1).sum() >= 9 else 2
    rounds = 1 if labels.count >= 120 or config.recipe == "reference" else 2 if labels.count >= 40 else 3
    for number in range(rounds):
        dealt = deal_people(labels.people, folds, rng)
        splits += [
            Split(features, rows[dealt != n], rows[dealt == n], labels[dealt == n], None, number) for n in range(folds)
        ]
    return splits
