"""The commands that work on a gallery."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from neural_vault.cli.groups import with_groups
from neural_vault.cli.inputs import Reading
from neural_vault.cli.options import Json, Name, SampleFiles, show
from neural_vault.errors import BadInput, NoMatch
from neural_vault.progress import log

if TYPE_CHECKING:
    from neural_vault.keys.gallery import Gallery
    from neural_vault.keys.matches import Verification

GalleryFile = Annotated[Path, typer.Option("--gallery", help="The gallery's file.")]


def _open(path: Path) -> "Gallery":
    from neural_vault.keys.gallery import Gallery

    return Gallery.open(path)


def _verdict(result: "Verification") -> str:
    return ("match" if result.accepted else "no match") + (" (extrapolated)" if result.extrapolated else "")


def add(
    path: GalleryFile,
    reading: Reading,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The person's name in this gallery.")] = None,
    samples: Annotated[
        list[Path] | None, typer.Argument(metavar="[SAMPLES]...", help="Files of that person's recordings.")
    ] = None,
    data: Annotated[Path | None, typer.Option("--from", metavar="DATA", help="Add everyone in DATA instead.")] = None,
    model: Annotated[Path | None, typer.Option(help="The model of a new gallery.")] = None,
) -> None:
    """Add a person, or a whole cohort. The first call creates the gallery, and needs --model."""
    from neural_vault.keys.gallery import add_at
    from neural_vault.scoring.model import Model

    loaded = Model.load(model) if model else None
    if data and name is None:
        gallery = add_at(path, loaded, lambda layout: reading.dataset(data, kind=layout.kind, layout=layout))
    elif name is not None and samples and not data:
        gallery = add_at(path, loaded, lambda layout: {name: reading.samples(samples, layout)})
    else:
        raise BadInput("give either NAME and SAMPLES, or --from DATA")
    log.info("Added. People in the gallery: %d.", len(gallery))


def remove(name: Name, path: GalleryFile) -> None:
    """Erase a person's template and name."""
    _open(path).remove(name)
    log.info("Removed %r. Older copies of the gallery still hold the template.", name)


def members(path: GalleryFile, as_json: Json = False) -> None:
    """List the people in a gallery, one name a line."""
    names = _open(path).names()
    if names or as_json:
        show(names, "\n".join(names), as_json)
    else:
        log.info("The gallery is empty.")


def verify(
    name: Name,
    samples: SampleFiles,
    path: GalleryFile,
    reading: Reading,
    threshold: Annotated[float, typer.Option(help="The lowest -log10(FMR) that is a match.")] = 4.0,
    as_json: Json = False,
) -> None:
    """Score a reading against one person, and exit with 1 if it is no match."""
    gallery = _open(path)
    result = gallery.verify(name, reading.samples(samples, gallery.model.layout), threshold)
    show(asdict(result), f"{result.score:.2f}  {_verdict(result)}", as_json)
    if not result:
        raise NoMatch(f"no match: the score against {name!r} is below {threshold:g}")


def identify(
    samples: SampleFiles,
    path: GalleryFile,
    reading: Reading,
    threshold: Annotated[float, typer.Option(help="The lowest -log10(FPIR) that is a match.")] = 4.0,
    top: Annotated[int, typer.Option(help="How many candidates to list.")] = 5,
    as_json: Json = False,
) -> None:
    """Rank the people whom a reading is most like, and exit with 1 if it is nobody."""
    gallery = _open(path)
    result = gallery.identify(reading.samples(samples, gallery.model.layout), threshold, top)
    lines = [f"{'FPIR score':>10}  {'1:1 score':>9}  {'result':<23}  name"]
    lines += [f"{c.fpir_score:10.2f}  {c.score:9.2f}  {_verdict(c):<23}  {c.name}" for c in result.candidates]
    show(asdict(result), "\n".join(lines), as_json)
    if not result:
        raise NoMatch(f"nobody: no FPIR score reaches {threshold:g}")


app = typer.Typer(help="Keep sealed templates; verify and identify.", no_args_is_help=True, rich_markup_mode=None)
for word, command in {"add": add, "remove": remove, "list": members, "verify": verify, "identify": identify}.items():
    app.command(word)(with_groups(command))  # type: ignore[arg-type]
