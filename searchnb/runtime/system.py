"""Everything about files that differs between Linux, macOS and Windows."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

WINDOWS = sys.platform == "win32"
_NO_SUCH_CALL = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)  # on this file system
_PATIENCE = 10  # seconds for which Windows may say that a file is in use


class Access(NamedTuple):
    """Who may use a file. On Windows a new file inherits that from its folder."""

    mode: int
    owner: int
    group: int

    @classmethod
    def of(cls, status: os.stat_result) -> Access:
        return cls(stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid)


if sys.platform == "win32":
    import msvcrt

    import portalocker
    import pywintypes
    import win32file

    PLAIN_FILE = os.O_BINARY
    _locker = portalocker.portalocker.Win32Locker()

    def try_lock(descriptor: int, shared: bool) -> bool:
        kind = portalocker.LOCK_SH if shared else portalocker.LOCK_EX
        try:
            _locker.lock(descriptor, kind | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            return False
        except portalocker.LockException as error:
            raise OSError(errno.ENOLCK, error.strerror) from error
        return True

    def unlock(descriptor: int) -> None:
        with suppress(portalocker.LockException):  # closing the file unlocks it too, but later
            _locker.unlock(descriptor)

    def sync_folder(path: str) -> None:
        with suppress(pywintypes.error, OSError):  # a network share has no such thing
            everyone = win32file.FILE_SHARE_READ | win32file.FILE_SHARE_WRITE
            handle = win32file.CreateFileW(
                path,
                win32file.GENERIC_WRITE,
                everyone | win32file.FILE_SHARE_DELETE,
                None,
                win32file.OPEN_EXISTING,
                win32file.FILE_FLAG_BACKUP_SEMANTICS,
                None,
            )
            _sync_and_close(msvcrt.open_osfhandle(handle.Detach(), os.O_WRONLY), os.fsync)

    def _empty_drive_cache(folder: str) -> None:
        pass

    def long_path(path: str) -> str:
        """The form that is not limited to 260 characters, where a path comes near that."""
        path = os.path.abspath(path)
        if len(path) < 200 or path.startswith(("\\\\?\\", "\\\\.\\")):
            return path
        return "\\\\?\\" + (f"UNC{path[1:]}" if path.startswith("\\\\") else path)

    def grant(file: int | str, access: Access) -> None:
        pass

else:
    import fcntl

    PLAIN_FILE = os.O_NOFOLLOW | os.O_NONBLOCK  # flags to open neither a link nor, for ever, a pipe

    def try_lock(descriptor: int, shared: bool) -> bool:
        """This is portalocker's lock too, but importing that would slow every command's start."""
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def unlock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_UN)

    def sync_folder(path: str) -> None:
        """Make a folder's list of names durable."""
        _sync_and_close(os.open(path, os.O_RDONLY | os.O_DIRECTORY), os.fsync)

    def _empty_drive_cache(folder: str) -> None:
        """On macOS `fsync` only reaches the drive's cache. This writes out all that is in it."""
        if command := getattr(fcntl, "F_FULLFSYNC", None):
            _sync_and_close(os.open(folder, os.O_RDONLY), lambda file: fcntl.fcntl(file, command))

    def long_path(path: str) -> str:
        return path

    def grant(file: int | str, access: Access) -> None:
        """Give a new file or folder this access, as far as this user and this disk may."""
        status, mode = os.stat(file), access.mode
        if status.st_gid != access.group:
            try:
                os.chown(file, -1, access.group)
            except OSError:  # then the writer's own group gets no more than everybody
                mode &= ~0o070 | mode << 3
        with suppress(OSError):
            if stat.S_IMODE(status.st_mode) != mode:
                os.chmod(file, mode)
            if status.st_uid != access.owner:
                os.chown(file, access.owner, -1)  # only root may, and would lock the owner out


def _sync_and_close(descriptor: int, sync: Callable[[int], object]) -> None:
    try:
        sync(descriptor)
    except OSError as error:
        if error.errno not in _NO_SUCH_CALL:
            raise
    finally:
        os.close(descriptor)


def is_link(path: str) -> bool:
    return os.path.islink(path) or os.path.isjunction(path)


def real_path(path: str) -> str:
    """Without links, where the disk can tell. Some of Windows' cannot."""
    try:
        return os.path.realpath(path)
    except OSError:
        return os.path.abspath(path)


def patiently[**P, R](operation: Callable[P, R], *arguments: P.args, **options: P.kwargs) -> R:
    """Windows refuses to replace a file that is open, or to open one that is being replaced.

    Readers and virus scanners have it only for a moment, so the operation is tried again.
    """
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return operation(*arguments, **options)
        except PermissionError:
            if not WINDOWS or time.monotonic() > deadline:
                raise
            time.sleep(0.001)


def publish(source: str, target: str) -> None:
    """Rename a synced file or folder. Neither it nor what was synced before can then be lost."""
    folder = os.path.dirname(target)
    with suppress(PermissionError):  # a folder that may be written to, but not read
        _empty_drive_cache(folder)
    patiently(os.replace, source, target)
    with suppress(PermissionError):
        sync_folder(folder)
        _empty_drive_cache(folder)
