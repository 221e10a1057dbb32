from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.keys import admission
from neural_vault.keys.guard import PANEL, RARE, Evidence, is_hit


def alarm_at(hits):
    evidence = Evidence()
    for hit in hits:
        evidence = evidence.after(bool(hit))
    return evidence.newcomers if evidence.alarmed else None


def test_rare_hits_seldom_raise_the_alarm_even_among_thousands():
    stores = np.random.default_rng(0).random((150, 2000)) < RARE
    assert sum(alarm_at(hits) is not None for hits in stores) <= 3


def test_two_hits_never_raise_the_alarm_and_three_early_ones_do():
    assert not any(alarm_at([0] * quiet + [1, 1] + [0] * 9) for quiet in range(100))
    assert alarm_at([0, 1, 0, 1, 0, 1, 0]) == 6


def test_trouble_that_starts_late_is_still_caught():
    assert 5000 < alarm_at([0] * 5000 + [1] * 20) <= 5008


def test_a_hit_is_one_strong_match_or_two_fair_ones_beside_a_possible_second_name():
    calibration = SimpleNamespace(genuine=lambda: np.linspace(0.7, 0.9, 100))
    assert not is_hit(calibration, [0.8, -1], [9, 0])
    assert is_hit(calibration, [0.8, 0.8], [9, 9])
    assert is_hit(calibration, [0.5, -1], [4, 0])
    assert not is_hit(calibration, [0.4] + [-1] * 11, [2.5] + [0] * 11)
    assert is_hit(calibration, [0.4] * 2 + [-1] * 10, [2.5] * 2 + [0] * 10)


@pytest.mark.parametrize("fmr", [1e-2, 1e-4])
def test_ordinary_people_and_their_second_names_are_all_enrolled(path, model, secret, first, later, fmr):
    vault = nv.Vault.create(path, model, secret, fmr=fmr)
    for n in range(25):
        vault.enroll(f"{n}", first[n])
        if n < 5:
            vault.enroll(f"{n} again", later[n])
    assert len(vault.members()) == 30


def test_the_same_samples_may_have_any_number_of_names(vault, first):
    assert len({vault.enroll(str(n), first[0]) for n in range(8)}) == 8


def test_a_few_people_may_each_have_several_names(vault, strangers):
    assert len({vault.enroll(f"{n}-{k}", strangers[n, k : k + 4]) for k in range(5) for n in range(3)}) == 15


def test_another_site_is_refused_until_the_model_is_calibrated(path, model, secret, first, later, monkeypatch):
    monkeypatch.setattr(nv.Model, "enrollment", nv.Model.prototype)  # leave it all to the evidence of matches
    offset = 1.3 * np.random.default_rng(0).standard_normal(64)
    vault = nv.Vault.create(path, model, secret)
    keys = []
    for n in range(20):
        with suppress(nv.BadSample):
            keys.append(vault.enroll(str(n), first[n] + offset))
    assert 3 <= len(keys) < 10
    with pytest.raises(nv.BadSample, match=r"calibrate.*earlier enrolments need redoing"):
        nv.Vault.open(path, secret).enroll("late", first[20] + offset)

    local = nv.Dataset(np.concatenate([*first[30:], *later[30:]]) + offset, np.tile(np.repeat(range(30), 4), 2))
    assert vault.refresh("0", later[0] + offset, model=model.calibrate(local)) == keys[0]
    assert len({vault.enroll(str(n), first[n] + offset) for n in range(10, 20)}) == 10


def test_a_newcomer_is_tried_on_a_bounded_few_records_with_no_passphrase(vault, first, monkeypatch):
    for n in range(PANEL + 6):
        vault.enroll(str(n), first[n], passphrase="x" if n % 5 == 0 else None)
    tried = []
    monkeypatch.setattr(admission, "try_probe", lambda member, *_, **__: tried.append(member))
    vault.enroll("newcomer", first[-1])
    assert len(tried) == PANEL and not any(member.has_passphrase for member in tried)
