"""Delimited text of scores, parsed by NumPy, since importing pandas would take longer than reading most files."""

import csv
import re
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.errors import BadInput
from neural_vault.progress import log

HEAD_LINES = 50
MISSING = {"", "na", "n/a", "#n/a", "none", "null"}
DECIMAL_COMMA = r"[-+]?\d+,\d+([eE][-+]?\d+)?"

Parsers = dict[Any, Callable[[str], float]]  # by column


def parse_score(cell: str) -> float:
    """A number with a decimal point or comma. NaN stands for a comparison that gave no score."""
    try:
        return float(cell)
    except ValueError:
        text = cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
        return np.nan if text.lower() in MISSING else float(text)


class ScoreText:
    """A text file's delimiter, width and header, found from its first lines. `header` is empty if it has none."""

    def __init__(self, path: Path, labelled: bool) -> None:
        self.path = path
        self._first, self._number, self._line = 0, 0, ""
        with closing(self._lines()) as lines:
            head = {}
            for line in islice(lines, HEAD_LINES):
                head[self._number] = line.strip("\n")
        if not head:
            raise BadInput(f"{path} holds no scores")
        self.delimiter = _delimiter(list(head.values()), labelled)
        rows = {number: self._cells(line) for number, line in head.items()}
        widths = [len(row) for row in rows.values()]
        self.width = max(reversed(widths), key=widths.count)
        self.header: list[str] = []
        for number, row in rows.items():
            names = [re.sub(r"[\s-]+", "_", cell.strip().lower()) for cell in row]
            if len(row) == self.width and "score" in names:
                if number == max(rows):
                    raise BadInput(f"{path} holds no scores")
                self.header, self._first = names, number + 1
                return
        self._first = next((number for number, row in rows.items() if self._is_data(row)), 0)
        for number in filter(self._first.__gt__, head):
            log.warning("%s, line %d: left out as a title: %r", path, number, head[number][:80])

    def read(self, parsers: Parsers) -> list[np.ndarray]:
        """One float array for each column in `parsers`. Every row must have all the file's columns."""
        columns = [(str(column), "f8" if column in parsers else "U0") for column in range(self.width)]
        load = partial(np.loadtxt, dtype=columns, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=1)
        # Most files have only plain numbers and no empty rows, and NumPy alone reads those in half the time.
        others = {column: parser for column, parser in parsers.items() if parser is not parse_score}
        with suppress(ValueError), self.path.open(encoding="utf-8-sig") as file:
            table: Any = load(file, converters=others, skiprows=max(self._first - 1, 0))
            return [table[str(column)] for column in parsers]
        with closing(self._lines()) as lines:
            try:
                table = load(lines, converters=parsers)
            except BadInput:
                raise
            except ValueError as error:
                cause = error.__cause__ or f"expected {self.width} columns"
                raise BadInput(f"{self.path}, line {self._number}: {cause}: {self._line.strip()[:200]!r}") from None
        return [table[str(column)] for column in parsers]

    def _lines(self) -> Generator[str, None, None]:
        """The lines that hold something, noting where the reader is for the sake of error messages."""
        with self.path.open(encoding="utf-8-sig") as file:
            try:
                for self._number, self._line in enumerate(file, 1):
                    if self._number >= self._first and self._line.lstrip(' \t\n,;"'):
                        yield self._line
            except UnicodeDecodeError:
                raise BadInput(f"{self.path} is not UTF-8 text; save it as UTF-8") from None

    def _is_data(self, row: list[str]) -> bool:
        return _is_number(row[0]) or (len(row) == self.width and any(map(_is_number, row)))

    def _cells(self, line: str) -> list[str]:
        return next(csv.reader([line], delimiter=self.delimiter)) if self.delimiter else line.split()


def _delimiter(lines: list[str], labelled: bool) -> str | None:
    """The mark that most lines hold, or None for spaces."""
    # "1 0,5" has a decimal comma. So has "1,5", unless the line must also hold a label.
    one_number = re.compile(rf"([^,]*[^,\s]\s+){'' if labelled else '?'}{DECIMAL_COMMA}")
    lines = [line for line in lines if not one_number.fullmatch(line.strip()) or re.search("[\t;]", line)]
    return next((mark for mark in "\t;,|" if 2 * sum(mark in line for line in lines) > len(lines)), None)


def _is_number(cell: str) -> bool:
    try:
        parse_score(cell.strip('"'))
    except ValueError:
        return False
    return bool(cell.strip())
