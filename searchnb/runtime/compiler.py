"""Compiles kernels with numba, and gives them two instructions that it lacks."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic, overload, register_jitable

from searchnb.runtime.jit import LANES, add_scaled, prefetch
from searchnb.runtime.machine_code import MachineCode, target_machine

# Machine code gets the class of each array that it returns, and each exception, from a pickle.
# numba's own function for that would import numba, so the cached code comes with this one.
_UNPICKLE = r"""
@format = private constant [3 x i8] c"y#\00"
@searchnb_loads = external global i8
declare i8* @_PyObject_CallFunction_SizeT(i8*, [3 x i8]*, ...)

define i8* @numba_unpickle(i8* %data, i32 %size) {
  %length = sext i32 %size to i64
  %value = call i8* (i8*, [3 x i8]*, ...) @_PyObject_CallFunction_SizeT(
    i8* @searchnb_loads, [3 x i8]* @format, i8* %data, i64 %length)
  ret i8* %value
}
"""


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


def _imports(module: Any) -> set[str]:
    symbols = *module.functions, *module.global_variables
    return {s.name for s in symbols if s.is_declaration and not s.name.startswith("llvm.")}


def _machine_code(compiled: Any) -> MachineCode:
    unpickler = binding.parse_assembly(_UNPICKLE)
    imports = _imports(compiled.library._final_module) | _imports(unpickler)
    return MachineCode(
        [compiled.library._get_compiled_object(), target_machine().emit_object(unpickler)],
        compiled.fndesc.llvm_cpython_wrapper_name,
        compiled.fndesc.env_name,
        [dtype.str for dtype in compiled.environment.consts],
        sorted(imports - {"numba_unpickle"}),
    )


def compile_for(
    kernel: Callable[..., Any], arguments: tuple[Any, ...], keep: Callable[[MachineCode], None]
) -> Callable[..., Any] | None:
    """A function for arguments of just these types, unless the program has switched numba off."""
    if numba.config.DISABLE_JIT:
        return None
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(kernel)
    function: Callable[..., Any] = dispatcher.compile(tuple(map(numba.typeof, arguments)))
    with suppress(AttributeError):  # a later numba may keep the code elsewhere
        keep(_machine_code(*dispatcher.overloads.values()))
    return function
