"""Named arrays, as an .npz or a .mat holds them."""

from collections.abc import Callable, Mapping

import numpy as np

from neural_vault.data.contents import Contents, Options
from neural_vault.data.dataset import KINDS
from neural_vault.data.names import labels, listing, plain, require
from neural_vault.errors import BadInput

_NAMES = {  # by their `plain` spelling, the likeliest first
    "people": ("people", "person", "subjects", "subject", "subjectids", "subjectid", "labels", "y"),
    "sessions": ("sessions", "session", "sessionids", "sessionid"),
    "sample_rate": ("samplerate", "samplingrate", "samplingfrequency", "fs", "srate", "sfreq", "fsample", "sr", "rate"),
    "channels": ("channels", "chnames", "channelnames", "chanlabels"),
    "kind": ("kind",),
}


def numbers(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "fiub":
        raise BadInput(f"it holds values of type {array.dtype}, not real numbers")
    if not array.size or not array.ndim:
        raise BadInput(f"it holds no samples: its shape is {array.shape}")
    with np.errstate(over="ignore"):  # what overflows is refused later, as not finite
        return array.astype(np.float32, copy=False)


def _text(array: np.ndarray, name: str) -> np.ndarray:
    array = np.atleast_1d(array.squeeze())
    if array.dtype.kind == "f" and np.isfinite(array).all() and (array % 1 == 0).all():
        array = array.astype(int)  # MATLAB keeps even ids as doubles
    if array.ndim != 1 or array.dtype.kind not in "USiuM":
        raise BadInput(f"{name!r} must be a list of names or whole numbers, not {array.dtype} of shape {array.shape}")
    text = labels((np.char.decode(array) if array.dtype.kind == "S" else array.astype(str)).tolist())
    if len(empty := np.flatnonzero(text == "")):
        raise BadInput(f"entry {empty[0] + 1} of {name!r} is empty")
    return text


def from_variables(variables: Mapping[str, Callable[[], np.ndarray]], options: Options) -> Contents:
    """The cohort form, or any one array of numbers. An array is loaded only if it is needed."""
    names = list(variables)
    spelt = {plain(name.rpartition(".")[2]): name for name in names if name != options.variable}  # EEG.srate: srate
    roles = {role: spelt[key] for role, usual in _NAMES.items() for key in usual[::-1] if key in spelt}
    for role, given in (("people", options.person), ("sessions", options.session), ("values", options.variable)):
        if given is not None:
            roles[role] = names[require([given], names, "array")[0]]
    if "values" not in roles:
        rest = ["samples"] if "samples" in names else [name for name in names if name not in roles.values()]
        if len(rest) > 1:
            rest = [name for name in rest if (array := variables[name]()).size > 1 and array.dtype.kind in "fiu"]
        if len(rest) != 1:
            raise BadInput(f"it is not clear which of {listing(names)} holds the samples; name it with --variable")
        roles["values"] = rest[0]

    found = {role: variables[name]() for role, name in roles.items()}
    text = {role: _text(found[role], roles[role]) for role in ("people", "sessions", "channels") if role in found}
    values = found["values"]
    cells = values.dtype == object and values.ndim == 1  # MATLAB's way to hold recordings of different lengths
    contents = Contents(
        [numbers(np.asarray(cell)) for cell in values] if cells else numbers(values),
        kind=str(found["kind"].astype(str).item()) if "kind" in found else None,
        sample_rate=float(found["sample_rate"].item()) if "sample_rate" in found else None,
        channels=text["channels"].tolist() if "channels" in text else None,
        people=text.get("people"),
        sessions=text.get("sessions"),
        time_axis=0 if roles["values"] == "samples" else None,
    )
    if contents.kind not in (None, *KINDS):
        raise BadInput(f"its kind is {contents.kind!r}, which is none of {', '.join(KINDS)}")
    if contents.sample_rate is not None and not 0 < contents.sample_rate < np.inf:
        raise BadInput(f"{roles['sample_rate']!r} must be a positive number of Hz, not {contents.sample_rate}")
    contents.notes += [f"{role} from {name!r}" for role, name in roles.items() if name not in (role, "samples")]
    if unused := [name for name in names if name not in roles.values()]:
        contents.notes.append(f"left out {listing(unused)}")
    return contents
