"""Excel workbooks, through openpyxl."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.grid import HEAD, read_grid
from neural_vault.data.names import listing, require
from neural_vault.data.tables import interpret
from neural_vault.errors import BadInput


def _text(cell: Any) -> str:
    if isinstance(cell.value, int) and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))  # an id that the sheet shows as 007
    return "" if cell.value is None else str(cell.value)


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly, which would cut the table short
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _has_table(sheet: Any) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in islice(_rows(sheet), HEAD)) > 1


def read(path: Path, options: Options) -> Contents:
    with zipfile.ZipFile(path) as archive:
        require_size(size=sum(member.file_size for member in archive.infolist()))
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles and extensions
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheets = book.worksheets
        if options.variable:
            sheets = [sheets[require([options.variable], [sheet.title for sheet in sheets], "sheet")[0]]]
        sheets = [sheet for sheet in sheets if _has_table(sheet)] or sheets[:1]
        if len(sheets) > 1:
            titles = listing(sheet.title for sheet in sheets)
            raise BadInput(f"sheets {titles} each hold a table; choose one with --variable")
        contents = interpret(read_grid(_rows(sheets[0]), options), path, options)
        if len(book.worksheets) > 1:
            contents.notes.append(f"sheet {sheets[0].title!r}")
        return contents
