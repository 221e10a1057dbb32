import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import entropy

import neural_vault as nv
from neural_vault.evaluation.key_metrics import hamming, ideal_entropy_balance

keys = st.binary(min_size=8, max_size=8)


def test_bits_come_most_significant_first():
    assert "".join(map(str, nv.raw_key_to_bitarray(b"\x80\x03"))) == "1000000000000011"


@given(keys, keys)
def test_bit_diff_counts_bits_not_bytes(a, b):
    assert nv.bit_diff(a, b) == (int.from_bytes(a) ^ int.from_bytes(b)).bit_count() / 64


@pytest.mark.parametrize(("a", "b"), [(b"a", b"ab"), (b"", b""), ("ab", "ab"), (np.array([2]), np.array([1]))])
def test_keys_that_cannot_be_compared_are_refused(a, b):
    with pytest.raises(nv.BadInput):
        nv.bit_diff(a, b)


@given(st.integers(1, 9), st.integers(1, 70), st.integers(0, 99))
def test_bit_figures_agree_with_scipy(count, width, seed):
    bits = np.random.default_rng(seed).integers(0, 2, (count, width))
    ones = bits.mean(axis=0)
    expected = entropy([ones, 1 - ones], base=2).mean(), 1 - 2 * np.abs(ones - 0.5).mean()
    assert nv.compute_key_entropy_balance(bits) == pytest.approx(expected)
    assert hamming(bits, bits[:2]) == pytest.approx(cdist(bits, bits[:2], "hamming"))


def test_ideal_figures_are_those_of_random_keys():
    bits = np.random.default_rng(0).integers(0, 2, (5, 100_000))
    assert ideal_entropy_balance(5) == pytest.approx(nv.compute_key_entropy_balance(bits), abs=0.005)


def test_a_sample_is_never_compared_with_its_own_key():
    samples = np.random.default_rng(0).uniform(-1, 1, (12, 6))
    genuine, impostor = nv.evaluate_keygen_method(samples, [*"abc"] * 4, nv.derive_key)
    assert (len(genuine), len(impostor)) == (9, 18)
    assert genuine.min() > 0.3


def test_a_copy_of_the_reference_is_no_probe_and_lengths_may_differ():
    recordings = [np.full((length, 2), 0.5) for length in (3, 4, 3, 5, 6)]
    genuine, impostor = nv.evaluate_keygen_method(recordings, [*"aaabb"], lambda x: bytes([len(x)]))
    assert (genuine.tolist(), len(impostor)) == ([3 / 8, 2 / 8], 2)


def test_a_ragged_bit_matrix_is_refused():
    with pytest.raises(nv.BadInput, match="a row of zeros and ones"):
        nv.compute_key_entropy_balance([[0, 1], [1]])


def test_a_stable_key_has_no_genuine_distance():
    genuine, impostor = nv.evaluate_keygen_method(
        [[0.1], [15.2], [0.3], [15.4]], [7, 8, 7, 8], lambda x: bytes([int(x[0])])
    )
    assert (genuine.tolist(), impostor.tolist()) == ([0, 0], [0.5, 0.5])
