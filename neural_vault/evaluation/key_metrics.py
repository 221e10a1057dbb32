"""How keys differ from one another, bit by bit."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from neural_vault.errors import BadInput

Key = bytes | bytearray | np.ndarray  # bytes, or an array of bits


def raw_key_to_bitarray(key: Key) -> np.ndarray:
    """The bits of a key, most significant first."""
    if isinstance(key, bytes | bytearray):
        return np.unpackbits(np.frombuffer(key, np.uint8))
    return _bits(key, 1, "a key is bytes or a vector of zeros and ones")


def bit_diff(a: Key, b: Key) -> float:
    """The share of bits that differ between two keys: their Hamming distance."""
    first, second = _stack([a, b])
    return float(np.mean(first != second))


def compute_key_entropy_balance(bit_matrix: ArrayLike) -> tuple[float, float]:
    """(entropy, balance) of a (keys, bits) matrix. Both are 1 when each position is one in half of the keys."""
    ones = _bits(bit_matrix, 2, "a bit matrix has a row of zeros and ones for each key").mean(axis=0)
    return float(_entropy(ones).mean()), float(_balance(ones).mean())


def ideal_entropy_balance(keys: int) -> tuple[float, float]:
    """What that many uniformly random keys score on average, which for a few keys is well below 1."""
    from scipy.stats import binom

    ones = np.arange(keys + 1)
    chance = binom.pmf(ones, keys, 0.5)
    return float(chance @ _entropy(ones / keys)), float(chance @ _balance(ones / keys))


def evaluate_keygen_method(
    X: ArrayLike, y: ArrayLike, keygen_fn: Callable[[np.ndarray], Any]
) -> tuple[np.ndarray, np.ndarray]:
    """(genuine, impostor) Hamming distances between each person's reference key and the keys of the other samples.

    A person's first sample gives their reference key and is never a probe. A copy of a sample is passed over.
    `keygen_fn` turns one sample into a key, or into a tuple that starts with one, as `derive_key` does.
    """
    samples, labels = list(map(np.asarray, X if isinstance(X, Sequence) else np.asarray(X))), np.asarray(y)
    if not samples or labels.shape != (len(samples),):
        raise BadInput(f"y needs one label for each of the {len(samples)} samples, but has shape {labels.shape}")
    contents = np.array([sample.tobytes() for sample in samples], object)
    distinct = np.sort(np.unique(contents, return_index=True)[1])
    samples, labels = [samples[row] for row in distinct], labels[distinct]
    bits = _stack([key[0] if isinstance(key, tuple) else key for key in map(keygen_fn, samples)])
    people, first = np.unique(labels, return_index=True)
    distances = hamming(np.delete(bits, first, axis=0), bits[first])
    genuine = np.delete(labels, first)[:, None] == people
    return distances[genuine], distances[~genuine]


def hamming(probes: np.ndarray, references: np.ndarray) -> np.ndarray:
    """(probes, references) Hamming distances between rows of bits, by one matrix product."""
    first, second = (2 * bits.astype(np.float32) - 1 for bits in (probes, references))
    width = first.shape[1]
    return (width - (first @ second.T).astype(float)) / (2 * width)


def _stack(keys: list[Key]) -> np.ndarray:
    rows = [raw_key_to_bitarray(key) for key in keys]
    lengths = sorted({len(row) for row in rows})
    if len(lengths) > 1 or not lengths[0]:
        raise BadInput(f"keys must have one length above zero, but have {' and '.join(map(str, lengths))} bits")
    return np.stack(rows)


def _bits(values: ArrayLike, axes: int, rule: str) -> np.ndarray:
    try:
        bits = np.asarray(values)
    except ValueError:  # rows of different lengths
        raise BadInput(rule) from None
    if bits.ndim != axes or not bits.size or not np.isin(bits, (0, 1)).all():
        raise BadInput(rule)
    return bits.astype(np.uint8)


def _entropy(ones: np.ndarray) -> np.ndarray:
    return (entr(ones) + entr(1 - ones)) / np.log(2)


def _balance(ones: np.ndarray) -> np.ndarray:
    return 1 - 2 * np.abs(ones - 0.5)
