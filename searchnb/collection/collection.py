"""A collection's folder: following its commits, and committing to it."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from operator import attrgetter
from time import perf_counter

from searchnb.collection.draft import Draft
from searchnb.collection.migration import Format1Snapshot, parse_format_1
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.steadiness import steadied
from searchnb.collection.transaction import Transaction
from searchnb.errors import CollectionError, DamageError
from searchnb.runtime import system
from searchnb.runtime.locking import CacheLock
from searchnb.store import locks
from searchnb.store.configuration import Configuration, parse_settings
from searchnb.store.files import Folder
from searchnb.store.manifest import (
    CLASSES,
    COUNTS,
    FORMAT,
    FORMAT_1_SETTINGS,
    JOURNAL,
    MANIFEST,
    NEXT_MANIFEST,
    SETTINGS,
    Fit,
    Manifest,
    parse_manifest,
    publish_manifest,
    stage_manifest,
    unseal,
)

# Asking the system for the manifest takes a fifth of a short classification, so its answer is
# trusted for this many seconds. A writer waits as long to return, so no later call misses it.
_TRUSTED = 200e-6
UNSWEPT = "unswept"  # exists while the folder may hold files that the manifest does not name

# Of the manifest's file. A commit makes it newer, and a copy over the folder changes it too.
_version = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")


@contextmanager
def reporting(action: str, root: str) -> Iterator[None]:
    """Turn the system's errors on the collection's files into the library's."""
    try:
        yield
    except OSError as error:
        raise CollectionError(f"cannot {action} {root}: {error.strerror or error}") from error


def read_snapshot(folder: Folder, data: bytes, previous: Snapshot | None = None) -> Snapshot:
    """The state that a manifest's bytes describe."""
    format, content = unseal(data, MANIFEST)
    manifest, removals = parse_format_1(content) if format == 1 else (parse_manifest(content), ())
    if previous and previous.manifest.settings == manifest.settings:
        text = previous.settings
    else:
        name, checksum = manifest.settings.file, manifest.settings.checksum
        text = parse_settings(unseal(folder.read(name, checksum), name)[1])
    configuration = Configuration.of(text, manifest.options)
    if format == 1:
        return Format1Snapshot(folder, configuration, manifest, removals)
    return Snapshot(folder, configuration, manifest, previous)


class Collection:
    """`refit` is asked before each commit for the default method's fit on the new state."""

    def __init__(
        self, root: str, timeout: float, defer: bool, refit: Callable[[Snapshot], Fit | None]
    ) -> None:
        self.folder = Folder(root)
        self.timeout, self.defer = timeout, defer
        self._refit = refit
        self._manifest_path = os.fsencode(self.folder.path(MANIFEST))
        self._latest: tuple[tuple[int, ...], Snapshot] | None = None
        self._lock, self._trusted_until = CacheLock(), 0.0

    def close(self) -> None:
        self._latest = None

    def at_hand(self) -> Snapshot | None:
        """The newest commit, if that is the one that was loaded last."""
        latest, now = self._latest, perf_counter()
        if latest and now < self._trusted_until:
            return latest[1]
        try:
            if latest and _version(os.stat(self._manifest_path)) == latest[0]:
                self._trusted_until = now + _TRUSTED
                return latest[1]
        except OSError:
            pass
        return None

    def current(self) -> Snapshot:
        """The newest commit. No file is held open for it."""
        if snapshot := self.at_hand():
            return snapshot
        with self._lock, reporting("read", self.folder.root), locks.reading(self.folder):
            return self._load()

    def _load(self, staged: Snapshot | None = None) -> Snapshot:
        """The version is taken first, so a commit in between only makes the next call load."""
        try:
            version = _version(system.patiently(os.stat, self._manifest_path))
            known, previous = self._latest or ((), None)
            if previous and version == known:  # another thread was quicker
                return previous
            if not staged:
                with open(system.patiently(self.folder.open, MANIFEST), "rb") as file:
                    data = file.read()
        except FileNotFoundError, NotADirectoryError:
            if self.folder.list(CLASSES) and os.path.exists(self.folder.path(locks.WRITE)):
                raise DamageError(f"{MANIFEST} is missing") from None
            raise CollectionError(
                f"no collection at {self.folder.root}; make one with `searchnb index`"
            ) from None
        snapshot = staged or read_snapshot(self.folder, data, previous)
        self._latest = version, snapshot
        return snapshot

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The newest commit, whose files stay in place until the block ends."""
        with locks.reading(self.folder):
            yield self.current()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with reporting("write to", self.folder.root), locks.writing(self.folder, self.timeout):
            yield

    @contextmanager
    def writing(
        self, action: str, source: str | None = None, executor: Executor | None = None
    ) -> Iterator[Transaction]:
        """A transaction that commits when the block ends without an error."""
        self.current()  # so that no lock file is made in a folder that is not a collection
        with self.locked(), self.transaction(self.upgraded(), action, source, executor) as opened:
            yield opened

    def upgraded(self) -> Snapshot:
        """The newest commit, in today's format and by today's analyzer. The lock must be held."""
        base = self.current()
        if base.format == FORMAT and os.path.lexists(self.folder.path(UNSWEPT)):
            with suppress(OSError, DamageError):  # what a killed writer left may fill the disk
                self.folder.sync()
                self.sweep(base.manifest, None)
        if base.format == FORMAT and not base.needs_recount:
            return base
        with self.transaction(base, "rebuild" if base.format == FORMAT else "migrate") as upgrade:
            if base.needs_recount:
                upgrade.rewrite(base.documents())
            if base.format < FORMAT:
                upgrade.configure(base.configuration)
                upgrade.reconcile(base.documents())
                upgrade.adopt_removals(base.journal)
        return self.current()

    def _mark_unswept(self) -> bool:
        """Returns whether the mark was there already."""
        marked = os.path.lexists(self.folder.path(UNSWEPT))
        os.close(self.folder.open(UNSWEPT, os.O_WRONLY | os.O_CREAT))
        return marked

    @contextmanager
    def transaction(
        self,
        base: Snapshot,
        action: str,
        source: str | None = None,
        executor: Executor | None = None,
    ) -> Iterator[Transaction]:
        """As `writing`, for a caller that holds the lock."""
        littered, manifest, process = self._mark_unswept(), None, os.getpid()
        draft = Draft(base, executor, self.defer)
        try:
            transaction = Transaction(draft, action, source)
            yield transaction
            if unfitted := transaction.finish():
                staged = Snapshot(self.folder, draft.configuration, unfitted, base)
                fitted = draft.files.with_fit(unfitted, self._refit(staged))
                fitted = steadied(base.manifest, fitted)
                stage_manifest(self.folder, fitted)
                manifest = fitted
        finally:
            if not manifest and os.getpid() == process:  # a forked child that exits owns nothing
                with suppress(OSError, DamageError):
                    draft.files.discard()
                    self.folder.delete(NEXT_MANIFEST)
                    if not littered:
                        self.folder.delete(UNSWEPT)
        if not manifest:
            return
        publish_manifest(self.folder)
        transaction.committed, seen_by_all = True, perf_counter() + _TRUSTED
        while perf_counter() < seen_by_all:
            pass
        # The commit stands. If tidying fails, the mark stays and the next writer tidies.
        with suppress(OSError, DamageError):
            with self._lock:
                self._load(Snapshot(self.folder, draft.configuration, manifest, staged))
            everywhere = littered or draft.afresh or manifest.settings != base.manifest.settings
            self.sweep(manifest, None if everywhere else draft.touched)

    def sweep(self, manifest: Manifest, labels: set[str] | None, patience: float = 0) -> bool:
        """Delete what the manifest does not name, in these classes or in all, unless it is read."""
        if not locks.no_readers(self.folder, patience):
            return False
        entries = [e for e in manifest.classes if labels is None or e.label in labels]
        folders = [COUNTS, JOURNAL, SETTINGS, *(entry.folder for entry in entries)]
        keep = {name for name, _ in manifest.shared_files()}
        keep.update(name for entry in entries for name in entry.files())
        if labels is None or len(entries) < len(labels):
            folders.append(CLASSES)
            keep.update(entry.folder for entry in manifest.classes)
        for folder in folders:
            for name in self.folder.list(folder):
                if name not in keep:
                    self.folder.delete(name)
        if labels is None:
            self.folder.delete(FORMAT_1_SETTINGS)
        self.folder.delete(UNSWEPT)
        return True
