"""Rows of cells, as a text file or a sheet holds them, read into a `Table`: a header, text and numbers."""

import math
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise

import numpy as np

from neural_vault.data.columns import is_label
from neural_vault.data.contents import Options, require_size
from neural_vault.data.names import are_positions
from neural_vault.errors import BadInput

HEAD = 40  # the header must be within this many rows
BLOCK = 8192  # cells converted at once; few enough to stay in the processor's cache

MISSING = re.compile(r"(?i)\s*(|#?n/?a|-?nan|-?inf(inity)?|null|none|[-.?]|#\S+[!?])\s*")
_FRACTION = re.compile(r"\W*\d[\d.,\s]*[.,]\d+\s*\D{0,4}")  # however badly written: (1.5), 1,234.5, 1.5 ms
_DECIMAL_COMMA = re.compile(r"\s*[+\-\u2212]?\d*,\d+([eE][+-]?\d+)?\s*")
_THOUSANDS = re.compile(r"\s*[+\-\u2212]?[1-9]\d{0,2},\d{3}\s*")


@dataclass
class Table:
    """Each column is either in `text` or, in order, in `numbers`."""

    names: list[str] | None
    rows: np.ndarray  # each row's number, as a spreadsheet would show it
    text: dict[int, list[str]]
    numbers: np.ndarray  # (rows, other columns) float32
    faults: dict[int, tuple[int, str]] = field(default_factory=dict)  # column: its first bad row and cell

    @property
    def width(self) -> int:
        return len(self.text) + self.numbers.shape[1]

    @property
    def numeric(self) -> list[int]:
        return [column for column in range(self.width) if column not in self.text]

    def name(self, column: int) -> str:
        return (self.names and self.names[column]) or str(column + 1)

    def error(self, row: int, column: int, problem: str) -> BadInput:
        return BadInput(f"row {row}, column {self.name(column)!r}: {problem}")


def number(cell: str) -> float:
    """The value of a cell with a decimal point or comma, or NaN."""
    try:
        return math.nan if "_" in cell else float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return math.nan


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _is_data(row: Sequence[str]) -> bool:
    cells = _filled(row)[:64]
    values = [not math.isnan(number(cell)) or MISSING.fullmatch(cell) or _FRACTION.fullmatch(cell) for cell in cells]
    return 2 * sum(map(bool, values)) > len(cells)


def _numbers_the_columns(row: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row of numbers is a header: pandas' 0, 1, 2, or an atlas's rising labels above fractions."""
    cells = _filled(row)
    cells = cells[1:] if math.isnan(number(cells[0])) else cells
    if len(cells) < 3 or not all(cell.isdecimal() for cell in cells):
        return False
    rising = all(int(left) < int(right) for left, right in pairwise(cells))
    return (len(cells) > 3 and are_positions(cells)) or (rising and any(number(cell) % 1 > 0 for cell in below))


def _names_known_columns(row: Sequence[str], options: Options) -> bool:
    wanted = set(options.wanted)
    known = any(math.isnan(number(cell)) and (cell in wanted or is_label(cell, options)) for cell in row)
    return known and not any(number(cell) % 1 > 0 for cell in row)


def _find_header(head: list[Sequence[str]], options: Options) -> tuple[int, bool]:
    """The first row of the table, below any title, and whether it is a header."""
    # An index column has no name, so an empty first cell counts.
    sizes = {index: len(_filled(row[1:])) + 1 for index, row in enumerate(head) if _filled(row)}
    if not sizes:
        raise BadInput("it is empty")
    data = next((index for index in sizes if _is_data(head[index])), None)
    most = max(sizes.values())
    above = [index for index, size in sizes.items() if 2 * size > most and (data is None or index < data)]
    fullest = [index for index in above if sizes[index] == max(map(sizes.__getitem__, above))]
    for index in fullest if data is None else [*fullest, data]:
        if _names_known_columns(head[index], options):
            return index, True
    if data is None:
        return fullest[0], True
    if _numbers_the_columns(head[data], head[data + 1] if data + 1 < len(head) else []):
        return data, True
    return (fullest[-1], True) if fullest else (data, False)


def _blocks(rows: Iterator[Sequence[str]], first: int, width: int) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Row numbers, and the cells of those rows in one flat list. Empty rows are passed over."""
    while block := list(islice(rows, min(BLOCK // width + 1, 256))):
        numbers = np.arange(first, first + len(block))
        first += len(block)
        cells = list(chain.from_iterable(block))
        if set(map(len, block)) != {width} or not all(map(str.strip, cells[::width])):
            kept = [index for index, row in enumerate(block) if any(map(str.strip, row))]
            numbers, cells = numbers[kept], []
            for row_number, row in zip(numbers, map(block.__getitem__, kept), strict=True):
                if _filled(row[width:]):
                    raise BadInput(f"row {row_number} has {len(row)} cells, but the table has {width} columns")
                if len(row) == 1 < width:
                    raise BadInput(f"row {row_number} holds only {row[0][:60]!r}, but the table has {width} columns")
                cells += [*row[:width], *[""] * (width - len(row))]
        if cells:
            yield numbers, cells


class _Numbers:
    """Converts cells, and keeps the evidence on whether a comma in one can only be a decimal comma."""

    def __init__(self) -> None:
        self.comma: tuple[int, int, str] | None = None  # the first: row, column and cell
        self.point = self.certain = False

    def convert(self, cells: list[str], rows: np.ndarray, columns: list[int]) -> np.ndarray:
        joined = "".join(cells)
        self.point |= "." in joined
        try:
            values = np.array(cells if "_" not in joined else [number(cell) for cell in cells], float)
        except ValueError:
            values = np.array([number(cell) for cell in cells])
        if "," in joined and not self.certain:
            for index in (index for index, cell in enumerate(cells) if _DECIMAL_COMMA.fullmatch(cell)):
                self.comma = self.comma or (rows[index // len(columns)], columns[index % len(columns)], cells[index])
                self.certain |= not _THOUSANDS.fullmatch(cells[index])
        with np.errstate(over="ignore"):  # what overflows is a fault of its column
            return values.astype(np.float32).reshape(len(rows), len(columns))

    def check(self, table: Table) -> None:
        if self.comma and (self.point or not self.certain):
            row, column, cell = self.comma
            why = "other numbers have a point" if self.point else "nothing else in the table shows which"
            problem = f"the comma in {cell!r} may mark decimals or thousands, and {why}"
            raise table.error(row, column, f"{problem}; save numbers with a decimal point and no separators")


def read_grid(rows: Iterator[Sequence[str]], options: Options) -> Table:
    """A column is text if its name is that of a label, or if its first cell is no number."""
    head = list(islice(rows, HEAD))
    top, has_header = _find_header(head, options)
    start = top + has_header
    body = [row for row in head[start:] if _filled(row)]
    if not body:
        raise BadInput("it has a header but no rows of data")
    width = max(index + 1 for index, cell in enumerate(head[top]) if cell.strip())
    names = [cell.strip() for cell in head[top][:width]] if has_header else None
    first = [*body[0], *[""] * width][:width]
    text: dict[int, list[str]] = {
        column: []
        for column, cell in enumerate(first)
        if math.isnan(number(cell)) or is_label((names and names[column]) or str(column + 1), options)
    }
    table = Table(names, np.empty(0), text, np.empty((0, width - len(text))))
    numeric, converter = table.numeric, _Numbers()
    row_blocks, number_blocks = [], []
    for row_numbers, cells in _blocks(chain(head[start:], rows), start + 1, width):
        require_size(row_numbers[-1] * width)
        for removed, column in enumerate(reversed(text)):
            text[column] += map(sys.intern, cells[column :: width - removed])
            del cells[column :: width - removed]
        values = converter.convert(cells, row_numbers, numeric)
        for row, place in np.argwhere(~np.isfinite(values)).tolist():
            table.faults.setdefault(numeric[place], (row_numbers[row], cells[row * len(numeric) + place]))
        row_blocks.append(row_numbers)
        number_blocks.append(values)
    table.rows, table.numbers = np.concatenate(row_blocks), np.concatenate(number_blocks)
    converter.check(table)
    return table
