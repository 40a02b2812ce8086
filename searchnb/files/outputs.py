"""Writing a file that the user named, so that a failure leaves any older one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from searchnb.errors import InputError
from searchnb.runtime import system


@contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Write beside `path`, then take its place. A device or a pipe is written to directly."""
    target = system.long_path(system.real_path(path))
    temporary = f"{target}.{os.urandom(4).hex()}.part"
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:
                yield file
            return
        with open(temporary, "xb") as file:
            if os.path.exists(target):
                system.grant(file.fileno(), system.Access.of(os.stat(target)))
            yield file
            file.flush()
            os.fsync(file.fileno())
        system.publish(temporary, target)
    except BrokenPipeError:
        raise
    except OSError as error:
        held = system.WINDOWS and isinstance(error, PermissionError) and os.path.exists(target)
        advice = "; close it, if it is open in another program" if held else ""
        raise InputError(f"cannot write {path}: {error.strerror or error}{advice}") from error
    finally:
        with suppress(OSError):
            os.unlink(temporary)
