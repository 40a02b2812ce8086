"""File operations inside a collection's folder: durable, checksummed, and never through a link."""

import mmap
import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from searchnb.errors import CollectionError, DamageError


class Folder:
    """Names are relative paths that this package builds; none is taken from a file."""

    def __init__(self, root: str) -> None:
        self.root = root

    def path(self, name: str) -> str:
        parent = os.path.dirname(name)
        while parent:
            if os.path.islink(os.path.join(self.root, parent)):
                raise DamageError(f"{parent} is a link")
            parent = os.path.dirname(parent)
        return os.path.join(self.root, name)

    def open(self, name: str, flags: int = os.O_RDONLY) -> int:
        path = self.path(name)
        if os.path.islink(path):
            raise DamageError(f"{name} is a link")
        descriptor = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise DamageError(f"{name} is not a plain file")
        return descriptor

    def read(self, name: str, checksum: int | None, *, mapped: bool = False) -> Any:
        """The file's bytes, or a memory map of them, if they have this checksum."""
        try:
            with open(self.open(name), "rb") as file:
                # A map holds a descriptor open, so small files are simply read.
                mapped = mapped and os.fstat(file.fileno()).st_size > 1 << 20
                data = (
                    mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
                )
        except (FileNotFoundError, NotADirectoryError):
            raise DamageError(f"{name} is missing") from None
        except OSError as error:
            raise CollectionError(f"cannot read {self.path(name)}: {error.strerror}") from error
        if checksum is not None and zlib.crc32(data) != checksum:
            raise DamageError(f"{name} fails its checksum")
        return data

    def write(self, name: str, parts: Iterable[Any]) -> int:
        """Write a new file, sync it, and return its checksum."""
        self.delete(name)  # left by a writer that died
        checksum = 0
        with open(self.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
            for part in parts:
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.flush()
            os.fsync(file.fileno())
        return checksum

    def make_folder(self, name: str) -> bool:
        """False if it was there already."""
        with suppress(FileExistsError):
            os.mkdir(self.path(name))
            return True
        return False

    def sync(self, name: str = "") -> None:
        """Make a folder's list of names durable."""
        descriptor = os.open(self.path(name), os.O_RDONLY | os.O_DIRECTORY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def list(self, name: str) -> list[str]:
        try:
            return [f"{name}/{entry}" for entry in os.listdir(self.path(f"{name}/"))]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def delete(self, name: str) -> None:
        """Delete a file, a link or a whole folder, if it is there."""
        path = self.path(name)
        with suppress(FileNotFoundError):
            if stat.S_ISDIR(os.lstat(path).st_mode):
                for entry in self.list(name):
                    self.delete(entry)
                os.rmdir(path)
            else:
                os.unlink(path)
