"""Locks between processes and threads. The system drops them when their holder dies."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from searchnb.errors import BusyError, DamageError
from searchnb.runtime import system
from searchnb.store.files import Folder

WRITE, QUEUE, READ = LOCKS = ("write.lock", "queue.lock", "read.lock")

_descriptors: set[int] = set()  # of the lock files that this process has open
_writers: set[tuple[int, str]] = set()  # each thread that writes or waits to, and its folder


def _leave_the_locks_to_the_parent() -> None:
    """A forked child shares its parent's locks, and would keep them if the parent were killed."""
    _writers.clear()
    for descriptor in _descriptors:
        os.dup2(nothing := os.open(os.devnull, os.O_RDWR), descriptor, inheritable=False)
        os.close(nothing)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_the_locks_to_the_parent)


@contextmanager
def _locked(folder: Folder, name: str, deadline: float, shared: bool = False) -> Iterator[None]:
    descriptor = folder.open(name, os.O_RDONLY if shared else os.O_RDWR | os.O_CREAT)
    try:
        _descriptors.add(descriptor)
        pause = 0.0002
        while not system.try_lock(descriptor, shared):
            if time.monotonic() >= deadline:
                raise BlockingIOError
            time.sleep(pause)
            pause = min(2 * pause, 0.005)
        try:
            yield
        finally:
            with suppress(OSError):  # in a forked child it is a lock no more
                system.unlock(descriptor)
    finally:
        _descriptors.discard(descriptor)
        os.close(descriptor)


@contextmanager
def writing(folder: Folder, timeout: float) -> Iterator[None]:
    """Be the only writer. The queue lock stops a busy writer from overtaking one that waits."""
    deadline, writer = time.monotonic() + timeout, (threading.get_ident(), folder.root)
    if writer in _writers:
        raise BusyError(
            f"another writer holds {folder.root} in this same thread, such as a call that a "
            "signal handler interrupted; write when that call has returned"
        )
    with ExitStack() as held:
        held.callback(_writers.discard, writer)
        _writers.add(writer)
        try:
            with _locked(folder, QUEUE, deadline):
                held.enter_context(_locked(folder, WRITE, deadline))
        except BlockingIOError:
            raise BusyError(
                f"another writer still holds {folder.root} after {timeout:g} s; "
                "try again, or raise the timeout"
            ) from None
        yield


@contextmanager
def reading(folder: Folder) -> Iterator[None]:
    """Ask writers to leave outdated files in place. They hold this lock only to test it."""
    with ExitStack() as held:
        with suppress(OSError, DamageError):
            held.enter_context(_locked(folder, READ, time.monotonic() + 0.1, shared=True))
        yield


def no_readers(folder: Folder, timeout: float = 0) -> bool:
    """Whether nobody reads an old commit. Later readers start from the newest one."""
    with suppress(BlockingIOError), _locked(folder, READ, time.monotonic() + timeout):
        return True
    return False
