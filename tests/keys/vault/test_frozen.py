"""Files written once and kept, so that no change can quietly lock people out of a vault that they already have."""

import base64
import hashlib
import hmac
import json
import shutil
import struct
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from cryptography.hazmat.primitives.kdf.hkdf import HKDF, HKDFExpand

import neural_vault as nv
from neural_vault.keys.sketch import Sketch

FROZEN = Path(__file__).parents[2] / "frozen" / "vault"
VECTORS = json.loads((FROZEN / "vectors.json").read_text())
SECRET = bytes.fromhex(VECTORS["secret"])


@pytest.mark.parametrize("person", VECTORS["people"])
def test_the_good_vault_gives_its_keys_and_recovery_codes(path, person):
    vault = nv.Vault.open(shutil.copy(FROZEN / "good.vault", path), SECRET)
    reading = {"name": person["name"], "samples": person["probe"], "passphrase": person["passphrase"]}
    assert {purpose: vault.key(**reading, purpose=purpose).hex() for purpose in person["keys"]} == person["keys"]
    assert vault.recovery_code(**reading) == person["recovery_code"]
    assert vault.refresh(**reading).hex() == person["keys"]["default"]


@pytest.mark.parametrize(("file", "message"), VECTORS["bad"].items())
def test_each_bad_vault_is_refused_for_its_own_fault(path, file, message):
    person = VECTORS["people"][0]
    with pytest.raises(nv.BadFile, match=message):
        nv.Vault.open(shutil.copy(FROZEN / file, path), SECRET).key(person["name"], person["probe"])


@pytest.mark.parametrize("person", VECTORS["people"])
def test_the_steps_in_the_format_page_give_the_same_keys(path, sql, person):
    shutil.copy(FROZEN / "good.vault", path)
    [(store_id, verifier)] = sql("SELECT id, verifier FROM header")
    keys = HKDF(SHA256(), 128, store_id, b"neural-vault store v1 vault").derive(SECRET)
    assert keys[:32] == verifier

    def value(section, name):
        row_id = hmac.digest(keys[32:64], f"{section}\0{name}".encode(), "sha256")
        [(sealed,)] = sql("SELECT sealed FROM rows WHERE section = ? AND id = ?", section, row_id)
        return AESGCM(keys[64:96]).decrypt(sealed[:12], sealed[12:], section.encode() + row_id)

    record = value("record", person["name"])
    salt, (memory, passes, lanes, length) = record[96:128], struct.unpack(">IBBH", record[176:184])
    model, stretched, mask = nv.Model.from_bytes(value("model", record[128:160].hex())), b"", None
    if memory:
        argon2 = Argon2id(salt=salt, length=32, iterations=passes, lanes=lanes, memory_cost=memory)
        stretched = argon2.derive(person["passphrase"].encode())
        mask = HKDF(SHA256(), 32, salt, b"neural-vault mask v1").derive(stretched)
    info = b"neural-vault record v1 " + hashlib.sha256(record[64:]).digest()
    macs = HKDF(SHA256(), 64, salt, info).derive(keys[96:] + stretched)
    candidates = Sketch.from_bytes(record[184 + length :], model, mask).candidates(model.embed(person["probe"])[0])
    message = next(m for m in candidates if hmac.digest(macs[:32], m, "sha256") == record[:32])
    root = (int.from_bytes(record[32:64]) ^ int.from_bytes(hmac.digest(macs[32:], message, "sha256"))).to_bytes(32)

    assert HKDFExpand(SHA256(), 32, b"neural-vault root v1 check " + salt).derive(root) == record[64:96]
    assert HKDFExpand(SHA256(), 32, b"neural-vault root v1 key backup").derive(root).hex() == person["keys"]["backup"]
    letters = base64.b32encode(root + hashlib.sha256(root).digest()[:3]).decode()
    assert person["recovery_code"].replace("-", "") == "NVRC1" + letters
