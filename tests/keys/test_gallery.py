import math
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.keys import gallery_pages

SECRET = bytes(range(32))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.gallery"


@pytest.fixture
def gallery(path, model, strangers):
    """People p0 to p29, from their first one to four samples."""
    gallery = nv.Gallery.create(path, model, SECRET)
    gallery.add_many({f"p{n}": strangers[n, : 1 + n % 4] for n in range(30)})
    return gallery


@pytest.fixture
def lookalikes(strangers):
    """Two samples of each of 60 people, from a sensor that adds a large pattern of its own to everyone."""
    return 0.7 * strangers[:, :2] + 0.7 * strangers[59].mean(axis=0)


def sealed_rows(path):
    with closing(sqlite3.connect(path)) as database:
        return {row[0] for row in database.execute("SELECT sealed FROM rows")}


def test_a_closed_groups_model_draws_a_warning_about_strangers(path, model, caplog):
    nv.Gallery.create(path, replace(model, calibration=replace(model.calibration, protocol="seen")), SECRET)
    assert "strangers match far more often" in caplog.text


def test_verify_gives_the_models_score_and_is_true_only_for_a_match(gallery, path, model, strangers):
    gallery = nv.Gallery.open(path, SECRET)
    genuine, impostor = gallery.verify("p3", strangers[3, 6:]), gallery.verify("p3", strangers[4, 6:])
    expected = model.score([strangers[3, :4]], [strangers[3, 6:], strangers[4, 6:]])[:, 0]
    assert [genuine.score, impostor.score] == pytest.approx(expected, abs=1e-3)
    assert genuine and not impostor
    assert genuine.extrapolated and not impostor.extrapolated
    assert gallery.verify("p3", strangers[4, 6:], threshold=0)
    assert gallery.verify("p3", strangers[3, 6:], threshold=genuine.score)


def test_identify_ranks_by_calibrated_score_and_discounts_by_size(gallery, model, strangers):
    probes = list(strangers[20:40, 7:])
    expected = model.score([strangers[n, : 1 + n % 4] for n in range(30)], probes)
    results = gallery.identify_many(probes)
    assert [result.name for result in results] == [f"p{n}" for n in range(20, 30)] + [None] * 10
    assert [bool(result) for result in results] == [True] * 10 + [False] * 10
    for result, scores in zip(results, expected, strict=True):
        assert [c.name for c in result.candidates] == [f"p{n}" for n in np.argsort(-scores)[:5]]
        for c in result.candidates:
            assert c.fpir_score == pytest.approx(c.score - math.log10(30))
            assert c.chance == pytest.approx(min(1, 30 / 10**c.score))


def test_an_empty_gallery_finds_nobody(path, model, strangers):
    result = nv.Gallery.create(path, model).identify(strangers[0])
    assert result.name is None and result.candidates == []


def test_a_search_sees_changes_made_here_and_elsewhere(gallery, path, strangers):
    other = nv.Gallery.open(path, SECRET)
    assert not gallery.identify(strangers[40, 4:]) and other.identify(strangers[0, 4:])
    gallery.add("here", strangers[40, :4])
    kept, reread = (each.identify(strangers[40, 4:]).candidates for each in (gallery, other))
    assert {c.name: c.fpir_score for c in kept} == pytest.approx({c.name: c.fpir_score for c in reread}, abs=1e-3)
    other.add("elsewhere", strangers[41, :4])
    other.remove("p0")
    gallery.add("later", strangers[42, :4])
    found = gallery.identify_many(strangers[[40, 41, 42, 0], 4:])
    assert [result.name for result in found] == ["here", "elsewhere", "later", None]


@settings(max_examples=15)
@given(st.lists(st.sets(st.integers(0, 59), min_size=1, max_size=25), max_size=4))
def test_any_history_of_changes_keeps_each_name_with_its_template(model, strangers, batches):
    members = set()
    with TemporaryDirectory() as folder, patch.object(gallery_pages, "PAGE_VALUES", 1):
        gallery = nv.Gallery.create(f"{folder}/gallery", model, SECRET)
        for batch in batches:
            for n in batch & members:
                gallery.remove(str(n))
            if batch - members:
                gallery.add_many({str(n): strangers[n, :4] for n in batch - members})
            members ^= batch
        assert gallery.names() == sorted(map(str, members)) and len(gallery) == len(members)
        assert all(gallery.verify(str(n), strangers[n, 4:]) for n in members)


def test_adding_to_a_large_gallery_rewrites_only_a_few_pages(path, model, strangers):
    gallery = nv.Gallery.create(path, model, SECRET)
    gallery.add_many(nv.synthetic_cohort(2500, 1, 1, seed=5))
    before = sealed_rows(path)
    gallery.add("ana", strangers[0])
    assert len(before) > 12 and len(sealed_rows(path) - before) <= 4


def test_a_batch_that_raises_adds_nobody(gallery, strangers):
    with pytest.raises(nv.BadInput, match="'p1' is already"):
        gallery.add_many({"new": strangers[40], "p1": strangers[41]})
    with pytest.raises(nv.BadSample, match="'broken'"):
        gallery.add_many({"new": strangers[40], "broken": strangers[41] * np.nan})
    assert len(gallery) == 30 and "new" not in gallery


def test_a_large_batch_leaves_out_a_few_unusable_people_and_says_who(gallery, strangers, caplog):
    people = {f"p{n}": strangers[n] * (np.nan if n in (33, 50) else 1) for n in range(30, 60)}
    assert list(gallery.add_many(people)) == ["p33", "p50"] and "'p50'" in caplog.text
    assert len(gallery) == 58 and gallery.verify("p51", strangers[51])


def test_samples_in_other_units_are_refused_with_the_advice_to_calibrate(gallery, strangers):
    with pytest.raises(nv.BadSample, match="calibrate"):
        gallery.add("ana", 1000 * strangers[40])


def test_a_dataset_of_another_kind_is_refused(gallery):
    with pytest.raises(nv.BadInput, match="does not fit the model"):
        gallery.add_many(nv.Dataset(np.eye(64)[None], ["ana"], kind="connectome"))


def test_names_stay_text_and_accents_match_in_either_spelling(gallery, strangers):
    names = ["=1+1", "../x", "a|b", "007", "7", "'; DROP TABLE rows", "Zo\u00eb", "a\u2028b"]
    gallery.add_many(dict(zip(names, strangers[40:], strict=False)))
    assert set(names) < set(gallery.names()) and "Zoe\u0308" in gallery
    with pytest.raises(nv.BadInput, match="control character"):
        gallery.add("a\nb", strangers[50])


def test_an_unknown_name_is_an_error(gallery, strangers):
    with pytest.raises(nv.BadInput, match="nobody called 'ana'"):
        gallery.verify("ana", strangers[0])
    with pytest.raises(nv.BadInput, match="nobody called 'ana'"):
        gallery.remove("ana")


@pytest.mark.parametrize("threshold", [1e-4, -1, math.nan])
def test_a_rate_in_place_of_a_threshold_is_refused(gallery, strangers, threshold):
    with pytest.raises(nv.BadInput, match="-log10"):
        gallery.identify(strangers[0], threshold)


def test_templates_are_sealed_and_removal_leaves_no_trace(gallery, path, model, strangers):
    gallery.add("Anastasia", strangers[40])
    stored, before = path.read_bytes(), sealed_rows(path)
    assert b"Anastasia" not in stored and model.prototype(strangers[40]).vector.tobytes()[:16] not in stored
    gallery.remove("Anastasia")
    gone = before - sealed_rows(path)
    pieces = [row[at : at + 16] for row in gone for at in range(0, len(row) - 16, 16)]
    assert len(gone) == 2 and not any(piece in path.read_bytes() for piece in pieces)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_the_default_secret_is_the_gallerys_own(path, model, monkeypatch, tmp_path):
    monkeypatch.setenv("NEURAL_VAULT_SECRET_FILE", str(tmp_path / "vault.secret"))
    monkeypatch.setenv("NEURAL_VAULT_GALLERY_SECRET_FILE", str(tmp_path / "gallery.secret"))
    nv.Gallery.create(path, model)
    assert not (tmp_path / "vault.secret").exists()
    assert len(nv.Gallery.open(path, (tmp_path / "gallery.secret").read_bytes())) == 0
    with pytest.raises(nv.BadSecret):
        nv.Gallery.open(path, SECRET)


def test_the_guard_stops_newcomers_who_all_look_alike_and_stays_shut(gallery, path, strangers, lookalikes, caplog):
    with pytest.raises(nv.BadSample, match=r"(?s)[Cc]alibrate.*earlier enrolments"):
        for n in range(30, 45):
            gallery.add(f"p{n}", lookalikes[n])
    with pytest.raises(nv.BadSample):
        nv.Gallery.open(path, SECRET).add("ordinary", strangers[50])
    assert gallery.verify("p3", strangers[3, 4:]) and "not to hold" in caplog.text


def test_the_guard_refuses_a_whole_batch_and_forgets_it(gallery, strangers, lookalikes):
    with pytest.raises(nv.BadSample, match="calibration does not hold"):
        gallery.add_many({f"p{n}": lookalikes[n] for n in range(30, 45)})
    gallery.add("ordinary", strangers[50])
    assert len(gallery) == 31


def test_people_under_two_names_do_not_trip_the_guard(path, model, strangers):
    gallery = nv.Gallery.create(path, model)
    gallery.add_many({f"{n}-{half}": strangers[n, half::2] for n in range(60) for half in (0, 1)})
    assert len(gallery) == 120


def test_processes_that_write_at_once_lose_nobody(gallery, path):
    script = f"""
import sys, neural_vault as nv
gallery, seed = nv.Gallery.open(sys.argv[1], {SECRET}), int(sys.argv[2])
for n, sample in enumerate(nv.synthetic_cohort(25, 1, 1, seed=seed).samples):
    gallery.add(f"{{seed}}-{{n}}", [sample])
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, path, str(seed)]) for seed in range(10, 14)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(gallery.names()) == 130


@given(st.binary(max_size=60) | st.integers(0, 3).map(lambda n: n.to_bytes(4, "little") + b"\x3f" * 40))
def test_the_parsers_raise_only_bad_file(stored):
    with pytest.raises(nv.BadFile):
        gallery_pages.State.from_bytes(stored)
    try:
        page = gallery_pages.Templates.from_bytes(stored, 2)
    except nv.BadFile:
        return
    assert page.to_bytes() == stored
