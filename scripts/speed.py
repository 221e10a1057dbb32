"""Time the EER against scikit-learn and gallery search against faiss, side by side on synthetic data.

Needs the `speed` extra. Every library uses its default threads; set OMP_NUM_THREADS=1 to compare single cores.
"""

import argparse
import logging
import os
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

import neural_vault as nv

TOP = 5


def timed(calls: list[Callable[[], Any]]) -> tuple[float, list[Any]]:
    """The median seconds that the calls took, and their results."""
    time.sleep(0.5)  # the other library's idle threads spin for a while
    seconds, results = [], []
    for call in calls:
        started = time.perf_counter()
        results.append(call())
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), results


def compare(task: str, ours: float, rival: str, theirs: float) -> None:
    print(f"{task}: {1000 * ours:,.1f} ms; {rival} {1000 * theirs:,.1f} ms; {theirs / ours:.1f} times as fast")


def time_eer(size: int) -> None:
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(3, 1, size // 10), rng.normal(0, 1, size - size // 10)
    labels, scores = np.arange(size) < len(genuine), np.concatenate([genuine, impostor])

    def usual() -> float:
        fpr, tpr, _ = roc_curve(labels, scores)
        return 100 * brentq(lambda x: 1 - x - np.interp(x, fpr, tpr), 0, 1)

    def extra_megabytes(call: Callable[[], Any]) -> float:
        tracemalloc.start()
        call()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak / 1e6

    own = partial(nv.compute_eer, genuine, impostor)
    (ours, (eer, *_)), (theirs, (expected, *_)) = timed([own] * 5), timed([usual] * 3)
    compare(f"EER of {size:,} scores", ours, "roc_curve with brentq", theirs)
    print(f"  {eer:.6f}% against {expected:.6f}%")
    print(f"  extra memory {extra_megabytes(own):.0f} MB against {extra_megabytes(usual):.0f} MB")


def time_gallery(size: int, path: Path) -> None:
    model, secret = nv.train(nv.synthetic_cohort(500, seed=1), nv.Config(recipe="linear")), os.urandom(32)
    size += size // 1000  # the model finds a few people in 10,000 unfamiliar, and they are left out
    cohort = nv.synthetic_cohort(size + 128, 1, 2, seed=2)
    members, names = cohort.samples[: 2 * size : 2], cohort.people[: 2 * size : 2]
    probes = list(np.random.default_rng(3).permutation(cohort.samples[-511::2, None]))  # half are strangers
    people = dict(zip(names.tolist(), members[:, None], strict=True))
    seconds, (left_out,) = timed([lambda: nv.Gallery.create(path, model, secret).add_many(people)])
    kept = ~np.isin(names, list(left_out))
    members, names = members[kept], names[kept]
    print(f"Adding {len(names):,} {model.latent_dim}-d templates: {seconds:.1f} s, {path.stat().st_size >> 20} MiB")
    seconds, _ = timed([lambda: nv.Gallery.open(path, secret).identify(probes[0])] * 3)
    print(f"Opening the gallery, and the first search, which unseals it all: {seconds:.2f} s")

    gallery, index = nv.Gallery.open(path, secret), faiss.IndexFlatIP(model.latent_dim)
    gallery.identify(probes[0])
    index.add(model.embed(members))
    # faiss is handed embeddings. Our time also covers embedding, checking the file for changes, and calibration.
    vectors = model.embed(np.concatenate(probes))
    for label, batches in {"1 probe": [slice(n, n + 1) for n in range(256)], "256 probes": [slice(256)] * 3}.items():
        ours, found = timed([partial(gallery.identify_many, probes[batch], top=TOP) for batch in batches])
        theirs, expected = timed([partial(index.search, vectors[batch], TOP) for batch in batches])
        compare(f"identify, {label}", ours, "faiss IndexFlatIP", theirs)
        threads = faiss.omp_get_max_threads()
        if threads > 1 and label == "1 probe":  # faiss can be quicker without its threads here
            faiss.omp_set_num_threads(1)
            theirs, _ = timed([partial(index.search, vectors[batch], TOP) for batch in batches])
            faiss.omp_set_num_threads(threads)
            compare(f"identify, {label}", ours, "faiss held to one thread", theirs)
        same = [
            [candidate.name for candidate in result.candidates] == names[rows].tolist()
            for results, (_, table) in zip(found, expected, strict=True)
            for result, rows in zip(results, table, strict=True)
        ]
        print(f"  the same top {TOP} in {sum(same)} of {len(same)} searches")

    newcomers = {f"newcomer {n}": sample[None] for n, sample in enumerate(cohort.samples[2 * size :: 2][:21])}
    seconds, _ = timed([partial(gallery.add, *person) for person in newcomers.items()])
    print(f"Adding one more person: {1000 * seconds:.1f} ms")
    seconds, _ = timed([partial(gallery.verify, *person) for person in newcomers.items()])
    print(f"verify: {1000 * seconds:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scores", type=int, default=10_000_000)
    parser.add_argument("--templates", type=int, default=1_000_000)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"Synthetic data; medians; {os.cpu_count()} cores, NumPy {np.__version__}, faiss {faiss.__version__}")
    time_eer(arguments.scores)
    with tempfile.TemporaryDirectory() as folder:
        time_gallery(arguments.templates, Path(folder) / "gallery")


if __name__ == "__main__":
    main()
