"""File operations inside a collection's folder: durable, checksummed, and never through a link."""

import os
import stat
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from searchnb.errors import CollectionError, DamageError
from searchnb.runtime import system
from searchnb.runtime.system import Access

MANIFEST = "manifest.json"


class Folder:
    """Names are relative paths that this package builds; none is taken from a file.

    What is made here gets the access of the manifest, or of the manifest in the folder `like`.
    """

    def __init__(self, root: str, like: Folder | None = None) -> None:
        self.root, self._like = root, like

    def _joined(self, name: str) -> str:
        return system.long_path(os.path.join(self.root, name))

    def path(self, name: str) -> str:
        parent = name
        while parent := parent.rpartition("/")[0]:
            if system.is_link(self._joined(parent)):
                raise DamageError(f"{parent} is a link")
        return self._joined(name)

    def _access(self) -> Access | None:
        """For a new file. With no manifest the umask decides, unless a group shares the folder."""
        if self._like:
            return self._like._access()
        try:
            access = Access.of(os.stat(self._joined(MANIFEST)))
        except FileNotFoundError:
            access = Access.of(os.stat(self._joined("")))
            if access.mode & (stat.S_IWGRP | stat.S_IWOTH) != stat.S_IWGRP:
                return None
        return access._replace(mode=access.mode & 0o666 | 0o600)

    def open(self, name: str, flags: int = os.O_RDONLY) -> int:
        path = self.path(name)
        if system.is_link(path):
            raise DamageError(f"{name} is a link")
        new = flags & os.O_EXCL or (flags & os.O_CREAT and not os.path.exists(path))
        access = self._access() if new else None
        descriptor = os.open(path, flags | system.PLAIN_FILE, access.mode if access else 0o666)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise DamageError(f"{name} is not a plain file")
            if access:
                system.grant(descriptor, access)
        except BaseException:
            os.close(descriptor)
            raise
        return descriptor

    def read(self, name: str, checksum: int | None, *, view: bool = False) -> Any:
        """The file's bytes, if they have this checksum. With `view`, many come as a memoryview.

        No file is mapped: one that is then copied over would crash the process, and Windows
        could not delete it.
        """
        data: Any
        try:
            with open(self.open(name), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                if view and size > 1 << 20:  # numpy asks for huge pages, which fill quicker
                    data = np.empty(size, np.uint8).data
                    data = data[: file.readinto(data)].toreadonly()
                else:
                    data = file.read()
        except FileNotFoundError, NotADirectoryError:
            raise DamageError(f"{name} is missing") from None
        except OSError as error:
            raise CollectionError(f"cannot read {self.path(name)}: {error.strerror}") from error
        if checksum is not None and zlib.crc32(data) != checksum:
            raise DamageError(f"{name} fails its checksum")
        return data

    def write(self, name: str, parts: Iterable[Any], unsynced: list[int] | None = None) -> int:
        """Write a new file, sync it, and return its checksum.

        With `unsynced`, a descriptor of the file goes there, for the caller to sync and close.
        """
        self.delete(name)  # left by a writer that died
        checksum = 0
        with open(self.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL), "wb") as file:
            for part in parts:
                file.write(part)
                checksum = zlib.crc32(part, checksum)
            file.flush()
            if unsynced is None:
                os.fsync(file.fileno())
            else:
                unsynced.append(os.dup(file.fileno()))
        return checksum

    def make_folder(self, name: str) -> bool:
        """False if it was there already."""
        path = self.path(name)
        if os.path.lexists(path):
            return False
        access = self._access()
        mode = access.mode | (access.mode & 0o444) >> 2 if access else 0o777  # who reads may enter
        os.mkdir(path, mode)
        if access:
            inherited = os.stat(path).st_mode & stat.S_ISGID
            system.grant(path, access._replace(mode=mode | inherited))
        return True

    def sync(self, name: str = "") -> None:
        """Make a folder's list of names durable."""
        system.sync_folder(self.path(name))

    def list(self, name: str) -> list[str]:
        try:
            return [f"{name}/{entry}" for entry in os.listdir(self.path(f"{name}/"))]
        except FileNotFoundError, NotADirectoryError:
            return []

    def delete(self, name: str) -> None:
        """Delete a file, a link or a whole folder, if it is there."""
        path = self.path(name)
        with suppress(FileNotFoundError):
            if stat.S_ISDIR(os.lstat(path).st_mode) and not system.is_link(path):
                for entry in self.list(name):
                    self.delete(entry)
                os.rmdir(path)
            else:
                os.unlink(path)
