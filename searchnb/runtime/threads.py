"""Spreads slices of a batch over threads. The segmenter and the kernels release the GIL."""

import itertools
import os
from collections.abc import Callable, Sequence

import numpy as np

from searchnb.runtime.locking import CacheLock, holds_a_lock

_MOST_THREADS = 4  # beyond this the GIL is the limit


def text_slices(texts: Sequence[str], characters: int, overhead: int) -> list[slice]:
    """Slices of about this many characters, where each text counts as `overhead` more."""
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + overhead).cumsum()
    starts = np.flatnonzero(np.diff(ends // characters, prepend=-1)).tolist()
    return [slice(a, b) for a, b in itertools.pairwise([*starts, len(texts)])]


def in_threads(
    work: Callable[[slice], None], parts: list[slice], threads: int | None = None
) -> None:
    if threads is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        threads = min(len(cores) if cores else os.cpu_count() or 1, _MOST_THREADS)
    if threads == 1 or len(parts) < 3 or holds_a_lock():
        for part in parts:
            work(part)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        with CacheLock():  # submitting takes a lock, which a signal handler must not wait for
            results = pool.map(work, parts)
        list(results)
    finally:
        pool.shutdown(cancel_futures=True)
