"""The options that say how to read DATA and SAMPLES."""

import csv
import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import numpy as np

    from neural_vault.data.dataset import Dataset, Layout

_LISTS = ("ignore", "channels", "only", "without", "only_session")


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@dataclasses.dataclass
class Reading:
    """How to read the user's files. A list may be given with commas, or by repeating its option."""

    kind: Annotated[str | None, _option("KIND", "features, connectome, fmri, eeg, ecg or series.")] = None
    person: Annotated[str | None, _option("COLUMN", "The column that names the people.")] = None
    session: Annotated[str | None, _option("COLUMN", "The column that names the sessions.")] = None
    ignore: Annotated[list[str] | None, _option("A,B", "Columns or channels to leave out.")] = None
    channels: Annotated[list[str] | None, _option("A,B", "The only columns or channels to use.")] = None
    only: Annotated[list[str] | None, _option("A,B", "Read only these people.")] = None
    without: Annotated[list[str] | None, _option("A,B", "Leave out these people.")] = None
    only_session: Annotated[list[str] | None, _option("A,B", "Read only these sessions.")] = None
    pattern: Annotated[str | None, _option("'*.tsv'", "Read only the files of a folder that match this.")] = None
    start: Annotated[float | None, _option("SECONDS", "Use each recording from this time.")] = None
    stop: Annotated[float | None, _option("SECONDS", "Use each recording up to this time.")] = None
    sample_rate: Annotated[float | None, _option("HZ", "The rate of files that do not state it.")] = None
    units: Annotated[str | None, _option("V|mV|uV", "The unit of EEG or ECG files that do not state it.")] = None
    time_axis: Annotated[str | None, _option("rows|columns", "Where time runs in a series.")] = None
    atlas: Annotated[Path | None, _option("FILE", "The label image that turns NIfTI volumes into regions.")] = None
    variable: Annotated[str | None, _option("NAME", "The array of an .npz or .mat, or a workbook's sheet.")] = None

    def _options(self) -> dict[str, Any]:
        options = dataclasses.asdict(self)
        return options | {name: listed(options[name]) for name in _LISTS}

    def dataset(self, path: Path, kind: str | None = None, layout: "Layout | None" = None) -> "Dataset":
        from neural_vault.data.load import load

        options = self._options()
        options["kind"] = self.kind or kind
        return load(path, layout=layout, **options)

    def samples(self, paths: Sequence[Path], layout: "Layout") -> "np.ndarray":
        from neural_vault.data.load import load_samples

        return load_samples(paths, layout, **self._options())

    def anything(self, paths: Sequence[Path], layout: "Layout") -> "Dataset":
        """Cohorts or unlabelled sample files; a sample that names no person is labelled with its file."""
        from neural_vault.data.load import load

        return load(paths, unlabelled=True, layout=layout, **self._options())


def listed(values: list[str] | None) -> list[str]:
    """The names in a repeatable option. Each value is a CSV row, so that a name with a comma can be quoted."""
    return [name for row in csv.reader(values or (), skipinitialspace=True) for name in row]
