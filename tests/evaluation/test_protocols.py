import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.evaluation import protocols
from neural_vault.evaluation.protocols import acquire, make_plan
from neural_vault.evaluation.report import heading

UNSEEN, SEEN = (
    nv.Config(recipe="linear", protocol=name, folds=2, draws=3, latent_dim=8) for name in ("unseen", "seen")
)


def cohort(counts, sessions=None):
    people = np.repeat([f"p{number:02}" for number in range(len(counts))], counts)
    return nv.Dataset(np.random.default_rng(0).normal(size=(len(people), 12)), people, sessions)


def names(samples):
    return {sample.tobytes() for sample in samples}


@settings(max_examples=10)
@given(st.lists(st.integers(1, 9), max_size=12), st.sampled_from([UNSEEN, SEEN]))
def test_no_probe_was_trained_on_or_enrolled(counts, config):
    for trial in make_plan(cohort([6] * 12 + counts), config).trials():
        if config.protocol == "unseen":
            assert not set(trial.training.people) & set(trial.test.people)
        for draw in trial.draws:
            probes = names(trial.test.samples[draw.probes])
            assert not probes & names([*trial.training.samples, *trial.test.samples[np.concatenate(draw.enrollments)]])
            assert (draw.genuine == (trial.test.people[draw.probes][:, None] == draw.people)).all()
            assert [set(trial.test.people[rows]) for rows in draw.enrollments] == [{name} for name in draw.people]


def test_everyone_is_tested_once_and_people_with_one_sample_are_impostors():
    trials = list(make_plan(cohort([2] * 12 + [1] * 6), UNSEEN).trials())
    assert sorted(person for trial in trials for person in set(trial.test.people)) == [f"p{n:02}" for n in range(18)]
    assert [(len(trial.draws[0].people), sum(trial.draws[0].owners < 0)) for trial in trials] == [(6, 3)] * 2


def test_probes_come_from_later_sessions_with_numbers_read_as_numbers():
    plan = make_plan(cohort([12] * 12, [f"day{day}" for day in range(12, 0, -1)] * 12), UNSEEN)
    assert set(plan.data.sessions[plan.folds[0].probes]) == {f"day{day}" for day in range(7, 13)}


def test_seen_never_probes_a_session_that_it_trained_on():
    plan = make_plan(nv.synthetic_cohort(5, sessions=4), SEEN)
    for fold in plan.folds:
        assert not set(plan.data.sessions[fold.trains]) & set(plan.data.sessions[fold.probes])
    assert (sum(fold.probes.astype(int) for fold in plan.folds) == 1).all()


def test_windows_of_one_recording_never_both_enrol_and_probe():
    recordings = np.random.default_rng(0).normal(size=(24, 192, 3)) + 100 * np.arange(24)[:, None, None]
    data = nv.Dataset(recordings, np.arange(24) // 2, kind="series")
    trial = next(make_plan(data, nv.Config(recipe="linear", folds=2, window=32)).trials())
    source = (trial.test.samples.mean(axis=(1, 2)) / 100).round()
    for draw in trial.draws:
        assert not set(source[draw.probes]) & set(source[np.concatenate(draw.enrollments)])
        assert ([len(rows) for rows in draw.enrollments], len(draw.probes)) == ([4] * 6, 36)
    quick, real = trial.prototypes(draw), trial.model.prototypes([trial.test.samples[r] for r in draw.enrollments])
    assert quick.vector == pytest.approx(real.vector, abs=1e-5) and quick.count == pytest.approx(real.count)


@pytest.mark.parametrize("protocol", ["unseen", "seen"])
def test_one_long_recording_a_person_is_split_in_time_with_a_warning(protocol, caplog):
    recordings = [np.random.default_rng(n).normal(size=(40 if n == 0 else 200 + n, 2)) for n in range(13)]
    data = nv.Dataset(recordings, range(13), kind="series")
    plan = make_plan(data, nv.Config(recipe="linear", folds=2, draws=1, window=32, protocol=protocol))
    assert "one half of each" in plan.split and plan.split in caplog.text
    assert "share a recording" in heading({"protocol": protocol, "synthetic": False, "split": plan.split})
    assert np.vstack(plan.data.samples) == pytest.approx(np.vstack(data.samples))
    trial = next(plan.trials())
    (draw,) = trial.draws
    assert "0" not in draw.people
    enrolling, probing = np.concatenate(draw.enrollments), draw.probes[draw.owners >= 0]
    assert not set(trial.test.sessions[enrolling]) & set(trial.test.sessions[probing])


def test_copies_and_unusable_samples_are_skipped_before_the_split():
    data = cohort([3] * 14)
    data.samples[1], data.samples[5, 0] = data.samples[0], np.nan
    plan = make_plan(data, UNSEEN)
    assert ([row for row, _ in plan.skipped], len(plan.data)) == ([1, 5], 40)


def test_own_folds_and_sessions_are_followed():
    data = nv.synthetic_cohort(12, sessions=3)
    tested = np.unique(data.people)[:3].tolist()
    (fold,) = make_plan(data, UNSEEN, folds=dict.fromkeys(tested, "site B"), probe_sessions=[1]).folds
    assert (fold.name, sorted(set(data.people[~fold.trains]))) == ("site B", tested)
    assert (set(data.sessions[fold.enrolls]), set(data.sessions[fold.probes])) == ({"2", "3"}, {"1"})


@pytest.mark.parametrize(
    ("config", "choice", "cause"),
    [
        (UNSEEN, {"folds": {"nobody": 1}}, "not in the data: 'nobody'"),
        (UNSEEN, {"folds": {}}, "nobody in a test fold"),
        (SEEN, {"folds": {"synthetic-0000": 1}}, "unseen protocol"),
        (UNSEEN, {"probe_sessions": ["9"]}, "no session '9'"),
        (UNSEEN, {"enroll_sessions": ["1"], "probe_sessions": ["1"]}, "both enrol and probe"),
        (SEEN, {"probe_sessions": ["1", "2"]}, "0 to test"),
    ],
)
def test_impossible_choices_are_refused_with_the_cause(config, choice, cause):
    with pytest.raises(nv.BadInput, match=cause):
        make_plan(nv.synthetic_cohort(14), config, **choice)


@pytest.mark.parametrize(
    ("counts", "config"), [([9] * 5, UNSEEN), ([1] * 30, UNSEEN), ([1] * 30, SEEN), ([2] * 30, SEEN), ([9], SEEN)]
)
def test_too_little_data_is_an_error_before_training(counts, config, monkeypatch, tmp_path):
    monkeypatch.setattr(protocols, "train", None)
    with pytest.raises(nv.NotEnoughData, match=f"{len(counts)} people"):
        nv.benchmark(cohort(counts), config, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("protocol", "people", "samples"), [("unseen", 8, 2), ("seen", 2, 3)])
def test_the_least_data_that_the_error_asks_for_is_enough(protocol, people, samples):
    config = nv.Config(protocol=protocol)
    assert make_plan(cohort([samples] * people), config).folds
    with pytest.raises(nv.NotEnoughData, match=f"{protocol} needs {people} "):
        make_plan(cohort([2] * 7), config)


def test_a_refused_sample_costs_only_itself(model, strangers):
    samples = strangers[:5].reshape(40, -1).copy()
    samples[[3, 39]] = np.nan
    embeddings, acquired = acquire(model, samples)
    assert np.flatnonzero(~acquired).tolist() == [3, 39]
    assert embeddings[acquired] == pytest.approx(model.embed(samples[acquired]), abs=1e-5)
