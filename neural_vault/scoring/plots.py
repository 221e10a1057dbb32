"""Detection error trade-off (DET) curves."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput
from neural_vault.files import StrPath, replacing
from neural_vault.scoring.metrics import Rates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.05, 0.2, 0.5, 0.8])
HIGHEST = 0.9
POINTS = 600

_probit = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def det_curves(ax: "Axes", curves: Mapping[str, tuple[ArrayLike, ArrayLike]], distance: bool = False) -> None:
    """Draw FNMR against FMR on normal-deviate axes, one line for each label's (genuine, impostor) scores."""
    rates = {label: Rates(*scores, distance) for label, scores in curves.items()}
    # Each axis ends just below the lowest rate that the scores can show, and a rate of zero is drawn on that edge.
    floors = [
        min(0.5 / max(len(each.impostor) for each in rates.values()), 0.005),
        min(0.5 / max(len(each.genuine) for each in rates.values()), 0.005),
    ]
    for label, each in rates.items():
        thresholds = each.grid(POINTS)
        corners = np.stack([each.at(thresholds), each.at(thresholds, strictly=True)], axis=2).reshape(2, -1)
        x, y = (_probit(np.clip(rate, floor, 1 - floor)) for rate, floor in zip(corners, floors, strict=True))
        ax.plot(x, y, label=label)
    for axis, floor in zip((ax.xaxis, ax.yaxis), floors, strict=True):
        ticks = TICKS[floor <= TICKS]
        axis.set_ticks(_probit(ticks), [f"{100 * tick:g}" for tick in ticks])
    ax.axline((0, 0), slope=1, color="0.6", linewidth=0.6, linestyle=":")
    margin = 0.05  # keeps a curve on the edge clear of the frame
    ax.set_xlim(_probit(floors[0]) - margin, _probit(HIGHEST))
    ax.set_ylim(_probit(floors[1]) - margin, _probit(HIGHEST))
    ax.set(xlabel="FMR (%)", ylabel="FNMR (%)")
    ax.grid(alpha=0.3)
    for text in ax.legend(ax.lines[-1 - len(rates) : -1], list(rates)).get_texts():
        text.set_parse_math(False)


def save_det(path: StrPath, curves: Mapping[str, tuple[ArrayLike, ArrayLike]], distance: bool = False) -> None:
    """Write `det_curves` as a picture, in the format that the suffix names."""
    from matplotlib.figure import Figure

    if Path(path).suffix.lower() not in (".png", ".pdf", ".svg"):
        raise BadInput(f"the plot's name must end in .png, .pdf or .svg: {path}")
    figure = Figure(figsize=(5, 4.5), layout="constrained")
    det_curves(figure.subplots(), curves, distance)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=200)
