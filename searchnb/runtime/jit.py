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

LANES = 16
_LOAD_MICROSECONDS = 400_000
_spent = 0
_unregistered: list[tuple[Callable[..., Any], bool]] = []
_lock = CacheLock()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as one that kernels call."""
    _unregistered.append((function, True))
    return function


def light_helper(function: Callable[P, R]) -> Callable[P, R]:
    """A helper that neither makes nor returns an array, so numba need not count references."""
    _unregistered.append((function, False))
    return function


def prefetch(array: Any, index: int) -> None:
    """In a compiled kernel, start to fetch an item from memory. Any index is harmless."""


def add_scaled(sums: Any, floats: Any, first: int, count: int, factor: float) -> None:
    """Add `count` of the `floats`, from `first` on and times `factor`, to the first `sums`.

    All is in single precision. Compiled, it goes by LANES items at once, so both arrays need as
    many to spare. The spare sums are spoilt.
    """
    sums[:count] += np.float32(factor) * floats[first : first + count]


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
        self.ready: Callable[P, R] | None = None  # the compiled form, once that is in use

    def sized(self, microseconds: int) -> Callable[P, R]:
        """The form to use for a job that would take about this long to interpret."""
        global _spent
        if self.ready is not None:
            return self.ready
        _spent += microseconds
        return self.compiled() if compiling() else self.interpreted

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):  # hashes wrap around, as they do when compiled
            return self._source(*args, **kwargs)

    def compiled(self) -> Callable[P, R]:
        """A signal handler that finds numba half way through something interprets instead."""
        with loading() as alone, _lock:
            if alone and self.ready is None:
                from searchnb.runtime.compiler import dispatcher_for, register

                while _unregistered:
                    register(*_unregistered.pop())
                self.ready = dispatcher_for(self._source, self.interpreted)
            return self.ready or self.interpreted
