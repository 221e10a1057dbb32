import logging

import numpy as np
import pytest

import neural_vault as nv

LINEAR = nv.Config(recipe="linear")


@pytest.fixture(autouse=True)
def messages(caplog):
    caplog.set_level(logging.INFO, "neural_vault")


def test_training_is_seeded_and_says_what_the_model_can_do(caplog):
    data = nv.synthetic_cohort(20)
    first, second = (nv.train(data, nv.Config(steps=30)) for _ in range(2))
    np.testing.assert_array_equal(
        first.score([data.samples], [data.samples]), second.score([data.samples], [data.samples])
    )
    np.testing.assert_array_equal(first.embed(data.samples), second.embed(data.samples))
    assert "% EER on 20 synthetic people held out" in caplog.text and "a key comes back" in caplog.text


def test_held_out_figures_on_pure_noise_promise_nothing():
    known = nv.train(nv.synthetic_cohort(60, signal=0, drift=0), LINEAR).calibration
    assert 42 < known.eer_percent < 58 and known.recovery(1e-4, long_probe=True) < 0.02


def test_what_a_session_shares_is_not_mistaken_for_the_person():
    assert nv.train(nv.synthetic_cohort(60, signal=0, drift=1), LINEAR).calibration.eer_percent > 40


def test_unusable_and_repeated_samples_are_skipped_and_reported(caplog):
    data = nv.synthetic_cohort(10)
    data.samples[3, 0], data.samples[5], data.samples[9, 1] = np.nan, data.samples[4], 1e30
    nv.train(data, LINEAR)
    assert "(77 windows" in caplog.text
    assert all(reason in caplog.text for reason in ("sample 4, of 'synthetic-0000'", "NaN", "repeats", "too large"))


@pytest.mark.parametrize(
    ("people", "samples", "said"), [(3, 2, "6 samples of 3 people"), (30, 1, "of whom 0 have two")]
)
def test_too_little_data_says_what_there_is_and_what_is_needed(people, samples, said):
    with pytest.raises(nv.NotEnoughData, match=f"at least 5 people.*{said}"):
        nv.train(nv.synthetic_cohort(people, 1, samples))


@pytest.mark.parametrize("protocol", ["unseen", "seen"])
@pytest.mark.parametrize(("samples", "features"), [(2, 1), (2, 8), (6, 20_484)])
def test_five_classes_can_be_trained_at_any_width(protocol, samples, features):
    data = nv.synthetic_cohort(5, 1, samples, features=features)
    model = nv.train(data, nv.Config(protocol=protocol, steps=6))
    assert np.isfinite(model.score([data.samples[:2]], [data.samples[2:]])).all()
    assert ("do not cover strangers" in model.summary()) == (protocol == "seen")


def test_auto_is_wide_only_where_identity_is_spread_thinly(caplog):
    thin = nv.synthetic_cohort(40, 2, 1, features=600, noise=1.6)
    narrow, wide = nv.train(thin, nv.Config(steps=6)), nv.train(thin, nv.Config(latent_dim="auto"))
    assert "A wider embedding would be clearly better" in caplog.text and "--latent-dim auto" in caplog.text
    assert wide.latent_dim > 256 and wide.calibration.eer_percent < narrow.calibration.eer_percent / 2
    few = nv.synthetic_cohort(40, features=16)
    padded = few.take(np.arange(len(few)), np.hstack([few.samples, np.zeros((len(few), 500))]))
    assert nv.train(padded, nv.Config(latent_dim="auto", recipe="linear")).latent_dim == 40


@pytest.mark.parametrize("width", [2, 100, 300])
def test_any_width_is_honoured(width):
    data = nv.synthetic_cohort(10)
    assert nv.train(data, nv.Config(latent_dim=width, steps=6)).embed(data.samples).shape == (80, width)


def test_features_in_wildly_different_units_all_count():
    data = nv.synthetic_cohort(40, features=24)
    units = data.take(np.arange(len(data)), data.samples * np.logspace(-9, 9, 24))
    assert nv.train(units, LINEAR).calibration.eer_percent < 1
