import itertools
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.embedding.vectors import unit
from neural_vault.evaluation.audit_report import impostor_text
from neural_vault.evaluation.audit_search import Target, joint_work, likelihood_work, linkability, sample_work
from neural_vault.keys.sizing import shape_code
from neural_vault.keys.sketch import Sketch, _enroll
from neural_vault.scoring.population import Population

WIDTH = 30
SPREADS = np.geomspace(1, 0.3, WIDTH)
SMALL = nv.Config(recipe="linear", folds=2)


def people(count, seed):
    """An uneven population, off centre."""
    return unit(np.random.default_rng(seed).standard_normal((count, WIDTH)) * SPREADS + 0.1).astype(np.float32)


def enumerated(vector, bits, seed, even=None):
    """A record's target, and the direction of every one of its messages. By default nothing is whitened."""
    even = even or Population(np.zeros(WIDTH, "f4"), np.zeros((0, WIDTH), "f4"), np.zeros(0, "f4"), 1 / WIDTH)
    stored, _ = _enroll(even, vector, shape_code(bits, WIDTH), 0, None, bytes([seed]))
    sketch = Sketch.from_bytes(stored, SimpleNamespace(population=even), None)
    messages = np.array(list(itertools.product(*(range(2**each) for each in sketch.code.bits))))
    return Target.of(sketch, vector), unit(sketch.guesses(messages))


@pytest.fixture(scope="module")
def records():
    return [enumerated(vector, 15, seed) for seed, vector in enumerate(people(24, 0))]


def agree(computed, counted):
    """Counts of a few messages are noisy, so single records may differ by more than the average does."""
    gaps = np.subtract(computed, np.log2(counted))
    return abs(gaps.mean()) < 0.5 and abs(gaps).max() < 2.5


def test_likelihood_work_is_the_place_found_by_enumeration(records):
    known = Population.fit(people(3000, 1), np.arange(3000))

    def distance(directions):
        return np.square(known.whiten(directions)).sum(axis=-1)

    counted = [(distance(guesses) <= distance(target.direction) + 1e-3).sum() for target, guesses in records]
    assert agree(likelihood_work([target for target, _ in records], known), counted)
    assert np.median(counted) < 2**9  # so an unwhitened record is much weaker than its 15 bits


def test_sample_work_is_the_number_of_candidates_tried(records):
    others = people(50, 2)
    counted = [(guesses @ others.T >= (others @ target.direction).max() - 1e-5).sum() for target, guesses in records]
    assert agree([sample_work(target, others) for target, _ in records], counted)


def test_joint_work_is_the_place_found_by_comparing_every_pair():
    computed, counted = [], []
    for seed, (vector, noise) in enumerate(zip(people(10, 3), people(10, 4), strict=True)):
        first, guesses = enumerated(vector, 12, seed)
        second, partners = enumerated(unit(vector + 0.9 * noise), 12, 100 + seed)
        computed.append(joint_work(first, second))
        counted.append(((guesses @ partners.T).max(axis=1) >= first.direction @ second.direction - 1e-5).sum())
    assert agree(computed, counted)


def test_whitening_takes_away_what_the_likelihood_search_gains():
    population = Population.fit(people(3000, 5), np.arange(3000))
    targets = [enumerated(vector, 12, seed, population)[0] for seed, vector in enumerate(people(30, 6))]
    known = Population.fit(unit(population.whiten(people(3000, 7))), np.arange(3000))
    assert np.median(likelihood_work(targets, known)) > 10


def test_linkability_runs_from_chance_to_certainty():
    scores, mated = np.random.default_rng(0).standard_normal(20000), np.arange(20000) < 2000
    assert linkability(scores, mated) < 0.04
    assert 0.25 < linkability(scores + mated, mated) < 0.35  # the integral is 0.30
    assert linkability(scores + 20 * mated, mated) > 0.999
    assert linkability(np.zeros(20000), mated) == 0


def test_a_rate_that_was_never_seen_is_shown_as_a_bound():
    assert impostor_text({"rate": 0.0, "pairs": 0, "resolution": 0.02}) == "< 2.0e-02 (none seen)"
    assert impostor_text({"rate": 0.05, "pairs": 7, "resolution": 0.02}) == "5.0e-02 (pairs: 7)"


def test_the_command_audits_the_example(run, example, tmp_path):
    (tmp_path / "quick.toml").write_text('recipe = "linear"\nfolds = 2')
    done = run("audit", example, "-o", tmp_path, "--config", tmp_path / "quick.toml", "--fmr", "2e-4", "--json")
    results = json.loads(done.stdout)
    assert results == json.loads((tmp_path / "audit.json").read_text())
    assert [row["fmr"] for row in results["rates"]] == [1e-2, 1e-3, 2e-4, 1e-4, 1e-5, 1e-6]
    assert results["rates"][0]["recovered"] > 0.9
    assert all(0 <= row["score_accepts"] - row["recovered"] + 0.01 < 0.05 for row in results["rates"])
    work = {name: each["median"] for name, each in results["work_at_most"].items()}
    assert work["two_records"] <= work["one_record"] <= min(work["samples"], work["likelihood"])
    assert 11 <= work["one_record"] < results["message_bits"]
    assert results["linkability"]["opened"]["d_sys"] > 0.9 > 0.4 > results["linkability"]["stored"]["d_sys"]
    assert "≤ " in (tmp_path / "audit.md").read_text(encoding="utf-8")
    assert (tmp_path / "audit.png").read_bytes().startswith(b"\x89PNG")


def test_noise_gives_no_keys_and_the_report_says_that_it_is_synthetic(tmp_path):
    results = nv.audit(nv.synthetic_cohort(16, 2, 2, signal=0, drift=0), SMALL, tmp_path)
    assert results["rates"][2]["recovered"] == 0
    assert "SYNTHETIC" in (tmp_path / "audit.md").read_text(encoding="utf-8")


def test_people_seen_in_training_are_not_audited():
    with pytest.raises(nv.BadInput, match="unseen"):
        nv.audit(nv.synthetic_cohort(16), replace(SMALL, protocol="seen"))
