"""MATLAB's .mat up to version 7, through SciPy."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.variables import from_variables
from neural_vault.errors import BadInput


def _array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    is_text = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)  # a cell array of names
    return array.astype(str) if is_text else array


def _variable(path: Path, name: str) -> np.ndarray:
    return _array(loadmat(path, variable_names=[name], squeeze_me=True)[name])


def read(path: Path, options: Options) -> Contents:
    if matfile_version(path)[0] == 2:
        raise BadInput("it is a version 7.3 MAT-file; save it again with save(..., '-v7')")
    listed = whosmat(path)
    require_size(sum(math.prod(shape) for _, shape, _ in listed))
    variables: dict[str, Callable[[], np.ndarray]] = {}
    for name, shape, of_class in listed:
        if of_class == "struct" and math.prod(shape) == 1:
            struct = _variable(path, name)
            variables |= {f"{name}.{key}": partial(_array, struct[key].item()) for key in struct.dtype.names or ()}
        else:
            variables[name] = partial(_variable, path, name)
    return from_variables(variables, options)
