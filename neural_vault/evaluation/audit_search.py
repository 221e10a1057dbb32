"""The work of searching a record's messages, for someone who holds the vault and its secret.

A search puts the messages in an order, and its work is the place of the right one: the number tried against the
record's check. A wrong message turns back to a uniformly random whitened direction, so that place is 2**k times the
share of the sphere that the search prefers to the right direction, and needs no enumeration. Shares are in bits here:
the `advantage` of a search is -log2 of that share.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from neural_vault.embedding.vectors import unit
from neural_vault.keys.sizing import information
from neural_vault.keys.sketch import Sketch
from neural_vault.scoring.population import NEGLIGIBLE, Population


@dataclass(frozen=True)
class Target:
    """What a search has to find in one record."""

    bits: int  # of the message
    direction: np.ndarray  # (rank,) unit: where the right message turns back to

    @classmethod
    def of(cls, sketch: Sketch, prototype: np.ndarray) -> "Target":
        """The auditor knows the prototype, and so can tell which of its candidates is the message."""
        candidates = sketch.candidates(prototype)
        found = next((each for each in candidates if sketch.prototype(each) @ prototype > 0.99), None)
        message = np.frombuffer(found or candidates[0], "<u2")[None]
        return cls(sum(sketch.code.bits), unit(sketch.guesses(message))[0])

    def work(self, advantage: float) -> float:
        """log2 of the messages tried, the right one included."""
        return float(np.logaddexp2(0, self.bits - max(advantage, 0)))


def sample_work(target: Target, others: np.ndarray) -> float:
    """Decode with every one of `others` (n, rank; unit), and try all their candidates, the closest first."""
    closest = float((others @ target.direction).max())
    return target.work(information(closest, len(target.direction)) - np.log2(len(others)))


def joint_work(first: Target, second: Target) -> float:
    """Try first the messages of one record that come closest to any message of the other."""
    cosine = float(first.direction @ second.direction)
    return first.work(information(cosine, len(first.direction)) - second.bits)


def likelihood_work(targets: list[Target], known: Population) -> np.ndarray:
    """Try messages by their likelihood under a Gaussian fitted to other people's whitened directions."""
    directions = np.array([target.direction for target in targets], float)
    rank = directions.shape[1]
    # Directions are scaled to a mean square of 1. Everything outside the axes makes one more component.
    along, centre = (directions - known.mean) @ known.axes.T, known.mean @ known.axes.T.astype(float)
    outside = np.square(directions - known.mean).sum(axis=1) - np.square(along).sum(axis=1)
    sizes = np.append(np.ones(len(centre)), rank - len(centre))
    weights = 1 / (rank * np.append(known.variances, max(known.floor, NEGLIGIBLE / rank)))
    offsets = rank * np.append(np.square(centre), max(0, np.square(known.mean).sum() - np.square(centre).sum()))
    used = sizes > 0
    distances = rank * np.column_stack([np.square(along), outside])[:, used] @ weights[used]
    advantages = np.interp(distances, *_advantage_curve(sizes[used], weights[used], offsets[used]))
    return np.array([target.work(advantage) for target, advantage in zip(targets, advantages, strict=True)])


def _advantage_curve(sizes: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rising values of sum(weight * |v - centre|^2), and -log2 of the share of the sphere that lies below each.

    Each component has `size` dimensions and a centre of squared length `offset`. This is the saddlepoint
    approximation: tilt a standard normal v by the sum, hold its mean square at 1, and read the share from the
    tilt's divergence.
    """
    strengths = np.geomspace(1e3, 1e-3, 200) / np.average(weights, weights=sizes)
    tilt = np.concatenate([strengths, -strengths[::-1]])[:, None] * weights
    low, high = np.full(len(tilt), -20.0), np.full(len(tilt), 20.0)
    for _ in range(50):  # bisect for the multiplier that holds the mean square
        middle = (low + high) / 2
        precision = np.exp(middle)[:, None] + tilt - tilt.min(axis=1, keepdims=True)
        shift = offsets * (tilt / precision) ** 2
        long = (sizes / precision + shift).sum(axis=1) > sizes.sum()
        low, high = np.where(long, middle, low), np.where(long, high, middle)
    values = (sizes / precision + offsets * (tilt / precision - 1) ** 2) @ weights
    deviates = np.sqrt((sizes * (1 / precision - 1 + np.log(precision)) + shift).sum(axis=1).clip(0))
    return values, -log_ndtr(-np.sign(tilt[:, 0]) * deviates) / np.log(2)


def linkability(scores: np.ndarray, mated: np.ndarray) -> float:
    """D_sys of Gomez-Barrero et al. at even odds: 0 if scores say nothing of who is who, and 1 if they say all."""
    sides = scores[mated], scores[~mated]
    edges = np.unique([np.quantile(side, np.linspace(0, 1, 6)) for side in sides])
    edges = np.concatenate([[-np.inf], edges[1:-1], [np.inf]])
    same, different = (np.histogram(side, edges)[0] / len(side) for side in sides)
    return float(same @ ((same - different).clip(0) / np.maximum(same + different, 1e-12)))
