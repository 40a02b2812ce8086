"""Builds Whoosh segments and tables of contents in memory.

With `segments.py`, this is the only use of Whoosh's private API. Whoosh's own column writer
stores the text. Postings, which can be rebuilt, are packed here from arrays, many times faster
than Whoosh's writer does it.
"""

import itertools
import pickle
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from searchnb.documents import Document
from searchnb.runtime.arrays import Array, group_starts, offsets, owners
from searchnb.store.manifest import ClassEntry, SegmentEntry
from searchnb.store.schema import TEXT, schema_for
from searchnb.store.whoosh.postings import write_postings
from searchnb.text.analyzer import Settings, Words

# isort: split
from whoosh.codec import whoosh3
from whoosh.columns import VarBytesColumn
from whoosh.filedb.filestore import RamStorage
from whoosh.index import TOC
from whoosh.util.numeric import length_to_byte

_TERM_INFO = np.dtype(
    {
        "names": [
            "inlined",
            "weight",
            "df",
            "shortest",
            "longest",
            "heaviest",
            "first",
            "last",
            "offset",
            "length",
        ],
        "formats": ["u1", ">f4", ">u4", "u1", "u1", ">f4", ">u4", ">u4", ">i8", ">i4"],
    }
)
_INT, _PLAIN_BLOCK = struct.Struct("!i"), struct.Struct("<2sBHH")
_LEVEL, _SHORT = 3, 300  # Whoosh's level of compression, and the bytes up to which it is not used
ZLIB_HEADER = zlib.compress(b"", _LEVEL)[:2]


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


def pack_segment(
    number: int, documents: Sequence[Document], words: Words, keys: Array, text_hashes: Array
) -> bytes:
    lengths = np.array(list(map(cache(length_to_byte), np.diff(words.starts).tolist())), np.uint8)
    terms, postings = _pack_terms(words, lengths)
    files = {
        "_stored.col": _pack_stored(documents),  # first, where a salvage looks for it
        "key.col": keys.astype(">i8").tobytes(),
        "twin.col": text_hashes.astype(">i8").tobytes(),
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
    return _compound(directory, files.values(), offset)


def _compound(directory: dict[str, Any], files: Iterable[bytes], end: int) -> bytes:
    trailer = pickle.dumps(directory, 2) + pickle.dumps({}, 2)
    return b"".join([struct.pack("!qi", end, len(trailer)), *files, trailer])


def renumbered(data: bytes, number: int) -> bytes:
    """A segment that this process has just packed, under another number."""
    (end,) = struct.unpack_from("!q", data)
    places = pickle.loads(data[end:]).items()
    directory = {f"MAIN_{number}.{name.partition('.')[2]}": place for name, place in places}
    return _compound(directory, [data[12:end]], end)


def _zlib_stream(data: bytes) -> bytes:
    """A short text would not shrink, and zlib takes long to start. So it is only wrapped."""
    if len(data) > _SHORT:
        return zlib.compress(data, _LEVEL)
    block = _PLAIN_BLOCK.pack(ZLIB_HEADER, 1, len(data), len(data) ^ 0xFFFF)
    return block + data + zlib.adler32(data).to_bytes(4, "big")


def _pack_stored(documents: Sequence[Document]) -> bytes:
    """Whoosh's column of stored fields: a pickle in a zlib stream for each document."""
    storage = RamStorage()
    file = storage.create_file("stored")
    writer = VarBytesColumn().writer(file)
    for number, document in enumerate(documents):
        fields: dict[str, Any] = {TEXT: document.text}
        if document.id is not None:
            fields["id"] = document.id
        if not isinstance(document.label, str):  # one label is that of the index
            fields["labels"] = document.label
        if document.corrected:
            fields["corrected"] = True
        writer.add(number, _zlib_stream(pickle.dumps(fields, 2)))
    writer.finish(len(documents))
    file.close()
    return bytes(storage.files["stored"])


def _pack_terms(words: Words, lengths: Array) -> tuple[bytes, bytes]:
    """The term index and the postings."""
    _, vocabulary, terms = words.vocabulary()
    spelled = [b"\0\0" + word.encode() for word in vocabulary]  # field 0, then the word
    ranks = np.argsort(np.array(sorted(range(len(spelled)), key=spelled.__getitem__), np.int64))
    pairs = np.sort(ranks[terms] << 32 | owners(words.starts))
    bounds = group_starts(pairs)
    pairs, weights = pairs[bounds[:-1]], np.diff(bounds)
    numbers, starts = pairs & 0xFFFFFFFF, group_starts(pairs >> 32)
    heads = starts[:-1]
    extremes = (
        np.maximum.reduceat(weights, heads),
        np.minimum.reduceat(lengths[numbers], heads),
        np.maximum.reduceat(lengths[numbers], heads),
    )
    write = write_postings.sized(12 * len(heads) + 3 * len(numbers))
    postings, places = write(starts, numbers, weights, np.column_stack(extremes))
    info = np.zeros(len(heads), _TERM_INFO)
    info["weight"], info["df"] = np.add.reduceat(weights, heads), np.diff(starts)
    info["heaviest"], info["shortest"], info["longest"] = extremes
    info["first"], info["last"] = numbers[heads], numbers[starts[1:] - 1]
    info["offset"], info["length"] = places[:-1], np.diff(places)
    return _ordered_hash(sorted(spelled), info), postings.tobytes()


def _ordered_hash(keys: list[bytes], values: Array) -> bytes:
    """Whoosh's hash file: records, 256 probed tables, their directory, and the records' places."""
    header = b"HSH3\x01" + bytes(8)  # 1 says that keys are hashed by CRC-32
    key_sizes = np.array(list(map(len, keys)), np.int64)
    sizes = np.column_stack([key_sizes, np.full(len(keys), values.itemsize)]).astype(">i4")
    records = zip(
        sizes.view("V8").ravel().tolist(),
        keys,
        values.view(f"V{values.itemsize}").tolist(),
        strict=True,
    )
    places = len(header) + offsets(key_sizes + 8 + values.itemsize)

    hashes = np.array(list(map(zlib.crc32, keys)), np.int64)
    table_sizes = 2 * np.bincount(hashes & 255, minlength=256)
    table_starts = offsets(table_sizes)
    slots = np.zeros(2 * len(keys), [("hash", ">u4"), ("place", ">i8")])
    waiting, probe = np.arange(len(keys)), 0
    while len(waiting):  # all keys probe in step, and one of those that meet takes the slot
        table = hashes[waiting] & 255
        wanted = table_starts[table] + ((hashes[waiting] >> 8) + probe) % table_sizes[table]
        free = slots["place"][wanted] == 0
        slots["place"][wanted[free]] = places[waiting[free]]
        won = slots["place"][wanted] == places[waiting]
        slots["hash"][wanted[won]] = hashes[waiting[won]]
        waiting, probe = waiting[~won], probe + 1
    directory = np.zeros(256, [("place", ">i8"), ("slots", ">i4")])
    directory["place"] = places[-1] + slots.itemsize * table_starts[:-1]
    directory["slots"] = table_sizes

    extras = {"fieldmap": {TEXT: 0}, "indextype": "I", "indexlen": len(keys)}
    trailer = pickle.dumps(extras, 2) + places[:-1].astype(">u4").tobytes()
    tail = slots.tobytes(), directory.tobytes(), trailer, _INT.pack(len(trailer))
    return b"".join([header, *itertools.chain.from_iterable(records), *tail])
