"""How secret text gets in and keys get out. Nothing secret is ever an argument, since other users can see those."""

import base64
import dataclasses
import enum
import getpass
import sys
from pathlib import Path
from typing import Annotated

import typer

from neural_vault.errors import BadInput

MAX_SECRET_FILE = 8192  # characters


def secret_text(what: str, file: Path | None, ask: bool, *, confirm: bool = False) -> str | None:
    """A passphrase or recovery code from a file or a hidden prompt; None if neither is wanted."""
    if file and ask:
        raise BadInput(f"give the {what} either in a file or at the prompt, not both")
    try:
        if file:
            with file.open(encoding="utf-8-sig") as stream:
                text = stream.read(MAX_SECRET_FILE).rstrip("\n")
        elif ask:
            text = getpass.getpass(f"{what.capitalize()}: ")
        else:
            return None
        if ask and confirm and getpass.getpass("The same again: ") != text:
            raise BadInput(f"the {what} was not the same both times")
    except (EOFError, UnicodeDecodeError):  # the latter would quote what it read
        raise BadInput(f"no {what} could be read as UTF-8 text") from None
    except OSError as error:  # the path is left out, in case the secret itself was typed there
        raise BadInput(f"cannot read the {what} file: {error.strerror}") from None
    if not text:
        raise BadInput(f"the {what} is empty")
    return text


@dataclasses.dataclass
class Passphrase:
    """Where the passphrase comes from."""

    passphrase_file: Annotated[Path | None, typer.Option(help="A file that holds the passphrase.")] = None
    ask_passphrase: Annotated[bool, typer.Option("--ask-passphrase", help="Prompt for the passphrase.")] = False

    def read(self, *, needed: bool = False, confirm: bool = False) -> str | None:
        """At a terminal, a passphrase that is `needed` is asked for without any option."""
        ask = self.ask_passphrase or (needed and not self.passphrase_file and sys.stdin.isatty())
        return secret_text("passphrase", self.passphrase_file, ask, confirm=confirm)


class Format(enum.StrEnum):
    hex = "hex"
    base64 = "base64"
    raw = "raw"


@dataclasses.dataclass
class KeyOutput:
    """Which key to print, and how."""

    purpose: Annotated[str, typer.Option(help="Each purpose has a key of its own.")] = "default"
    format: Annotated[Format, typer.Option(help="raw is 32 bytes with no newline.")] = Format.hex

    def __post_init__(self) -> None:
        if self.format is Format.raw and sys.stdout.isatty():
            raise BadInput("a raw key would garble the terminal; send it to a pipe")

    def show(self, key: bytes) -> None:
        encoded = {Format.hex: key.hex(), Format.base64: base64.b64encode(key).decode(), Format.raw: key}
        typer.echo(encoded[self.format], nl=self.format is not Format.raw)
