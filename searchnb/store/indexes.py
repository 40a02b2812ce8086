"""The class indexes of a collection: reading them through a cache, and finding documents."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from searchnb.documents import Document
from searchnb.runtime.arrays import Array
from searchnb.store.files import Folder
from searchnb.store.manifest import ClassEntry, SegmentEntry
from searchnb.text.analyzer import Settings

if TYPE_CHECKING:
    from searchnb.store.whoosh.segments import Segment

_CACHE_BYTES = 256 << 20
_CACHE_OVERHEAD = 50_000  # of a Whoosh reader


class Found(NamedTuple):
    document: Document
    segment: int
    number: int


def live(segment: SegmentEntry) -> Array:
    """The numbers of a segment's documents that are not deleted."""
    return np.delete(np.arange(segment.documents), segment.deleted)


class Indexes:
    """Segments are read whole and verified, so none holds a file descriptor."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._cache: OrderedDict[tuple[str, int, int], Segment] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()

    def segment(self, entry: ClassEntry, segment: SegmentEntry) -> "Segment":
        from searchnb.store.whoosh.segments import Segment  # classifying need not import Whoosh

        key = entry.label, segment.number, segment.checksum
        with self._lock:
            if key not in self._cache:
                data = self._folder.read(f"{entry.folder}/{segment.name}", segment.checksum)
                self._cache[key] = Segment(data, segment, entry.label, self._settings)
                self._bytes += len(data) + _CACHE_OVERHEAD
                while self._bytes > _CACHE_BYTES and len(self._cache) > 1:
                    self._bytes -= self._cache.popitem(last=False)[1].size + _CACHE_OVERHEAD
            self._cache.move_to_end(key)
            return self._cache[key]

    def forget(self, entry: ClassEntry, segment: SegmentEntry) -> None:
        with self._lock:
            if old := self._cache.pop((entry.label, segment.number, segment.checksum), None):
                self._bytes -= old.size + _CACHE_OVERHEAD

    def read(self, entry: ClassEntry, segment: SegmentEntry) -> list[Document]:
        return self.segment(entry, segment).documents(live(segment).tolist())

    def documents(self, classes: Iterable[ClassEntry]) -> Iterator[Document]:
        for entry in classes:
            for segment in entry.segments:
                yield from self.read(entry, segment)

    def find(self, entry: ClassEntry, column: str, hashes: Array | None) -> Iterator[Found]:
        """The documents of a class whose `keys` or `text_hashes` are among these hashes, or all."""
        for part in entry.segments:
            segment = self.segment(entry, part)
            matches = live(part)
            if hashes is not None:
                matches = matches[np.isin(getattr(segment, column)[matches], hashes)]
            numbers = matches.tolist()
            for number, document in zip(numbers, segment.documents(numbers), strict=True):
                yield Found(document, part.number, number)

    def doc_frequencies(self, entry: ClassEntry, words: Sequence[str]) -> Array:
        """N(w|c) for each word, asked of the class's Whoosh index."""
        total = np.zeros(len(words), np.int64)
        for part in entry.segments:
            total += np.array(self.segment(entry, part).doc_frequencies(words, part.deleted), int)
        return total
