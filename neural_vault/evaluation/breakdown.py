"""Errors for each enrolled person and for each probe session."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from neural_vault.evaluation.measurement import Measurement
from neural_vault.evaluation.methods import METHODS
from neural_vault.evaluation.rows import rows_by
from neural_vault.scoring.metrics import Rates


def errors_by(folds: list[Measurement], label: Callable[[Measurement], Any], column: str) -> list[dict[str, Any]]:
    """A row for each method and each value of `label`, which names a group for every comparison of a fold.

    FNMR and FMR are at each fold's EER threshold. The EER is the group's own, and so has a threshold of its own.
    """
    counts: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(4, int))
    eers = defaultdict(list)
    for fold in folds:
        groups, is_genuine = rows_by(label(fold)), fold.comparisons.genuine
        for method in METHODS:
            scores = fold.comparisons.scores[method]
            _, threshold = Rates(scores[is_genuine], scores[~is_genuine]).equal_error()
            for group, rows in groups.items():
                genuine, impostor = scores[rows[is_genuine[rows]]], scores[rows[~is_genuine[rows]]]
                errors = np.sum(genuine < threshold), np.sum(impostor >= threshold)
                counts[group, method] += len(genuine), len(impostor), *errors
                if len(genuine) and len(impostor):
                    eers[group, method].append(100 * Rates(genuine, impostor).equal_error()[0])
    table = []
    for group, method in sorted(counts, key=lambda key: key[0]):
        probes, pairs, missed, admitted = counts[group, method].tolist()
        table.append(
            {
                column: group,
                "method": method,
                "genuine": probes,
                "impostor": pairs,
                "fnmr": missed / probes if probes else None,
                "fmr": admitted / pairs if pairs else None,
                "eer_percent": float(np.mean(eers[group, method])) if eers[group, method] else None,
            }
        )
    return table
