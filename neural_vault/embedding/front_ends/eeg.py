import numpy as np


def extract(windows, layout):
    size = min(128, windows.shape[1])
    frames = np.lib.stride_tricks.sliding_window_view(windows, size, axis=1)[:, :: size // 2]
    power = (abs(np.fft.rfft(frames * np.hanning(size))) ** 2).mean(1)
    return np.log(power[..., 1:41] + 1e-9).reshape(len(windows), -1)
