"""Where bytes come from: a file on disk, a pipe, memory, or a member of an archive."""

import io
import os
import re
import sys
import weakref
import zlib
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import IO, Any

from searchnb.errors import InputError

STDIN = "-"
MAX_RATIO = 200  # of unpacked to packed bytes; real text stays under 50
ANY_RATIO = 16_000_000  # unpacked bytes up to which the ratio does not matter
MAX_IN_MEMORY = 500_000_000  # unpacked bytes of a file that cannot be streamed
BLOCK = 1 << 16

PACKINGS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma, ".zst": zstd}
# How such files begin, in the order of PACKINGS.
_PACKED = re.compile(rb"(\x1f\x8b)|(BZh[1-9]1AY&SY)|(\xfd7zXZ\0)|(\x28\xb5\x2f\xfd)")
BROKEN_PACKING = EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError


def packing_of(start: bytes) -> Any:
    """The one of PACKINGS that unpacks a file which begins so, or None."""
    match = _PACKED.match(start)
    return match and list(PACKINGS.values())[(match.lastindex or 1) - 1]


def unpacked_name(name: str) -> str:
    """`a.csv` for `a.csv.gz`."""
    stem, ending = os.path.splitext(name)
    return stem if ending.lower() in PACKINGS else name


def ending_of(name: str) -> str:
    return os.path.splitext(unpacked_name(name))[1].lower()


def require_ratio(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(ANY_RATIO, MAX_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_RATIO} times its size, which is the limit"
        )


def require_room(name: str, size: int) -> None:
    if size > MAX_IN_MEMORY:
        raise InputError(
            f"{name} holds more than {MAX_IN_MEMORY // 10**6} MB, which is the limit for a "
            "source that must be read whole; save it as CSV or JSON Lines"
        )


class _Counted(io.RawIOBase):
    """A stream that knows its position, as a pipe does not, and passes it to `check`."""

    def __init__(self, stream: Any, check: Callable[[int], None] | None = None) -> None:
        self._stream, self._check, self._position = stream, check, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read1(min(len(buffer), BLOCK))
        buffer[: len(data)] = data
        self._position += len(data)
        if self._check:
            self._check(self._position)
        return len(data)

    def seek(self, position: int, _whence: int = 0) -> int:
        if position < self._position:
            self._position = self._stream.seek(0)
        while self._position < position and self.read(min(position - self._position, BLOCK)):
            pass
        return self._position


def _unpacked(name: str, stream: Any) -> Any:
    if not (packing := packing_of(stream.peek(10))):
        return stream
    inner = packing.open(packed := _Counted(stream))
    return io.BufferedReader(_Counted(inner, lambda n: require_ratio(name, packed.tell(), n)))


class File:
    """Bytes with a name. `size` is as stored, and `place` orders the members of an archive."""

    name: str
    size = place = 0
    is_pipe = False

    def _open(self) -> AbstractContextManager[Any]:
        raise NotImplementedError

    @contextmanager
    def opened(self) -> Iterator[io.BufferedReader]:
        """Its bytes, unpacked if they are gzip, bzip2, xz or Zstandard."""
        try:
            with self._open() as stream:
                yield _unpacked(self.name, stream)
        except (OSError, *BROKEN_PACKING) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {self.name}: {reason}") from error

    def head(self, size: int) -> bytes:
        """Its first bytes. A pipe shows only what has arrived, and keeps it."""
        with self.opened() as stream:
            return stream.peek(size)[:size] if self.is_pipe else stream.read(size)

    def whole(self) -> IO[bytes]:
        """All of it, for a format that is not read from start to end."""
        data = io.BytesIO()
        with self.opened() as stream:
            while block := stream.read(BLOCK):
                data.write(block)
                require_room(self.name, data.tell())
        data.seek(0)
        return data


class DiskFile(File):
    def __init__(self, name: str, path: str | None = None) -> None:
        self.name, self.path = name, path or name

    def _open(self) -> AbstractContextManager[Any]:
        return open(self.path, "rb")


class MemoryFile(File):
    """A file's name and bytes, such as an upload. It can stand wherever a source's path can.

    The name chooses the format and appears in messages. It is never opened.

    >>> from searchnb import MemoryFile, Reader
    >>> upload = MemoryFile("news.csv", "label,text\\n体育,女排晋级\\n".encode())
    >>> [document.text for document in Reader(upload)]
    ['女排晋级']
    """

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.data, self.size = name, data, len(data)

    def _open(self) -> AbstractContextManager[Any]:
        return io.BufferedReader(io.BytesIO(self.data))

    def __repr__(self) -> str:
        return f"<MemoryFile {self.name!r}, {self.size:,} bytes>"


class Pipe(File):
    """Standard input or a named pipe, which can be read only once."""

    is_pipe = True

    def __init__(self, path: str) -> None:
        self.name = "standard input" if path == STDIN else path
        self._path, self._stream = path, None

    def _open(self) -> AbstractContextManager[Any]:
        if self._stream is None:
            own = self._path != STDIN
            raw = open(self._path if own else sys.stdin.fileno(), "rb", BLOCK, closefd=own)  # noqa: SIM115
            weakref.finalize(self, raw.close).atexit = False  # a thread may still wait on it
            self._stream = _unpacked(self.name, raw)
        return nullcontext(self._stream)


Source = str | os.PathLike[str] | File


def file_of(source: Source) -> File:
    if isinstance(source, File):
        return source
    path = os.fspath(source)
    piped = path == STDIN or (os.path.exists(path) and not os.path.isfile(path))
    return Pipe(path) if piped else DiskFile(path)
