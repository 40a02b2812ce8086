"""Locks between processes and threads. The system drops them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from searchnb.errors import BusyError, DamageError
from searchnb.store.files import Folder

WRITE, QUEUE, READ = LOCKS = ("write.lock", "queue.lock", "read.lock")


@contextmanager
def _locked(folder: Folder, name: str, mode: int, deadline: float) -> Iterator[None]:
    flags = os.O_RDONLY if mode == fcntl.LOCK_SH else os.O_RDWR | os.O_CREAT
    descriptor = folder.open(name, flags)
    try:
        pause = 0.0002
        while True:
            try:
                fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(pause)
                pause = min(2 * pause, 0.005)
        try:
            yield
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child may hold the descriptor too
    finally:
        os.close(descriptor)


@contextmanager
def writing(folder: Folder, timeout: float) -> Iterator[None]:
    """Be the only writer. The queue lock stops a busy writer from overtaking one that waits."""
    deadline = time.monotonic() + timeout
    with ExitStack() as held:
        try:
            with _locked(folder, QUEUE, fcntl.LOCK_EX, deadline):
                held.enter_context(_locked(folder, WRITE, fcntl.LOCK_EX, deadline))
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
            held.enter_context(_locked(folder, READ, fcntl.LOCK_SH, time.monotonic() + 0.1))
        yield


def no_readers(folder: Folder, timeout: float = 0) -> bool:
    """Whether nobody reads an old commit. Later readers start from the newest one."""
    with (
        suppress(BlockingIOError),
        _locked(folder, READ, fcntl.LOCK_EX, time.monotonic() + timeout),
    ):
        return True
    return False
