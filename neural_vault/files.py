"""Writing a file whole or not at all, and never over something that cannot be made again."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from neural_vault.errors import BadInput

StrPath = str | os.PathLike[str]

# How to recognise the files that keys depend on.
SECRET_BYTES = 32
STORE_MARK = b"NVLT"  # SQLite's application id, which is bytes 68 to 71 of a vault or gallery


def require_replaceable(path: StrPath, inputs: Iterable[Path | None] = ()) -> None:
    """Refuse an output that would destroy a vault, a gallery, a secret, or one of the `inputs`."""
    path = Path(path)
    if not path.exists():
        return
    if not path.is_file():
        what = "is not a regular file"
    elif any(given and given.exists() and given.samefile(path) for given in inputs):
        what = "is among the inputs"
    else:
        with path.open("rb") as file:
            start = file.read(72)
        if len(start) != SECRET_BYTES and start[68:] != STORE_MARK:
            return
        what = "may be a secret file" if len(start) == SECRET_BYTES else "is a vault or a gallery"
    raise BadInput(f"{path} {what}, and is left as it is; choose another output")


@contextmanager
def replacing(path: StrPath, *, private: bool = False, exclusive: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which becomes `path` only if the block finishes.

    A private file is readable by its owner alone from the moment it exists. An exclusive one guards keys: it raises
    FileExistsError rather than replace anything, and its name is on the disk when the block ends.
    """
    path = Path(path)
    if not exclusive:
        require_replaceable(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{secrets.token_hex(8)}{path.suffix}")
    try:
        scratch.touch(0o600 if private else 0o666, exist_ok=False)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from error
    try:
        yield scratch
        _flush(scratch, os.O_RDWR)
        if exclusive:
            path.hardlink_to(scratch)
        else:
            scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    if exclusive and os.name == "posix":  # Windows cannot open a folder
        _flush(path.parent, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
