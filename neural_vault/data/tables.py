"""What a table means: samples with their labels, a recording, the long form, or a manifest."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neural_vault.data import columns
from neural_vault.data.contents import Contents, Options, Source
from neural_vault.data.dataset import KINDS, MATRIX, SIGNAL
from neural_vault.data.formats import header_of, reader_of
from neural_vault.data.grid import MISSING, Table, number
from neural_vault.data.names import FORMULA, labels, listing, match, plain, require
from neural_vault.errors import BadInput

LONG_WIDTH = 20_484  # rows to a sample in the long form: the vertices of the fsaverage5 surface
MANIFEST_NUMBERS = 8  # this many columns of numbers beside a path may well be features

_DATE_OR_FILE = re.compile(r"\d\d?\.\d\d?\.\d{2,4}|.*\.[A-Za-z]\w*")
_SPOILT_NUMBER = re.compile(r"\W*\d[\d.,' \u00a0\u202f]*(e[+-]?\d+)?\s*\D{0,5}")  # (1.5), 1.5-, 12 ms
_TOTALS = {"total", "totals", "grandtotal", "sum", "mean", "average"}


def spreadsheet_text(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet runs as a formula. `load` reads the original back."""
    return f"'{text}" if FORMULA.match(text) else text


def interpret(table: Table, path: Path, options: Options) -> Contents:
    """Give each column its role."""
    _refuse_totals(table)
    contents = Contents(None)
    ignored = match(options.ignore, table.names or [], options.kind)
    contents.ignored = [options.ignore[index] for index in ignored]
    text = {column: plain(table.names[column]) if table.names else "" for column in table.text}
    text = {column: name for column, name in text.items() if column not in ignored.values()}
    numeric = [column for column in table.numeric if column not in ignored.values()]

    person = claim_column(table, text, "person", options.person, columns.PERSON)
    if person is None:
        repeating = {column: name for column, name in text.items() if len(set(table.text[column])) < len(table.rows)}
        person = claim_column(
            table, text if "path" in text.values() else repeating, "person", None, columns.MAYBE_PERSON
        )
    session = claim_column(table, text, "session", options.session, columns.SESSION)
    for role, column in (("person", person), ("session", session)):
        if column is not None:
            text.pop(column, None)
            contents.notes.append(f"{role} from column {table.name(column)!r}")
    _leave_out(contents, table, list(ignored.values()), "as asked")

    timesteps = [column for column, name in text.items() if name == "timestep"]
    predictions = [column for column in numeric if timesteps and plain(table.name(column)) == "prediction"]
    if person is not None and len(predictions) == 1:
        _leave_out(contents, table, list({*text, *numeric} - {*timesteps, *predictions}), "not of the long form")
        rows = _long_form(contents, table, _numbers(table, predictions), person, timesteps[0])
        contents.people, contents.sessions = _labels(table, person, rows), _labels(table, session, rows)
        return contents

    every_row = range(len(table.rows))
    contents.people, contents.sessions = _labels(table, person, every_row), _labels(table, session, every_row)
    files = claim_column(table, text, "path", None, columns.PATH)
    if files is not None and _is_manifest(table, files, len(numeric), path.parent):
        return _manifest(contents, table, files, path.parent)

    numeric = _measurements(contents, table, numeric, text, options)
    contents.values = _numbers(table, numeric)
    contents.channels = table.names and [table.name(column) for column in numeric]
    if repeated := [name for name, count in Counter(contents.channels or ()).items() if count > 1]:
        raise BadInput(f"more than one column is named {listing(repeated)}")
    if KINDS.get(options.kind or "") == SIGNAL:
        _recordings(contents, table, text, options)
    elif contents.people is not None:
        contents.kind = "features"
    return contents


def _refuse_totals(table: Table) -> None:
    for column, cells in table.text.items():
        if len(cells) > 2 and plain(cells[-1]) in _TOTALS and cells.count(cells[-1]) == 1:
            raise table.error(table.rows[-1], column, f"{cells[-1]!r} looks like a row of totals; delete it")


def claim_column(
    table: Table, text: dict[int, str], role: str, given: str | None, tiers: Sequence[set[str]]
) -> int | None:
    """The column that plays a role: the one given, or the only one with a usual name."""
    if given is not None:
        (column,) = require([given], [table.name(column) for column in range(table.width)], "column")
        return column
    for names in tiers:
        if len(found := [column for column, name in text.items() if name in names]) > 1:
            advice = "--ignore" if role == "path" else f"--{role}"
            raise BadInput(f"columns {listing(map(table.name, found))} could each be the {role}; choose with {advice}")
        if found:
            return found[0]
    return None


def _labels(table: Table, column: int | None, rows: Sequence[int]) -> np.ndarray | None:
    if column is None:
        return None
    cells = [table.text[column][row] for row in rows]
    distinct = {cell: index for index, cell in enumerate(dict.fromkeys(cells))}
    found = labels(distinct)[[distinct[cell] for cell in cells]]
    if len(empty := np.flatnonzero(found == "")):
        raise table.error(table.rows[rows[empty[0]]], column, "the cell is empty")
    return found


def _leave_out(contents: Contents, table: Table, left: Sequence[int], why: str) -> None:
    if left:
        contents.notes.append(f"left out {listing(map(table.name, sorted(left)))} ({why})")


def _not_a_number(table: Table, row: int, column: int, cell: str) -> BadInput:
    problem = f"{cell[:60]!r} is not a finite number" if cell.strip() else "the cell is empty"
    advice = "; correct it, or leave the column out with --ignore" if table.names and table.names[column] else ""
    return table.error(row, column, problem + advice)


def _numbers(table: Table, chosen: list[int]) -> np.ndarray:
    if faults := [(table.faults[column][0], column) for column in chosen if column in table.faults]:
        row, column = min(faults)
        raise _not_a_number(table, row, column, table.faults[column][1])
    if not chosen:
        raise BadInput("it has no column of measurements")
    return table.numbers if len(chosen) == table.numbers.shape[1] else table.numbers[:, np.isin(table.numeric, chosen)]


def _measurements(
    contents: Contents, table: Table, numeric: list[int], text: dict[int, str], options: Options
) -> list[int]:
    """The columns to use: those that are asked for by name, or else all the numbers that are no counter."""
    wanted = set(match(options.wanted, table.names or [], options.kind).values())
    if len(wanted) < len(options.channels):
        wanted = set()  # so that the error lists all the columns that there are
    by_name = bool(wanted) and KINDS.get(options.kind or "") != MATRIX
    described = []
    for column in text:
        cells = set(table.text[column])
        if not (table.names and table.names[column]) and not any(map(str.strip, cells)):
            continue  # a margin, or a gap between columns
        if column in wanted or not (by_name or columns.is_label(table.name(column), options) or _are_words(cells)):
            raise _not_a_number(table, table.rows[0], column, table.text[column][0])
        described.append(column)
    _leave_out(contents, table, described, "labels or counters")
    _name_rows(contents, table, {column: text[column] for column in described})

    if by_name:
        left, why = {column for column in numeric if column not in wanted}, "not asked for"
    else:
        left, why = {column for column in numeric if table.names and not table.names[column]}, "counters"
        if left - {min([*numeric, *described], default=0)}:  # only an index, at the left, may go without a name
            raise BadInput(f"column {max(left) + 1} has numbers but no name in the header")
        if not options.layout or len(numeric) - len(left) != options.layout.width:
            places = table.numeric
            left |= {places[place] for place in columns.counters(table.numbers, _groups(contents))} & set(numeric)
    _leave_out(contents, table, list(left), why)
    return [column for column in numeric if column not in left]


def _groups(contents: Contents) -> list[np.ndarray]:
    if contents.people is None:
        return []
    return [contents.people] + ([] if contents.sessions is None else [contents.people + "\n" + contents.sessions])


def _are_words(cells: set[str]) -> bool:
    """Whether a column is text throughout, and not numbers that are missing or badly written."""
    if any(math.isfinite(number(cell)) for cell in cells):
        return False
    if any(map(_DATE_OR_FILE.fullmatch, cells)):
        return True
    return not all(MISSING.fullmatch(cell) or _SPOILT_NUMBER.fullmatch(cell) for cell in cells)


def _name_rows(contents: Contents, table: Table, text: dict[int, str]) -> None:
    """Keep the names of the rows, which are regions in a matrix or in a series saved as regions x time."""
    for column, name in text.items():
        cells = table.text[column]
        if name in {"", "name", "label", *columns.ROW_NAMES} and len(set(cells)) == len(cells):
            if name or not any(re.search(r"\d:\d\d", cell) for cell in cells):  # times of day name no region
                contents.row_names = [cell.strip() for cell in cells]
            if name in columns.ROW_NAMES:
                contents.time_axis = 1
            return


def _recordings(contents: Contents, table: Table, text: dict[int, str], options: Options) -> None:
    """Rows as time steps: take the rate from a clock, and start a recording where a label changes or time restarts."""
    starts = np.zeros(len(table.rows) - 1, bool)
    for column, name in text.items():
        if name in columns.CLOCKS or name in columns.STEPS:
            contents.time_axis = 0
            steps = np.diff([number(cell) for cell in table.text[column]])
            if 4 * (steps < 0).sum() > len(steps):
                raise BadInput(f"time does not run forwards in column {table.name(column)!r}; sort the rows by it")
            starts |= steps < 0
            if name in columns.CLOCKS and not options.sample_rate and (steps > 0).any():
                typical = np.median(steps[steps > 0])
                step = steps[(steps >= 0) & (steps < 3 * typical)].mean()  # a mean, because clocks are rounded
                if unit := columns.CLOCKS[name] or (1.0 if step < 1 else None):
                    contents.sample_rate = float(f"{1 / (step * unit):.4g}")
                    contents.notes.append(f"rate from column {table.name(column)!r}")
    named = [found for found in (contents.people, contents.sessions) if found is not None]
    if contents.time_axis != 1 and (named or starts.any()):
        for found in named:
            starts |= found[1:] != found[:-1]
        cuts = np.flatnonzero(starts) + 1
        contents.values, contents.time_axis = np.split(contents.values, cuts), 0
        contents.people = None if contents.people is None else contents.people[[0, *cuts]]
        contents.sessions = None if contents.sessions is None else contents.sessions[[0, *cuts]]


def _long_form(contents: Contents, table: Table, values: np.ndarray, person: int, timestep: int) -> range:
    """Fold one column of values into samples, and return the first row of each."""

    def runs(*keys: int) -> np.ndarray:
        cells = [np.array(table.text[key], object) for key in keys]
        changes = np.any([column[1:] != column[:-1] for column in cells], axis=0)
        return np.r_[0, np.flatnonzero(changes) + 1, len(values)]

    edges = runs(person, timestep)
    width = int(np.bincount(np.diff(edges)).argmax())
    if width == 1 or (np.diff(edges) % LONG_WIDTH == 0).any():  # then `timestep` does not mark the samples
        edges, width = runs(person), LONG_WIDTH
    if len(broken := np.flatnonzero(np.diff(edges) % width)):
        first, end = edges[broken[0] : broken[0] + 2]
        raise table.error(table.rows[first], person, f"{end - first:,} rows follow, but a sample takes {width:,}")
    contents.values, contents.kind = values.reshape(-1, width), "features"
    contents.notes.append(f"{width:,} rows to a sample")
    return range(0, len(values), width)


def _listed_path(cell: str, folder: Path) -> Path:
    return folder / cell.strip().replace("\\", "/")  # a manifest may have been written on Windows


def _is_manifest(table: Table, files: int, numeric: int, folder: Path) -> bool:
    """A manifest may also give ages and the like, and a table of features may say which file each row came from."""
    cells = table.text[files]
    first = header_of(_listed_path(cells[0], folder))
    if not numeric or not reader_of(first):
        return not numeric
    if numeric < MANIFEST_NUMBERS:
        return first.is_file() or plain(table.name(files)) == "path"
    if first.is_file() and len(set(cells)) == len(cells):
        raise BadInput(
            f"column {table.name(files)!r} lists recordings, but {numeric:,} others hold numbers; "
            f"use the numbers with --ignore {table.name(files)}, or remove them to read the recordings"
        )
    return False


def _manifest(contents: Contents, table: Table, files: int, folder: Path) -> Contents:
    sources, first_rows = [], dict[Path, int]()
    for index, (row, cell) in enumerate(zip(table.rows, table.text[files], strict=True)):
        if not cell.strip():
            raise table.error(row, files, "the cell is empty")
        path = _listed_path(cell, folder)
        if first_rows.setdefault(path, row) != row:
            raise table.error(row, files, f"{cell!r} is also listed in row {first_rows[path]}")
        person, session = (
            None if found is None else str(found[index]) for found in (contents.people, contents.sessions)
        )
        sources.append(Source(path, person, session))
    contents.listed = sources
    contents.notes.append(f"files from column {table.name(files)!r}")
    return contents
