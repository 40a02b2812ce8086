"""A file of the pool: a table with an entry for each row, and then the rows' bytes.

It is an attachment of the collection, and never changes. Its name says how many rows it has. Each
row has a checksum of its own, so that a repair can keep the sound rows of a damaged file.
"""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from searchnb.documents import digest
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, unique

_NAME = re.compile(r"pool_\d+_(\d+)")
_BETWEEN = b"\xff"  # the text and the other columns; UTF-8 has no such byte
_ENTRY = np.dtype(
    [
        *((name, "<i8") for name in ("key", "content", "end")),
        *((name, "<u4") for name in ("shape", "commit", "place", "checksum")),
    ]
)
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def text_key(text: str) -> int:
    """What equal texts share."""
    return digest(text.strip())


def file_name(number: int, rows: int) -> str:
    return f"pool_{number}_{rows}"


def rows_named(name: str) -> int | None:
    """How many rows an attachment of this name has, or None if it is not of the pool."""
    return int(match[1]) if (match := _NAME.fullmatch(name)) else None


class Row(NamedTuple):
    key: int  # of its text
    content: int  # a hash of its text and its other columns
    shape: int  # a hash of the names of those columns
    commit: int  # that added it
    place: int  # among that commit's rows
    data: bytes

    @classmethod
    def of(cls, text: str, columns: dict[str, Any], commit: int, place: int) -> Row:
        key, data = text_key(text), text.encode()
        if not columns:
            return cls(key, key, 0, commit, place, data)
        cells = _encode(columns)
        shape = zlib.crc32("\0".join(columns).encode("utf-8", "surrogatepass"))
        data += _BETWEEN + cells.encode("utf-8", "surrogatepass")
        return cls(key, key ^ digest(cells), shape, commit, place, data)


def _checksum(data: bytes, commit: int, place: int) -> int:
    return zlib.crc32(data, ((commit << 20) + place) & 0xFFFFFFFF)


def _unpacked(data: bytes) -> tuple[str, dict[str, Any]]:
    text, _, cells = data.partition(_BETWEEN)
    try:
        return text.decode(), dict(json.loads(cells)) if cells else {}
    except ValueError, TypeError, RecursionError:
        raise DamageError("the pool cannot be read") from None


def packed(rows: Sequence[Row]) -> list[bytes]:
    table = np.zeros(len(rows), _ENTRY)
    *columns, data = zip(*rows, strict=True)
    for name, column in zip(Row._fields, columns, strict=False):
        table[name] = column
    table["end"] = np.cumsum(list(map(len, data)))
    table["checksum"] = [_checksum(row.data, row.commit, row.place) for row in rows]
    return [table.tobytes(), b"".join(data)]


class PoolFile:
    def __init__(self, data: Any, rows: int) -> None:
        if len(data) < rows * _ENTRY.itemsize:
            raise DamageError("the pool cannot be read")
        self.table: Array = np.frombuffer(data, _ENTRY, rows)
        self._data, self._start = data, self.table.nbytes

    def __len__(self) -> int:
        return len(self.table)

    @property
    def size(self) -> int:
        return len(self._data)

    @cached_property
    def commits(self) -> frozenset[int]:
        return frozenset(unique(self.table["commit"]).tolist())

    def _bytes(self, numbers: Array) -> Iterator[bytes]:
        ends, data = self.table["end"], self._data
        starts = np.where(numbers > 0, ends[numbers - 1], 0) + self._start
        spans = zip(starts.tolist(), (ends[numbers] + self._start).tolist(), strict=True)
        return (bytes(data[start:end]) for start, end in spans)

    def texts(self, numbers: Array) -> list[str]:
        return [d.partition(_BETWEEN)[0].decode("utf-8", "replace") for d in self._bytes(numbers)]

    def records(self, numbers: Array) -> list[tuple[str, dict[str, Any]]]:
        """Each row's text and its other columns."""
        return list(map(_unpacked, self._bytes(numbers)))

    def rows(self, numbers: Array) -> Iterable[Row]:
        columns = (self.table[name][numbers].tolist() for name in Row._fields[:-1])
        return map(Row, *columns, self._bytes(numbers), strict=False)

    def sound_rows(self) -> Iterator[Row]:
        """Those that pass their own checksum, whatever else is damaged."""
        rows = self.rows(np.arange(len(self)))
        for row, checksum in zip(rows, self.table["checksum"].tolist(), strict=True):
            if row.data and _checksum(row.data, row.commit, row.place) == checksum:
                with suppress(DamageError):
                    yield Row.of(*_unpacked(row.data), row.commit, row.place)
