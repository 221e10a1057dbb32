"""The `neural-vault` command: its table of commands and its exit codes."""

import logging
import sys
from collections.abc import Callable, Sequence

import typer

from neural_vault.cli import audit, benchmark, gallery, metrics, models, vault
from neural_vault.cli.groups import with_groups
from neural_vault.errors import NeuralVaultError, NoMatch
from neural_vault.progress import log

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": benchmark.demo,
    "train": models.train,
    "calibrate": models.calibrate,
    "embed": models.embed,
    "enroll": vault.enroll,
    "key": vault.key,
    "refresh": vault.refresh,
    "recovery-code": vault.recovery_code,
    "revoke": vault.revoke,
    "list": vault.members,
    "metrics": metrics.metrics,
    "benchmark": benchmark.benchmark,
    "audit": audit.audit,
}

app = typer.Typer(
    help="Turn recordings of a person into a key, and get it back from a new recording.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # pretty tracebacks can show local variables, and so keys
)
for name, command in COMMANDS.items():
    app.command(name)(with_groups(command))
app.add_typer(gallery.app, name="gallery")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 for success, 1 for no match and nothing else, 2 for bad input, 3 for a crash."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    try:
        app(args=arguments, prog_name="neural-vault")
    except SystemExit as stop:
        if stop.code == 1:  # typer's code for a pipe that nobody reads, or for input that ends early
            log.error("error: %s", stop.__context__)
            sys.exit(2)
        raise
    except NoMatch as error:
        log.error("%s", error)
        sys.exit(1)
    except (NeuralVaultError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(2)
    except MemoryError:
        log.error("error: out of memory; read less at once, with --only, --channels or --stop")
        sys.exit(2)
    except Exception:
        log.exception("error: this is a fault in neural-vault")
        sys.exit(3)
