"""Making a collection's folder: an empty one, or a backup of another."""

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from searchnb.collection.collection import UNSWEPT, Collection, read_snapshot, reporting
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.fingerprint import fingerprint
from searchnb.errors import CollectionError
from searchnb.runtime import system
from searchnb.runtime.system import Access
from searchnb.store import locks
from searchnb.store.configuration import Configuration
from searchnb.store.files import Folder
from searchnb.store.manifest import (
    CLASSES,
    FOLDERS,
    MANIFEST,
    NEXT_MANIFEST,
    AttachmentEntry,
    Manifest,
    SettingsEntry,
    publish_manifest,
    seal,
    stage_manifest,
    unseal,
)
from searchnb.text.analyzer import analyzer_for

_SCAFFOLD = {*locks.LOCKS, *FOLDERS, NEXT_MANIFEST, UNSWEPT}


def is_vacant(root: str) -> bool:
    """Whether a collection can be made here: nothing is, or only a creation that was cut short."""
    root = system.long_path(root)
    if not os.path.isdir(root):
        return not os.path.lexists(root)
    names = set(os.listdir(root))
    ours = locks.QUEUE in names and names <= _SCAFFOLD and not Folder(root).list(CLASSES)
    return not names or ours


def _not_empty(root: str) -> CollectionError:
    return CollectionError(f"{root} is not empty; open it, or choose another folder")


def lay_out(folder: Folder) -> None:
    """Make the folders and the lock files that every collection has."""
    for name in FOLDERS:
        folder.make_folder(name)
    for name in locks.LOCKS:
        os.close(folder.open(name, os.O_RDWR | os.O_CREAT))


def create(root: str, configuration: Configuration, attached: Mapping[str, Iterable[Any]]) -> None:
    """`attached` has the parts of each attachment that the settings need."""
    folder, marks = Folder(root), fingerprint(analyzer_for(configuration.text))
    with reporting("create", root):
        if not is_vacant(root):
            raise _not_empty(root)
        os.makedirs(system.long_path(root), exist_ok=True)
        with locks.writing(folder, 60):
            if not is_vacant(root):
                raise _not_empty(root)
            lay_out(folder)
            settings = SettingsEntry(1, 0)
            checksum = folder.write(settings.file, [seal(configuration.as_dict())])
            attachments = {}
            for number, (name, parts) in enumerate(attached.items(), settings.number + 1):
                entry = AttachmentEntry(number, 0)
                attachments[name] = entry._replace(checksum=folder.write(entry.file(name), parts))
            folder.sync(os.path.dirname(settings.file))
            folder.sync()
            manifest = Manifest(
                settings._replace(checksum=checksum),
                configuration.options(),
                marks,
                {},
                attachments,
                serial=settings.number + len(attachments),
            )
            tables = dict.fromkeys(Snapshot(folder, configuration, manifest).tables, ())
            stage_manifest(folder, manifest._replace(tables={**tables}))
            publish_manifest(folder)
            with suppress(PermissionError):  # a parent that may be entered, but not read
                Folder(os.path.dirname(root)).sync()


def discard_if_unused(root: str, remove_folder: bool) -> None:
    """Undo `create`, unless some writer has committed since."""
    collection = Collection(root, 0, False, lambda _: None)

    def delete(names: Iterable[str]) -> None:
        for name in names:
            collection.folder.delete(name)

    with suppress(OSError, CollectionError):
        with collection.locked():
            if collection.current().manifest.commit:
                return
            delete([MANIFEST, *sorted(_SCAFFOLD - {locks.WRITE, locks.QUEUE})])
            if not system.WINDOWS:  # which deletes no file that is open, here or by a new writer
                delete([locks.WRITE, locks.QUEUE])
        if system.WINDOWS:
            delete([locks.WRITE, locks.QUEUE])
        if remove_folder:
            os.rmdir(system.long_path(root))


def backup(collection: Collection, root: str) -> int:
    """Copy the newest commit's files beside `root`, then rename. Returns the commit's number."""
    source, root = collection.folder, system.real_path(root)
    if root.startswith(os.path.join(system.real_path(source.root), "")):
        raise CollectionError(f"{root} is inside the collection; choose another folder")
    copy = Folder(f"{root}.{os.urandom(4).hex()}.part", like=source)
    target = system.long_path(root)
    with reporting("write", root), collection.reading() as current:
        if os.path.lexists(target) and os.listdir(target):
            raise CollectionError(f"{root} is not empty; a backup needs a new folder")
        data = source.read(MANIFEST, None)
        snapshot = read_snapshot(source, data, current)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            os.mkdir(copy.path(""), 0o700)
            lay_out(copy)
            folders = {"", *FOLDERS}
            for name, checksum in snapshot.files():
                content = source.read(name, checksum, view=True)
                if checksum is None:
                    unseal(bytes(content), name)
                folders.add(os.path.dirname(name))
                copy.make_folder(os.path.dirname(name))
                copy.write(name, [content])
            copy.write(MANIFEST, [data])
            for name in folders:
                copy.sync(name)
            # A folder that was made for the backup keeps its mode, and else a private one stays so.
            access = Access.of(os.stat(target if os.path.exists(target) else source.path("")))
            system.grant(copy.root, access._replace(mode=access.mode | stat.S_IRWXU))
            with suppress(FileNotFoundError):
                os.rmdir(target)
            system.publish(system.long_path(copy.root), target)
        finally:
            with suppress(OSError):
                Folder(os.path.dirname(root)).delete(os.path.basename(copy.root))
    return snapshot.manifest.commit
