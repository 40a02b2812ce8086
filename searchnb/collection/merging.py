"""The large merges that a deferring writer puts off: worked out without the lock, then committed.

Whatever another writer has merged in the meantime is dropped.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from searchnb.collection.building import Built, Job, build
from searchnb.collection.draft import DEFERRED_BULK, segments_to_move
from searchnb.collection.newfiles import DEFERRED_VALUES, DEFERRED_VOLUME, absorbed
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.counts.derived import StoredTable
from searchnb.counts.table import CountTable, Run
from searchnb.store.indexes import live
from searchnb.store.journal import Volume
from searchnb.store.manifest import ClassEntry, RunEntry, SegmentEntry, VolumeEntry


class _Runs(NamedTuple):
    table: StoredTable
    old: Sequence[RunEntry]
    parts: list[Run]

    def apply(self, transaction: Transaction) -> None:
        if set(self.old) <= set(transaction.base.manifest.tables.get(self.table.name, ())):
            files = transaction.draft.files
            narrow = 2 if all(entry.item_size == 2 for entry in self.old) else 0
            files.replace(self.old, files.write_run(self.table, self.parts, narrow))


class _Volumes(NamedTuple):
    old: Sequence[VolumeEntry]
    volume: Volume

    def apply(self, transaction: Transaction) -> None:
        if set(self.old) <= set(transaction.base.manifest.journal):
            files = transaction.draft.files
            files.replace(self.old, [files.write_volume(self.volume)])


class _Segments(NamedTuple):
    old: Sequence[SegmentEntry]
    job: Job
    built: Built

    def apply(self, transaction: Transaction) -> None:
        entry = transaction.base.classes.get(self.job.label)
        now = {(s.number, s.checksum): s for s in entry.segments} if entry else {}
        deleted, start = [], 0  # since the merge was worked out
        for old in self.old:
            if not (current := now.get((old.number, old.checksum))):
                return
            moved = live(old)
            deleted += (start + moved.searchsorted(current.deleted[len(old.deleted) :])).tolist()
            start += len(moved)
        transaction.draft.replace_segments(self.old, self.job, self.built, deleted)


Merge = _Runs | _Volumes | _Segments


def _stretch(sizes: Sequence[int], large: int) -> slice:
    """The newest large file and the older ones that it absorbs; empty if there are none."""
    last = max((i for i, size in enumerate(sizes) if size > large), default=0)
    first = absorbed(sizes[:last], sizes[last], 0) if last else last
    return slice(first, last + 1 if first < last else first)


def _segments(snapshot: Snapshot, entry: ClassEntry) -> Sequence[SegmentEntry]:
    large = sorted((s for s in entry.segments if s.bulk > DEFERRED_BULK), key=lambda s: s.bulk)
    if absorbing := large and segments_to_move(large[1:], large[0].bulk):
        return sorted([large[0], *absorbing])
    return segments_to_move(large[:1], 0)


def due_merges(snapshot: Snapshot) -> Iterator[Merge]:
    for table in snapshot.file_tables():
        runs = snapshot.manifest.tables.get(table.name, ())
        if old := runs[_stretch([e.cells * table.columns for e in runs], DEFERRED_VALUES)]:
            merged = CountTable([snapshot.run(table, entry) for entry in old], table.columns)
            yield _Runs(table, old, list(merged.slices()))
    journal = snapshot.manifest.journal
    if entries := journal[_stretch([entry.size for entry in journal], DEFERRED_VOLUME)]:
        volumes = list(map(snapshot.volume, entries))
        if sum(v.end - v.first for v in volumes) == volumes[-1].end - volumes[0].first:
            yield _Volumes(entries, Volume.joined(volumes))
    for entry in snapshot.manifest.classes:
        if segments := _segments(snapshot, entry):
            documents = list(snapshot.indexes.documents([entry._replace(segments=tuple(segments))]))
            job = Job(snapshot.settings, (), entry.label, entry.slot, 0, documents, len(documents))
            yield _Segments(segments, job, build(job))
            return  # the other classes get their turn, so that few are in memory at once
