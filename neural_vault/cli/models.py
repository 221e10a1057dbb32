"""`train`, `calibrate` and `embed`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from neural_vault.cli.inputs import Reading
from neural_vault.cli.options import Data, Json, Training, show
from neural_vault.files import require_replaceable
from neural_vault.progress import log

if TYPE_CHECKING:
    from neural_vault.scoring.model import Model

ModelFile = Annotated[Path, typer.Option("--model", metavar="MODEL", help="A model file.")]
NewModel = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", dir_okay=False, help="The model to write.")]


def _save(model: "Model", output: Path, as_json: bool) -> None:
    model.save(output)
    show({"model": str(output), **model.figures()}, f"Wrote {output}.", as_json)


def train(data: Data, output: NewModel, training: Training, reading: Reading, as_json: Json = False) -> None:
    """Train a model, and say how well it does on people whom it has not seen."""
    from neural_vault.scoring.training import train

    require_replaceable(output, [data, training.config, reading.atlas])
    config = training.settings(kind=reading.kind)
    _save(train(reading.dataset(data, kind=config.kind), config), output, as_json)


def calibrate(data: Data, model: ModelFile, output: NewModel, reading: Reading, as_json: Json = False) -> None:
    """Adapt a model to a new site or sensor, from a dozen or more people recorded there."""
    from neural_vault.scoring.model import Model

    require_replaceable(output, [data, model, reading.atlas])
    trained = Model.load(model)
    _save(trained.calibrate(reading.dataset(data, layout=trained.layout)), output, as_json)


def embed(
    files: Annotated[list[Path], typer.Argument(metavar="DATA|SAMPLES...", help="A cohort, or files of recordings.")],
    model: ModelFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", dir_okay=False, help="An .npz or a .csv.")],
    reading: Reading,
) -> None:
    """Write each sample's embedding."""
    from neural_vault.data.export import save_vectors
    from neural_vault.scoring.model import Model

    require_replaceable(output, [*files, model])
    trained = Model.load(model)
    data = reading.anything(files, trained.layout)
    save_vectors(output, trained.embed(data.samples), data)
    log.info("Wrote %d embeddings of width %d to %s.", len(data), trained.latent_dim, output)
