"""Splitting training data so that each part is judged by an encoder that never saw it."""

from dataclasses import dataclass

import numpy as np

from neural_vault.embedding.vectors import group_sums, unit

SHOTS = 4  # windows in a usual enrolment
MAX_PROBES = 4000  # of one draw, which bounds the size of a score matrix
MAX_REFERENCES = 600


@dataclass(frozen=True)
class Labels:
    """Integer labels of windows."""

    people: np.ndarray
    visits: np.ndarray  # a person's session or, where they have only one, the recording; unique across people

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
    owners = labels.people[np.unique(labels.visits, return_index=True)[1]]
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
        people, visits = self.labels.people, self.labels.visits
        probing = deal_visits(self.labels, 2, rng) == 1 if self.probing is None else self.probing
        enrolling = np.flatnonzero(~probing & np.isin(people, people[probing]))
        enrolling = enrolling[np.isin(people[enrolling], rng.permutation(np.unique(people[enrolling]))[:MAX_REFERENCES])]
        spread = rank_within(visits[enrolling], rng.random(len(enrolling))) + rng.random(len(enrolling))
        enrolling = enrolling[rank_within(people[enrolling], spread) < SHOTS]
        enrolled, counts = np.unique(people[enrolling], return_counts=True)
        references = unit(group_sums(self.embeddings[enrolling], people[enrolling]))
        probes, owners = self.prototypes(np.flatnonzero(probing), probe_size, rng)
        cosines, genuine = probes @ references.T, owners[:, None] == enrolled
        return cosines[genuine], cosines[~genuine], counts[genuine.nonzero()[1]]
