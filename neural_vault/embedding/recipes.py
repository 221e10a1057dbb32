"""Fitting an encoder to one set of training windows, by any recipe."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.config import Config
from neural_vault.embedding.encoder import Encoder, Transformer
from neural_vault.embedding.front_ends import FRONT_ENDS
from neural_vault.embedding.linear import Fitter, Shape
from neural_vault.embedding.scaling import Scaler

MAX_TOKENS = 25  # attention costs the square of this, so a longer signal gives several time steps to a token


class Trainer:
    """Trains on some `rows` of the features, whose `people` are numbered from 0."""

    def __init__(self, features: np.ndarray, rows: np.ndarray, people: np.ndarray, layout: Layout, config: Config):
        self.features, self._rows, self._people, self._layout, self._config = features, rows, people, layout, config
        self.mirror = FRONT_ENDS[layout.kind].mirror(layout)
        self.repeated = int((np.bincount(people) > 1).sum())  # people with two windows

    @cached_property
    def _fitter(self) -> Fitter:
        return Fitter(self.features, self._rows, self._people, self.mirror)

    def linear(self, shape: Shape, width: int) -> Encoder:
        return Encoder(width, *self._fitter.fit(shape, width))

    def trained(self, shape: Shape, width: int, checkpoints: Sequence[int]) -> Iterator[Encoder]:
        """The encoder at each checkpoint of one run of the recipe's network."""
        if self._config.recipe == "reference":
            yield from self._reference(width, checkpoints)
            return
        from neural_vault.embedding.network_training import train_network

        scaler, linear = self._fitter.fit(shape, width)
        inputs = linear(scaler(self.features[self._rows]))
        for weights in train_network(inputs, self._people, width, self._config, checkpoints):
            yield Encoder(width, scaler, linear, weights)

    def _reference(self, width: int, checkpoints: Sequence[int]) -> Iterator[Encoder]:
        from neural_vault.embedding.reference import train_reference

        features, channels = self.features[self._rows], self._layout.width
        steps = features.shape[1] // channels
        per_token = -(-steps // MAX_TOKENS)
        length = steps // per_token
        kept = np.arange(length * per_token * channels)
        scaler = Scaler.fit(features[:, kept], kept, "standardised")
        tokens = Transformer.tokens(scaler(features), length)
        for weights in train_reference(tokens, self._people, width, self._config, checkpoints):
            yield Encoder(width, scaler, transformer=Transformer(weights, self._config.heads, length))
