"""The `benchmark` and `demo` commands."""

from pathlib import Path
from typing import Annotated

import typer

from neural_vault.cli.inputs import Reading, listed
from neural_vault.cli.options import Data, Json, Training, show
from neural_vault.files import require_replaceable
from neural_vault.progress import log

Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results.")]


def benchmark(
    data: Data,
    output: Folder,
    training: Training,
    reading: Reading,
    folds: Annotated[
        Path | None, typer.Option(help="A table of person and fold. People left out of it always train.")
    ] = None,
    enroll_sessions: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The sessions that enrol.")] = None,
    probe_sessions: Annotated[list[str] | None, typer.Option(metavar="A,B", help="The sessions that probe.")] = None,
    as_json: Json = False,
) -> None:
    """Compare the methods on held-out people or samples, and write a report, figures and scores."""
    from neural_vault.evaluation import benchmark, report
    from neural_vault.evaluation.fold_table import read_folds
    from neural_vault.evaluation.outputs import FILES

    for name in FILES:
        require_replaceable(output / name, [data, folds])
    config = training.settings()
    results = benchmark.benchmark(
        reading.dataset(data, kind=config.kind),
        config,
        output,
        folds=read_folds(folds, reading.person) if folds else None,
        enroll_sessions=listed(enroll_sessions),
        probe_sessions=listed(probe_sessions),
    )
    show(results, report.summary(results), as_json)
    log.info("The report is %s.", output / "report.md")


def demo(training: Training, output: Folder = Path("demo"), as_json: Json = False) -> None:
    """Train, benchmark, enrol and get keys back, on the 40 people of the example."""
    from neural_vault.evaluation.demo import describe, run_demo

    tallies = run_demo(output, training.settings())
    show(tallies, describe(tallies, output), as_json)
