"""Training the default network with PyTorch. It starts as the linear map, and learns from real and virtual people."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from neural_vault.embedding.config import Config
from neural_vault.embedding.network import forward
from neural_vault.embedding.torch_tools import Sampler, choose_device
from neural_vault.embedding.vectors import group_means

HIDDEN = 256
PEOPLE = (96, 256)  # the least and most in a batch, each with two windows to enrol and two to probe
SHARPNESS = 16  # of the softmax over cosines; a sharp one pushes the nearest people apart
INPUT_NOISE = 0.6  # of the within-person spread
AVERAGING = 0.97  # what is kept is a moving average of the weights


def train_network(
    inputs: np.ndarray, people: np.ndarray, width: int, config: Config, checkpoints: Sequence[int]
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the weights for `network.forward` after each of these numbers of steps."""
    rng, device = np.random.default_rng(config.seed), choose_device(config)
    scale = float(inputs.std()) or 1.0
    batches = _batches(inputs / scale, people, rng)
    size = inputs.shape[1]
    start = {
        "skip": np.eye(size, width),
        "hidden": rng.standard_normal((size, HIDDEN)) / np.sqrt(size),
        "hidden_bias": 0.5 * rng.standard_normal(HIDDEN),
        "output": np.zeros((HIDDEN, width)),
        "output_bias": np.zeros(width),
    }
    weights = {name: torch.tensor(value, dtype=torch.float32, device=device) for name, value in start.items()}
    average = {name: value.clone() for name, value in weights.items()}
    optimiser = torch.optim.Adam([value.requires_grad_() for value in weights.values()], config.learning_rate)
    for step in range(1, max(checkpoints) + 1):
        embeddings = functional.normalize(forward(torch.from_numpy(next(batches)).to(device), weights), dim=-1)
        prototypes = functional.normalize(embeddings[:, :2].sum(dim=1), dim=-1)
        owners = torch.arange(len(prototypes), device=device).repeat_interleave(2)
        loss = functional.cross_entropy(SHARPNESS * embeddings[:, 2:].flatten(end_dim=1) @ prototypes.T, owners)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        for name, value in weights.items():
            average[name].lerp_(value.detach(), 1 - AVERAGING)
        if step in checkpoints:
            found = {name: value.cpu().numpy().copy() for name, value in average.items()}
            yield found | {name: found[name] / scale for name in ("skip", "hidden")}


def _batches(inputs: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless (people, 4, inputs) batches. The fewer real people there are, the more are virtual.

    A virtual person is cos(a) times one person's mean plus sin(a) times another's, which has the same spread as a
    real one. Their windows borrow anybody's deviations, from session to session as well as within one.
    """
    counts, sampler = np.bincount(people), Sampler(people, rng)
    means, repeated = group_means(inputs, people), counts[people] > 1
    unbiased = np.sqrt(counts / np.maximum(counts - 1, 1)).astype(np.float32)
    deviations = ((inputs - means[people]) * unbiased[people, None])[repeated]
    noise = np.float32(INPUT_NOISE * deviations.std())
    size = int(np.clip(len(sampler.people) // 3, *PEOPLE))
    real = min(len(sampler.people), round(size * np.clip(len(sampler.people) / 500, 0.5, 1)))
    while True:
        angle = rng.uniform(0, 2 * np.pi, (size - real, 1, 1)).astype(np.float32)
        first, second = means[rng.integers(len(means), size=(2, size - real, 1))]
        borrowed = deviations[rng.integers(len(deviations), size=(size - real, 4))]
        virtual = np.cos(angle) * first + np.sin(angle) * second + borrowed
        batch = np.concatenate([inputs[sampler.draw(real, 4)], virtual])
        yield batch + noise * rng.standard_normal(batch.shape, np.float32)
