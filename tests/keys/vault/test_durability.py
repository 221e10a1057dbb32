"""Every key that was handed out, and not revoked, comes back. Writers are forks, so each costs milliseconds."""

import itertools
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import neural_vault as nv
from neural_vault.keys.enrolling import enroll_at

resource = pytest.importorskip("resource")
FORK = multiprocessing.get_context("fork")


def assert_consistent(vault, sql):
    members = vault.members()
    with vault._reading() as contents:
        assert sum(usage.records for usage in contents.ledger.models.values()) == len(members)
    assert sql("PRAGMA integrity_check") == [("ok",)]


def test_200_kills_lose_no_key(vault, path, secret, sql, model, other_model, first, later):
    def churn(pipe, enrolled, seed):
        rng = random.Random(seed)
        while True:
            n = rng.randrange(4)
            action = rng.choice(["refresh", "revoke"]) if n in enrolled else "enroll"
            pipe.send((action, n, None))
            if action == "revoke":
                vault.revoke(str(n))
                enrolled.remove(n)
                pipe.send(("revoked", n, None))
            else:
                key = getattr(vault, action)(str(n), first[n], model=rng.choice([model, other_model]))
                enrolled.add(n)
                pipe.send(("printed", n, key))

    rng, keys, killed_in, journals = random.Random(0), {}, set(), 0
    vault.enroll("warm", first[9], model=other_model)
    vault.revoke("warm")
    for seed in range(200):
        receiver, sender = FORK.Pipe(duplex=False)
        writer = FORK.Process(target=churn, args=(sender, set(keys), seed))
        writer.start()
        sender.close()
        assert receiver.poll(60)
        time.sleep(rng.uniform(0, 0.04))
        if seed % 2:  # half of the kills wait for a transaction, which chance alone would seldom hit
            deadline = time.monotonic() + 5
            while not Path(f"{path}-journal").exists() and time.monotonic() < deadline:
                time.sleep(0.0002)
            time.sleep(rng.uniform(0, 0.002))
        writer.kill()
        writer.join()
        assert writer.exitcode == -9
        journals += Path(f"{path}-journal").exists()
        with suppress(EOFError):
            while True:
                action, n, key = receiver.recv()
                if action == "printed":
                    assert keys.setdefault(n, key) == key
                elif action == "revoked":
                    del keys[n]

        killed_in.add(action)
        reopened = nv.Vault.open(path, secret)
        present = {int(member.name) for member in reopened.members()}
        if action == "revoke" and n not in present:
            del keys[n]
        elif action == "enroll" and n in present:
            keys[n] = reopened.key(str(n), later[n])
        assert {n: reopened.key(str(n), later[n]) for n in present} == keys
        assert_consistent(reopened, sql)
    assert killed_in >= {"enroll", "refresh", "revoke"} and journals > 10


def test_a_full_disk_is_an_error_that_loses_no_key(vault, path, sql, other_model, first, later):
    keys = {"0": vault.enroll("0", first[0])}
    usual, failures = resource.getrlimit(resource.RLIMIT_FSIZE), 0
    for n, room in zip(itertools.count(1), range(0, 2 * path.stat().st_size, 9001)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, usual[1]))
        try:
            vault.refresh("0", first[0])
            keys[str(n)] = vault.enroll(str(n), first[n], model=other_model)
        except nv.BadInput as error:
            failures += str(error).startswith("cannot use the vault")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert {member.name: vault.key(member.name, later[int(member.name)]) for member in vault.members()} == keys
        assert_consistent(vault, sql)
    assert failures > 3


def test_a_dead_vaults_journal_is_never_played_into_a_new_one(path, model, secret):
    Path(f"{path}-journal").write_bytes(b"left by a crash")
    with pytest.raises(nv.BadInput, match="earlier vault"):
        nv.Vault.create(path, model, secret)


def write_share(path, stored, people, worker):
    """Enrol a share of the people, racing to create the secret, the vault and one name."""
    options = {"model": nv.Model.from_bytes(stored), "fmr": None, "min_recovery": None, "passphrase": None}
    keys = {}
    for name, n in [("contested", 48 + worker)] + [(str(n), n) for n in range(worker, 32, 8)]:
        try:
            keys[name] = n, enroll_at(path, name, lambda _, n=n: people[n], purpose="default", **options)
        except nv.BadInput as error:
            assert name == "contested" and "already enrolled" in str(error)
    vault = nv.Vault.open(path)
    vault.refresh(str(worker), people[worker])
    vault.revoke(str(worker + 8))
    return [item for item in keys.items() if item[0] != str(worker + 8)]


def test_8_writers_at_once_lose_no_key(path, sql, model, first, later):
    with ProcessPoolExecutor(8, FORK) as pool:
        shares = [pool.submit(write_share, path, model.to_bytes(), first, worker) for worker in range(8)]
        printed = [item for share in shares for item in share.result()]
    vault = nv.Vault.open(path)
    assert len(printed) == len(vault.members()) == 25
    assert all(vault.key(name, later[n]) == key for name, (n, key) in printed)
    assert list(path.parent.iterdir()) == [path]
    assert_consistent(vault, sql)
