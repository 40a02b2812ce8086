"""The manifest: one file that names the committed state. Replacing it is the commit."""

import json
import math
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from searchnb.errors import CollectionError, DamageError
from searchnb.runtime import system
from searchnb.store import files
from searchnb.store.files import Folder
from searchnb.store.shapes import UNSOUND, count, require
from searchnb.text.features import CLASS_MASK, DOCUMENT

FORMAT = 2
MANIFEST, NEXT_MANIFEST = files.MANIFEST, "manifest.next"
FOLDERS = CLASSES, COUNTS, JOURNAL, SETTINGS = "classes", "counts", "journal", "settings"
FORMAT_1_SETTINGS = "settings.json"
TOTALS_SHAPE = (DOCUMENT + 1, 2)


class SegmentEntry(NamedTuple):
    number: int
    checksum: int
    documents: int  # deleted ones included
    bulk: int
    words: int
    deleted: tuple[int, ...] = ()

    @property
    def name(self) -> str:
        return f"MAIN_{self.number}.seg"


class ClassEntry(NamedTuple):
    label: str
    number: int  # names its folder, and is never used again
    slot: int  # stands for it in the count tables, and is used again once it is gone
    generation: int  # of its Whoosh table of contents
    checksum: int  # of that table of contents
    totals: tuple[int, ...]  # of its cells in the presence table, in TOTALS_SHAPE
    segments: tuple[SegmentEntry, ...]

    @property
    def folder(self) -> str:
        return f"{CLASSES}/{self.number}"

    @property
    def toc(self) -> str:
        return f"{self.folder}/_MAIN_{self.generation}.toc"

    @property
    def label_file(self) -> str:
        return f"{self.folder}/label.json"

    @property
    def documents(self) -> int:
        return sum(segment.documents - len(segment.deleted) for segment in self.segments)

    def files(self) -> Iterator[str]:
        yield from (self.folder, self.toc, self.label_file)
        yield from (f"{self.folder}/{segment.name}" for segment in self.segments)


class RunEntry(NamedTuple):
    number: int
    checksum: int
    cells: int
    item_size: int

    def file(self, table: str) -> str:
        return f"{COUNTS}/{self.number}.{table}"


class VolumeEntry(NamedTuple):
    """A file of the journal."""

    number: int
    checksum: int
    size: int

    @property
    def file(self) -> str:
        return f"{JOURNAL}/{self.number}.volume"


class SettingsEntry(NamedTuple):
    number: int
    checksum: int

    @property
    def file(self) -> str:
        return f"{SETTINGS}/{self.number}.json" if self.number else FORMAT_1_SETTINGS


class AttachmentEntry(NamedTuple):
    """A file that a setting needs, such as a table of word vectors."""

    number: int
    checksum: int

    def file(self, name: str) -> str:
        return f"{SETTINGS}/{self.number}.{name}.data"


class Fit(NamedTuple):
    """A method's fitted numbers, and enough of the collection's past to tell when they are old."""

    parameters: dict[str, Any]
    sizes: dict[str, int]
    changes: int


class Manifest(NamedTuple):
    settings: SettingsEntry  # the whole configuration
    options: dict[str, Any]  # its small fields again, so that no one file is needed for a repair
    fingerprint: tuple[int, ...]  # of the analyzer that made the indexes and the tables
    tables: dict[str, tuple[RunEntry, ...]]
    attachments: dict[str, AttachmentEntry]
    fit: Fit | None = None
    classes: tuple[ClassEntry, ...] = ()  # in label order
    journal: tuple[VolumeEntry, ...] = ()
    documents: int = 0  # each counted once, however many classes it has
    serial: int = 0  # the last number given to a file or folder
    changes: int = 0  # documents ever added or removed
    commit: int = 0  # the number of the newest
    compacted: int = 0  # what commits up to this one removed is no longer on disk
    # If not empty, what the fit scores by: an earlier (documents,), then each class's totals.
    steady: tuple[tuple[int, ...], ...] = ()
    unicode: str = ""  # the version of Python's Unicode tables, by which the texts were normalised

    def shared_files(self) -> Iterator[tuple[str, int]]:
        """The files that belong to no class, each with its checksum."""
        yield self.settings.file, self.settings.checksum
        yield from ((entry.file(name), entry.checksum) for name, entry in self.attachments.items())
        yield from ((entry.file, entry.checksum) for entry in self.journal)
        for name, runs in self.tables.items():
            yield from ((run.file(name), run.checksum) for run in runs)


def seal(content: Any, format: int = FORMAT) -> bytes:
    """JSON that carries its own format version and checksum."""
    body = json.dumps(content, separators=(",", ":")).encode()
    return b'{"format": %d, "checksum": %d, "content": %s}\n' % (format, zlib.crc32(body), body)


def unseal(data: bytes, name: str) -> tuple[int, Any]:
    """The format and the content."""
    try:
        envelope = json.loads(data)
        format = envelope["format"]
        if format > FORMAT and name == MANIFEST:
            raise CollectionError(
                f"the collection has format {format}, newer than this searchnb's {FORMAT}; "
                "upgrade searchnb"
            )
        body = data.partition(b'"content": ')[2].rstrip()[:-1]
        if 1 <= format <= FORMAT and zlib.crc32(body) == envelope["checksum"]:
            return format, envelope["content"]
    except ValueError, TypeError, KeyError, RecursionError:
        raise DamageError(f"{name} cannot be read") from None
    raise DamageError(f"{name} fails its checksum")


def _is_sound(segment: SegmentEntry) -> bool:
    deleted, size = segment.deleted, segment.documents
    inside = not deleted or 0 <= min(deleted) <= max(deleted) < size
    return inside and 0 < size < 1 << 31 and 0 <= segment.words < 1 << 52


def _class(row: list[Any]) -> ClassEntry:
    label, number, slot, generation, checksum, totals, segments = row
    if len(totals) != TOTALS_SHAPE[0] * TOTALS_SHAPE[1] or not 0 <= slot <= CLASS_MASK:
        raise ValueError(row)
    if not 0 <= generation < 1 << 31:
        raise ValueError(generation)
    segments = tuple(
        SegmentEntry._make((*map(int, fields), tuple(map(int, deleted))))
        for *fields, deleted in segments
    )
    totals = tuple(map(int, totals))
    if min(totals) < 0 or max(totals) >> 52 or not all(map(_is_sound, segments)):
        raise ValueError(row)
    label.encode()  # it is text, and has no lone surrogate
    return ClassEntry(label, int(number), int(slot), int(generation), checksum, totals, segments)


def _name(name: str) -> str:
    if not re.fullmatch("[a-z0-9_]{1,80}", name):
        raise ValueError(name)
    return name


def parse_manifest(content: Any) -> Manifest:
    """Everything that goes into a file name is forced to be a number or a plain word."""
    try:
        raw = Manifest(**content)
        if "presence" not in raw.tables:
            raise ValueError(raw.tables)
        steady = tuple(tuple(map(int, row)) for row in raw.steady)
        if steady and list(map(len, steady)) != [1, *[math.prod(TOTALS_SHAPE)] * len(raw.classes)]:
            raise ValueError(steady)
        if not 0 <= min(map(min, steady), default=0) <= max(map(max, steady), default=0) < 1 << 52:
            raise ValueError(steady)
        require([raw.documents, raw.serial, raw.changes, raw.commit, raw.compacted], [count])
        classes = tuple(map(_class, content["classes"]))
        labels, slots = [entry.label for entry in classes], {entry.slot for entry in classes}
        if labels != sorted(set(labels)) or len(slots) < len(classes) or raw.commit >= 1 << 31:
            raise ValueError(labels)
        sizes = [entry.documents for entry in classes]
        documents = content.get("documents", sum(sizes))  # format 1 does not say
        if not max(sizes, default=0) <= documents <= sum(sizes):
            raise ValueError(documents)
        return Manifest(
            SettingsEntry(*map(int, raw.settings)),
            dict(raw.options),
            tuple(map(int, raw.fingerprint)),
            {
                _name(name): tuple(RunEntry(*map(int, run)) for run in runs)
                for name, runs in raw.tables.items()
            },
            {_name(name): AttachmentEntry(*map(int, e)) for name, e in raw.attachments.items()},
            Fit(*require(raw.fit, (dict, {str: count}, count))) if raw.fit else None,
            classes,
            tuple(VolumeEntry(*map(int, entry)) for entry in raw.journal),
            documents,
            raw.serial,
            raw.changes,
            raw.commit,
            raw.compacted,
            steady,
            str(raw.unicode),
        )
    except UNSOUND:
        raise DamageError(f"{MANIFEST} cannot be read") from None


def stage_manifest(folder: Folder, manifest: Manifest) -> None:
    """Readers know a commit by its later time, which a coarse clock alone would not give it."""
    folder.write(NEXT_MANIFEST, [seal(manifest._asdict())])
    with suppress(FileNotFoundError, PermissionError):  # the first one, or a disk without times
        path, old = folder.path(NEXT_MANIFEST), os.stat(folder.path(MANIFEST)).st_mtime_ns
        for step in (10**3, 10**7, 2 * 10**9):  # FAT counts in steps of two seconds
            if os.stat(path).st_mtime_ns > old:
                break
            os.utime(path, ns=(old + step, old + step))


def publish_manifest(folder: Folder) -> None:
    system.publish(folder.path(NEXT_MANIFEST), folder.path(MANIFEST))
