"""Stretching a passphrase with Argon2id."""

import unicodedata
from typing import NamedTuple

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from neural_vault.errors import BadInput

MAX_PASSPHRASE = 1024  # characters


class Cost(NamedTuple):
    """Argon2id's parameters, which each record carries."""

    memory: int  # KiB
    passes: int
    lanes: int

    @property
    def within_caps(self) -> bool:
        return 1 <= self.lanes <= 16 and 1 <= self.passes <= 16 and 8 * self.lanes <= self.memory <= 2**20


NO_PASSPHRASE = Cost(0, 0, 0)
DEFAULT_COST = Cost(2**16, 3, 4)  # the second recommended setting of RFC 9106


def stretch(passphrase: str, salt: bytes, cost: Cost) -> bytes:
    """The 32-byte hash of a passphrase, the same whichever way its accents were typed."""
    if not isinstance(passphrase, str) or not 0 < len(passphrase) <= MAX_PASSPHRASE:
        raise BadInput(f"a passphrase must be text of 1 to {MAX_PASSPHRASE} characters")
    try:
        argon2 = Argon2id(salt=salt, length=32, iterations=cost.passes, lanes=cost.lanes, memory_cost=cost.memory)
        return argon2.derive(unicodedata.normalize("NFC", passphrase).encode(errors="surrogatepass"))
    except UnsupportedAlgorithm as error:
        raise BadInput(
            "passphrases need Argon2id, which this build of `cryptography` lacks; install its wheel from PyPI"
        ) from error
