from dataclasses import dataclass, replace

import numpy as np

from neural_vault.embedding.vectors import group_means, unit


@dataclass(frozen=True)
class Encoder:
    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, x, people, width):
        centre = x.mean(0)
        x = x - centre
        means = group_means(x, people)
        _, s, v = np.linalg.svd(x - means[people], full_matrices=False)
        floor = (s**2).sum() / x.shape[1]
        gain = np.sqrt(floor / (s**2 + floor)) - 1
        whiten = lambda a: a + (a @ v.T * gain) @ v  # noqa: E731
        axes = np.linalg.svd(whiten(0.8 * means[people] + 0.2 * x), full_matrices=False)[2][:width]
        rest = np.random.default_rng(0).standard_normal((width - len(axes), x.shape[1])) / x.shape[1] ** 0.5
        return cls(centre, whiten(np.vstack([axes, rest])).T.astype(np.float32))

    @property
    def width(self):
        return self.matrix.shape[1]

    def __call__(self, features):
        return unit((features.astype(float) - self.centre) @ self.matrix)

    def centred_on(self, features, people):
        return replace(self, centre=group_means(features, people).mean(0))
