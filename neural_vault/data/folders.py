"""The recordings in a folder, with the person and session that their places give."""

import os
import re
from pathlib import Path

from neural_vault.data.contents import Options, Source
from neural_vault.data.formats import header_of, reader_of
from neural_vault.data.names import label, listing
from neural_vault.errors import BadInput

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|(?i:readme|licen[cs]e|sha256sums)\b")
_BIDS_FOLDERS = {"anat", "dwi", "fmap", "perf", "beh", "figures", "code", "derivatives", "sourcedata", "stimuli"}
_OTHER_DATATYPE = {"eeg": "func", "ecg": "func", "fmri": "eeg", "connectome": "eeg"}
_BIDS_SIDECARS = re.compile(
    r"(?i)_(events|channels|electrodes|scans|sessions|physio|stim|mask|sbref|boldref|dseg|probseg|outliers|motion)\."
    r"|desc-confounds"
)


def _entity(key: str, path: Path) -> str | None:
    """The value of a BIDS entity, such as 01 for `sub` in sub-01/eeg/sub-01_eeg.edf."""
    found = re.search(rf"(?:^|[/_]){key}-([^/_.]+)", path.as_posix())
    return label(found[1]) if found else None


def _files(root: Path) -> list[Path]:
    files, visited = [], set()
    for folder, folders, names in os.walk(root, followlinks=True):
        if (real := Path(folder).resolve()) in visited:  # links can lead in a circle
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not _HIDDEN.match(name))
        files += [Path(folder, name) for name in sorted(names) if not _HIDDEN.match(name)]
    return [path.relative_to(root) for path in files if reader_of(path) and header_of(path) == path]


def list_folder(root: Path, options: Options) -> tuple[list[Source], list[str]]:
    """The files to read, and notes on those that are left out."""
    atlas = options.atlas and Path(options.atlas).resolve()
    files = [path for path in _files(root) if (root / path).resolve() != atlas]
    nested = [path for path in files if len(path.parts) > 1]
    if any(_entity("sub", path) and (not nested or re.search(r"\b(sub|ses)-", str(path.parent))) for path in files):
        skipped = _BIDS_FOLDERS | {_OTHER_DATATYPE.get(options.kind or "")}
        kept = [path for path in files if _entity("sub", path) and not _BIDS_SIDECARS.search(path.name)]
        kept = [path for path in kept if skipped.isdisjoint(path.parts)]
        sources = [Source(root / path, _entity("sub", path), _entity("ses", path)) for path in kept]
        notes = ["people and sessions from BIDS names"]
    else:
        kept = nested or files
        kept = [path for path in kept if path.suffix.lower() != ".txt"] or kept  # beside recordings, these are notes
        sources = [Source(root / path, *map(label, path.parts[:-1][:2])) for path in kept]
        notes = _check_people(root, kept) if nested else []
    if not sources:
        raise BadInput(f"{root}: it holds no recording in a format that can be read")
    if left := sorted(set(files) - set(kept)):
        notes.append(f"left out {listing(map(Path.as_posix, left), 3)} (not taken for recordings)")
    return sources, notes


def _check_people(root: Path, files: list[Path]) -> list[str]:
    """Notes on taking each folder for a person, which is refused where the files' names cut across the folders."""
    pairs = {(path.parts[0], subject) for path in files if (subject := _entity("sub", path))}
    if pairs and all(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
        raise BadInput(
            f"{root}: its folders and the sub- names of its files disagree on who is who; "
            "list the files in a table of path,person,session"
        )
    folders = {path.name for path in root.iterdir() if path.is_dir() and not _HIDDEN.match(path.name)}
    empty = sorted(folders - {path.parts[0] for path in files})
    return ["people from folder names"] + [f"no recording in {listing(empty)}"] * bool(empty)
