"""The next state of a collection while its files are written: segments, runs and their merging.

Nothing here is visible to readers until the manifest that `finish` returns is published.
"""

import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict

import numpy as np

from searchnb.collection.building import Builder, Built, Job, count_documents, document_keys
from searchnb.collection.snapshot import Snapshot, table_columns
from searchnb.counts.statistics import PRESENCE, kind_totals
from searchnb.counts.table import CountTable, Run
from searchnb.documents import MAX_CLASSES, Document, batches, bulk
from searchnb.errors import InputError
from searchnb.store.indexes import Found
from searchnb.store.manifest import (
    CLASSES,
    COUNTS,
    REMOVED,
    TOTALS_SHAPE,
    ClassEntry,
    Manifest,
    RunEntry,
    SegmentEntry,
    seal,
)

SEGMENT_BULK = 2_400_000  # about 20,000 headlines; no merge makes a larger segment

# A new piece absorbs older ones up to this many times its size, and any tiny one. Each item is
# then rewritten a logarithmic number of times, and a class or a table keeps a handful of files.
_ABSORB = 4
_TINY_BULK, _TINY_CELLS = 2_000, 2_000
_DEFERRED_BULK, _DEFERRED_CELLS = 100_000, 100_000  # the largest merges made while deferring
_MOST_DELETED = 512  # in one segment; the manifest lists them


class Draft:
    def __init__(self, base: Snapshot, executor: Executor | None, defer: bool) -> None:
        self.base = base
        self.classes = dict(base.classes)
        self.tables = {name: list(runs) for name, runs in base.manifest.tables.items()}
        self.new_runs: dict[str, list[Run]] = {name: [] for name in self.tables}
        self.touched: set[str] = set()
        self.created: list[str] = []  # to delete if the transaction fails
        self.builder = Builder(executor, self._accept)
        self._made: set[str] = set()
        self._defer = defer
        self._serial = base.manifest.serial
        taken = set(base.slots.tolist())
        self._free_slots = (slot for slot in itertools.count() if slot not in taken)

    @property
    def _statistics(self) -> tuple[str, ...]:
        return tuple(name for name in self.tables if name != REMOVED)

    def _number(self) -> int:
        self._serial += 1
        return self._serial

    def _write(self, name: str, parts: Iterable[object]) -> int:
        self.created.append(name)
        return self.base.folder.write(name, parts)

    def open_class(self, label: str) -> None:
        self.touched.add(label)
        if label not in self.classes:
            if len(self.classes) >= MAX_CLASSES:
                raise InputError(
                    f"more than {MAX_CLASSES:,} classes, which is the limit; "
                    "are labels and texts the right way round?"
                )
            totals = (0,) * (TOTALS_SHAPE[0] * TOTALS_SHAPE[1])
            slot = next(self._free_slots)
            self.classes[label] = ClassEntry(label, self._number(), slot, 0, 0, totals, ())

    def write_segments(
        self, label: str, moved: Iterable[Document], new: Iterable[Document]
    ) -> None:
        marked = itertools.chain(((d, True) for d in moved), ((d, False) for d in new))
        for batch in batches(marked, lambda item: bulk(item[0]), SEGMENT_BULK):
            documents, counted = [d for d, _ in batch], sum(was for _, was in batch)
            slot, number = self.classes[label].slot, self._number()
            self.builder.submit(
                Job(self.base.settings, self._statistics, slot, number, documents, counted)
            )

    def _accept(self, job: Job, built: Built) -> None:
        entry = self.classes[job.documents[0].label]
        if not entry.generation and entry.folder not in self._made:
            self._made.add(entry.folder)
            self.created.append(entry.folder)
            self.base.folder.delete(entry.folder)  # left by a writer that died
            self.base.folder.make_folder(CLASSES)  # git and zip drop empty folders
            self.base.folder.make_folder(entry.folder)
            about = {"label": entry.label, "settings": asdict(self.base.settings)}
            self._write(entry.label_file, [seal(about)])
        size = sum(map(bulk, job.documents))
        segment = SegmentEntry(job.number, 0, len(job.documents), size, built.words)
        segment = segment._replace(
            checksum=self._write(f"{entry.folder}/{segment.name}", [built.data])
        )
        self.classes[entry.label] = entry._replace(segments=(*entry.segments, segment))
        self._count(entry.label, built.runs)

    def _count(self, label: str, runs: dict[str, Run]) -> None:
        for name, run in runs.items():
            self.new_runs[name].append(run)
        if runs:
            entry = self.classes[label]
            totals = entry.totals + kind_totals(runs[PRESENCE.name]).ravel()
            self.classes[label] = entry._replace(totals=tuple(totals.tolist()))

    def delete(self, label: str, found: Sequence[Found]) -> None:
        self.touched.add(label)
        entry, analyzer = self.classes[label], self.base.analyzer
        segments = tuple(
            s._replace(deleted=s.deleted + tuple(f.number for f in found if f.segment == s.number))
            for s in entry.segments
        )
        self.classes[label] = entry._replace(segments=segments)
        for batch in batches((f.document for f in found), bulk, SEGMENT_BULK):
            features = analyzer.features(analyzer.codes([d.text for d in batch]), len(batch))
            runs = count_documents(features, document_keys(batch), entry.slot, self._statistics)
            self._count(label, {name: run.negated() for name, run in runs.items()})

    def settle(self, label: str, new: Sequence[Document]) -> None:
        """Write a class's last documents, together with those of small or worn segments."""
        entry = self.classes[label]
        kept, moving, size = [], [], sum(map(bulk, new))
        for segment in sorted(entry.segments, key=lambda segment: segment.bulk):
            deleted = len(segment.deleted)
            worn = deleted > min(segment.documents // 4, _MOST_DELETED)
            small = size > 0 and segment.bulk <= min(
                max(_ABSORB * size, _TINY_BULK), SEGMENT_BULK - size
            )
            put_off = self._defer and segment.bulk > _DEFERRED_BULK and deleted < segment.documents
            if (worn or small) and not put_off:
                moving.append(segment)
                size += segment.bulk * (segment.documents - deleted) // segment.documents
            else:
                kept.append(segment)
        self.classes[label] = entry._replace(segments=tuple(sorted(kept)))
        moved = self.base.indexes.documents([entry._replace(segments=tuple(sorted(moving)))])
        self.write_segments(label, moved, new)
        for segment in moving:
            self.base.indexes.forget(entry, segment)

    def _settle_table(self, name: str) -> None:
        entries, runs = self.tables[name], self.new_runs.pop(name)
        size = sum(len(run.keys) for run in runs)
        while size and entries and entries[-1].cells <= max(_ABSORB * size, _TINY_CELLS):
            if self._defer and entries[-1].cells > _DEFERRED_CELLS:
                break
            size += entries[-1].cells
            runs.append(self.base.run(name, entries.pop()))
        parts = list(CountTable(runs, table_columns(name)).slices())
        if cells := sum(len(part.keys) for part in parts):
            item_size = max(part.values.itemsize for part in parts)
            entry = RunEntry(self._number(), 0, cells, item_size)
            arrays = itertools.chain(
                (np.ascontiguousarray(part.keys, "<i8") for part in parts),
                (np.ascontiguousarray(part.values, f"<i{item_size}").ravel() for part in parts),
            )
            self.base.folder.make_folder(COUNTS)
            entries.append(entry._replace(checksum=self._write(entry.file(name), arrays)))
            self.base.folder.sync(COUNTS)

    def finish(self) -> Manifest:
        """Write and sync whatever is left."""
        from searchnb.store.whoosh.packing import pack_toc  # classifying need not import Whoosh

        self.builder.wait()
        for label in sorted(self.touched):
            entry = self.classes.pop(label)
            if entry.segments:
                entry = entry._replace(generation=entry.generation + 1)
                checksum = self._write(entry.toc, [pack_toc(entry, self.base.settings)])
                self.classes[label] = entry._replace(checksum=checksum)
                self.base.folder.sync(entry.folder)
        if self._made:
            self.base.folder.sync(CLASSES)
        for name in self.tables:
            self._settle_table(name)
        return self.base.manifest._replace(
            classes=tuple(self.classes[label] for label in sorted(self.classes)),
            tables={name: tuple(entries) for name, entries in self.tables.items()},
            serial=self._serial,
        )
