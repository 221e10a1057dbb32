"""Exact search for the prototypes that score highest against a probe.

A first pass shortlists rows that are certain to include the best k, and only those are scored.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import ThreadpoolController

from neural_vault.scoring.calibration import COUNTS, Calibration
from neural_vault.scoring.prototypes import Prototype
from neural_vault.scoring.tail import fisher

if TYPE_CHECKING:
    from neural_vault.scoring.half_search import HalfVectors

GROUPS = 8  # the commonest window counts, which are searched by cosine alone
RUN = 512  # rows that one maximum stands for
BATCH = 256  # probes searched together
COSINES = 2**21  # computed at a time: few enough for the CPU's cache, yet worth waking BLAS's threads for
HALF_COSINES = 2**25  # a batch of this many is worth importing PyTorch for
COARSE_ROWS = 100_000  # from here on the vectors outgrow the cache, and a lone probe waits on memory
COARSE_WIDTH = 48  # in wider vectors, BANDS leave out too much to rule many rows out
SCALE = 32  # of the one-byte copy
# A probe's coordinates by rank of size, with weights 1/4, 1/2 and 1. For a unit vector, the running sum is at most
# SCALE * |weights| + sum(weights) / 2, which peaks at 124 after the second band and so fits in a byte.
BANDS = (slice(18, 30), slice(8, 18), slice(0, 8))


_limiting = threading.Lock()  # the limit is the whole process's, so two threads must not restore each other's


@contextmanager
def leaving_cores_free(probes: int) -> Iterator[None]:
    """Embed a batch on one BLAS thread. The others would spin for 0.1 s afterwards, and halve the search's speed."""
    if probes < 32:  # too few to wake them
        yield
        return
    with _limiting, _blas().limit(limits=1):
        yield


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Index:
    """A stack of prototypes, grouped by window count: within a group the highest cosine is the highest score."""

    def __init__(self, prototypes: Prototype, calibration: Calibration) -> None:
        self._calibration = calibration
        counts, sizes = np.unique(prototypes.count, return_counts=True)
        groups = {count: np.flatnonzero(prototypes.count == count) for count in counts[_largest(sizes, GROUPS)]}
        self._groups = [(count, rows, _Group(prototypes.vector[rows])) for count, rows in groups.items()]
        self._rest = np.flatnonzero(~np.isin(prototypes.count, list(groups)))
        self._mixed = Prototype(prototypes.vector[self._rest], prototypes.count[self._rest])

    def search(self, probes: Prototype, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(rows, scores) of the best k, or all if there are fewer, for a stack of probes: (probes, k), best first."""
        batches = [slice(start, start + BATCH) for start in range(0, len(probes.vector), BATCH)]
        found = [self._search(probes.vector[batch], probes.count[batch], k) for batch in batches]
        rows, scores = map(np.concatenate, zip(*found, strict=True))
        return rows, scores

    def _search(self, vectors: np.ndarray, counts: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        probed = counts[0] if len(set(counts)) == 1 else counts[:, None]  # one count is quicker to calibrate
        found: list[tuple[np.ndarray, ...]] = []
        for enrolled, members, group in self._groups:
            places, cosines = group.nearest(vectors, k)
            found.append((members[places], cosines, self._calibration.score(cosines, enrolled, probed)))
        if len(self._rest):
            mixed = [self._search_mixed(vector, count, k) for vector, count in zip(vectors, counts, strict=True)]
            found.append(tuple(map(np.array, zip(*mixed, strict=True))))
        rows, cosines, scores = (np.concatenate(each, axis=1) for each in zip(*found, strict=True))
        best = np.arange(len(vectors))[:, None], np.lexsort((-cosines, -scores))[:, :k]
        return rows[best], scores[best]

    def _search_mixed(self, probe: np.ndarray, probed: float, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(rows, cosines, scores) of the best k outside the groups, such as recordings that all differ in length.

        The z that a score takes is linear in 1 / count between COUNTS, so all rows are tested against it at once.
        """
        cosines, counts = self._mixed.vector @ probe, self._mixed.count
        z, rows = fisher(cosines), _largest(cosines, k)
        for _ in range(2):  # any k rows give a score that the best k reach, and the second choice a nearly tight one
            reached = self._calibration.score(cosines[rows], counts[rows], probed).min()
            needed = fisher(self._calibration.threshold(reached, COUNTS, probed))
            margins = z - np.interp(-1 / counts, -1 / COUNTS, needed)
            rows = _largest(margins, k)
        rows = np.union1d(rows, np.flatnonzero(margins > -1e-6))
        scores = self._calibration.score(cosines[rows], counts[rows], probed)
        best = _largest(scores, k)
        return self._rest[rows[best]], cosines[rows[best]], scores[best]


class _Group:
    """Unit vectors, searched by cosine."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._vectors = vectors

    def nearest(self, probes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(rows, cosines) of the nearest k to each probe, in any order."""
        size, width = self._vectors.shape
        if size <= k * RUN:
            cosines = probes @ self._vectors.T
            rows = _largest(cosines, k)
            return rows, np.take_along_axis(cosines, rows, axis=1)
        if len(probes) <= 2 and size >= COARSE_ROWS and width <= COARSE_WIDTH:
            shortlists = [self._by_bound(probe, k) for probe in probes]
        elif len(probes) * size >= HALF_COSINES and self._half:
            shortlists = self._half.shortlists(probes, k)
        else:
            shortlists = self._by_runs(probes, k)
        found = []
        for probe, rows in zip(probes, shortlists, strict=True):
            cosines = np.einsum("ij,j", self._vectors.take(rows, axis=0), probe)  # too small for BLAS's threads
            best = _largest(cosines, k)
            found.append((rows[best], cosines[best]))
        rows, cosines = map(np.array, zip(*found, strict=True))
        return rows, cosines

    def _by_runs(self, probes: np.ndarray, k: int) -> list[np.ndarray]:
        """The best k rows lie in the k runs with the best maxima, so no other cosine need be kept."""
        size = len(self._vectors)
        step = RUN * (COSINES // RUN // len(probes))
        maxima = []
        for start in range(0, size, step):
            cosines = probes @ self._vectors[start : start + step].T
            maxima.append(np.maximum.reduceat(cosines, np.arange(0, cosines.shape[1], RUN), axis=1))
        rows = _largest(np.hstack(maxima), k)[:, :, None] * RUN + np.arange(RUN)
        return [each[each < size] for each in rows]

    @cached_property
    def _half(self) -> "HalfVectors | None":
        from neural_vault.scoring.half_search import HalfVectors, is_quick

        return HalfVectors(self._vectors) if is_quick() else None

    @cached_property
    def _coarse(self) -> tuple[np.ndarray, float]:
        """The vectors as (width, rows) bytes, and the furthest that rounding moved any of them."""
        columns, error = np.empty(self._vectors.shape[::-1], np.int8), 0.0
        for start in range(0, len(self._vectors), 8 * RUN):
            scaled = self._vectors[start : start + 8 * RUN] * SCALE
            rounded = np.rint(scaled)
            columns[:, start : start + 8 * RUN] = rounded.T
            error = max(error, np.vecdot(scaled - rounded, scaled - rounded).max())
        return columns, np.sqrt(error) / SCALE + 1e-4  # the last term covers float32 arithmetic

    def _by_bound(self, probe: np.ndarray, k: int) -> np.ndarray:
        """Rule rows out from the one-byte copy, which is a quarter of the memory to read.

        The probe is replaced by a rough one of weights 1, 1/2, 1/4 and 0, so that a product is a sum of bytes. By
        the triangle inequality, a row within some angle of the probe is within that angle of the rough probe, plus
        the angle between the two probes.
        """
        columns, error = self._coarse
        order, signs = np.argsort(-abs(probe)).tolist(), np.where(probe >= 0, 1, -1).tolist()
        rough, products = np.zeros(len(probe)), np.zeros(columns.shape[1], np.int8)
        for band in BANDS:
            products >>= 1
            rough /= 2
            for axis in order[band]:
                (np.add if signs[axis] > 0 else np.subtract)(products, columns[axis], products)
                rough[axis] = signs[axis]
        maxima = np.maximum.reduceat(products, np.arange(0, len(products), RUN))
        promising = [start + products[start : start + RUN].argmax() for start in RUN * _largest(maxima, 4 * k)]
        reached = np.sort(self._vectors[promising] @ probe)[-k]  # the kth best is at least this
        length = np.linalg.norm(rough)
        angle = np.arccos(np.clip([reached, rough @ probe / length], -1, 1)).sum() + 1e-3
        lowest = (np.cos(min(angle, np.pi)) - error) * length * SCALE - 1  # halving rounds down, by under 1 in all
        rows = np.flatnonzero(products >= int(np.floor(lowest)))
        return rows if len(rows) < len(products) // 8 else self._by_runs(probe[None], k)[0]


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    """Where the largest k are along the last axis, in any order."""
    k = min(k, values.shape[-1])
    return np.argpartition(values, -k, axis=-1)[..., -k:]
