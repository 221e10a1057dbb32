"""The commands that work on a vault."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from neural_vault.cli.inputs import Reading
from neural_vault.cli.options import Json, Name, SampleFiles, show
from neural_vault.cli.secret_io import KeyOutput, Passphrase, secret_text
from neural_vault.progress import log

if TYPE_CHECKING:
    from neural_vault.keys.vault import Vault
    from neural_vault.scoring.model import Model

VaultFile = Annotated[Path, typer.Option("--vault", help="The vault's file.")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="The model for this and later enrolments.")]


def _open(path: Path) -> "Vault":
    from neural_vault.keys.vault import Vault

    return Vault.open(path)


def _load(path: Path | None) -> "Model | None":
    from neural_vault.scoring.model import Model

    return Model.load(path) if path else None


def enroll(
    name: Name,
    samples: SampleFiles,
    path: VaultFile,
    output: KeyOutput,
    passphrase: Passphrase,
    reading: Reading,
    model: ModelFile = None,
    fmr: Annotated[float | None, typer.Option(help="Share of impostors a new vault accepts; 1e-4 by default.")] = None,
    min_recovery: Annotated[
        float | None, typer.Option(help="A new vault refuses models that recover fewer keys; 0.5 by default.")
    ] = None,
) -> None:
    """Enrol a person and print their key. The first call creates the vault, and needs --model."""
    from neural_vault.keys.enrolling import enroll_at

    enrolled = enroll_at(
        path,
        name,
        lambda layout: reading.samples(samples, layout),
        model=_load(model),
        fmr=fmr,
        min_recovery=min_recovery,
        passphrase=passphrase.read(confirm=True),
        purpose=output.purpose,
    )
    output.show(enrolled)


def key(
    name: Name, samples: SampleFiles, path: VaultFile, output: KeyOutput, passphrase: Passphrase, reading: Reading
) -> None:
    """Print a person's key from a new reading, or exit with 1."""
    vault = _open(path)
    probe = reading.samples(samples, vault.model(name).layout)
    typed = passphrase.read(needed=vault.has_passphrase(name))
    output.show(vault.key(name, probe, passphrase=typed, purpose=output.purpose))


def recovery_code(name: Name, samples: SampleFiles, path: VaultFile, passphrase: Passphrase, reading: Reading) -> None:
    """Print the code that lets refresh restore a person's keys when readings no longer match."""
    vault = _open(path)
    probe = reading.samples(samples, vault.model(name).layout)
    typer.echo(vault.recovery_code(name, probe, passphrase=passphrase.read(needed=vault.has_passphrase(name))))
    log.info("Keep this code offline: it is worth all of this person's keys, with no reading or passphrase.")


def refresh(
    name: Name,
    path: VaultFile,
    output: KeyOutput,
    passphrase: Passphrase,
    reading: Reading,
    samples: Annotated[
        list[Path] | None, typer.Argument(metavar="[SAMPLES]...", help="Recordings that replace the enrolled ones.")
    ] = None,
    probe: Annotated[
        list[Path] | None, typer.Option(help="A matching reading, if not SAMPLES. Repeat it for more files.")
    ] = None,
    model: ModelFile = None,
    recovery_code_file: Annotated[Path | None, typer.Option(help="A file that holds the recovery code.")] = None,
    ask_recovery_code: Annotated[bool, typer.Option("--ask-recovery-code", help="Prompt for it.")] = False,
    new_passphrase_file: Annotated[Path | None, typer.Option(help="A file that holds a new passphrase.")] = None,
    ask_new_passphrase: Annotated[bool, typer.Option("--ask-new-passphrase", help="Prompt for it.")] = False,
    remove_passphrase: Annotated[bool, typer.Option("--remove-passphrase", help="Keep no passphrase.")] = False,
) -> None:
    """Change a person's samples, passphrase or model, and print their key, which stays the same."""
    vault, new_model = _open(path), _load(model)
    old_model = vault.model(name)
    code = secret_text("recovery code", recovery_code_file, ask_recovery_code)
    same = vault.refresh(
        name,
        reading.samples(samples, (new_model or old_model).layout) if samples else None,
        # Two models may order channels differently, so the files are read for each.
        probe=reading.samples(files, old_model.layout) if (files := probe or (code is None and samples)) else None,
        passphrase=passphrase.read(needed=code is None and vault.has_passphrase(name)),
        recovery_code=code,
        new_passphrase=secret_text("new passphrase", new_passphrase_file, ask_new_passphrase, confirm=True),
        remove_passphrase=remove_passphrase,
        model=new_model,
        purpose=output.purpose,
    )
    output.show(same)


def revoke(name: Name, path: VaultFile) -> None:
    """Erase a person's record. Their keys cannot be had from this file again."""
    _open(path).revoke(name)
    log.info("Revoked %r. Older copies of the vault still hold the record.", name)


def members(path: VaultFile, as_json: Json = False) -> None:
    """List the people in a vault, one name a line. JSON adds each one's sample count, passphrase flag and model."""
    found = _open(path).members()
    if found or as_json:
        show([member._asdict() for member in found], "\n".join(member.name for member in found), as_json)
    else:
        log.info("Nobody is enrolled.")
