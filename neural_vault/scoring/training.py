"""From a dataset to a model: choose on held-out people, calibrate on them, then refit on everyone."""

from dataclasses import replace

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.data.synthetic import is_synthetic
from neural_vault.embedding.config import Config
from neural_vault.embedding.familiarity import Familiarity
from neural_vault.embedding.recipes import Trainer
from neural_vault.embedding.screening import choose_layout, usable_windows
from neural_vault.embedding.vectors import fill_gaps
from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.hashing import sha256
from neural_vault.progress import log
from neural_vault.scoring.calibration import Calibration
from neural_vault.scoring.held_out import HeldOut, Labels, deal_people, make_splits
from neural_vault.scoring.model import Model
from neural_vault.scoring.population import Population
from neural_vault.scoring.selection import Selection

LEAST_PEOPLE = {"unseen": 5, "seen": 2}  # with two samples each
LEAST_LOCAL_PEOPLE = 8


def _marks(data: Dataset) -> np.ndarray:
    """Eight bytes of each sample's hash. Names cannot tell who trained a model: every site has a sub-01."""
    return np.frombuffer(b"".join(sha256(sample.tobytes())[:8] for sample in data.samples), "<u8")


def _require(people: np.ndarray, needed: int, task: str, hint: str = "") -> None:
    counts = np.unique(people, return_counts=True)[1]
    if (repeated := int((counts > 1).sum())) < needed:
        raise NotEnoughData(
            f"{task} needs at least {needed} people with two usable samples each, but there are {len(people)} "
            f"samples of {len(counts)} people, of whom {repeated} have two{hint if repeated > 1 else ''}"
        )


def _require_trainable(people: np.ndarray, config: Config) -> None:
    _require(people, LEAST_PEOPLE[config.protocol], "training", "; for a closed group, use --protocol seen")


def require_enough(data: Dataset, config: Config) -> None:
    """Raise NotEnoughData if `train` would."""
    layout = choose_layout(data, config)
    windows = [len(sample) // layout.window for sample in data.samples] if layout.window else 1
    _require_trainable(np.repeat(data.people, windows), config)


def train(data: Dataset, config: Config | None = None) -> Model:
    """Train and calibrate a model. Samples that cannot be used are skipped, and reported to the log."""
    config = Config() if config is None else config
    if not isinstance(data, Dataset) or not isinstance(config, Config):
        raise BadInput("train takes a Dataset and a Config, as in train(Dataset(samples, people), Config())")
    layout = choose_layout(data, config)
    found = usable_windows(data, layout, raw=config.raw)
    _require_trainable(data.people[found.rows], config)
    features, labels, rng = found.features, Labels.of(data, found.rows), np.random.default_rng(config.seed)
    fill_gaps(features)
    if not np.ptp(features, axis=0).any():
        raise BadInput("the samples do not differ in anything that a model of this kind can use")
    log.info("Training on %d people (%d windows of %d features).", labels.count, *features.shape)

    def trainer(rows: np.ndarray) -> Trainer:
        return Trainer(features, rows, labels[rows].people, layout, config)

    splits = make_splits(features, labels, config, rng)
    selection = Selection(splits, [trainer(split.training) for split in splits], config)
    choice = selection.choose()
    calibration = Calibration.fit(selection.held_out(choice), labels.count, rng)

    final = trainer(np.arange(len(features)))
    if choice.training:
        encoder = next(final.trained(choice.shape, choice.width, [choice.training]))
    else:
        encoder = final.linear(choice.shape, choice.width)
    encoder = encoder.rotated_for_bits(features, rng)
    population = Population.fit(encoder(features), labels.people)
    familiarity = Familiarity.fit(features, labels.people, rng)
    model = Model(layout, config, encoder, calibration, population, familiarity, _marks(data), is_synthetic(data))
    log.info("%s", model.summary())
    if wide := selection.wider(choice):
        log.info(
            "A wider embedding would be clearly better: %.2f%% EER at width %d, against %.2f%% at %d. "
            'Use --latent-dim auto (in Python, latent_dim="auto").',
            *(wide.eer_percent, wide.width, calibration.eer_percent, choice.width),
        )
    return model


def recalibrate(model: Model, local: Dataset) -> Model:
    """Centre the model on local people and calibrate it on them. Half set the centre while the others are scored."""
    known = np.isin(local.people, local.people[np.isin(_marks(local), model.trained_on)])
    if known.all():
        log.warning("These people trained the model, so its calibration covers them already. It is unchanged.")
        return model
    if known.any():  # the model sets its own people further apart than it does strangers
        log.warning("Left out %d people who trained the model.", len(set(local.people[known])))
        local = local.take(~known)
    found = usable_windows(local, model.layout, raw=model.config.raw)
    _require(local.people[found.rows], LEAST_LOCAL_PEOPLE, "calibration")
    labels, rng = Labels.of(local, found.rows), np.random.default_rng(model.config.seed)
    outputs, folds = model.encoder.outputs(found.features), []
    for _ in range(6 if labels.count < 150 else 1):
        half = deal_people(labels.people, 2, rng) == 0
        for scored in (half, ~half):
            encoder = model.encoder.centred_on(outputs[~scored], labels.people[~scored])
            folds.append(HeldOut(encoder.finish(outputs[scored]), labels[scored]))
    adapted = replace(
        model,
        encoder=model.encoder.centred_on(outputs, labels.people),
        calibration=Calibration.fit(folds, labels.count, rng),
        familiarity=Familiarity.fit(found.features, labels.people, rng),
        synthetic=is_synthetic(local),
    )
    log.info("%s", adapted.summary())
    return adapted
