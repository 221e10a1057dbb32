import numpy as np


def extract(windows, layout):
    peaks = 60 + windows[:, 60:-110, 0].argmax(1)
    return np.stack([w[p - 60 : p + 110, 0] for w, p in zip(windows, peaks, strict=True)])
