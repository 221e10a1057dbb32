"""From paths to a `Dataset`, or to one person's samples."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np

from neural_vault.data import columns, conform, formats
from neural_vault.data.contents import Contents, Options, Source, require_size
from neural_vault.data.dataset import KINDS, SIGNAL, Dataset, Layout
from neural_vault.data.folders import list_folder
from neural_vault.data.names import count, labels, listing
from neural_vault.data.shapes import shape
from neural_vault.errors import BadInput, BadSample
from neural_vault.files import StrPath
from neural_vault.progress import log, track

Paths = StrPath | Sequence[StrPath]
Files = list[tuple[Source, Contents]]

FILTERS = ("only", "without", "only_session")
MAX_NOTES = 8
NO_PERSON = (
    "nothing says whose samples these are: name the column with --person, "
    "or put each person's files in a folder, or list them in a table of path,person,session"
)


def load(path: Paths, *, unlabelled: bool = False, **options: Any) -> Dataset:
    """Read a table, an .npz, a manifest, a folder per person or a BIDS tree; or several of them.

    The options are the fields of `Options`. With `layout=model.layout` the samples are made to fit that model.
    With `unlabelled=True`, samples that name no person are allowed, and are labelled with their file.
    """
    settings = Options(**options)
    files, notes = _read(path, settings, labelled=not unlabelled)
    for source, contents in files:
        if contents.people is None:
            contents.people = np.full(len(contents.values), str(source.path))
    data = _combine(files, settings)
    if data.kind == "features" and not settings.layout and not settings.channels:
        data = _without_fixed_columns(data, notes)
    spellings = Counter(name.casefold() for name in np.unique(data.people))
    if alike := [name for name in np.unique(data.people) if spellings[name.casefold()] > 1]:
        notes.insert(0, f"{listing(alike)} differ only in case and are kept as different people")
    _report(path, data, notes, files, labelled=True)
    return data


def load_samples(paths: Paths, layout: Layout, **options: Any) -> np.ndarray:
    """Read the samples of one person, made to fit `layout`. If the files name several people, `only` picks one."""
    settings = Options(layout=layout, **options)
    files, notes = _read(paths, settings, labelled=False)
    people = {name for _, contents in files if contents.people is not None for name in np.unique(contents.people)}
    if len(people) > 1:
        raise BadInput(
            f"{_title(paths)} names {len(people):,} people ({listing(sorted(people))}); pick one with --only"
        )
    for source, contents in files:
        for row, sample in enumerate(contents.values, 1):
            if not np.isfinite(sample).all():
                raise BadSample(f"{source.path}: sample {row} has values that are missing or not finite")
        contents.people = np.full(len(contents.values), "")
    data = _combine(files, settings)
    _report(paths, data, notes, files, labelled=False)
    return data.samples


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def _as_list(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _title(paths: Paths) -> str:
    first, *rest = _as_list(paths)
    return f"{first} (with {count(len(rest), 'other')})" if rest else str(first)


def _read(paths: Paths, options: Options, *, labelled: bool) -> tuple[Files, list[str]]:
    """Every file's contents, labelled and cut down as the options ask, and notes on the folders and manifests."""
    files: Files = []
    notes: list[str] = []
    ignored, size = set(), 0
    met: dict[str, set[str]] = {option: set() for option in FILTERS if getattr(options, option)}
    for source, contents in _open(_as_list(paths), options, notes):
        ignored.update(contents.ignored)
        if contents.listed:
            continue
        with _blaming(source.path):
            if labelled and source.person is None and contents.people is None:
                raise BadInput(NO_PERSON)
            shape(contents, source.path, options)
            _label(contents, source)
            if not _select(contents, source, options, met):
                continue
            conform.prepare(contents, options)
            ignored.update(contents.ignored)
            require_size(size := size + sum(sample.size for sample in contents.values))
        files.append((source, contents))
    for option, names in met.items():
        if absent := [name for name in labels(getattr(options, option)) if name not in names]:
            has = listing(sorted(names)) or "no such labels"
            raise BadInput(f"--{option.replace('_', '-')} names {listing(absent)}, but {_title(paths)} has {has}")
    if not options.layout and (absent := [name for name in options.ignore if name not in ignored]):
        raise BadInput(f"--ignore names {listing(absent)}, which is no column or channel of {_title(paths)}")
    if not files:
        raise BadInput(f"no samples of {_title(paths)} are left" if _as_list(paths) else "no files were given")
    return files, notes


def _open(paths: list[Path], options: Options, notes: list[str]) -> Iterator[tuple[Source, Contents]]:
    """The files that the paths are, hold or list."""
    for path in dict.fromkeys(map(formats.header_of, paths)):
        if path.is_dir():
            sources, remarks = list_folder(path, options)
            inner = options
        else:
            with _blaming(path):
                contents = formats.read(path, options)
            yield Source(path), contents
            sources, remarks = list(contents.listed), contents.notes if contents.listed else []
            inner = replace(options, person=None, session=None)  # those named the manifest's columns
        notes += remarks
        for source in track(sources, "reading") if sources else ():
            with _blaming(source.path):
                contents = formats.read(formats.header_of(source.path), inner)
                if contents.listed:
                    raise BadInput("it is a manifest; give it on its own, as DATA")
            yield source, contents


def _label(contents: Contents, source: Source) -> None:
    """What a folder or manifest says of a file overrides what the file says."""
    if source.person is not None:
        if contents.people is not None and len(inside := np.unique(contents.people)) > 1:
            raise BadInput(f"it is filed under {source.person!r}, but names several people: {listing(inside)}")
        contents.people = np.full(len(contents.values), source.person)
    if source.session is not None:
        contents.sessions = np.full(len(contents.values), source.session)


def _sessions(contents: Contents, path: Path) -> np.ndarray:
    """A file that names no session is one, named after the file without its suffix or person."""
    if contents.sessions is not None:
        return contents.sessions
    name = re.sub(r"^sub-[^_]+_", "", Path(path.name.removesuffix(".gz")).stem)
    return np.full(len(contents.values), name)


def _select(contents: Contents, source: Source, options: Options, met: dict[str, set[str]]) -> bool:
    """Apply the filters in `met`, record there the labels that each has seen, and say whether a sample is left."""
    keep = np.ones(len(contents.values), bool)
    for option, seen in met.items():
        found = _sessions(contents, source.path) if option == "only_session" else contents.people
        if found is not None:
            seen.update(np.unique(found).tolist())
            keep &= np.isin(found, labels(getattr(options, option))) != (option == "without")
    if not keep.all():
        values = contents.values
        contents.values = list(compress(values, keep)) if isinstance(values, list) else values[keep]
        contents.people = None if contents.people is None else contents.people[keep]
        contents.sessions = None if contents.sessions is None else contents.sessions[keep]
    return bool(keep.any())


def _combine(files: Files, options: Options) -> Dataset:
    """Without a model, the files are made to fit the first one's channels and the lowest rate."""
    layout, owner = options.layout, "the model"
    if layout is None:
        rates = [contents.sample_rate for _, contents in files if contents.sample_rate]
        layout, owner = (
            replace(conform.layout_of(files[0][1]), sample_rate=min(rates, default=None)),
            str(files[0][0].path),
        )
    for source, contents in files:
        with _blaming(source.path):
            if options.layout or len(files) > 1:
                conform.fit(contents, layout, owner, chosen=bool(options.channels))
    parts = [contents.values for _, contents in files]
    samples = list(chain(*parts)) if KINDS[layout.kind] == SIGNAL else np.concatenate(parts)
    people = np.concatenate([np.asarray(contents.people) for _, contents in files])
    return Dataset(samples, people, _all_sessions(files, people), layout.kind, layout.sample_rate, layout.channels)


def _without_fixed_columns(data: Dataset, notes: list[str]) -> Dataset:
    """Columns without names stay, since later files are matched to them by position."""
    if not (fixed := columns.fixed_for_each(data.samples, data.people)):
        return data
    if data.channels is None:
        numbers = listing(str(place + 1) for place in fixed)
        notes.insert(0, f"feature {numbers} never varies within a person, so if it is a label, use --ignore")
        return data
    names = listing(data.channels[place] for place in fixed)
    notes.insert(0, f"left out {names} (never varies within a person; --channels can keep it)")
    kept = np.delete(data.channels, fixed).tolist()
    return Dataset(np.delete(data.samples, fixed, axis=1), data.people, data.sessions, channels=kept)


def _all_sessions(files: Files, people: np.ndarray) -> np.ndarray | None:
    sessions = [_sessions(contents, source.path) for source, contents in files]
    unnamed = [index for index, (_, contents) in enumerate(files) if contents.sessions is None]
    visits = [(name, sessions[index][0]) for index in unnamed for name in np.unique(np.asarray(files[index][1].people))]
    if len(unnamed) == len(files) and len(visits) == len(np.unique(people)):
        return None  # one file for each person says nothing of sessions
    if len(set(visits)) < len(visits):  # day1/rest.edf and day2/rest.edf
        for index in unnamed:
            sessions[index] = np.full(len(sessions[index]), files[index][0].path.as_posix())
    return np.concatenate(sessions)


def _report(paths: Paths, data: Dataset, notes: list[str], files: Files, *, labelled: bool) -> None:
    """Say in one line what was understood."""
    parts = [count(len(np.unique(data.people)), "person")] if labelled else []
    if labelled and data.sessions is not None:
        parts.append(count(len(np.unique(data.sessions)), "session"))
    signal = KINDS[data.kind] == SIGNAL
    width = count(data.layout.width, conform.NOUNS.get(data.kind, "channel"))
    parts.append(f"{count(len(data), 'recording' if signal else 'sample')} of {width}")
    if data.kind != "features":
        parts[-1] += f" ({data.kind}{f', {data.sample_rate:.4g} Hz' if data.sample_rate else ''})"
    notes = list(dict.fromkeys(chain(notes, *(contents.notes for _, contents in files))))
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"{len(notes) - MAX_NOTES} more notes"]
    log.info("Read %s: %s.", _title(paths), "; ".join([", ".join(parts), *notes]))
