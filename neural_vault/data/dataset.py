"""Samples with the people and sessions that they came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput, BadSample

# What one sample of each kind is.
VECTOR, MATRIX, SIGNAL = "a vector", "a square matrix", "a (time, channels) array"
KINDS = {"features": VECTOR, "connectome": MATRIX, "fmri": SIGNAL, "eeg": SIGNAL, "ecg": SIGNAL, "series": SIGNAL}

Samples = np.ndarray | Sequence[np.ndarray]


@dataclass(frozen=True)
class Layout:
    """What a model expects of a sample."""

    kind: str
    width: int  # features, regions or channels
    channels: tuple[str, ...] | None = None  # their names, in order
    sample_rate: float | None = None  # Hz
    window: int | None = None  # time steps that the model embeds at once; None unless the kind is a signal


def as_samples(samples: Samples, kind: str) -> np.ndarray:
    """One float32 array with a leading sample axis; where lengths differ, an object array of float32 arrays."""
    if kind not in KINDS:
        raise BadInput(f"unknown kind {kind!r}; choose from {', '.join(KINDS)}")
    try:
        if hasattr(samples, "__array__"):  # a DataFrame would iterate over its columns' names
            samples = np.asarray(samples)
        dense = isinstance(samples, np.ndarray) and samples.dtype != object
        shapes = {np.shape(sample) for sample in (samples[:1] if dense else samples)}
        with np.errstate(over="ignore"):  # what overflows is refused later, as not finite
            if len(shapes) > 1:
                array = np.fromiter((np.asarray(sample, np.float32) for sample in samples), object)
            else:
                array = np.asarray(samples if dense else list(samples), np.float32)
    except (TypeError, ValueError, IndexError) as error:
        raise BadSample("samples must be arrays of numbers, with a leading sample axis") from error
    if not shapes:
        raise BadSample("there are no samples")
    for shape in shapes:
        square = KINDS[kind] != MATRIX or len(set(shape)) == 1
        if len(shape) != (1 if KINDS[kind] == VECTOR else 2) or not square or not shape[-1]:
            raise BadSample(
                f"a sample of kind {kind} is {KINDS[kind]}, but one has shape {shape}; "
                "samples always have a leading sample axis, even when there is only one"
            )
    if len(widths := sorted({shape[-1] for shape in shapes})) > 1:
        raise BadSample(f"samples differ in width: {', '.join(map(str, widths))}")
    return array


def windows(sample: np.ndarray, window: int) -> np.ndarray:
    """The whole, non-overlapping windows of a (time, channels) recording, as (n, window, channels)."""
    count = len(sample) // window
    return sample[: count * window].reshape(count, window, sample.shape[1])


class Dataset:
    """Samples of known people.

    `people` and `sessions` are kept as text. `channels` names the last axis: features, regions or channels.
    """

    def __init__(
        self,
        samples: Samples,
        people: ArrayLike,
        sessions: ArrayLike | None = None,
        kind: str = "features",
        sample_rate: float | None = None,
        channels: Sequence[str] | None = None,
    ) -> None:
        self.samples = as_samples(samples, kind)
        self.people = self._labels(people, "people")
        self.sessions = None if sessions is None else self._labels(sessions, "sessions")
        self.kind = kind
        self.sample_rate = None if sample_rate is None else float(sample_rate)
        self.channels = None if channels is None else tuple(map(str, channels))
        if self.sample_rate is not None and not 0 < self.sample_rate < np.inf:
            raise BadInput(f"sample_rate must be a positive number of Hz, not {sample_rate}")
        if self.channels is not None and len(self.channels) != self.layout.width:
            raise BadInput(f"{len(self.channels)} channel names were given for {self.layout.width} channels")

    def _labels(self, labels: ArrayLike, name: str) -> np.ndarray:
        text = np.asarray(labels).astype(str)
        if text.shape != (len(self),):
            raise BadInput(f"{name} needs one label for each of the {len(self)} samples, but has shape {text.shape}")
        if len(gaps := np.flatnonzero([label is None or label != label for label in np.asarray(labels, object)])):
            raise BadInput(f"{name} has no label for sample {gaps[0] + 1}")
        return text

    def __len__(self) -> int:
        return len(self.samples)

    def __repr__(self) -> str:
        return f"Dataset({len(set(self.people))} people, {len(self)} samples of kind {self.kind})"

    @property
    def layout(self) -> Layout:
        return Layout(self.kind, self.samples[0].shape[-1], self.channels, self.sample_rate)

    def take(self, rows: np.ndarray, samples: Samples | None = None) -> "Dataset":
        """These rows (indices or a mask), with other samples in their place if given."""
        sessions = None if self.sessions is None else self.sessions[rows]
        samples = self.samples[rows] if samples is None else samples
        return Dataset(samples, self.people[rows], sessions, self.kind, self.sample_rate, self.channels)

    def distinct(self) -> np.ndarray:
        """The rows that remain when a sample that appears twice is counted once."""
        first: dict[bytes, int] = {}
        for row, sample in enumerate(self.samples):
            first.setdefault(sample.tobytes(), row)
        return np.fromiter(first.values(), int)

    def session_order(self) -> np.ndarray:
        """Each sample's session as a rank in time, with numbers read as numbers: ses-2 precedes ses-10."""
        if self.sessions is None:
            return np.zeros(len(self), int)
        names, index = np.unique(self.sessions, return_inverse=True)
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name) for name in names]
        return np.argsort(np.argsort(padded))[index]
