"""Builds Whoosh segments and tables of contents in memory.

With `segments.py`, this is the only use of Whoosh's private API. Whoosh's own column writer
stores the text. Postings, which can be rebuilt, are packed here from arrays, many times faster
than Whoosh's writer does it.
"""

import pickle
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from searchnb.arrays import Array, group_starts, owners
from searchnb.documents import Document
from searchnb.store.manifest import ClassEntry, SegmentEntry
from searchnb.store.schema import TEXT, schema_for
from searchnb.text.analyzer import Settings, Words

# isort: split
from whoosh.codec import whoosh3
from whoosh.filedb.filestore import RamStorage
from whoosh.filedb.filetables import OrderedHashWriter
from whoosh.index import TOC
from whoosh.util.numeric import length_to_byte

_BLOCK = 128
_TERM_INFO = struct.Struct("!BfIBBfIIqi")
_INT = struct.Struct("!i")


def whoosh_segment(entry: SegmentEntry) -> Any:
    deleted = set(entry.deleted) or None
    segment = whoosh3.W3Segment(
        whoosh3.W3Codec(), "MAIN", entry.documents, str(entry.number), deleted
    )
    segment._fieldlengths = defaultdict(int, {TEXT: entry.words})
    return segment


def pack_toc(entry: ClassEntry, settings: Settings) -> bytes:
    segments = [whoosh_segment(segment) for segment in entry.segments]
    for segment in segments:
        segment.compound = True
    storage = RamStorage()
    TOC(schema_for(settings), segments, entry.generation).write(storage, "MAIN")
    (data,) = storage.files.values()
    return bytes(data)


def pack_segment(number: int, documents: Sequence[Document], words: Words, twins: Array) -> bytes:
    lengths = np.array([length_to_byte(n) for n in np.diff(words.starts).tolist()], np.uint8)
    terms, postings = _pack_terms(words, lengths)
    files = {
        "_stored.col": _pack_stored(documents),  # first, where a salvage looks for it
        "key.col": np.array([document.key for document in documents], ">i8").tobytes(),
        "twin.col": twins.astype(">i8").tobytes(),
        f"_{TEXT}_len.col": lengths.tobytes(),
        "trm": terms,
        "pst": postings,
    }
    directory, offset = {}, 12
    for ending, data in files.items():
        directory[f"MAIN_{number}.{ending}"] = {
            "offset": offset,
            "length": len(data),
            "modified": 0,
        }
        offset += len(data)
    trailer = pickle.dumps(directory, 2) + pickle.dumps({}, 2)
    return b"".join([struct.pack("!qi", offset, len(trailer)), *files.values(), trailer])


def _pack_stored(documents: Sequence[Document]) -> bytes:
    storage = RamStorage()
    file = storage.create_file("stored")
    writer = whoosh3.STORED_COLUMN.writer(file)
    for number, (_, text, id) in enumerate(documents):
        writer.add(number, {TEXT: text} if id is None else {TEXT: text, "id": id})
    writer.finish(len(documents))
    file.close()
    return bytes(storage.files["stored"])


def _postings(words: Words, lengths: Array) -> Iterator[tuple[Any, ...]]:
    """Each term in Whoosh's order, with its documents, weights, gaps and statistics."""
    if not len(words.keys):
        return
    _, first, terms = np.unique(words.keys, return_index=True, return_inverse=True)
    spelled = [b"\0\0" + word.encode() for word in words.spell(first)]  # field 0, then the word
    pairs = np.sort(terms << 32 | owners(words.starts))
    bounds = group_starts(pairs)
    pairs, weights = pairs[bounds[:-1]], np.diff(bounds).astype(float)
    numbers, starts = pairs & 0xFFFFFFFF, group_starts(pairs >> 32)
    heads = starts[:-1]
    statistics = list(
        zip(
            heads.tolist(),
            starts[1:].tolist(),
            np.add.reduceat(weights, heads).tolist(),
            np.maximum.reduceat(weights, heads).tolist(),
            np.minimum.reduceat(lengths[numbers], heads).tolist(),
            np.maximum.reduceat(lengths[numbers], heads).tolist(),
            strict=True,
        )
    )
    lists = numbers.tolist(), weights.tolist(), np.diff(numbers, prepend=0).tolist()
    for term in sorted(range(len(spelled)), key=spelled.__getitem__):
        yield spelled[term], lists, statistics[term]


def _pack_terms(words: Words, lengths: Array) -> tuple[bytes, bytes]:
    storage = RamStorage()
    index = OrderedHashWriter(storage.create_file("terms"))
    index.extras["fieldmap"] = {TEXT: 0}
    out = bytearray()
    for term, (numbers, weights, gaps), statistics in _postings(words, lengths):
        start, end, weight, heaviest, shortest, longest = statistics
        offset = len(out)
        out += whoosh3.WHOOSH3_HEADER_MAGIC
        for a in range(start, end, _BLOCK):
            b = min(a + _BLOCK, end)
            block_weights = None if heaviest == 1 else tuple(weights[a:b])
            data = pickle.dumps(((numbers[a], *gaps[a + 1 : b]), block_weights, None), 2)
            level = 1 if len(data) > 200 else 0
            if level:
                data = zlib.compress(data, level)
            # The term's extremes are valid bounds for each of its blocks.
            info = pickle.dumps((b - a, numbers[b - 1], heaviest, level, shortest, longest), 2)
            size = len(info) + len(data)
            out += _INT.pack(-size if b == end else size) + info + data
        extent = numbers[start], numbers[end - 1], offset, len(out) - offset
        index.add(
            term, _TERM_INFO.pack(0, weight, end - start, shortest, longest, heaviest, *extent)
        )
    index.close()
    return bytes(storage.files["terms"]), bytes(out)
