"""One calibrated score from those of several independent matchers."""

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput
from neural_vault.scoring.metrics import as_scores


def fuse(*scores: ArrayLike) -> np.ndarray:
    """Fuse each matcher's -log10(FMR) of the same comparisons into a score that is again -log10(FMR).

    This is Fisher's method: the chance that an impostor's scores would have so high a sum. It holds only if the
    matchers err independently, as different traits do. Two readings or two models of one trait do not.
    """
    arrays = [as_scores(each, "calibrated") for each in scores]
    if len(arrays) < 2 or len({each.shape for each in arrays}) > 1:
        shapes = [each.shape for each in arrays]
        raise BadInput(f"fuse(a, b, ...) takes two or more matchers' scores, all of one shape; got shapes {shapes}")
    if not all(np.isfinite(each).all() and (each >= 0).all() for each in arrays):
        raise BadInput("fuse takes -log10(FMR), which is finite and never negative; calibrate raw scores first")
    # In natural units an impostor's score is exponential, so a sum x of k has the tail exp(-x) * sum(x^j / j!, j < k).
    total = np.log(10) * np.sum(arrays, axis=0, dtype=np.float64)
    with np.errstate(divide="ignore"):
        terms = np.cumsum([np.log(total / j) for j in range(1, len(arrays))], axis=0)
    return np.maximum(total - np.logaddexp.reduce(terms, axis=0, initial=0), 0) / np.log(10)
