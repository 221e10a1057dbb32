"""PhysioNet's WFDB records, through wfdb."""

from pathlib import Path

import numpy as np
import wfdb

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.data.names import channel_kind


def read(path: Path, options: Options) -> Contents:
    path = path.absolute()  # wfdb would take some relative names for addresses
    header = wfdb.read_header(path)
    if header.n_frames is None:
        require_size(size=sum(path.with_name(signal.file_name).stat().st_size for signal in header.signals))
    require_size((header.n_frames or 0) * header.n_signals)
    record = wfdb.read_record(path, layout="uniform")
    names = [signal.name or str(index) for index, signal in enumerate(record.metadata.signals, 1)]
    units = [signal.units or "" for signal in record.metadata.signals]
    defaults = [
        "eeg" if "eeg" in name.lower() else "ecg" if unit == "mV" else "other"
        for name, unit in zip(names, units, strict=True)
    ]
    return Contents(
        np.asarray(record.signals.values, np.float32),
        sample_rate=float(record.metadata.fs),
        channels=names,
        time_axis=0,
        channel_kinds=list(map(channel_kind, names, defaults)),
        units=units,
    )
