"""Sketches written once. If one of these fails, records in users' vaults no longer open."""

import hashlib
import json
import math
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

import neural_vault as nv
from neural_vault.keys.sketch import Sketch
from neural_vault.scoring.population import Population

VECTORS = json.loads((Path(__file__).parents[2] / "frozen" / "sketch" / "vectors.json").read_text())
good = pytest.mark.parametrize("case", VECTORS["good"], ids=lambda case: case["name"])


def model_of(case):
    *arrays, floor = case["population"].values()
    return SimpleNamespace(population=Population(*(np.array(each, np.float32) for each in arrays), floor))


def parts(case):
    return [bytes.fromhex(case[name] or "") for name in ("sketch", "message", "mask")]


@good
def test_a_frozen_sketch_decodes_and_gives_its_prototype(case):
    stored, message, mask = parts(case)
    sketch = Sketch.from_bytes(stored, model_of(case), mask or None)
    assert message in sketch.candidates(np.array(case["probe"]))
    assert sketch.prototype(message) == pytest.approx(case["prototype"], abs=1e-3)


@pytest.mark.parametrize("name", VECTORS["malformed_for_the_first_population"])
def test_a_malformed_sketch_is_refused(name):
    stored = bytes.fromhex(VECTORS["malformed_for_the_first_population"][name])
    with pytest.raises(nv.BadFile, match="sketch"):
        Sketch.from_bytes(stored, model_of(VECTORS["good"][0]), None)


def stream(seed, count):
    return Cipher(algorithms.AES(hashlib.sha256(seed).digest()), modes.CTR(bytes(16))).encryptor().update(bytes(count))


def normals(seed, count):
    w = [(each + 0.5) / 2**32 for each in struct.unpack(f"<{2 * count}I", stream(seed, 8 * count))]
    return np.array([math.sqrt(-2 * math.log(w[i])) * math.cos(2 * math.pi * w[count + i]) for i in range(count)])


def mean_square_one(values):
    return values / math.sqrt(np.mean(values**2))


def codeword(digits, chunks):
    flips = [stream(b"neural-vault flips %d" % s, 1024 * 512)[512 * digit :] for s, digit in enumerate(digits)]
    for s, (digit, chunk) in enumerate(zip(digits, chunks, strict=True)):
        row = np.array([*stream(b"neural-vault values %d" % s, 1024 * 128)[128 * digit :][: min(chunk, 128)]]) - 127.5
        for i in (place % 128 for place in range(chunk)):
            yield mean_square_one(row)[i] * (-1) ** sum(flips[t][16 * s + i // 8] >> (7 - i % 8) & 1 for t in range(s))


def gram_schmidt(matrix):
    done = []
    for column in matrix.T:
        rest = column - sum((column @ each) * each for each in done)
        done.append(rest / np.linalg.norm(rest))
    return np.array(done).T


@good
def test_a_reader_that_follows_the_written_format_gets_the_prototype(case):
    stored, message, mask = parts(case)
    mean, axes, variances, floor = map(np.array, case["population"].values())
    rank = len(mean) if floor else len(axes)
    blocks = math.ceil(rank / (rank if rank <= 128 else min(32, 460000 // rank)))
    size = math.ceil(rank / blocks)
    salt, dither, count = struct.unpack_from("<16sHB", stored)
    fields = struct.unpack("<" + "BH" * count + f"{blocks}H{blocks * size * size}h", stored[19:])
    chunks, hidden, entries = fields[1 : 2 * count : 2], fields[2 * count :][:blocks], fields[2 * count + blocks :]

    secret, shape = salt + message + mask, (blocks, size, size)
    pad = struct.unpack(f"<{blocks}H", stream(b"neural-vault lengths" + secret, 2 * blocks))
    drawn = normals(b"neural-vault mask" + salt + mask, blocks * size * size).reshape(shape)
    target, whitened = np.array([*codeword(struct.unpack(f"<{count}H", message), chunks)]), np.empty(blocks * size)
    for j, matrix in enumerate(np.reshape(entries, shape) / 32767):
        rotation = matrix @ gram_schmidt(drawn[j]).T if mask else matrix
        whitened[j::blocks] = 2 ** ((hidden[j] ^ pad[j]) / 4096 - 8) * rotation.T @ mean_square_one(target[j::blocks])
    whitened = whitened[:rank] - dither / 256 * normals(b"neural-vault dither" + secret, rank)
    if floor:
        vector = mean + whitened * floor**0.5 + (axes @ whitened * (variances**0.5 - floor**0.5)) @ axes
    else:
        vector = mean + (whitened * variances**0.5) @ axes
    assert vector / np.linalg.norm(vector) == pytest.approx(case["prototype"], abs=1e-3)
