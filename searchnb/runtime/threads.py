"""Spreads slices of a batch over threads. The segmenter and the kernels release the GIL."""

import itertools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from searchnb.runtime.locking import CacheLock, holds_a_lock

if TYPE_CHECKING:
    from concurrent.futures import Future


_MOST_THREADS = 4  # beyond this the GIL is the limit


def even_slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]


def text_slices(texts: Sequence[str], characters: int, overhead: int) -> list[slice]:
    """Slices of about this many characters, where each text counts as `overhead` more."""
    ends = (np.fromiter(map(len, texts), np.int64, len(texts)) + overhead).cumsum()
    starts = np.flatnonzero(np.diff(ends // characters, prepend=-1)).tolist()
    return [slice(a, b) for a, b in itertools.pairwise([*starts, len(texts)])]


def usual_threads() -> int:
    """One for each core. A thread that is inside a lock must not wait for any other."""
    return 1 if holds_a_lock() else min(os.process_cpu_count() or 1, _MOST_THREADS)


def started[T](work: Callable[[], T]) -> Future[T]:
    """Work in a thread of its own."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    with CacheLock():  # submitting takes a lock, which a signal handler must not wait for
        future = pool.submit(work)
    pool.shutdown(wait=False)
    return future


def in_threads[S, T](
    work: Callable[[S], T], parts: Sequence[S], threads: int | None = None
) -> list[T]:
    """The results, in order."""
    threads = threads or usual_threads()
    if threads == 1 or len(parts) < 3 or holds_a_lock():
        return list(map(work, parts))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        with CacheLock():
            results = pool.map(work, parts)
        return list(results)
    finally:
        pool.shutdown(cancel_futures=True)
