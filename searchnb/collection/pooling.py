"""Writes to the pool's rows: adding and dropping them, and their part in upkeep."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from searchnb.collection.pool import CHOSEN, DROPPED, PoolState, open_file, pool_files, positions_in
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.transaction import Transaction
from searchnb.documents import Document, batches
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, unique
from searchnb.store.pool import PoolFile, Row, file_name, packed, rows_named

Record = tuple[str, dict[str, Any]]  # a text, and its other columns

_FILE_BYTES = 32_000_000
_SMALL_BYTES = 2_000_000  # a file this small is absorbed by the next, so that there are few


@dataclass
class Pooled:
    """What became of the rows that were offered to the pool."""

    commit: int = 0  # the number of the commit that holds them
    added: int = 0
    repeated: int = 0  # were in the pool already, with the same other columns
    blank: int = 0  # had no text

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def _write(transaction: Transaction, rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yields each file's rows when they are written."""
    files = transaction.draft.files
    for batch in batches(rows, lambda row: len(row.data) + 200, _FILE_BYTES):
        files.attach(file_name(files.serial + 1, len(batch)), packed(batch))
        yield batch


def add_rows(transaction: Transaction, records: Iterable[Record]) -> Pooled:
    """Rows that repeat earlier ones are stored too, and show if those are undone."""
    base, result = transaction.base, Pooled()
    index, attachments = PoolState.of(base).index, transaction.draft.files.attachments
    known, before = np.sort(index.column("content")[index.rows]), dict(attachments)

    def rows() -> Iterator[Row]:
        last = pool_files(base)[-1:]
        if last and (file := open_file(base, last[0])).size <= _SMALL_BYTES:
            del attachments[last[0]]
            yield from file.rows(np.arange(len(file)))
        for place, (text, columns) in enumerate(records):
            if text.strip():
                yield Row.of(text, columns, transaction.number, place)
            else:
                result.blank += 1

    for batch in _write(transaction, rows()):
        contents = np.array([r.content for r in batch if r.commit == transaction.number], np.int64)
        repeated = int(np.count_nonzero(positions_in(known, contents) >= 0))
        result.added += len(contents) - repeated
        result.repeated += repeated
    if result.added:
        transaction.pooled, transaction.forced = result.added, True
    else:
        attachments.clear()
        attachments.update(before)
    return result


def drop_texts(transaction: Transaction, pool: PoolState, positions: Array | None) -> int:
    """Take these texts out, or all. Returns how many rows they had."""
    index = pool.index
    rows = int((index.copies if positions is None else index.copies[unique(positions)]).sum())
    if rows:
        transaction.notes[DROPPED] = positions is None or index.keys[positions].tolist()
        transaction.pooled, transaction.forced = -rows, True
    return rows


def noting_chosen[T](
    transaction: Transaction, rows: Iterable[tuple[Document, T]], suggested: set[str]
) -> Iterable[tuple[Document, T]]:
    """Pass documents on, and note how many of them were suggested. Each is noted once."""

    def noting() -> Iterator[tuple[Document, T]]:
        for row in rows:
            if (text := row[0].text.strip()) in suggested:
                suggested.discard(text)
                transaction.notes[CHOSEN] = transaction.notes.get(CHOSEN, 0) + 1
            yield row

    return noting() if suggested else rows


def merge_pools(transaction: Transaction, others: Iterable[Snapshot]) -> None:
    pools = [PoolState.of(other) for other in others]
    if transaction.events and (chosen := sum(pool.total(CHOSEN) for pool in pools)):
        transaction.notes[CHOSEN] = chosen

    def records() -> Iterator[Record]:
        seen = np.zeros(0, np.int64)
        for index in (pool.index for pool in pools):
            contents = index.column("content")[index.rows]
            for rows in index.slices(index.rows[~np.isin(contents, seen)]):
                yield from index.read(rows, PoolFile.records)
            seen = np.append(seen, contents)

    if any(len(pool.index) for pool in pools):
        add_rows(transaction, records())


def _rewrite(transaction: Transaction, rows: Iterable[Row]) -> None:
    for name in pool_files(transaction.base):
        transaction.draft.files.attachments.pop(name, None)
    for _ in _write(transaction, rows):
        pass


def compact_pool(transaction: Transaction) -> None:
    """Rows that were dropped or undone leave the disk."""
    index = PoolState.of(transaction.base).index
    parts = (index.read(rows, PoolFile.rows) for rows in index.slices(index.present))
    _rewrite(transaction, itertools.chain.from_iterable(parts))


def verify_pool(snapshot: Snapshot) -> bool:
    """Whether every row is what its entry says."""
    files = (open_file(snapshot, name) for name in pool_files(snapshot))
    return all(
        stored == sound
        for file in files
        for stored, sound in itertools.zip_longest(
            file.rows(np.arange(len(file))), file.sound_rows()
        )
    )


def repair_pool(transaction: Transaction) -> list[tuple[int, str, bytes]]:
    """Keep each sound row once. Returns each file that lost rows: how many, its name and bytes."""
    base, losses = transaction.base, []

    def rows() -> Iterator[Row]:
        seen: set[int] = set()  # with no manifest, files that were absorbed may be among them
        for name in pool_files(base):
            file, missing = base.manifest.attachments[name].file(name), rows_named(name) or 0
            data = b""
            with suppress(DamageError):
                for row in PoolFile(data := base.folder.read(file, None), missing).sound_rows():
                    missing -= 1
                    if (identity := hash((row.content, row.commit, row.place))) not in seen:
                        seen.add(identity)
                        # The number of a commit that was lost will be given to another.
                        yield row if row.commit < transaction.number else row._replace(commit=0)
            if missing:
                losses.append((missing, file, data))

    _rewrite(transaction, rows())
    return losses
