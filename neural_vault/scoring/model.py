"""A trained model: its layout, encoder and calibration, as one file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from neural_vault.data.dataset import Dataset, Layout, Samples, as_samples
from neural_vault.embedding.config import Config
from neural_vault.embedding.encoder import Encoder
from neural_vault.embedding.vectors import group_sums, unit
from neural_vault.embedding.windowing import Windows, extract
from neural_vault.errors import BadFile, BadSample
from neural_vault.files import StrPath, replacing
from neural_vault.scoring import model_file
from neural_vault.scoring.calibration import Calibration
from neural_vault.scoring.population import Population
from neural_vault.scoring.prototypes import Prototype


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    layout: Layout
    config: Config
    encoder: Encoder
    calibration: Calibration
    population: Population

    @property
    def latent_dim(self) -> int:
        return self.encoder.width

    def _windows(self, samples: Samples) -> Windows:
        array = as_samples(samples, self.layout.kind)
        if (width := array[0].shape[-1]) != self.layout.width:
            raise BadSample(f"the samples have width {width}, but the model expects {self.layout.width}")
        found = extract(array, self.layout)
        if found.unusable:
            row = min(found.unusable)
            raise BadSample(f"sample {row + 1} of {len(array)} cannot be used: {found.unusable[row]}")
        return found

    def _pool(self, found: Windows, groups: np.ndarray) -> Prototype:
        sums = group_sums(self.encoder(found.features) * found.weights[:, None], groups)
        return Prototype(unit(sums).astype(np.float32), np.bincount(groups, found.weights))

    def embed(self, samples: Samples) -> np.ndarray:
        found = self._windows(samples)
        return self._pool(found, found.rows).vector

    def prototypes(self, groups: Sequence[Samples]) -> Prototype:
        arrays = [as_samples(group, self.layout.kind) for group in groups]
        found = self._windows([sample for array in arrays for sample in array])
        return self._pool(found, np.repeat(np.arange(len(arrays)), [len(array) for array in arrays])[found.rows])

    def prototype(self, samples: Samples) -> Prototype:
        stack = self.prototypes([samples])
        return Prototype(stack.vector[0], float(stack.count[0]))

    def enrollment(self, samples: Samples) -> Prototype:
        return self.prototype(samples)

    def score(self, enrollments: Sequence[Samples], probes: Sequence[Samples]) -> np.ndarray:
        enrolled, probed = self.prototypes(enrollments), self.prototypes(probes)
        return self.calibration.score(probed.vector @ enrolled.vector.T, enrolled.count, probed.count[:, None])

    def calibrate(self, local: Dataset) -> "Model":
        from neural_vault.scoring.training import recalibrate

        encoder, calibration = recalibrate(self, local)
        return replace(self, encoder=encoder, calibration=calibration)

    def summary(self) -> str:
        return f"EER {self.calibration.eer_percent:.2f}%"

    @cached_property
    def _stored(self) -> bytes:
        return model_file.encode(self)

    def to_bytes(self) -> bytes:
        return self._stored

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Model":
        model = model_file.decode(stored, cls)
        vars(model)["_stored"] = stored
        return model

    def save(self, path: StrPath) -> None:
        with replacing(path, private=True) as scratch:
            scratch.write_bytes(self.to_bytes())

    @classmethod
    def load(cls, path: StrPath) -> "Model":
        try:
            return cls.from_bytes(Path(path).read_bytes())
        except BadFile as error:
            raise BadFile(f"{path}: {error}") from error
