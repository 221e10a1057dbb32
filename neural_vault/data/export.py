"""Writing vectors with their labels, in forms that `load` reads back."""

import csv
from pathlib import Path

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.data.tables import spreadsheet_text
from neural_vault.errors import BadInput
from neural_vault.files import StrPath, replacing


def save_vectors(path: StrPath, vectors: np.ndarray, labels: Dataset) -> None:
    """One row for each sample of `labels`, as .npz or .csv. Embeddings identify people, so the file is private."""
    suffix = Path(path).suffix.lower()
    if suffix not in (".npz", ".csv"):
        raise BadInput(f"{path}: the output must end in .npz or .csv")
    columns = {"people": labels.people} | ({} if labels.sessions is None else {"sessions": labels.sessions})
    with replacing(path, private=True) as scratch:
        if suffix == ".npz":
            with scratch.open("wb") as file:
                np.savez(file, allow_pickle=False, samples=vectors, kind="features", **columns)
            return
        with scratch.open("w", newline="", encoding="utf-8") as text:
            writer = csv.writer(text)
            writer.writerow([*["person", "session"][: len(columns)], *(f"e{n}" for n in range(vectors.shape[1]))])
            for vector, *names in zip(vectors, *columns.values(), strict=True):
                writer.writerow(
                    [*(spreadsheet_text(str(name)) for name in names), *map("{:.9g}".format, vector.tolist())]
                )
