"""What a reader is told, what it gives back, and how much it may read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neural_vault.data.dataset import KINDS, Layout
from neural_vault.errors import BadInput
from neural_vault.files import StrPath

MAX_BYTES = 2**31  # of one file, packed or unpacked
MAX_VALUES = 2**28  # of one file, and of all the files read together: 1 GiB as float32

VOLTS = {"v": 1.0, "mv": 1e-3, "uv": 1e-6, "\u03bcv": 1e-6, "nv": 1e-9}  # by case-folded name
TIME_AXES = {"rows": 0, "columns": 1, "0": 0, "1": 1}


def require_size(values: float = 0, size: float = 0) -> None:
    """Refuse this many values, or bytes. Readers ask with the figures of a header, before they take the memory."""
    if values > MAX_VALUES:
        raise BadInput(f"too large: {values:,.0f} values, and the limit is {MAX_VALUES:,}")
    if size > MAX_BYTES:
        raise BadInput(f"too large: {size:,.0f} bytes, and the limit is {MAX_BYTES:,}")


@dataclass(kw_only=True)
class Options:
    """How to read. `load` and `load_samples` take each field as a keyword."""

    layout: Layout | None = None  # of the model that the samples are for
    kind: str | None = None
    person: str | None = None  # the column, or array, that names the people
    session: str | None = None
    ignore: Sequence[str] = ()  # columns or channels to leave out
    channels: Sequence[str] = ()  # the only ones to use, by name, or by number from 1 if they have none
    only: Sequence[str] = ()  # people to keep
    without: Sequence[str] = ()  # people to leave out
    only_session: Sequence[str] = ()
    pattern: str | None = None  # the only files of a folder to read, as in a shell: *atlas-AAL*.tsv
    sample_rate: float | None = None  # Hz, where the file does not say
    units: str | None = None  # of a voltage, where the file does not say
    time_axis: str | int | None = None  # "rows" or "columns"
    start: float | None = None  # seconds
    stop: float | None = None
    atlas: StrPath | None = None  # the label image that turns NIfTI volumes into regions
    variable: str | None = None  # the array of an .npz or .mat, or the sheet of a workbook

    def __post_init__(self) -> None:
        for name in ("ignore", "channels", "only", "without", "only_session"):
            given: Any = getattr(self, name)
            setattr(self, name, () if given is None else tuple(np.atleast_1d(given).astype(str).tolist()))
        if self.kind not in (None, *KINDS):
            raise BadInput(f"unknown kind {self.kind!r}; choose from {', '.join(KINDS)}")
        if self.layout:
            if self.kind not in (None, self.layout.kind):
                raise BadInput(f"--kind is {self.kind}, but the model is of kind {self.layout.kind}")
            self.kind = self.layout.kind
        if self.time_axis is not None and str(self.time_axis) not in TIME_AXES:
            raise BadInput(f"--time-axis must be rows or columns, not {self.time_axis!r}")
        if self.units is not None and self.units.casefold() not in VOLTS:
            raise BadInput(f"--units must be V, mV, uV or nV, not {self.units!r}")
        if self.sample_rate is not None and not 0 < self.sample_rate < math.inf:
            raise BadInput(f"--sample-rate must be a positive number of Hz, not {self.sample_rate}")
        if not 0 <= (self.start or 0) < (math.inf if self.stop is None else self.stop):
            raise BadInput("--start and --stop are seconds from 0, and --start must come first")

    @property
    def wanted(self) -> Sequence[str]:
        """The columns or channels that the user or the model names."""
        return self.channels or (self.layout and self.layout.channels) or ()


class Source(NamedTuple):
    """A file, and what a folder or manifest says of it."""

    path: Path
    person: str | None = None
    session: str | None = None


@dataclass
class Contents:
    """The numbers of one file, and what it says about them. None means that it does not say."""

    values: Any  # an array as stored, or a list of recordings; `shapes.shape` gives it a leading sample axis
    kind: str | None = None
    sample_rate: float | None = None
    channels: Sequence[str] | None = None  # names along the last axis
    people: np.ndarray | None = None  # one for each sample
    sessions: np.ndarray | None = None
    time_axis: int | None = None  # of one recording, by the format's convention
    row_names: Sequence[str] | None = None
    channel_kinds: Sequence[str] | None = None  # "eeg", "ecg" or anything else
    units: Sequence[str] | None = None  # of each channel
    listed: Sequence[Source] = ()  # a manifest has these in place of values
    ignored: list[str] = field(default_factory=list)  # the names of `Options.ignore` that the file had
    notes: list[str] = field(default_factory=list)  # what was understood or left out, for the user
