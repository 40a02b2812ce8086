"""Runs each kernel from one source: interpreted for small jobs, compiled by numba for large ones.

A process interprets until that has cost as much as loading machine code from the cache would.
Compiling what is not in the cache takes seconds, so that waits for a larger job.
"""

from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

from searchnb.runtime.locking import CacheLock, loading

P = ParamSpec("P")
R = TypeVar("R")

LANES = 16
_LOAD_MICROSECONDS, _COMPILE_MICROSECONDS = 50_000, 400_000
_ROWS_IN_ORDER, _COLUMNS_IN_ORDER, _ALIGNED, _WRITEABLE = 1, 2, 0x100, 0x400  # numpy's flags
_SCALARS: dict[type, type] = {np.int64: int, np.float64: float, np.bool_: bool}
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
    return _spent > _COMPILE_MICROSECONDS


def foresee(microseconds: int) -> None:
    """Say how long a job of several kernels would take to interpret, so that none is in vain."""
    global _spent
    if microseconds > _COMPILE_MICROSECONDS:
        _spent += microseconds


def _type_of(value: Any) -> Any:
    """All that machine code relies on."""
    if isinstance(value, np.ndarray):
        flags = value.flags.num
        order = flags & _ROWS_IN_ORDER or flags & _COLUMNS_IN_ORDER
        return value.dtype, value.ndim, order | flags & (_ALIGNED | _WRITEABLE)
    if isinstance(value, tuple):
        return type(value), *map(_type_of, value)
    return _SCALARS.get(type(value), type(value))


class Kernel(Generic[P, R]):
    """An entry point from Python: `Kernel(f).sized(microseconds)(*arguments)`."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._source = function
        self._functions: dict[Any, Callable[..., R]] = {}  # by the arguments' types
        self._uncached: set[Any] = set()

    def sized(self, microseconds: int) -> Callable[P, R]:
        """The form to use for a job that would take about this long to interpret."""
        global _spent
        _spent += microseconds
        return self._run if _spent > _LOAD_MICROSECONDS else self.interpreted

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):  # hashes wrap around, as they do when compiled
            return self._source(*args, **kwargs)

    def _run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        function = self.compiled_for(*args, load_only=not compiling())
        return function(*args) if function else self.interpreted(*args, **kwargs)

    def compiled_for(self, *arguments: Any, load_only: bool = False) -> Callable[..., R] | None:
        """The machine code for arguments of these types. It must never be given any others.

        A signal handler that finds its thread half way through this gets none.
        """
        types = tuple(map(_type_of, arguments))
        if types in self._functions or (load_only and types in self._uncached):
            return self._functions.get(types)
        with loading() as alone, _lock:
            if alone and types not in self._functions:
                self._provide(arguments, types, load_only)
        return self._functions.get(types)

    def _provide(self, arguments: tuple[Any, ...], types: Any, load_only: bool) -> None:
        from searchnb.runtime.code_cache import CacheEntry

        entry = CacheEntry(self._source, repr(types))
        if function := entry.read():
            self._functions[types] = function
        elif load_only:
            self._uncached.add(types)
        else:
            from searchnb.runtime.compiler import compile_for, register

            while _unregistered:
                register(*_unregistered.pop())
            function = compile_for(self._source, arguments, entry.write)
            self._functions[types] = function or self.interpreted
