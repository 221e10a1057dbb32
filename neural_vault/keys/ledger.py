"""A vault's settings, and what it must know of each model without reading every record."""

import dataclasses
import json
from dataclasses import dataclass, field

from neural_vault.errors import BadFile
from neural_vault.keys.guard import PANEL, Evidence
from neural_vault.keys.record import MAX_FMR, MIN_FMR, Record
from neural_vault.keys.store import checked_name


@dataclass
class Usage:
    """The use made of one model."""

    records: int = 0
    panel: list[str] = field(default_factory=list)  # the latest members with no passphrase, to try newcomers on
    evidence: Evidence = field(default_factory=Evidence)


@dataclass
class Ledger:
    fmr: float
    min_recovery: float
    current: str  # id, in hex, of the model for new enrolments
    models: dict[str, Usage]

    def usage(self, model_id: str) -> Usage:
        return self.models.setdefault(model_id, Usage())

    def add(self, record: Record) -> None:
        usage = self.usage(record.model_id.hex())
        usage.records += 1
        if not record.has_passphrase:
            usage.panel = [*usage.panel, record.name][-PANEL:]

    def remove(self, name: str, model_id: str | None) -> None:
        """Forget a record. If it was too damaged to name its model, that model stays for good."""
        for usage in self.models.values():
            usage.panel = [member for member in usage.panel if member != name]
        if model_id is not None:
            self.usage(model_id).records -= 1

    def prune(self) -> list[str]:
        """Forget what was seen of models that have no record left, and name those that need not be kept."""
        unused = [model_id for model_id, usage in self.models.items() if usage.records == 0]
        for model_id in unused:
            del self.models[model_id]
        self.usage(self.current)
        return [model_id for model_id in unused if model_id != self.current]

    def to_bytes(self) -> bytes:
        return json.dumps(dataclasses.asdict(self)).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Ledger":
        try:
            match json.loads(data):
                case {"fmr": float(fmr), "min_recovery": float(least), "current": str(current), "models": dict(models)}:
                    if MIN_FMR <= fmr <= MAX_FMR and 0 <= least <= 1 and current in models:
                        return cls(fmr, least, current, {_id(key): _usage(value) for key, value in models.items()})
        except (ValueError, RecursionError):
            pass
        raise BadFile("the vault's ledger is missing or malformed; restore the file from a backup")


def _id(text: str) -> str:
    if len(text) != 64 or bytes.fromhex(text).hex() != text:
        raise ValueError
    return text


def _usage(value: object) -> Usage:
    match value:
        case {
            "records": int(records),
            "panel": list(panel),
            "evidence": {"newcomers": int(newcomers), "hits": int(hits), "odds": float(odds)},
        } if len(panel) <= PANEL and 0 <= hits <= newcomers and odds >= 0:
            return Usage(records, [checked_name(name) for name in panel], Evidence(newcomers, hits, odds))
    raise ValueError
