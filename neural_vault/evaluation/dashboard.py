"""The benchmark's figures: one dashboard, and each of its panels as a PDF of its own."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from neural_vault.evaluation.measurement import Measurement
from neural_vault.evaluation.methods import METHODS
from neural_vault.evaluation.report import Results, cohort_line, episode_line, heading
from neural_vault.files import replacing
from neural_vault.scoring.plots import det_curves

# Okabe and Ito's colours, and markers that tell the methods apart in grey.
COLOURS = dict(zip(METHODS, ("#999999", "#CC79A7", "#E69F00", "#009E73", "#0072B2", "#000000"), strict=True))
MARKERS = dict(zip(METHODS, "v^sDox", strict=True))
IMPOSTOR = "#D55E00"
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
SHOWN_PEOPLE, SHOWN_SAMPLES = 8, 30


def write_figures(folder: Path, results: Results, folds: list[Measurement]) -> None:
    with mpl.rc_context(STYLE):
        figure = Figure(figsize=(10.5, 10), layout=ConstrainedLayoutEngine(h_pad=0.09, w_pad=0.08))
        for letter, ax, (title, draw) in zip("abcdefghi", figure.subplots(3, 3).flat, PANELS.values(), strict=True):
            draw(ax, results, folds)
            ax.set_title(f"{letter}  {title}")
        figure.suptitle(f"{heading(results)}\n{cohort_line(results)}\n{episode_line(results)}", fontsize=9)
        handles = [Line2D([], [], **_look(name)) for name in METHODS]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(METHODS), fontsize=8)
        _save(figure, folder / "dashboard.png")
        figure.set_layout_engine("none")  # laid out already
        _save(figure, folder / "dashboard.pdf")
        for name, (title, draw) in PANELS.items():
            figure = Figure(figsize=(4.4, 3.4), layout="constrained")
            ax = figure.add_subplot(title=title)
            draw(ax, results, folds)
            if name in ("det", "noise", "artifacts"):
                ax.legend(handles=handles, loc="center left", bbox_to_anchor=(1, 0.5))
            figure.supxlabel(textwrap.fill(heading(results), 90), fontsize=6)
            _save(figure, folder / "figures" / f"{name}.pdf")


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=200)


def _look(name: str) -> dict[str, Any]:
    dashes = "--" if name == "Cosine" else "-"
    return {"color": COLOURS[name], "marker": MARKERS[name], "linestyle": dashes, "label": name}


def _pooled(folds: list[Measurement], scores: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    genuine, pooled = np.concatenate([fold.comparisons.genuine for fold in folds]), np.concatenate(scores)
    return pooled[genuine], pooled[~genuine]


def _det(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    scores = {name: [fold.comparisons.scores[name] for fold in folds] for name in METHODS}
    scores["NeuralVault"] = [fold.comparisons.calibrated for fold in folds]
    det_curves(ax, {name: _pooled(folds, each) for name, each in scores.items()})
    for line, name in zip(ax.lines, METHODS, strict=False):
        line.set(**_look(name) | {"marker": ""})
    for label in ax.get_xticklabels()[-7::-2]:  # the ticks below 0.1% lie too close to name them all
        label.set_visible(False)
    ax.legend([], [])  # the figure has one for all its panels


def _distributions(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    pair = _pooled(folds, [fold.comparisons.scores["NeuralVault"] for fold in folds])
    edges = np.histogram_bin_edges(np.concatenate(pair), 50)
    for label, scores, colour in zip(("Genuine", "Impostor"), pair, (COLOURS["NeuralVault"], IMPOSTOR), strict=True):
        density = np.histogram(scores, edges, density=True)[0]
        ax.stairs(density, edges, fill=True, color=colour, alpha=0.6, label=f"{label} ({len(scores):,})")
    ax.set(xlabel="Cosine to the prototype", ylabel="Density")
    ax.margins(y=0.2)
    ax.locator_params(nbins=6)
    ax.legend(loc="upper left")


def _embeddings(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    trial = folds[0].trial
    rows = trial.draws[0].probes if results["protocol"] == "seen" else np.arange(len(trial.test))  # none trained on
    people = trial.draws[0].people[:SHOWN_PEOPLE]
    groups = [trial.embeddings[rows[trial.test.people[rows] == person][:SHOWN_SAMPLES]] for person in people]
    shown = np.concatenate(groups)
    _, spread, axes = np.linalg.svd(shown - shown.mean(axis=0), full_matrices=False)
    for group, marker in zip(groups, "osD^vP<X", strict=False):
        ax.scatter(group @ axes[0], group @ axes[1], s=12, marker=marker, alpha=0.8, linewidths=0)
    first, second = (spread**2 / np.sum(spread**2))[:2]
    ax.set(xlabel=f"First principal axis ({first:.0%} of variance)", ylabel=f"Second axis ({second:.0%})")


def _with_intervals(ax: Axes, results: Results, key: str, scale: float, text: str) -> None:
    rows = {name: row for name, row in results["methods"].items() if row[key] is not None}
    for name, row in rows.items():
        value, low, high = (scale * each for each in (row[key], *row["intervals"][key]))
        ax.plot([low, high], [name, name], "|-", color=COLOURS[name], markersize=6)
        ax.plot(value, name, MARKERS[name], color=COLOURS[name], markersize=5)
        ax.annotate(text.format(value), (high, name), (6, 0), textcoords="offset points", va="center")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)


def _eers(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    _with_intervals(ax, results, "eer_percent", 1, "{:.2f}")
    ax.set_xscale("symlog", linthresh=1, linscale=0.6)  # an EER may be zero
    ax.set(xlabel="EER (%) and 95% interval; linear below 1", xlim=(-0.15, 200))
    ax.set_xticks([0, 1, 2, 5, 10, 20, 50], ["0", "1", "2", "5", "10", "20", "50"])
    ax.minorticks_off()


def _recovered(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    _with_intervals(ax, results, "key_recovered", 100, "{:.1f}")
    label = f"Probes that give the key (%); vault's FMR {results['settings']['fmr']:g}"
    ax.set(xlabel=label, xlim=(-5, 120), xticks=range(0, 101, 20))


def _calibration(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    found = results["calibration"]
    promised, measured = np.array(found["promised_fmr"]), np.array(found["measured_fmr"])
    floor = max(min(0.5 / found["impostor_pairs"], 1e-3), promised[-1])
    shown, ends = promised >= floor, np.array([floor, 1])
    ax.fill_between(ends, ends / 2, ends * 2, color="0.9", linewidth=0, label="Within a factor of 2")
    ax.plot(ends, ends, color="0.5", linewidth=0.6)
    ax.plot(promised[measured > 0], measured[measured > 0], "o-", color=COLOURS["NeuralVault"], label="Test impostors")
    if len(none := promised[shown & (measured == 0)]):
        ax.plot(none, np.full(len(none), floor), "v", color=COLOURS["NeuralVault"], clip_on=False, label="None got in")
    if (reach := 10 ** -found["reach"]) > floor:
        ax.axvline(reach, color="0.4", linestyle=":", linewidth=0.8, label="Extrapolated to the left")
    ax.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="Promised FMR", ylabel="Measured FMR")
    ax.minorticks_off()
    ax.legend(loc="upper left", frameon=True, edgecolor="none")


def _sweep(ax: Axes, sweep: Results, scale: float, label: str) -> None:
    levels = scale * np.array(sweep["levels"])
    for name, eers in sweep["eer_percent"].items():
        ax.plot(levels, eers, clip_on=False, **_look(name))
    if max(sweep["failed_to_acquire"]):
        label += f"\nup to {max(sweep['failed_to_acquire']):.1%} of probes were refused"
    ax.set(xlabel=label, ylabel="EER (%)", xticks=levels, ylim=(0, None))
    ax.grid(alpha=0.3)


def _noise(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    _sweep(ax, results["robustness"]["noise_snr_db"], 1, "Signal-to-noise ratio of the probe (dB)")
    ax.invert_xaxis()


def _artifacts(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    _sweep(ax, results["robustness"]["artifact_share"], 100, "Values of the probe replaced (%)")


def _key_bits(ax: Axes, results: Results, folds: list[Measurement]) -> None:
    rows = {name: row for name, row in results["methods"].items() if row["balance"] is not None}
    ideals = {"balance": results["ideal_keys"]["balance"], "avalanche": 0.5}
    for (key, ideal), shift, colour in zip(ideals.items(), (-0.19, 0.19), ("0.35", "0.72"), strict=True):
        places = np.arange(len(rows)) + shift
        ax.barh(places, [row[key] for row in rows.values()], 0.36, color=colour, label=key.title())
        ax.vlines([ideal] * len(rows), places - 0.22, places + 0.22, color=IMPOSTOR)
    ax.plot([], [], "|", color=IMPOSTOR, markersize=8, label="Random keys")
    ax.set_yticks(range(len(rows)), list(rows))
    ax.set(xlim=(0, 1), ylim=(len(rows) - 0.4, -1.1), xlabel="Score (no evidence of strength)")
    ax.legend(loc="upper left", ncols=3, columnspacing=0.8, handlelength=1, handletextpad=0.4, borderaxespad=0.2)


PANELS: dict[str, tuple[str, Callable[[Axes, Results, list[Measurement]], None]]] = {
    "det": ("DET curves, folds pooled", _det),
    "distributions": ("NeuralVault scores", _distributions),
    "embeddings": ("Test embeddings, by person", _embeddings),
    "eer": ("Equal error rate", _eers),
    "keys": ("Keys recovered", _recovered),
    "calibration": ("Promised and measured FMR", _calibration),
    "noise": ("Robustness to noise", _noise),
    "artifacts": ("Robustness to artifacts", _artifacts),
    "key_bits": ("Key bit balance and avalanche", _key_bits),
}
