from unittest.mock import Mock, patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neural_vault.embedding.vectors import unit
from neural_vault.scoring import search
from neural_vault.scoring.half_search import HalfVectors
from neural_vault.scoring.prototypes import Prototype

SHAPES = {
    "even": lambda rng, shape: rng.normal(size=shape),
    "bunched": lambda rng, shape: 3 + rng.normal(size=shape),
    "spiky": lambda rng, shape: rng.standard_cauchy(shape),
    "tied": lambda rng, shape: rng.choice([-1.0, 1.0], shape),
    "one-sided": lambda rng, shape: np.abs(rng.normal(size=shape)) * (np.arange(shape[1]) < rng.integers(1, 41)),
}


@pytest.mark.parametrize("shape", SHAPES)
@given(
    seed=st.integers(0, 10**6),
    size=st.sampled_from([1, 4, 50, 3003]),
    width=st.sampled_from([2, 9, 40, 70]),
    probes=st.sampled_from([1, 2, 7]),
    k=st.integers(1, 6),
    counts=st.sampled_from([(4,), (1, 2.5, 30), tuple(np.geomspace(1, 60, 40))]),
)
def test_search_finds_what_scoring_everyone_would(model, shape, seed, size, width, probes, k, counts):
    rng = np.random.default_rng(seed)

    def draw(n):
        vectors = SHAPES[shape](rng, (n, width))
        return Prototype((vectors / np.linalg.norm(vectors, axis=1)[:, None]).astype(np.float32), rng.choice(counts, n))

    members, readings = draw(size), draw(probes)
    with patch.multiple(search, RUN=8, BATCH=4, COSINES=256, COARSE_ROWS=0):
        rows, scores = search.Index(members, model.calibration).search(readings, k)
    cosines = readings.vector @ members.vector.T

    def score(change):
        return model.calibration.score(cosines + change, members.count, readings.count[:, None])

    low, high = score(-1e-6), score(1e-6)  # float32 sums depend on their order
    assert all(len(set(own)) == min(k, size) for own in rows)
    assert (np.take_along_axis(low, rows, 1) <= scores).all() and (scores <= np.take_along_axis(high, rows, 1)).all()
    assert (scores >= -np.sort(-low)[:, :k]).all()


def test_templates_that_all_differ_in_length_are_not_scored_one_by_one(model):
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(3001, 40))).astype(np.float32)
    members, probe = Prototype(vectors[1:], rng.uniform(1, 30, 3000)), Prototype(vectors[:1], np.ones(1))
    calibration = Mock(wraps=model.calibration)
    rows, _ = search.Index(members, calibration).search(probe, 5)
    assert sum(np.size(call.args[0]) for call in calibration.score.call_args_list) < 50
    scores = model.calibration.score(members.vector @ probe.vector[0], members.count, 1)
    assert rows[0].tolist() == np.argsort(-scores)[:5].tolist()


@pytest.mark.parametrize("width", [12, 40, 48])
def test_the_one_byte_pass_rules_out_most_rows_but_never_one_of_the_best(width):
    vectors = np.random.default_rng(0).normal(size=(60_030, width)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1)[:, None]
    probes, members = vectors[:30], vectors[30:]
    group = search._Group(members)
    for probe in probes:
        assert set(np.argsort(-members @ probe)[:5]) <= set(group._by_bound(probe, 5))
    assert len(group._by_bound(members[0], 1)) < 10


def test_no_unit_vector_can_overflow_the_one_byte_sum():
    weights = np.empty(0)
    for band in search.BANDS:
        weights = np.r_[weights / 2, np.ones(band.stop - band.start)]
        assert search.SCALE * np.linalg.norm(weights) + weights.sum() / 2 + 1 < 127


@given(st.integers(0, 99), st.integers(1, 8), st.sampled_from([-3.0, 0.0, 3.0]))
def test_a_half_precision_shortlist_holds_the_nearest_rows(seed, k, lean):
    rng = np.random.default_rng(seed)
    vectors, probes = (unit(rng.standard_normal((n, 8), np.float32) + by) for n, by in ((9001, 3), (3, lean)))
    for probe, rows in zip(probes, HalfVectors(vectors).shortlists(probes, k), strict=True):
        assert set(np.argsort(vectors @ probe)[-k:]) <= set(rows) and rows.max() < len(vectors)


def test_a_large_batch_finds_the_same_people_in_half_precision(model):
    rng = np.random.default_rng(0)
    members, readings = (Prototype(unit(rng.standard_normal((n, 40), np.float32)), np.ones(n)) for n in (9001, 40))
    exact, _ = search.Index(members, model.calibration).search(readings, 5)
    with patch.object(search, "HALF_COSINES", 0), patch("neural_vault.scoring.half_search.is_quick") as asked:
        rows, _ = search.Index(members, model.calibration).search(readings, 5)
    assert asked.called and (rows == exact).all()
