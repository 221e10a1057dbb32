"""EDF, BDF, BrainVision and FIF, through MNE."""

from pathlib import Path

import mne
import numpy as np

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.names import channel_kind


def read(path: Path, options: Options) -> Contents:
    raw = mne.io.read_raw(path, verbose="error")  # the header alone
    require_size(int(raw.n_times) * len(raw.ch_names))
    units = ["V"] * len(raw.ch_names)
    if path.suffix.lower() in (".edf", ".bdf"):
        # MNE converts uV and mV, passes any other unit off as volts, and has no public way to tell which it did.
        gains = zip(raw.ch_names, raw._raw_extras[0]["units"], strict=True)
        units = [raw._orig_units.get(name, "") if gain == 1 else "V" for name, gain in gains]
    kinds = [  # these formats call most channels EEG, whatever they record
        channel_kind(name, kind) if kind == "eeg" else kind
        for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
    ]
    values = raw.get_data(picks="all", verbose="error").T.astype(np.float32)
    return Contents(
        values, sample_rate=raw.info["sfreq"], channels=raw.ch_names, time_axis=0, channel_kinds=kinds, units=units
    )
