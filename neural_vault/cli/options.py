"""Arguments and options that mean the same in every command."""

import dataclasses
import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from neural_vault.embedding.config import Config

Data = Annotated[
    Path, typer.Argument(metavar="DATA", help="A table, an .npz, a manifest, a folder per person or a BIDS tree.")
]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The person's name in this store.")]
SampleFiles = Annotated[list[Path], typer.Argument(metavar="SAMPLES...", help="Files of one person's recordings.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@dataclasses.dataclass
class Training:
    """How to train. An option overrides the config file."""

    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None
    latent_dim: Annotated[str | None, typer.Option(metavar="N|auto", help="Embedding width; 40 by default.")] = None
    seed: Annotated[int | None, typer.Option(help="Seed of everything random but secrets; 42 by default.")] = None
    protocol: Annotated[
        str | None, typer.Option(metavar="unseen|seen", help="Hold out people (the default), or only their samples.")
    ] = None

    def settings(self, **overrides: Any) -> "Config":
        from neural_vault.embedding.config import Config

        width = int(self.latent_dim) if self.latent_dim and self.latent_dim.isdecimal() else self.latent_dim
        overrides |= {"latent_dim": width, "seed": self.seed, "protocol": self.protocol}
        base = Config.load(self.config) if self.config else Config()
        return dataclasses.replace(base, **{name: value for name, value in overrides.items() if value is not None})


def show(result: Any, text: str, as_json: bool) -> None:
    """Print a result on stdout, for a program or for a person."""
    typer.echo(json.dumps(result, indent=2, allow_nan=False) if as_json else text)
