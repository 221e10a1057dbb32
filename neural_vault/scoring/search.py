"""Exact search for the prototypes that score highest against a probe.

A first pass shortlists rows that are certain to include the best k, and only those are scored.
"""

from functools import cached_property

import numpy as np

from neural_vault.scoring.calibration import Calibration
from neural_vault.scoring.prototypes import Prototype

RUN = 512  # rows that one maximum stands for
BATCH = 256  # probes searched together; their cosines with one run stay in the CPU's cache
COARSE_ROWS = 100_000  # from here on the vectors outgrow the cache, and a lone probe waits on memory
COARSE_WIDTH = 64  # wider vectors round too roughly to rule much out
SCALE = 40  # of the one-byte copy
BAND = 8  # coordinates summed in one byte: in a unit vector they reach at most SCALE * sqrt(8) + 8 / 2 = 117


class Index:
    """A stack of prototypes, grouped by window count: within a group the highest cosine is the highest score."""

    def __init__(self, prototypes: Prototype, calibration: Calibration) -> None:
        self._calibration, self._counts = calibration, prototypes.count
        order = np.argsort(self._counts, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(self._counts[order])) + 1)
        self._groups = [(rows, _Group(prototypes.vector[rows])) for rows in groups]

    def search(self, probes: Prototype, k: int) -> tuple[np.ndarray, np.ndarray]:
        """(rows, scores) of the best k, or all if there are fewer, for a stack of probes: (probes, k), best first."""
        found = []
        for start in range(0, len(probes.vector), BATCH):
            vectors, counts = probes.vector[start : start + BATCH], probes.count[start : start + BATCH]
            nearest = [(rows, *group.nearest(vectors, k)) for rows, group in self._groups]
            rows = np.hstack([rows[places] for rows, places, _ in nearest])
            cosines = np.hstack([cosines for _, _, cosines in nearest])
            scores = self._calibration.score(cosines, self._counts[rows], counts[:, None])
            best = np.lexsort((-cosines, -scores))[:, :k]
            found.append([np.take_along_axis(values, best, axis=1) for values in (rows, scores)])
        rows, scores = map(np.vstack, zip(*found, strict=True))
        return rows, scores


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
        coarse = len(probes) <= 2 and size >= COARSE_ROWS and width <= COARSE_WIDTH
        shortlists = [self._by_bound(probe, k) for probe in probes] if coarse else self._by_runs(probes, k)
        found = []
        for probe, rows in zip(probes, shortlists, strict=True):
            cosines = self._vectors.take(rows, axis=0) @ probe
            best = _largest(cosines, k)
            found.append((rows[best], cosines[best]))
        rows, cosines = map(np.array, zip(*found, strict=True))
        return rows, cosines

    def _by_runs(self, probes: np.ndarray, k: int) -> list[np.ndarray]:
        """The best k rows lie in the k runs with the best maxima, so no other cosine need be kept."""
        size = len(self._vectors)
        step = RUN * (BATCH // len(probes))
        maxima = []
        for start in range(0, size, step):
            cosines = probes @ self._vectors[start : start + step].T
            maxima.append(np.maximum.reduceat(cosines, np.arange(0, cosines.shape[1], RUN), axis=1))
        rows = _largest(np.hstack(maxima), k)[:, :, None] * RUN + np.arange(RUN)
        return [each[each < size] for each in rows]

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

        The probe is replaced by a rough one whose coordinates share a weight in each band of similar size, so that
        a product is mostly sums of bytes. By the triangle inequality, a row within some angle of the probe is
        within that angle of the rough probe, plus the angle between the two probes.
        """
        columns, error = self._coarse
        order = np.argsort(-abs(probe))[: max(1, len(probe) * 4 // 5)]  # the smallest fifth hardly counts
        rough, products = np.zeros(len(probe)), np.zeros(columns.shape[1], np.int16)
        for band in np.array_split(order, -(-len(order) // BAND)):
            weight = round(500 * float(abs(probe[band]).mean()))  # products stay near 500 * SCALE < 2**15
            sums = np.zeros(columns.shape[1], np.int8)
            for axis in band:
                (np.add if probe[axis] >= 0 else np.subtract)(sums, columns[axis], out=sums)
                rough[axis] = weight if probe[axis] >= 0 else -weight
            products += np.multiply(sums, weight, dtype=np.int16)
        maxima = np.maximum.reduceat(products, np.arange(0, len(products), RUN))
        promising = [start + products[start : start + RUN].argmax() for start in RUN * _largest(maxima, 4 * k)]
        reached = np.sort(self._vectors[promising] @ probe)[-k]  # the kth best is at least this
        length = np.linalg.norm(rough)
        angle = np.arccos(np.clip([reached, rough @ probe / length], -1, 1)).sum() + 1e-3
        return np.flatnonzero(products >= int(np.floor((np.cos(min(angle, np.pi)) - error) * length * SCALE)))


def _largest(values: np.ndarray, k: int) -> np.ndarray:
    """Where the largest k are along the last axis, in any order."""
    k = min(k, values.shape[-1])
    return np.argpartition(values, -k, axis=-1)[..., -k:]
