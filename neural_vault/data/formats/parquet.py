"""Parquet, through pyarrow."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from neural_vault.data.columns import is_label
from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.grid import Table, number
from neural_vault.data.tables import interpret
from neural_vault.errors import BadInput


def _cells(column: pa.ChunkedArray) -> list[str]:
    return ["" if value is None else str(value) for value in column.to_pylist()]


def read(path: Path, options: Options) -> Contents:
    with pq.ParquetFile(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        require_size(file.metadata.num_rows * file.metadata.num_columns, sum(group.total_byte_size for group in groups))
        stored = file.read()
    if not stored.num_rows:
        raise BadInput("it has no rows of data")
    text, numbers, faults = {}, [], {}
    for index, (name, column) in enumerate(zip(stored.column_names, stored.columns, strict=True)):
        if pa.types.is_nested(column.type):
            raise BadInput(f"column {name!r} holds lists; give each feature a column of its own")
        typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if is_label(name, options) or (not typed and np.isnan(number(_cells(column[:1])[0]))):
            text[index] = _cells(column)
            continue
        if not typed:  # decimals, or numbers stored as text
            column = column.cast(pa.float64())
        with np.errstate(over="ignore"):
            numbers.append(column.to_numpy().astype(np.float32))
        if len(bad := np.flatnonzero(~np.isfinite(numbers[-1]))):
            faults[index] = (bad[0] + 1, _cells(column[bad[0] : bad[0] + 1])[0])
    rows = np.arange(1, stored.num_rows + 1)
    table = Table(stored.column_names, rows, text, np.array(numbers).reshape(-1, len(rows)).T, faults)
    return interpret(table, path, options)
