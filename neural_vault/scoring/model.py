"""A trained model: its layout, encoder and calibration, as one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.dataset import Dataset, Layout, Samples, as_samples
from neural_vault.embedding.config import Config
from neural_vault.embedding.encoder import Encoder
from neural_vault.embedding.familiarity import Familiarity
from neural_vault.embedding.vectors import group_sums, unit
from neural_vault.embedding.windowing import Windows, extract
from neural_vault.errors import BadFile, BadInput, BadSample
from neural_vault.files import StrPath, replacing
from neural_vault.scoring import model_file
from neural_vault.scoring.calibration import Calibration
from neural_vault.scoring.population import Population
from neural_vault.scoring.prototypes import Prototype


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `train` or `Model.load`. It reveals who was in its training data, so treat it as personal data."""

    layout: Layout
    config: Config
    encoder: Encoder
    calibration: Calibration
    population: Population
    familiarity: Familiarity
    trained_on: np.ndarray  # a short hash of each training sample
    synthetic: bool  # whether its figures come from synthetic people

    def __repr__(self) -> str:
        return f"Model(kind={self.layout.kind!r}, latent_dim={self.latent_dim})"

    @property
    def latent_dim(self) -> int:
        return self.encoder.width

    def embed(self, samples: Samples) -> np.ndarray:
        """(n, latent_dim) float32 of unit length. A long recording is cut into windows, which are averaged."""
        found, _ = self._windows([samples])
        return self._pool(found, found.rows).vector

    def prototypes(self, groups: Sequence[Samples]) -> Prototype:
        """A stack with the prototype of each group of samples."""
        return self._pool(*self._windows(groups))

    def prototype(self, samples: Samples) -> Prototype:
        return self.prototypes([samples])[0]

    def enrollments(self, groups: Sequence[Samples]) -> Prototype:
        """Like `prototypes`, but samples that the calibration does not cover raise BadSample."""
        found, owners = self._windows(groups)
        for group, reason in self.familiarity.objections(found.features, owners).items():
            which = f"the samples of person {group + 1} of {len(groups)}" if len(groups) > 1 else "these samples"
            raise BadSample(
                f"{which} are unlike any that the model was calibrated on: {reason}. Check their kind and units; "
                "if they are from another sensor or site, calibrate the model on people recorded there"
            )
        return self._pool(found, owners)

    def enrollment(self, samples: Samples) -> Prototype:
        return self.enrollments([samples])[0]

    def score(self, enrollments: Sequence[Samples], probes: Sequence[Samples]) -> np.ndarray:
        """(len(probes), len(enrollments)) of -log10(FMR). Scores above `calibration.reach` are extrapolated."""
        enrolled, probed = self.prototypes(enrollments), self.prototypes(probes)
        cosines = probed.vector.astype(float) @ enrolled.vector.T
        return self.calibration.score(cosines, enrolled.count, probed.count[:, None])

    def calibrate(self, local: Dataset) -> "Model":
        """A new model, adapted to a site or sensor by a dozen or more people recorded there. Nothing is retrained."""
        from neural_vault.data.conform import refit
        from neural_vault.scoring.training import recalibrate

        return recalibrate(self, refit(local, self.layout))

    def figures(self) -> dict[str, Any]:
        """What held-out people showed. Rates are fractions, unless the name says percent."""
        known, fmr = self.calibration, self.config.fmr
        return {
            **{name: getattr(known, name) for name in ("protocol", "people", "eer_percent", "reach", "long_probe")},
            "latent_dim": self.latent_dim,
            "synthetic": self.synthetic,
            "fmr": fmr,
            "key_recovered": known.recovery(fmr),
            "key_recovered_long_probe": known.recovery(fmr, long_probe=True),
        }

    def summary(self) -> str:
        """What the model can do, in plain words."""
        known, fmr = self.calibration, self.config.fmr
        people = f"{known.people} {'synthetic ' * self.synthetic}people"
        whom = people + " held out in turn" if known.protocol == "unseen" else f"held-out samples of {people}"
        text = (
            f"The {self.latent_dim}-d model has {known.eer_percent:.2f}% EER on {whom}. At a false match rate of "
            f"{fmr:g}, a key comes back {known.recovery(fmr):.0%} of the time from one new sample"
        )
        if known.long_probe > 1:
            text += f", and {known.recovery(fmr, long_probe=True):.0%} from {known.long_probe}"
        if fmr < 10**-known.reach:
            rates = f"rates below {10**-known.reach:.1g}" if known.reach > 0.5 else "all rates"
            text += f". With so few people, {rates} are extrapolated"
        return text + ("." if known.protocol == "unseen" else ". These figures do not cover strangers.")

    def _windows(self, groups: Sequence[Samples]) -> tuple[Windows, np.ndarray]:
        """The windows of all the samples, and the group of each."""
        arrays = [as_samples(group, self.layout.kind) for group in groups]
        if not arrays:
            raise BadSample("there are no samples")
        if widths := {array[0].shape[-1] for array in arrays} - {self.layout.width}:
            raise BadSample(f"the samples have width {widths.pop()}, but the model expects {self.layout.width}")
        samples = [sample for array in arrays for sample in array] if self.layout.window else np.concatenate(arrays)
        found = extract(samples, self.layout, raw=self.config.raw)
        if found.unusable:
            row = min(found.unusable)
            raise BadSample(f"sample {row + 1} of {len(samples)} cannot be used: {found.unusable[row]}")
        return found, np.repeat(np.arange(len(arrays)), [len(array) for array in arrays])[found.rows]

    def _pool(self, found: Windows, groups: np.ndarray) -> Prototype:
        # Double precision keeps the order of a batch's sums out of the single-precision result.
        sums = group_sums(self.encoder(found.features, np.float64) * found.weights[:, None], groups)
        return Prototype(unit(sums).astype(np.float32), np.bincount(groups, found.weights))

    @cached_property
    def _stored(self) -> bytes:
        return model_file.encode(self)

    def to_bytes(self) -> bytes:
        """The file's contents. A loaded model gives the very bytes that it was loaded from."""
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
        path = Path(path)
        if not path.is_file():
            raise BadInput(f"there is no model at {path}")
        if path.stat().st_size > model_file.MAX_BYTES:
            raise BadFile(f"{path} is larger than a model can be ({model_file.MAX_BYTES >> 20} MiB)")
        try:
            return cls.from_bytes(path.read_bytes())
        except BadFile as error:
            raise BadFile(f"{path}: {error}") from error
