"""Everything that the benchmark measures on one fold's model."""

from dataclasses import dataclass

import numpy as np

from neural_vault.evaluation.intervals import Comparisons
from neural_vault.evaluation.methods import BIT_METHODS, METHODS, Codes, Methods, similarity
from neural_vault.evaluation.protocols import Draw, Plan, Trial
from neural_vault.evaluation.recovery import MAX_KEYS, Recovery
from neural_vault.evaluation.robustness import sweep
from neural_vault.evaluation.rows import at_most
from neural_vault.progress import track

MAX_IMPOSTOR_SCORES = 400_000  # kept for each method in a whole benchmark; every genuine score is kept
PROMISES = np.arange(0.5, 6.1, 0.25)  # calibrated scores at which impostors are counted


@dataclass(frozen=True)
class Measurement:
    trial: Trial
    comparisons: Comparisons
    impostors_reaching: np.ndarray  # for each of PROMISES, out of all of the draws' impostor pairs
    searches: np.ndarray  # (probes, 3): the person; their own calibrated score, NaN for a stranger; the best other
    recovery: Recovery
    keys: Codes  # of each method that has them: (people, bits)
    avalanche: dict[str, float]
    sweeps: dict[str, dict]


def measure(plan: Plan, trial: Trial, rng: np.random.Generator) -> Measurement:
    model, share = trial.model, 1 / len(plan.folds) / len(trial.draws)
    person = np.unique(plan.data.people).searchsorted(trial.test.people)
    methods, recovery = Methods(trial, rng), Recovery.measure(trial, 1 / len(plan.folds), rng)
    codes = methods.encode(trial.test.samples, trial.embeddings)
    references, columns, searches, avalanches, reaching = [], [], [], [], np.zeros(len(PROMISES), int)
    for number, draw in enumerate(track(trial.draws, "Enrolling and probing")):
        prototypes = trial.prototypes(draw)
        references.append(methods.references(draw, prototypes.vector))
        scores = {name: similarity(name, codes[name][draw.probes], references[-1][name]) for name in METHODS}
        calibrated, genuine = model.calibration.score(scores["NeuralVault"], prototypes.count, 1.0), draw.genuine
        impostors = np.sort(calibrated[~genuine])
        reaching += len(impostors) - impostors.searchsorted(PROMISES)
        searches.append(np.c_[person[draw.probes], _own_and_best_other(calibrated, draw)])
        avalanches.append(methods.avalanche(draw, prototypes.vector))

        sampled = at_most(np.flatnonzero(~genuine), int(np.ceil(share * MAX_IMPOSTOR_SCORES)), rng)
        probe, enrolled = kept = np.divmod(np.union1d(np.flatnonzero(genuine), sampled), len(draw.people))
        rows, owners = draw.probes[probe], person[[enrollment[0] for enrollment in draw.enrollments]]
        labels = person[rows], owners[enrolled], rows, np.full(len(rows), number)
        columns.append([*labels, calibrated[kept], *(scores[name][kept] for name in METHODS)])
    probe_people, reference_people, probes, draws, calibrated, *raw = map(np.concatenate, zip(*columns, strict=True))
    comparisons = Comparisons(
        probe_people, reference_people, probes, draws, calibrated, dict(zip(METHODS, raw, strict=True))
    )
    keys = {name: references[0][name][:MAX_KEYS] for name in BIT_METHODS} | {"NeuralVault": np.array(recovery.keys)}
    avalanche = {name: float(np.mean([each[name] for each in avalanches])) for name in keys}
    sweeps = sweep(trial, methods, references, rng)
    return Measurement(trial, comparisons, reaching, np.concatenate(searches), recovery, keys, avalanche, sweeps)


def _own_and_best_other(scores: np.ndarray, draw: Draw) -> np.ndarray:
    own = np.where(draw.owners >= 0, scores[np.arange(len(scores)), draw.owners], np.nan)
    return np.c_[own, np.where(draw.genuine, -np.inf, scores).max(axis=1)]
