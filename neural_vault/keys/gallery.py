"""Sealed templates, compared 1:1 or searched 1:N, with scores that state their false match rate."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from neural_vault.data.dataset import Layout, Samples
from neural_vault.errors import BadInput
from neural_vault.files import StrPath
from neural_vault.keys.gallery_intake import People, make_templates, weigh
from neural_vault.keys.gallery_pages import Pages, Templates, required
from neural_vault.keys.matches import Candidate, Identification, Verification
from neural_vault.keys.store import PathTaken, Store, checked_name
from neural_vault.progress import log
from neural_vault.scoring.model import Model
from neural_vault.scoring.search import Index, leaving_cores_free

_Indexed = list[tuple[list[str], Index]]  # names and their index, or nothing if there is nobody

THRESHOLD = 4.0
LATEST = 4096  # people added since a search, who are indexed apart so that the rest need not be read again


@dataclass(frozen=True)
class _Searchable:
    """One revision of the gallery in memory: everyone as last read, and those whom this object has added since."""

    revision: str
    read: _Indexed
    added: _Indexed
    latest: Templates  # behind `added`


class Gallery:
    """A file of templates and the model that made them. Several threads and processes may use it at once."""

    def __init__(self, store: Store, model: Model) -> None:
        self._store, self.model = store, model
        self._searchable: _Searchable | None = None

    @classmethod
    def create(cls, path: StrPath, model: Model, secret: bytes | None = None) -> "Gallery":
        """Make an empty gallery. `secret` is 32 bytes; None means the user's secret file for galleries."""
        with cls.creating(path, model, secret) as gallery:
            return gallery

    @classmethod
    @contextmanager
    def creating(cls, path: StrPath, model: Model, secret: bytes | None = None) -> Iterator["Gallery"]:
        """As `create`, but the file appears only if the block finishes."""
        if model.calibration.protocol == "seen":
            log.warning("This model was calibrated on a closed group: strangers match far more often than scores say.")
        with Store.creating(path, "gallery", secret) as store:
            with store.writing() as rows:
                rows.put("model", "", model.to_bytes())
                Pages.start(rows, model.latent_dim)
            yield cls(store, model)

    @classmethod
    def open(cls, path: StrPath, secret: bytes | None = None) -> "Gallery":
        store = Store.open(path, "gallery", secret)
        with store.reading() as rows:
            return cls(store, Model.from_bytes(required(rows, "model")))

    def __len__(self) -> int:
        with self._pages() as pages:
            return pages.state.people

    def __contains__(self, name: str) -> bool:
        with self._pages() as pages:
            return bool(pages.find([checked_name(name)]).names)

    def names(self) -> list[str]:
        with self._pages() as pages:
            names = pages.everyone().names
        return sorted(names)

    def add(self, name: str, samples: Samples) -> None:
        """Keep a template of one person. Raises BadSample if the model's calibration does not hold for them."""
        self.add_many({name: samples})

    def add_many(self, people: People) -> dict[str, str]:
        """Add each name's samples, or each person of a dataset, in one transaction. An error adds nobody.

        Up to a tenth may be left out for unusable samples. They are logged, and returned with the reasons.
        """
        new, left_out = make_templates(self.model, people)
        with self._pages(writing=True) as pages:
            before = pages.state
            evidence = weigh(self.model, before.evidence, pages.find(before.panel), new)
            if not evidence.alarmed:
                pages.add(new, evidence)
            elif len(new.names) == 1:  # a refused batch leaves no trace, or one mislabelled file would end a gallery
                pages.update(evidence=evidence)
        evidence.require()
        held = self._searchable
        if held and held.revision == before.revision and len(held.latest.names) + len(new.names) <= LATEST:
            latest = Templates.join([held.latest, new], self.model.latent_dim)
            self._searchable = _Searchable(pages.state.revision, held.read, self._index(latest), latest)
        return left_out

    def remove(self, name: str) -> None:
        """Take a person's template and name out of the file's bytes."""
        with self._pages(writing=True) as pages:
            if not pages.remove(checked_name(name)):
                raise _unknown(name)
        self._searchable = None

    def verify(self, name: str, probe: Samples, threshold: float = THRESHOLD) -> Verification:
        """Whether `probe`, one or more samples of one person, is the member `name`."""
        _check_threshold(threshold)
        with self._pages() as pages:
            member = pages.find([checked_name(name)])
        if not member.names:
            raise _unknown(name)
        _warn_if_alarmed(pages)
        reading, calibration = self.model.prototype(probe), self.model.calibration
        score = float(calibration.score(member.vectors[0] @ reading.vector, member.counts[0], reading.count))
        return Verification(member.names[0], score, bool(score >= threshold), bool(score > calibration.reach))

    def identify(self, probe: Samples, threshold: float = THRESHOLD, top: int = 5) -> Identification:
        """Who `probe` is, if anybody, and the `top` candidates. The threshold applies to the FPIR score."""
        return self.identify_many([probe], threshold, top)[0]

    def identify_many(
        self, probes: Sequence[Samples], threshold: float = THRESHOLD, top: int = 5
    ) -> list[Identification]:
        """`identify` for each probe, in much less time than one at a time."""
        _check_threshold(threshold)
        if not isinstance(top, int | np.integer) or top < 1:
            raise BadInput(f"top must be a whole number from 1, not {top!r}")
        if not len(probes):
            return []
        with leaving_cores_free(len(probes)):
            readings = self.model.prototypes(probes)
        held = self._current()
        parts = held.read + held.added
        people = sum(len(names) for names, _ in parts)
        found: list[list[tuple[str, float]]] = [[] for _ in probes]
        for names, index in parts:
            for own, rows, scores in zip(found, *index.search(readings, top), strict=True):
                own += zip([names[row] for row in rows], scores.tolist(), strict=True)

        def candidate(name: str, score: float) -> Candidate:
            fpir_score = score - math.log10(people)
            flags = bool(fpir_score >= threshold), bool(score > self.model.calibration.reach)
            return Candidate(name, score, *flags, fpir_score, min(1.0, 10**-fpir_score))

        ranked = [[candidate(*pair) for pair in sorted(own, key=lambda pair: -pair[1])[:top]] for own in found]
        return [Identification(own[0].name if own and own[0].accepted else None, own) for own in ranked]

    @contextmanager
    def _pages(self, writing: bool = False) -> Iterator[Pages]:
        with self._store.writing() if writing else self._store.reading() as rows:
            yield Pages(self._store, rows, self.model.latent_dim)

    def _current(self) -> _Searchable:
        held = self._searchable
        with self._pages() as pages:
            _warn_if_alarmed(pages)
            if held and held.revision == pages.state.revision:
                return held
            everyone = pages.everyone()
        held = self._searchable = _Searchable(pages.state.revision, self._index(everyone), [], everyone[[]])
        return held

    def _index(self, templates: Templates) -> _Indexed:
        return [(templates.names, Index(templates.prototypes, self.model.calibration))] if templates.names else []


def add_at(path: StrPath, model: Model | None, read: Callable[[Layout], People]) -> Gallery:
    """Add people to the gallery at `path`, which is made if need be, but not if they are refused."""
    people = None
    if not Path(path).exists():
        if model is None:
            raise BadInput(f"there is no gallery at {path}; give a model (--model) to make one")
        people = read(model.layout)
        with suppress(PathTaken):  # another process made it meanwhile
            with Gallery.creating(path, model) as gallery:
                gallery.add_many(people)
            return gallery
    gallery = Gallery.open(path)
    if model is not None and model.to_bytes() != gallery.model.to_bytes():
        raise BadInput(f"{path} was made with another model, and keeps it; a new model needs a new gallery")
    gallery.add_many(read(gallery.model.layout) if people is None else people)
    return gallery


def _check_threshold(threshold: float) -> None:
    # A rate such as 1e-4 given in place of its score would accept nearly everyone.
    if not (threshold == 0 or threshold >= 0.5):
        raise BadInput(f"a threshold is -log10 of a rate, such as 4 for 1 in 10,000; {threshold} would accept anyone")


def _unknown(name: str) -> BadInput:
    return BadInput(f"there is nobody called {name!r} in the gallery")


def _warn_if_alarmed(pages: Pages) -> None:
    if pages.state.evidence.alarmed:
        log.warning("This gallery's calibration was found not to hold: false matches are likelier than scores say.")
