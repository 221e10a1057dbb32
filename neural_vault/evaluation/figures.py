"""The benchmark's figures, from the measurements of its folds.

A threshold belongs to one model, and cosines of different models are on different scales. So a figure that needs a
threshold is computed within each fold, over all of its draws, and then averaged over the folds.
"""

import warnings
from itertools import combinations
from typing import Any

import numpy as np

from neural_vault.evaluation.intervals import Resampler
from neural_vault.evaluation.key_metrics import compute_key_entropy_balance, ideal_entropy_balance
from neural_vault.evaluation.measurement import PROMISES, Measurement
from neural_vault.evaluation.methods import BIT_METHODS, METHODS
from neural_vault.evaluation.robustness import SWEEPS
from neural_vault.scoring.intervals import hidden_rate, interval
from neural_vault.scoring.metrics import InvertedScores, Rates, summarise

FPIR = 0.01
UNRELATED = 0.5  # the mean Hamming distance between unrelated keys
KEY_FIGURES = (
    "hamming_genuine",
    "hamming_impostor",
    "key_recovered",
    "key_fmr",
    "key_bits",
    "entropy",
    "balance",
    "avalanche",
)

Figures = dict[str, Any]


def method_figures(folds: list[Measurement], resampler: Resampler, names: np.ndarray) -> Figures:
    """`methods`, and the `paired` differences between their EERs."""
    resampled, methods = resampler.figures(), {}
    for name in METHODS:
        by_fold = [_error_rates(fold, name) for fold in folds]
        row = _mean(by_fold) | {"eer_percent_by_fold": [each["eer_percent"] for each in by_fold]}
        eer, d_prime, auc, *misses = resampled[name].T
        low, high = interval(eer, row["eer_percent"])
        row["intervals"] = {
            "eer_percent": [low, max(high, 100 * hidden_rate(resampler.probes))],
            "d_prime": interval(d_prime, row["d_prime"]),
            "auc": interval(auc, row["auc"]),
            "fnmr_at_fmr": {
                fmr: interval(each, value)
                for (fmr, value), each in zip(row["fnmr_at_fmr"].items(), misses, strict=True)
            },
        }
        methods[name] = row | dict.fromkeys(KEY_FIGURES)
        if name in folds[0].keys:
            people, hits, keys = _vault_keys(folds, names) if name == "NeuralVault" else _bit_keys(folds, name)
            methods[name] |= keys | _key_spread(folds, name) | {"key_recovered": float(np.mean(hits))}
            row["intervals"]["key_recovered"] = resampler.share(people, hits)
    paired = []
    for first, second in combinations(METHODS, 2):
        gap = methods[first]["eer_percent"] - methods[second]["eer_percent"]
        bounds = interval(resampled[first][:, 0] - resampled[second][:, 0], gap)
        paired.append({"first": first, "second": second, "eer_difference_percent": gap, "interval": bounds})
    return {"methods": methods, "paired": paired}


def ideal_keys(folds: list[Measurement]) -> Figures:
    """What uniformly random keys would score for as many people."""
    counts = [len(fold.keys["SHA256"]) for fold in folds]
    entropy, balance = np.mean([ideal_entropy_balance(count) for count in counts], axis=0).tolist()
    return {"people_per_fold": float(np.mean(counts)), "entropy": entropy, "balance": balance}


def calibration(folds: list[Measurement]) -> Figures:
    """Promised against measured FMR. Calibrated scores share one scale, so the folds are pooled."""
    pairs = [[int(np.sum(~draw.genuine)) for draw in fold.trial.draws] for fold in folds]
    total = sum(map(sum, pairs))
    reaching = np.sum([fold.impostors_reaching for fold in folds], axis=0)
    scores = np.concatenate([fold.comparisons.calibrated for fold in folds])
    genuine = np.concatenate([fold.comparisons.genuine for fold in folds])
    rates = Rates(scores[genuine], scores[~genuine])
    return {
        "scores": PROMISES.tolist(),
        "promised_fmr": (10**-PROMISES).tolist(),
        "measured_fmr": (reaching / total).tolist(),
        "genuine_accepted": (1 - rates.at(PROMISES)[1]).tolist(),
        "impostor_pairs": total,
        "impostor_pairs_per_draw": sum(each[0] for each in pairs),
        "reach": min(float(fold.trial.model.calibration.reach) for fold in folds),
        "pooled_eer_percent": 100 * rates.equal_error()[0],
    }


def identification(folds: list[Measurement], resampler: Resampler) -> Figures:
    """Searches of each fold's gallery. With its owner taken out of the gallery, any probe is a stranger's search."""
    outcomes = []
    for fold in folds:
        person, own, other = fold.searches.T
        mated = ~np.isnan(own)
        first = own > other
        missed = ~first | (own < Rates(own[mated], other).threshold(FPIR))
        outcomes.append(np.stack([person, first, missed])[:, mated].astype(int))
    people, first, missed = np.hstack(outcomes)
    return {
        "gallery_size": float(np.mean([len(fold.trial.draws[0].people) for fold in folds])),
        "rank_1": float(first.mean()),
        "fpir": FPIR,
        "open_set_misses": float(missed.mean()),
        "intervals": {"rank_1": resampler.share(people, first), "open_set_misses": resampler.share(people, missed)},
    }


def robustness(folds: list[Measurement]) -> Figures:
    means = _mean([fold.sweeps for fold in folds])
    return {name: {"levels": list(sweep.levels)} | means[name] for name, sweep in SWEEPS.items()}


def _mean(parts: list[Any]) -> Any:
    """The mean of numbers, lists or nested dictionaries of one shape."""
    if isinstance(parts[0], dict):
        return {key: _mean([part[key] for part in parts]) for key in parts[0]}
    return np.mean(parts, axis=0).tolist()


def _error_rates(fold: Measurement, name: str) -> Figures:
    distance, genuine = name in BIT_METHODS, fold.comparisons.genuine
    scores = -fold.comparisons.scores[name] if distance else fold.comparisons.scores[name]
    with warnings.catch_warnings(action="ignore", category=InvertedScores):  # the polarity is known here
        return summarise(scores[genuine], scores[~genuine], distance)


def _bit_keys(folds: list[Measurement], name: str) -> tuple[np.ndarray, np.ndarray, Figures]:
    """Whose each genuine probe was, whether it gave exactly the reference key, and the mean distances."""
    distances = -np.concatenate([fold.comparisons.scores[name] for fold in folds])
    genuine = np.concatenate([fold.comparisons.genuine for fold in folds])
    people = np.concatenate([fold.comparisons.probe_people for fold in folds])
    means = {"hamming_genuine": distances[genuine].mean(), "hamming_impostor": distances[~genuine].mean()}
    means["key_fmr"] = np.mean(distances[~genuine] == 0)
    return people[genuine], distances[genuine] == 0, {key: float(value) for key, value in means.items()}


def _vault_keys(folds: list[Measurement], names: np.ndarray) -> tuple[np.ndarray, np.ndarray, Figures]:
    """The same for the tries on a vault's records, where a failed recovery counts as an unrelated key."""
    people, recovered, derived, admitted, enrolled = (
        np.concatenate([getattr(fold.recovery, column) for fold in folds])
        for column in ("people", "recovered", "derived", "admitted", "enrolled")
    )
    pairs = sum(fold.recovery.impostor_pairs for fold in folds)
    figures = {
        "hamming_genuine": UNRELATED * float(1 - recovered.mean()),
        "hamming_impostor": UNRELATED * float(1 - admitted.sum() / pairs),
        "key_fmr": float(admitted.sum() / pairs),
        "derive_key_recovered": float(derived.mean()),
        "failed_to_enroll": float(1 - enrolled.mean()),
        "genuine_tries": len(recovered),
        "impostor_tries": len(admitted),
        "impostors_admitted": int(admitted.sum()),
        "impostor_pairs": pairs,
    }
    return names.searchsorted(people), recovered, figures


def _key_spread(folds: list[Measurement], name: str) -> Figures:
    figures = {"avalanche": _mean([fold.avalanche[name] for fold in folds])}
    if keys := [fold.keys[name] for fold in folds if len(fold.keys[name])]:
        entropy, balance = _mean([compute_key_entropy_balance(bits) for bits in keys])
        figures |= {"key_bits": max(bits.shape[1] for bits in keys), "entropy": entropy, "balance": balance}
    return figures
