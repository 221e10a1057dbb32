import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

from neural_vault.evaluation.episodes import classify
from neural_vault.evaluation.intervals import Comparisons, Resampler
from neural_vault.evaluation.robustness import add_artifacts, add_noise
from neural_vault.scoring.metrics import summarise


def comparisons(rng, people, probes, spread=0.0, digits=6):
    """Every probe against everyone. People's genuine scores differ by `spread`."""
    probe, reference = np.divmod(np.arange(people * probes * people), people)
    owner = probe // probes
    scores = rng.normal(size=len(probe)) + (owner == reference) * rng.normal(2, spread, people)[owner]
    return Comparisons(owner, reference, probe, 0 * probe, scores, {"method": scores.round(digits)})


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([0, 6]))
def test_a_resample_scores_as_if_its_people_were_copied(seed, digits):
    fold = comparisons(np.random.default_rng(seed), 8, 4, digits=digits)
    resampler = Resampler([fold], 3, seed)
    for weights, figures in zip(next(resampler.weights()).T.astype(int), resampler.figures()["method"], strict=True):
        copies = weights[fold.probe_people] * np.where(fold.genuine, 1, weights[fold.reference_people])
        scores, genuine = np.repeat(fold.scores["method"], copies), np.repeat(fold.genuine, copies)
        slow = summarise(scores[genuine], scores[~genuine])
        expected = [slow["eer_percent"], slow["d_prime"], slow["auc"], *slow["fnmr_at_fmr"].values()]
        assert figures == pytest.approx(expected, abs=1e-3)


def test_intervals_cover_the_true_eer_when_people_differ():
    rng, spread = np.random.default_rng(0), 1.0
    truth = summarise(rng.normal(2, np.hypot(1, spread), 10**6), rng.normal(size=10**6))["eer_percent"]
    resampled = [Resampler([comparisons(rng, 25, 20, spread)], 100, seed).figures()["method"] for seed in range(40)]
    low, high = np.quantile(np.array(resampled)[:, :, 0], [0.025, 0.975], axis=1)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.85
    assert np.mean(high - low) < 15


def test_a_perfect_record_still_has_an_interval():
    resampler = Resampler([comparisons(np.random.default_rng(0), 5, 4)], 50, 0)
    low, high = resampler.share(np.arange(200) % 5, np.ones(200, bool))
    assert (low, high) == pytest.approx((0.025 ** (1 / 20), 1))


@settings(max_examples=10)
@given(st.integers(3, 6), st.integers(1, 4), st.integers(0, 99))
def test_episode_figures_agree_with_scikit_learn(ways, queries, seed):
    truth = np.repeat(np.arange(ways), queries)
    distances = np.random.default_rng(seed).random((len(truth), ways)) - 0.3 * np.eye(ways)[truth]
    guesses = distances.argmin(axis=1)
    auc = roc_auc_score(truth, softmax(-distances, axis=1), multi_class="ovr")
    expected = accuracy_score(truth, guesses), f1_score(truth, guesses, average="macro"), auc
    assert classify(distances, truth) == pytest.approx(expected)


def test_noise_follows_each_samples_own_power():
    samples = np.ones((2, 5000, 4), np.float32) * np.float32([1, 1000])[:, None, None]
    noise = add_noise(samples, 10, np.random.default_rng(0)) - samples
    assert np.mean(noise**2, axis=(1, 2)) == pytest.approx([0.1, 1e5], rel=0.05)


@pytest.mark.parametrize("share", [0, 0.05, 0.3])
def test_artifacts_replace_the_stated_share_of_each_sample(share):
    samples = np.ones((3, 20, 5), np.float32)
    assert (add_artifacts(samples, share, np.random.default_rng(0)) != 1).mean(axis=(1, 2)) == pytest.approx(
        [share] * 3
    )
