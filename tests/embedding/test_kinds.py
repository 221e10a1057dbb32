import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.data.dataset import KINDS, Layout
from neural_vault.embedding.front_ends import FRONT_ENDS

SIGNALS = ["fmri", "eeg", "ecg", "series"]
seeds = st.integers(0, 2**16)


def features(kind, samples, **layout):
    return FRONT_ENDS[kind].extract(samples.astype(float), Layout(kind, samples.shape[-1], **layout))


def test_every_kind_has_a_front_end():
    assert set(FRONT_ENDS) == set(KINDS)


@pytest.mark.parametrize("kind", KINDS)
def test_people_never_seen_are_told_apart(kind, trained, simulate):
    others = simulate(kind, range(100, 112))
    embeddings = trained(kind).embed(others.samples)
    assert embeddings.shape == (48, 40) and embeddings.dtype == np.float32
    assert np.allclose(np.linalg.norm(embeddings, axis=1), 1, atol=1e-6)
    prototypes = nv.class_prototypes(embeddings[::2], others.people[::2])
    distances = nv.verify_similarity(embeddings[1::2], others.people[1::2], prototypes)
    assert nv.compute_eer(*distances, distance=True) < 8


@pytest.mark.parametrize("kind", KINDS)
def test_an_embedding_depends_on_neither_its_batch_nor_saving(kind, trained, simulate, tmp_path):
    model, samples = trained(kind), simulate(kind, [100, 101]).samples
    model.save(tmp_path / "model")
    alone = np.vstack([nv.Model.load(tmp_path / "model").embed(sample[None]) for sample in samples[::-1]])
    np.testing.assert_allclose(alone[::-1], model.embed(samples), atol=1e-7, rtol=0)


@pytest.mark.parametrize("kind", SIGNALS)
def test_long_recordings_are_pooled_and_count_for_their_length(kind, trained, simulate):
    model, short, long = trained(kind), *(simulate(kind, [100], 1, stretch).samples[0] for stretch in (1, 3.5))
    first, second = model.embed([short, long])
    assert first @ second > 0.6
    assert model.prototype([short, long]).count == pytest.approx(4.5)


@pytest.mark.parametrize("kind", SIGNALS)
def test_short_flat_and_broken_recordings_are_refused_with_the_reason(kind, trained, simulate):
    model, (good,) = trained(kind), simulate(kind, [100], 1).samples
    broken = np.vstack([good, good])
    broken[-1] = np.nan
    for bad, reason in [
        (good[:7], "too short"),
        (good[:0], "too short"),
        (broken, "NaN"),
        (0 * good, "flat|vary|beat"),
    ]:
        with pytest.raises(nv.BadSample, match=f"sample 2 of 2 .*({reason})"):
            model.embed([good, bad])


@pytest.mark.parametrize("kind", ["fmri", "eeg", "series"])
def test_flat_channels_and_an_average_reference_give_finite_results(kind, trained, simulate):
    data = simulate(kind, range(6))
    samples = data.samples - data.samples.mean(axis=2, keepdims=True)
    assert np.isfinite(trained(kind).embed(samples)).all()
    samples[:, :, 0], samples[:, :, 1] = 0, 7.3
    retrained = nv.train(data.take(np.arange(len(data)), samples), nv.Config(recipe="linear"))
    for model in (trained(kind), retrained):
        assert np.isfinite(model.score([samples[:2], data.samples[:2]], [samples[2:4]])).all()


@given(seeds, st.sampled_from(["white", "drift", "mains", "tone", "spike"]))
def test_an_ecg_with_no_beat_is_refused(trained, seed, noise):
    rng, time = np.random.default_rng(seed), np.arange(1250) / 250
    signal = {
        "white": rng.standard_normal(1250),
        "drift": rng.standard_normal(1250).cumsum(),
        "mains": np.sin(2 * np.pi * 50 * time + rng.random()),
        "tone": np.sin(2 * np.pi * rng.uniform(0.2, 20) * time + rng.random()),
        "spike": np.arange(1250) == rng.integers(1250),
    }[noise]
    with pytest.raises(nv.BadSample, match="no heartbeat"):
        trained("ecg").embed(signal[None, :, None])


def test_a_lead_that_came_off_for_a_while_costs_only_those_windows(trained, simulate):
    (good,) = simulate("ecg", [100], 1).samples
    interrupted = trained("ecg").prototype([np.vstack([good, 0 * good])])
    assert interrupted.count == 1
    np.testing.assert_allclose(interrupted.vector, trained("ecg").embed([good])[0], atol=1e-6)


@given(seeds)
def test_brain_scan_features_ignore_each_regions_scale_and_offset(seed):
    rng = np.random.default_rng(seed)
    series, scale = rng.standard_normal((1, 30, 8)), rng.uniform(0.1, 100, 8)
    np.testing.assert_allclose(features("fmri", series * scale + 1000), features("fmri", series), atol=1e-8)
    correlation, covariance = np.corrcoef(series[0].T)[None], np.cov((series[0] * scale).T)[None]
    for same in (covariance, correlation - np.eye(8)):
        np.testing.assert_allclose(features("connectome", same), features("connectome", correlation), atol=1e-8)


@given(seeds)
def test_the_mirrored_features_are_those_of_the_swapped_hemispheres(seed):
    layout = {"channels": ("Fp1", "T10", "Cz", "Fp2", "T9"), "sample_rate": 64}
    eeg = np.random.default_rng(seed).standard_normal((1, 200, 5))
    order = FRONT_ENDS["eeg"].mirror(Layout("eeg", 5, **layout))
    swapped = features("eeg", eeg[:, :, [3, 4, 2, 0, 1]], **layout)
    np.testing.assert_allclose(features("eeg", eeg, **layout)[:, order], swapped, atol=1e-8)


@pytest.mark.parametrize("names", [None, ("Fp1", "Cz"), ("E1", "E2"), ("1", "2")])
def test_channels_that_are_no_symmetric_montage_are_not_mirrored(names):
    assert FRONT_ENDS["eeg"].mirror(Layout("eeg", 2, names, 64)) is None


def test_a_timed_kind_needs_its_rate(simulate):
    data = simulate("ecg", range(6))
    with pytest.raises(nv.BadInput, match="sample rate"):
        nv.train(nv.Dataset(data.samples, data.people, kind="ecg"))


def test_one_long_recording_a_person_is_enough_to_train(simulate):
    assert nv.train(simulate("eeg", range(8), 1, stretch=4), nv.Config(recipe="linear")).calibration.eer_percent < 20


@pytest.mark.parametrize("kind", ["fmri", "eeg", "series"])
def test_strangers_who_share_a_dead_channel_do_not_match_for_it(kind, trained, simulate):
    samples = simulate(kind, range(100, 130), 1).samples
    clean = trained(kind).embed(samples)
    samples[:, :, 1] = 0
    dead = trained(kind).embed(samples)
    assert (dead @ dead.T).mean() < (clean @ clean.T).mean() + 0.1


def test_swapped_electrodes_give_the_same_beat_upside_down(simulate):
    ecg = simulate("ecg", range(5), 1).samples
    np.testing.assert_allclose(features("ecg", -ecg, sample_rate=250), -features("ecg", ecg, sample_rate=250))


def test_a_noisy_lead_does_not_hide_the_beats_of_a_good_one(simulate):
    ecg = simulate("ecg", range(5), 1).samples
    leads = np.concatenate([ecg, np.random.default_rng(0).normal(0, 1, ecg.shape)], axis=2)
    alone = features("ecg", ecg, sample_rate=250)
    np.testing.assert_allclose(features("ecg", leads, sample_rate=250)[:, : alone.shape[1]], alone, atol=0.02)


def test_a_triangle_or_a_blank_diagonal_is_the_same_connectome(trained, simulate):
    model, whole = trained("connectome"), simulate("connectome", [100]).samples
    for same in (np.triu(whole), np.tril(whole, -1), np.where(np.eye(12), np.nan, whole)):
        np.testing.assert_allclose(model.embed(same), model.embed(whole), atol=1e-5)
