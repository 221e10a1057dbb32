"""Score files in the forms that other biometrics software reads and writes."""

import csv

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.files import StrPath, replacing

BOB_COLUMNS = ("probe_template_id", "probe_subject_id", "bio_ref_template_id", "bio_ref_subject_id", "score")


def write_bob_csv(
    path: StrPath, probe_people: ArrayLike, reference_people: ArrayLike, scores: ArrayLike, probe_ids: ArrayLike
) -> None:
    """Write bob's CSV form. Each argument has one entry for each comparison."""
    from neural_vault.data.tables import spreadsheet_text

    def cells(names: ArrayLike) -> list[str]:
        distinct, index = np.unique(np.asarray(names, str), return_inverse=True)
        return list(np.array([spreadsheet_text(name) for name in distinct.tolist()], object)[index])

    references = cells(reference_people)
    columns = cells(probe_ids), cells(probe_people), references, references, np.asarray(scores, float).tolist()
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(BOB_COLUMNS)
        writer.writerows(zip(*columns, strict=True))
