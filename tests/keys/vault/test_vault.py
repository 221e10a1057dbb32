import dataclasses
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from cryptography.exceptions import UnsupportedAlgorithm
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.keys import passphrase, record
from neural_vault.keys.secret import secret_path


def test_each_key_comes_back_from_a_later_session_after_reopening(vault, path, secret, first, later):
    keys = [vault.enroll(str(n), first[n]) for n in range(10)]
    reopened = nv.Vault.open(path, secret)
    assert [reopened.key(str(n), later[n]) for n in range(10)] == keys
    assert len(set(keys)) == 10 and {len(key) for key in keys} == {32}


def test_impostors_get_no_key(vault, first, later):
    vault.enroll("ana", first[0])
    for samples in later[1:]:
        with pytest.raises(nv.NoMatch):
            vault.key("ana", samples)


def test_a_reading_that_decodes_must_also_reach_the_fmr(vault, first, later, monkeypatch):
    vault.enroll("ana", first[0])
    monkeypatch.setattr(type(vault.model().calibration), "score", lambda *_: 5.99)
    with pytest.raises(nv.NoMatch):
        vault.key("ana", later[0])
    with pytest.raises(nv.BadSample, match="their own key"):
        vault.enroll("ben", first[1])


def test_each_purpose_has_a_key_of_its_own(vault, first, later):
    backup = vault.enroll("ana", first[0], purpose="backup")
    assert vault.key("ana", later[0], purpose="backup") == backup
    assert len({backup, vault.key("ana", later[0]), vault.key("ana", later[0], purpose="Backup")}) == 3


def test_a_wrong_passphrase_looks_like_a_wrong_person(vault, first, later):
    key = vault.enroll("ana", first[0], passphrase="caf\u00e9")
    assert vault.key("ana", later[0], passphrase="cafe\u0301") == key
    with pytest.raises(nv.NoMatch) as wrong_passphrase:
        vault.key("ana", later[0], passphrase="cafe")
    with pytest.raises(nv.NoMatch) as wrong_person:
        vault.key("ana", later[1], passphrase="caf\u00e9")
    assert str(wrong_passphrase.value) == str(wrong_person.value)
    with pytest.raises(nv.NoMatch, match="with a passphrase"):
        vault.key("ana", later[0])


def test_a_missing_argon2id_is_an_error_with_no_fallback(vault, first, monkeypatch):
    def missing(**_):
        raise UnsupportedAlgorithm("no Argon2id")

    monkeypatch.setattr(passphrase, "Argon2id", missing)
    with pytest.raises(nv.BadInput, match="Argon2id"):
        vault.enroll("ana", first[0], passphrase="open sesame")
    assert vault.members() == []


def test_an_enrolled_name_is_refused_and_keeps_its_key(vault, first, later):
    key = vault.enroll("Zo\u00eb", first[0])
    with pytest.raises(nv.BadInput, match="already enrolled"):
        vault.enroll("Zoe\u0308", first[1])
    assert vault.key("Zoe\u0308", later[0]) == key


def test_awkward_names_stay_text_and_distinct(vault, first, later):
    names = ["=1+1", "../x", "a|b", "007", "7", "NA", "'; DROP TABLE rows; --", "名前"]
    keys = [vault.enroll(name, samples) for name, samples in zip(names, first, strict=False)]
    assert [member.name for member in vault.members()] == sorted(names)
    assert [vault.key(name, samples) for name, samples in zip(names, later, strict=False)] == keys


@pytest.mark.parametrize(
    "wrong",
    [{"name": n} for n in ("", " ", "a\nb", "\udc80", "x" * 257, 7)] + [{"purpose": ""}, {"passphrase": ""}],
)
def test_a_bad_name_purpose_or_passphrase_enrols_nobody(vault, first, wrong):
    with pytest.raises(nv.BadInput, match=next(iter(wrong))):
        vault.enroll(**{"name": "ana", "samples": first[0]} | wrong)
    assert vault.members() == []


def test_an_unknown_name_is_bad_input(vault, later):
    for action in (lambda: vault.key("ana", later[0]), lambda: vault.revoke("ana")):
        with pytest.raises(nv.BadInput, match="nobody named 'ana'"):
            action()


@pytest.mark.parametrize("setting", [{"fmr": 0.1}, {"fmr": 1e-10}, {"fmr": np.nan}, {"min_recovery": 50}])
def test_a_setting_out_of_range_creates_nothing(path, model, setting):
    with pytest.raises(nv.BadInput, match=next(iter(setting))):
        nv.Vault.create(path, model, **setting)
    assert not path.exists() and not secret_path("vault").exists()


def test_a_model_that_would_lock_people_out_is_refused_with_a_cure(vault, path, first):
    weak = nv.train(nv.synthetic_cohort(60, noise=3.0, drift=2.0), nv.Config(recipe="linear"))
    with pytest.raises(nv.BadInput, match=r"min_recovery is 50%.*latent_dim"):
        nv.Vault.create(path.with_name("weak"), weak)
    strict = nv.Vault.create(path.with_name("strict"), vault.model())
    with pytest.raises(nv.BadInput, match="min_recovery"):
        strict.enroll("ana", first[0], model=weak)


def test_a_new_model_serves_later_enrolments_and_costs_no_key(vault, path, secret, other_model, first, later):
    keys = [vault.enroll("0", first[0]), vault.enroll("1", first[1], model=other_model), vault.enroll("2", first[2])]
    reopened = nv.Vault.open(path, secret)
    assert [reopened.model(name).latent_dim for name in "012"] == [40, 48, 48]
    assert [reopened.key(str(n), later[n]) for n in range(3)] == keys


def test_a_model_leaves_the_vault_with_its_last_record(vault, sql, other_model, first):
    vault.enroll("ana", first[0])
    vault.enroll("ben", first[1], model=other_model)
    assert len(sql("SELECT id FROM rows WHERE section = 'model'")) == 2
    vault.revoke("ana")
    vault.revoke("ben")
    assert len(sql("SELECT id FROM rows WHERE section = 'model'")) == 1
    assert vault.model().to_bytes() == other_model.to_bytes()


def test_enrolling_again_after_revoke_gives_an_unrelated_key(vault, first):
    before = vault.enroll("ana", first[0])
    vault.revoke("ana")
    assert 80 < (int.from_bytes(before) ^ int.from_bytes(vault.enroll("ana", first[0]))).bit_count() < 176


def test_threads_share_one_vault(vault, first, later):
    with ThreadPoolExecutor(4) as pool:
        keys = list(pool.map(lambda n: vault.enroll(str(n), first[n]), range(8)))
        assert list(pool.map(lambda n: vault.key(str(n), later[n]), range(8))) == keys


def test_the_secret_file_is_private_and_announced_once(path, model, caplog):
    nv.Vault.create(path, model)
    nv.Vault.create(path.with_name("second"), model)
    assert caplog.text.count(str(secret_path("vault"))) == 1 and "Back it up" in caplog.text
    assert [file.stat().st_mode & 0o777 for file in (path, secret_path("vault"))] == [0o600, 0o600]


def test_a_missing_or_wrong_secret_is_its_own_error_and_none_is_made(vault, path):
    with pytest.raises(nv.BadSecret, match="NEURAL_VAULT_SECRET_FILE"):
        nv.Vault.open(path)
    assert not secret_path("vault").exists()
    for content, message in ((bytes(32), "wrong secret"), (b"short", "32 bytes")):
        secret_path("vault").write_bytes(content)
        for secret in (None, content):
            with pytest.raises(nv.BadSecret, match=message):
                nv.Vault.open(path, secret)


def test_create_never_overwrites_a_file_or_makes_a_secret_for_it(vault, path, model):
    before = path.read_bytes()
    with pytest.raises(nv.BadInput, match="already there"):
        nv.Vault.create(path, model)
    assert path.read_bytes() == before and not secret_path("vault").exists()


def test_a_record_is_bound_to_its_store_and_to_every_field(model, first, later):
    made, root = record.make(model, model.prototype(first[0]), 1e-4, name="ana", store_key=b"k" * 32)
    probe = model.prototype(later[0])
    assert record.try_probe(made, model, probe, store_key=b"k" * 32).root == root
    assert record.try_probe(made, model, probe, store_key=b"K" * 32) is None
    for change in ({"name": "ben"}, {"fmr": 1e-2}, {"count": 1.0}, {"model_id": b"m" * 32}, {"salt": bytes(32)}):
        assert record.try_probe(dataclasses.replace(made, **change), model, probe, store_key=b"k" * 32) is None


def test_derive_key_gives_the_published_vector():
    key, text = nv.derive_key([0.6, -0.8, 0.0005, -0.0015])
    assert text.startswith("790ca9281a1409d7") and key.hex() == text and len(key) == 32
    assert nv.derive_key([0.6, -0.8, 0.0005, -0.0015], 128)[0] == key[:16]


@given(st.lists(st.integers(0, 998), min_size=1, max_size=40))
def test_derive_key_truncates_to_thousandths(thousandths):
    low, high, above = (nv.derive_key((np.array(thousandths) + part) / 1000) for part in (0.1, 0.9, 1.1))
    assert low == high != above


@pytest.mark.parametrize("arguments", [([np.nan],), ([40.0],), ([],), (np.eye(2),), (["a"],), ([0.5], 12)])
def test_derive_key_refuses_what_it_cannot_represent(arguments):
    with pytest.raises(nv.BadInput):
        nv.derive_key(*arguments)
