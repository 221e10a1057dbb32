"""The `metrics` command."""

import math
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

from neural_vault.cli.options import Json, show
from neural_vault.progress import log


def metrics(
    scores: Annotated[
        Path, typer.Argument(metavar="SCORES", help="bob's CSV, 2, 4 or 5 columns, a square matrix, or genuine scores.")
    ],
    impostor: Annotated[
        Path | None, typer.Argument(metavar="[IMPOSTOR]", help="Impostor scores, if SCORES holds only genuine ones.")
    ] = None,
    distance: Annotated[bool, typer.Option("--distance", help="Lower scores mean more alike.")] = False,
    fmr: Annotated[
        list[float] | None, typer.Option(help="Give FNMR and threshold at this FMR; 0.01 and 0.001 by default.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the DET curve to this .png, .pdf or .svg.")] = None,
    as_json: Json = False,
) -> None:
    """Measure any matcher from its scores: EER, d-prime, AUC and thresholds."""
    from neural_vault.scoring.metrics import USUAL_FMRS, InvertedScores
    from neural_vault.scoring.plots import save_det
    from neural_vault.scoring.score_files import read_scores

    comparisons = read_scores(scores, impostor)
    with warnings.catch_warnings(record=True, action="always", category=InvertedScores) as caught:
        figures = comparisons.figures(distance, fmr or USUAL_FMRS)
    for warning in caught or []:
        log.warning("warning: %s", str(warning.message).replace("distance=True", "--distance"))
    if plot:
        save_det(plot, {scores.stem: comparisons.split()}, distance)
    show(_finite(figures), _describe(figures), as_json)


def _describe(figures: dict[str, Any]) -> str:
    low, high = figures["eer_interval_percent"]
    rows = {
        "scores": "{genuine:,} genuine, {impostor:,} impostor".format_map(figures),
        "failed to acquire": "{failed_to_acquire:,} (left out)".format_map(figures),
        "EER": f"{figures['eer_percent']:.2f}% (95% interval {low:.2f} to {high:.2f}, by {figures['resampled']})",
        "EER threshold": "{eer_threshold} (FMR {fmr_at_eer:.2%}, FNMR {fnmr_at_eer:.2%})".format_map(figures),
        "d-prime": "none: a score is infinite" if figures["d_prime"] is None else f"{figures['d_prime']:.2f}",
        "AUC": f"{figures['auc']:.4f}",
    }
    for fmr, fnmr in figures["fnmr_at_fmr"].items():
        doubt = " (too few impostor scores to show this FMR)" if float(fmr) * figures["impostor"] < 1 else ""
        rows[f"FNMR at FMR {fmr}"] = f"{fnmr:.2%} at threshold {figures['thresholds'][fmr]}{doubt}"
    return "\n".join(f"{name:<20} {value}" for name, value in rows.items())


def _finite(value: Any) -> Any:
    """JSON has no infinity, which a threshold can be."""
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    return None if isinstance(value, float) and math.isinf(value) else value
