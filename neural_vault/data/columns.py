"""Columns that describe a sample and are no part of it: labels, counters and clocks."""

from collections.abc import Sequence

import numpy as np

from neural_vault.data.contents import Options
from neural_vault.data.dataset import KINDS, SIGNAL
from neural_vault.data.names import plain


def _with_ids(*names: str) -> set[str]:
    return {name + ending for name in names for ending in ("", "id", "index", "no", "number", "name")}


# By their `plain` spelling. A role's sets are tried in order.
PERSON = ({"person"}, _with_ids("person", "subject", "subj", "sub", "participant", "patient", "user", "identity"))
MAYBE_PERSON = ({"video", "speaker"}, {"name", "label", "class", "id"})  # unless every row has its own
SESSION = ({"session"}, _with_ids("session", "ses", "visit"), {"day"})
PATH = ({"path"}, {"file", "filename", "filepath"})
CLOCKS: dict[str, float | None] = dict.fromkeys(["t", "time", "timestamp", "elapsedtime"])  # their unit in seconds
CLOCKS |= {"times": 1.0, "timesec": 1.0, "seconds": 1.0, "timems": 1e-3}
STEPS = {"timestep", "timepoint", "frame", "subbrick"}
ROW_NAMES = {"region", "roi", "parcel", "node", "channel", "electrode"}
REMARKS = {"age", "date", "datetime", "unixtime", "note", "notes", "comment", "comments"}
COUNTERS = _with_ids("row", "rep", "repetition", "trial", "run", "sample", "epoch", "fold", "split", "recording")
COUNTERS |= {"index", "idx", "level0", "indexlevel0", "unnamed0", "unnamed01"}

_LABELS = set().union(*PERSON, *MAYBE_PERSON, *SESSION, *PATH, CLOCKS, ROW_NAMES, COUNTERS, STEPS, REMARKS)


def is_label(name: str, options: Options) -> bool:
    """Whether a column's name shows that it holds no measurement."""
    spelt = plain(name)
    if spelt and any(spelt == plain(given) for given in (options.person, options.session, *options.ignore) if given):
        return True
    if spelt == "t" and KINDS.get(options.kind or "") != SIGNAL:  # among features, a letter like any other
        return False
    return spelt in _LABELS and spelt not in map(plain, options.wanted)


def counters(numbers: np.ndarray, groups: Sequence[np.ndarray]) -> list[int]:
    """The columns that count rows, in any order, through the table or within each group of one of the groupings."""
    if len(numbers) < 4:
        return []
    whole = np.flatnonzero((numbers[:64] == np.floor(numbers[:64])).all(axis=0) & np.isfinite(numbers).all(axis=0))
    codes = [np.unique(group, return_inverse=True)[1] for group in groups] if len(whole) else []
    return [int(column) for column in whole if _counts(numbers[:, column], [np.zeros(len(numbers)), *codes])]


def _counts(values: np.ndarray, groups: list[np.ndarray]) -> bool:
    steps = np.diff(values)
    if len(values) >= 12 and ((steps > 0).all() or (steps == 1).mean() > 0.75):  # rows may have been dropped
        return True
    if (values >= 0).all() and (steps == 1).any() and ((steps == 1) | (values[1:] == values[0])).all():  # it restarts
        return bool((steps == 1).mean() >= 0.5)
    for group in groups:
        order = np.lexsort((values, group))
        within = np.diff(values[order])[np.diff(group[order]) == 0]
        if len(within) >= 6 and (within == 1).all():
            return True
    return False


def fixed_for_each(numbers: np.ndarray, people: np.ndarray) -> list[int]:
    """The columns that tell people apart without ever varying, as an age or a code does, and so flatter results."""
    _, first, person, sizes = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    if len(people) - len(first) < 8:
        return []
    fixed = (numbers == numbers[first[person]]).all(axis=0)
    repeated = numbers[first[sizes > 1]]  # one sample cannot show whether a column varies
    return [] if fixed.all() else np.flatnonzero(fixed & (repeated != repeated[0]).any(axis=0)).tolist()
