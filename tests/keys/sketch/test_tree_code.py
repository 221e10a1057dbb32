import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betainc

from neural_vault.keys.rotations import random_rotations, rotations_onto
from neural_vault.keys.sizing import MAX_BITS, MIN_BITS, information, shape_code
from neural_vault.keys.tree_code import MAX_DIGIT_BITS, MAX_DIGITS

sizes = st.integers(MIN_BITS, MAX_BITS), st.integers(1, 600)


@pytest.mark.parametrize("length", [7, 40, 400])
def test_decoding_agrees_with_scoring_every_codeword(length):
    code = shape_code(14, length)
    messages = np.array(list(itertools.product(*(range(2**bits) for bits in code.bits))))
    received = np.random.default_rng(0).standard_normal(length)
    best = np.sort(code.codewords(messages) @ received)[::-1][:50]
    assert code.codewords(code.decode(received, 50)) @ received == pytest.approx(best, rel=1e-4)


@given(*sizes, st.integers(0, 2**32))
def test_a_codeword_decodes_to_its_message(bits, length, seed):
    code = shape_code(bits, length)
    message = np.random.default_rng(seed).integers(0, 2 ** np.array(code.bits))
    assert message.tolist() in code.decode(code.codewords(message[None])[0], 512).tolist()


@given(*sizes)
def test_every_shape_is_within_the_format(bits, length):
    code = shape_code(bits, length)
    assert sum(code.chunks) == length and min(code.chunks[1:]) > 0
    assert sum(code.bits) == bits or length < 36
    assert len(code.bits) <= MAX_DIGITS and max(code.bits) <= MAX_DIGIT_BITS


@given(st.floats(0, 0.99), st.floats(2, 300))
def test_information_is_the_area_of_a_cap(cosine, dimension):
    area = betainc((dimension - 1) / 2, 0.5, 1 - cosine**2) / 2
    assert information(cosine, dimension) == pytest.approx(-np.log2(area), abs=0.01)


@given(st.integers(1, 20), st.binary(max_size=8))
def test_rotations_are_orthogonal_and_reach_their_targets(size, seed):
    sources, targets = np.random.default_rng(size).standard_normal((2, 3, size))
    rotations = rotations_onto(sources, targets, seed)
    assert rotations @ rotations.swapaxes(1, 2) == pytest.approx(np.tile(np.eye(size), (3, 1, 1)), abs=1e-9)
    scale = np.linalg.norm(sources, axis=1) / np.linalg.norm(targets, axis=1)
    assert np.einsum("bij,bj->bi", rotations, sources) == pytest.approx(targets * scale[:, None])


def test_rotations_are_uniform_but_for_their_one_constraint():
    source, target = np.eye(6)[:2]
    constrained = rotations_onto(np.tile(source, (4000, 1)), np.tile(target, (4000, 1)), b"seed")
    assert constrained.mean(axis=0) == pytest.approx(np.outer(target, source), abs=0.03)
    free = random_rotations(b"seed", 4000, 6)
    assert free.mean(axis=0) == pytest.approx(0, abs=0.03)
    assert np.square(free).mean(axis=0) == pytest.approx(1 / 6, abs=0.015)
