"""The closed-form map: weigh features, shrink what varies within a person, and keep what varies between people."""

from dataclasses import dataclass

import numpy as np

from neural_vault.embedding.config import MAX_WIDTH
from neural_vault.embedding.scaling import MAX_RANKED, Scaler, reliability
from neural_vault.embedding.vectors import group_means

NARROW = 256  # up to this width an embedding is a projection; a wider one keeps the most reliable features themselves
MAX_PROJECTED = 2048  # the most reliable features, which a projection draws on unless reliability is ignored
MAX_VALUES = 2**26  # windows times features, which bounds the memory of a projection that does ignore it
NUISANCE_AXES = 160
IDENTITY_AXES = 96  # that a wide map evens out


@dataclass(frozen=True)
class Shape:
    """The choices that held-out people make."""

    scaling: str = "centred"  # one of SCALINGS
    emphasis: float = 1  # features are weighed by their reliability to this power
    shrinkage: float = 0.5  # of the within-person covariance: at 1, nothing is whitened
    evenness: float = 0.1  # axes are divided by their variance to this power: at 0.5, people fill the sphere
    noise_share: float = 0.2  # of within-person variation when axes are chosen: at 1, they are principal components
    mirrored: bool = True  # whether mirror images count as further people


PRINCIPAL_COMPONENTS = Shape(emphasis=0, shrinkage=1, evenness=0, noise_share=1, mirrored=False)


@dataclass(frozen=True)
class LinearMap:
    """With x = (scaled features - centre) * weights: x @ left if narrow, and x + x @ left @ right if wide."""

    centre: np.ndarray
    weights: np.ndarray
    left: np.ndarray
    right: np.ndarray | None = None

    def __call__(self, scaled: np.ndarray) -> np.ndarray:
        x = (scaled - self.centre) * self.weights
        return x @ self.left if self.right is None else x + x @ self.left @ self.right


def leading_axes(rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` second moments of rows, largest first, and their axes as columns. Linear in either size."""
    if min(rows.shape) > max(400, 2 * count):
        from sklearn.utils.extmath import randomized_svd

        _, values, axes = randomized_svd(rows, count, n_iter=2, power_iteration_normalizer="LU", random_state=0)
        moments, axes = values**2, axes.T
    elif len(rows) >= rows.shape[1]:
        moments, axes = (part[..., ::-1][..., :count] for part in np.linalg.eigh((rows.T @ rows).astype(float)))
    else:
        moments, axes = (part[..., ::-1][..., :count] for part in np.linalg.eigh((rows @ rows.T).astype(float)))
        axes = rows.T @ (axes / np.sqrt(np.maximum(moments, 1e-30))).astype(rows.dtype)
    real = moments > 1e-6 * moments[0]
    return moments[real] / len(rows), axes[:, real].astype(rows.dtype)


class Fitter:
    """Fits maps of any shape and width to one set of training windows."""

    def __init__(self, features: np.ndarray, rows: np.ndarray, people: np.ndarray, mirror: np.ndarray | None) -> None:
        self._features, self._rows, self._people, self._mirror = features, rows, people, mirror
        blocks = np.array_split(np.arange(features.shape[1]), 1 + features.shape[1] // MAX_PROJECTED)
        self._shares = np.concatenate([reliability(features[rows, b[0] : b[-1] + 1], people) for b in blocks])

    def _cohort(self, shape: Shape, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The `count` most reliable features, their values, and the people; with the mirror images if wanted."""
        orders, people = [np.arange(len(self._shares))], self._people
        if shape.mirrored and self._mirror is not None:
            orders, people = [*orders, self._mirror], np.r_[people, people + people.max() + 1]
        kept = np.sort(np.argsort(-sum(self._shares[order] for order in orders), kind="stable")[:count])
        return kept, np.vstack([self._features.take(order[kept], axis=1)[self._rows] for order in orders]), people

    def fit(self, shape: Shape, width: int) -> tuple[Scaler, LinearMap]:
        projected = max(MAX_PROJECTED, 0 if shape.emphasis else min(MAX_WIDTH, MAX_VALUES // len(self._features)))
        kept, values, people = self._cohort(shape, projected if width <= NARROW else width)
        scaling = "standardised" if shape.scaling == "ranks" and max(len(kept), width) > MAX_RANKED else shape.scaling
        scaler = Scaler.fit(values, kept, scaling)
        x = scaler.scale(values)

        shares = reliability(x, people)
        weights = ((shares + 0.3 * shares.mean() + 1e-6) ** shape.emphasis).astype(np.float32)
        if scaling in ("centred", "clipped"):
            weights *= np.where(np.isfinite(scaler.spread), scaler.spread, 0)
        weights /= weights.max() or 1
        means = group_means(x, people)
        centre = means.mean(axis=0)
        means, noise = (means - centre) * weights, (x - means[people]) * weights
        nuisance, gains = _nuisance(noise[np.bincount(people)[people] > 1], shape.shrinkage)

        def whiten(rows: np.ndarray) -> np.ndarray:
            return rows + (rows @ nuisance * gains) @ nuisance.T

        count = width if width <= NARROW else IDENTITY_AXES
        share = np.minimum(1, 8 / np.bincount(people))[people, None] ** 0.5  # nobody outweighs eight samples
        moments, axes = leading_axes(whiten((means[people] + shape.noise_share * noise) * share.astype(x.dtype)), count)
        moments = moments + 0.1 * moments.mean() if len(moments) else np.ones(1)
        evening = ((moments / moments[-1]) ** -shape.evenness).astype(np.float32)[: axes.shape[1]]
        if width > NARROW:
            left = np.hstack([nuisance * gains, whiten(axes.T).T * (evening - 1)])
            return scaler, LinearMap(centre, weights, left, np.vstack([nuisance.T, axes.T]))
        directions = np.hstack([axes * evening, _other_directions(axes, count)])
        return scaler, LinearMap(centre, weights, np.ascontiguousarray(whiten(directions.T).T))


def _nuisance(noise: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """The main within-person axes, and by what fraction each changes when the shrunken covariance is whitened."""
    width, total = noise.shape[1], float(np.einsum("nf,nf->", noise, noise, dtype=float))
    if shrinkage == 1 or not total:
        return np.zeros((width, 0), np.float32), np.zeros(0, np.float32)
    moments, axes = leading_axes(noise, width if width <= 400 else NUISANCE_AXES)
    total /= len(noise)
    floor = total / width * shrinkage / (1 - shrinkage)
    rest = max(0, total - moments.sum()) / max(1, width - len(moments))
    return axes, (np.sqrt((rest + floor) / (moments + floor)) - 1).astype(np.float32)


def _other_directions(axes: np.ndarray, count: int) -> np.ndarray:
    """Where the training windows span fewer than `count` axes, newcomers still differ along the others."""
    extra = np.random.default_rng(0).standard_normal((len(axes), min(count, len(axes)) - axes.shape[1]))
    return np.linalg.qr(extra - axes @ (axes.T @ extra))[0].astype(np.float32)
