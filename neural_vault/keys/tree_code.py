"""A random tree code on the sphere, and its beam-search list decoder.

A message is a row of digits. Each digit owns a chunk of the codeword: it picks the chunk's values from a table, and
flips signs in all later chunks. Scoring every child of every surviving prefix is then one matrix product a digit.
The values are real numbers, so a code may carry more than one bit a coordinate.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neural_vault.keys.expand import expand

MAX_DIGITS, MAX_DIGIT_BITS = 32, 10
PERIOD = 128  # a longer chunk repeats its first values, so decoding costs the same at any width
BEAM = 2048  # prefixes that survive each digit


@dataclass(frozen=True)
class TreeCode:
    bits: tuple[int, ...]  # of each digit
    chunks: tuple[int, ...]  # coordinates that each digit owns; may be none

    def codewords(self, messages: np.ndarray) -> np.ndarray:
        """(n, digits) to (n, coordinates), with a mean square near 1."""
        flips = np.zeros((len(messages), MAX_DIGITS, PERIOD // 8), np.uint8)
        parts = []
        for stage, (digits, chunk) in enumerate(zip(messages.T, self.chunks, strict=True)):
            values = _values(stage, min(chunk, PERIOD))[digits]
            parts.append((values * _signs(flips[:, stage], values.shape[1]))[:, np.arange(chunk) % PERIOD])
            flips ^= _flips(stage)[digits]
        return np.hstack(parts)

    def decode(self, received: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` messages (n, digits) whose codewords correlate best with `received`, best first."""
        messages, scores = np.zeros((1, 0), int), np.zeros((1, 1), np.float32)
        flips = np.zeros((1, len(self.bits), PERIOD // 8), np.uint8)  # of this chunk and the later ones
        for stage, chunk in enumerate(np.split(received, np.cumsum(self.chunks)[:-1])):
            folded = np.bincount(np.arange(len(chunk)) % PERIOD, chunk).astype(np.float32)
            values = _values(stage, len(folded))[: 2 ** self.bits[stage]]
            children = ((folded * _signs(flips[:, 0], len(folded))) @ values.T + scores).ravel()
            best = _largest(children, BEAM if flips.shape[1] > 1 else count)
            parents, digits = np.divmod(best, len(values))
            messages, scores = np.column_stack([messages[parents], digits]), children[best, None]
            flips = flips[parents, 1:] ^ _flips(stage)[digits, stage + 1 : len(self.bits)]
        return messages[np.argsort(-scores[:, 0])]


@lru_cache(maxsize=128)
def _values(stage: int, length: int) -> np.ndarray:
    """A row for each digit, with a mean square of 1."""
    rows = expand(b"neural-vault values %d" % stage, (2**MAX_DIGIT_BITS, PERIOD), "u1")[:, :length] - 127.5
    return (rows * np.sqrt(length / np.square(rows).sum(axis=1, keepdims=True).clip(0.25))).astype(np.float32)


@lru_cache(maxsize=MAX_DIGITS)
def _flips(stage: int) -> np.ndarray:
    """For each digit and each chunk, the signs to flip as packed bits."""
    return expand(b"neural-vault flips %d" % stage, (2**MAX_DIGIT_BITS, MAX_DIGITS, PERIOD // 8), "u1")


def _signs(flips: np.ndarray, length: int) -> np.ndarray:
    return 1 - 2 * np.unpackbits(flips, axis=1)[:, :length].view(np.int8)


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest scores are, in no order."""
    return np.argpartition(scores, -count)[-count:] if len(scores) > count else np.arange(len(scores))
