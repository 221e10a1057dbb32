"""The whole job on the example: benchmark, train, enrol people whom the model has not seen, and try their keys."""

import json
import shlex
import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data.dataset import Dataset
from neural_vault.data.load import load
from neural_vault.embedding.config import Config
from neural_vault.errors import BadInput, BadSample, NoMatch
from neural_vault.evaluation.benchmark import benchmark
from neural_vault.evaluation.report import summary
from neural_vault.evaluation.rows import rows_by
from neural_vault.files import replacing
from neural_vault.hashing import sha256
from neural_vault.keys.vault import Vault
from neural_vault.progress import log
from neural_vault.scoring.training import train

TRAINING_PEOPLE = 30
MODEL, VAULT = "model.nvm", "demo.vault"
ENROLL, PROBE, IMPOSTOR = "enroll.csv", "probe.csv", "impostor.csv"
RECEIPT = ".demo.json"  # a hash of each file that the demo wrote, which tells them from the user's own


def example_path() -> Path:
    """The example table: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    packaged = package / "example" / "orl_faces.csv"
    return packaged if packaged.exists() else package.parent / "data" / packaged.name


def run_demo(folder: Path, config: Config) -> dict[str, Any]:
    """Leave a model, a vault, a newcomer's samples and a benchmark in `folder`, and return the tallies."""
    folder.mkdir(parents=True, exist_ok=True)
    _receipt(folder, [MODEL, VAULT])
    data = load(example_path())
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        tallies = _use_a_vault(data, config, Path(scratch))
        log.info("Benchmarking on all %d people, each tested by a model that has not seen them.", len(set(data.people)))
        results = benchmark(data, config, scratch)
        _publish(Path(scratch), folder)
    return tallies | {"benchmark": results}


def describe(tallies: dict[str, Any], folder: Path) -> str:
    """The tallies in words, and the commands to try next."""
    vault, enroll, probe, impostor = (shlex.quote(str(folder / name)) for name in (VAULT, ENROLL, PROBE, IMPOSTOR))
    return (
        "{summary}\n\n"
        "A model trained on {training_people} people enrolled {enrolled} of {offered} others, "
        "from {shots} photographs each.\n"
        "One new photograph gave the enrolled key back in {recovered} of {genuine_tries} tries.\n"
        "Someone else's photograph was refused in {refused} of {impostor_tries} tries.\n\n"
    ).format(summary=summary(tallies["benchmark"]), **tallies) + (
        f"The report is {folder / 'report.md'}. One more person has been kept back for you:\n\n"
        f"  neural-vault enroll newcomer {enroll} --vault {vault}\n"
        f"  neural-vault key newcomer {probe} --vault {vault}  # the same key\n"
        f"  neural-vault key newcomer {impostor} --vault {vault}  # refused"
    )


def _use_a_vault(data: Dataset, config: Config, folder: Path) -> dict[str, int]:
    photographs = {person: data.samples[rows] for person, rows in rows_by(data.people).items()}
    *members, newcomer = unseen = list(photographs)[TRAINING_PEOPLE:]
    log.info("Training on %d people of the example.", TRAINING_PEOPLE)
    model = train(data.take(~np.isin(data.people, unseen)), config)
    model.save(folder / MODEL)
    vault, shots, keys = Vault.create(folder / VAULT, model, fmr=config.fmr), config.n_shot, {}
    for person in members:
        try:
            keys[person] = vault.enroll(person, photographs[person][:shots])
        except BadSample as error:
            log.warning("%s was not enrolled: %s", person, error)

    def opens(person: str, photograph: np.ndarray) -> bool:
        try:
            return vault.key(person, photograph[None]) == keys[person]
        except NoMatch:
            return False

    genuine = [opens(person, photograph) for person in keys for photograph in photographs[person][shots:]]
    others = [(person, other) for person in keys for other in unseen if other != person]
    impostor = [opens(person, photograph) for person, other in others for photograph in photographs[other][shots:]]
    own = photographs[newcomer]
    for name, samples in {ENROLL: own[:shots], PROBE: own[shots:], IMPOSTOR: photographs[members[0]][shots:]}.items():
        np.savetxt(folder / name, samples, "%.8g", ",", header=",".join(data.channels or ()), comments="")
    return {
        "training_people": TRAINING_PEOPLE,
        "offered": len(members),
        "enrolled": len(keys),
        "shots": shots,
        "genuine_tries": len(genuine),
        "recovered": sum(genuine),
        "impostor_tries": len(impostor),
        "refused": impostor.count(False),
    }


def _receipt(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """What earlier demos wrote here. It is an error if anything else has one of these names."""
    try:
        written = dict(json.loads((folder / RECEIPT).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        written = {}
    for name in names:
        if (folder / name).exists() and name not in written:
            raise BadInput(f"{folder / name} was not made by the demo, and is left as it is; choose another folder")
    return written


def _publish(scratch: Path, folder: Path) -> None:
    """Move the new files into place. One that has changed since the last demo, such as a vault in use, is kept."""
    made = {path.relative_to(scratch).as_posix(): _digest(path) for path in scratch.rglob("*") if path.is_file()}
    earlier = _receipt(folder, made)
    with replacing(folder / RECEIPT) as receipt:
        receipt.write_text(json.dumps(made))
    for name in made:
        path = folder / name
        if path.exists() and _digest(path) != earlier[name]:
            spare = (path.with_stem(f"{path.stem}-kept-{number}") for number in count(1))
            kept = path.rename(next(each for each in spare if not each.exists()))
            log.warning("%s had changed since the last demo, so it is now %s.", path, kept)
        path.parent.mkdir(exist_ok=True)
        (scratch / name).replace(path)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hex()
