"""Parquet, through pyarrow."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from neural_vault.data.columns import is_label
from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.grid import Table, number
from neural_vault.data.tables import interpret
from neural_vault.errors import BadInput


def _cells(column: pa.ChunkedArray) -> list[str]:
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _columns(stored: pa.Table) -> Iterator[tuple[str, pa.ChunkedArray]]:
    """A column of lists, such as embeddings, gives one column for each place in them."""
    for name, column in zip(stored.column_names, stored.columns, strict=True):
        if not pa.types.is_nested(column.type):
            yield name, column
            continue
        lengths = pc.list_value_length(column).to_numpy()
        if len(odd := np.flatnonzero(lengths != lengths[0])):
            raise BadInput(f"row {odd[0] + 1}, column {name!r}: the list is missing, or not as long as the first")
        for place, values in enumerate(pc.list_flatten(column).to_numpy().reshape(len(column), -1).T):
            yield f"{name}_{place}", pa.chunked_array([values])


def read(path: Path, options: Options) -> Contents:
    with pq.ParquetFile(path) as file:
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        require_size(sum(chunk.num_values for chunk in chunks), sum(group.total_byte_size for group in groups))
        stored = file.read()
    if not stored.num_rows:
        raise BadInput("it has no rows of data")
    names, text, numbers, faults = [], {}, [], {}
    for index, (name, column) in enumerate(_columns(stored)):
        names.append(name)
        typed = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if is_label(name, options) or (not typed and np.isnan(number(_cells(column[:1])[0]))):
            text[index] = _cells(column)
            continue
        values = column.to_numpy() if typed else [np.nan if "," in cell else number(cell) for cell in _cells(column)]
        with np.errstate(over="ignore"):  # what overflows is a fault of its column
            numbers.append(np.asarray(values, np.float32))
        if len(bad := np.flatnonzero(~np.isfinite(numbers[-1]))):
            faults[index] = (bad[0] + 1, _cells(column[bad[0] : bad[0] + 1])[0])
    rows = np.arange(1, stored.num_rows + 1)
    return interpret(Table(names, rows, text, np.array(numbers).reshape(-1, len(rows)).T, faults), path, options)
