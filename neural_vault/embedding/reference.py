"""The published design, kept for comparison: a Transformer trained with triplet loss."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from neural_vault.embedding.config import Config
from neural_vault.embedding.torch_tools import Sampler, choose_device

PEOPLE, WINDOWS = 16, 4  # in a batch
BATCHES = 4  # in an epoch


class NeuralVaultFewShot(nn.Module):
    """Standardised (batch, time, input_dim) samples to unit (batch, latent_dim) embeddings."""

    def __init__(self, input_dim: int, d_model: int = 128, heads: int = 4, layers: int = 2, latent_dim: int = 40):
        super().__init__()
        self.projection = nn.Linear(input_dim, d_model)
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(d_model, heads, 4 * d_model, 0.1, batch_first=True, norm_first=True)
                for _ in range(layers)
            )
        )
        self.head = nn.Sequential(nn.Linear(d_model, d_model), nn.GELU(), nn.Linear(d_model, latent_dim))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        tokens = self.projection(samples)
        _, length, width = tokens.shape
        rates = torch.exp(torch.arange(0, width, 2).to(tokens) * (-math.log(10_000) / width))
        angles = torch.arange(length).to(tokens)[:, None] * rates
        positions = torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)
        return functional.normalize(self.head(self.layers(tokens + positions).mean(dim=1)), dim=-1)


def triplet_loss(embeddings: torch.Tensor, people: torch.Tensor, margin: float) -> torch.Tensor:
    """The mean over every (anchor, positive, negative) of a batch that breaks the margin; zero if none does."""
    distances = (2 - 2 * embeddings @ embeddings.T).clamp(min=1e-8).sqrt()
    same = people[:, None] == people
    positive = same & ~torch.eye(len(people), dtype=torch.bool, device=same.device)
    losses = (distances[:, :, None] - distances[:, None, :] + margin).relu() * (positive[:, :, None] & ~same[:, None])
    return losses.sum() / losses.count_nonzero().clamp(min=1)


def train_reference(
    tokens: np.ndarray, people: np.ndarray, width: int, config: Config, checkpoints: Sequence[int]
) -> Iterator[dict[str, np.ndarray]]:
    """Yield the network's weights after each of these numbers of epochs."""
    device, sampler = choose_device(config), Sampler(people, np.random.default_rng(config.seed))
    found = []
    with torch.random.fork_rng([device] if device.type == "cuda" else []):  # the caller's random state is theirs
        torch.manual_seed(config.seed)
        network = NeuralVaultFewShot(tokens.shape[2], config.d_model, config.heads, config.layers, width).to(device)
        optimiser = torch.optim.AdamW(network.parameters(), config.learning_rate)
        for epoch in range(1, max(checkpoints) + 1):
            for _ in range(BATCHES):
                rows = sampler.draw(PEOPLE, WINDOWS).ravel()
                batch, owners = (torch.from_numpy(array[rows]).to(device) for array in (tokens, people))
                optimiser.zero_grad()
                triplet_loss(network(batch), owners, config.margin).backward()
                optimiser.step()
            if epoch in checkpoints:
                found.append({name: value.cpu().numpy().copy() for name, value in network.state_dict().items()})
    yield from found


def restore(weights: dict[str, np.ndarray], heads: int) -> NeuralVaultFewShot:
    """The trained network, in double precision on the CPU."""
    d_model, input_dim = weights["projection.weight"].shape
    layers = sum(name.endswith("norm1.weight") for name in weights)
    with torch.device("meta"):
        network = NeuralVaultFewShot(input_dim, d_model, heads, layers, len(weights["head.2.bias"]))
    network.load_state_dict({name: torch.tensor(value).double() for name, value in weights.items()}, assign=True)
    return network.eval().requires_grad_(False)


def run(network: NeuralVaultFewShot, tokens: np.ndarray) -> np.ndarray:
    return network(torch.from_numpy(tokens).double()).numpy()
