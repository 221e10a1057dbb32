"""Feature vectors to unit embeddings. It always runs on the CPU, so a key never depends on the hardware."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from neural_vault.embedding.linear import NARROW, LinearMap
from neural_vault.embedding.network import forward
from neural_vault.embedding.scaling import Scaler
from neural_vault.embedding.vectors import group_means, unit

CHUNK = 2**21  # values encoded at once


@dataclass(frozen=True)
class Transformer:
    """A trained `NeuralVaultFewShot`. A flattened sample is cut into `length` equal tokens."""

    weights: dict[str, np.ndarray]
    heads: int
    length: int

    @staticmethod
    def tokens(scaled: np.ndarray, length: int) -> np.ndarray:
        return scaled.reshape(len(scaled), length, -1)

    @cached_property
    def _network(self) -> Any:
        from neural_vault.embedding.reference import restore

        return restore(self.weights, self.heads)

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        from neural_vault.embedding.reference import run

        return run(self._network, self.tokens(scaled, self.length))


@dataclass(frozen=True)
class Encoder:
    """The stages in the order that they apply. There is a linear map or else a transformer."""

    width: int
    scaler: Scaler
    linear: LinearMap | None = None
    network: dict[str, np.ndarray] | None = None
    transformer: Transformer | None = None
    offset: np.ndarray | None = None  # of a site that the model was calibrated for
    rotation: np.ndarray | None = None

    def outputs(self, features: np.ndarray, precision: type = np.float32) -> np.ndarray:
        """(n, width) before the offset, the rotation and normalisation."""
        result: np.ndarray = np.zeros((len(features), self.width), precision)
        step = max(1, CHUNK // max(features.shape[1], NARROW))
        for start in range(0, len(features), step):
            x = self.scaler(features[start : start + step].astype(precision, copy=False))
            for stage in filter(None, (self.linear, self.transformer)):
                x = stage(x)  # type: ignore[operator]
            x = x if self.network is None else forward(x, self.network)
            result[start : start + step, : x.shape[1]] = x  # fewer features than the width leave zeros
        return result

    def __call__(self, features: np.ndarray, precision: type = np.float32) -> np.ndarray:
        return self.finish(self.outputs(features, precision))

    def finish(self, outputs: np.ndarray) -> np.ndarray:
        outputs = outputs if self.offset is None else outputs - self.offset
        return unit(outputs if self.rotation is None else outputs @ self.rotation)

    def centred_on(self, outputs: np.ndarray, people: np.ndarray) -> "Encoder":
        """Remove what these people's `outputs` share, as far as it exceeds what chance would give so few."""
        means = group_means(outputs, people)
        shared = means.mean(axis=0)
        chance = means.var(axis=0, ddof=1).sum() / len(means)
        return replace(self, offset=shared * np.float32(max(0, 1 - chance / max(shared @ shared, 1e-30))))

    def rotated_for_bits(self, features: np.ndarray, rng: np.random.Generator) -> "Encoder":
        """Turn embeddings towards the corners of a cube (iterative quantisation), so that their signs are steady.

        Cosines do not change. A wide embedding has bits enough without it.
        """
        if self.width > NARROW or self.transformer:
            return self
        embeddings = self(features[rng.permutation(len(features))[:5000]], np.float64)
        rotation = np.linalg.qr(rng.standard_normal((self.width, self.width)))[0]
        for _ in range(30):
            left, _, right = np.linalg.svd(embeddings.T @ np.sign(embeddings @ rotation) + 1e-3 * rotation)
            rotation = left @ right
        return replace(self, rotation=rotation.astype(np.float32))
