import base64
import getpass
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import neural_vault as nv
from neural_vault.cli.app import main
from neural_vault.keys.secret import secret_path
from neural_vault.progress import log


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch, model, strangers):
    monkeypatch.chdir(tmp_path)
    model.save("model.nvm")
    for name, samples in zip(("ana", "ben"), strangers, strict=False):
        np.save(f"{name}1.npy", samples[:4])
        np.save(f"{name}2.npy", samples[4:])


@pytest.fixture
def call(capsysbinary, monkeypatch):
    """Run a command on the vault `v` in this process, check its exit code, and give stdout and stderr."""
    monkeypatch.setattr(log, "handlers", [])

    def command(line, code=0):
        with pytest.raises(SystemExit) as stopped:
            main([*line.split(), "--vault", "v"])
        out, err = capsysbinary.readouterr()
        assert stopped.value.code == code, err
        assert code == 0 or not out
        return out, err.decode()

    return command


def test_another_process_prints_the_same_key_and_an_impostor_gets_nothing(run):
    enrolled = run("enroll", "ana", "ana1.npy", "--vault", "v", "--model", "model.nvm")
    assert re.fullmatch(r"[0-9a-f]{64}\n", enrolled.stdout) and str(secret_path("vault")) in enrolled.stderr
    Path("model.nvm").unlink()
    assert run("key", "ana", "ana2.npy", "--vault", "v").stdout == enrolled.stdout
    impostor = run("key", "ana", "ben2.npy", "--vault", "v")
    assert (impostor.returncode, impostor.stdout) == (1, "")


def test_formats_spell_one_key(call):
    key = bytes.fromhex(call("enroll ana ana1.npy --model model.nvm --purpose backup")[0].decode())
    assert call("key ana ana2.npy --purpose backup --format raw")[0] == key
    assert call("key ana ana2.npy --purpose backup --format base64")[0] == base64.b64encode(key) + b"\n"
    assert call("key ana ana2.npy --format raw")[0] != key


@pytest.mark.parametrize(
    "options",
    [
        "ana1.npy",
        "missing.npy --model model.nvm",
        "nan.npy --model model.nvm",
        "ana1.npy --model ana1.npy",
        "ana1.npy --model model.nvm --fmr 0.5",
        "ana1.npy --model model.nvm --passphrase-file empty",
    ],
)
def test_a_failed_first_enrolment_leaves_no_vault(call, options):
    np.save("nan.npy", np.full((2, 64), np.nan))
    Path("empty").touch()
    before = set(Path().iterdir())
    call(f"enroll ana {options}", 2)
    assert set(Path().iterdir()) == before and not secret_path("vault").exists()


def test_options_for_an_existing_vault_are_used_or_refused(call):
    nv.train(nv.synthetic_cohort(80, seed=3), nv.Config(recipe="linear")).save("other.nvm")
    call("enroll ana ana1.npy --model model.nvm")
    assert "fixed at 0.0001" in call("enroll ben ben1.npy --fmr 1e-6", 2)[1]
    assert "now use the model" in call("enroll ben ben1.npy --model other.nvm --fmr 1e-4")[1]
    assert len({member["model"] for member in json.loads(call("list --json")[0])}) == 2


def test_a_missing_secret_is_not_replaced(call):
    call("enroll ana ana1.npy --model model.nvm")
    secret_path("vault").unlink()
    assert "secret file" in call("enroll ben ben1.npy --model model.nvm", 2)[1]
    assert not secret_path("vault").exists()


def test_a_passphrase_comes_from_a_file_or_a_prompt_and_is_never_echoed(call, monkeypatch):
    Path("words").write_bytes(b"\xef\xbb\xbfopen sesame\r\n")
    typed = iter(["open sesame", "open sesame", "one", "two"])
    monkeypatch.setattr(getpass, "getpass", lambda _: next(typed))
    key = call("enroll ana ana1.npy --model model.nvm --ask-passphrase")[0]
    assert call("key ana ana2.npy --passphrase-file words")[0] == key
    call("key ana ana2.npy", 1)
    assert "not the same" in call("enroll ben ben1.npy --ask-passphrase", 2)[1]
    for mistake in ("--passphrase sesame", "--passphrase=sesame", "--passphrase-file sesame"):
        assert "sesame" not in call(f"key ana ana2.npy {mistake}", 2)[1]


def test_refresh_by_reading_or_recovery_code_then_revoke(call):
    key = call("enroll ana ana1.npy --model model.nvm")[0]
    assert call("refresh ana ana2.npy")[0] == call("refresh ana --probe ana1.npy")[0] == key
    call("refresh ana ben1.npy", 1)
    call("recovery-code ana ben1.npy", 1)
    Path("code").write_bytes(call("recovery-code ana ana1.npy")[0])
    call("refresh ana ben1.npy --recovery-code-file code")
    assert call("key ana ben2.npy")[0] == key
    assert call("list")[0] == b"ana\n"
    call("revoke ana")
    call("key ana ben2.npy", 2)
    assert call("list")[0] == b""


@pytest.mark.parametrize(("line", "heavy"), [("list", "numpy"), ("key ana ana2.npy", "torch|sklearn|matplotlib")])
def test_quick_commands_import_nothing_heavy(call, line, heavy):
    call("enroll ana ana1.npy --model model.nvm")
    words = [sys.executable, "-X", "importtime", "-m", "neural_vault", *line.split(), "--vault", "v"]
    imports = subprocess.run(words, capture_output=True, text=True, check=True).stderr
    assert "sqlite3" in imports and not re.search(heavy, imports)


@pytest.mark.parametrize(
    ("error", "code"), [(RuntimeError, 3), (MemoryError, 2), (EOFError, 2), (KeyboardInterrupt, 130)]
)
def test_no_failure_passes_for_no_match(call, monkeypatch, error, code):
    def fail(*_):
        raise error

    monkeypatch.setattr(nv.Vault, "open", fail)
    call("key ana ana2.npy", code)


def test_a_pipe_that_nobody_reads_does_not_pass_for_no_match(call):
    call("enroll ana ana1.npy --model model.nvm")
    words = [sys.executable, "-m", "neural_vault", "key", "ana", "ana2.npy", "--vault", "v"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 2
