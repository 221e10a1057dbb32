"""A random tree code on the sphere, and its beam-search list decoder.

A message is a few digits. Each digit owns a chunk of the codeword: it picks the chunk's values from a table, and
flips signs in all later chunks. Scoring every child of every surviving prefix is then one matrix product a digit.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neural_vault.keys.expand import expand

PERIOD = 64  # a longer chunk repeats its first values, so decoding costs the same at any width
BEAM = 1024


@dataclass(frozen=True)
class TreeCode:
    bits: tuple[int, ...]  # of each digit
    chunks: tuple[int, ...]  # coordinates that each digit owns; may be none

    def codewords(self, messages: np.ndarray) -> np.ndarray:
        """(n, digits) to (n, coordinates), with a mean square near 1."""
        slots, tables = _tables(self)
        short = np.ones((len(messages), slots[-1:].size and slots.max() + 1), np.float32)
        start = 0
        for digits, (values, signs) in zip(messages.T, tables, strict=True):
            short[:, start:] *= np.hstack([values[digits], signs[digits]])
            start += values.shape[1]
        return short[:, slots]

    def decode(self, received: np.ndarray, count: int) -> np.ndarray:
        """Up to `count` messages (n, digits) whose codewords correlate best with `received`, best first."""
        slots, tables = _tables(self)
        ahead = np.bincount(slots, received).astype(np.float32)[None]  # what is left, as each prefix sees it
        scores = np.zeros(1, np.float32)
        messages = np.zeros((1, 0), np.uint16)
        for stage, (values, signs) in enumerate(tables, 1):
            chunk, ahead = np.hsplit(ahead, [values.shape[1]])
            # A column of ones adds the parent's score inside the product, which saves a pass over the result.
            children = (
                np.column_stack([chunk, scores]) @ np.column_stack([values, np.ones_like(values, shape=len(values))]).T
            )
            best = _largest(children.ravel(), count if stage == len(tables) else BEAM)
            parents, digits = np.divmod(best, len(values))
            scores, ahead = children.ravel()[best], ahead[parents] * signs[digits]
            messages = np.column_stack([messages[parents], digits.astype(np.uint16)])
        return messages


@lru_cache(maxsize=16)
def _tables(code: TreeCode) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """Each coordinate's slot in the unrepeated codeword; and for each digit, its values and the later slots' signs."""
    periods = np.minimum(code.chunks, PERIOD)
    starts = np.cumsum(periods) - periods
    slots = np.concatenate(
        [start + np.arange(chunk) % PERIOD for start, chunk in zip(starts, code.chunks, strict=True)]
    )
    tables = []
    for stage, (bits, start, period) in enumerate(zip(code.bits, starts, periods, strict=True)):
        rows = expand(b"neural-vault code %d" % stage, (2**bits, int(periods.sum() - start)), "u1") - 127.5
        values, later = np.hsplit(rows, [period])
        values = values * np.sqrt(period) / np.linalg.norm(values, axis=1, keepdims=True) if period else values
        tables.append((values.astype(np.float32), np.sign(later).astype(np.float32)))
    return slots, tables


def _largest(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the `count` largest scores are, largest first."""
    if len(scores) % (16 * BEAM) == 0 and len(scores) > 16 * count:
        # The maxima of disjoint groups give a cut that few scores pass, far sooner than a partition of them all.
        maxima = scores.reshape(-1, 8 * BEAM).max(axis=0)
        places = np.flatnonzero(scores >= np.partition(maxima, -count)[-count])
    else:
        places = np.arange(len(scores))
    return places[np.argsort(-scores[places])[:count]]
