"""The recordings in a folder, with the person and session that their places give."""

import os
import re
from collections import defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from neural_vault.data.contents import Options, Source
from neural_vault.data.formats import header_of, reader_of
from neural_vault.data.names import label, listing
from neural_vault.errors import BadInput

_HIDDEN = re.compile(r"\.|~\$|__MACOSX$|(?i:readme|licen[cs]e|sha256sums)\b")
_BIDS_FOLDERS = {"anat", "dwi", "fmap", "perf", "beh", "figures", "code", "derivatives", "sourcedata", "stimuli"}
_OTHER_DATATYPE = {"eeg": "func", "ecg": "func", "fmri": "eeg", "connectome": "eeg"}
_BIDS_SIDECARS = re.compile(
    r"(?i)_(events|channels|electrodes|scans|sessions|physio|stim|mask|sbref|boldref|dseg|probseg|outliers|motion"
    r"|design|qc|mixing|components|xfm|coverage|reho|alff)\.|desc-confounds|stat-(coverage|reho|alff)"
)
_MATRIX = re.compile(r"(?i)_(relmat|conmat|connectivity|connectome|correlations?)\.|\.pconn\.")
# The parts of a name that say how a scan was processed or stored, and not which scan it is.
_FORM = re.compile(
    r"_(space|atlas|seg|res|den|desc|stat|meas|measure|scale|hemi|echo|proc)-[^_.]+"
    r"|(_bold|_timeseries|_relmat|_conmat)*(\.ptseries|\.pconn)?\.\w+?(\.gz)?$"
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
    if options.pattern and not (files := [path for path in files if _matches(path, options.pattern)]):
        raise BadInput(f"{root}: none of its files that can be read matches --pattern {options.pattern!r}")
    nested = [path for path in files if len(path.parts) > 1]
    if any(_entity("sub", path) and (not nested or re.search(r"\b(sub|ses)-", str(path.parent))) for path in files):
        skipped = _BIDS_FOLDERS | {_OTHER_DATATYPE.get(options.kind or "")}
        kept = [path for path in files if _entity("sub", path) and not _BIDS_SIDECARS.search(path.name)]
        kept = _one_form_of_each([path for path in kept if skipped.isdisjoint(path.parts)], options.kind)
        sources = [Source(root / path, _entity("sub", path), _entity("ses", path)) for path in kept]
        notes = ["people and sessions from BIDS names"]
    else:
        kept = nested or files
        kept = [path for path in kept if path.suffix.lower() != ".txt"] or kept  # beside recordings, these are notes
        sources = [Source(root / path, *map(label, path.parts[:-1][:2])) for path in kept]
        notes = _check_people(root, kept) if nested else []
    if not sources:
        raise BadInput(f"{root}: it holds no recording in a format that can be read")
    _refuse_copies(root, kept)
    if left := sorted(set(files) - set(kept)):
        notes.append(f"left out {listing(map(Path.as_posix, left), 3)} (not taken for recordings)")
    return sources, notes


def _matches(path: Path, pattern: str) -> bool:
    return fnmatchcase(path.name, pattern) or fnmatchcase(path.as_posix(), pattern)


def _one_form_of_each(files: list[Path], kind: str | None) -> list[Path]:
    """Pipelines save each series with its connectivity matrix, and a session's runs again, joined into one file."""
    files = [path for path in files if bool(_MATRIX.search(path.name)) == (kind == "connectome")] or files
    runs = [path for path in files if _entity("run", path) and _entity("space", path)]
    joined = {path.with_name(re.sub(r"_run-[^_.]+", "", path.name)) for path in runs} - set(runs)
    return [path for path in files if path not in joined]


def _refuse_copies(root: Path, files: list[Path]) -> None:
    """One scan in several spaces, atlases or formats would match itself, and so flatter every figure."""
    forms = defaultdict(list)
    for path in files:
        # Where sub- and ses- say which visit it is, the folders above them can only name pipelines.
        start = re.search(r"(?<![^/])sub-.*[/_]ses-", path.as_posix())
        forms[_FORM.sub("", path.as_posix()[start.start() if start else 0 :])].append(path)
    for first, second, *_ in (copies for copies in forms.values() if len(copies) > 1):
        raise BadInput(
            f"{root}: {first} and {second} look like one recording in two forms, which would count as two samples; "
            "choose one form with --pattern, as in --pattern '*_seg-AAL_*.tsv', or list the files in a manifest"
        )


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
