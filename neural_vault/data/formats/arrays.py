"""NumPy's .npy and .npz. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.variables import from_variables, numbers
from neural_vault.errors import BadInput


def _array(file: IO[bytes]) -> np.ndarray:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise BadInput(
            "it holds Python objects, which are refused because unpickling can run code; "
            "save numbers as floats and labels with .astype(str)"
        )
    require_size(math.prod(shape), math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as file:
        return _array(file)


def read(path: Path, options: Options) -> Contents:
    if path.suffix.lower() == ".npy":
        with path.open("rb") as file:
            return Contents(numbers(_array(file)))
    with zipfile.ZipFile(path) as archive:
        require_size(size=sum(member.file_size for member in archive.infolist()))
        variables: dict[str, Callable[[], np.ndarray]] = {
            name.removesuffix(".npy"): partial(_member, archive, name) for name in archive.namelist()
        }
        return from_variables(variables, options)
