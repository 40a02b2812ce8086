"""Reads Whoosh segments from bytes, without running any code that they carry.

With `packing.py`, this is the only use of Whoosh's private API. Whoosh unpickles at five places,
and each of them is led through `_Unpickler` here.
"""

import io
import itertools
import pickle
import re
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np

from searchnb.documents import CorrectedDocument, Document, valid_labels
from searchnb.errors import DamageError, SearchNBError
from searchnb.runtime.arrays import Array, owners
from searchnb.runtime.locking import CacheLock
from searchnb.store.manifest import SegmentEntry
from searchnb.store.schema import TEXT, schema_for
from searchnb.store.whoosh.packing import ZLIB_HEADER, whoosh_segment
from searchnb.text.analyzer import Settings, analyzer_for

# isort: split
from whoosh.codec import whoosh3
from whoosh.columns import VarBytesColumn
from whoosh.filedb.filestore import RamStorage
from whoosh.filedb.structfile import BufferFile
from whoosh.reading import SegmentReader


class _Inert:
    """Takes the place of Whoosh's classes in a table of contents, and only keeps attributes."""


_ALLOWED = {
    ("whoosh.codec.whoosh3", "W3Segment"): _Inert,
    ("whoosh.codec.whoosh3", "W3Codec"): _Inert,
    ("collections", "defaultdict"): lambda _factory: {},
    ("builtins", "int"): None,
    ("__builtin__", "bytes"): lambda: b"",
    ("_codecs", "encode"): lambda text, _codec: text.encode("latin-1"),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise DamageError(f"an index asks to run {module}.{name}")
        return _ALLOWED[module, name]


def _loads(data: bytes) -> Any:
    return _Unpickler(io.BytesIO(data)).load()


# Postings and term info are unpickled through this module global. They hold only numbers, bytes
# and tuples, so any other Whoosh index in the process reads as before.
whoosh3.loads = _loads


class _File(BufferFile):  # type: ignore[misc]
    def read_pickle(self) -> Any:
        return _Unpickler(self.file).load()


class _Storage(RamStorage):  # type: ignore[misc]
    def open_file(self, name: str, **_: Any) -> _File:
        return _File(self.files[name], name=name)


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Whoosh raises all sorts of errors on bytes that it did not write."""
    try:
        yield
    except SearchNBError, MemoryError:
        raise
    except Exception as error:
        raise DamageError(f"{name} cannot be read ({type(error).__name__})") from error


def _document(label: str, stored: bytes) -> Document:
    fields = _loads(stored)
    if not isinstance(fields[TEXT], str) or not isinstance(fields.get("id", ""), str):
        raise TypeError(fields)
    kind = CorrectedDocument if "corrected" in fields else Document
    labels = valid_labels(fields["labels"]) if "labels" in fields else label
    return kind(labels, fields[TEXT], fields.get("id"))


class Segment:
    """One immutable file of a class index. Threads may share it."""

    def __init__(self, data: bytes, entry: SegmentEntry, label: str, settings: Settings) -> None:
        self.size = len(data)
        self._entry, self._label, self._settings = entry, label, settings
        self._storage = _Storage()
        self._lock = CacheLock()
        self._deleted_words: tuple[tuple[int, ...], Counter[str]] = ((), Counter())
        with parsing(entry.name):
            (offset,) = struct.unpack_from("!q", data)
            for name, place in _loads(data[offset:]).items():
                self._storage.files[name] = data[
                    place["offset"] : place["offset"] + place["length"]
                ]
            self.keys, self.text_hashes = self._column("key"), self._column("twin")

    def _column(self, name: str) -> Array:
        data = self._storage.files[f"MAIN_{self._entry.number}.{name}.col"]
        return np.frombuffer(data, ">i8", self._entry.documents).astype(np.int64)

    @cached_property
    def _stored(self) -> tuple[bytes, list[int]]:
        """The column of stored fields, and where each document's start."""
        name = f"MAIN_{self._entry.number}._stored.col"
        file, length = self._storage.open_file(name), self._storage.file_length(name)
        lengths = VarBytesColumn().reader(file, 0, length, self._entry.documents)._lengths
        return self._storage.files[name], [0, *itertools.accumulate(lengths)]

    def documents(self, numbers: Iterable[int]) -> list[Document]:
        with self._lock, parsing(self._entry.name):
            data, starts = self._stored
            streams = (data[starts[number] : starts[number + 1]] for number in numbers)
            return [_document(self._label, zlib.decompress(stream)) for stream in streams]

    def reader(self, deleted: tuple[int, ...] = ()) -> Any:
        """A Whoosh reader of its own, whose stored fields come from `documents`."""
        segment = whoosh_segment(self._entry._replace(deleted=deleted))
        with parsing(self._entry.name):
            reader = SegmentReader(self._storage, schema_for(self._settings), segment)
        reader.stored_fields = self._stored_fields
        return reader

    def _stored_fields(self, number: int) -> dict[str, Any]:
        (document,) = self.documents([number])
        return {TEXT: document.text, "document": document}

    @cached_property
    def _reader(self) -> Any:
        return self.reader()

    def _overcount(self, deleted: tuple[int, ...]) -> Counter[str]:
        """Whoosh counts deleted documents until their segment is rewritten."""
        known, counter = self._deleted_words
        if known != deleted:
            analyzer = analyzer_for(self._settings)
            texts = [document.text for document in self.documents(deleted)]
            words = analyzer.words(analyzer.codes(texts), len(texts))
            pairs = set(zip(owners(words.starts).tolist(), words.spell(slice(None)), strict=True))
            counter = Counter(word for _, word in pairs)
            self._deleted_words = deleted, counter
        return counter

    def doc_frequencies(self, words: Iterable[str], deleted: tuple[int, ...]) -> list[int]:
        excess = self._overcount(deleted)
        with self._lock, parsing(self._entry.name):
            ask = self._reader.doc_frequency
            return [ask(TEXT, word) - excess.get(word, 0) for word in words]

    def lexicon(self, deleted: tuple[int, ...]) -> tuple[list[str], list[int]]:
        """Every word, and its document frequency."""
        excess = self._overcount(deleted)
        words, counts = [], []
        with self._lock, parsing(self._entry.name):
            for term, info in self._reader._terms._tindex.items():
                words.append(term[2:].decode())
                counts.append(int.from_bytes(info[5:9], "big") - excess.get(words[-1], 0))
        return words, counts


def toc_segments(data: bytes, name: str) -> list[SegmentEntry]:
    """The segments that a table of contents lists. It knows neither checksums nor bulk."""
    with parsing(name):
        file = _File(data)
        file.seek(14)  # past the sizes of types, the byte order and the versions
        file.skip_string()  # the pickled schema
        file.seek(8, io.SEEK_CUR)
        return [
            SegmentEntry(int(s.segid), 0, int(s._doccount), 0, 0, tuple(map(int, s._deleted or ())))
            for s in file.read_pickle()
        ]


def salvage(data: bytes, label: str) -> list[Document]:
    """The intact documents in a damaged segment. Each is a zlib stream with its own checksum."""
    found, view, end = [], memoryview(data), 0
    for match in re.finditer(re.escape(ZLIB_HEADER), data):
        if match.start() < end:
            continue
        with suppress(zlib.error, DamageError):
            stream, stored, at = zlib.decompressobj(), b"", match.start()
            while not stream.eof and at < len(data):
                stored += stream.decompress(view[at : at + 4096])
                at = min(at + 4096, len(data))
            if stream.eof:
                with parsing("a document"):
                    found.append(_document(label, stored))
                end = at - len(stream.unused_data)
    return found
