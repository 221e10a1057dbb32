import base64
import logging
import random
import sqlite3

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.keys import record, sketch
from neural_vault.keys.root import from_recovery_code, key_for
from neural_vault.keys.store import Store


def test_no_secret_reaches_a_log_an_error_a_repr_or_the_disk(vault, path, model, secret, first, later, caplog):
    caplog.set_level(logging.DEBUG)
    key = vault.enroll("a rare name", first[0], passphrase="open sesame")
    code = vault.recovery_code("a rare name", later[0], passphrase="open sesame")
    vault.refresh("a rare name", first[0, :3], recovery_code=code, new_passphrase="open sesame")
    stored = vault._record("a rare name")
    match = vault._unlock(stored, later[0], "open sesame")
    shown = [vault, vault._store, vault.members(), stored, match, model.prototype(first[0])]
    for action in (
        lambda: vault.key("a rare name", later[1], passphrase="open sesame"),
        lambda: vault.key("a rare name", later[0], passphrase=b"open sesame"),
        lambda: vault.refresh("a rare name", later[0], recovery_code=code + "A"),
        lambda: nv.Vault.open(path, secret + b"!"),
    ):
        with pytest.raises(nv.NeuralVaultError) as raised:
            action()
        shown += [raised.value, raised.value.__cause__]

    text, disk = repr(shown) + caplog.text, b"".join(file.read_bytes() for file in path.parent.iterdir())
    for value in (key, secret, match.root, b"open sesame", code.encode(), match.vector.tobytes()[:16]):
        for form in (value, value.hex().encode(), base64.b64encode(value), repr(value)[2:-1].encode()):
            assert form not in disk and form not in text.encode()
    assert "array(" not in text
    assert b"a rare name" not in disk and model.to_bytes()[-64:] not in disk


def test_with_the_secret_the_root_still_needs_decoding(vault, path, model, secret, first, later, monkeypatch):
    drawn, enroll = [], sketch.enroll
    monkeypatch.setattr(sketch, "enroll", lambda *arguments: drawn.append(enroll(*arguments)) or drawn[-1])
    key = vault.enroll("ana", first[0])
    root, message = from_recovery_code(vault.recovery_code("ana", later[0])), drawn[0][1]
    with (store := Store.open(path, "vault", secret)).reading() as rows:
        unsealed = rows.get("record", "ana") + rows.get("ledger", "")
        stored = record.Record.from_bytes(rows.get("record", "ana"))

    assert key_for(root) == key and root not in unsealed and key not in unsealed and message not in unsealed
    assert model.prototype(first[0]).vector.tobytes()[:8] not in unsealed
    _, pad_key = record._message_keys(stored, store.key, b"")
    guesses = [random.Random(n).randbytes(len(message)) for n in range(1000)] + [b"", message]
    opens = [stored.holds(record._xor(stored.padded_root, record.hmac_sha256(pad_key, guess))) for guess in guesses]
    assert np.flatnonzero(opens).tolist() == [len(guesses) - 1]


def test_a_passphrase_masks_the_sketch_too(model, first, monkeypatch):
    drawn, enroll = [], sketch.enroll
    monkeypatch.setattr(sketch, "enroll", lambda *arguments: drawn.append(enroll(*arguments)) or drawn[-1])
    prototype = model.prototype(first[0])
    for passphrase in (None, "open sesame"):
        record.make(model, prototype, 1e-6, passphrase=passphrase)
    unmasked = [m in sketch.Sketch.from_bytes(s, model, None).candidates(prototype.vector) for s, m in drawn]
    assert unmasked == [True, False]


def test_revoke_and_refresh_leave_no_byte_of_the_old_record(vault, path, sql, first, later):
    seen = set()
    for action in ("enroll", "refresh"):
        for n in range(4):
            getattr(vault, action)(str(n), first[n])
        seen |= set(sql("SELECT sealed FROM rows WHERE section = 'record'"))
    vault.revoke("1")
    gone = seen - set(sql("SELECT sealed FROM rows WHERE section = 'record'"))
    disk = path.read_bytes()
    assert len(gone) == 5 and list(path.parent.iterdir()) == [path]
    assert not any(sealed[at : at + 16] in disk for (sealed,) in gone for at in range(0, len(sealed) - 16, 64))


def test_deleted_rows_leave_no_trace_however_the_table_was_rebalanced(path, secret, sql):
    rng = random.Random(1)  # without the padding, this history leaves a row behind in SQLite 3.40
    with Store.creating(path, "vault", secret) as store:
        pass
    with store.writing() as rows:
        for n in range(1000):
            rows.put("record", str(n), bytes(rng.randrange(300)))
    seen = set(sql("SELECT substr(sealed, 1, 12) FROM rows"))
    with store.writing() as rows:
        for n in rng.sample(range(1000), 900):
            rows.delete("record", str(n))
    gone, disk = seen - set(sql("SELECT substr(sealed, 1, 12) FROM rows")), path.read_bytes().replace(bytes(64), b"")
    assert len(gone) == 900 and not any(nonce in disk for (nonce,) in gone)


def test_key_does_no_more_work_in_a_large_vault(vault, first, later, monkeypatch):
    key, steps, connect = vault.enroll("ana", first[0]), [], sqlite3.connect

    def counted(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: steps.append(1), 1)
        return database

    def work():
        steps.clear()
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", counted)
            assert vault.key("ana", later[0]) == key
        return len(steps)

    small = work()
    with vault._store.writing() as rows:
        for n in range(5000):
            rows.put("record", str(n), b"")
    assert 0 < work() <= small + 5
