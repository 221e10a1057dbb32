"""Held-out people choose the encoder: the linear map's shape, the width, and how long a network trains, if at all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from neural_vault.embedding.config import MAX_WIDTH, Config
from neural_vault.embedding.encoder import Encoder
from neural_vault.embedding.linear import NARROW, PRINCIPAL_COMPONENTS, Shape
from neural_vault.embedding.recipes import Trainer
from neural_vault.embedding.scaling import MAX_RANKED, SCALINGS
from neural_vault.errors import NotEnoughData
from neural_vault.progress import log, track
from neural_vault.scoring.held_out import HeldOut, Split, pooled_trials
from neural_vault.scoring.metrics import Rates
from neural_vault.scoring.tail import fisher, fit_thresholds, to_level

STEPS = {
    "emphasis": (0, 1, 2, 3),
    "shrinkage": (0.02, 0.1, 0.25, 0.5, 0.8, 1),
    "evenness": (0, 0.1, 0.2, 0.3, 0.4, 0.5),
}
WIDTHS = (40, *(2**power for power in range(6, 16)))
PROBE_WIDTH = 2048  # at which the shape of a wide map is chosen
CLEARLY = 0.98  # a change must cut the loss to this share, or it may be chance
SOLVED = 1e-3  # a loss at which genuine probes pass at an FMR of 1e-9, so a network has nothing to add
AS_GOOD = 1.05  # a narrower embedding may have this many times the best loss


@dataclass(frozen=True)
class Choice:
    """A way to fit an encoder, with its results on held-out people."""

    shape: Shape
    width: int
    training: int  # steps of the network, or epochs of the reference recipe; 0 for the linear map alone
    loss: float
    eer_percent: float


_loss = attrgetter("loss")


class Selection:
    def __init__(self, splits: Sequence[Split], trainers: Sequence[Trainer], config: Config) -> None:
        self._splits, self._trainers, self._config = splits, trainers, config
        self._features = trainers[0].features.shape[1]
        self._repeats = all(trainer.repeated > 1 for trainer in trainers)  # without them a network has no pair to learn
        self._judged: dict[tuple[Shape, int], Choice] = {}
        self._trained: list[HeldOut] = []

    def choose(self) -> Choice:
        config = self._config
        if config.recipe == "reference":
            if not self._repeats:
                raise NotEnoughData("under --protocol seen, the reference recipe needs three samples of a person")
            width = config.latent_dim if isinstance(config.latent_dim, int) else WIDTHS[0]
            return self._train(Choice(Shape(), width, 0, np.inf, 50), config.epochs)
        if config.recipe == "front_end":
            width = config.latent_dim if isinstance(config.latent_dim, int) else min(self._features, MAX_WIDTH)
            return self._linear(PRINCIPAL_COMPONENTS, max(2, width))
        best = self._search(config.latent_dim) if isinstance(config.latent_dim, int) else self._narrowest_best()
        log.info("Linear map: %.2f%% EER on held-out %s.", best.eer_percent, self._whom)
        if config.recipe == "linear" or best.width > NARROW or best.loss < SOLVED or not self._repeats:
            return best
        best = self._train(best, config.steps)
        if best.training:
            log.info("Network, stopped after %d steps: %.2f%% EER.", best.training, best.eer_percent)
        else:
            log.info("Training a network did not help held-out %s, so the linear map is kept.", self._whom)
        return best

    def wider(self, choice: Choice) -> Choice | None:
        """A wide embedding that is clearly better than the choice, if there is one."""
        width = min(self._features, PROBE_WIDTH)
        if self._config.latent_dim == "auto" or self._config.recipe != "network" or width < 2 * choice.width:
            return None
        wide = self._linear(choice.shape, width)
        return wide if wide.loss < 0.8 * choice.loss and wide.eer_percent < choice.eer_percent else None

    def held_out(self, choice: Choice) -> list[HeldOut]:
        """Every split's embeddings under this choice."""
        if choice.training:
            return self._trained
        return self._embed(trainer.linear(choice.shape, choice.width) for trainer in self._trainers)

    @property
    def _whom(self) -> str:
        return "people" if self._config.protocol == "unseen" else "samples"

    def _embed(self, encoders: Iterable[Encoder]) -> list[HeldOut]:
        return [split.embed(encoder) for split, encoder in zip(self._splits, encoders, strict=False)]

    def _judge(self, folds: Sequence[HeldOut], shape: Shape, width: int, training: int = 0) -> Choice:
        """The loss is the mean cube root of the FMR that each genuine probe needs.

        Unlike the EER it is smooth, tells two perfect separations apart, and favours the low FMRs that keys need.
        """
        genuine, impostor, _ = pooled_trials(folds, np.random.default_rng(self._config.seed))
        levels = to_level(fisher(genuine), fit_thresholds(fisher(impostor), len(impostor) / 10))
        eer, _ = Rates(genuine, impostor).equal_error()
        return Choice(shape, width, training, float(np.mean(10 ** (-levels / 3))), 100 * eer)

    def _linear(self, shape: Shape, width: int) -> Choice:
        if (shape, width) not in self._judged:
            folds = self._embed(trainer.linear(shape, width) for trainer in self._trainers)
            self._judged[shape, width] = self._judge(folds, shape, width)
        return self._judged[shape, width]

    def _neighbours(self, shape: Shape, setting: str, width: int) -> Iterator[Shape]:
        if setting == "scaling":
            ranked = max(self._features, width) <= MAX_RANKED
            yield from (replace(shape, scaling=name) for name in SCALINGS if ranked or name != "ranks")
        elif setting == "mirrored":
            yield replace(shape, mirrored=shape.mirrored ^ (self._trainers[0].mirror is not None))
        else:
            values = STEPS[setting]
            place = values.index(getattr(shape, setting))
            yield from (replace(shape, **{setting: value}) for value in values[max(0, place - 1) : place + 2])  # type: ignore[arg-type]

    def _search(self, width: int) -> Choice:
        """Climb a setting at a time, from the usual shape or from plain principal components if they do better."""
        best = min((self._linear(shape, width) for shape in (Shape(), PRINCIPAL_COMPONENTS)), key=_loss)
        for setting in track(["scaling", "evenness", "shrinkage", "emphasis", "mirrored", "evenness"], "Linear map"):
            while True:
                rivals = [self._linear(shape, width) for shape in self._neighbours(best.shape, setting, width)]
                if (rival := min(rivals, key=_loss)).loss >= CLEARLY * best.loss:
                    break
                best = rival
        return best

    def _narrowest_best(self) -> Choice:
        widest = max(WIDTHS[0], min(self._features, MAX_WIDTH))
        shape = self._search(min(widest, PROBE_WIDTH)).shape
        widths = [*(width for width in WIDTHS if width < 0.8 * widest), widest]
        ladder = [self._linear(shape, width) for width in track(widths, "Widths")]
        least = min(choice.loss for choice in ladder)
        chosen = next(choice for choice in ladder if choice.loss <= AS_GOOD * least)
        return chosen if chosen.width > NARROW else min(chosen, self._search(chosen.width), key=_loss)

    def _train(self, start: Choice, longest: int) -> Choice:
        """Train on one round of splits to see where to stop. Only a network that helps is tried on the others."""
        checkpoints = sorted({max(1, round(longest * share)) for share in (1 / 6, 1 / 3, 2 / 3, 1)})
        shape, width, first = start.shape, start.width, sum(split.round == 0 for split in self._splits)
        runs = [trainer.trained(shape, width, checkpoints) for trainer in self._trainers[:first]]
        best = start
        if first < len(self._splits):  # `start` was judged on more splits than its rivals will be
            best = self._judge(self._embed(t.linear(shape, width) for t in self._trainers[:first]), shape, width)
        encoders: Sequence[Encoder] = ()
        for training in track(checkpoints, "Network"):
            latest = [next(run) for run in runs]
            if (rival := self._judge(self._embed(latest), shape, width, training)).loss >= best.loss:
                break
            best, encoders = rival, latest
        if not best.training:
            return start
        others = (next(t.trained(shape, width, [best.training])) for t in track(self._trainers[first:], "Network"))
        self._trained = self._embed([*encoders, *others])
        best = self._judge(self._trained, shape, width, best.training)
        return best if best.loss < CLEARLY * start.loss else start
