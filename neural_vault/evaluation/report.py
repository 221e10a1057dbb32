"""A benchmark's results in words and Markdown tables."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.evaluation.protocols import HALVED
from neural_vault.files import replacing

Results = dict[str, Any]

PROTOCOLS = {
    "unseen": "no test person was seen in training",
    "seen": "test people were seen in training, on other samples; it says nothing about strangers",
}
WORST = 10  # people listed in the report


def heading(results: Results) -> str:
    """The line that every output carries."""
    synthetic = "SYNTHETIC data, not real people. " * results["synthetic"]
    halved = " Probes share a recording with enrolment." * (results.get("split") == HALVED)
    return f"{synthetic}Protocol {results['protocol']}: {PROTOCOLS[results['protocol']]}.{halved}"


def cohort_line(results: Results) -> str:
    return "{people} people, {samples} samples of kind {kind}.".format(**results["data"])


def episode_line(results: Results) -> str:
    episodes = results["episodes"]
    return (
        "{count} episodes, {ways}-way with {shots} enrolment and {queries} query samples a person".format(**episodes)
        + " (the most that the data can supply)" * episodes["reduced"]
        + ": accuracy {accuracy:.3f}, macro F1 {f1:.3f}, AUC {auc:.4f}.".format(**episodes)
    )


def summary(results: Results) -> str:
    """A few lines for a terminal."""
    lines = [heading(results), "", f"{'Method':<12}{'EER % (95% interval)':>24}{'d-prime':>9}{'Keys recovered':>16}"]
    for name, row in results["methods"].items():
        recovered = "no key" if row["key_recovered"] is None else f"{row['key_recovered']:.1%}"
        lines.append(f"{name:<12}{_bounded(row, 'eer_percent'):>24}{row['d_prime']:>9.2f}{recovered:>16}")
    return "\n".join([*lines, "", episode_line(results)])


def report(results: Results) -> str:
    sections = _overview, _recognition, _keys, _calibration, _identification, _robustness, _errors, _provenance
    return "\n\n".join(block for section in sections for block in section(results))


def write_texts(results: Results, json_path: Path, markdown: str, markdown_path: Path) -> None:
    for path, text in {json_path: json.dumps(results, indent=1, allow_nan=False), markdown_path: markdown}.items():
        with replacing(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")


def _overview(results: Results) -> list[str]:
    data, folds = results["data"], results["folds"]
    skipped = "; ".join(f"{count} because {_text(reason)}" for reason, count in data["skipped_because"].items())
    columns = "latent_dim", "training_people", "test_people", "draws", "genuine_scores", "impostor_scores"
    eers = results["methods"]["NeuralVault"]["eer_percent_by_fold"]
    return [
        "# Neural Vault benchmark",
        f"**{heading(results)}**",
        f"{data['people']} people and {data['samples']} usable samples of kind {data['kind']}. "
        f"Samples skipped: {skipped or 'none'}. Failures to acquire among test samples: "
        f"{data['failed_to_acquire']:.1%}. In this run {results['split']}. A person enrols with "
        f"{np.mean([fold['enrollment_samples'] for fold in folds]):.1f} samples on average, and a probe is one sample.",
        "![Dashboard](dashboard.png)",
        markdown_table(
            ["Fold", "Width", "Training people", "Test people", "Draws", "Genuine", "Impostor", "NeuralVault EER %"],
            (
                [_text(fold["name"]), *(fold[column] for column in columns), f"{eer:.2f}"]
                for fold, eer in zip(folds, eers, strict=True)
            ),
        ),
    ]


def _recognition(results: Results) -> list[str]:
    header = ["Method", "EER %", "Threshold", "FMR % there", "FNMR % there", "d-prime", "AUC"]
    rows = (
        [
            name,
            _bounded(row, "eer_percent"),
            f"{row['eer_threshold']:.3f}",
            *(_percent(row[key]) for key in ("fmr_at_eer", "fnmr_at_eer")),
            _bounded(row, "d_prime"),
            f"{row['auc']:.4f}",
            *map(_percent, row["fnmr_at_fmr"].values()),
        ]
        for name, row in results["methods"].items()
    )
    paired = (
        [
            f"{pair['first']} - {pair['second']}",
            "{:z.2f} ({:z.2f} to {:z.2f})".format(pair["eer_difference_percent"], *pair["interval"]),
            "no" if pair["interval"][0] <= 0 <= pair["interval"][1] else "yes",
        ]
        for pair in results["paired"]
        if "NeuralVault" in (pair["first"], pair["second"])
    )
    pairs = results["calibration"]["impostor_pairs_per_draw"] // len(results["folds"])
    return [
        "## Recognition",
        markdown_table([*header, "FNMR % at FMR 1%", "FNMR % at FMR 0.1%"], rows),
        "Each fold has its own model and so its own thresholds: a figure is computed within a fold, over all its draws "
        "of the enrolment samples, and averaged over the folds. Brackets hold 95% intervals from "
        f"{results['settings']['resamples']} resamples of the test people, with the models fixed. NeuralVault and the "
        "Cosine baseline are compared by cosine, and the others by Hamming distance. "
        f"A fold has about {pairs:,} impostor pairs in a draw, and cannot resolve an FMR below one in that many.",
        episode_line(results),
        markdown_table(["Paired on the same resamples", "EER difference, points", "Interval excludes 0"], paired),
    ]


def _keys(results: Results) -> list[str]:
    vault, ideal = results["methods"]["NeuralVault"], results["ideal_keys"]
    columns = "hamming_genuine", "hamming_impostor", "entropy", "balance", "avalanche"
    rows = [
        [
            name,
            row["key_bits"],
            _bounded(row, "key_recovered", 100),
            f"{100 * row['key_fmr']:.2g}",
            *(_number(row[key], 3) for key in columns),
        ]
        for name, row in results["methods"].items()
        if row["key_recovered"] is not None
    ]
    rows.append(
        ["Ideal random keys", "", "", "", "", "0.500", f"{ideal['entropy']:.3f}", f"{ideal['balance']:.3f}", "0.500"]
    )
    header = ["Method", "Bits", "Exact key back %", "To impostors %", "Genuine Hamming", "Impostor Hamming"]
    return [
        "## Keys",
        markdown_table([*header, "Entropy", "Balance", "Avalanche"], rows),
        f"NeuralVault's keys came from {vault['genuine_tries']:,} genuine tries on a vault's records at FMR "
        f"{results['settings']['fmr']:g}; a failed recovery counts as an unrelated key. `derive_key` alone recovered "
        f"{vault['derive_key_recovered']:.1%}. Of {vault['impostor_pairs']:,} impostor pairs the "
        f"{vault['impostor_tries']:,} closest were tried, and {vault['impostors_admitted']} got a key. "
        f"The model refused {vault['failed_to_enroll']:.1%} of enrolments, which count as keys not recovered.",
        "NeuralVault's entropy, balance, impostor Hamming and avalanche are ideal by construction and are no evidence "
        "of strength: 256 bits is a key's length, and a body supplies far fewer, as `neural-vault audit` measures. "
        f"The last row is what random keys score for {ideal['people_per_fold']:.0f} people, as in a fold.",
    ]


def _calibration(results: Results) -> list[str]:
    found = results["calibration"]
    columns = zip(*(found[key] for key in ("scores", "promised_fmr", "measured_fmr", "genuine_accepted")), strict=True)
    rows = []
    for score, promised, measured, accepted in columns:
        if score in (1, 2, 3, 4):
            notes = ["extrapolated"] * (score > found["reach"])
            notes += ["too few pairs to check"] * (promised * found["impostor_pairs_per_draw"] < 10)
            rows.append([f"{score:g}", f"{promised:g}", f"{measured:.2g}", _percent(accepted), "; ".join(notes)])
    return [
        "## Promised and measured FMR",
        markdown_table(["Score", "Promised FMR", "Measured FMR", "Genuine accepted %", "Note"], rows),
        f"Measured on {found['impostor_pairs']:,} impostor pairs, {found['impostor_pairs_per_draw']:,} in each draw. "
        f"`scores.csv` holds these calibrated scores. With one threshold for all folds their EER is "
        f"{found['pooled_eer_percent']:.2f}%, which also counts the differences between the folds' calibrations.",
    ]


def _identification(results: Results) -> list[str]:
    found = results["identification"]
    return [
        "## Identification",
        markdown_table(
            ["People in a gallery", "Rank-1 %", f"Open-set misses % at FPIR {found['fpir']:.0%}"],
            [[f"{found['gallery_size']:.0f}", _bounded(found, "rank_1", 100), _bounded(found, "open_set_misses", 100)]],
        ),
        "The threshold is set on searches whose owner is not in the gallery. A miss is a search whose owner is not "
        "first, or is below that threshold.",
    ]


def _robustness(results: Results) -> list[str]:
    blocks = [
        "## Robustness",
        "EER in percent, with clean enrolment and corrupted probes. A probe that the model refuses is a failure to "
        "acquire, which Neural and NeuralVault reject against everyone.",
    ]
    for name, level in {"noise_snr_db": "{} dB", "artifact_share": "{:.0%} artifacts"}.items():
        sweep = results["robustness"][name]
        rows = [[method, *(f"{eer:.2f}" for eer in eers)] for method, eers in sweep["eer_percent"].items()]
        rows.append(["Failures to acquire %", *map(_percent, sweep["failed_to_acquire"])])
        blocks.append(markdown_table(["Method", *map(level.format, sweep["levels"])], rows))
    return blocks


def _errors(results: Results) -> list[str]:
    people, sessions = (
        [row for row in results[key] if row["method"] == "NeuralVault"] for key in ("per_person", "per_session")
    )
    worst = sorted(people, key=lambda row: -(row["fnmr"] or 0) - (row["fmr"] or 0))[:WORST]
    blocks = [
        "## Errors by person and session",
        f"NeuralVault at each fold's EER threshold, for the {len(worst)} enrolled people with the most errors"
        f"{' and by the session of the probe' * bool(sessions)}. `errors.csv` has everyone, and every method.",
    ]
    for group, found in {"person": worst, "session": sessions}.items():
        rows = [
            [
                _text(row[group]),
                row["genuine"],
                _percent(row["fnmr"]),
                _percent(row["fmr"]),
                _number(row["eer_percent"]),
            ]
            for row in found
        ]
        blocks += [markdown_table([group.title(), "Genuine", "FNMR %", "FMR %", "Own EER %"], rows)] * bool(rows)
    return blocks


def _provenance(results: Results) -> list[str]:
    return [
        "## Reproducing this",
        f"Seed {results['seed']}; data SHA-256 `{results['data']['sha256']}`; "
        + ", ".join(f"{name} {number}" for name, number in results["versions"].items())
        + ". `results.json` has every setting.",
        "The seed fixes every figure but those of NeuralVault's records, which use the operating system's randomness: "
        "keys recovered, impostors admitted, Hamming distances, entropy and balance.",
        markdown_table(
            ["Caps, beyond which a seeded sample is used", "At most"],
            ([name.replace("_", " ").capitalize(), f"{limit:,}"] for name, limit in results["caps"].items()),
        ),
    ]


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _text(name: str) -> str:
    """A user's text, with nothing left that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|&~$@:])", r"\\\1", " ".join(name.split()))


def _number(value: float | None, digits: int = 2) -> str:
    return "n/a" if value is None else f"{value:.{digits}f}"


def _percent(share: float | None) -> str:
    return _number(None if share is None else 100 * share)


def _bounded(row: Results, key: str, scale: float = 1) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*(scale * value for value in (row[key], *row["intervals"][key])))
