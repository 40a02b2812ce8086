"""Everything that knows numba. Its cache on disk only saves time, so no fault there is an error."""

import marshal
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import caching, cgutils, serialize
from numba.core.runtime import _nrt_python
from numba.extending import intrinsic, overload, register_jitable

from searchnb.runtime.jit import LANES, add_scaled, prefetch
from searchnb.runtime.locking import CacheLock, loading


def _digest(function: Any, seen: set[Any]) -> int:
    """Of a kernel with the helpers and constants that it uses. numba sees only its own file."""
    seen.add(function)
    checksum = zlib.crc32(marshal.dumps(function.__code__, 2))  # later versions are not stable
    for name in function.__code__.co_names:
        used = function.__globals__.get(name)
        if isinstance(used, FunctionType) and used not in seen:
            used = _digest(used, seen)
        if isinstance(used, int | float | np.generic | np.ndarray):
            data = used.tobytes() if isinstance(used, np.ndarray) else repr(used).encode()
            checksum = zlib.crc32(data, checksum)
    return checksum


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code must never run."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        *parts, environments = super().reduce(compiled)
        # Loading an environment imports its module of numba's, and one without constants is idle.
        data = serialize.dumps((*parts, tuple(e for e in environments if e.consts)))
        return zlib.crc32(data), data

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, data = stored
        return (
            super().rebuild(context, pickle.loads(data)) if zlib.crc32(data) == checksum else None
        )


@cache
def _lend_the_allocator() -> None:
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    _impl_class = _Checksummed

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _digest(self._py_func, set())

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # numba would first import all that it can compile, and compile its runtime. That takes
            # most of the time and memory of loading. Our machine code needs only its allocator.
            _lend_the_allocator()
            return self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # saving reads the index first
            super().save_overload(signature, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [item, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, numba.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add_scaled(_typing: Any, sums: Any, floats: Any, first: Any, count: Any, factor: Any) -> Any:
    """LLVM by itself leaves a loop of under 16 items, and the last 15 of any, to single steps."""
    vector = ir.VectorType(ir.FloatType(), LANES)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        target = context.make_array(sums)(context, builder, arguments[0]).data
        source = context.make_array(floats)(context, builder, arguments[1]).data
        source, factors = builder.gep(source, [arguments[2]]), vector(None)
        for lane in range(LANES):
            factors = builder.insert_element(factors, arguments[4], cgutils.int32_t(lane))
        bounds = cgutils.intp_t(0), arguments[3], cgutils.intp_t(LANES)
        with cgutils.for_range_slice(builder, *bounds) as (at, _):
            into = builder.bitcast(builder.gep(target, [at]), vector.as_pointer())
            given = builder.bitcast(builder.gep(source, [at]), vector.as_pointer())
            added = builder.fmul(builder.load(given, align=4), factors)
            builder.store(builder.fadd(builder.load(into, align=4), added), into, align=4)
        return context.get_dummy_value()

    return numba.void(sums, floats, numba.int64, numba.int64, numba.float32), emit


overload(prefetch)(lambda array, index: lambda array, index: _prefetch(array, index))
overload(add_scaled)(
    lambda sums, floats, first, count, factor: (
        lambda sums, floats, first, count, factor: _add_scaled(sums, floats, first, count, factor)
    )
)


def register(helper: Callable[..., Any], makes_arrays: bool) -> None:
    register_jitable(error_model="numpy", no_cfunc_wrapper=True, _nrt=makes_arrays)(helper)


def dispatcher_for(kernel: Callable[..., Any], interpreted: Callable[..., Any]) -> Any:
    """It compiles at the first call with each set of types, or else calls `interpreted`."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(kernel)
    with suppress(RuntimeError, OSError):  # no folder is writable
        dispatcher._cache = _Cache(kernel)
    compile_for = dispatcher._compile_for_args

    def compile_alone(*arguments: Any) -> Any:
        with loading() as alone, CacheLock():  # no thread must be waited for meanwhile
            return compile_for(*arguments) if alone else interpreted

    dispatcher._compile_for_args = compile_alone
    return dispatcher
