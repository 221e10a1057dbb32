"""One person's record: a root locked to a prototype. Nothing here touches a file, so evaluations can use it too.

record, root = make(model, prototype, fmr)
match = try_probe(record, model, probe)     # None unless the sketch decodes
key = key_for(match.root) if match and match.accepted else None
"""

import dataclasses
import math
import secrets
import struct
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cryptography.hazmat.primitives.constant_time import bytes_eq
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from neural_vault.errors import BadFile
from neural_vault.hashing import hmac_sha256, sha256
from neural_vault.keys.passphrase import DEFAULT_COST, NO_PASSPHRASE, Cost, stretch
from neural_vault.keys.root import expand

if TYPE_CHECKING:  # NumPy and the sketch are imported on first use, so that listing a vault is quick
    import numpy as np

    from neural_vault.scoring.model import Model
    from neural_vault.scoring.prototypes import Prototype

MIN_FMR, MAX_FMR = 1e-9, 1e-2
MAX_RECORD_BYTES = 2**20
_FIXED = struct.Struct(">32s32s32s32s32sddIBBH")  # the fields of Record up to the length of its name
_LOCK_BYTES = 64  # check and padded_root, which are derived from all that follows them


@dataclass(frozen=True, repr=False)
class Record:
    """All that a vault keeps of a person. It holds no prototype, message, root or key."""

    check: bytes  # recognises the right message
    padded_root: bytes
    root_check: bytes  # recognises the root, and so a recovery code
    salt: bytes
    model_id: bytes  # SHA-256 of the model's stored bytes
    fmr: float
    count: float  # effective number of samples behind the prototype
    cost: Cost
    name: str
    sketch: bytes

    @property
    def has_passphrase(self) -> bool:
        return self.cost != NO_PASSPHRASE

    def holds(self, root: bytes) -> bool:
        return bytes_eq(_root_check(root, self.salt), self.root_check)

    def to_bytes(self) -> bytes:
        name = self.name.encode()
        digests = self.check, self.padded_root, self.root_check, self.salt, self.model_id
        return _FIXED.pack(*digests, self.fmr, self.count, *self.cost, len(name)) + name + self.sketch

    @classmethod
    def from_bytes(cls, data: bytes) -> "Record":
        if not _FIXED.size < len(data) <= MAX_RECORD_BYTES:
            raise BadFile(f"a record cannot be {len(data)} bytes long")
        check, padded_root, root_check, salt, model_id, fmr, count, *numbers, length = _FIXED.unpack_from(data)
        cost, end = Cost(*numbers), _FIXED.size + length
        if cost != NO_PASSPHRASE and not cost.within_caps:
            raise BadFile("a record asks for a passphrase cost outside the format's limits")
        if not (MIN_FMR <= fmr <= MAX_FMR and 0 < count < 2**32 and end < len(data)):
            raise BadFile("a record's fmr, sample count or name length is out of range")
        try:
            name = data[_FIXED.size : end].decode()
        except UnicodeDecodeError:
            raise BadFile("a record's name is not UTF-8") from None
        return cls(check, padded_root, root_check, salt, model_id, fmr, count, cost, name, data[end:])


@dataclass(frozen=True)
class Match:
    """What a probe that decodes gives. Only an accepted match may release a key."""

    root: bytes = field(repr=False)
    vector: "np.ndarray" = field(repr=False)  # the enrolled prototype
    cosine: float
    score: float  # -log10(FMR)
    accepted: bool


def make(
    model: "Model",
    prototype: "Prototype",
    fmr: float,
    *,
    name: str = "",
    model_id: bytes = bytes(32),
    store_key: bytes = bytes(32),
    passphrase: str | None = None,
    root: bytes | None = None,
) -> tuple[Record, bytes]:
    """A record, and the root that it locks: a new random one unless given."""
    from neural_vault.keys.sketch import enroll

    root, salt = root or secrets.token_bytes(32), secrets.token_bytes(32)
    cost = NO_PASSPHRASE if passphrase is None else DEFAULT_COST
    stretched, mask = _passphrase_keys(passphrase, salt, cost)
    sketch, message = enroll(model, prototype, fmr, mask)
    count = float(prototype.count)
    record = Record(bytes(32), bytes(32), _root_check(root, salt), salt, model_id, fmr, count, cost, name, sketch)
    check_key, pad_key = _message_keys(record, store_key, stretched)
    check, pad = hmac_sha256(check_key, message), hmac_sha256(pad_key, message)
    return dataclasses.replace(record, check=check, padded_root=_xor(root, pad)), root


def try_probe(
    record: Record, model: "Model", probe: "Prototype", *, store_key: bytes = bytes(32), passphrase: str | None = None
) -> Match | None:
    """Decode the record's sketch with a probe and score the prototype that comes out. None if it does not decode."""
    from neural_vault.keys.sketch import Sketch

    if record.has_passphrase != (passphrase is not None):
        return None
    stretched, mask = _passphrase_keys(passphrase, record.salt, record.cost)
    sketch = Sketch.from_bytes(record.sketch, model, mask)
    check_key, pad_key = _message_keys(record, store_key, stretched)
    for message in sketch.candidates(probe.vector):
        if bytes_eq(hmac_sha256(check_key, message), record.check):
            root = _xor(record.padded_root, hmac_sha256(pad_key, message))
            if not record.holds(root):
                raise BadFile("a record is damaged: its root fails its own check")
            vector = sketch.prototype(message)
            cosine = float(vector @ probe.vector)
            score = float(model.calibration.score(cosine, record.count, probe.count))
            return Match(root, vector, cosine, score, score >= -math.log10(record.fmr))
    return None


def _passphrase_keys(passphrase: str | None, salt: bytes, cost: Cost) -> tuple[bytes, bytes | None]:
    """The passphrase's hash, and the mask that it puts on the sketch."""
    if passphrase is None:
        return b"", None
    stretched = stretch(passphrase, salt, cost)
    return stretched, HKDF(SHA256(), 32, salt, b"neural-vault mask v1").derive(stretched)


def _message_keys(record: Record, store_key: bytes, stretched: bytes) -> tuple[bytes, bytes]:
    """The HMAC keys that turn a message into the check and the pad."""
    context = sha256(record.to_bytes()[_LOCK_BYTES:])
    keys = HKDF(SHA256(), 64, record.salt, b"neural-vault record v1 " + context).derive(store_key + stretched)
    return keys[:32], keys[32:]


def _root_check(root: bytes, salt: bytes) -> bytes:
    return expand(root, b"check " + salt)


def _xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))
