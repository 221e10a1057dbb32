"""EEG: each channel's log spectrum, and how the channels vary together in each band."""

import re
from itertools import pairwise

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import (
    both,
    joined,
    log_band_power,
    spatial_shape,
    spectra,
    upper,
    varying,
)

# Band edges in Hz, finest around alpha. Above them are the mains and muscle, which say more about the room and the day.
POWER_BANDS = (1, 3, 5, 7, 8, 9, 10, 11, 12, 13, 15, 18, 21, 25, 30, 35, 40, 45)
SPATIAL_BANDS = (1, 4, 7, 9, 11, 13, 17, 22, 30, 38, 45)
RIDGE = 0.2  # re-referencing and artefact removal leave empty directions, which differ between sessions
SPATIAL_WEIGHT = 3.5  # brings the spatial features to the scale of the spectral ones
SITE = re.compile(r"\b(fp|af|f[ct]?|[ct]p?|po?|[oaim])(\d\d?)\b")


def _frame(layout: Layout) -> tuple[int, list[int], list[int]]:
    """One second in time steps, so that a bin is 1 Hz; and the two sets of edges that its rate allows."""
    size = round(layout.sample_rate or 0)
    power, spatial = ([edge for edge in edges if 2 * edge < size] for edges in (POWER_BANDS, SPATIAL_BANDS))
    return size, power, spatial


def extract(windows: np.ndarray, layout: Layout) -> np.ndarray:
    size, power, spatial = _frame(layout)
    terms = spectra(windows, size)[:, : power[-1]]
    cross = terms.real @ terms.real.mT + terms.imag @ terms.imag.mT
    bands = np.stack([cross[:, low:high].mean(axis=1) for low, high in pairwise(spatial)], axis=1)
    shape = SPATIAL_WEIGHT * spatial_shape(bands, RIDGE)
    live = varying(windows)
    return joined((log_band_power(terms, power), live[:, None]), (shape, both(live, 0)[:, None]))


def mirror(layout: Layout) -> np.ndarray | None:
    """Swap the hemispheres. In 10-20 names an odd number is on the left, and the next even one is its partner."""
    names = [name.casefold() for name in layout.channels or ()]
    partners = [SITE.sub(lambda site: f"{site[1]}{int(site[2]) - (-1) ** int(site[2])}", name) for name in names]
    if partners == names or sorted(partners) != sorted(names):
        return None
    swap = np.array([names.index(partner) for partner in partners])
    _, power, spatial = _frame(layout)
    rows, columns = np.triu_indices(layout.width)
    place = np.empty((layout.width, layout.width), int)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    blocks = [swap] * (len(power) - 1) + [upper(place[np.ix_(swap, swap)], 0)] * (len(spatial) - 1)
    starts = np.cumsum([0, *map(len, blocks[:-1])])
    return np.concatenate([start + block for start, block in zip(starts, blocks, strict=True)])
