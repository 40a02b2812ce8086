"""One committed state of a collection. It never changes, and it never writes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from searchnb.collection.corpus import Corpus, Roster
from searchnb.counts.statistics import PRESENCE, STATISTICS, Statistic, document_features
from searchnb.counts.table import CountTable, Run, tally
from searchnb.documents import Document
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, unique
from searchnb.store.files import Folder
from searchnb.store.indexes import Found, Indexes, live
from searchnb.store.manifest import REMOVED, TOTALS_SHAPE, ClassEntry, Manifest, RunEntry
from searchnb.text.analyzer import Analyzer, Settings, Words, analyzer_for, word_keys
from searchnb.text.features import CLASS_MASK


def table_columns(name: str) -> int:
    return 1 if name == REMOVED else STATISTICS[name].columns


class Snapshot(Corpus):
    def __init__(
        self, folder: Folder, settings: Settings, manifest: Manifest, previous: "Snapshot | None"
    ) -> None:
        self.folder, self.settings, self.manifest = folder, settings, manifest
        self.classes = {entry.label: entry for entry in manifest.classes}
        self.labels = list(self.classes)
        self.slots = np.array([entry.slot for entry in manifest.classes], np.int64)
        self.indexes: Indexes = previous.indexes if previous else Indexes(folder, settings)
        # Runs that were read or counted, under the entry that they stand for.
        self._runs: dict[Any, Run] = {}
        if previous:
            current: set[Any] = {entry for runs in manifest.tables.values() for entry in runs}
            current.update(segment for entry in manifest.classes for segment in entry.segments)
            self._runs = {k: run for k, run in previous._runs.copy().items() if k[1] in current}

    @cached_property
    def analyzer(self) -> Analyzer:  # type: ignore[override]
        return analyzer_for(self.settings)

    @property
    def outdated(self) -> bool:
        """Whether the stored counts and postings came from an analyzer that worked otherwise."""
        return self.manifest.fingerprint != self.analyzer.fingerprint

    @cached_property
    def sizes(self) -> Array:
        return np.array([entry.documents for entry in self.manifest.classes], np.int64)

    @cached_property
    def totals(self) -> Array:
        if self.outdated:
            return self.sum_by_class(self.table(PRESENCE).merged(), self.sizes)
        totals = np.array([entry.totals for entry in self.manifest.classes], np.int64)
        return totals.reshape(-1, *TOTALS_SHAPE)

    def run(self, name: str, entry: RunEntry) -> Run:
        if (name, entry) not in self._runs:
            data = self.folder.read(entry.file(name), entry.checksum, mapped=True)
            columns, size = table_columns(name), entry.item_size
            if size not in (4, 8) or len(data) != entry.cells * (8 + columns * size):
                raise DamageError(f"{entry.file(name)} has the wrong size")
            keys = np.frombuffer(data, "<i8", entry.cells)
            values = np.frombuffer(data, f"<i{size}", offset=8 * entry.cells)
            self._runs[name, entry] = Run(keys, values.reshape(-1, columns))
        return self._runs[name, entry]

    def stored(self, name: str) -> CountTable:
        return CountTable(
            [self.run(name, e) for e in self.manifest.tables[name]], table_columns(name)
        )

    def table(self, statistic: Statistic) -> CountTable:
        """The stored table if there is one, else one counted in memory."""
        if statistic.name in self.manifest.tables and not self.outdated:
            return self.memo(statistic.name, partial(self.stored, statistic.name))
        return self.memo(statistic.name, partial(self.recount, statistic))

    def recount(self, statistic: Statistic) -> CountTable:
        """Count the stored texts. Segments that the last snapshot counted are not read again."""
        runs = []
        for entry in self.manifest.classes:
            for segment in entry.segments:
                key = statistic.name, segment
                if key not in self._runs:
                    self._runs[key] = self.count(statistic, self.indexes.read(entry, segment))
                runs.append(self._runs[key])
        return CountTable([CountTable(runs, statistic.columns).merged()], statistic.columns)

    def documents(self) -> Iterator[Document]:
        return self.indexes.documents(self.manifest.classes)

    @cached_property
    def roster(self) -> Roster:
        parts = [np.zeros((4, 0), np.int64)]
        for position, entry in enumerate(self.manifest.classes):
            for segment in entry.segments:
                numbers = live(segment)
                text_hashes = self.indexes.segment(entry, segment).text_hashes[numbers]
                parts.append(
                    np.array(np.broadcast_arrays(text_hashes, position, segment.number, numbers))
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

    def holders(self, keys: Array) -> list[str]:
        """The classes that may hold documents with these keys."""
        cells = self.cells(self.stored(PRESENCE.name).select(unique(document_features(keys))))
        return [self.labels[position] for position in unique(cells.classes)]

    def find(self, keys: Array) -> Iterator[Found]:
        for label in self.holders(keys):
            yield from self.indexes.find(self.classes[label], "keys", keys)


class IndexCounts:
    """N(w|c) as the Whoosh indexes give it, in the form of a count table."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._asked: dict[str, Array] = {}

    def frequencies(self, words: Sequence[str]) -> Array:
        """(words, classes). Each word is asked of each index once."""
        classes, indexes = self._snapshot.manifest.classes, self._snapshot.indexes
        new = [word for word in words if word not in self._asked]
        if new:
            answers = np.array([indexes.doc_frequencies(entry, new) for entry in classes], np.int32)
            self._asked.update(zip(new, answers.reshape(-1, len(new)).T, strict=True))
        return np.array([self._asked[word] for word in words]).reshape(len(words), len(classes))

    def select(self, words: Words) -> Run:
        keys, spelled = words.vocabulary()
        cells = keys[:, None] | self._snapshot.slots
        return tally(cells.ravel(), self.frequencies(spelled).reshape(-1, 1))

    def lexicon(self, entry: ClassEntry) -> Iterable[tuple[list[str], Run]]:
        """For each segment of a class, its words and their cells, in Whoosh's order."""
        for part in entry.segments:
            words, counts = self._snapshot.indexes.segment(entry, part).lexicon(part.deleted)
            keys = word_keys(words)
            if len(keys) != len(words):
                raise DamageError(f"{entry.folder}/{part.name} holds terms that are not words")
            yield words, Run(keys | entry.slot, np.array(counts, np.int32).reshape(-1, 1))

    def table(self) -> CountTable:
        classes = self._snapshot.manifest.classes
        return CountTable([tally(*run) for entry in classes for _, run in self.lexicon(entry)], 1)


def removed_counts(table: CountTable, contents: Array) -> Array:
    """1 for each document hash that a removal left behind, else 0."""
    run = table.select(unique(contents & ~CLASS_MASK))
    known = dict(zip(run.keys.tolist(), run.values[:, 0].tolist(), strict=True))
    return np.array([known.get(content, 0) for content in contents.tolist()], np.int32)
