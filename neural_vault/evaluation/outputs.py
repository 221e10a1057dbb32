"""The files that a benchmark leaves. Each names its protocol, and says so if the data are synthetic."""

import csv
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.tables import spreadsheet_text
from neural_vault.evaluation.dashboard import write_figures
from neural_vault.evaluation.measurement import Measurement
from neural_vault.evaluation.report import report, write_texts
from neural_vault.files import replacing
from neural_vault.scoring.score_files import write_bob_csv

FILES = RESULTS, REPORT, SCORES, ERRORS = "results.json", "report.md", "scores.csv", "errors.csv"


def write_outputs(folder: Path, results: dict[str, Any], folds: list[Measurement], names: np.ndarray) -> None:
    label = results["protocol"] + "-synthetic" * results["synthetic"]
    write_texts(results, folder / RESULTS, report(results), folder / REPORT)
    _write_scores(folder / SCORES, folds, names, label)
    _write_errors(folder / ERRORS, results, label)
    write_figures(folder, results, folds)


def _write_scores(path: Path, folds: list[Measurement], names: np.ndarray, label: str) -> None:
    """NeuralVault's calibrated scores, which unlike its cosines mean the same in every fold."""
    people, parts = names.astype(object), []  # fixed-width strings would pad every row to the longest name
    for fold in folds:
        kept, prefix = fold.comparisons, f"{label}/fold-{fold.trial.name}/"
        probes, references = people[kept.probe_people], people[kept.reference_people]
        probe_ids = prefix + "probe-" + (kept.probes + 1).astype(str).astype(object)
        reference_ids = prefix + "draw-" + (kept.draws + 1).astype(str).astype(object) + "/" + references
        parts.append((probe_ids, probes, reference_ids, references, kept.calibrated))
    write_bob_csv(path, *map(np.concatenate, zip(*parts, strict=True)))


def _write_errors(path: Path, results: dict[str, Any], label: str) -> None:
    """A row for each person and method, and then for each session and method."""
    columns = "protocol", "person", "session", "method", "genuine", "impostor", "fnmr", "fmr", "eer_percent"
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        for group in ("person", "session"):
            for row in results[f"per_{group}"]:
                writer.writerow(row | {"protocol": label, group: spreadsheet_text(row[group])})
