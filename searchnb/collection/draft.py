"""The next state of a collection while its files are written: segments, runs and their merging.

Nothing here is visible to readers until the manifest that `finish` returns is published.
"""

import itertools
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import asdict
from typing import TYPE_CHECKING

import numpy as np

from searchnb.collection.building import Builder, Built, Job, class_batch
from searchnb.collection.newfiles import ABSORB, NewFiles
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.tables import stored_tables
from searchnb.counts.derived import DerivedTable
from searchnb.counts.fingerprint import fingerprint
from searchnb.counts.statistics import PRESENCE, kind_totals
from searchnb.counts.table import Run
from searchnb.documents import MAX_CLASSES, Document, batches, bulk, classes_of
from searchnb.errors import DamageError, InputError
from searchnb.store.configuration import Configuration
from searchnb.store.manifest import (
    TOTALS_SHAPE,
    ClassEntry,
    Manifest,
    SegmentEntry,
    seal,
)
from searchnb.text.analyzer import analyzer_for

if TYPE_CHECKING:
    from searchnb.collection.embedding import DraftEmbedders

SEGMENT_BULK = 2_400_000  # about 20,000 headlines; no merge makes a larger segment
_TINY_BULK = 2_000  # a new segment always absorbs one this small
DEFERRED_BULK = 100_000  # the largest segment that is merged while deferring
_MOST_DELETED = 512  # in one segment; the manifest lists them
_MOST_PENDING = 10  # full segments' worth of documents in memory


def segments_to_move(segments: Sequence[SegmentEntry], size: int) -> list[SegmentEntry]:
    """Those that are worn by deletions, or small enough to join new documents of this bulk."""
    moving = []
    for segment in sorted(segments, key=lambda segment: segment.bulk):
        deleted = len(segment.deleted)
        worn = deleted > min(segment.documents // 4, _MOST_DELETED)
        room = min(max(ABSORB * size, _TINY_BULK), SEGMENT_BULK - size) if size else 0
        if worn or segment.bulk <= room:
            moving.append(segment)
            size += segment.bulk * (segment.documents - deleted) // segment.documents
    return moving


class Draft:
    """Documents go by their keys. The caller sees to it that no key is added twice."""

    def __init__(self, base: Snapshot, executor: Executor | None, defer: bool) -> None:
        self.base, self.configuration = base, base.configuration
        self.files = NewFiles(base, defer)
        self.classes = dict(base.classes)
        self.touched: set[str] = set()
        self.documents = base.manifest.documents
        self._builder = Builder(executor)
        self._defer = defer
        self._carried: Iterable[Document] | None = None
        self.embedders: DraftEmbedders | None = None
        tables = self._choose_tables()
        self._tables = {name: t for name, t in tables.items() if name in base.manifest.tables}
        self._old_runs = {name: base.manifest.tables[name] for name in self._tables}
        self._new_runs: dict[str, list[Run]] = defaultdict(list)
        self._pending: dict[str, dict[int, Document]] = defaultdict(dict)
        self._pending_bulk: dict[str, int] = defaultdict(int)
        self._bulk_before: dict[str, int] = {}  # what was pending after the last flush
        self._doomed: dict[str, dict[int, Document]] = defaultdict(dict)
        self._left_behind: set[int] = set()
        taken = set(base.slots.tolist())
        self._free_slots = (slot for slot in itertools.count() if slot not in taken)

    @property
    def afresh(self) -> bool:
        return self._carried is not None

    def _choose_tables(self) -> dict[str, DerivedTable]:
        """The tables that the settings ask for. The embeddings' get their vectors from here."""
        self.embedders = None
        if self.configuration.embeddings:
            from searchnb.collection import embedding

            self.embedders = embedding.DraftEmbedders(
                self.base, self.configuration, self.files, self.afresh
            )
        return stored_tables(self.configuration, self.embedders or ())

    def start_afresh(self, documents: Iterable[Document]) -> None:
        """Write every index and table anew from these. It goes before any `add` or `delete`."""
        self._carried, self.classes, self.documents = documents, {}, 0
        self._tables = self._choose_tables()
        self._old_runs, self._free_slots = {}, (slot for slot in itertools.count())
        self._new_runs.clear()

    def configure(self, configuration: Configuration) -> None:
        """Change the settings. It goes before any `add` or `delete`."""
        self.configuration = configuration
        if configuration.text != self.base.settings or self.afresh:
            self.start_afresh(self.base.documents() if self._carried is None else self._carried)
            return
        self._tables = self._choose_tables()
        base, missing = self.base, self._tables.keys() - self._old_runs.keys()
        if missing and self.embedders:
            self.embedders.prepare((document.text for document in base.documents()), self.classes)
            # Sums that `base` remembers may be of vectors that were encoded another time.
            base = Snapshot(base.folder, base.configuration, base.manifest)
        for name in missing:
            self._new_runs[name] = list(base.table(self._tables[name]).runs)

    def add(self, document: Document, key: int) -> None:
        self.documents += 1
        for label in classes_of(document.label):
            if label not in self.touched:
                self._open_class(label)
            self._pending[label][key] = document
            self._pending_bulk[label] += bulk(document)

    def delete(self, document: Document, key: int, *, committed: bool) -> None:
        """Take out a committed document, or one that was added to this draft."""
        if committed and self.afresh:
            self._left_behind.add(key)
            return
        self.documents -= 1
        for label in classes_of(document.label):
            self.touched.add(label)
            if committed or self._pending[label].pop(key, None) is None:
                self._doomed[label][key] = document

    def fetch(self, label: str, key: int) -> Document:
        """A document that was added to this draft, even if it has been written out."""
        if key in self._pending[label]:
            return self._pending[label][key]
        self._wait()
        return next(self.base.indexes.find(self.classes[label], "keys", np.array([key])))

    def flush(self) -> None:
        """Write the fullest classes' documents, so that memory does not follow the input.

        A large class that has stopped growing is likely complete, and need not wait for the end.
        """
        self._delete_doomed()
        total = sum(self._pending_bulk.values())
        for label, size in sorted(self._pending_bulk.items(), key=lambda item: -item[1]):
            complete = 4 * size > SEGMENT_BULK and size == self._bulk_before.get(label)
            if complete or size >= SEGMENT_BULK or total >= _MOST_PENDING * SEGMENT_BULK:
                total -= self._pending_bulk.pop(label)
                self._write_segments(label, [], self._pending.pop(label))
        self._bulk_before = dict(self._pending_bulk)

    def _open_class(self, label: str) -> None:
        self.touched.add(label)
        if label not in self.classes:
            if len(self.classes) >= MAX_CLASSES:
                raise InputError(
                    f"more than {MAX_CLASSES:,} classes, which is the limit; "
                    "are labels and texts the right way round?"
                )
            totals = (0,) * (TOTALS_SHAPE[0] * TOTALS_SHAPE[1])
            slot = next(self._free_slots)
            self.classes[label] = ClassEntry(label, self.files.number(), slot, 0, 0, totals, ())

    def _write_segments(
        self, label: str, moved: Iterable[Document], new: dict[int, Document]
    ) -> None:
        # Embeddings stay in this process, with their models and the vectors that are stored.
        local = [table for embedder in self.embedders or () for table in embedder.tables]
        names = {table.name for table in local}
        settings = self.configuration.text
        tables = tuple(table for name, table in self._tables.items() if name not in names)
        keyed = itertools.chain(((None, document) for document in moved), new.items())
        for batch in batches(keyed, lambda item: bulk(item[1]), SEGMENT_BULK):
            documents, keys = [d for _, d in batch], [key for key, _ in batch if key is not None]
            counted = len(documents) - len(keys)
            slot, number = self.classes[label].slot, self.files.number()
            job = Job(settings, tables, label, slot, number, documents, counted, keys)
            for result in self._builder.submit(job):
                self._accept(*result)
            if local and documents[counted:]:
                added = class_batch(analyzer_for(settings), documents[counted:], label, slot)
                for table in local:
                    self._new_runs[table.name].append(table.build(added))

    def replace_segments(
        self, old: Sequence[SegmentEntry], job: Job, built: Built, deleted: Sequence[int]
    ) -> None:
        """Put a segment that was built beforehand in the place of those that it was built from."""
        from searchnb.store.whoosh.packing import renumbered  # classifying need not import Whoosh

        number, numbers = self.files.number(), {segment.number for segment in old}
        self.touched.add(job.label)
        self._accept(
            job._replace(number=number), built._replace(data=renumbered(built.data, number))
        )
        entry = self.classes[job.label]
        *kept, new = (segment for segment in entry.segments if segment.number not in numbers)
        segments = (*kept, new._replace(deleted=tuple(deleted)))
        self.classes[job.label] = entry._replace(segments=segments)

    def _wait(self) -> None:
        for result in self._builder.results():
            self._accept(*result)

    def _accept(self, job: Job, built: Built) -> None:
        entry = self.classes[job.label]
        if not entry.generation and not entry.segments and self.files.make_folder(entry.folder):
            about = {"label": entry.label, "settings": asdict(job.settings)}
            self.files.write(entry.label_file, [seal(about)])
        size = sum(map(bulk, job.documents))
        segment = SegmentEntry(job.number, 0, len(job.documents), size, built.words)
        checksum = self.files.write(f"{entry.folder}/{segment.name}", [built.data])
        segments = (*entry.segments, segment._replace(checksum=checksum))
        self.classes[entry.label] = entry._replace(segments=segments)
        self._count(entry.label, built.runs)

    def _count(self, label: str, runs: dict[str, Run]) -> None:
        for name, run in runs.items():
            self._new_runs[name].append(run)
        if runs:
            entry = self.classes[label]
            totals = entry.totals + kind_totals(runs[PRESENCE.name]).ravel()
            self.classes[label] = entry._replace(totals=tuple(totals.tolist()))

    def _delete_doomed(self) -> None:
        if self._doomed:
            self._wait()
        while self._doomed:
            label, doomed = self._doomed.popitem()
            entry, keys = self.classes[label], np.fromiter(doomed, np.int64)
            found = dict(self.base.indexes.locate(entry, "keys", keys, len(keys)))
            if sum(map(len, found.values())) != len(doomed):
                raise DamageError(f"the index of {label} lacks a document")
            segments = tuple(
                s._replace(deleted=(*s.deleted, *found.get(s, ()))) for s in entry.segments
            )
            self.classes[label] = entry._replace(segments=segments)
            analyzer = analyzer_for(self.configuration.text)
            for documents in batches(doomed.values(), bulk, SEGMENT_BULK):
                batch = class_batch(analyzer, documents, label, entry.slot)
                self._count(label, {n: t.build(batch).negated() for n, t in self._tables.items()})

    def _settle(self, label: str, new: dict[int, Document]) -> None:
        """Write a class's last documents, together with those of small or worn segments."""
        entry = self.classes[label]
        candidates = [
            segment
            for segment in entry.segments
            if not self._defer
            or segment.bulk <= DEFERRED_BULK
            or len(segment.deleted) == segment.documents
        ]
        moving = segments_to_move(candidates, sum(map(bulk, new.values())))
        kept = sorted(set(entry.segments).difference(moving))
        self.classes[label] = entry._replace(segments=tuple(kept))
        moved = self.base.indexes.documents([entry._replace(segments=tuple(sorted(moving)))])
        self._write_segments(label, moved, new)
        for segment in moving:
            self.base.indexes.forget(entry, segment)

    def _carry_over(self) -> None:
        for documents in batches(self._carried or (), bulk, SEGMENT_BULK):
            for document in documents:
                if (key := document.key) not in self._left_behind:
                    self.add(document, key)
            self.flush()

    def finish(self) -> Manifest:
        """Write whatever is left of the indexes, the tables and the settings."""
        from searchnb.store.whoosh.packing import pack_toc  # classifying need not import Whoosh

        self._carry_over()
        self._delete_doomed()
        self._wait()
        if self.embedders:
            texts = (d.text for pending in self._pending.values() for d in pending.values())
            self.embedders.prepare(texts, self.touched)
        for label in sorted(self.touched):
            self._settle(label, self._pending.pop(label, {}))
        self._wait()
        settings = self.configuration.text
        for label in sorted(self.touched):
            entry = self.classes.pop(label)
            if entry.segments:
                entry = entry._replace(generation=entry.generation + 1)
                checksum = self.files.write(entry.toc, [pack_toc(entry, settings)])
                self.classes[label] = entry._replace(checksum=checksum)
        return self.base.manifest._replace(
            settings=self.files.write_settings(self.configuration, self.afresh),
            options=self.configuration.options(),
            fingerprint=fingerprint(analyzer_for(settings)),
            unicode=unicodedata.unidata_version,
            classes=tuple(self.classes[label] for label in sorted(self.classes)),
            tables={
                name: self.files.write_runs(
                    table, self._old_runs.get(name, ()), self._new_runs.pop(name, [])
                )
                for name, table in self._tables.items()
            }
            | (self.embedders.write() if self.embedders else {}),
            documents=self.documents,
        )
