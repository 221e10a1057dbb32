"""Which kind a file's numbers are, and which of their axes are samples, time and channels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neural_vault.data.contents import TIME_AXES, Contents, Options
from neural_vault.data.dataset import KINDS, MATRIX, SIGNAL, VECTOR
from neural_vault.data.names import are_positions, match
from neural_vault.errors import BadInput

MAX_SENSORS = 512  # an axis longer than this is time, unless the kind is fmri


def shape(contents: Contents, path: Path, options: Options) -> None:
    """Settle the kind, and make `values` an array of vectors or matrices, or a list of (time, channels) arrays."""
    stated, kind = contents.kind, options.kind or contents.kind or _evident_kind(contents, path)
    unlike_model = options.layout and stated != kind and "series" not in (stated, kind)
    if stated and (unlike_model or KINDS[stated] != KINDS[kind]):
        asker = "the model is of kind" if options.layout else "the kind asked for is"
        raise BadInput(f"it holds samples of kind {stated}, but {asker} {kind}")
    if contents.channel_kinds and KINDS[kind] != SIGNAL:
        raise BadInput(f"it holds a recording, which cannot be of kind {kind}")
    if KINDS[kind] == SIGNAL and _are_symmetric(contents.values):
        raise BadInput(f"it holds a symmetric matrix, which is of kind connectome and not {kind}")
    contents.kind = kind
    if KINDS[kind] == SIGNAL:
        _signals(contents, options)
    else:
        _stack(contents, kind)
    for name, found in (("people", contents.people), ("sessions", contents.sessions)):
        if found is not None and len(found) == 1:
            setattr(contents, name, found.repeat(len(contents.values)))
        elif found is not None and len(found) != len(contents.values):
            raise BadInput(f"it has {len(found):,} labels of {name} for {len(contents.values):,} samples")
    if len(widths := {sample.shape[-1] for sample in contents.values}) > 1:
        raise BadInput(f"its recordings differ in their number of channels: {sorted(widths)}")
    if contents.channels is not None and {len(contents.channels)} != widths:
        raise BadInput(f"it has {len(contents.channels):,} names for {widths.pop():,} channels")


def _are_symmetric(values: np.ndarray | list[np.ndarray]) -> bool:
    if not isinstance(values, np.ndarray) or values.ndim not in (2, 3) or not values.shape[-1] == values.shape[-2] > 1:
        return False
    return np.allclose(values, values.swapaxes(-1, -2), atol=1e-3, equal_nan=True)


def _evident_kind(contents: Contents, path: Path) -> str:
    if contents.channel_kinds:
        return next((kind for kind in ("eeg", "ecg") if kind in contents.channel_kinds), "series")
    values = contents.values
    if _are_symmetric(values):
        return "connectome"
    if isinstance(values, np.ndarray):
        if re.search(r"(?i)time_?series|_bold|\.1d$", path.name) and values.ndim == 2:
            return "fmri"
        rows = values.ndim == 2 and (contents.people is not None or len(values) == 1)
        if (values.ndim == 1 or rows) and contents.sample_rate is None:
            return "features"
    size = " x ".join(map(str, values.shape if isinstance(values, np.ndarray) else values[0].shape))
    raise BadInput(
        f"nothing shows what its {size} numbers are; say with --kind: features if each row is a sample, "
        "connectome for matrices, or fmri, eeg, ecg or series for a recording"
    )


def _stack(contents: Contents, kind: str) -> None:
    if isinstance(contents.values, list) and len({sample.shape for sample in contents.values}) > 1:
        raise BadInput(f"its samples differ in shape, which those of kind {kind} may not")
    values, axes = np.asarray(contents.values), 1 if KINDS[kind] == VECTOR else 2
    if values.ndim == 2 and values.shape[1] == 1 and axes == 1 and contents.people is None:
        values, contents.channels = values.T, contents.row_names  # one vector, saved as a column
    if axes == 2 and values.ndim == 3 and values.shape[0] == values.shape[1] != values.shape[2]:
        values = np.moveaxis(values, 2, 0)  # MATLAB stacks matrices along the last axis
    if values.ndim not in (axes, axes + 1) or (KINDS[kind] == MATRIX and values.shape[-1] != values.shape[-2]):
        raise BadInput(f"a sample of kind {kind} is {KINDS[kind]}, but it holds an array of shape {values.shape}")
    contents.values = values if values.ndim > axes else values[None]
    if KINDS[kind] == MATRIX and contents.row_names:
        contents.channels = contents.channels or contents.row_names
        rows = match(contents.channels, contents.row_names)
        if len(rows) == len(contents.channels):
            contents.values = contents.values[:, [rows[column] for column in range(len(rows))]]
    if KINDS[kind] == MATRIX and not np.isfinite(diagonals := np.einsum("ncc->nc", contents.values)).any():
        diagonals[:] = 0  # as in Fisher's z; the front end takes zeros for no diagonal
        contents.notes.append("left out the diagonal (not finite)")


def _signals(contents: Contents, options: Options) -> None:
    values = contents.values
    if isinstance(values, np.ndarray):
        one_each = values.ndim == 2 and contents.people is not None and len(contents.people) > 1
        values = list(values) if values.ndim > 2 or one_each else [values]
    if any(recording.ndim not in (1, 2) for recording in values):
        raise BadInput(f"a sample of kind {contents.kind} is {SIGNAL}, but one has shape {values[0].shape}")
    if values[0].ndim == 1:
        values = [recording.reshape(len(recording), -1) for recording in values]
    elif _time_axis(contents, values[0].shape, options):
        values = [recording.T for recording in values]
        if contents.row_names or len(contents.channels or ()) != values[0].shape[1]:
            contents.channels = contents.row_names
        contents.notes.append("time along the columns")
    contents.values = values


def _names_channels(names: Sequence[str] | None) -> bool:
    """Whether these name channels, and do not merely number steps as 0, 1, 2 or t1, t2, t3."""
    return bool(names) and not are_positions(
        [re.sub(r"(?i)^(t|tr|tp|time|vol|volume)[ _]?0*(?=\d)", "", name) for name in names or ()]
    )


def _time_axis(contents: Contents, size: tuple[int, ...], options: Options) -> int:
    if contents.channel_kinds:
        return 0
    if options.time_axis is not None:
        return TIME_AXES[str(options.time_axis)]
    named = [contents.channels, contents.row_names]  # what names the channels if time runs along axis 0, or axis 1
    if contents.channels and len(contents.channels) != size[1]:
        named.reverse()
    width = options.layout.width if options.layout else None
    evidence = [
        [bool(names and _names_channels(names) and match(options.wanted, names, contents.kind)) for names in named],
        [False, contents.time_axis == 1],
        [_names_channels(names) for names in named],
        [size[1] == width, size[0] == width],
        [contents.time_axis == 0, False],
        [size[1] == 1, size[0] == 1],
        [contents.kind != "fmri" and length > MAX_SENSORS for length in size],
    ]
    for rows, columns in evidence:
        if rows != columns:
            return int(columns)
    noun = "regions" if contents.kind == "fmri" else "channels"
    if width is not None and width not in size and not (options.channels or options.ignore):
        raise BadInput(f"it is {size[0]} x {size[1]}, so it has {size[1]} or {size[0]} {noun}; the model has {width}")
    raise BadInput(
        f"nothing shows whether it is {size[0]} time steps of {size[1]} {noun} or the reverse; "
        "say with --time-axis rows or --time-axis columns"
    )
