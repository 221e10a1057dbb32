"""From a path to a `Dataset`, or to one person's samples."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.dataset import Dataset, Layout, as_samples
from neural_vault.files import StrPath


def _read(path: Path) -> dict[str, Any]:
    if path.suffix == ".npy":
        return {"samples": np.load(path)}
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            found = {name: arrays[name] for name in ("samples", "people", "sessions", "channels") if name in arrays}
            return found | {name: arrays[name].item() for name in ("kind", "sample_rate") if name in arrays}
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    labels = {"people": columns.pop("person", None), "sessions": columns.pop("session", None)}
    return {"samples": np.array(list(columns.values()), np.float32).T, "channels": list(columns), **labels}


def load(path: StrPath, *, layout: Layout | None = None, **options: Any) -> Dataset:
    """Read a cohort."""
    return Dataset(**_read(Path(path)))


def load_samples(paths: Sequence[StrPath], layout: Layout, **options: Any) -> np.ndarray:
    """Read one person's samples."""
    return as_samples([sample for path in paths for sample in _read(Path(path))["samples"]], layout.kind)
