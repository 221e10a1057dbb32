"""Names of people, columns and channels, however they are spelt."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from neural_vault.errors import BadInput

FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")  # how a cell starts that a spreadsheet would run

_RENAMED_ELECTRODES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}  # from the 10-20 system to the 10-10
_CHANNEL_KINDS = {  # the first pattern to match decides
    "ecg": r".*(ecg|ekg)|(ml)?i{1,3}$|av[rlf]$|v[1-6]$",
    "other": r".*(eog|emg|status|trig|marker|annot|event|photic)|sti(m|\b|\d)|exg|gsr|resp|temp|acc|gyro|aux|misc"
    r"|s[ap]o2|pleth|pulse|[am][12]-[am][12]$|[lr]oc\b|dc\d|ibi$|bursts$|suppr$"
    r"|counter|interpolated|time|battery|cq[_.]|raw_cq",
    "eeg": r"(fp|af|f|fc|ft|c|t|cp|tp|p|po|o)(z|\d\d?)\b",
}


def plain(name: str) -> str:
    """Only the letters and digits, in lower case: `Session Index` and `sessionIndex` agree."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def signal_name(name: str) -> str:
    """What is left of a channel's name without its type, reference or filter: `EEG Fc5.-REF` gives `fc5`."""
    bare = plain(re.sub(r"(?i)^(eeg|ecg)[ ._-]+(?=\w)|-(ref|le)$|[ _(-]+filtered\)?$", "", name.strip()))
    return _RENAMED_ELECTRODES.get(bare, bare)


def channel_kind(name: str, default: str) -> str:
    """What a channel records, where its name shows it."""
    bare = re.sub(r"^eeg[ ._-]*", "", name.strip().casefold())
    return next((kind for kind, pattern in _CHANNEL_KINDS.items() if re.match(pattern, bare)), default)


def match(wanted: Sequence[str], offered: Sequence[str], kind: str | None = None) -> dict[int, int]:
    """The index in `offered` of each wanted name that is there. The closest spelling wins, and a tie is no match."""
    if tuple(wanted) == tuple(offered):
        return {index: index for index in range(len(wanted))}
    found: dict[int, int] = {}
    spellings: list[Callable[[str], str]] = [str, str.casefold, plain]
    for spell in spellings + [signal_name] * (kind in ("eeg", "ecg", "series")):
        if len(found) == len(wanted):
            break
        taken = set(found.values())
        asked = {index: spell(name) for index, name in enumerate(wanted) if index not in found}
        free = {index: spell(name) for index, name in enumerate(offered) if index not in taken}
        times_asked, times_free = Counter(asked.values()), Counter(free.values())
        place = {name: index for index, name in free.items()}
        found |= {index: place[name] for index, name in asked.items() if times_asked[name] == times_free[name] == 1}
    return found


def are_positions(names: Sequence[str]) -> bool:
    """Whether these are only the numbers that pandas or R give to columns without names."""
    first = 0 if names[0] == "0" else 1
    return all(name.removeprefix("V") == str(number) for number, name in enumerate(names, first))


def label(text: str) -> str:
    """A person's or session's name, without stray spaces or the quote that `spreadsheet_text` adds."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text


def labels(texts: Iterable[str]) -> np.ndarray:
    return np.array([label(text) for text in texts], str)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {'people' if noun == 'person' else noun + 's'}"


def listing(names: Iterable[str], most: int = 6) -> str:
    """Some names for a message."""
    quoted = [repr(str(name)[:60]) for name in names]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most:,} more" if len(quoted) > most else "")


def require(wanted: Sequence[str], offered: Sequence[str], noun: str, kind: str | None = None) -> list[int]:
    """`match`, where every name must be there."""
    found = match(wanted, offered, kind)
    if missing := [name for index, name in enumerate(wanted) if index not in found]:
        raise BadInput(f"it has no {noun} {listing(missing)}; it has {listing(offered)}")
    return [found[index] for index in range(len(wanted))]
