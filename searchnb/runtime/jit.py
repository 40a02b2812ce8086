"""Runs each kernel from one source: interpreted for small jobs, compiled by numba for large ones.

Loading numba costs about as much as interpreting a thousand headlines. A process therefore
interprets until it has spent that much, and compiles from then on.
"""

import threading
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")

_LOAD_MICROSECONDS = 400_000
_spent = 0
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def helper(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as one that kernels call."""
    _unregistered.append(function)
    return function


def compiling() -> bool:
    """Whether this process has gone over to compiled kernels."""
    return _spent > _LOAD_MICROSECONDS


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
        import numba
        from numba.extending import register_jitable

        with _lock:
            while _unregistered:
                register_jitable(error_model="numpy")(_unregistered.pop())
            if self._compiled is None:
                dispatcher: Any = numba.njit(nogil=True, error_model="numpy")(self._source)
                try:  # noqa: SIM105
                    dispatcher.enable_caching()
                except RuntimeError:
                    pass  # no folder is writable, so each process compiles for itself
                self._compiled = dispatcher
            return self._compiled
