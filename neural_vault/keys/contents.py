"""A vault's rows as records, models and a ledger, which change together in one transaction."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from neural_vault.errors import BadFile, BadInput
from neural_vault.hashing import sha256
from neural_vault.keys.ledger import Ledger
from neural_vault.keys.record import Record
from neural_vault.keys.store import Rows

if TYPE_CHECKING:
    from neural_vault.scoring.model import Model


@dataclass(repr=False)
class Contents:
    rows: Rows
    loaded: dict[str, "Model"]  # by id; it outlives the transaction, so that each model is parsed once

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger.from_bytes(self.rows.get("ledger", "") or b"")

    def record(self, name: str) -> Record:
        if (stored := self.rows.get("record", name)) is None:
            raise BadInput(f"nobody named {name!r} is enrolled in this vault")
        record = Record.from_bytes(stored)
        if record.name != name:
            raise BadFile(f"the record of {name!r} belongs to another name")
        return record

    def records(self) -> Iterator[Record]:
        """Every record that is not damaged."""
        return map(Record.from_bytes, self.rows.values("record"))

    def require_free(self, name: str) -> None:
        if self.rows.has("record", name):
            raise BadInput(f"{name!r} is already enrolled; refresh keeps their keys, and revoke gives them up")

    def panel(self, model_id: str) -> list[Record]:
        """The records to try a newcomer on. A damaged one must not stop others from enrolling."""
        members = []
        for name in self.ledger.usage(model_id).panel:
            with suppress(BadInput):
                members.append(self.record(name))
        return members

    def model(self, model_id: str, stored: bytes | None = None) -> "Model":
        """A model from the vault's own copy, or from `stored` until it has one, exactly as a later process will."""
        from neural_vault.scoring.model import Model

        if model_id not in self.loaded:
            if (stored := self.rows.get("model", model_id) or stored) is None:
                raise BadFile("a model is missing from the vault; restore the file from a backup")
            self.loaded[model_id] = Model.from_bytes(stored)
        return self.loaded[model_id]

    def identify(self, model: "Model") -> str:
        """The id of a caller's model, by which `model` then finds it."""
        model_id = sha256(model.to_bytes()).hex()
        self.model(model_id, model.to_bytes())
        return model_id

    def add(self, record: Record) -> None:
        self.rows.put("record", record.name, record.to_bytes())
        self.ledger.add(record)

    def remove(self, name: str) -> None:
        model_id = None
        with suppress(BadFile):
            model_id = self.record(name).model_id.hex()
        self.rows.delete("record", name)
        self.ledger.remove(name, model_id)

    def save(self) -> None:
        """Write the ledger, and keep exactly the models that it needs. A model is personal data too."""
        for model_id in self.ledger.prune():
            self.rows.delete("model", model_id)
        for model_id in self.ledger.models:
            if not self.rows.has("model", model_id):
                self.rows.put("model", model_id, self.model(model_id).to_bytes())
        self.rows.put("ledger", "", self.ledger.to_bytes())
