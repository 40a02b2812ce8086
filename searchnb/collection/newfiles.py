"""The files that one write makes: numbering, merging and syncing them, or taking them back."""

import itertools
import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.collection.tables import FITTED_DATA
from searchnb.counts.derived import StoredTable
from searchnb.counts.table import CountTable, Run
from searchnb.runtime.threads import even_slices, in_threads
from searchnb.store.configuration import Configuration
from searchnb.store.journal import Volume
from searchnb.store.manifest import (
    AttachmentEntry,
    Fit,
    Manifest,
    RunEntry,
    SettingsEntry,
    VolumeEntry,
    seal,
)

# A new file absorbs older ones up to this many times its size, and any tiny one. Each item is
# then rewritten a logarithmic number of times, and a class or a table keeps a handful of files.
ABSORB = 4
_TINY_VALUES, _TINY_VOLUME = 4_000, 4_000  # in numbers, and in bytes
DEFERRED_VALUES, DEFERRED_VOLUME = 200_000, 1_000_000  # the largest merged while deferring
_MANY_FILES, _SYNC_THREADS = 64, 12


def absorbed(sizes: Sequence[int], size: int, tiny: int, largest: float = math.inf) -> int:
    """How many of the older files, of these sizes, stay as they are when one of `size` comes."""
    kept = len(sizes)
    while kept and sizes[kept - 1] <= min(max(ABSORB * size, tiny), largest):
        kept -= 1
        size += sizes[kept]
    return kept


def _together[T](sync: Callable[[T], None], items: list[T]) -> None:
    """A disk does many syncs that wait together in little more than the time of one."""
    threads = _SYNC_THREADS if len(items) >= _MANY_FILES else 1
    parts = even_slices(len(items), len(items) // threads + 1)
    in_threads(lambda part: list(map(sync, items[part])), parts, threads)


class NewFiles:
    def __init__(self, base: Snapshot, defer: bool) -> None:
        self.serial = base.manifest.serial
        self.attachments = dict(base.manifest.attachments)
        self._base, self._folder, self._defer = base, base.folder, defer
        self._created: dict[str, None] = {}
        self._changed_folders: set[str] = set()
        self._unsynced: list[int] = []  # descriptors
        self._replaced: list[tuple[Sequence[Any], Sequence[Any]]] = []

    def number(self) -> int:
        self.serial += 1
        return self.serial

    def _note(self, name: str) -> None:
        parent = os.path.dirname(name)
        if parent not in self._changed_folders:
            self._changed_folders.add(parent)
            # git and zip drop empty folders, and format 1 had fewer.
            if self._folder.make_folder(parent):
                self._changed_folders.add("")
                self._created[parent] = None
        self._created[name] = None

    def make_folder(self, name: str) -> bool:
        """False if this write has made it already."""
        if name in self._created:
            return False
        self._note(name)
        self._folder.delete(name)  # left by a writer that died
        return self._folder.make_folder(name)

    def write(self, name: str, parts: Iterable[Any]) -> int:
        """Returns the checksum."""
        self._note(name)
        if len(self._created) < _MANY_FILES:
            return self._folder.write(name, parts)
        if len(self._unsynced) >= _MANY_FILES:
            self._sync_files()
        return self._folder.write(name, parts, self._unsynced)

    def _sync_files(self) -> None:
        _together(os.fsync, self._unsynced)
        self._close_files()

    def _close_files(self) -> None:
        while self._unsynced:
            os.close(self._unsynced.pop())

    def sync(self) -> None:
        """Make the new files and their names durable."""
        self._sync_files()
        _together(self._folder.sync, sorted(self._changed_folders, reverse=True))
        self._changed_folders.clear()

    def discard(self) -> None:
        self._close_files()
        for name in reversed(self._created):
            self._folder.delete(name)

    def attach(self, name: str, parts: Iterable[Any]) -> None:
        """Keep a file under a name that stands for its content, unless it is kept already."""
        if name not in self.attachments:
            entry = AttachmentEntry(self.number(), 0)
            self.attachments[name] = entry._replace(checksum=self.write(entry.file(name), parts))

    def with_fit(self, manifest: Manifest, fit: Fit | None) -> Manifest:
        """A new fit's bytes, by name under `data`, go to attachments. The old fit's are dropped."""
        if fit is self._base.manifest.fit and fit:
            return manifest
        for name in FITTED_DATA:
            self.attachments.pop(name, None)
        if fit and "data" in fit.parameters:
            parameters = dict(fit.parameters)
            for name, data in parameters.pop("data").items():
                self.attach(name, [data])
            self.sync()
            fit = fit._replace(parameters=parameters)
        return manifest._replace(fit=fit, attachments=self.attachments, serial=self.serial)

    def write_settings(self, configuration: Configuration, anew: bool) -> SettingsEntry:
        kept = self._base.manifest.settings
        if kept.number and configuration == self._base.configuration and not anew:
            return kept
        entry = SettingsEntry(self.number(), 0)
        return entry._replace(checksum=self.write(entry.file, [seal(configuration.as_dict())]))

    def replace[E: RunEntry | VolumeEntry](self, old: Sequence[E], new: Sequence[E]) -> None:
        """Have `spliced` put new files in the place of consecutive old ones."""
        self._replaced.append((old, new))

    def spliced[E: RunEntry | VolumeEntry](self, entries: tuple[E, ...]) -> tuple[E, ...]:
        for old, new in self._replaced:
            if set(old) <= set(entries):
                at = entries.index(old[0])
                entries = (*entries[:at], *new, *entries[at + len(old) :])
        return entries

    def write_runs(
        self, table: StoredTable, old: Sequence[RunEntry], new: list[Run], item_size: int = 0
    ) -> tuple[RunEntry, ...]:
        """The table's files after these runs are added. All values must fit any `item_size`."""
        sizes, size = [e.cells * table.columns for e in old], sum(run.values.size for run in new)
        if not size:
            return self.spliced(tuple(old))
        kept = absorbed(sizes, size, _TINY_VALUES, DEFERRED_VALUES if self._defer else math.inf)
        runs = [*new, *(self._base.run(table, entry) for entry in old[kept:])]
        parts = list(CountTable(runs, table.columns).slices())
        return self.spliced((*old[:kept], *self.write_run(table, parts, item_size)))

    def write_run(self, table: StoredTable, parts: list[Run], item_size: int) -> list[RunEntry]:
        """One file from consecutive parts, or none if they are empty."""
        if not (cells := sum(len(part.keys) for part in parts)):
            return []
        item_size = item_size or max(part.values.itemsize for part in parts)
        entry = RunEntry(self.number(), 0, cells, item_size)
        arrays = itertools.chain(
            (np.ascontiguousarray(part.keys, "<i8") for part in parts),
            (np.ascontiguousarray(part.values, f"<i{item_size}").ravel() for part in parts),
        )
        return [entry._replace(checksum=self.write(entry.file(table.name), arrays))]

    def write_volume(self, volume: Volume) -> VolumeEntry:
        entry = VolumeEntry(self.number(), 0, volume.size)
        return entry._replace(checksum=self.write(entry.file, volume.packed()))

    def write_journal(self, new: Volume, erase_texts: bool) -> tuple[VolumeEntry, ...]:
        """The journal's files after this volume is added."""
        old, volumes = self._base.manifest.journal, self._base.stored_volumes
        kept = 0
        if not erase_texts:
            largest = DEFERRED_VOLUME if self._defer else math.inf
            kept = absorbed([entry.size for entry in old], new.size, _TINY_VOLUME, largest)
        stretches: list[list[Volume]] = []  # a repair may have left gaps, which no volume spans
        for volume in [*volumes[kept:], new]:
            if not stretches or stretches[-1][-1].end != volume.first:
                stretches.append([])
            stretches[-1].append(volume)
        entries = list(old[:kept])
        for stretch in stretches:
            volume = Volume.joined(stretch) if len(stretch) > 1 else stretch[0]
            entries.append(self.write_volume(volume.without_texts() if erase_texts else volume))
        return self.spliced(tuple(entries))
