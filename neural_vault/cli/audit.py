"""The `audit` command."""

from pathlib import Path
from typing import Annotated

import typer

from neural_vault.cli.benchmark import Folder
from neural_vault.cli.inputs import Reading
from neural_vault.cli.options import Data, Json, Training, show
from neural_vault.progress import log


def audit(
    data: Data,
    training: Training,
    reading: Reading,
    output: Folder = Path("audit"),
    fmr: Annotated[float | None, typer.Option(help="The fmr of the searched records; 1e-4 by default.")] = None,
    as_json: Json = False,
) -> None:
    """Measure keys recovered, impostors admitted and the work of searching records, on people unseen in training."""
    from neural_vault.evaluation import audit, audit_report

    config = training.settings(fmr=fmr)
    results = audit.audit(reading.dataset(data, kind=config.kind), config, output)
    show(results, audit_report.summary(results), as_json)
    log.info("The report is %s.", output / "audit.md")
