import numpy as np

from neural_vault.embedding.config import Config
from neural_vault.embedding.encoder import Encoder
from neural_vault.embedding.screening import choose_layout, usable_windows
from neural_vault.errors import NotEnoughData
from neural_vault.scoring.calibration import Calibration
from neural_vault.scoring.held_out import HeldOut, Labels, deal_people, deal_visits
from neural_vault.scoring.model import Model
from neural_vault.scoring.population import Population


def require_enough(data, config):
    counts = np.unique(data.people, return_counts=True)[1]
    people, twice = (6, 4) if config.protocol == "unseen" else (2, 2)
    if len(counts) < people or (counts > 1).sum() < twice:
        raise NotEnoughData(f"there are {len(counts)} people; {people} are needed, {twice} with two samples")


def _labels(data, found):
    return Labels(data.people[found.rows], found.rows)[np.arange(len(found.rows))]


def train(data, config=None):
    config = config or Config()
    require_enough(data, config)
    layout = choose_layout(data, config)
    found = usable_windows(data, layout)
    x, labels, rng = found.features, _labels(data, found), np.random.default_rng(config.seed)
    width = min(x.shape[1], 2415) if config.latent_dim == "auto" else config.latent_dim
    seen, count = config.protocol == "seen", 2 if labels.people.max() < 20 else 3
    fold = deal_visits(labels, 2, rng) if seen else deal_people(labels.people, count, rng)
    folds = []
    for test in (fold == n for n in np.unique(fold)):
        encoder = Encoder.fit(x[~test], labels[~test].people, width)
        folds.append(HeldOut(encoder(x), labels, test) if seen else HeldOut(encoder(x[test]), labels[test]))
    encoder = Encoder.fit(x, labels.people, width)
    calibration = Calibration.fit(folds, int(labels.people.max()) + 1, rng)
    return Model(layout, config, encoder, calibration, Population.fit(encoder(x), labels.people))


def recalibrate(model, data):
    found = usable_windows(data, model.layout)
    x, labels, rng = found.features, _labels(data, found), np.random.default_rng(0)
    tests = [deal_people(labels.people, 2, rng) == 0 for _ in range(8)]
    folds = [HeldOut(model.encoder.centred_on(x[~t], labels[~t].people)(x[t]), labels[t]) for t in tests]
    return model.encoder.centred_on(x, labels.people), Calibration.fit(folds, int(labels.people.max()) + 1, rng)
