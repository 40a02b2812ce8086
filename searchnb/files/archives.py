"""Folders, on disk or inside a zip or tar archive. An archive is read in place."""

import io
import os
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from searchnb.errors import InputError
from searchnb.files.detecting import encoding_of, fault
from searchnb.files.inputs import DiskFile, File, Pipe, require_ratio

_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "icon\r"}
_DEEPEST = 100  # folders within folders


@dataclass
class Folder:
    """`name` is its whole path. Its folders and files go by their own names."""

    name: str
    packed: bool = False
    folders: dict[str, Folder] = field(default_factory=dict)
    files: dict[str, File] = field(default_factory=dict)

    def every_file(self) -> Iterator[File]:
        """At any depth, in order of names."""
        for name in sorted([*self.files, *self.folders]):
            if name in self.files:
                yield self.files[name]
            else:
                yield from self.folders[name].every_file()


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def disk_folder(path: str, above: tuple[str, ...] = ()) -> Folder:
    folder, real = Folder(path), os.path.realpath(path)
    if real in above:  # a link back to a parent
        return folder
    try:
        with os.scandir(path) as entries:
            kept = sorted((e for e in entries if not _is_litter(e.name)), key=lambda e: e.name)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if any(entry.name == "write.lock" for entry in kept) and not above:
        raise InputError(f"{path} is a collection; name it with -i, or use `searchnb merge`")
    for entry in kept:
        if entry.is_dir():
            folder.folders[entry.name] = disk_folder(entry.path, (*above, real))
        else:
            folder.files[entry.name] = (DiskFile if entry.is_file() else Pipe)(entry.path)
    return folder


_UNPACKING = NotImplementedError, zlib.error, EOFError, UnicodeDecodeError  # the last of a name


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, tarfile.TarError, *_UNPACKING) as e:
        raise InputError(f"cannot read {name}: the archive is damaged or unusual ({e})") from e


class _Member(File):
    def __init__(self, name: str, size: int, place: int, extract: Callable[[], Any]) -> None:
        self.name, self.size, self.place, self._extract = name, size, place, extract

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with _parsing(self.name), self._extract() as stream:
            yield io.BufferedReader(stream)


Entry = tuple[str | bytes, int, Callable[[], Any]]  # a name, a size, and how to open it


def _zip_entries(file: File, stream: Any) -> Iterator[Entry]:
    archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    require_ratio(file.name, stream.seek(0, 2), sum(member.file_size for member in members))
    for member in members:
        if member.flag_bits & 1:
            raise InputError(f"{file.name} needs a password; unpack it first")
        if member.filename[-1:] not in ("", "/") and not stat.S_ISLNK(member.external_attr >> 16):
            marked = member.flag_bits & 0x800  # as UTF-8; zipfile took the others for cp437
            name = member.filename if marked else member.orig_filename.encode("cp437")
            yield name, member.file_size, partial(archive.open, member)


def _tar_entries(file: File, stream: Any) -> Iterator[Entry]:
    archive = tarfile.open(fileobj=stream, mode="r:", encoding="utf-8")  # noqa: SIM115
    packed, total = os.path.getsize(file.path) if isinstance(file, DiskFile) else file.size, 0
    for member in archive:
        total += member.size
        require_ratio(file.name, packed, total)
        if member.isfile():
            name = member.name.encode("utf-8", "surrogateescape")
            yield name, member.size, partial(archive.extractfile, member)
    # tarfile takes a header that is missing or cut short for the empty block at the end.
    if stream.tell() != archive.offset + tarfile.BLOCKSIZE:
        raise EOFError("it is cut short")


def _names(file: File, given: list[str | bytes], encoding: str | None) -> list[str]:
    """Windows writes names in the local encoding, and does not say which."""
    raw = b"\n".join(name for name in given if isinstance(name, bytes))
    if fault(raw, "utf-8", True) is None:
        encoding = "utf-8"
    elif encoding is None or fault(raw, encoding, True) is not None:
        encoding = "gb18030" if fault(raw, "gb2312", True) is None else encoding_of(raw)
    if encoding is None or fault(raw, encoding, True) is not None:
        raise InputError(f"{file.name}: the names in it are not UTF-8; name their --encoding")
    return [name if isinstance(name, str) else name.decode(encoding) for name in given]


def archive_folder(file: File, format: str, encoding: str | None, stack: ExitStack) -> Folder:
    """The archive stays open as long as `stack` does. Links in it are left out."""
    with ExitStack() as opening, _parsing(file.name):
        stream = opening.enter_context(file.opened())
        entries = list((_zip_entries if format == "zip" else _tar_entries)(file, stream))
        stack.push(opening.pop_all())
    root = Folder(file.name, packed=True)
    names = _names(file, [name for name, _, _ in entries], encoding)
    for place, (name, (_, size, extract)) in enumerate(zip(names, entries, strict=True)):
        steps = [step for step in name.replace("\\", "/").split("/") if step not in ("", ".", "..")]
        if len(steps) > _DEEPEST:
            raise InputError(f"{file.name}: more than {_DEEPEST} folders within one another")
        if steps and not any(map(_is_litter, steps)):
            folder = root
            for step in steps[:-1]:
                folder = folder.folders.setdefault(step, Folder(f"{folder.name}/{step}", True))
            folder.files[steps[-1]] = _Member(f"{folder.name}/{steps[-1]}", size, place, extract)
    return root
