"""EER when enrolment is clean and probes are corrupted."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neural_vault.data.dataset import KINDS, MATRIX
from neural_vault.evaluation.methods import METHODS, Codes, Methods, similarity
from neural_vault.evaluation.protocols import Trial, acquire
from neural_vault.evaluation.rows import at_most
from neural_vault.progress import track
from neural_vault.scoring.metrics import Rates

MAX_SWEPT = 200  # probes of one fold
ARTIFACT_SIZE = 5  # standard deviation of an artifact, in units of the sample's root mean square
REJECTED = -2.0  # below any similarity


def add_noise(samples: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise, `snr_db` below each sample's mean power."""
    return samples + _draws(samples, 10 ** (-snr_db / 20), rng)


def add_artifacts(samples: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Replace that share of each sample's values with large Gaussian draws."""
    size = samples[0].size
    struck = rng.permuted(np.tile(np.arange(size) < round(share * size), (len(samples), 1)), axis=1)
    return np.where(struck.reshape(samples.shape), _draws(samples, ARTIFACT_SIZE, rng), samples)


@dataclass(frozen=True)
class Sweep:
    corrupt: Callable[[np.ndarray, float, np.random.Generator], np.ndarray]
    levels: tuple[float, ...]


SWEEPS = {
    "noise_snr_db": Sweep(add_noise, (30, 20, 15, 10, 5, 0)),
    "artifact_share": Sweep(add_artifacts, (0, 0.05, 0.1, 0.15, 0.2, 0.3)),
}


def sweep(trial: Trial, methods: Methods, references: list[Codes], rng: np.random.Generator) -> dict[str, dict]:
    """For each sweep, each method's EER and the model's failures to acquire at each level.

    A probe that the model refuses is rejected against everyone, so refusing hard probes cannot lower the EER.
    """
    rows = at_most(np.unique(np.concatenate([draw.probes[draw.owners >= 0] for draw in trial.draws])), MAX_SWEPT, rng)
    swept = [np.isin(draw.probes, rows) for draw in trial.draws]
    places = [np.searchsorted(rows, draw.probes[kept]) for draw, kept in zip(trial.draws, swept, strict=True)]
    genuine = np.concatenate([draw.genuine[kept].ravel() for draw, kept in zip(trial.draws, swept, strict=True)])
    results: dict[str, dict] = {
        name: {"eer_percent": {method: [] for method in METHODS}, "failed_to_acquire": []} for name in SWEEPS
    }
    steps = [(name, level) for name in SWEEPS for level in SWEEPS[name].levels]
    for name, level in track(steps, "Corrupting probes"):
        samples = SWEEPS[name].corrupt(trial.test.samples[rows], level, rng)
        if KINDS[trial.test.kind] == MATRIX and level:  # a connection has one value, stored twice
            samples = np.triu(samples) + np.triu(samples, 1).mT
        embeddings, acquired = acquire(trial.model, samples)
        results[name]["failed_to_acquire"].append(1 - acquired.mean())
        for method, codes in methods.encode(samples, embeddings).items():
            refused = ~acquired & method.startswith("Neural")
            scores = np.concatenate(
                [
                    np.where(refused[place, None], REJECTED, similarity(method, codes[place], enrolled[method])).ravel()
                    for place, enrolled in zip(places, references, strict=True)
                ]
            )
            results[name]["eer_percent"][method].append(100 * Rates(scores[genuine], scores[~genuine]).equal_error()[0])
    return results


def _draws(samples: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian draws whose standard deviation is `size` times each sample's root mean square."""
    power = np.mean(np.square(samples, dtype=float), axis=tuple(range(1, samples.ndim)), keepdims=True)
    return (size * np.sqrt(power)).astype(np.float32) * rng.standard_normal(samples.shape, np.float32)
