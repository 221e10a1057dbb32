import pytest
from hypothesis import given
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.keys import vault as vault_module
from neural_vault.keys.root import from_recovery_code, to_recovery_code


def test_new_samples_and_a_new_model_keep_every_key(vault, path, secret, other_model, first, later):
    key, backup = vault.enroll("ana", first[0]), vault.key("ana", later[0], purpose="backup")
    assert vault.refresh("ana", later[0]) == key
    assert vault.refresh("ana", later[0], model=other_model) == key
    reopened = nv.Vault.open(path, secret)
    assert reopened.model("ana").latent_dim == 48
    assert reopened.key("ana", first[0], purpose="backup") == backup


def test_a_new_model_may_take_another_kind_of_sample(vault, first, later):
    narrow = nv.train(nv.synthetic_cohort(60, features=50), nv.Config(recipe="linear"))
    key = vault.enroll("ana", first[0])
    vault.refresh("ana", first[5, :, :50], probe=later[0], model=narrow)
    assert vault.key("ana", later[5, :, :50]) == key


def test_a_passphrase_is_kept_unless_it_is_changed_or_removed(vault, first, later):
    key = vault.enroll("ana", first[0])
    vault.refresh("ana", later[0], new_passphrase="one")
    vault.refresh("ana", first[0], passphrase="one")
    assert vault.has_passphrase("ana")
    vault.refresh("ana", later[0], passphrase="one", new_passphrase="two")
    with pytest.raises(nv.NoMatch):
        vault.key("ana", first[0], passphrase="one")
    vault.refresh("ana", later[0], passphrase="two", remove_passphrase=True)
    assert vault.key("ana", first[0]) == key


def test_a_probe_alone_changes_the_passphrase_and_keeps_the_prototype(vault, first, later):
    key = vault.enroll("ana", first[0])
    vault.refresh("ana", probe=later[0, :3], new_passphrase="one")
    assert vault.members()[0].samples == 4
    assert vault.key("ana", later[0], passphrase="one") == key


def test_the_recovery_code_restores_a_changed_body_and_a_forgotten_passphrase(vault, first, later):
    key = vault.enroll("ana", first[0], passphrase="forgotten")
    code = vault.recovery_code("ana", later[0], passphrase="forgotten")
    assert from_recovery_code(code) != key
    with pytest.raises(nv.BadInput, match="has a passphrase"):
        vault.refresh("ana", first[1], recovery_code=code)
    vault.refresh("ana", first[1], recovery_code=code, new_passphrase="new")
    assert vault.key("ana", later[1], passphrase="new") == key
    with pytest.raises(nv.NoMatch):
        vault.key("ana", later[0], passphrase="new")


def test_a_refused_refresh_changes_nothing(vault, path, model, other_model, first, later):
    vault.enroll("ana", first[0], passphrase="right")
    vault.enroll("ben", first[1])
    bens, before = vault.recovery_code("ben", later[1]), path.read_bytes()
    for error, arguments in [
        (nv.NoMatch, {"samples": later[1], "passphrase": "right"}),
        (nv.NoMatch, {"samples": later[0], "passphrase": "wrong"}),
        (nv.NoMatch, {"samples": later[0], "recovery_code": bens, "new_passphrase": "x"}),
        (nv.BadSample, {"samples": later[2], "probe": later[0], "passphrase": "right"}),
        (nv.BadSample, {"samples": later[2], "probe": later[0], "passphrase": "right", "model": other_model}),
        (nv.BadInput, {"samples": later[0], "passphrase": "right", "new_passphrase": ""}),
        (nv.BadInput, {"samples": later[0], "new_passphrase": "x", "remove_passphrase": True}),
        (nv.BadInput, {"probe": later[0], "passphrase": "right", "model": model}),
        (nv.BadInput, {"recovery_code": bens}),
    ]:
        with pytest.raises(error):
            vault.refresh("ana", **arguments)
    assert path.read_bytes() == before


def test_a_refresh_cannot_undo_a_revoke_and_enrolment_that_overtook_it(vault, first, later, monkeypatch):
    vault.enroll("ana", first[0])
    issued = []

    def overtake(*_):
        vault.revoke("ana")
        issued.append(vault.enroll("ana", first[1]))

    monkeypatch.setattr(vault_module, "require_same_person", overtake)
    with pytest.raises(nv.BadInput, match="another process"):
        vault.refresh("ana", later[0], probe=first[0])
    assert [vault.key("ana", later[1])] == issued


@given(st.binary(min_size=32, max_size=32), st.integers(6, 68))
def test_a_recovery_code_survives_retyping_but_not_a_slip(root, place):
    code = to_recovery_code(root)
    assert from_recovery_code(f" {code.lower().replace('-', ' ')}\n") == root
    with pytest.raises(nv.BadInput, match="recovery code"):
        from_recovery_code(code[:place] + ("A" if code[place] != "A" else "B") + code[place + 1 :])
