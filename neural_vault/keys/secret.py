"""The 32-byte secret that seals a store, and the file that holds it."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from neural_vault.errors import BadSecret
from neural_vault.files import SECRET_BYTES, replacing
from neural_vault.progress import log

# A gallery's templates would pass for their people at a vault, so by default the two share no secret.
VARIABLES = {"vault": "NEURAL_VAULT_SECRET_FILE", "gallery": "NEURAL_VAULT_GALLERY_SECRET_FILE"}


def secret_path(kind: str) -> Path:
    """Where the user's secret for stores of this kind ("vault" or "gallery") is kept."""
    moved = os.environ.get(VARIABLES[kind])
    return Path(moved).expanduser() if moved else user_data_path("neural-vault") / f"{kind}.secret"


def existing_secret(kind: str, secret: bytes | None) -> bytes:
    """The caller's secret if given, else the one in the user's file. This never makes one."""
    if secret is not None:
        if not isinstance(secret, bytes | bytearray) or len(secret) != SECRET_BYTES:
            raise BadSecret(f"a secret must be {SECRET_BYTES} bytes, or None for the user's secret file")
        return bytes(secret)
    path = secret_path(kind)
    try:
        with path.open("rb") as file:
            secret = file.read(SECRET_BYTES + 1)
    except OSError as error:
        raise BadSecret(
            f"cannot read the {kind}'s secret file {path} ({error.strerror}); "
            f"restore it from your backup, or set {VARIABLES[kind]} to where it is"
        ) from error
    if len(secret) != SECRET_BYTES:
        raise BadSecret(f"the secret file {path} does not hold {SECRET_BYTES} bytes; restore it from your backup")
    return secret


def secret_for_new_store(kind: str, secret: bytes | None) -> bytes:
    """As `existing_secret`, but make the user's file if there is none yet."""
    if secret is None and not (path := secret_path(kind)).exists():
        with suppress(FileExistsError):  # another process made it first, and that one counts
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with replacing(path, private=True, exclusive=True) as scratch:
                scratch.write_bytes(secrets.token_bytes(SECRET_BYTES))
            log.warning("Made the secret file %s. Back it up separately: the %s is useless without it.", path, kind)
    return existing_secret(kind, secret)
