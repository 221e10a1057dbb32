"""The user's own folds, as a table of person and fold."""

import csv
from pathlib import Path

from neural_vault.data.columns import MAYBE_PERSON, PERSON
from neural_vault.data.contents import Options, require_size
from neural_vault.data.formats.text import find_separator
from neural_vault.data.grid import HEAD, read_grid
from neural_vault.data.names import labels, plain
from neural_vault.data.tables import claim_column
from neural_vault.errors import BadInput

ALWAYS_TRAINING = ("", "-1")


def read_folds(path: Path, person: str | None = None) -> dict[str, str]:
    """The fold in which each person is tested. Other columns are passed over, so this may be the data's own table."""
    try:
        require_size(size=path.stat().st_size)
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
        rows = csv.reader(lines, delimiter=find_separator(lines[:HEAD]), skipinitialspace=True)
        table = read_grid(rows, Options(person=person))
        text = {column: plain(table.name(column)) for column in table.text}
        given = person if person and plain(person) in text.values() else None  # DATA's column may go by another name
        people = claim_column(table, text, "person", given, PERSON + MAYBE_PERSON)
        assigned = claim_column(table, text, "fold", "fold", ())
        if people is None or assigned is None:
            raise BadInput("no column names the people; call it person")
    except (ValueError, csv.Error) as error:
        raise BadInput(f"{path}: {error}") from error
    folds: dict[str, str] = {}
    for name, fold in zip(*(labels(table.text[column]).tolist() for column in (people, assigned)), strict=True):
        if folds.setdefault(name, fold) != fold:
            raise BadInput(f"{path}: {name!r} is in folds {folds[name]!r} and {fold!r}, but a person has one fold")
    return {name: fold for name, fold in folds.items() if fold not in ALWAYS_TRAINING}
