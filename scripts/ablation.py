#!/usr/bin/env python3
"""What each stage of the embedding adds: EER on unseen people, for every recipe, as a Markdown table.

    python scripts/ablation.py DATA... [--kind KIND]

Folds and enrolments are the benchmark's. An .npz with a `fold` array (-1 = always training) keeps its own folds.
"""

import argparse
from pathlib import Path

import numpy as np

import neural_vault as nv
from neural_vault.evaluation.protocols import make_plan

COLUMNS = {
    "Reference recipe": nv.Config(recipe="reference"),
    "Front end and PCA": nv.Config(recipe="front_end"),
    "Linear map": nv.Config(recipe="linear"),
    "Full network": nv.Config(),
    "Full, width auto": nv.Config(latent_dim="auto"),
}


def own_folds(path: Path) -> dict[str, int] | None:
    if path.suffix != ".npz" or "fold" not in (arrays := np.load(path)):
        return None
    return {str(person): int(fold) for person, fold in zip(arrays["people"], arrays["fold"], strict=True) if fold >= 0}


def eer_percent(data: nv.Dataset, config: nv.Config, folds: dict[str, int] | None) -> float:
    """The mean over folds, each pooled over its draws of the enrolment samples."""
    rates = []
    for trial in make_plan(data, config, folds=folds).trials():
        cosines = [trial.embeddings[draw.probes] @ trial.prototypes(draw).vector.T for draw in trial.draws]
        scores = np.concatenate([each.ravel() for each in cosines])
        genuine = np.concatenate([draw.genuine.ravel() for draw in trial.draws])
        rates.append(nv.compute_eer(scores[genuine], scores[~genuine]))
    return float(np.mean(rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--kind", help="treat the samples as this kind, such as series")
    arguments = parser.parse_args()
    print("| Data |", " | ".join(COLUMNS), "|\n" + "|---" * (len(COLUMNS) + 1) + "|")
    for path in arguments.data:
        data, folds = nv.load(path, kind=arguments.kind), own_folds(path)
        cells = [f"{eer_percent(data, config, folds):.2f}" for config in COLUMNS.values()]
        print(f"| {path.stem} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
