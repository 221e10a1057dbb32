import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import combine_pvalues

import neural_vault as nv


@given(st.lists(st.floats(0, 30), min_size=2, max_size=6))
def test_fusion_agrees_with_scipy(scores):
    expected = combine_pvalues(10 ** -np.array(scores)).pvalue
    assert nv.fuse(*scores) == pytest.approx(-np.log10(expected), abs=1e-9)


def test_scores_too_high_for_a_probability_still_fuse():
    assert 795 < nv.fuse(400, 400) < 800


def test_fused_matchers_keep_the_promise_that_their_sum_breaks():
    rng = np.random.default_rng(0)
    similarities, distances = rng.normal(size=(2, 200_000)), rng.gamma(20, size=(2, 200_000))
    first = nv.Calibrator.fit(similarities[0]).score(similarities[1])
    second = nv.Calibrator.fit(distances[0], distance=True).score(distances[1])
    for s in (1, 2, 3):
        assert 0.5 < np.mean(nv.fuse(first, second) >= s) * 10**s < 1.3
    assert np.mean(first + second >= 3) > 4e-3


@pytest.mark.parametrize(
    ("scores", "cause"),
    [([[1, 2]], "two or more"), ([[1, 2], [1]], "one shape"), ([1, -0.2], "calibrate"), ([1, np.nan], "NaN")],
)
def test_unusable_scores_are_refused(scores, cause):
    with pytest.raises(nv.BadInput, match=cause):
        nv.fuse(*scores)
