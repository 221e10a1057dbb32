"""The user's own folds, as a table of person and fold."""

import csv
from pathlib import Path

import pandas as pd

from neural_vault.data.contents import require_size
from neural_vault.data.names import labels, require
from neural_vault.errors import BadInput

ALWAYS_TRAINING = ("", "-1")


def read_folds(path: Path, person: str | None = None) -> dict[str, str]:
    """The fold in which each person is tested. Other columns are passed over, so this may be the data's own table."""
    try:
        require_size(size=path.stat().st_size)
        table = pd.read_csv(path, sep=None, engine="python", dtype=str, na_filter=False, encoding="utf-8-sig")
        columns = require([person or "person", "fold"], list(table.columns), "column")
    except (ValueError, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from error
    folds: dict[str, str] = {}
    for name, fold in zip(*(labels(table.iloc[:, column].fillna("")).tolist() for column in columns), strict=True):
        if folds.setdefault(name, fold) != fold:
            raise BadInput(f"{path}: {name!r} is in folds {folds[name]!r} and {fold!r}, but a person has one fold")
    return {name: fold for name, fold in folds.items() if fold not in ALWAYS_TRAINING}
