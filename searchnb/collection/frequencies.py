"""N(w|c) as the Whoosh indexes give it."""

from collections.abc import Iterable, Sequence

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.counts.table import CountTable, Run, tally
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array
from searchnb.store.manifest import ClassEntry
from searchnb.text.analyzer import Words, word_keys


class IndexCounts:
    """Asks the class indexes, and answers in the form of a count table."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._asked: dict[str, Array] = {}

    def _ask(self, entry: ClassEntry, words: Sequence[str]) -> Array:
        total = np.zeros(len(words), np.int64)
        for part in entry.segments:
            segment = self._snapshot.segment(entry, part)
            total += np.array(segment.doc_frequencies(words, part.deleted), int)
        return total

    def frequencies(self, words: Sequence[str]) -> Array:
        """(words, classes). Each word is asked of each index once."""
        classes = self._snapshot.manifest.classes
        if new := [word for word in words if word not in self._asked]:
            answers = np.array([self._ask(entry, new) for entry in classes], np.int32)
            self._asked.update(zip(new, answers.reshape(-1, len(new)).T, strict=True))
        return np.array([self._asked[word] for word in words]).reshape(len(words), len(classes))

    def select(self, words: Words) -> Run:
        keys, spelled, _ = words.vocabulary()
        cells = keys[:, None] | self._snapshot.slots
        return tally(cells.ravel(), self.frequencies(spelled).reshape(-1, 1))

    def lexicon(self, entry: ClassEntry) -> Iterable[tuple[list[str], Run]]:
        """For each segment of a class, its words and their cells, in Whoosh's order."""
        for part in entry.segments:
            words, counts = self._snapshot.segment(entry, part).lexicon(part.deleted)
            keys = word_keys(words)
            if len(keys) != len(words):
                raise DamageError(f"{entry.folder}/{part.name} holds terms that are not words")
            yield words, Run(keys | entry.slot, np.array(counts, np.int32).reshape(-1, 1))

    def table(self) -> CountTable:
        classes = self._snapshot.manifest.classes
        return CountTable([tally(*run) for entry in classes for _, run in self.lexicon(entry)], 1)
