"""The class indexes of a collection: reading them through a cache, and finding documents."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from searchnb.documents import Document
from searchnb.runtime.arrays import Array
from searchnb.runtime.locking import CacheLock
from searchnb.store.files import Folder
from searchnb.store.manifest import ClassEntry, SegmentEntry
from searchnb.text.analyzer import Settings

if TYPE_CHECKING:
    from searchnb.store.whoosh.segments import Segment

_CACHE_BYTES = 256 << 20
_CACHE_OVERHEAD = 50_000  # of a Whoosh reader


def live(segment: SegmentEntry) -> Array:
    """The numbers of a segment's documents that are not deleted."""
    numbers = np.arange(segment.documents)
    return np.delete(numbers, segment.deleted) if segment.deleted else numbers


class Indexes:
    """Segments are read whole and verified, so none holds a file descriptor."""

    def __init__(self, folder: Folder, settings: Settings) -> None:
        self._folder, self.settings = folder, settings
        self._cache: OrderedDict[tuple[str, int, int], Segment] = OrderedDict()
        self._bytes = 0
        self._lock = CacheLock()

    def segment(self, entry: ClassEntry, segment: SegmentEntry) -> Segment:
        from searchnb.store.whoosh.segments import Segment  # classifying need not import Whoosh

        key = entry.label, segment.number, segment.checksum
        with self._lock:
            if found := self._cache.pop(key, None):
                self._cache[key] = found
            else:
                data = self._folder.read(f"{entry.folder}/{segment.name}", segment.checksum)
                found = self._cache[key] = Segment(data, segment, entry.label, self.settings)
                self._bytes += len(data) + _CACHE_OVERHEAD
                while self._bytes > _CACHE_BYTES and len(self._cache) > 1:
                    self._bytes -= self._cache.popitem(last=False)[1].size + _CACHE_OVERHEAD
            return found

    def forget(self, entry: ClassEntry, segment: SegmentEntry) -> None:
        with self._lock:
            if old := self._cache.pop((entry.label, segment.number, segment.checksum), None):
                self._bytes -= old.size + _CACHE_OVERHEAD

    def read(self, entry: ClassEntry, segment: SegmentEntry) -> list[Document]:
        return self.segment(entry, segment).documents(live(segment).tolist())

    def documents(self, classes: Iterable[ClassEntry]) -> Iterator[Document]:
        """Class by class, so a document with several classes comes once for each."""
        for entry in classes:
            for segment in entry.segments:
                yield from self.read(entry, segment)

    def locate(
        self, entry: ClassEntry, column: str, hashes: Array, expected: float = math.inf
    ) -> Iterator[tuple[SegmentEntry, list[int]]]:
        """By segment, the numbers of the live documents whose `keys` or `text_hashes` are these.

        The newest segment comes first, and the older ones are not read once `expected` are found.
        """
        for part in reversed(entry.segments):
            if expected <= 0:
                return
            found = np.flatnonzero(np.isin(getattr(self.segment(entry, part), column), hashes))
            deleted = set(part.deleted)
            if numbers := [number for number in found.tolist() if number not in deleted]:
                expected -= len(numbers)
                yield part, numbers

    def find(
        self, entry: ClassEntry, column: str, hashes: Array, expected: float = math.inf
    ) -> Iterator[Document]:
        for part, numbers in self.locate(entry, column, hashes, expected):
            yield from self.segment(entry, part).documents(numbers)
