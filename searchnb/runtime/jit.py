"""Runs each kernel from one source: interpreted for small jobs, compiled by numba for large ones.

Loading numba costs about as much as interpreting a thousand headlines. A process therefore
interprets until it has spent that much, and compiles from then on.
"""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from searchnb.runtime.locking import CacheLock, loading

P = ParamSpec("P")
R = TypeVar("R")

_LOAD_MICROSECONDS = 400_000
_spent = 0
_unregistered: list[Callable[..., Any]] = []
_lock = CacheLock()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as one that kernels call."""
    _unregistered.append(function)
    return function


def prefetch(array: Any, index: int) -> None:
    """In a compiled kernel, start to fetch an item from memory. Any index is harmless."""


def compiling() -> bool:
    """Whether this process has gone over to compiled kernels."""
    return _spent > _LOAD_MICROSECONDS


def foresee(microseconds: int) -> None:
    """Say how long a job of several kernels would take to interpret, so that none is in vain."""
    global _spent
    if microseconds > _LOAD_MICROSECONDS:
        _spent += microseconds


class Kernel(Generic[P, R]):
    """An entry point from Python: `Kernel(f).sized(microseconds)(*arguments)`."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._source = function
        self._compiled: Callable[P, R] | None = None

    def sized(self, microseconds: int) -> Callable[P, R]:
        """The form to use for a job that would take about this long to interpret."""
        global _spent
        if self._compiled is not None:
            return self._compiled
        _spent += microseconds
        return self.compiled() if compiling() else self.interpreted

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):  # hashes wrap around, as they do when compiled
            return self._source(*args, **kwargs)

    def compiled(self) -> Callable[P, R]:
        """A signal handler that finds numba half way through something interprets instead."""
        with loading() as alone, _lock:
            if alone and self._compiled is None:
                from searchnb.runtime.compiler import dispatcher_for, register

                while _unregistered:
                    register(_unregistered.pop())
                self._compiled = dispatcher_for(self._source, self.interpreted)
            return self._compiled or self.interpreted
