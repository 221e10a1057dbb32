"""What a gallery checks before it takes people: their samples, and whether they match its members too often."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from neural_vault.data.conform import refit
from neural_vault.data.dataset import Dataset, Samples
from neural_vault.errors import BadInput, BadSample
from neural_vault.keys.gallery_pages import Templates
from neural_vault.keys.guard import CHANCE, PANEL, Evidence, is_hit
from neural_vault.keys.store import checked_name
from neural_vault.progress import log, track
from neural_vault.scoring.model import Model

People = Mapping[str, Samples] | Dataset

BATCH = 256  # people embedded at a time
# Any large cohort has a few unusable recordings. More than this share means that the data is not what the model knows.
MOST_LEFT_OUT = 0.1


def make_templates(model: Model, people: People) -> tuple[Templates, dict[str, str]]:
    """The templates, and why each person who has none was left out."""
    named = _by_person(refit(people, model.layout)) if isinstance(people, Dataset) else people
    names, groups = [checked_name(name) for name in named], list(named.values())
    if not names:
        raise BadInput("there is nobody to add")
    if len(set(names)) < len(names):
        raise BadInput(f"{Counter(names).most_common(1)[0][0]!r} is given twice, in two Unicode spellings")
    left_out: dict[str, str] = {}

    def usable(start: int, stop: int) -> Iterator[Templates]:
        """Halve a batch until its refusals are single people."""
        try:
            made = model.enrollments(groups[start:stop])
            yield Templates(names[start:stop], made.vector, made.count)
        except BadSample as error:
            if stop - start > 1:
                yield from usable(start, (start + stop) // 2)
                yield from usable((start + stop) // 2, stop)
                return
            left_out[names[start]] = str(error)
            if (refused := len(left_out)) > MOST_LEFT_OUT * len(names):
                rest = f" Nobody was added: {refused} or more of {len(names)} are unusable." * (len(names) > 1)
                raise BadSample(f"cannot add {names[start]!r}: {error}.{rest}") from None

    starts = track(range(0, len(names), BATCH), "Making templates")
    parts = [part for start in starts for part in usable(start, min(start + BATCH, len(names)))]
    for name, reason in left_out.items():
        log.warning("Left out %r: %s", name, reason)
    return Templates.join(parts, model.latent_dim), left_out


def weigh(model: Model, evidence: Evidence, panel: Templates, new: Templates) -> Evidence:
    """The guard's evidence once each newcomer has been compared with the PANEL people who came just before."""
    calibration, line = model.calibration, Templates.join([panel, new], model.latent_dim)
    cosines, scores = np.zeros((2, len(line.names), PANEL), np.float32)
    least = -math.log10(CHANCE)  # nothing less can be a hit, so lower scores are left at 0
    nearest = calibration.threshold(least, 1, 1)  # more windows only raise it
    for lag in range(1, min(PANEL + 1, len(line.names))):
        cosines[lag:, lag - 1] = np.vecdot(line.vectors[lag:], line.vectors[:-lag])
        near = lag + np.flatnonzero(cosines[lag:, lag - 1] >= nearest)
        scores[near, lag - 1] = calibration.score(cosines[near, lag - 1], line.counts[near - lag], line.counts[near])
    notable = (scores.max(axis=1) >= least).tolist()
    for row in range(max(1, len(panel.names)), len(line.names)):
        hit = notable[row] and is_hit(calibration, cosines[row, :row].tolist(), scores[row, :row].tolist())
        evidence = evidence.after(hit)
    return evidence


def _by_person(data: Dataset) -> dict[str, Samples]:
    groups: dict[str, list[np.ndarray]] = {}
    for person, sample in zip(data.people.tolist(), data.samples, strict=True):
        groups.setdefault(person, []).append(sample)
    return dict(groups)
