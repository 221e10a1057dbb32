"""Deciding on a window for a dataset, and which of its samples can be used."""

from collections import Counter
from dataclasses import replace

import numpy as np

from neural_vault.data.dataset import Dataset, Layout
from neural_vault.embedding.config import Config
from neural_vault.embedding.front_ends import FRONT_ENDS
from neural_vault.embedding.windowing import Windows, extract
from neural_vault.errors import BadInput, NotEnoughData
from neural_vault.progress import log


def choose_layout(data: Dataset, config: Config) -> Layout:
    """The data's layout, with the kind's usual window or, if recordings are shorter, the longest that they fill."""
    if config.kind not in (None, data.kind):
        raise BadInput(f"the settings are for kind {config.kind}, but the data are of kind {data.kind}")
    front_end = FRONT_ENDS[data.kind]
    if data.kind in ("connectome", "fmri") and data.layout.width < 2:
        raise BadInput(f"kind {data.kind} needs at least two regions")
    if front_end.window is None:
        return data.layout
    steps = data.sample_rate if front_end.lowest_rate else 1
    if steps is None:
        raise BadInput(f"kind {data.kind} needs a sample rate: give sample_rate (--sample-rate) in Hz")
    if steps < front_end.lowest_rate:
        raise BadInput(f"kind {data.kind} needs a sample rate of at least {front_end.lowest_rate} Hz, not {steps:g}")
    shortest = int(np.ceil(front_end.shortest * steps))
    if config.window is not None and config.window < shortest:
        raise BadInput(f"window must be at least {shortest} time steps for these data, not {config.window}")
    lengths = np.array([len(sample) for sample in data.samples])
    ordinary = lengths[lengths >= np.median(lengths) / 2]  # a stub must not shorten everyone's window
    fitting = min(round(front_end.window * steps), int(ordinary.min()))
    return replace(data.layout, window=config.window or max(shortest, fitting))


def usable_windows(data: Dataset, layout: Layout, *, raw: bool = False) -> Windows:
    """The windows of the samples that are usable and no copy of an earlier one. What is skipped is logged."""
    distinct = data.distinct()
    found = extract(data.samples[distinct] if len(distinct) < len(data) else data.samples, layout, raw=raw)
    skipped = dict.fromkeys(np.setdiff1d(np.arange(len(data)), distinct).tolist(), "it repeats an earlier sample")
    skipped |= {int(distinct[row]): reason for row, reason in found.unusable.items()}
    first = {reason: row for row, reason in sorted(skipped.items(), reverse=True)}
    for reason, count in Counter(skipped.values()).most_common(5):
        example = f"sample {first[reason] + 1}, of {str(data.people[first[reason]])!r}"
        log.warning("Skipped %d of %d samples (such as %s): %s.", count, len(data), example, reason)
    if not len(found.rows):
        raise NotEnoughData(f"none of the {len(data)} samples is usable; the first because {skipped[0]}")
    return replace(found, rows=distinct[found.rows], unusable=skipped)


def screen(data: Dataset, config: Config) -> tuple[Dataset, Layout, list[tuple[int, str]]]:
    """The usable samples, still whole; their layout; and the skipped rows, each with its reason."""
    layout = choose_layout(data, config)
    found = usable_windows(data, layout)
    return data.take(np.unique(found.rows)), layout, sorted(found.unusable.items())
