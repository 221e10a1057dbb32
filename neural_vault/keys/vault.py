"""The vault: enrol a person, and get their keys back from a new reading."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from neural_vault.errors import BadInput, BadSample, NoMatch
from neural_vault.files import StrPath
from neural_vault.keys.admission import matches_members, require_recovery, require_same_person
from neural_vault.keys.contents import Contents
from neural_vault.keys.ledger import Ledger
from neural_vault.keys.record import Match, Record, make, try_probe
from neural_vault.keys.root import DEFAULT_PURPOSE, from_recovery_code, key_for, to_recovery_code
from neural_vault.keys.store import Store, checked_name
from neural_vault.progress import log

if TYPE_CHECKING:
    from neural_vault.data.dataset import Samples
    from neural_vault.scoring.model import Model
    from neural_vault.scoring.prototypes import Prototype

DEFAULT_FMR, DEFAULT_MIN_RECOVERY = 1e-4, 0.5


class Member(NamedTuple):
    name: str
    samples: float  # effective number behind the enrolment
    passphrase: bool
    model: str  # SHA-256 of the model's file


class Vault:
    """A file of sealed records and their models. It needs no closing, and threads and processes may share it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, Model] = {}

    def __repr__(self) -> str:
        return f"Vault({str(self._store.path)!r})"

    @classmethod
    def create(
        cls,
        path: StrPath,
        model: "Model",
        secret: bytes | None = None,
        fmr: float = DEFAULT_FMR,
        min_recovery: float = DEFAULT_MIN_RECOVERY,
    ) -> "Vault":
        """A new vault that accepts a share `fmr` of impostors. `secret` is 32 bytes, or None for the user's file.

        It refuses any model with which held-out people get their key back less often than `min_recovery`.
        """
        with cls.creating(path, model, secret, fmr, min_recovery) as vault:
            return vault

    @classmethod
    @contextmanager
    def creating(
        cls, path: StrPath, model: "Model", secret: bytes | None, fmr: float, min_recovery: float
    ) -> Iterator["Vault"]:
        """As `create`, but the file appears only if the block finishes."""
        require_recovery(model, fmr, min_recovery)
        with Store.creating(path, "vault", secret) as store:
            vault = cls(store)
            with vault._writing() as contents:
                contents.ledger = Ledger(float(fmr), float(min_recovery), contents.identify(model), {})
            yield vault

    @classmethod
    def open(cls, path: StrPath, secret: bytes | None = None) -> "Vault":
        return cls(Store.open(path, "vault", secret))

    def model(self, name: str | None = None) -> "Model":
        """The model of a person's record or, with no name, the one that new enrolments use."""
        with self._reading() as contents:
            record = None if name is None else contents.record(checked_name(name))
            return contents.model(record.model_id.hex() if record else contents.ledger.current)

    def settings(self) -> dict[str, float]:
        """`fmr` and `min_recovery`, as they were fixed at creation."""
        with self._reading() as contents:
            return {"fmr": contents.ledger.fmr, "min_recovery": contents.ledger.min_recovery}

    def members(self) -> list[Member]:
        """Everyone enrolled, by name."""
        with self._reading() as contents:
            return sorted(Member(r.name, r.count, r.has_passphrase, r.model_id.hex()) for r in contents.records())

    def has_passphrase(self, name: str) -> bool:
        with self._reading() as contents:
            return contents.record(checked_name(name)).has_passphrase

    def enroll(
        self,
        name: str,
        samples: "Samples",
        *,
        passphrase: str | None = None,
        purpose: str = DEFAULT_PURPOSE,
        model: "Model | None" = None,
    ) -> bytes:
        """Enrol a new name, and return their key once the record is on the disk.

        A `model` given here also serves later enrolments. Earlier records keep theirs.
        """
        name, purpose = checked_name(name), checked_name(purpose, "purpose")
        with self._reading() as contents:
            contents.require_free(name)
            model_id = self._admit(contents, model) if model else contents.ledger.current
            prototype_of = contents.model(model_id).enrollment
        root = self._write(name, prototype_of(samples), model_id, passphrase, adopt=model is not None)
        return key_for(root, purpose)

    def key(
        self, name: str, samples: "Samples", *, passphrase: str | None = None, purpose: str = DEFAULT_PURPOSE
    ) -> bytes:
        """The 32 bytes that `enroll` gave for this purpose, or NoMatch. It is never another key."""
        purpose = checked_name(purpose, "purpose")
        return key_for(self._unlock(self._record(name), samples, passphrase).root, purpose)

    def recovery_code(self, name: str, samples: "Samples", *, passphrase: str | None = None) -> str:
        """Text that authorises `refresh` with no reading or passphrase. It is worth all of the person's keys."""
        return to_recovery_code(self._unlock(self._record(name), samples, passphrase).root)

    def refresh(
        self,
        name: str,
        samples: "Samples | None" = None,
        *,
        probe: "Samples | None" = None,
        passphrase: str | None = None,
        recovery_code: str | None = None,
        new_passphrase: str | None = None,
        remove_passphrase: bool = False,
        model: "Model | None" = None,
        purpose: str = DEFAULT_PURPOSE,
    ) -> bytes:
        """Give a record new `samples`, a new passphrase or a new `model`, and return the key, which does not change.

        It is authorised by `recovery_code`, or else by `passphrase` and a matching reading: `probe` if given, or else
        the samples themselves. With a probe and no samples, the enrolled prototype is kept.
        """
        from neural_vault.scoring.prototypes import Prototype

        old, purpose = self._record(name), checked_name(purpose, "purpose")
        if remove_passphrase and new_passphrase is not None:
            raise BadInput("either give a new passphrase or remove it, not both")
        if samples is None and (probe is None or model is not None):
            raise BadInput("refresh needs new samples, unless a probe is given and only the passphrase changes")
        with self._reading() as contents:
            model_id = self._admit(contents, model) if model else old.model_id.hex()

        if recovery_code is None:
            match = self._unlock(old, samples if probe is None else probe, passphrase)  # type: ignore[arg-type]
            root = match.root
        elif probe is not None or passphrase is not None:
            raise BadInput("a recovery code takes the place of the probe and the current passphrase; give it alone")
        elif not old.holds(root := from_recovery_code(recovery_code)):
            raise NoMatch(f"no match: that is not the recovery code of {old.name!r}")
        elif old.has_passphrase and new_passphrase is None and not remove_passphrase:
            raise BadInput(f"{old.name!r} has a passphrase; with a recovery code, give a new one or ask to remove it")

        if new_passphrase is None and not remove_passphrase:
            new_passphrase = passphrase
        new = Prototype(match.vector, old.count) if samples is None else self._loaded[model_id].enrollment(samples)
        old_model = self._loaded[old.model_id.hex()]
        if samples is not None and probe is not None and old_model.layout == self._loaded[model_id].layout:
            require_same_person(old_model, Prototype(match.vector, old.count), old_model.prototype(samples))
        self._write(old.name, new, model_id, new_passphrase, adopt=model is not None, old=old, root=root)
        if new.count < old.count:
            log.warning("The record now rests on fewer samples: %.3g, where it had %.3g.", new.count, old.count)
        return key_for(root, purpose)

    def revoke(self, name: str) -> None:
        """Erase a record from the file's bytes. Enrolling the person again gives unrelated keys."""
        with self._writing() as contents:
            contents.remove(checked_name(name))

    @contextmanager
    def _reading(self) -> Iterator[Contents]:
        with self._store.reading() as rows:
            yield Contents(rows, self._loaded)

    @contextmanager
    def _writing(self) -> Iterator[Contents]:
        with self._store.writing() as rows:
            yield (contents := Contents(rows, self._loaded))
            contents.save()

    def _record(self, name: str) -> Record:
        """A record, with its model loaded while no other process can take that away."""
        with self._reading() as contents:
            record = contents.record(checked_name(name))
            contents.model(record.model_id.hex())
        return record

    def _admit(self, contents: Contents, model: "Model") -> str:
        if (model_id := contents.identify(model)) != contents.ledger.current:
            require_recovery(model, contents.ledger.fmr, contents.ledger.min_recovery)
        return model_id

    def _unlock(self, record: Record, samples: "Samples", passphrase: str | None) -> Match:
        model = self._loaded[record.model_id.hex()]
        probe = model.prototype(samples)
        if record.has_passphrase != (passphrase is not None):
            raise NoMatch(f"no match: {record.name!r} was enrolled with{'out' * (passphrase is not None)} a passphrase")
        match = try_probe(record, model, probe, store_key=self._store.key, passphrase=passphrase)
        if match is None or not match.accepted:
            tried = "the reading or the passphrase" if record.has_passphrase else "the reading"
            raise NoMatch(f"no match: {tried} is not that of {record.name!r}")
        return match

    def _write(
        self,
        name: str,
        prototype: "Prototype",
        model_id: str,
        passphrase: str | None,
        *,
        adopt: bool,
        old: Record | None = None,
        root: bytes | None = None,
    ) -> bytes:
        """Store a record, in place of `old` if given, and return its root. The slow work is done before locking."""
        model, key = self._loaded[model_id], self._store.key
        with self._reading() as contents:
            fmr, members = contents.ledger.fmr, []
            if newcomer := old is None or old.model_id.hex() != model_id:
                contents.ledger.usage(model_id).evidence.require()
                members = contents.panel(model_id)
        hit = matches_members(members, model, prototype, key)
        binding = bytes.fromhex(model_id)
        record, root = make(
            model, prototype, fmr, name=name, model_id=binding, store_key=key, passphrase=passphrase, root=root
        )
        trial = try_probe(Record.from_bytes(record.to_bytes()), model, prototype, store_key=key, passphrase=passphrase)
        if trial is None or not trial.accepted:
            raise BadSample(f"these samples would not give back their own key at fmr {fmr:g}; record them again")

        with self._writing() as contents:
            usage, previous = contents.ledger.usage(model_id), contents.ledger.current
            if old is None:
                contents.require_free(name)
            elif contents.record(name) != old:
                raise BadInput(f"another process changed the record of {name!r} meanwhile; try again")
            if members:
                usage.evidence = usage.evidence.after(hit)
            if not (refused := newcomer and usage.evidence.alarmed):
                if old is not None:
                    contents.remove(name)
                contents.add(record)
                contents.ledger.current = model_id if adopt else previous
        if refused:
            usage.evidence.require()
        if adopt and model_id != previous:
            log.info("New enrolments now use the model given here. Other records keep theirs until refreshed with it.")
        return root
