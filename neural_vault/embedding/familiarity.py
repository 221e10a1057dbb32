"""Whether recordings look like those that a model was calibrated on."""

from dataclasses import dataclass, replace

import numpy as np

from neural_vault.embedding.vectors import fill_gaps, group_means

MEASURES = ("size", "distance from the average person", "pattern")
LEAST_MARGIN = np.array([0.6, 0.6, 0.2])  # so that a few similar people do not set limits that refuse the next
MAX_FEATURES = 4096
MAX_WINDOWS = 4000


@dataclass(frozen=True)
class Familiarity:
    kept: np.ndarray  # the indices of the features that are looked at
    centre: np.ndarray
    spread: np.ndarray
    limits: np.ndarray  # (2, MEASURES): lowest and highest

    @classmethod
    def fit(cls, features: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> "Familiarity":
        """The limits lie well outside what each half of the people score against the other half."""
        kept = np.sort(rng.permutation(features.shape[1])[:MAX_FEATURES])
        rows = rng.permutation(len(features))[:MAX_WINDOWS]
        values, people = features[np.ix_(rows, kept)].astype(float), people[rows]
        fill_gaps(values)

        def described(among: np.ndarray) -> "Familiarity":
            centre = np.median(group_means(values[among], people[among]), axis=0)
            return cls(kept, centre, abs(values[among] - centre).mean(axis=0), np.empty(0))

        half = np.unique(people, return_inverse=True)[1] % 2 == 0
        measures = np.vstack([described(~side)._measure(values[side]) for side in (half, ~half)])
        low, middle, high = np.quantile(measures, [0.005, 0.5, 0.995], axis=0)
        widening = 2 + 12 / len(np.unique(people))
        factors = np.array([widening, widening, 1.5])  # a correlation has little room to widen into
        below, above = (np.maximum(factors * gap, LEAST_MARGIN) for gap in (middle - low, high - middle))
        below[2] = max(below[2], middle[2] / 2)  # an unusual body keeps half of the pattern; other data keeps none
        return replace(described(np.ones(len(rows), bool)), limits=np.array([middle - below, middle + above]))

    def _measure(self, values: np.ndarray) -> np.ndarray:
        scores = np.minimum(abs(values - self.centre) / np.where(self.spread > 0, self.spread, np.inf), 10)
        own, usual = (x - x.mean(axis=-1, keepdims=True) for x in (values, self.centre))
        pattern = own @ usual / (np.linalg.norm(own, axis=1) * np.linalg.norm(usual) + 1e-300)
        logs = np.log(np.column_stack([abs(values).mean(axis=1), scores.mean(axis=1)]) + 1e-300)
        return np.column_stack([logs, pattern])

    def objections(self, features: np.ndarray, groups: np.ndarray) -> dict[int, str]:
        """For each group of windows that is mostly unfamiliar, what is odd about it."""
        values = features[:, self.kept].astype(float)
        values = np.where(np.isnan(values), self.centre, values)
        measures = self._measure(values)
        constant = (np.ptp(values, axis=1) == 0) & (values.shape[1] > 2)
        odd = np.column_stack([constant, (measures < self.limits[0]) | (measures > self.limits[1])])
        shares = group_means(np.column_stack([odd, odd.any(axis=1)]).astype(float), groups)
        reasons = ["their values are constant", *(f"their {name} is out of range" for name in MEASURES)]
        return {int(group): reasons[shares[group, :-1].argmax()] for group in np.flatnonzero(shares[:, -1] >= 0.5)}
