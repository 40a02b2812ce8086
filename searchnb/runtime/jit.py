"""Runs each kernel from one source: interpreted for small jobs, compiled by numba for large ones.

A process interprets until that has cost as much as loading machine code from the cache would.
Compiling what is not in the cache takes seconds, so that waits for a larger job.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from searchnb.runtime.locking import CacheLock, loading

Arguments = tuple[Any, ...]

LANES = 16
_LOAD_MICROSECONDS, _COMPILE_MICROSECONDS = 50_000, 400_000
# By numpy's flags: 1 if an array's rows are in order, else 2 if its columns are, and whether it is
# aligned and writeable.
_FLAGS = 0x503
_LAYOUTS = [flags & ~2 if flags & 1 else flags for flags in range(_FLAGS + 1)]
_SCALARS: dict[type, type] = {np.int64: int, np.float64: float, np.bool_: bool}
_spent = 0
_unregistered: list[tuple[Callable[..., Any], bool]] = []
_lock = CacheLock()


def helper[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Mark a plain function as one that kernels call."""
    _unregistered.append((function, True))
    return function


def light_helper[**P, R](function: Callable[P, R]) -> Callable[P, R]:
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


def _types(values: Arguments) -> Arguments:
    """All about them that machine code relies on."""
    types: list[Any] = [type(values)]
    for value in values:
        if isinstance(value, np.ndarray):
            types += value.dtype, value.ndim, _LAYOUTS[value.flags.num & _FLAGS]
        else:
            kind = type(value)
            types.append(_types(value) if isinstance(value, tuple) else _SCALARS.get(kind, kind))
    return tuple(types)


class Kernel[**P, R]:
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

    def bound(self, microseconds: int, first: Arguments, rest: Arguments) -> Callable[..., R]:
        """As `sized`, with its first arguments given. The others must have the types of `rest`.

        Nothing checks that, which saves each call some microseconds.
        """
        run = self.sized(microseconds)
        compiled = self._compiled_for((*first, *rest)) if compiling() else None
        return partial(compiled or run, *first)

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(over="ignore"):  # hashes wrap around, as they do when compiled
            return self._source(*args, **kwargs)

    def _run(self, *args: P.args, **kwargs: P.kwargs) -> R:
        function = self._compiled_for(args)
        return function(*args) if function else self.interpreted(*args, **kwargs)

    def _compiled_for(self, arguments: Arguments) -> Callable[..., R] | None:
        """A signal handler that finds its thread half way through this gets none."""
        if function := self._functions.get(types := _types(arguments)):
            return function
        if compiling() or types not in self._uncached:
            with loading() as alone, _lock:
                if alone and types not in self._functions:
                    self._provide(arguments, types)
        return self._functions.get(types)

    def _provide(self, arguments: Arguments, types: Arguments) -> None:
        from searchnb.runtime.code_cache import CacheEntry

        entry = CacheEntry(self._source, repr(types))
        if function := entry.read():
            self._functions[types] = function
        elif not compiling():
            self._uncached.add(types)
        else:
            from searchnb.runtime.compiler import compile_for, register

            while _unregistered:
                register(*_unregistered.pop())
            function = compile_for(self._source, arguments, entry.write)
            self._functions[types] = function or self.interpreted
