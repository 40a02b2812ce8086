"""A collection's folder: creating it, following its commits, and committing to it."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any, BinaryIO

from searchnb.collection.draft import Draft
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.counts.statistics import PRESENCE, Statistic
from searchnb.errors import CollectionError, DamageError
from searchnb.store import locks
from searchnb.store.files import Folder
from searchnb.store.manifest import (
    CLASSES,
    COUNTS,
    MANIFEST,
    NEXT_MANIFEST,
    REMOVED,
    SETTINGS,
    Fit,
    Manifest,
    parse_manifest,
    parse_settings,
    publish_manifest,
    seal,
    stage_manifest,
    unseal,
)
from searchnb.text.analyzer import Settings, analyzer_for

_UNSWEPT = "unswept"  # exists while the folder may hold files that the manifest does not name
_SCAFFOLD = {*locks.LOCKS, SETTINGS, NEXT_MANIFEST, CLASSES, COUNTS, _UNSWEPT}


@contextmanager
def reporting(action: str, root: str) -> Iterator[None]:
    """Turn the system's errors on the collection's files into the library's."""
    try:
        yield
    except OSError as error:
        raise CollectionError(f"cannot {action} {root}: {error.strerror or error}") from error


def is_vacant(root: str) -> bool:
    """Whether a collection can be made here: nothing is, or only a creation that was cut short."""
    if not os.path.isdir(root):
        return not os.path.lexists(root)
    names = set(os.listdir(root))
    ours = locks.QUEUE in names and names <= _SCAFFOLD and not Folder(root).list(CLASSES)
    return not names or ours


def create(root: str, settings: Settings, method: dict[str, Any], statistic: Statistic) -> None:
    folder = Folder(root)
    refusal = CollectionError(f"{root} is not empty; open it, or choose another folder")
    fingerprint = analyzer_for(settings).fingerprint
    with reporting("create", root):
        if not is_vacant(root):
            raise refusal
        os.makedirs(root, exist_ok=True)
        with locks.writing(folder, 60):
            if not is_vacant(root):
                raise refusal
            tables = dict.fromkeys([PRESENCE.name, REMOVED, statistic.name], ())
            checksum = lay_out(folder, settings)
            stage_manifest(folder, Manifest(checksum, fingerprint, method, None, dict(tables), ()))
            publish_manifest(folder)
            Folder(os.path.dirname(root)).sync()


def lay_out(folder: Folder, settings: Settings) -> int:
    """Write what every collection has, and return the checksum of the settings."""
    folder.make_folder(CLASSES)
    folder.make_folder(COUNTS)
    os.close(folder.open(locks.READ, os.O_RDWR | os.O_CREAT))
    checksum = folder.write(SETTINGS, [seal(asdict(settings))])
    folder.sync()
    return checksum


class Collection:
    """`refit` is asked before each commit for the default method's fit on the new state."""

    def __init__(
        self, root: str, timeout: float, defer: bool, refit: Callable[[Snapshot], Fit | None]
    ) -> None:
        self.folder = Folder(root)
        self.timeout, self.defer = timeout, defer
        self._refit = refit
        self._manifest_path = os.fsencode(self.folder.path(MANIFEST))
        self._held: BinaryIO | None = None
        self._latest: tuple[int, Snapshot] | None = None
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            if self._held:
                self._held.close()
            self._held = self._latest = None

    __del__ = close

    def current(self) -> Snapshot:
        """The newest commit. The manifest is held open, so no newer one can get its inode."""
        latest = self._latest
        try:
            if latest and os.stat(self._manifest_path).st_ino == latest[0]:
                return latest[1]
        except OSError:
            pass
        with self._lock, reporting("read", self.folder.root):
            return self._load()

    def _load(self, staged: Snapshot | None = None) -> Snapshot:
        try:
            file = open(self.folder.open(MANIFEST), "rb")  # noqa: SIM115
        except (FileNotFoundError, NotADirectoryError):
            if self.folder.list(CLASSES) and os.path.exists(self.folder.path(locks.WRITE)):
                raise DamageError(f"{MANIFEST} is missing") from None
            raise CollectionError(
                f"no collection at {self.folder.root}; make one with `searchnb index`"
            ) from None
        try:
            snapshot = staged or self._snapshot(parse_manifest(file.read()))
        except BaseException:
            file.close()
            raise
        self._latest = os.fstat(file.fileno()).st_ino, snapshot
        if self._held:
            self._held.close()
        self._held = file
        return snapshot

    def _snapshot(self, manifest: Manifest) -> Snapshot:
        previous = self._latest[1] if self._latest else None
        if previous and previous.manifest.settings_checksum == manifest.settings_checksum:
            return Snapshot(self.folder, previous.settings, manifest, previous)
        content = unseal(self.folder.read(SETTINGS, manifest.settings_checksum), SETTINGS)
        return Snapshot(self.folder, parse_settings(content), manifest, None)

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The newest commit, whose files stay in place until the block ends."""
        with locks.reading(self.folder):
            yield self.current()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with locks.writing(self.folder, self.timeout):
            yield

    @contextmanager
    def writing(self, executor: Executor | None = None) -> Iterator[Transaction]:
        """A transaction that commits when the block ends without an error."""
        self.current()  # so that no lock file is made in a folder that is not a collection
        with reporting("write to", self.folder.root), self.locked():
            if self.current().outdated:
                self.rebuild(self.current())
            with self._transaction(self.current(), executor) as transaction:
                yield transaction

    @contextmanager
    def rewriting(self, base: Snapshot) -> Iterator[Transaction]:
        """A transaction that starts with no documents. The caller holds the lock."""
        tables = {
            name: runs if name == REMOVED else () for name, runs in base.manifest.tables.items()
        }
        manifest = base.manifest._replace(
            classes=(), tables=tables, fit=None, fingerprint=base.analyzer.fingerprint
        )
        self._mark_unswept()
        with self._transaction(Snapshot(self.folder, base.settings, manifest, None)) as transaction:
            transaction.forced = True
            yield transaction

    def rebuild(self, base: Snapshot) -> None:
        """Write every index and table afresh from the stored texts. The caller holds the lock."""
        with self.rewriting(base) as transaction:
            transaction.add(base.documents())

    def _mark_unswept(self) -> bool:
        """Returns whether the mark was there already."""
        marked = os.path.lexists(self.folder.path(_UNSWEPT))
        os.close(self.folder.open(_UNSWEPT, os.O_WRONLY | os.O_CREAT))
        return marked

    @contextmanager
    def _transaction(
        self, base: Snapshot, executor: Executor | None = None
    ) -> Iterator[Transaction]:
        littered = self._mark_unswept()
        draft = Draft(base, executor, self.defer)
        try:
            transaction = Transaction(draft)
            yield transaction
            if manifest := transaction.finish():
                staged = Snapshot(self.folder, base.settings, manifest, base)
                manifest = manifest._replace(fit=self._refit(staged))
                stage_manifest(self.folder, manifest)
        except BaseException:
            with suppress(OSError, DamageError):
                for name in [*reversed(draft.created), NEXT_MANIFEST]:
                    self.folder.delete(name)
                if not littered:
                    self.folder.delete(_UNSWEPT)
            raise
        if manifest:
            publish_manifest(self.folder)
        # The commit stands. If tidying fails, the mark stays and the next writer tidies.
        with suppress(OSError, DamageError):
            if manifest:
                with self._lock:
                    self._load(Snapshot(self.folder, base.settings, manifest, staged))
                self.sweep(manifest, None if littered else draft.touched)
            elif not littered:
                self.folder.delete(_UNSWEPT)

    def sweep(self, manifest: Manifest, labels: set[str] | None, patience: float = 0) -> bool:
        """Delete what the manifest does not name, in these classes or in all, unless it is read."""
        if not locks.no_readers(self.folder, patience):
            return False
        entries = [e for e in manifest.classes if labels is None or e.label in labels]
        folders = [COUNTS, *(entry.folder for entry in entries)]
        keep = {run.file(name) for name, runs in manifest.tables.items() for run in runs}
        keep.update(name for entry in entries for name in entry.files())
        if labels is None or len(entries) < len(labels):
            folders.append(CLASSES)
            keep.update(entry.folder for entry in manifest.classes)
        for folder in folders:
            for name in self.folder.list(folder):
                if name not in keep:
                    self.folder.delete(name)
        self.folder.delete(_UNSWEPT)
        return True

    def discard_if_unused(self, remove_folder: bool) -> None:
        """Undo `create`, unless some writer has committed since."""
        with suppress(OSError, CollectionError), self.locked():
            if not self.current().manifest.serial:
                for name in [MANIFEST, *sorted(_SCAFFOLD - {locks.QUEUE}), locks.QUEUE]:
                    self.folder.delete(name)
                if remove_folder:
                    os.rmdir(self.folder.root)
