"""MATLAB's .mat up to version 7, through SciPy."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.variables import from_variables
from neural_vault.errors import BadInput


def _variable(path: Path, name: str) -> np.ndarray:
    array = np.asarray(loadmat(path, variable_names=[name], squeeze_me=True)[name])
    is_text = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)  # a cell array of names
    return array.astype(str) if is_text else array


def read(path: Path, options: Options) -> Contents:
    if matfile_version(path)[0] == 2:
        raise BadInput("it is a version 7.3 MAT-file; save it again with save(..., '-v7')")
    listed = whosmat(path)
    require_size(sum(math.prod(shape) for _, shape, _ in listed))
    return from_variables({name: partial(_variable, path, name) for name, _, _ in listed}, options)
