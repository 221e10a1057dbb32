"""ECG: the typical beat of each lead, aligned on the R peak and corrected for heart rate."""

import numpy as np

from neural_vault.data.dataset import Layout
from neural_vault.embedding.front_ends.shared import TINY, local_peaks, varying

BEAT = np.arange(-0.24, 0.42, 0.008)  # seconds from the R peak, at 75 beats a minute
QRS_END = 0.048  # seconds; what follows stretches with the interval between beats
STRETCH = 0.3  # as that interval to this power, close to Fridericia's cube root
# Of QRS energy over its median: at a typical beat, and summed over the beats. Noise has a few faint peaks.
LEAST_CONTRAST, LEAST_TOTAL_CONTRAST = 5, 36
LEAST_LIKENESS = 0.7  # between QRS complexes: their correlation, lowered by any difference in size
SLOPE_WEIGHT = 3  # of the beat's differences, which follow its values as features


def extract(windows: np.ndarray, layout: Layout) -> np.ndarray:
    rate = layout.sample_rate or 0
    pad = round(rate)
    padded = np.pad(windows - windows.mean(axis=1, keepdims=True), ((0, 0), (pad, pad), (0, 0)), mode="reflect")
    terms, hertz = np.fft.rfft(padded, axis=1), np.fft.rfftfreq(padded.shape[1], 1 / rate)[:, None]

    def band(low: float, high: float) -> np.ndarray:
        gain = hertz**4 / (hertz**4 + low**4) / (1 + (hertz / high) ** 8)  # Butterworth, forwards and backwards
        return np.fft.irfft(terms * gain, padded.shape[1], axis=1)[:, pad:-pad]

    features = np.full((len(windows), (2 * len(BEAT) - 1) * layout.width), np.nan)
    qrs, smooth, clean = band(8, 22), band(3, 30), band(1, 35)
    for row, live in enumerate(varying(windows)):
        if live.any() and len(peaks := _r_peaks(qrs[row][:, live], smooth[row][:, live], clean[row][:, live], rate)):
            beats = np.array([_typical_beat(lead, peaks, rate) for lead in clean[row].T])
            beats[~live] = np.nan
            features[row] = np.hstack([beats, SLOPE_WEIGHT * np.diff(beats)]).ravel()
    return features


def _r_peaks(qrs: np.ndarray, smooth: np.ndarray, clean: np.ndarray, rate: float) -> np.ndarray:
    """R peaks in time steps, to a fraction of one; none if nothing here beats."""
    half = round(0.06 * rate)
    usual, top = np.quantile(abs(qrs), [0.5, 0.99], axis=0) + TINY
    qrs = qrs * np.minimum(top / usual, 30) ** 2 / top  # each lead counts for its clarity, whatever its size
    energy = np.convolve((qrs**2).sum(axis=1), np.ones(round(0.08 * rate)), "same")
    found = local_peaks(energy, round(0.3 * rate))
    found = found[(found > half) & (found < len(energy) - half - 1)]
    needed = max(2, round(0.5 * len(energy) / rate))  # 30 beats a minute
    if len(found) < needed:
        return np.empty(0)
    found = np.sort(found[energy[found] > 0.3 * energy[found[needed - 1]]])

    around = found[:, None] + np.arange(-half, half + 1)
    clearest = (qrs[found] ** 2).sum(axis=0).argmax()
    lead = smooth[:, clearest] * _upright(clean[:, clearest], found, rate)
    shape = np.median(lead[around], axis=0)
    lead = lead if 3 * shape.max() > -shape.min() else -lead  # a lead with hardly any R wave is aligned on its trough
    peaks = found - half + lead[around].argmax(axis=1)
    peaks = _repeated(qrs, peaks, rate)
    contrast = np.median(energy[peaks]) / (np.median(energy) + TINY)
    if len(peaks) < 2 or contrast < max(LEAST_CONTRAST, LEAST_TOTAL_CONTRAST / len(peaks)):
        return np.empty(0)
    before, top, after = lead[peaks - 1], lead[peaks], lead[peaks + 1]
    return peaks + np.clip((before - after) / (2 * np.minimum(before - 2 * top + after, -TINY)), -1, 1)


def _upright(lead: np.ndarray, beats: np.ndarray, rate: float) -> int:
    """-1 if the T waves point down, as when the electrodes are swapped. R and S are often too close in size to tell."""
    after = beats[:, None] + np.arange(round(0.12 * rate), round(0.34 * rate))
    wave = np.median(lead.take(after, mode="clip"), axis=0) - np.median(lead)
    return 1 if (wave**3).sum() >= 0 else -1


def _repeated(qrs: np.ndarray, peaks: np.ndarray, rate: float) -> np.ndarray:
    """The peaks whose complexes are like the most typical one in shape and size, which leaves out artefacts."""
    reach = round(0.1 * rate)
    complexes = np.pad(qrs, ((reach, reach), (0, 0)))[peaks[:, None] + np.arange(2 * reach + 1)].reshape(len(peaks), -1)
    products = complexes @ complexes.T
    likeness = 2 * products / (np.add.outer(products.diagonal(), products.diagonal()) + TINY)
    return peaks[likeness[likeness.sum(axis=1).argmax()] > LEAST_LIKENESS]


def _typical_beat(lead: np.ndarray, peaks: np.ndarray, rate: float) -> np.ndarray:
    interval = np.clip(np.median(np.diff(peaks)) / rate, 0.4, 1.5)
    times = np.where(BEAT > QRS_END, QRS_END + (BEAT - QRS_END) * (interval / 0.8) ** STRETCH, BEAT)
    beats = np.interp(peaks[:, None] + times * rate, np.arange(len(lead)), lead, left=np.nan, right=np.nan)
    median = np.nanmedian(beats, axis=0)
    beats = np.where(np.isnan(beats), median, beats)
    beats -= beats.mean(axis=1, keepdims=True)
    error = ((beats - median + median.mean()) ** 2).mean(axis=1)
    beat = np.average(beats, axis=0, weights=(error + np.median(error) + TINY) ** -2)  # spoilt beats count little
    beat -= np.median(beat)
    knee = 0.7 * np.sqrt((beat**2).mean()) + TINY
    return knee * np.arcsinh(beat / knee)  # or the QRS complex would drown the P and T waves
