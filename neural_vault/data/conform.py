"""Making a file's samples fit a model, or the other files: channels, units, span and rate."""

from collections.abc import Sequence

import numpy as np

from neural_vault.data.contents import VOLTS, Contents, Options, require_size
from neural_vault.data.dataset import KINDS, MATRIX, SIGNAL, Dataset, Layout
from neural_vault.data.names import are_positions, channel_kind, count, listing, match, require, signal_name
from neural_vault.errors import BadInput

UNITS = {"eeg": "uv", "ecg": "mv"}  # the product's
BANDS = {"eeg": 45.0, "ecg": 40.0}  # Hz: the highest frequency that the front end uses
NOUNS = {"features": "feature", "connectome": "region", "fmri": "region"}  # otherwise "channel"


def layout_of(contents: Contents) -> Layout:
    names = None if contents.channels is None else tuple(contents.channels)
    return Layout(str(contents.kind), contents.values[0].shape[-1], names, contents.sample_rate)


def prepare(contents: Contents, options: Options) -> None:
    """What the options ask of any one file."""
    _choose_channels(contents, options)
    _convert_units(contents, options)
    _settle_rate(contents, options)
    _crop(contents, options)


def fit(contents: Contents, layout: Layout, owner: str, *, chosen: bool) -> None:
    """Give the samples the channels and rate of `layout`, which is that of `owner`."""
    if contents.kind != layout.kind:
        raise BadInput(f"it is of kind {contents.kind}, but {owner} is of kind {layout.kind}; choose with --kind")
    _match_channels(contents, layout, owner, chosen=chosen)
    _match_rate(contents, layout.sample_rate, owner)


def refit(data: Dataset, layout: Layout) -> Dataset:
    """The same samples with the layout's channels, in its order, and at its rate."""
    contents = Contents(
        values=list(data.samples) if KINDS[data.kind] == SIGNAL else data.samples,
        kind=data.kind,
        channels=None if data.channels is None else list(data.channels),
        sample_rate=data.sample_rate or layout.sample_rate,
    )
    try:
        fit(contents, layout, "the model", chosen=False)
    except BadInput as error:
        raise BadInput(f"the dataset does not fit the model: {error}") from error
    return Dataset(contents.values, data.people, data.sessions, layout.kind, layout.sample_rate, layout.channels)


def _keep(contents: Contents, places: Sequence[int]) -> None:
    """Keep these channels, in this order."""
    if list(places) == list(range(layout_of(contents).width)):
        return
    form = KINDS[str(contents.kind)]
    if form == SIGNAL:
        contents.values = [recording[:, places] for recording in contents.values]
    else:
        contents.values = contents.values[..., places][:, places] if form == MATRIX else contents.values[:, places]
    for name in ("channels", "channel_kinds", "units"):
        if (found := getattr(contents, name)) is not None:
            setattr(contents, name, [found[place] for place in places])


def _names(contents: Contents) -> Sequence[str]:
    return contents.channels or [str(number + 1) for number in range(layout_of(contents).width)]


def _drop(contents: Contents, places: set[int], why: str) -> None:
    names = _names(contents)
    if len(places) == len(names):
        raise BadInput(f"nothing is left without {listing(names)} ({why}); choose with --channels")
    if places:
        contents.notes.append(f"left out {listing(names[place] for place in sorted(places))} ({why})")
        _keep(contents, [place for place in range(len(names)) if place not in places])


def _choose_channels(contents: Contents, options: Options) -> None:
    """Keep those that the user asks for, or else those of the right kind, with one copy of each lead."""
    kind = str(contents.kind)
    if pending := [name for name in options.ignore if name not in contents.ignored]:
        ignored = match(pending, _names(contents), kind)
        contents.ignored += [pending[index] for index in ignored]
        _drop(contents, set(ignored.values()), "as asked")
    if options.channels:
        _keep(contents, require(options.channels, _names(contents), NOUNS.get(kind, "channel"), kind))
    elif contents.channels and 0 < len(found := match(options.wanted, contents.channels, kind)) == len(options.wanted):
        _drop(contents, set(range(len(contents.channels))) - set(found.values()), "not in the model")
    elif kind in UNITS and contents.channels and (contents.channel_kinds or not are_positions(contents.channels)):
        kinds = contents.channel_kinds or [channel_kind(name, kind) for name in contents.channels]
        _drop(contents, {place for place, own in enumerate(kinds) if own != kind}, f"not {kind.upper()}")
        _drop_unfiltered(contents)
    elif kind == "series":
        _drop_unfiltered(contents)


def _drop_unfiltered(contents: Contents) -> None:
    names = _names(contents)
    filtered = {signal_name(name) for name in names if "filtered" in name.lower()}
    raw = {
        place for place, name in enumerate(names) if signal_name(name) in filtered and "filtered" not in name.lower()
    }
    _drop(contents, raw, "its filtered copy is used")


def _match_channels(contents: Contents, layout: Layout, owner: str, *, chosen: bool) -> None:
    """Put the channels in the order of `layout`. Those `chosen` by the user may stand in for ones of other names."""
    own, noun = layout_of(contents), NOUNS.get(layout.kind, "channel")
    found = match(layout.channels, own.channels, layout.kind) if layout.channels and own.channels else {}
    if not layout.channels or not own.channels or (not found and are_positions(own.channels)):
        if own.width != layout.width:
            advice = f" ({listing(own.channels)})" if own.channels else ""
            advice += "; choose with --channels or --ignore" if own.width > layout.width else ""
            raise BadInput(f"{owner} has {count(layout.width, noun)}, but this file has {own.width:,}{advice}")
        if layout.channels or own.channels:
            contents.notes.append(f"{noun}s matched by position")
        return
    missing = [index for index in range(layout.width) if index not in found]
    spare = sorted(set(range(own.width)) - set(found.values()))
    absent, others = listing(layout.channels[index] for index in missing), listing(own.channels[p] for p in spare)
    if missing and not (chosen and own.width == layout.width):
        advice = f"; it has {others}, which --channels can put in their place" if len(spare) >= len(missing) else ""
        raise BadInput(f"it lacks {noun} {absent} of {owner}'s {layout.width:,}{advice}")
    if spare:
        contents.notes.append(f"{others} used for {absent}" if missing else f"left out {others} (not in {owner})")
    found |= dict(zip(missing, spare, strict=False))
    _keep(contents, [found[index] for index in range(layout.width)])


def _convert_units(contents: Contents, options: Options) -> None:
    """Voltages into the product's units. Numbers from a format without units are taken to be in them already."""
    names = _names(contents)
    if contents.kind in UNITS:
        targets = [UNITS.get(contents.kind)] * len(names)
    else:
        targets = [UNITS.get(kind) for kind in contents.channel_kinds or [""] * len(names)]
    if options.units and not any(targets):
        raise BadInput(f"--units is for EEG and ECG, not for kind {contents.kind}")
    if not any(targets) or not (contents.units or options.units):
        return
    gains = np.ones(len(names), np.float32)
    for place, (target, stated) in enumerate(zip(targets, contents.units or [""] * len(names), strict=True)):
        volts = VOLTS.get(stated.casefold()) or VOLTS.get((options.units or "").casefold())
        if target and volts:
            gains[place] = volts / VOLTS[target]
        elif contents.kind in UNITS:
            raise BadInput(f"channel {names[place]!r} states no unit of voltage; give one with --units")
    contents.values = [recording * gains for recording in contents.values]


def _settle_rate(contents: Contents, options: Options) -> None:
    """The file's rate, else the user's, else the model's."""
    if KINDS[str(contents.kind)] != SIGNAL:
        contents.sample_rate = None
        return
    stated, given = contents.sample_rate, options.sample_rate
    if stated and given and not np.isclose(stated, given, rtol=1e-3):
        raise BadInput(f"it says that it was recorded at {stated:g} Hz, but --sample-rate is {given:g}")
    contents.sample_rate = stated or given
    if contents.sample_rate is None and options.layout and options.layout.sample_rate:
        contents.sample_rate = options.layout.sample_rate
        contents.notes.append("no rate stated, so the model's is assumed")
    if contents.sample_rate is None and contents.kind in BANDS:
        raise BadInput("it does not state its sample rate; give it with --sample-rate")


def _crop(contents: Contents, options: Options) -> None:
    if options.start is None and options.stop is None:
        return
    if (rate := contents.sample_rate) is None:
        raise BadInput("--start and --stop are seconds, so they need a recording with a rate (see --sample-rate)")
    seconds = min(map(len, contents.values)) / rate
    if (start := options.start or 0) >= seconds:
        raise BadInput(f"it ends at {seconds:g} s, so nothing follows --start {start:g}")
    stop = None if options.stop in (None, np.inf) else round((options.stop or 0) * rate)
    contents.values = [recording[round(start * rate) : stop] for recording in contents.values]


def resample(recording: np.ndarray, ratio: float) -> np.ndarray:
    """Band-limited, by FFT. The recording is mirrored first, so that its two ends do not ring."""
    length = round(len(recording) * ratio)
    resampled = np.empty((length, recording.shape[1]), np.float32)
    for channel, values in enumerate(recording.T if length else ()):
        with np.errstate(invalid="ignore"):  # what is not finite is refused later
            spectrum = np.fft.rfft(np.concatenate([values, values[::-1]], dtype=float))
            resampled[:, channel] = np.fft.irfft(spectrum, 2 * length)[:length] * (length / len(values))
    return resampled


def _match_rate(contents: Contents, rate: float | None, owner: str) -> None:
    own = contents.sample_rate
    if not own or not rate or np.isclose(own, rate, rtol=1e-4):
        return
    if contents.kind == "fmri":  # correlations between regions do not depend on the time between volumes
        contents.notes.append(f"volumes at {own:.3g} Hz kept as they are")
        return
    if 1.01 * own < (needed := min(rate, 2 * BANDS.get(str(contents.kind), rate))):
        raise BadInput(
            f"it was recorded at {own:g} Hz and {owner} at {rate:g} Hz, so the band from {own / 2:g} to "
            f"{needed / 2:g} Hz is lost; record at {needed:g} Hz or more, or train at the lower rate"
        )
    require_size(sum(recording.size for recording in contents.values) * rate / own)
    contents.values = [resample(recording, rate / own) for recording in contents.values]
    contents.notes.append(f"resampled from {own:g} Hz")
