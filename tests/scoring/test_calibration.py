import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv

counts = st.floats(1, 1000)


def cohort(people, seed, shift=0.0):
    """People differ in a few directions and noise fills all, so averaging samples widens the impostor scores."""
    scale = np.where(np.arange(40) < 12, 1, 0.05)
    rng = np.random.default_rng(seed)
    return rng.standard_normal((people, 1, 40)) * scale + 0.8 * rng.standard_normal((people, 64, 40)) + shift


def dataset(samples):
    return nv.Dataset(np.concatenate(samples), np.repeat(np.arange(len(samples)), samples.shape[1]))


def impostors(model, enrolled, probed):
    return model.score(list(enrolled), list(probed))[~np.eye(len(enrolled), dtype=bool)]


@pytest.fixture(scope="module")
def two_sample_model():
    return nv.train(dataset(cohort(300, 1)[:, :2]), nv.Config(recipe="front_end"))


@pytest.mark.parametrize(("enrolled", "probed"), [(1, 1), (4, 1), (4, 5), (32, 32)])
def test_the_promise_holds_for_more_samples_than_training_had(two_sample_model, enrolled, probed):
    people = cohort(400, 2)
    scores = impostors(two_sample_model, people[:, :enrolled], people[:, -probed:])
    for level in (1, 2, 3):
        assert 0.1 < np.mean(scores >= level) * 10**level < 2


@given(counts, counts, st.floats(0.5, 7))
def test_scores_are_monotone_and_thresholds_invert_them(model, enrolled, probed, level):
    known = model.calibration
    scores = known.score(np.linspace(-1, 1, 101), enrolled, probed)
    assert (np.diff(scores) >= 0).all() and scores[0] == 0 and np.isfinite(scores).all()
    threshold = known.threshold(level, enrolled, probed)
    assert known.score(threshold, enrolled, probed) == pytest.approx(level)
    assert known.threshold(level, 2 * enrolled, probed) >= threshold - 1e-12


@given(st.lists(counts, min_size=1, max_size=4), st.lists(counts, min_size=1, max_size=4))
def test_scoring_a_matrix_is_scoring_each_pair(model, enrolled, probed):
    cosines = np.random.default_rng(0).uniform(-1, 1, (len(probed), len(enrolled)))
    together = model.calibration.score(cosines, enrolled, np.array(probed)[:, None])
    for (row, column), cosine in np.ndenumerate(cosines):
        assert together[row, column] == pytest.approx(model.calibration.score(cosine, enrolled[column], probed[row]))


def test_few_people_reach_less_far_and_err_on_the_safe_side(two_sample_model):
    people, rates = cohort(200, 2), []
    for seed in range(3, 9):
        few = nv.train(dataset(cohort(8, seed)[:, :8]), nv.Config(recipe="front_end"))
        rates.append(np.mean(impostors(few, people[:, :4], people[:, -1:]) >= 2))
        assert few.calibration.reach < 1 < two_sample_model.calibration.reach and "extrapolated" in few.summary()
    assert np.mean(rates) < 0.01


def test_a_dozen_local_people_mend_another_sites_offset(two_sample_model):
    people = cohort(200, 2, shift=1.0)
    assert np.mean(impostors(two_sample_model, people[:, :4], people[:, -1:]) >= 2) > 0.2
    adapted = two_sample_model.calibrate(dataset(cohort(12, 3, shift=1.0)[:, :8]))
    assert np.mean(impostors(adapted, people[:, :4], people[:, -1:]) >= 2) < 0.02
    assert np.mean(adapted.score(list(people[:, :4]), list(people[:, -4:])).diagonal() >= 1) > 0.9
    assert two_sample_model.encoder.offset is None


def test_people_who_trained_the_model_take_no_part_in_calibrating_it(two_sample_model):
    own = cohort(300, 1)[:20, :4]
    assert two_sample_model.calibrate(dataset(own)) is two_sample_model
    assert two_sample_model.calibrate(dataset(np.vstack([own, cohort(12, 3)[:, :4]]))).calibration.people == 12


def test_calibrating_needs_enough_people_of_the_right_shape(model):
    with pytest.raises(nv.NotEnoughData, match="at least 8 people"):
        model.calibrate(nv.synthetic_cohort(3))
    with pytest.raises(nv.BadInput, match="64 features"):
        model.calibrate(nv.synthetic_cohort(12, features=63))


def test_unfamiliar_samples_cannot_enrol_but_ordinary_people_can(example):
    data = nv.load(example)
    model = nv.train(data.take(np.arange(200)), nv.Config(recipe="front_end"))
    people = data.samples[200:].reshape(20, 10, -1)
    assert len(model.enrollments(list(people[:, :4])).vector) == 20
    noise = np.random.default_rng(0).normal(0, people.std(), (4, 128))
    for odd in (people[0] * 1000, people[0] / 1000, people[0] * 0, people[0] * 0 + 0.1, people[0, :, ::-1], noise):
        with pytest.raises(nv.BadSample, match="calibrate"):
            model.enrollment(odd)


@pytest.mark.parametrize("draw", ["standard_normal", "standard_exponential", "random"])
@pytest.mark.parametrize("distance", [False, True])
def test_any_matchers_scores_can_be_calibrated(draw, distance):
    fitting, fresh = getattr(np.random.default_rng(0), draw)((2, 200_000)) * (-1 if distance else 1)
    calibrator = nv.Calibrator.fit(fitting, distance)
    for level in (1, 2, 3):
        assert 0.5 < np.mean(calibrator.score(fresh) >= level) * 10**level < 1.4
        assert calibrator.score(calibrator.threshold(level)) == pytest.approx(level)


@given(st.integers(1, 30), st.integers(0, 99))
def test_tied_scores_never_promise_more_than_they_keep(values, seed):
    scores = np.random.default_rng(seed).integers(values, size=2000)
    calibrated = nv.Calibrator.fit(scores).score(scores)
    for level in (0.3, 0.7, 1, 2, 4):
        assert np.mean(calibrated >= level) <= 1.01 * 10**-level


@pytest.mark.parametrize("scores", [[0.1] * 10, [np.nan] * 99, [np.inf] * 99, ["a"] * 99])
def test_too_few_or_broken_scores_are_refused(scores):
    with pytest.raises(nv.BadInput):
        nv.Calibrator.fit(scores)
