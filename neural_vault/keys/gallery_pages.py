"""A gallery's templates, kept in sealed pages of about equal size.

One row a person would make a million people slow to open, and one row for all would make each change slow. Linear
hashing finds a name's page directly, and grows the gallery by splitting one page at a time.
"""

import json
import secrets
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from neural_vault.errors import BadFile, BadInput
from neural_vault.hashing import hmac_sha256
from neural_vault.keys.guard import PANEL, Evidence
from neural_vault.keys.store import Rows, Store
from neural_vault.scoring.prototypes import Prototype

PAGE_VALUES = 8192  # vector coordinates in the average page


@dataclass(frozen=True)
class Templates:
    """Named prototypes."""

    names: list[str]
    vectors: np.ndarray = field(repr=False)  # (n, d) float32
    counts: np.ndarray  # (n,)

    @property
    def prototypes(self) -> Prototype:
        return Prototype(self.vectors, self.counts)

    def __getitem__(self, rows: Sequence[int] | np.ndarray) -> "Templates":
        index = np.asarray(rows, int)
        return Templates([self.names[row] for row in index.tolist()], self.vectors[index], self.counts[index])

    @classmethod
    def join(cls, parts: Iterable["Templates"], width: int) -> "Templates":
        every = [cls([], np.empty((0, width), np.float32), np.empty(0)), *parts]
        names = [name for part in every for name in part.names]
        return cls(names, np.vstack([part.vectors for part in every]), np.hstack([part.counts for part in every]))

    def to_bytes(self) -> bytes:
        numbers = self.counts.astype("<f8").tobytes() + self.vectors.astype("<f4").tobytes()
        return len(self.names).to_bytes(4, "little") + numbers + "\n".join(self.names).encode()

    @classmethod
    def from_bytes(cls, stored: bytes, width: int) -> "Templates":
        size = int.from_bytes(stored[:4], "little")
        try:
            counts = np.frombuffer(stored, "<f8", size, 4)
            vectors = np.frombuffer(stored, "<f4", size * width, 4 + counts.nbytes).reshape(size, width)
            text = stored[4 + counts.nbytes + vectors.nbytes :].decode()
        except ValueError:
            raise BadFile("a page of the gallery is malformed") from None
        names = text.split("\n") if text else []
        with np.errstate(all="ignore"):
            sound = (abs(np.vecdot(vectors, vectors) - 1) < 1e-3) & (counts > 0) & np.isfinite(counts)
        if len(names) != size or not sound.all():
            raise BadFile("a page of the gallery is malformed")
        return cls(names, vectors, counts)


@dataclass(frozen=True)
class State:
    """The one row that every change rewrites."""

    revision: str  # random, so that a reader can tell whether what it holds in memory is current
    people: int
    pages: int
    panel: list[str]  # the latest members, with whom the guard compares a newcomer
    evidence: Evidence

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self)).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "State":
        try:
            found = json.loads(stored)
        except (ValueError, RecursionError):
            found = None
        match found:
            case {
                "revision": str(revision),
                "people": int(people),
                "pages": int(pages),
                "panel": list(panel),
                "evidence": {"newcomers": int(newcomers), "hits": int(hits), "odds": float(odds) | int(odds)},
            } if min(people, pages - 1, newcomers) >= 0 and max(people, pages) < 2**32 and len(panel) <= PANEL:
                return cls(revision, people, pages, list(map(str, panel)), Evidence(newcomers, hits, odds))
        raise BadFile("the gallery's state is malformed")


class Pages:
    """The templates as one transaction sees them."""

    def __init__(self, store: Store, rows: Rows, width: int) -> None:
        self._store, self._rows, self._width = store, rows, width
        self.state = State.from_bytes(required(rows, "state"))

    @staticmethod
    def start(rows: Rows, width: int) -> None:
        rows.put("state", "", State(secrets.token_hex(16), 0, 1, [], Evidence()).to_bytes())
        rows.put("page", "0", Templates.join([], width).to_bytes())

    def find(self, names: Sequence[str]) -> Templates:
        """The templates of those of `names` who are members, in that order."""
        near = self._read(np.unique(_page_of(self._hashes(names), self.state.pages)))
        rows = {name: row for row, name in enumerate(near.names)}
        return near[[rows[name] for name in names if name in rows]]

    def everyone(self) -> Templates:
        found = self._read(range(self.state.pages))
        if len(found.names) != self.state.people:
            raise BadFile(f"the gallery should hold {self.state.people} people, but its pages hold {len(found.names)}")
        return found

    def add(self, new: Templates, evidence: Evidence) -> None:
        people, old = self.state.people + len(new.names), self.state.pages
        pages = max(old, -(-people // max(4, PAGE_VALUES // self._width)))
        opened = np.arange(old, pages)
        hashes = self._hashes(new.names)
        # A new page takes its members from the page that its own number used to hash to.
        touched = np.unique(_page_of(np.concatenate([hashes, opened]), old))
        members = self._read(touched)
        if taken := sorted(set(members.names).intersection(new.names)):
            raise BadInput(f"{taken[0]!r} is already in the gallery; remove them first to replace their template")
        places = _page_of(np.concatenate([self._hashes(members.names), hashes]), pages)
        order, numbers = np.argsort(places, kind="stable"), np.concatenate([touched, opened])
        both = Templates.join([members, new], self._width)
        for number, rows in zip(numbers, np.split(order, places[order].searchsorted(numbers[1:])), strict=True):
            self._rows.put("page", str(number), both[rows].to_bytes())
        panel = (self.state.panel + new.names[-PANEL:])[-PANEL:]
        self.update(people=people, pages=pages, panel=panel, evidence=evidence)

    def remove(self, name: str) -> bool:
        """Take a member out, and say whether there was one."""
        (number,) = _page_of(self._hashes([name]), self.state.pages)
        page = self._read([number])
        if name not in page.names:
            return False
        kept = [row for row, other in enumerate(page.names) if other != name]
        self._rows.put("page", str(number), page[kept].to_bytes())
        self.update(people=self.state.people - 1, panel=[other for other in self.state.panel if other != name])
        return True

    def update(self, **changes: object) -> None:
        self.state = replace(self.state, revision=secrets.token_hex(16), **changes)  # type: ignore[arg-type]
        self._rows.put("state", "", self.state.to_bytes())

    def _read(self, numbers: Iterable[int]) -> Templates:
        pages = (Templates.from_bytes(required(self._rows, "page", str(number)), self._width) for number in numbers)
        return Templates.join(pages, self._width)

    def _hashes(self, names: Sequence[str]) -> np.ndarray:
        """Keyed, so that neither a page's size tells who is in it, nor can chosen names crowd one page."""
        digests = (hmac_sha256(self._store.key, name.encode())[:4] for name in names)
        return np.frombuffer(b"".join(digests), "<u4").astype(np.int64)


def required(rows: Rows, section: str, name: str = "") -> bytes:
    if (stored := rows.get(section, name)) is None:
        raise BadFile(f"a {section} is missing from the gallery; restore the file from a backup")
    return stored


def _page_of(hashes: np.ndarray, pages: int) -> np.ndarray:
    span = 1 << (pages - 1).bit_length()
    page = hashes % span
    return np.where(page < pages, page, page - span // 2)
