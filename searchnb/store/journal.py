"""The journal: what each commit did, and what became of each version of each document.

A version is a document's labels, id and text, known by its `content` hash. Relabelling or
replacing a document removes one version and adds another of the same `subject`.

The journal is a few immutable volumes of consecutive commits. Small ones merge as they come, so
neither an append nor a look-up slows down as it grows.
"""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, offsets, ranges, unique
from searchnb.store import shapes

ABSENT, LIVE, REMOVED = range(3)  # unlike a removed version, an absent one may be imported
NO_FILE = -1
SUMMARY, FILES, UNDO = range(3)  # the parts that are stored for each commit
_PARTS = 3
_SHAPES = {
    SUMMARY: {
        **dict.fromkeys(["added", "removed", "undoes"], shapes.count),
        **dict.fromkeys(["action", "source"], str),
        "time": shapes.number,
        "pooled": int,
        "settings": [str],
    },
    FILES: [str],
    UNDO: {"documents": list, "settings": {str: (object, object)}, "notes": dict},
}
_HEAD = struct.Struct("<qqq")  # the first commit's number, and how many commits and events


class Event(NamedTuple):
    """The state of one version after a commit."""

    subject: int
    content: int
    commit: int
    author: int  # the commit that decided this state: an earlier one, if `commit` is an undo
    # For a live version, the commit and the file that its text came from. For a removed one,
    # those of the imported row that took its place, if any did.
    origin: int
    file: int  # a position in that commit's list of files
    state: int


_EVENT = np.dtype(list(zip(Event._fields, ["<i8"] * 2 + ["<i4"] * 4 + ["i1"], strict=True)))
_NO_EVENTS = np.zeros(0, _EVENT)


class Volume:
    """`events` are ordered by subject and then by commit. `bounds` cuts `parts` into its parts."""

    def __init__(self, first: int, events: Array, bounds: Array, parts: Any) -> None:
        self.first, self.events, self.bounds, self.parts = first, events, bounds, parts
        self.end = first + (len(bounds) - 1) // _PARTS

    @classmethod
    def of(cls, number: int, events: Iterable[Event], parts: Sequence[Any] = ()) -> Volume:
        """One commit. `parts` are JSON values."""
        packed = [_pack_part(part) for part in parts]
        rows = np.fromiter(events, _EVENT)
        bounds = offsets(np.array(list(map(len, packed)), np.int64))
        return cls(number, rows[np.argsort(rows["subject"])], bounds, b"".join(packed))

    @classmethod
    def joined(cls, volumes: Sequence[Volume]) -> Volume:
        """Consecutive volumes as one."""
        events = _concatenated([volume.events for volume in volumes])
        return cls(
            volumes[0].first,
            events[np.argsort(events["subject"], kind="stable")],
            offsets(np.concatenate([np.diff(volume.bounds) for volume in volumes])),
            b"".join(volume.parts for volume in volumes),
        )

    @classmethod
    def parse(cls, data: Any, name: str) -> Volume:
        try:
            first, commits, count = _HEAD.unpack_from(data)
            if min(first, commits, count) < 0 or first >= 1 << 31:
                raise ValueError(name)
            bounds = np.frombuffer(data, "<i8", _PARTS * commits + 1, _HEAD.size)
            events = np.frombuffer(data, _EVENT, count, _HEAD.size + bounds.nbytes)
        except struct.error, ValueError, OverflowError:
            raise DamageError(f"{name} cannot be read") from None
        return cls(
            first, events, bounds, memoryview(data)[_HEAD.size + bounds.nbytes + events.nbytes :]
        )

    def packed(self) -> list[Any]:
        head = _HEAD.pack(self.first, self.end - self.first, len(self.events))
        return [head, self.bounds.astype("<i8").tobytes(), self.events.tobytes(), self.parts]

    @property
    def size(self) -> int:
        return _HEAD.size + self.bounds.nbytes + self.events.nbytes + len(self.parts)

    @cached_property
    def subjects(self) -> Array:
        subjects = np.ascontiguousarray(self.events["subject"])
        if (subjects[1:] < subjects[:-1]).any():
            raise DamageError("the journal is out of order")
        return subjects

    def raw_part(self, number: int, part: int) -> bytes:
        at = (number - self.first) * _PARTS + part
        return bytes(self.parts[self.bounds[at] : self.bounds[at + 1]])

    def without_texts(self) -> Volume:
        """With the removed documents taken out of each commit's UNDO part."""
        parts: list[bytes] = []
        for number in range(self.first, self.end):
            summary, files, undo = (self.raw_part(number, part) for part in range(_PARTS))
            if undo:
                undo = _pack_part({**_unpack_part(undo, UNDO), "documents": []})
            parts += summary, files, undo
        bounds = offsets(np.array(list(map(len, parts)), np.int64))
        return Volume(self.first, self.events, bounds, b"".join(parts))


def _concatenated(parts: Sequence[Array]) -> Array:
    """Far quicker than numpy's own way with records."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), _EVENT)


def _pack_part(value: Any) -> bytes:
    if not value:
        return b""
    # A file's name may hold surrogates, which stand for bytes that are not UTF-8.
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    data = text.encode("utf-8", "surrogatepass")
    return data if len(data) < 500 else zlib.compress(data, 1)


def _unpack_part(data: bytes, part: int) -> Any:
    if not data:
        return None
    try:
        value = json.loads(data if data[0] in b"[{" else zlib.decompress(data))
        return shapes.require(value, _SHAPES[part])
    except ValueError, OverflowError, zlib.error, RecursionError:
        raise DamageError("the journal cannot be read") from None


def as_events(rows: Array) -> list[Event]:
    return list(map(Event._make, rows.tolist()))


class Journal:
    """A repair may leave gaps between volumes."""

    def __init__(self, volumes: Sequence[Volume]) -> None:
        self.volumes = volumes
        self._files: dict[int, list[str]] = {}

    def numbers(self) -> Iterator[int]:
        """Of the commits, newest first."""
        for volume in reversed(self.volumes):
            yield from reversed(range(volume.first, volume.end))

    def _volume(self, number: int) -> Volume | None:
        return next((v for v in self.volumes if v.first <= number < v.end), None)

    def part(self, number: int, part: int) -> Any:
        """None if the part is empty, or there is no such commit."""
        volume = self._volume(number)
        return volume and _unpack_part(volume.raw_part(number, part), part)

    def file(self, event: Event) -> str | None:
        """The name that `event.file` stands for."""
        if event.file == NO_FILE:
            return None
        if event.origin not in self._files:
            self._files[event.origin] = self.part(event.origin, FILES) or []
        names = self._files[event.origin]
        return names[event.file] if 0 <= event.file < len(names) else None

    def of_commit(self, number: int) -> list[Event]:
        events = volume.events if (volume := self._volume(number)) else _NO_EVENTS
        return as_events(events[events["commit"] == number])

    def about(self, subjects: Sequence[int]) -> list[Event]:
        """Every event of these subjects, oldest first."""
        wanted, found = unique(np.array(subjects, np.int64)), []
        for volume in self.volumes:
            first, end = (volume.subjects.searchsorted(wanted, side) for side in ("left", "right"))
            if (first < end).any():
                found.append(volume.events[ranges(first, end)])
        if not found:
            return []
        events = _concatenated(found)
        return as_events(events[np.argsort(events["commit"], kind="stable")])

    def latest(self, subjects: Sequence[int], contents: Sequence[int] = ()) -> dict[int, Event]:
        """By content, the newest event of every version of these subjects.

        A removal that came from format 1 has its content for a subject, so it is found only if
        `contents` names it.
        """
        return {event.content: event for event in self.about([*subjects, *contents])}

    def states(self) -> Array:
        """The newest event of every version, as records in the order of their contents."""
        events = _concatenated([volume.events for volume in self.volumes])
        events = events[np.lexsort((events["commit"], events["content"]))]
        newest: Array = events[group_starts(events["content"])[1:] - 1]
        return newest

    def subjects_of(self, contents: Sequence[int]) -> dict[int, int]:
        """For those contents that the journal knows. It reads every event."""
        found = (v.events[np.isin(v.events["content"], contents)] for v in self.volumes)
        return {event.content: event.subject for rows in found for event in as_events(rows)}
