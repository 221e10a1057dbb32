"""Grouping and sampling the rows of a cohort."""

import numpy as np


def rows_by(labels: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each label."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts)[1:], strict=True))


def at_most(rows: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """All of `rows`, or a random `limit` of them in their order."""
    return rows if len(rows) <= limit else rows[np.sort(rng.choice(len(rows), limit, replace=False))]
