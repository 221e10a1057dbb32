"""What the two networks' training shares."""

import numpy as np
import torch

from neural_vault.embedding.config import Config
from neural_vault.errors import BadInput


def choose_device(config: Config) -> torch.device:
    available = torch.cuda.is_available()
    if config.device == "cuda" and not available:
        raise BadInput("device is 'cuda', but PyTorch finds no GPU; use 'auto' or 'cpu'")
    return torch.device("cuda" if available and config.device != "cpu" else "cpu")


class Sampler:
    """Draws batches from the people who have at least two windows."""

    def __init__(self, people: np.ndarray, rng: np.random.Generator) -> None:
        self._counts, self._rows, self._rng = np.bincount(people), np.argsort(people, kind="stable"), rng
        self._starts = np.cumsum(self._counts) - self._counts
        self.people = np.flatnonzero(self._counts > 1)

    def draw(self, people: int, windows: int) -> np.ndarray:
        """(people, windows) rows: different people, and any of their windows."""
        chosen = self._rng.choice(self.people, min(people, len(self.people)), replace=False)[:, None]
        return self._rows[self._starts[chosen] + self._rng.integers(self._counts[chosen], size=(len(chosen), windows))]
