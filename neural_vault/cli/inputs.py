"""The options that say how to read DATA and SAMPLES."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import numpy as np

    from neural_vault.data.dataset import Dataset, Layout


@dataclasses.dataclass
class Reading:
    """How to read the user's files."""

    kind: Annotated[str | None, typer.Option(help="features, connectome, fmri, eeg, ecg or series.")] = None

    def dataset(self, path: Path, kind: str | None = None, layout: "Layout | None" = None) -> "Dataset":
        from neural_vault.data.load import load

        return load(path, kind=self.kind or kind, layout=layout)

    def samples(self, paths: Sequence[Path], layout: "Layout") -> "np.ndarray":
        from neural_vault.data.load import load_samples

        return load_samples(paths, layout, kind=self.kind)

    def anything(self, paths: Sequence[Path], layout: "Layout") -> "Dataset":
        """Cohorts or unlabelled sample files; a sample that names no person is labelled with its file."""
        return self.dataset(paths[0], layout=layout)
