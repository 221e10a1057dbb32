"""Train and test under a protocol, and compare the methods."""

import hashlib
import json
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.data.synthetic import is_synthetic
from neural_vault.embedding.config import Config
from neural_vault.evaluation import figures, measurement, methods, protocols, recovery, robustness
from neural_vault.evaluation.breakdown import errors_by
from neural_vault.evaluation.episodes import run_episodes
from neural_vault.evaluation.intervals import Resampler
from neural_vault.evaluation.measurement import Measurement, measure
from neural_vault.evaluation.outputs import write_outputs
from neural_vault.evaluation.protocols import Plan, make_plan
from neural_vault.files import StrPath

LIBRARIES = ("neural-vault", "numpy", "scipy", "torch", "cryptography")
CAPS = {
    "enrolled_per_fold": protocols.MAX_ENROLLED,
    "probes_per_person": protocols.MAX_PROBES_EACH,
    "stranger_probes_per_fold": protocols.MAX_STRANGER_PROBES,
    "impostor_scores": measurement.MAX_IMPOSTOR_SCORES,
    "swept_probes_per_fold": robustness.MAX_SWEPT,
    "keys_compared_per_fold": recovery.MAX_KEYS,
    "training_samples_behind_baselines": methods.MAX_FITTED,
}


def benchmark(
    data: Dataset,
    config: Config | None = None,
    output: StrPath | None = None,
    *,
    folds: Mapping[str, object] | None = None,
    enroll_sessions: Sequence[object] = (),
    probe_sessions: Sequence[object] = (),
) -> dict[str, Any]:
    """Benchmark `data` under `config.protocol`, and return what results.json holds.

    With `output`, that folder gets the report, the figures and the scores. `folds` gives the fold in which each
    person is tested; people left out of it always train. Too little data raises NotEnoughData before any training.
    """
    config = config or Config()
    plan = make_plan(data, config, folds=folds, enroll_sessions=enroll_sessions, probe_sessions=probe_sessions)
    if output is not None:
        Path(output).mkdir(parents=True, exist_ok=True)  # a bad path fails now, not after the work
    rng = np.random.default_rng(config.seed)
    measured = [measure(plan, trial, rng) for trial in plan.trials()]
    chosen = {
        "own_folds": folds is not None,
        "enroll_sessions": list(map(str, enroll_sessions)),
        "probe_sessions": list(map(str, probe_sessions)),
    }
    results = {
        "protocol": config.protocol,
        "synthetic": is_synthetic(data),
        "split": plan.split,
        **_figures(plan, measured),
        "data": _describe(data, plan, measured),
        "seed": config.seed,
        "settings": asdict(plan.config) | chosen,
        "caps": CAPS,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }
    if output is not None:
        write_outputs(Path(output), results, measured, np.unique(plan.data.people))
    return results


def _figures(plan: Plan, folds: list[Measurement]) -> dict[str, Any]:
    names, config = np.unique(plan.data.people), plan.config
    resampler = Resampler([fold.comparisons for fold in folds], config.resamples, config.seed)
    episodes = run_episodes([fold.trial for fold in folds], config)
    accuracy = resampler.share(names.searchsorted(episodes.people), episodes.correct)
    sessions = []
    if plan.data.sessions is not None:
        sessions = errors_by(
            folds, lambda fold: np.asarray(fold.trial.test.sessions)[fold.comparisons.probes], "session"
        )
    return {
        "episodes": episodes.figures | {"intervals": {"accuracy": accuracy}},
        **figures.method_figures(folds, resampler, names),
        "ideal_keys": figures.ideal_keys(folds),
        "calibration": figures.calibration(folds),
        "identification": figures.identification(folds, resampler),
        "robustness": figures.robustness(folds),
        "folds": [_describe_fold(fold) for fold in folds],
        "per_person": errors_by(folds, lambda fold: names[fold.comparisons.reference_people], "person"),
        "per_session": sessions,
    }


def _describe_fold(fold: Measurement) -> dict[str, Any]:
    trial, genuine = fold.trial, fold.comparisons.genuine
    return {
        "name": trial.name,
        "latent_dim": trial.model.latent_dim,
        "training_people": len(set(trial.data.people[trial.trains])),
        "test_people": len(set(trial.test.people)),
        "enrolled": sorted({person for draw in trial.draws for person in draw.people.tolist()}),
        "enrollment_samples": float(np.mean([len(rows) for draw in trial.draws for rows in draw.enrollments])),
        "draws": len(trial.draws),
        "genuine_scores": int(genuine.sum()),
        "impostor_scores": int((~genuine).sum()),
    }


def _describe(data: Dataset, plan: Plan, folds: list[Measurement]) -> dict[str, Any]:
    refused = sum(fold.trial.refused for fold in folds)
    return {
        "sha256": _digest(data),
        "kind": data.kind,
        "people": len(set(plan.data.people)),
        "samples": len(plan.data),
        "skipped": len(plan.skipped),
        "skipped_because": dict(Counter(reason for _, reason in plan.skipped).most_common(10)),
        "failed_to_acquire": refused / (refused + sum(len(fold.trial.test) for fold in folds)),
    }


def _digest(data: Dataset) -> str:
    """A hash of the samples and their labels, whatever files they were read from."""
    sessions = None if data.sessions is None else data.sessions.tolist()
    shapes = [sample.shape for sample in data.samples]
    digest = hashlib.sha256(json.dumps([asdict(data.layout), data.people.tolist(), sessions, shapes]).encode())
    for sample in data.samples:
        digest.update(sample.astype("<f4").tobytes())
    return digest.hexdigest()
