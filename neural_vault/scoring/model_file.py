"""The model file: a magic string, a version, a SHA-256 digest, then safetensors. Nothing in it is executed."""

import dataclasses
import json
import types
import typing
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from neural_vault.errors import BadFile
from neural_vault.hashing import sha256

T = TypeVar("T")

MAGIC, VERSION = b"NVMODEL", 1
MAX_BYTES = 2**30
_HEADER = len(MAGIC) + 1 + 32


def encode(root: Any) -> bytes:
    """Serialise nested dataclasses. Arrays become tensors named by their path; the rest is the JSON tensor `fields`."""
    tensors: dict[str, np.ndarray] = {}

    def describe(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            tensors[path] = np.ascontiguousarray(value)
            return path
        if dataclasses.is_dataclass(value):
            value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        if isinstance(value, dict):
            return {name: describe(part, f"{path}.{name}".lstrip(".")) for name, part in value.items()}
        return value

    tensors["fields"] = np.frombuffer(json.dumps(describe(root, "")).encode(), np.uint8)
    payload = safetensors.numpy.save(tensors)
    return MAGIC + bytes([VERSION]) + sha256(payload) + payload


def decode(stored: bytes, root: type[T]) -> T:
    if not stored.startswith(MAGIC) or len(stored) < _HEADER:
        raise BadFile("this is not a Neural Vault model (pickled models are never opened)")
    if stored[len(MAGIC)] != VERSION:
        raise BadFile(f"the model has format version {stored[len(MAGIC)]}; this release reads version {VERSION}")
    if sha256(payload := stored[_HEADER:]) != stored[_HEADER - 32 : _HEADER]:
        raise BadFile("the model is damaged: its digest does not match its contents")

    def build(value: Any, hint: Any) -> Any:
        if isinstance(hint, types.UnionType):
            return None if value is None else build(value, typing.get_args(hint)[0])
        if hint is np.ndarray:
            return tensors[value]
        if typing.get_origin(hint) is dict:
            return {name: build(part, typing.get_args(hint)[1]) for name, part in value.items()}
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            hints = typing.get_type_hints(hint)
            return hint(**{name: build(part, hints[name]) for name, part in value.items()})
        return tuple(value) if isinstance(value, list) else value

    try:
        tensors = safetensors.numpy.load(payload)
        return build(json.loads(tensors["fields"].tobytes()), root)
    except (safetensors.SafetensorError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise BadFile(f"the model is malformed: {error}") from error
