"""An exact name for an embedding."""

import numpy as np
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import ArrayLike

from neural_vault.errors import BadInput

MAX_BITS = 255 * 256  # all that HKDF-SHA256 can give


def derive_key(embedding: ArrayLike, key_len_bits: int = 256) -> tuple[bytes, str]:
    """Hash an embedding, truncated to thousandths, into a key: as bytes and in hex.

    This is exact and so brittle: two readings at cosine 0.9999 already give unrelated keys. It names an embedding
    that you hold; `Vault` is what gets a key back from a new reading.
    """
    if not isinstance(key_len_bits, int | np.integer) or key_len_bits % 8 or not 0 < key_len_bits <= MAX_BITS:
        raise BadInput(f"key_len_bits must be a multiple of 8 from 8 to {MAX_BITS}, not {key_len_bits!r}")
    values = np.asarray(embedding)
    if values.dtype.kind not in "fiu" or not values.size or values.size not in values.shape:
        raise BadInput(f"an embedding is one vector of numbers, not an array of {values.dtype} of shape {values.shape}")
    scaled = np.trunc(values * (1000 if values.dtype.kind == "f" else 1000.0))  # floats keep their own precision
    if not np.all((scaled >= -(2**15)) & (scaled < 2**15)):
        raise BadInput("an embedding's values must be finite, and from -32.768 to 32.767 to fit 16 bits")
    material = scaled.astype("<i2").tobytes()
    key = HKDF(SHA256(), int(key_len_bits) // 8, None, b"neural-vault-few-shot-v1").derive(material)
    return key, key.hex()
