"""How often keys come back, how often impostors get them, and what a search of the records costs."""

import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.data.synthetic import is_synthetic
from neural_vault.embedding.config import Config
from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.evaluation.audit_fold import AuditedFold, Rates, Searches
from neural_vault.evaluation.audit_report import write_audit
from neural_vault.evaluation.audit_search import linkability
from neural_vault.evaluation.intervals import hidden_rate
from neural_vault.evaluation.protocols import make_plan
from neural_vault.files import StrPath
from neural_vault.keys.sketch import CANDIDATES
from neural_vault.progress import track

FMRS = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6)
SHUFFLES = 20


def audit(data: Dataset, config: Config | None = None, output: StrPath | None = None) -> dict[str, Any]:
    """Audit records of people unseen in training, made here at `config.fmr`, and return what audit.json holds.

    With `output`, that folder gets audit.md, audit.json and audit.png. The seed fixes the folds and the draws.
    Records are random, as a vault's are, so figures vary a little from run to run.
    """
    config = config or Config()
    if config.protocol != "unseen":
        raise BadInput("the audit needs people who were unseen in training, so it has no seen protocol")
    plan = make_plan(data, replace(config, draws=1))
    if output is not None:
        Path(output).mkdir(parents=True, exist_ok=True)  # a bad path fails now, not after the work
    rng, searches = np.random.default_rng(config.seed), Searches()
    rates = {fmr: Rates() for fmr in sorted({*FMRS, config.fmr}, reverse=True)}
    folds = []
    for trial in plan.trials():
        fold = AuditedFold(trial, rng)
        for fmr in track(rates, "trying readings"):
            fold.try_readings(fmr, rates[fmr], comparison_off=fmr == config.fmr)
        fold.search(config.fmr, searches)
        model = trial.model
        folds.append(
            {"latent_dim": model.latent_dim, "rank": model.population.rank, "reach": model.calibration.reach}
            | {"records": len(fold.prototypes), "refused": len(fold.people) - len(fold.prototypes)}
        )
    if all(searches.mated):
        raise NotEnoughData("the models refused so many enrolments that no fold has two records to audit")

    own, reach = rates[config.fmr], min(fold["reach"] for fold in folds)
    results = {
        "protocol": config.protocol,
        "synthetic": is_synthetic(data),
        "data": {"kind": data.kind, "people": len(set(plan.data.people)), "samples": len(plan.data)},
        "fmr": config.fmr,
        "rates": [_describe_rates(fmr, each, reach) for fmr, each in rates.items()],
        "comparison_off": {"candidates": CANDIDATES, "impostors": _impostor_rate(own.decoded, own)},
        "message_bits": float(np.median(own.bits)),
        "work_at_most": {name: _describe_work(bits) for name, bits in searches.work.items()},
        "known_people": {"all": min(searches.known_people), "unseen": min(searches.known_unseen)},
        "linkability": {name: _describe_links(scores, searches.mated, rng) for name, scores in searches.links.items()},
        "folds": folds,
        "settings": asdict(plan.config),
    }
    if output is not None:
        write_audit(Path(output), results)
    return results


def _describe_rates(fmr: float, rates: Rates, reach: float) -> dict[str, Any]:
    return {
        "fmr": fmr,
        "extrapolated": -math.log10(fmr) > reach,
        "message_bits": float(np.median(rates.bits)),
        "genuine_tries": len(rates.recovered),
        "recovered": float(np.mean(rates.recovered)),
        "score_accepts": float(np.mean(rates.scored)),
        "impostor_pairs": rates.impostor_pairs,
        "impostors": _impostor_rate(rates.admitted, rates),
    }


def _impostor_rate(successes: float, rates: Rates) -> dict[str, float]:
    """The measured rate, and the lowest that so few people can show: one person's probes succeed or fail together."""
    rate = float(successes / rates.impostor_pairs)
    return {"rate": rate, "pairs": round(successes), "resolution": hidden_rate(rates.people_pairs)}


def _describe_work(bits: list[float]) -> dict[str, Any]:
    median, tenth = np.quantile(bits, [0.5, 0.1]).tolist()
    return {"median": median, "tenth_percentile": tenth, "records": sorted(np.round(bits, 2).tolist())}


def _describe_links(values: list[float], labels: list[bool], rng: np.random.Generator) -> dict[str, float]:
    scores, mated = np.array(values), np.array(labels)
    shuffled = [linkability(scores, rng.permutation(mated)) for _ in range(SHUFFLES)]
    return {"d_sys": linkability(scores, mated), "shuffled": float(np.mean(shuffled))}
