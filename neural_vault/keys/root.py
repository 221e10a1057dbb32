"""A person's random 256-bit root: the keys that come from it, and its written form, the recovery code."""

import base64
import re

from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand

from neural_vault.errors import BadInput
from neural_vault.hashing import sha256
from neural_vault.keys.store import checked_name

DEFAULT_PURPOSE = "default"
_PREFIX = "NVRC1"


def expand(root: bytes, label: bytes) -> bytes:
    return HKDFExpand(SHA256(), 32, b"neural-vault root v1 " + label).derive(root)


def key_for(root: bytes, purpose: str = DEFAULT_PURPOSE) -> bytes:
    """The key for one purpose. It tells nothing of the root, or of the key for any other purpose."""
    return expand(root, b"key " + checked_name(purpose, "purpose").encode())


def to_recovery_code(root: bytes) -> str:
    """Text to keep on paper. Its checksum tells a slip of the pen from another person's code."""
    letters = base64.b32encode(root + sha256(root)[:3]).decode()
    return "-".join([_PREFIX, *re.findall(".{7}", letters)])


def from_recovery_code(code: str) -> bytes:
    """The root in a code, whatever its letter case, spaces and hyphens."""
    found = isinstance(code, str) and re.fullmatch(_PREFIX + "([A-Z2-7]{56})", re.sub(r"[\s-]", "", code).upper())
    if not found:
        raise BadInput(f"a recovery code is {_PREFIX} and then 8 groups of 7 letters and digits from 2 to 7")
    root = base64.b32decode(found[1])[:32]
    if to_recovery_code(root).replace("-", "") != found[0]:
        raise BadInput("the recovery code has a typing error")
    return root
