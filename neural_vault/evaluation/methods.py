"""The methods that the benchmark compares: what a sample becomes under each, and how two of those are compared."""

from collections.abc import Callable

import numpy as np

from neural_vault.embedding.vectors import unit
from neural_vault.evaluation.key_metrics import hamming, raw_key_to_bitarray
from neural_vault.evaluation.protocols import Draw, Trial, acquire, cut
from neural_vault.evaluation.rows import at_most
from neural_vault.hashing import hmac_sha256, sha256
from neural_vault.keys.derive import derive_key

BIT_METHODS = ("SHA256", "HMAC", "BioHashing", "Neural")
METHODS = (*BIT_METHODS, "NeuralVault", "Cosine")

BIOHASH_BITS = 128
NUDGE = 0.05  # added to the first value of a method's input, to measure avalanche
MAX_FITTED = 500  # training samples behind the scaler and the median

Codes = dict[str, np.ndarray]  # for each method, a row of bits or a unit vector for each sample


class Methods:
    """All the methods, fitted on the training samples of one trial."""

    def __init__(self, trial: Trial, rng: np.random.Generator) -> None:
        self.trial = trial
        rows = at_most(np.flatnonzero(trial.trains), MAX_FITTED, rng)
        samples = at_most(cut(trial.data, rows, trial.model.layout.window)[0].samples, MAX_FITTED, rng)
        axes = (0,) if trial.model.layout.window is None else (0, 1)  # a signal is standardised by channel
        self.mean, spread = samples.mean(axes, float), samples.std(axes, float)
        self.scale = np.where(spread > 0, spread, 1)
        self.hmac_key = rng.bytes(32)
        self.projection = rng.standard_normal((samples[0].size, BIOHASH_BITS), np.float32)
        embeddings, acquired = acquire(trial.model, samples)
        self.median = np.median(embeddings[acquired], axis=0)

    def encode(self, samples: np.ndarray, embeddings: np.ndarray) -> Codes:
        centred = samples - self.mean.astype(np.float32)
        standard = (centred / self.scale.astype(np.float32)).reshape(len(samples), -1)
        return {
            "SHA256": _keys(standard, lambda row: sha256(row.tobytes())),
            "HMAC": _keys(standard, lambda row: hmac_sha256(self.hmac_key, row.tobytes())),
            "BioHashing": standard @ self.projection > 0,
            "Neural": embeddings > self.median,
            "NeuralVault": embeddings,
            "Cosine": unit(centred.reshape(len(samples), -1)),
        }

    def references(self, draw: Draw, prototypes: np.ndarray) -> Codes:
        """A person's reference is the code of their mean enrolment sample, or of their prototype."""
        return self.encode(self._means(draw), prototypes)

    def avalanche(self, draw: Draw, prototypes: np.ndarray) -> dict[str, float]:
        """The share of a reference key's bits that flip when its input is nudged."""
        means, nudged = self._means(draw), prototypes.copy()
        before = self.encode(means, prototypes) | {"NeuralVault": derived_keys(prototypes)}
        means.reshape(len(means), -1)[:, 0] += NUDGE * self.scale.flat[0]  # NUDGE once standardised
        nudged[:, 0] += NUDGE
        after = self.encode(means, nudged) | {"NeuralVault": derived_keys(nudged)}
        return {name: float(np.mean(before[name] != after[name])) for name in (*BIT_METHODS, "NeuralVault")}

    def _means(self, draw: Draw) -> np.ndarray:
        return np.stack([self.trial.test.samples[rows].mean(axis=0) for rows in draw.enrollments])


def similarity(method: str, probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(probes, references) cosines, or Hamming distances negated so that higher is always more alike."""
    return -hamming(probes, references) if method in BIT_METHODS else probes @ references.T


def derived_keys(embeddings: np.ndarray) -> np.ndarray:
    """The bits that `derive_key` gives each embedding."""
    return _keys(embeddings, lambda row: derive_key(row)[0])


def _keys(rows: np.ndarray, keygen: Callable[[np.ndarray], bytes]) -> np.ndarray:
    return np.stack([raw_key_to_bitarray(keygen(row)) for row in rows])
