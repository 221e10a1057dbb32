import itertools
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaincinv

import neural_vault as nv
from neural_vault.embedding.vectors import unit
from neural_vault.keys import sketch as sketches
from neural_vault.keys.sketch import CANDIDATES, Sketch, enroll
from neural_vault.scoring.population import Population
from neural_vault.scoring.prototypes import Prototype

MASK = bytes(range(32))


@pytest.fixture(autouse=True)
def seeded_secrets(monkeypatch):
    monkeypatch.setattr(sketches, "secrets", SimpleNamespace(token_bytes=np.random.default_rng(0).bytes))


def even_model(width, genuine=0.0, rank=None):
    """People spread evenly over a sphere, with the exact thresholds for that."""

    def threshold(score, *counts):
        return np.sqrt(1 - betaincinv(((rank or width) - 1) / 2, 0.5, np.minimum(2 * 10.0**-score, 1)))

    axes = np.eye(rank or 0, width, dtype=np.float32)
    population = Population(np.zeros(width, "f4"), axes, np.full(len(axes), 1 / width, "f4"), 0 if rank else 1 / width)
    calibration = SimpleNamespace(threshold=threshold, genuine=lambda: np.full(9, genuine))
    return SimpleNamespace(population=population, calibration=calibration)


def person(width, seed=0):
    return unit(np.random.default_rng(seed).standard_normal(width)).astype(np.float32)


def readings(vector, cosine, count):
    noise = np.random.default_rng(1).standard_normal((count, len(vector)))
    return cosine * vector + np.sqrt(1 - cosine**2) * unit(noise - np.outer(noise @ vector, vector))


def sketched(model, vector, fmr=1e-4, mask=None, count=4):
    stored, message = enroll(model, Prototype(vector, count), fmr, mask)
    return Sketch.from_bytes(stored, model, mask), message


@pytest.mark.parametrize("fmr", [1e-2, 1e-4, 1e-9])
@pytest.mark.parametrize("width", [3, 12, 40, 129, 2415])
def test_readings_right_at_the_threshold_decode(width, fmr):
    model, vector = even_model(width), person(width)
    sketch, message = sketched(model, vector, fmr)
    probes = readings(vector, model.calibration.threshold(-np.log10(fmr)), 20)
    assert np.mean([message in sketch.candidates(probe) for probe in probes]) >= 0.85
    assert sum(sketch.code.bits) >= min(-np.log2(fmr), 20)


@pytest.mark.parametrize(("width", "limit"), [(2, 100), (40, 4000), (14375, 999_000), (32768, 999_000)])
def test_sketches_are_small_and_give_back_the_prototype(width, limit):
    model, vector = even_model(width, genuine=0.3), person(width)
    stored, message = enroll(model, Prototype(vector, 4), 1e-4, MASK)
    sketch = Sketch.from_bytes(stored, model, MASK)
    assert len(stored) < limit
    assert message in sketch.candidates(vector)
    assert sketch.prototype(message) @ vector > 0.9999


def test_a_wide_embedding_gets_forty_bits_and_dither_and_still_decodes_weak_readings():
    vector = person(19900)
    sketch, message = sketched(even_model(19900, genuine=0.15), vector)
    assert sum(sketch.code.bits) >= 40 and sketch.dither > 0
    assert all(message in sketch.candidates(probe) for probe in readings(vector, 0.11, 10))


def test_dither_takes_all_the_information_that_the_weakest_reading_can_spare():
    vector = person(2415)
    sketch, message = sketched(even_model(2415, genuine=0.4), vector)
    # A cosine of 0.285 has half the information of 0.4.
    weakest, weaker = ([message in sketch.candidates(p) for p in readings(vector, c, 20)] for c in (0.285, 0.21))
    assert np.mean(weakest) >= 0.85 and np.mean(weaker) <= 0.3


def test_a_short_enrolment_gets_a_smaller_code():
    model = even_model(500, genuine=0.6)
    one, four = (sum(sketched(model, person(500), count=count)[0].code.bits) for count in (1, 4))
    assert one < four


def test_every_reading_that_the_score_accepts_decodes(model, strangers):
    tried = []
    for samples in strangers[:30]:
        sketch, message = sketched(model, model.prototype(samples[:4]).vector)
        probes = [samples[4:5], samples[5:6], samples[4:]]
        accepted = itertools.compress(probes, model.score([samples[:4]], probes)[:, 0] >= 4)
        tried += [message in sketch.candidates(model.prototype(probe).vector) for probe in accepted]
    assert len(tried) > 60 and all(tried)


def test_the_list_is_bounded_and_strangers_are_seldom_in_it():
    sketch, message = sketched(even_model(40), person(40), 1e-6)
    lists = [sketch.candidates(person(40, seed)) for seed in range(1, 50)]
    assert {len(set(each)) for each in lists} == {CANDIDATES}
    assert not any(message in each for each in lists)


def test_only_the_span_of_the_population_is_sketched():
    model, vector = even_model(40, rank=20), np.pad(person(20), (0, 20))
    sketch, message = sketched(model, vector)
    assert sketch.rotations.shape == (1, 20, 20)
    assert sketch.prototype(message) @ vector > 0.9999
    with pytest.raises(nv.BadSample, match="nobody did in training"):
        sketched(model, person(40))


@pytest.mark.parametrize("width", [40, 300])
@pytest.mark.parametrize("wrong", [None, bytes(32)])
def test_without_the_mask_even_the_message_does_not_give_the_prototype(width, wrong):
    model, vector = even_model(width), person(width)
    stored, message = enroll(model, Prototype(vector, 4), 1e-6, MASK)
    sketch = Sketch.from_bytes(stored, model, wrong)
    assert message not in sketch.candidates(vector)
    assert abs(unit(sketch.guesses(np.frombuffer(message, "<u2")[None]))[0] @ vector) < 3.5 / np.sqrt(width)


def test_a_sketch_does_not_show_which_blocks_are_long():
    vector = person(1024)
    vector[::32] *= 5  # the first block
    model = even_model(1024)
    hidden = np.array([sketched(model, unit(vector))[0].hidden_lengths for _ in range(60)])
    assert np.unpackbits(hidden.view(np.uint8), axis=1).mean(axis=0) == pytest.approx(0.5, abs=0.3)


def test_padding_does_not_single_out_the_right_message():
    """129 coordinates leave one to pad, which zeros would make the smallest for the right message."""
    model, padding = even_model(129), []
    for seed in range(100):
        sketch, message = sketched(model, person(129, seed))
        codeword = sketch.code.codewords(np.frombuffer(message, "<u2")[None])[0]
        padding.append(codeword[4::5] @ sketch.rotations[4, :, -1])
    assert np.std(padding) == pytest.approx(1, abs=0.25)


def test_no_repr_shows_the_mask():
    assert "mask" not in repr(sketched(even_model(8), person(8), mask=MASK)[0])


@given(st.integers(0, 60), st.integers(0, 255), st.sampled_from([None, None, 0, 18, 25, -1]))
def test_a_damaged_sketch_is_refused_or_decodes_within_bounds(place, value, end):
    model, vector = even_model(12), person(12)
    stored = bytearray(enroll(model, Prototype(vector, 4), 1e-4, None)[0])
    stored[place] = value
    with suppress(nv.BadFile):
        sketch = Sketch.from_bytes(bytes(stored[:end]), model, None)
        candidates = sketch.candidates(vector)
        assert end is None and 0 < len(candidates) <= CANDIDATES
        assert np.isfinite(sketch.prototype(candidates[0])).all()
