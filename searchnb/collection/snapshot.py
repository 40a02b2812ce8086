"""One committed state of a collection. It never changes, and it never writes."""

import unicodedata
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from searchnb.collection.building import Job, build, hash_texts
from searchnb.collection.corpus import Corpus, Corrections, Roster
from searchnb.collection.tables import stored_tables
from searchnb.counts.derived import DerivedTable, StoredTable
from searchnb.counts.fingerprint import fingerprint
from searchnb.counts.statistics import CORRECTIONS, PRESENCE, document_features
from searchnb.counts.table import CountTable, Run
from searchnb.documents import NO_CLASS, Document, classes_of
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, unique
from searchnb.store.configuration import Configuration
from searchnb.store.embedding import ENCODER
from searchnb.store.files import Folder
from searchnb.store.indexes import Indexes, live
from searchnb.store.journal import Journal, Volume
from searchnb.store.manifest import (
    FORMAT,
    TOTALS_SHAPE,
    ClassEntry,
    Manifest,
    RunEntry,
    SegmentEntry,
    VolumeEntry,
)
from searchnb.text.analyzer import Analyzer, analyzer_for

if TYPE_CHECKING:
    from searchnb.store.whoosh.segments import Segment
    from searchnb.vectors.embedder import Embedder


class Snapshot(Corpus):
    """What it reads or counts is handed on to the next snapshot, as far as that still holds."""

    format = FORMAT

    def __init__(
        self,
        folder: Folder,
        configuration: Configuration,
        manifest: Manifest,
        previous: Snapshot | None = None,
    ) -> None:
        self.folder, self.configuration, self.manifest = folder, configuration, manifest
        self.settings = configuration.text
        self.classes = {entry.label: entry for entry in manifest.classes}
        self.labels = list(self.classes)
        self.slots = np.array([entry.slot for entry in manifest.classes], np.int64)
        self.indexes: Indexes
        self._kept: dict[tuple[Hashable, Hashable], Any] = {}  # by purpose and by file's entry
        if previous and previous.settings == self.settings:
            self.indexes = previous.indexes
            current: set[Hashable] = {*manifest.journal, *manifest.attachments.values()}
            current.update(entry for runs in manifest.tables.values() for entry in runs)
            current.update(segment for entry in manifest.classes for segment in entry.segments)
            self._kept = {k: kept for k, kept in previous._kept.copy().items() if k[1] in current}
        else:
            self.indexes = Indexes(folder, self.settings)

    def keep[T](self, purpose: Hashable, entry: Hashable, compute: Callable[[], T]) -> T:
        """What is made of a file, once for all the snapshots that have the file."""
        if (purpose, entry) not in self._kept:
            self._kept[purpose, entry] = compute()
        return self._kept[purpose, entry]  # type: ignore[no-any-return]

    @cached_property
    def analyzer(self) -> Analyzer:  # type: ignore[override]
        return analyzer_for(self.settings)

    @cached_property
    def outdated(self) -> bool:
        """Whether the stored counts and postings came from an analyzer that worked otherwise."""
        return self.manifest.fingerprint != fingerprint(self.analyzer)

    @cached_property
    def needs_recount(self) -> bool:
        """Whether some stored text would now be counted otherwise, so that it cannot be removed.

        Each version of Unicode changes how a few rare characters are normalised. That does not
        matter to readers, and to find it out takes a pass over the texts.
        """
        if self.outdated or self.manifest.unicode == unicodedata.unidata_version:
            return self.outdated
        for entry in self.manifest.classes:
            for part in entry.segments:
                texts = [document.text for document in self.indexes.read(entry, part)]
                stored = self.indexes.segment(entry, part).text_hashes[live(part)]
                if not np.array_equal(hash_texts(self.analyzer, texts), stored):
                    return True
        return False

    def describe(self) -> dict[str, Any]:
        """The sizes of the classes and the settings, as `info` shows them."""
        sizes = dict(zip(self.labels, self.sizes.tolist(), strict=True))
        return {
            "documents": self.manifest.documents,
            "no_class": sizes.pop(NO_CLASS, 0),
            "classes": sizes,
            **self.configuration.as_dict(),
            "method": dict(self.configuration.method.spec),
        }

    def files(self) -> Iterator[tuple[str, int | None]]:
        """Every file but the manifest, with its checksum unless it carries its own."""
        yield from self.manifest.shared_files()
        for entry in self.manifest.classes:
            yield from ((entry.label_file, None), (entry.toc, entry.checksum))
            yield from ((f"{entry.folder}/{s.name}", s.checksum) for s in entry.segments)

    def attachment(self, name: str) -> Any:
        """The bytes of an attached file, as a view if they are many."""
        if not (entry := self.manifest.attachments.get(name)):
            return super().attachment(name)
        read = partial(self.folder.read, entry.file(name), entry.checksum, view=True)
        return self.keep("attachment", entry, read)

    @cached_property
    def embedders(self) -> list[Embedder]:  # type: ignore[override]
        if not self.configuration.embeddings:
            return []
        from searchnb.collection.embedding import embedders_of

        return embedders_of(self)

    # The journal

    def volume(self, entry: VolumeEntry) -> Volume:
        def read() -> Volume:
            data = self.folder.read(entry.file, entry.checksum, view=True)
            return Volume.parse(data, entry.file)

        return self.keep("volume", entry, read)

    @cached_property
    def stored_volumes(self) -> list[Volume]:
        return [self.volume(entry) for entry in self.manifest.journal]

    @cached_property
    def journal(self) -> Journal:
        return Journal(self.stored_volumes)

    # Counts

    @cached_property
    def tables(self) -> dict[str, DerivedTable]:
        return stored_tables(self.configuration, self.embedders)

    def file_tables(self) -> list[StoredTable]:
        """The derived tables, and those of vectors that an encoder gave."""
        encoders = [model for model in self.configuration.models() if model.kind == ENCODER]
        if not encoders:
            return list(self.tables.values())
        from searchnb.vectors.embedder import StoredVectors

        return [*self.tables.values(), *map(StoredVectors.of, encoders)]

    @cached_property
    def sizes(self) -> Array:
        return np.array([entry.documents for entry in self.manifest.classes], np.int64)

    @property
    def document_count(self) -> int:
        return self.manifest.documents

    @cached_property
    def totals(self) -> Array:
        if self.outdated:
            return self.sum_by_class(self.table(PRESENCE).merged(), self.sizes)
        totals = np.array([entry.totals for entry in self.manifest.classes], np.int64)
        return totals.reshape(-1, *TOTALS_SHAPE)

    def run(self, table: StoredTable, entry: RunEntry) -> Run:
        def read() -> Run:
            name, size = entry.file(table.name), entry.item_size
            data = self.folder.read(name, entry.checksum, view=True)
            if size not in (2, 4, 8) or len(data) != entry.cells * (8 + table.columns * size):
                raise DamageError(f"{name} has the wrong size")
            keys = np.frombuffer(data, "<i8", entry.cells)
            values = np.frombuffer(data, f"<i{size}", offset=8 * entry.cells)
            if (keys[1:] < keys[:-1]).any():  # the kernels rely on it
                raise DamageError(f"{name} is out of order")
            return Run(keys, values.reshape(-1, table.columns))

        return self.keep(table.name, entry, read)

    def stored(self, table: DerivedTable) -> CountTable:
        runs = [self.run(table, entry) for entry in self.manifest.tables[table.name]]
        return CountTable(runs, table.columns)

    def table(self, table: DerivedTable) -> CountTable:
        """The stored table if there is one, else one counted in memory."""
        stored = table.name in self.manifest.tables and not self.outdated
        return self.memo(table.name, partial(self.stored if stored else self.recount, table))

    def recount(self, table: DerivedTable) -> CountTable:
        """Count the stored texts. Segments that the last snapshot counted are not read again."""

        def count(position: int, entry: ClassEntry, segment: SegmentEntry) -> Run:
            documents = self.indexes.read(entry, segment)
            return self.count(table, documents, np.full(len(documents), position))

        runs = [
            self.keep((table.name, entry.slot), segment, partial(count, position, entry, segment))
            for position, entry in enumerate(self.manifest.classes)
            for segment in entry.segments
        ]
        return CountTable([CountTable(runs, table.columns).merged()], table.columns)

    def corrections(self) -> Corrections:
        def read() -> Corrections:
            cells = self.cells(self.table(CORRECTIONS).merged())
            labels: Corrections = dict.fromkeys(cells.keys.tolist(), ())
            for key, c in zip(
                cells.keys[cells.rows()].tolist(), cells.classes.tolist(), strict=True
            ):
                if self.labels[c] != NO_CLASS:
                    labels[key] += (self.labels[c],)
            labels.pop(0, None)  # texts without words are not alike
            return labels

        runs = self.manifest.tables.get(CORRECTIONS.name)
        return self.keep(runs, runs[-1], read) if runs else {}

    # Documents

    def segment(self, entry: ClassEntry, part: SegmentEntry) -> Segment:
        """A segment whose postings are those of today's analyzer, built in memory if need be."""
        from searchnb.store.whoosh.segments import Segment  # classifying need not import Whoosh

        def rebuild() -> Segment:
            documents = self.indexes.segment(entry, part).documents(range(part.documents))
            built = build(Job(self.settings, (), entry.label, 0, part.number, documents, 0))
            return Segment(built.data, part._replace(words=built.words), entry.label, self.settings)

        if self.outdated:
            return self.keep(("segment", entry.label), part, rebuild)
        return self.indexes.segment(entry, part)

    def documents(self) -> Iterator[Document]:
        """Each once, with its first class."""
        for entry in self.manifest.classes:
            documents = self.indexes.documents([entry])
            yield from (d for d in documents if classes_of(d.label)[0] == entry.label)

    @cached_property
    def roster(self) -> Roster:
        parts = [np.zeros((len(Roster._fields), 0), np.int64)]
        for position, entry in enumerate(self.manifest.classes):
            for part in entry.segments:
                segment, numbers = self.segment(entry, part), live(part)
                hashes, keys = segment.text_hashes[numbers], segment.keys[numbers]
                parts.append(
                    np.array(np.broadcast_arrays(hashes, position, part.number, numbers, keys))
                )
        roster = Roster(*np.concatenate(parts, axis=1))
        return roster.take(np.argsort(roster.text_hashes, kind="stable"))

    def fetch(self, rows: Roster) -> list[Document]:
        order = np.argsort(rows.segments, kind="stable")
        starts = group_starts(rows.segments[order])
        documents: list[Document] = []
        for chosen in np.split(order, starts[1:-1]) if len(order) else []:
            entry = self.manifest.classes[rows.classes[chosen[0]]]
            segment = next(s for s in entry.segments if s.number == rows.segments[chosen[0]])
            documents += self.indexes.segment(entry, segment).documents(
                rows.numbers[chosen].tolist()
            )
        return [documents[i] for i in np.argsort(order).tolist()]

    def find(self, keys: Sequence[int]) -> dict[int, Document]:
        """The documents that have these keys, by key."""
        if not keys:
            return {}
        hashes = np.array(keys, np.int64)
        cells = self.cells(self.table(PRESENCE).select(unique(document_features(hashes))))
        held = np.bincount(cells.classes, cells.values[:, 0])
        return {
            document.key: document
            for c in np.flatnonzero(held).tolist()
            for document in self.indexes.find(self.manifest.classes[c], "keys", hashes, held[c])
        }
