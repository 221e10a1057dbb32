"""An audit's results as text, Markdown, JSON and a picture."""

import math
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neural_vault.evaluation.dashboard import COLOURS, IMPOSTOR, STYLE
from neural_vault.evaluation.report import Results, cohort_line, heading, markdown_table, write_texts
from neural_vault.files import replacing

SEARCHES = {
    "samples": "Other people's samples",
    "likelihood": "Likelihood under the population",
    "one_record": "One record: the lower of those",
    "two_records": "Two records of one person",
}
LINKS = {"stored": "Sketches as stored", "opened": "Prototypes, once the searches have opened both"}
OURS = COLOURS["NeuralVault"]


def write_audit(folder: Path, results: Results) -> None:
    write_texts(results, folder / "audit.json", _report(results), folder / "audit.md")
    with mpl.rc_context(STYLE), replacing(folder / "audit.png") as scratch:
        figure = Figure(figsize=(10.5, 3.6), layout="constrained")
        for ax, draw in zip(figure.subplots(1, 3), (_plot_keys, _plot_impostors, _plot_work), strict=True):
            draw(ax, results)
        figure.suptitle(f"{heading(results)} {cohort_line(results)}", fontsize=9)
        figure.savefig(scratch, dpi=200)


def summary(results: Results) -> str:
    """A few lines for a terminal."""
    own = next(row for row in results["rates"] if row["fmr"] == results["fmr"])
    lines = [
        heading(results),
        f"At fmr {results['fmr']:g}, {own['recovered']:.1%} of keys come back from one sample. "
        f"Impostors get through at a rate of {impostor_text(own['impostors'])}.",
        "Bits of work for someone who holds vault and secret, without a passphrase (median, 10th percentile):",
    ]
    for name in ("one_record", "two_records"):
        lines.append(f"  {name.replace('_', ' '):<12} at most {_work(results, name, '{}')}")
    return "\n".join(lines)


def impostor_text(impostors: dict[str, float]) -> str:
    """A rate that was never seen is a bound."""
    return ("{rate:.1e} (pairs: {pairs})" if impostors["rate"] else "< {resolution:.1e} (none seen)").format(
        **impostors
    )


def _work(results: Results, name: str, form: str, separator: str = ", ") -> str:
    work = results["work_at_most"][name]
    return separator.join(form.format(f"{work[key]:.1f}") for key in ("median", "tenth_percentile"))


def _report(results: Results) -> str:
    folds, known, off = results["folds"], results["known_people"], results["comparison_off"]
    widths = " or ".join(map(str, sorted({fold["latent_dim"] for fold in folds})))
    records, refused = (sum(fold[key] for fold in folds) for key in ("records", "refused"))
    rates = [
        [
            f"{row['fmr']:g}" + " (extrapolated)" * row["extrapolated"],
            f"{row['message_bits']:g}",
            f"{row['recovered']:.1%}",
            f"{row['score_accepts']:.1%}",
            row["genuine_tries"],
            impostor_text(row["impostors"]),
            row["impostor_pairs"],
        ]
        for row in results["rates"]
    ]
    links = [
        [LINKS[name], f"{row['d_sys']:.2f}", f"{row['shuffled']:.2f}"] for name, row in results["linkability"].items()
    ]
    blocks = [
        "# Neural Vault audit",
        f"**{heading(results)}**",
        f"{cohort_line(results)} {len(folds)} folds at width {widths}. The audit enrolled {records} people, and "
        f"{refused} more were refused and count as getting no key. A probe is one sample. No record has a passphrase.",
        "![Keys recovered, impostors admitted and bits of work](audit.png)",
        "## Through the product",
        markdown_table(
            ["fmr", "Message bits", "Keys recovered", "Score alone", "Tries", "Impostors admitted", "Pairs"], rates
        ),
        "*Score alone* is the share of the same tries that the score comparison would accept if every one decoded. "
        "An extrapolated fmr is beyond what the calibration's people can show. Where no impostor got through, the "
        "bound is the top of a 95% interval that counts each pair of people once. These people cannot confirm a "
        f"rate below {off['impostors']['resolution']:.1e}.",
        f"## With vault and secret, at fmr {results['fmr']:g}",
        "Whoever holds both can skip the score comparison. Another person's sample then opens a record at a rate of "
        f"{impostor_text(off['impostors'])}, with the product's list of {off['candidates']} messages a sample.",
        markdown_table(
            ["Search", "Median bits", "10th percentile"],
            [[label, _work(results, name, "≤ {}", " | ")] for name, label in SEARCHES.items()],
        ),
        "Work is log2 of the messages that a search tries against the record's check, up to the right one. Each try "
        "costs one HMAC. Putting the messages in order is not counted. The right message's place is computed from "
        f"its direction, not by enumeration. Guessing blindly takes {results['message_bits'] - 1:g} bits.",
        f"**Every figure is an upper bound.** This attacker knows {known['all']} other people, {known['unseen']} of "
        "them new to the model. One who knows more, or searches better, needs less work: far less, where the "
        "embedding is wider than the number of people known.",
        "## Linking two records of one person",
        markdown_table(["Compared by", "D_sys", "With shuffled labels"], links),
        "D_sys is 0 when the comparison says nothing about whether two records are of one person, and 1 when it "
        "always tells. The shuffled value is what chance gives with this many records.",
    ]
    return "\n\n".join(blocks)


def _fmr_axis(ax: Axes, results: Results, title: str) -> list[float]:
    ax.set(xscale="log", xlabel="fmr of the vault", title=title)
    return [row["fmr"] for row in results["rates"]]


def _plot_keys(ax: Axes, results: Results) -> None:
    fmrs = _fmr_axis(ax, results, "a  Keys recovered from one sample")
    scored, recovered = ([100 * row[key] for row in results["rates"]] for key in ("score_accepts", "recovered"))
    ax.plot(fmrs, recovered, "o-", color=OURS, label="Keys recovered")
    ax.plot(fmrs, scored, "x:", color="black", markersize=5, label="Score alone")
    ax.set(ylabel="Genuine probes (%)", ylim=(-2, 102))
    ax.legend()


def _plot_impostors(ax: Axes, results: Results) -> None:
    fmrs = np.array(_fmr_axis(ax, results, "b  Impostors admitted"))
    rates, bounds = (np.array([row["impostors"][key] for row in results["rates"]]) for key in ("rate", "resolution"))
    ax.plot(fmrs, fmrs, ":", color="black", label="Promised")
    ax.plot(fmrs[rates > 0], rates[rates > 0], "o", color=IMPOSTOR, label="Measured")
    ax.plot(fmrs[rates == 0], bounds[rates == 0], "v", color=IMPOSTOR, mfc="none", ms=5, label="None seen: upper bound")
    ax.set(yscale="log", ylabel="Share of impostor pairs")
    ax.legend(loc="lower right")


def _plot_work(ax: Axes, results: Results) -> None:
    for name, colour in (("one_record", OURS), ("two_records", IMPOSTOR)):
        bits = results["work_at_most"][name]["records"]
        ax.step(
            [0, *bits],
            np.linspace(0, 100, len(bits) + 1),
            where="post",
            color=colour,
            label=name.replace("_", " ").capitalize(),
        )
    ax.axvline(-math.log2(results["fmr"]), color="black", linestyle=":", label="-log2(fmr)")
    ax.set(xlabel="Bits of work (an upper bound)", ylabel="Records opened (%)", ylim=(-2, 102))
    ax.set_title(f"c  With vault and secret, at fmr {results['fmr']:g}")
    ax.legend(frameon=True, edgecolor="none", framealpha=0.9)
