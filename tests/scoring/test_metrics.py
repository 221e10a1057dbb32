import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from sklearn.metrics import auc, roc_auc_score, roc_curve

import neural_vault as nv
from neural_vault.scoring.metrics import InvertedScores, summarise

pytestmark = pytest.mark.filterwarnings("ignore::neural_vault.scoring.metrics.InvertedScores")
tied_scores = st.lists(st.integers(-6, 6).map(lambda n: n / 4), min_size=1, max_size=30).map(np.array)


def labelled(genuine, impostor):
    return np.r_[np.ones(len(genuine)), np.zeros(len(impostor))], np.r_[genuine, impostor]


def slow_eer(genuine, impostor):
    fpr, tpr, _ = roc_curve(*labelled(genuine, impostor))
    return 100 * brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), -1e-9, 1)


@pytest.mark.parametrize(
    ("genuine", "impostor", "eer"),
    [
        ([1, 1], [1, 1, 1], 50),
        ([0.8, 0.9], [0.1, 0.2], 0),
        ([0.1, 0.2], [0.8, 0.9], 100),
        ([0.4, 0.6, 0.9], [0.1, 0.5], 100 / 3),
        ([], [0.1], 50),
        ([0.1], [], 50),
        ([np.inf, 1], [-np.inf, 0], 0),
    ],
)
def test_eer_holds_on_edge_cases(genuine, impostor, eer):
    assert nv.compute_eer(genuine, impostor) == pytest.approx(eer)


@given(tied_scores, tied_scores)
def test_eer_auc_and_roc_agree_with_scikit_learn(genuine, impostor):
    assert nv.compute_eer(genuine, impostor) == pytest.approx(slow_eer(genuine, impostor), abs=1e-6)
    area = roc_auc_score(*labelled(genuine, impostor))
    assert summarise(genuine, impostor)["auc"] == pytest.approx(area)
    roc = nv.compute_roc_from_scores(genuine, impostor)
    np.testing.assert_allclose(roc, roc_curve(*labelled(genuine, impostor), drop_intermediate=False), atol=1e-12)
    assert auc(*roc[:2]) == pytest.approx(area)


@given(tied_scores, tied_scores, st.sampled_from([0.01, 0.1, 0.3]))
def test_thresholds_give_the_rates_reported_with_them(genuine, impostor, fmr):
    figures = summarise(genuine, impostor, fmrs=[fmr])
    assert np.mean(impostor >= figures["eer_threshold"]) == figures["fmr_at_eer"]
    assert np.mean(genuine < figures["eer_threshold"]) == figures["fnmr_at_eer"]
    threshold = figures["thresholds"][str(fmr)]
    assert np.mean(impostor >= threshold) <= fmr
    best = min(np.mean(genuine < t) for t in np.r_[genuine, np.inf] if np.mean(impostor >= t) <= fmr)
    assert figures["fnmr_at_fmr"][str(fmr)] == np.mean(genuine < threshold) == best


@given(tied_scores, tied_scores)
def test_distances_mirror_similarities(genuine, impostor):
    plain, mirrored = summarise(genuine, impostor), summarise(-genuine, -impostor, distance=True)
    assert mirrored.pop("eer_threshold") == -plain.pop("eer_threshold")
    assert mirrored.pop("thresholds") == {fmr: -value for fmr, value in plain.pop("thresholds").items()}
    assert mirrored == plain


def test_d_prime_is_the_gap_in_pooled_deviations():
    assert nv.compute_d_prime([3, 5], [-1, 1]) == pytest.approx(4)
    assert nv.compute_d_prime([1, 1], [1, 1]) == 0


def test_inverted_scores_draw_a_warning_and_noise_does_not():
    rng = np.random.default_rng(0)
    with pytest.warns(InvertedScores, match="distance=True"):
        assert nv.compute_eer(rng.normal(0, 1, 200), rng.normal(3, 1, 200)) > 90
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(50):
            nv.compute_eer(rng.normal(size=40), rng.normal(size=400))


@pytest.mark.parametrize("metric", [nv.compute_eer, nv.compute_d_prime, nv.compute_roc_from_scores, summarise])
@pytest.mark.parametrize(("scores", "cause"), [([0.5, np.nan], "NaN"), (["high"], "numbers")])
def test_unusable_scores_are_an_error(metric, scores, cause):
    with pytest.raises(nv.BadInput, match=cause):
        metric(scores, [0.1, 0.2])


def test_the_callers_arrays_are_left_alone():
    genuine, impostor = np.array([3.0, 1.0, 2.0]), np.array([1.5, 0.0])
    summarise(genuine, impostor)
    assert genuine.tolist() == [3, 1, 2] and impostor.tolist() == [1.5, 0]
