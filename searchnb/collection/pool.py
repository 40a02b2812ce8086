"""The pool as one commit has it: which texts it holds, and which are labelled or skipped.

Only the rows are stored. A text is labelled if a live document has that text. All else is a note
in the journal, and a commit's rows and notes count unless that commit has been undone.
"""

import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.documents import NO_CLASS, digest
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, offsets
from searchnb.store.journal import SUMMARY, UNDO, Journal
from searchnb.store.manifest import ClassEntry, SegmentEntry, VolumeEntry
from searchnb.store.pool import PoolFile, rows_named, text_key

Notes = dict[str, list[tuple[int, Any]]]  # for each kind, commits and what they noted

# The kinds of note.
SKIPPED = "skipped"  # keys of texts that were put off
DROPPED = "dropped"  # keys of texts that left the pool, or True for all
ASKED = "asked"  # how many texts were labelled or skipped one by one, or in a sheet
CHOSEN = "chosen"  # how many documents came from such a choice, or from a search
FOUND = "found"  # how many of those came from a search
CHECKS = "checks"  # what became of texts that were drawn at random
_UNDOES = "undoes"
_NOTING = ("label", "skip", "unpool", "merge", "add", "index")  # the actions that leave notes
_NONE = np.zeros(0, np.int64)


def pool_files(snapshot: Snapshot) -> list[str]:
    """The names of the attachments that hold the pool, oldest first."""
    attached = snapshot.manifest.attachments
    names = (name for name in attached if rows_named(name) is not None)
    return sorted(names, key=lambda name: attached[name].number)


def open_file(snapshot: Snapshot, name: str) -> PoolFile:
    entry = snapshot.manifest.attachments[name]
    rows = rows_named(name) or 0
    return snapshot.keep(PoolFile, entry, lambda: PoolFile(snapshot.attachment(name), rows))


def _read_notes(snapshot: Snapshot, entry: VolumeEntry) -> Notes:
    journal, notes = Journal([snapshot.volume(entry)]), defaultdict(list)
    try:
        for number in sorted(journal.numbers()):
            summary = journal.part(number, SUMMARY) or {}
            if summary.get("undoes"):
                notes[_UNDOES].append((number, summary["undoes"]))
            elif summary.get("action") in _NOTING:
                for kind, value in (journal.part(number, UNDO) or {}).get("notes", {}).items():
                    notes[kind].append((number, value))
    except AttributeError:
        raise DamageError("the journal cannot be read") from None
    return dict(notes)


def positions_in(ordered: Array, keys: Array) -> Array:
    """Where each key stands among the sorted ones, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    at = ordered.searchsorted(keys).clip(0, len(ordered) - 1)
    return np.where(ordered[at] == keys, at, -1)


class PoolIndex:
    """Rows are numbered through all the files. A text's position is its rank by key.

    `present` are the rows that were neither undone nor dropped. `rows` leaves out those too that
    repeat a row of an earlier commit, so that a file can be added again when it has grown.
    """

    def __init__(
        self, files: list[PoolFile], undone: Iterable[int], drops: list[tuple[int, Any]]
    ) -> None:
        self.files, self.starts = files, offsets(np.array(list(map(len, files)), np.int64))
        keys, commits = self.column("key"), self.column("commit")
        present = ~np.isin(commits, list(undone))
        for commit, dropped in drops:
            present &= (commits > commit) | (False if dropped is True else ~np.isin(keys, dropped))
        self.present = self.rows = np.flatnonzero(present)
        self.newest = int(commits[self.rows].max(initial=0))
        if len(self.rows) and commits[self.rows].min() < self.newest:
            _, first, group = np.unique(self.column("content")[self.rows], True, True)
            own = commits[self.rows]
            self.rows = self.rows[own == own[first][group]]
        by_key = self.rows[np.argsort(keys[self.rows], kind="stable")]
        groups = group_starts(keys[by_key]) if len(by_key) else np.zeros(1, np.int64)
        self.first, self.copies = by_key[groups[:-1]], np.diff(groups)  # of each text
        self.keys: Array = keys[self.first]
        self.cache: dict[Any, Any] = {}  # for what others derive from the texts

    def __len__(self) -> int:
        return len(self.keys)

    def column(self, name: str) -> Array:
        return np.concatenate([_NONE, *(file.table[name] for file in self.files)])

    @cached_property
    def in_order(self) -> Array:
        """The texts' positions, in the order in which they came."""
        return np.argsort(self.first)

    def read[T](self, rows: Array, read: Callable[[PoolFile, Array], Iterable[T]]) -> list[T]:
        """What a method of `PoolFile` gives for these rows, in their order."""
        owners = self.starts.searchsorted(rows, "right") - 1
        found: list[Any] = [None] * len(rows)
        for owner in set(owners.tolist()):
            places = np.flatnonzero(owners == owner)
            items = read(self.files[owner], rows[places] - self.starts[owner])
            for place, item in zip(places.tolist(), items, strict=True):
                found[place] = item
        return found

    def texts(self, positions: Array) -> list[str]:
        return self.read(self.first[positions], PoolFile.texts)

    def slices(self, rows: Array, most: int = 20_000) -> Iterator[Array]:
        """These rows, a few megabytes at a time."""
        size = sum(file.size for file in self.files) / max(self.starts[-1], 1)
        step = int(min(most, max(4_000_000 // max(size, 1), 1)))
        return (rows[start : start + step] for start in range(0, len(rows), step))


class PoolState:
    """Files are read when they are needed, so the caller holds the snapshot for reading."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = weakref.ref(snapshot)  # which holds this; a cycle would outlive its use

    @classmethod
    def of(cls, snapshot: Snapshot) -> PoolState:
        return snapshot.memo("pool", lambda: cls(snapshot))

    @property
    def snapshot(self) -> Snapshot:
        return cast(Snapshot, self._snapshot())

    def _all_notes(self, kind: str) -> list[tuple[int, Any]]:
        snapshot = self.snapshot
        volumes = (
            snapshot.keep("notes", entry, partial(_read_notes, snapshot, entry))
            for entry in snapshot.manifest.journal
        )
        return [note for notes in volumes for note in notes.get(kind, ())]

    @cached_property
    def undone(self) -> set[int]:
        undone: set[int] = set()
        for number, target in reversed(self._all_notes(_UNDOES)):
            if number not in undone:
                undone.add(target)
        return undone

    def notes(self, kind: str) -> list[tuple[int, Any]]:
        """Those that stand, each with its commit, oldest first."""
        undone = self.undone
        return [note for note in self._all_notes(kind) if note[0] not in undone]

    def total(self, kind: str) -> int:
        return sum(count for _, count in self.notes(kind))

    @cached_property
    def index(self) -> PoolIndex:
        """Made again only when rows have come or gone."""
        snapshot = self.snapshot
        if not (names := pool_files(snapshot)):
            return PoolIndex([], (), [])
        entries = [snapshot.manifest.attachments[name] for name in names]
        files, drops = [open_file(snapshot, name) for name in names], self.notes(DROPPED)
        undone = {commit for file in files for commit in file.commits & self.undone}
        kept: list[Any] = snapshot.keep(PoolIndex, entries[0], lambda: [(None, None)])
        state, (known, index) = (entries, undone, [commit for commit, _ in drops]), kept[0]
        if known != state:
            kept[0] = state, (index := PoolIndex(files, undone, drops))
        return index  # type: ignore[no-any-return]

    @cached_property
    def _documents(self) -> tuple[Array, Array]:
        """The sorted keys of the documents' texts, and the class that goes with each."""
        snapshot = self.snapshot

        def read(entry: ClassEntry, segment: SegmentEntry) -> Array:
            documents = snapshot.indexes.read(entry, segment)
            return np.array([text_key(document.text) for document in documents], np.int64)

        parts = [
            snapshot.keep("text keys", segment, partial(read, entry, segment))
            for entry in snapshot.manifest.classes
            for segment in entry.segments
        ]
        keys = np.concatenate([_NONE, *parts])
        order = np.argsort(keys)
        return keys[order], np.repeat(np.arange(len(snapshot.labels)), snapshot.sizes)[order]

    def has_document(self, keys: Array) -> Array:
        found: Array = positions_in(self._documents[0], keys) >= 0
        return found

    def labels_of(self, keys: Array) -> list[list[str] | None]:
        """What people have said of these texts: None if nothing, and `[]` for no class."""
        (known, classes), labels = self._documents, self.snapshot.labels
        starts, ends = (known.searchsorted(keys, side).tolist() for side in ("left", "right"))
        return [
            sorted({labels[c] for c in classes[a:b].tolist()} - {NO_CLASS}) if a < b else None
            for a, b in zip(starts, ends, strict=True)
        ]

    def _mask(self, keys: Array) -> Array:
        mask, at = np.zeros(len(self.index), bool), positions_in(self.index.keys, keys)
        mask[at[at >= 0]] = True
        return mask

    @cached_property
    def labelled(self) -> Array:
        """For each position."""
        return self._mask(self._documents[0] if len(self.index) else _NONE)

    @cached_property
    def skips(self) -> Array:
        """The positions of the skipped texts that have no label, the longest put off first."""
        latest = dict.fromkeys(k for _, keys in self.notes(SKIPPED)[::-1] for k in keys[::-1])
        at = positions_in(self.index.keys, np.array(list(latest), np.int64)[::-1])
        at = at[at >= 0]
        return at[~self.labelled[at]]

    @cached_property
    def skipped(self) -> Array:
        return self._mask(self.index.keys[self.skips])

    @cached_property
    def waiting(self) -> Array:
        waiting: Array = ~(self.labelled | self.skipped)
        return waiting

    @cached_property
    def draws(self) -> Array:
        """The waiting texts in the order in which they are drawn at random.

        Keys are hashes, so their order is a random one that every process agrees on. It starts
        elsewhere when rows come, or the next draws would all be from those.
        """
        waiting = np.flatnonzero(self.waiting)
        start = self.index.keys.searchsorted(digest(str(self.index.newest)))
        return np.roll(waiting, -int(waiting.searchsorted(start)))
