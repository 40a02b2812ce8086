"""Keeps kernels' machine code on disk. That only saves time, so no fault here is an error."""

import marshal
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numpy as np
from llvmlite import binding

from searchnb.runtime.machine_code import MachineCode, load, numba_folder

_FOLDER_SETTING = "NUMBA_CACHE_DIR"


def _digest(function: Any, seen: set[Any]) -> int:
    """Of a kernel with the helpers and constants that it uses."""
    seen.add(function)
    code = function.__code__
    checksum = zlib.crc32(ascii((code.co_code, code.co_consts, code.co_names)).encode())
    for name in code.co_names:
        used = function.__globals__.get(name)
        if isinstance(used, FunctionType) and used not in seen:
            used = _digest(used, seen)
        if isinstance(used, int | float | np.generic | np.ndarray):
            data = used.tobytes() if isinstance(used, np.ndarray) else repr(used).encode()
            checksum = zlib.crc32(data, checksum)
    return checksum


@cache
def _machine() -> str:
    """Machines that share a folder, and settings of numba's, each get files of their own."""
    processor = binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    settings = [item for item in os.environ.items() if item[0].startswith("NUMBA_")]
    settings = sorted(item for item in settings if item[0] != _FOLDER_SETTING)
    return repr((binding.get_process_triple(), processor, sys.implementation.cache_tag, settings))


@cache
def _tools() -> bytes:
    """Changes with whatever turns a kernel into machine code."""
    sources = Path(numba_folder(), "_version.py"), Path(__file__).with_name("compiler.py")
    checksums = [zlib.crc32(source.read_bytes()) for source in sources]
    return repr((checksums, llvmlite.__version__, np.__version__, sys.version)).encode()


class CacheEntry:
    """The file of one kernel for one set of argument types. A newer kernel overwrites it."""

    def __init__(self, kernel: Callable[..., Any], types: str) -> None:
        self._kernel, self._types = kernel, types

    def _paths(self) -> Iterator[Path]:
        source = Path(self._kernel.__code__.co_filename)
        variant = zlib.crc32(ascii((source, self._types, _machine())).encode())
        name = f"{source.stem}.{self._kernel.__name__}.{variant:08x}.kernel"
        if folder := os.environ.get(_FOLDER_SETTING):
            yield Path(folder, "searchnb", name)
            return
        yield source.with_name("__pycache__") / name
        import platformdirs

        yield platformdirs.user_cache_path("searchnb", appauthor=False) / name

    def _sealed(self, data: bytes) -> bytes:
        """Code that is damaged, outdated or for other types must never run."""
        heading = f"{self._types} {_machine()} {_digest(self._kernel, set())} {zlib.crc32(data)} "
        return heading.encode() + _tools() + b"\0" + data

    def read(self) -> Callable[..., Any] | None:
        for path in self._paths():
            with suppress(Exception):  # a later numba may differ in any way
                content = path.read_bytes()
                if content == self._sealed(data := content.partition(b"\0")[2]):
                    return load(MachineCode(*marshal.loads(data)))
        return None

    def write(self, code: MachineCode) -> None:
        for path in self._paths():
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(self._sealed(marshal.dumps(tuple(code))))
                return
