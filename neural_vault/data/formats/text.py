"""CSV, TSV and AFNI's .1D, with any usual separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from neural_vault.data.contents import Contents, Options
from neural_vault.data.grid import HEAD, read_grid
from neural_vault.data.tables import interpret
from neural_vault.errors import BadInput

MAX_LINE = 2**24  # characters


def find_separator(head: list[str]) -> str:
    """The one that cuts the most lines into as many cells as the last lines have. A comma may also mark decimals."""
    lines = [line for line in head if line.strip()]

    def agreeing(separator: str) -> int:
        cuts = [re.sub(r'"[^"]*"', "x", line).rstrip().rstrip(separator).count(separator) for line in lines]
        return cuts.count(max(cuts[-2:])) if any(cuts[-2:]) else 0

    best = max("\t;,", key=agreeing)
    if agreeing(best):
        return best
    last = lines[-1].rstrip("\r\n") if lines else ""
    return next((mark for mark in "\t;," if last.endswith(mark)), " " if len(last.split()) > 1 else ",")


def _spaced(lines: Iterable[str], width: int) -> Iterator[str]:
    """Lines of cells between blanks. A comment is a header if it has a word for each column, and else is blanked."""
    for line in lines:
        cells = line.removeprefix("# ").split()
        yield " ".join(cells) if len(cells) == width or not line.startswith("#") else ""


def read(path: Path, options: Options) -> Contents:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            head: list[str] = []
            while len(head) < HEAD and (line := file.readline(MAX_LINE)):
                if len(line) == MAX_LINE:
                    raise BadInput(f"too large: a line has more than {MAX_LINE:,} characters")
                head.append(line)
            lines: Iterable[str] = chain(head, file)
            if (separator := find_separator(head)) == " ":
                lines = _spaced(lines, len(next(filter(str.strip, reversed(head))).split()))
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            table = read_grid(rows, options)
    except UnicodeDecodeError as error:
        raise BadInput("it is not UTF-8 text; save it again as CSV UTF-8") from error
    except csv.Error as error:
        raise BadInput(f"line {rows.line_num}: a quote is misplaced or never closed ({error})") from error
    contents = interpret(table, path, options)
    if path.suffix.lower() == ".1d" and len(table.rows) > table.numbers.shape[1] > 1 and contents.time_axis is None:
        contents.time_axis = 0  # AFNI's convention, but wide files often break it
    return contents
