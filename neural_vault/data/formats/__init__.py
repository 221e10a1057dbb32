"""The file formats. A new one is a module here with `read(path, options) -> Contents`, and a line in READERS."""

from importlib import import_module
from pathlib import Path

from neural_vault.data.contents import Contents, Options, require_size
from neural_vault.errors import BadInput, NeuralVaultError

# Module: its suffixes, and the extra that installs its library. A module is imported only when a file needs it.
READERS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "text": ((".csv", ".tsv", ".txt", ".1d"), None),
    "workbook": ((".xlsx",), "tables"),
    "parquet": ((".parquet",), "tables"),
    "arrays": ((".npy", ".npz"), None),
    "matlab": ((".mat",), None),
    "electrodes": ((".edf", ".bdf", ".vhdr", ".fif", ".fif.gz"), "eeg"),
    "physionet": ((".hea",), "ecg"),
    "images": ((".nii", ".nii.gz"), "fmri"),
}
# A recording that is stored in several files is read through its header.
_HEADERS = {".dat": (".hea", ".vhdr"), ".mat": (".hea",), ".eeg": (".vhdr",), ".vmrk": (".vhdr",), "": (".hea",)}


def reader_of(path: Path) -> str | None:
    return next((name for name, (suffixes, _) in READERS.items() if path.name.lower().endswith(suffixes)), None)


def header_of(path: Path) -> Path:
    """The file to open for `path`: itself, unless it is one part of a recording with a header."""
    headers = (path.with_suffix(suffix) for suffix in _HEADERS.get(path.suffix.lower(), ()) if not path.is_dir())
    return next((header for header in headers if header.is_file()), path)


def read(path: Path, options: Options) -> Contents:
    if not path.is_file():
        raise BadInput("it is not a regular file" if path.exists() else "there is no such file")
    if (name := reader_of(path)) is None:
        known = " ".join(suffix for suffixes, _ in READERS.values() for suffix in suffixes)
        raise BadInput(f"its format is not one of those that can be read: {known}")
    require_size(size=path.stat().st_size)
    if not path.stat().st_size:
        raise BadInput("it is empty")
    try:
        module = import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        raise BadInput(f"reading it needs {error.name}: pip install 'neural-vault[{READERS[name][1]}]'") from error
    try:
        return module.read(path, options)
    except NeuralVaultError:
        raise
    except Exception as error:  # each library fails on a damaged file in ways of its own
        raise BadInput(f"it cannot be read as {path.suffix} ({type(error).__name__}: {error})") from error
