"""A lock between threads that holds up neither a forked child nor a signal handler."""

import importlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_MAIN_THREAD_PATIENCE, _FORK_PATIENCE = 5, 60  # in seconds
_forks = 0  # between the program's first process and this one
_loaders: set[int] = set()  # the threads that are inside `loading`


class _Entered(threading.local):
    """The locks that a thread is inside, with None for one that it gave up waiting for."""

    def __init__(self) -> None:
        self.locks: list[threading.RLock | None] = []


_entered = _Entered()


class CacheLock:
    """Keeps threads from doing the same work twice. What it guards must survive a second visitor.

    A signal handler runs in the middle of the main thread's work. So a thread may enter again,
    and the main thread waits only so long for another, which may be waiting for it. A forked
    child has none of the other threads, and finds the lock free.
    """

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def __enter__(self) -> None:
        lock = self._locks.get(_forks) or self._locks.setdefault(_forks, threading.RLock())
        main = threading.get_ident() == threading.main_thread().ident
        taken = lock.acquire(timeout=_MAIN_THREAD_PATIENCE if main else -1)
        _entered.locks.append(lock if taken else None)

    def __exit__(self, *_: object) -> None:
        if lock := _entered.locks.pop():
            lock.release()


def holds_a_lock() -> bool:
    """Whether this thread is inside a `CacheLock`. If so, it must not wait for other threads."""
    return bool(_entered.locks)


@contextmanager
def loading() -> Iterator[bool]:
    """Work under another library's own locks, which a fork must not cut in two.

    Gives False if this thread is in the middle of such work already, as in a signal handler.
    """
    if (thread := threading.get_ident()) in _loaders:
        yield False
        return
    try:
        _loaders.add(thread)
        yield True
    finally:
        _loaders.discard(thread)


def _others_load() -> bool:
    references = list(importlib._bootstrap._module_locks.values())  # type: ignore[attr-defined]
    importers = {lock.owner for reference in references if (lock := reference())}
    return bool((importers | _loaders) - {None, threading.get_ident()})


def _let_loading_finish() -> None:
    """Libraries are imported on first use, in any thread. A child would wait for ever for one
    that was half loaded when it was forked.
    """
    deadline = time.monotonic() + _FORK_PATIENCE
    while _others_load() and time.monotonic() < deadline:
        time.sleep(0.002)


def _count_fork() -> None:
    global _forks
    _forks += 1


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_let_loading_finish, after_in_child=_count_fork)
