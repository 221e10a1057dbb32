"""Score files in the forms that other biometrics software reads and writes."""

import csv
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neural_vault.data.contents import MAX_BYTES
from neural_vault.data.names import label, listing, plain
from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.files import StrPath, replacing
from neural_vault.progress import log
from neural_vault.scoring.intervals import eer_interval
from neural_vault.scoring.metrics import USUAL_FMRS, summarise
from neural_vault.scoring.score_text import Parsers, ScoreText, parse_score

BOB_COLUMNS = ("probe_template_id", "probe_subject_id", "bio_ref_template_id", "bio_ref_subject_id", "score")
PEOPLE_COLUMNS = [("probe_subject_id", "bio_ref_subject_id"), ("real_id", "claimed_id")]
PROBE_COLUMNS = ("probe_template_id", "test_label")
HEADERLESS = {
    2: ["label", "score"],
    4: ["claimed_id", "real_id", "test_label", "score"],
    5: ["claimed_id", "model_label", "real_id", "test_label", "score"],
}
GENUINE_LABELS = ("1", "+1", "1.0", "true", "genuine", "target")
IMPOSTOR_LABELS = ("-1", "0", "-1.0", "0.0", "false", "impostor", "imposter", "nontarget")


@dataclass(frozen=True)
class ScoreFile:
    """The contents of a score file, with one entry for each comparison. A NaN score is a failure to acquire."""

    scores: np.ndarray
    is_genuine: np.ndarray
    people: np.ndarray | None = None  # (2, n) numbers of the probe's and the reference's person
    probes: np.ndarray | None = None  # a hash of each probe's id

    def split(self) -> tuple[np.ndarray, np.ndarray]:
        """(genuine, impostor) scores, without the failures."""
        acquired = ~np.isnan(self.scores)
        return self.scores[acquired & self.is_genuine], self.scores[acquired & ~self.is_genuine]

    def figures(self, distance: bool = False, fmrs: Sequence[float] = USUAL_FMRS) -> dict[str, Any]:
        """What `summarise` gives, with the counts behind it and a 95% interval for the EER."""
        acquired = ~np.isnan(self.scores)
        if not acquired.any():
            raise NotEnoughData(f"all {len(acquired)} scores are empty or NaN")
        genuine, impostor = self.split()
        figures = summarise(genuine, impostor, distance, fmrs)
        people, probes = None if self.people is None else self.people[:, acquired], None
        if self.people is not None and self.probes is not None:  # two people's probes may have the same id
            rows = acquired & self.is_genuine
            probes = len(np.unique(self.probes[rows] + 1j * self.people[0, rows]))
        bounds = eer_interval(self.scores[acquired], self.is_genuine[acquired], people, distance, probes)
        return {
            "genuine": len(genuine),
            "impostor": len(impostor),
            "failed_to_acquire": int((~acquired).sum()),
            "eer_interval_percent": bounds,
            "resampled": "scores" if people is None else "people",
        } | figures


def read_scores(path: StrPath, impostor_path: StrPath | None = None) -> ScoreFile:
    """Read a labelled score file or a square matrix; or, given two paths, genuine and impostor scores."""
    path = Path(path)
    if impostor_path is not None:
        genuine, impostor = _read_list(path), _read_list(Path(impostor_path))
        return ScoreFile(np.r_[genuine, impostor], np.repeat([True, False], [len(genuine), len(impostor)]))
    return _read_matrix(path) if _is_array(path) else _read_table(path)


def _read_table(path: Path) -> ScoreFile:
    text = ScoreText(path, labelled=True)
    names = text.header or HEADERLESS.get(text.width, [])
    for probe, reference in PEOPLE_COLUMNS:
        if probe in names and reference in names:
            numbers: dict[str, int] = {}
            person = cache(partial(_number_person, numbers))
            parsers: Parsers = {probe: person, reference: person, "score": parse_score}
            parsers |= {name: hash for name in PROBE_COLUMNS if name in names}
            probes, references, scores, *ids = text.read({names.index(name): parsers[name] for name in parsers})
            _warn_of_misspellings(numbers)
            return ScoreFile(scores, probes == references, np.array([probes, references], np.int32), *ids[:1])
    if "label" in names or len(names) == 2:
        column = names.index("label") if "label" in names else 1 - names.index("score")
        labels, scores = text.read({column: _is_genuine, names.index("score"): parse_score})
        return ScoreFile(scores, labels == 1)
    raise BadInput(
        f"{path}: nothing in its {text.width} column(s) tells genuine from impostor. Expected a header with score and "
        "either label or probe_subject_id and bio_ref_subject_id; or 2, 4 or 5 columns that end with the score; "
        "or a file of genuine scores followed by one of impostor scores"
    )


def _number_person(numbers: dict[str, int], cell: str) -> int:
    """People become numbers as they are read, so that millions of rows need no strings kept."""
    if not (name := label(cell)):
        raise ValueError("a person's name is empty")
    return numbers.setdefault(name, len(numbers))


def _warn_of_misspellings(names: Iterable[str]) -> None:
    """A name spelt in two ways turns genuine scores into impostors', which raises every error rate."""
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(plain(name), []).append(name)
    if alike := [name for own in spellings.values() if len(own) > 1 for name in own]:
        log.warning("warning: these names look alike, but are counted as different people: %s", listing(alike))


@cache
def _is_genuine(cell: str) -> bool:
    word = cell.strip().lower()
    if word not in GENUINE_LABELS + IMPOSTOR_LABELS:
        raise ValueError("a label must be 1 or genuine, or else -1, 0 or impostor")
    return word in GENUINE_LABELS


def _read_list(path: Path) -> np.ndarray:
    if _is_array(path):
        return _read_array(path).ravel()
    text, mixed = ScoreText(path, labelled=False), False
    if text.width > 1:
        with suppress(BadInput):
            mixed = len(np.unique(_read_table(path).is_genuine)) == 2
    if mixed:  # such as bob's development and evaluation files, given together
        raise BadInput(f"{path} holds both genuine and impostor scores, so give it alone and not as one of a pair")
    return text.read({text.header.index("score") if text.header else text.width - 1: parse_score})[0]


def _read_matrix(path: Path) -> ScoreFile:
    scores = _read_array(path)
    if scores.ndim != 2 or scores.shape[0] != scores.shape[1]:
        raise BadInput(f"{path}: expected a square matrix with genuine scores on its diagonal, not {scores.shape}")
    people = np.indices(scores.shape, np.int32).reshape(2, -1)
    return ScoreFile(scores.ravel(), people[0] == people[1], people)


def _is_array(path: Path) -> bool:
    return path.suffix.lower() in (".npy", ".npz")


def _read_array(path: Path) -> np.ndarray:
    try:
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            return np.array(stored, float)
        with stored:
            if sum(entry.file_size for entry in stored.zip.infolist()) > MAX_BYTES:
                raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
            return stored[stored.files[0] if len(stored.files) == 1 else "scores"].astype(float)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise BadInput(f"{path} is not an array of scores: {error}") from None


def write_bob_csv(
    path: StrPath,
    probe_ids: ArrayLike,
    probe_people: ArrayLike,
    reference_ids: ArrayLike,
    reference_people: ArrayLike,
    scores: ArrayLike,
) -> None:
    """Write bob's CSV form. Each argument has one entry for each comparison."""
    from neural_vault.data.tables import spreadsheet_text

    def cells(names: ArrayLike) -> list[str]:
        return list(map(cache(lambda name: spreadsheet_text(str(name))), np.asarray(names).tolist()))

    labels = map(cells, (probe_ids, probe_people, reference_ids, reference_people))
    columns = *labels, np.asarray(scores, float).tolist()
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(BOB_COLUMNS)
        writer.writerows(zip(*columns, strict=True))
