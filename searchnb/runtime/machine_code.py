"""Makes a function of the machine code that numba compiled in an earlier process.

Importing numba takes four times as long as importing llvmlite, which is enough to load such code.
The code calls a few of numba's C functions, whose extension modules load by themselves.
"""

import ctypes
import importlib.machinery
import importlib.util
import os
import pickle
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding


class MachineCode(NamedTuple):
    """A kernel for one set of argument types."""

    object_files: list[bytes]
    entry: str  # the symbol that Python calls
    environment: str  # the symbol through which the code finds `dtypes`
    dtypes: list[str]  # of the arrays that it returns
    imports: list[str]  # the symbols that it needs from elsewhere


# LLVM may call these unasked. Windows has several C libraries, and they must come from numba's.
_MATHS = ["exp", "expf", "log", "logf", "sqrt", "sqrtf"]
_loads = cache(pickle.loads)  # for the `numba_unpickle` that comes with the code


def numba_folder() -> str:
    spec = importlib.util.find_spec("numba")
    return os.path.dirname(spec.origin or "") if spec else ""


@cache
def _extension(name: str) -> Any:
    """One of numba's C modules. A later import of numba is not disturbed."""
    if module := sys.modules.get(name):
        return module
    folder = os.path.join(numba_folder(), *name.split(".")[1:-1])
    if not (spec := importlib.machinery.PathFinder.find_spec(name, [folder])):
        raise ImportError(name)
    module = importlib.util.module_from_spec(spec)
    sys.modules.pop(name, None)
    return module


def target_machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(jit=True)


def _engine(addresses: dict[str, int]) -> Any:
    """Each has symbols of its own, so none can clash with another kernel's or the program's."""
    module = binding.parse_assembly("".join(f"@{s} = external global i8\n" for s in addresses))
    engine = binding.create_mcjit_compiler(module, target_machine())
    for symbol in module.global_variables:
        engine.add_global_mapping(symbol, addresses[symbol.name])
    engine.remove_module(module)  # or LLVM would start its code generator
    return engine


def _in_python(name: str) -> int:
    return ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, name))


@cache
def _numba_symbols() -> dict[str, int]:
    memory = _extension("numba.core.runtime._nrt_python")
    memory.memsys_use_cpython_allocator()
    helpers = _extension("numba._helperlib").c_helpers
    return {
        **helpers,
        **{f"numba_{name}": address for name, address in helpers.items()},
        **{f"NRT_{name}": address for name, address in memory.c_helpers.items()},
        "searchnb_loads": id(_loads),
    }


def load(code: MachineCode) -> Callable[..., Any]:
    """Raises if a symbol is missing, which LLVM would end the process for.

    The function does not check its arguments' types.
    """
    known, functions = _numba_symbols(), _extension("numba._dynfunc")
    engine = _engine({name: known.get(name) or _in_python(name) for name in code.imports + _MATHS})
    for object_file in code.object_files:
        engine.add_object_file(binding.ObjectFileRef.from_data(object_file))
    engine.finalize_object()
    environment = functions.Environment({})
    environment.consts.extend(map(np.dtype, code.dtypes))
    pointer = ctypes.c_void_p.from_address(engine.get_global_value_address(code.environment))
    pointer.value = id(environment)
    entry = engine.get_function_address(code.entry)
    function: Callable[..., Any] = functions.make_function(
        sys.modules[__name__], "kernel", "", entry, environment, engine
    )
    return function
