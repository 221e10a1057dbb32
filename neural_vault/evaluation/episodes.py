"""Few-shot episodes: tell a handful of test people apart by their nearest prototype."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from neural_vault.embedding.config import Config
from neural_vault.embedding.vectors import unit
from neural_vault.evaluation.protocols import Draw, Trial
from neural_vault.evaluation.rows import at_most
from neural_vault.scoring.metrics import Rates


@dataclass(frozen=True)
class Episodes:
    figures: dict[str, Any]
    people: np.ndarray  # (queries,) whose each query was
    correct: np.ndarray  # (queries,) bool


def run_episodes(trials: list[Trial], config: Config) -> Episodes:
    """Episodes go to the folds in turn, each on one of its draws, so they obey the protocol as all else does."""
    rng = np.random.default_rng(config.seed)
    ways, shots, queries = _largest_shape([draw for trial in trials for draw in trial.draws], config)
    figures, people, correct = [], [], []
    for number in range(config.episodes):
        turn, fold = divmod(number, len(trials))
        trial = trials[fold]
        draw = trial.draws[turn % len(trial.draws)]
        enrolled, probing = _holdings(draw)
        chosen = at_most(np.flatnonzero((enrolled >= shots) & (probing >= queries)), ways, rng)
        support = np.stack([at_most(draw.enrollments[person], shots, rng) for person in chosen])
        query = np.concatenate([at_most(draw.probes[draw.owners == person], queries, rng) for person in chosen])
        truth = np.repeat(np.arange(ways), queries)
        distances = cdist(trial.embeddings[query], unit(trial.embeddings[support].mean(axis=1)))
        figures.append(classify(distances, truth))
        people.append(draw.people[chosen][truth])
        correct.append(distances.argmin(axis=1) == truth)
    shape = {"count": config.episodes, "ways": ways, "shots": shots, "queries": queries}
    reduced = (ways, shots, queries) != (config.n_way, config.n_shot, config.n_query)
    means = dict(zip(("accuracy", "f1", "auc"), np.mean(figures, axis=0).tolist(), strict=True))
    return Episodes(shape | {"reduced": reduced} | means, np.concatenate(people), np.concatenate(correct))


def classify(distances: np.ndarray, truth: np.ndarray) -> tuple[float, float, float]:
    """Accuracy, macro F1 and macro one-vs-rest AUC, from (queries, ways) distances."""
    classes = np.arange(distances.shape[1])
    actual, guessed = truth[:, None] == classes, distances.argmin(axis=1)[:, None] == classes
    right = (actual & guessed).sum(axis=0)
    chances = softmax(-distances, axis=1)
    aucs = [Rates(chance[own], chance[~own]).auc() for chance, own in zip(chances.T, actual.T, strict=True)]
    f1 = 2 * right / (actual.sum(axis=0) + guessed.sum(axis=0))
    return float(right.sum() / len(truth)), float(f1.mean()), float(np.mean(aucs))


def _holdings(draw: Draw) -> tuple[np.ndarray, np.ndarray]:
    """Each enrolled person's enrolment samples and probes."""
    return np.array([len(rows) for rows in draw.enrollments]), np.bincount(draw.owners[draw.owners >= 0])


def _largest_shape(draws: list[Draw], config: Config) -> tuple[int, int, int]:
    """The most ways, then shots, then queries, up to the settings, that every draw can supply."""
    held = [_holdings(draw) for draw in draws]
    ways = min(config.n_way, *(len(enrolled) for enrolled, _ in held))
    shots = min(np.sort(enrolled)[-ways] for enrolled, _ in held)
    queries = min(config.n_query, *(np.sort(probing[enrolled >= shots])[-ways] for enrolled, probing in held))
    return ways, int(shots), int(queries)
