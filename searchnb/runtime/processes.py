"""Spreads reading and classifying over any `concurrent.futures.Executor`: local workers or Dask.

Tasks only read, and return their results, so one may be run again when a worker dies.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from searchnb.errors import InputError, SearchNBError

if TYPE_CHECKING:
    from concurrent.futures import Executor


_AHEAD = 32
_MOST_WORKERS = 61  # Windows' limit, and more than there are tasks ahead


def ordered_map[T, R](
    executor: Executor | None, task: Callable[[T], R], items: Iterable[T]
) -> Iterator[R]:
    """As `Executor.map`, but reading only a little ahead. With no executor, as `map`."""
    if executor is None:
        yield from map(task, items)
        return
    from concurrent.futures import Executor

    yield from Executor.map(executor, task, items, buffersize=_AHEAD)  # Dask's own reads all


class Terminated(KeyboardInterrupt):
    """A request to end, by the signal whose number is its argument."""


def end_as_on_ctrl_c() -> None:
    """Let `kill` and a closed terminal unwind the program, so that it tidies up after itself."""

    def terminate(number: int, _frame: object) -> None:
        raise Terminated(number)

    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # `nohup` has its way
            signal.signal(number, terminate)


def _start_worker() -> None:
    from multiprocessing import parent_process

    def end_with_the_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    threading.Thread(target=end_with_the_parent, daemon=True).start()


@contextmanager
def executor_for(workers: int | None, scheduler: str | None) -> Iterator[Executor | None]:
    if workers and scheduler:
        raise InputError("give --workers or --scheduler, not both")
    if scheduler:
        with _dask(scheduler) as executor:
            yield executor
    elif workers and workers > 1:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
        from multiprocessing import get_context

        workers = min(workers, _MOST_WORKERS)
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
        try:
            yield pool
        except BrokenExecutor:
            raise SearchNBError("a worker process died; run the command again") from None
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        yield None


@contextmanager
def _dask(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask; install searchnb with its `dask` extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"no Dask scheduler answers at {address}") from None
    with client:
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise SearchNBError(
                "one task killed several Dask workers; are they short of memory?"
            ) from None
