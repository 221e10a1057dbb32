"""Whatever happens to a file, it gives one of our errors or the right key."""

import dataclasses
import json
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import neural_vault as nv
from neural_vault.keys import record
from neural_vault.keys.ledger import Ledger, Usage
from neural_vault.keys.passphrase import Cost
from neural_vault.keys.store import Store


def flipped(data, place, bits=1):
    place %= len(data)
    return data[:place] + bytes([data[place] ^ bits]) + data[place + 1 :]


def key_or_none(path, secret, name, samples):
    with suppress(nv.NeuralVaultError):
        return nv.Vault.open(path, secret).key(name, samples)
    return None


@pytest.fixture(scope="module")
def made(model, first):
    return record.make(model, model.prototype(first[0]), 1e-4, name="ana")


def test_changing_any_byte_of_a_record_is_an_error(vault, first):
    vault.enroll("ana", first[0])
    with vault._store.writing() as rows:
        (sealed,) = rows._database.execute("SELECT sealed FROM rows WHERE section = 'record'").fetchone()
        for place in range(len(sealed)):
            rows._database.execute("UPDATE rows SET sealed = ? WHERE section = 'record'", [flipped(sealed, place)])
            with pytest.raises(nv.BadFile):
                rows.get("record", "ana")


def test_swapped_records_open_for_nobody(vault, sql, first, later):
    vault.enroll("ana", first[0])
    vault.enroll("ben", first[1])
    ids, sealed = zip(*sql("SELECT id, sealed FROM rows WHERE section = 'record'"), strict=True)
    for row in zip(sealed, reversed(ids), strict=True):
        sql("UPDATE rows SET sealed = ? WHERE id = ?", *row)
    for samples in later[:2]:
        with pytest.raises(nv.BadFile):
            vault.key("ana", samples)


def test_a_damaged_record_harms_nobody_else_and_can_be_revoked(vault, sql, first, later):
    vault.enroll("ana", first[0])
    sql("UPDATE rows SET sealed = 7 WHERE section = 'record'")
    key = vault.enroll("ben", first[1])
    assert [member.name for member in vault.members()] == ["ben"]
    vault.revoke("ana")
    assert len(sql("SELECT id FROM rows WHERE section = 'record'")) == 1 and vault.key("ben", later[1]) == key


def test_keys_outlive_the_ledger(vault, path, secret, sql, first, later):
    key = vault.enroll("ana", first[0])
    sql("DELETE FROM rows WHERE section = 'ledger'")
    assert key_or_none(path, secret, "ana", later[0]) == key


def test_a_truncated_or_corrupted_file_never_gives_another_key(vault, path, secret, first, later):
    key, _ = vault.enroll("ana", first[0]), vault.enroll("ben", first[1])
    whole, rng = path.read_bytes(), random.Random(0)
    places = [*range(108), *rng.sample(range(4096), 300), *rng.sample(range(len(whole)), 100)]
    files = [whole[:size] for size in (0, 50, 1024, len(whole) - 1, *rng.sample(range(len(whole)), 40))]
    outcomes = set()
    for data in files + [flipped(whole, place, rng.randrange(1, 256)) for place in places]:
        path.write_bytes(data)
        outcomes.add(key_or_none(path, secret, "ana", later[0]))
    assert outcomes == {key, None}


def test_a_vault_replaced_while_open_is_not_written_to(vault, path, model, secret, first):
    path.unlink()
    nv.Vault.create(path, model, secret)
    with pytest.raises(nv.BadFile, match="replaced"):
        vault.enroll("ana", first[0])


def test_a_gallery_is_not_taken_for_a_vault(path, secret):
    with Store.creating(path, "gallery", secret):
        pass
    with pytest.raises(nv.BadFile, match="is a gallery, not a vault"):
        nv.Vault.open(path, secret)


@settings(max_examples=300)
@given(st.integers(0, 260) | st.integers(0, 10**4), st.integers(1, 255), st.none() | st.integers(0, 400))
def test_a_record_changed_by_a_holder_of_the_secret_gives_no_root(made, model, later, place, bits, size):
    match = None
    with suppress(nv.BadFile):
        changed = record.Record.from_bytes(flipped(made[0].to_bytes(), place, bits)[:size])
        match = record.try_probe(changed, model, model.prototype(later[0]))
    assert match is None


@pytest.mark.parametrize(
    "change",
    [{"cost": Cost(*cost)} for cost in [(2**31, 3, 4), (64, 255, 4), (4096, 3, 200), (64, 0, 1)]]
    + [{"sketch": bytes(2**20)}, {"fmr": 1.0}, {"count": float("nan")}],
)
def test_costs_and_sizes_in_a_record_are_capped(made, change):
    with pytest.raises(nv.BadFile):
        record.Record.from_bytes(dataclasses.replace(made[0], **change).to_bytes())


@settings(max_examples=200)
@given(st.data())
def test_the_ledger_parser_gives_a_usable_ledger_or_bad_file(data):
    document = node = json.loads(Ledger(1e-4, 0.5, "0" * 64, {"0" * 64: Usage(1, ["ana"])}).to_bytes())
    while isinstance(node[field := data.draw(st.sampled_from(sorted(node)))], dict) and data.draw(st.booleans()):
        node = node[field]
    node[field] = data.draw(st.recursive(st.none() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=3))
    with suppress(nv.BadFile):
        ledger = Ledger.from_bytes(json.dumps(document).encode())
        assert Ledger.from_bytes(ledger.to_bytes()) == ledger
        assert ledger.usage(ledger.current).evidence.after(True).odds > 0
