"""Numbers that the format defines: the same from a seed on every machine and in every release."""

import math

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from neural_vault.hashing import sha256


def expand(seed: bytes, shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """The key stream of AES-256-CTR, from a zero counter and keyed with the seed's SHA-256, as an array."""
    stream = Cipher(algorithms.AES(sha256(seed)), modes.CTR(bytes(16))).encryptor()
    return np.frombuffer(stream.update(bytes(math.prod(shape) * np.dtype(dtype).itemsize)), dtype).reshape(shape)


def normals(seed: bytes, shape: tuple[int, ...]) -> np.ndarray:
    """Standard normal values, by the Box-Muller transform."""
    radius, angle = (expand(seed, (2, *shape), "<u4") + 0.5) / 2**32
    return np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
