"""Enrolling in a vault that may not exist yet."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from neural_vault.data.dataset import Layout, Samples
from neural_vault.errors import BadInput
from neural_vault.keys.store import PathTaken, checked_name
from neural_vault.keys.vault import DEFAULT_FMR, DEFAULT_MIN_RECOVERY, Vault
from neural_vault.scoring.model import Model


def enroll_at(
    path: Path,
    name: str,
    read: Callable[[Layout], Samples],
    *,
    model: Model | None,
    fmr: float | None,
    min_recovery: float | None,
    passphrase: str | None,
    purpose: str,
) -> bytes:
    """Enrol in the vault at `path`, under the user's secret. A new vault appears with its first record or not at all.

    `read` gives the samples for a model's layout. Settings that are None take their defaults, or the vault's values.
    """
    samples = read(model.layout) if model else None
    if not path.exists():
        if model is None or samples is None:
            raise BadInput(f"there is no vault at {path}; give --model to create one")
        # Fail before a secret is made, or its one announcement would be lost beside the error.
        checked_name(name)
        checked_name(purpose, "purpose")
        model.enrollment(samples)
        settings = DEFAULT_FMR if fmr is None else fmr, DEFAULT_MIN_RECOVERY if min_recovery is None else min_recovery
        # If another process creates the vault first, join that one.
        with suppress(PathTaken), Vault.creating(path, model, None, *settings) as vault:
            return vault.enroll(name, samples, passphrase=passphrase, purpose=purpose)
    vault = Vault.open(path)
    for setting, given in (("fmr", fmr), ("min_recovery", min_recovery)):
        if given not in (None, fixed := vault.settings()[setting]):
            raise BadInput(f"this vault's {setting} was fixed at {fixed:g} when it was created, not {given:g}")
    samples = read(vault.model().layout) if samples is None else samples
    return vault.enroll(name, samples, passphrase=passphrase, purpose=purpose, model=model)
