"""The secure sketch: rotations that carry a prototype onto the codeword of a random message.

A new reading of the same person lands near that codeword, and decodes to the message. To someone who holds only the
sketch, all codewords are equally good guesses, as far as whitening spreads people evenly.
"""

import math
import secrets
import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from neural_vault.embedding.vectors import unit
from neural_vault.errors import BadFile, BadSample
from neural_vault.keys.expand import expand, normals
from neural_vault.keys.rotations import random_rotations, rotations_onto
from neural_vault.keys.sizing import choose_size, shape_code
from neural_vault.keys.tree_code import MAX_DIGIT_BITS, MAX_DIGITS, TreeCode
from neural_vault.scoring.population import Population

if TYPE_CHECKING:
    from neural_vault.scoring.model import Model
    from neural_vault.scoring.prototypes import Prototype

CANDIDATES = 512  # messages that one reading may try
# A probe is whitened only a little, as the power of each variance. Full whitening (0.5) would amplify its noise.
PROBE_WHITENING = 0.125
MIN_KEPT = 0.95  # cosine between a prototype and its part in the population's span

_HEADER = struct.Struct("<16sHB")  # salt, dither in 256ths, number of digits
_DIGIT = struct.Struct("<BH")  # bits, chunk
_ONE = 32767  # a rotation's entries are stored as multiples of 1 / _ONE
_MAX_ENTRIES = 460_000  # of all rotations together, at two bytes each


def enroll(model: "Model", prototype: "Prototype", fmr: float, mask: bytes | None) -> tuple[bytes, bytes]:
    """A new sketch of the prototype, and the random message that it hides."""
    population = model.population
    if unit(population.colour(population.whiten(prototype.vector))) @ prototype.vector < MIN_KEPT:
        raise BadSample(
            "the samples vary in ways that nobody did in training, and a sketch cannot hold that; "
            "train the model on people recorded like this"
        )
    bits, dither = choose_size(model.calibration, float(prototype.count), fmr, population.effective_dimension)
    code = shape_code(bits, math.prod(_blocks(population.rank)))
    return _enroll(population, prototype.vector, code, round(256 * dither), mask, secrets.token_bytes(32))


def _enroll(
    population: Population, vector: np.ndarray, code: TreeCode, dither: int, mask: bytes | None, seed: bytes
) -> tuple[bytes, bytes]:
    """`enroll`, with all its randomness drawn from `seed`."""
    blocks, size = _blocks(population.rank)
    salt = expand(b"salt" + seed, (16,), "u1").tobytes()
    digits = expand(b"message" + seed, (len(code.bits),), "<u2") % 2 ** np.array(code.bits)
    message = digits.astype("<u2").tobytes()

    secret = _secret(salt, message, mask)
    whitened = population.whiten(vector) + _dither(secret, dither, population.rank)
    # Padding with zeros would let an attacker rule out every codeword that does not turn back to zeros there.
    padding = normals(b"padding" + seed, (blocks * size - population.rank,)) * math.hypot(1, dither / 256)
    sources = _deal(np.concatenate([whitened, padding]), blocks)
    rotations = rotations_onto(sources, _deal(code.codewords(digits[None])[0], blocks), b"rotations" + seed)
    if mask:
        rotations = rotations @ _mask_rotations(salt, mask, blocks, size)
    lengths = np.linalg.norm(sources, axis=1) / math.sqrt(size)
    steps = np.rint(4096 * (np.log2(lengths.clip(2**-8, 2**7.99)) + 8)).astype("<u2")

    parts = [_HEADER.pack(salt, dither, len(code.bits)), *map(_DIGIT.pack, code.bits, code.chunks)]
    parts.append((steps ^ _length_pad(secret, blocks)).astype("<u2").tobytes())
    parts.append(np.rint(rotations * _ONE).astype("<i2").tobytes())
    return b"".join(parts), message


@dataclass(frozen=True, repr=False)
class Sketch:
    """A parsed sketch, with the mask taken off. Under a wrong mask it behaves as a stranger's sketch does."""

    population: Population
    code: TreeCode
    rotations: np.ndarray  # (blocks, size, size)
    hidden_lengths: np.ndarray  # (blocks,), under a pad that only the message gives
    salt: bytes
    dither: int
    mask: bytes | None

    @classmethod
    def from_bytes(cls, sketch: bytes, model: "Model", mask: bytes | None) -> "Sketch":
        blocks, size = _blocks(model.population.rank)
        if len(sketch) < _HEADER.size:
            raise BadFile("the sketch is cut short")
        salt, dither, digits = _HEADER.unpack_from(sketch)
        start = _HEADER.size + digits * _DIGIT.size
        if not 1 <= digits <= MAX_DIGITS or len(sketch) != start + 2 * blocks * (1 + size**2):
            raise BadFile("the sketch's size does not fit its model")
        bits, chunks = zip(*_DIGIT.iter_unpack(sketch[_HEADER.size : start]), strict=True)
        if max(bits) > MAX_DIGIT_BITS or sum(chunks) != blocks * size:
            raise BadFile("the sketch's code does not fit its model")
        lengths = np.frombuffer(sketch, "<u2", blocks, start)
        rotations = np.frombuffer(sketch, "<i2", offset=start + 2 * blocks).reshape(blocks, size, size)
        rotations = rotations / np.float32(_ONE)
        if mask:
            rotations = rotations @ _mask_rotations(salt, mask, blocks, size).swapaxes(1, 2).astype(np.float32)
        return cls(model.population, TreeCode(bits, chunks), rotations, lengths, salt, dither, mask)

    def candidates(self, probe: np.ndarray) -> list[bytes]:
        """The messages that this embedding most probably stands for, best first."""
        received = self.rotate(self.population.whiten(probe, PROBE_WHITENING))
        return [digits.tobytes() for digits in self.code.decode(received, CANDIDATES).astype("<u2")]

    def prototype(self, message: bytes) -> np.ndarray:
        """The enrolled unit vector, if this is the right message."""
        secret = _secret(self.salt, message, self.mask)
        steps = self.hidden_lengths ^ _length_pad(secret, len(self.rotations))
        lengths = np.exp2(steps / 4096 - 8).astype(np.float32)
        direction = self.guesses(np.frombuffer(message, "<u2")[None])[0]
        whitened = direction * np.resize(lengths, len(direction)) - _dither(secret, self.dither, len(direction))
        return unit(self.population.colour(whitened))

    def rotate(self, whitened: np.ndarray) -> np.ndarray:
        """From whitened coordinates to those of the codewords."""
        blocks, size, _ = self.rotations.shape
        padded = np.zeros(blocks * size, np.float32)
        padded[: len(whitened)] = whitened
        return (self.rotations @ _deal(padded, blocks)[..., None])[..., 0].T.ravel()

    def guesses(self, messages: np.ndarray) -> np.ndarray:
        """(n, digits) to the dithered, whitened prototypes (n, rank) that they stand for, with even blocks."""
        blocks, size, _ = self.rotations.shape
        targets = self.code.codewords(messages).reshape(-1, size, blocks).transpose(2, 0, 1)
        targets = targets / np.sqrt(np.square(targets).mean(axis=2, keepdims=True))
        return (targets @ self.rotations).transpose(1, 2, 0).reshape(len(messages), -1)[:, : self.population.rank]


def _blocks(rank: int) -> tuple[int, int]:
    """The number and size of the blocks. One rotation of everything would outgrow a megabyte at great widths."""
    largest = rank if rank <= 128 else min(32, _MAX_ENTRIES // rank)
    blocks = -(-rank // largest)
    return blocks, -(-rank // blocks)


def _deal(vector: np.ndarray, blocks: int) -> np.ndarray:
    """Deal coordinates to blocks in turn, so that each gets its share of strong and weak ones: (blocks, size)."""
    return vector.reshape(-1, blocks).T


def _mask_rotations(salt: bytes, mask: bytes, blocks: int, size: int) -> np.ndarray:
    return random_rotations(b"neural-vault mask" + salt + mask, blocks, size)


def _secret(salt: bytes, message: bytes, mask: bytes | None) -> bytes:
    """The mask is mixed in, or plausible lengths would confirm a message without the passphrase."""
    return salt + message + (mask or b"")


def _length_pad(secret: bytes, blocks: int) -> np.ndarray:
    return expand(b"neural-vault lengths" + secret, (blocks,), "<u2")


def _dither(secret: bytes, level: int, rank: int) -> np.ndarray:
    """Noise that hides the prototype from a search, and that the right message takes off again."""
    return (level / 256 * normals(b"neural-vault dither" + secret, (rank,))).astype(np.float32)
