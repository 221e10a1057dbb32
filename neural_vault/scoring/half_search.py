"""A first pass over many vectors in bfloat16, which recent CPUs multiply several times faster than float32."""

import numpy as np
import torch

RUN = 64  # rows that one maximum stands for
STEP = 128 * RUN  # rows multiplied at a time, so that the products stay in the cache
ERROR = 3.1 * 2**-8  # of a cosine, at most: each of the two vectors and their product is rounded to 8 bits


def is_quick() -> bool:
    """Elsewhere bfloat16 is emulated, and slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class HalfVectors:
    """A half-size copy of at least k runs of unit vectors."""

    def __init__(self, vectors: np.ndarray) -> None:
        self._size = len(vectors)
        whole = torch.from_numpy(vectors).bfloat16()
        self._vectors = torch.cat([whole, whole[-1:].expand(-len(whole) % RUN, -1)])

    def shortlists(self, probes: np.ndarray, k: int) -> list[np.ndarray]:
        """For each probe, the rows of every run that could hold one of its nearest k, allowing for the rounding."""
        columns = torch.tensor(probes.T, dtype=torch.bfloat16).contiguous()
        products = torch.empty(STEP, len(probes), dtype=torch.bfloat16)
        maxima = torch.empty(len(self._vectors) // RUN, len(probes), dtype=torch.int16)
        for block, out in zip(self._vectors.split(STEP), maxima.split(STEP // RUN), strict=True):
            bits = torch.mm(block, columns, out=products[: len(block)]).view(torch.int16)
            torch.amax(bits.view(len(out), RUN, -1), dim=1, out=out)  # positive floats sort as their bits do
        # The kth best of a few groups of runs is no more than the kth best row, and far quicker to find.
        group = max(1, len(maxima) // (32 * k))
        grouped = maxima[: len(maxima) // group * group].view(-1, group, len(probes)).amax(dim=1)
        lowest = grouped.view(torch.bfloat16).float().topk(k, dim=0).values[-1].numpy() - np.float32(2 * ERROR)
        bars = np.where(lowest > 0, lowest.view(np.int32) >> 16, -(2**15)).astype(np.int16)  # rounded down
        runs, owners = np.divmod(np.flatnonzero(maxima.numpy() >= bars), len(probes))
        rows = runs[np.argsort(owners, kind="stable"), None] * RUN + np.arange(RUN)
        return [each[each < self._size] for each in np.split(rows, np.bincount(owners).cumsum()[:-1])]
