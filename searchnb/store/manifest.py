"""The manifest: one file that names the committed state. Replacing it is the commit."""

import json
import os
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from searchnb.errors import CollectionError, DamageError
from searchnb.store.files import Folder
from searchnb.text.analyzer import Settings
from searchnb.text.features import CLASS_MASK, DOCUMENT

FORMAT = 1
MANIFEST, NEXT_MANIFEST, SETTINGS = "manifest.json", "manifest.next", "settings.json"
CLASSES, COUNTS = "classes", "counts"
REMOVED = "removed"  # the table of removed documents' hashes; the only one that is not derived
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


class Fit(NamedTuple):
    """A method's fitted numbers, and enough of the collection's past to tell when they are old."""

    parameters: dict[str, Any]
    sizes: dict[str, int]
    changes: int


class Manifest(NamedTuple):
    settings_checksum: int
    fingerprint: int
    method: dict[str, Any]  # the default method's name and options
    fit: Fit | None
    tables: dict[str, tuple[RunEntry, ...]]
    classes: tuple[ClassEntry, ...]  # in label order
    serial: int = 0  # the last number given to a file or folder
    changes: int = 0  # documents ever added or removed


def seal(content: Any) -> bytes:
    """JSON that carries its own format version and checksum."""
    body = json.dumps(content, separators=(",", ":")).encode()
    return b'{"format": %d, "checksum": %d, "content": %s}\n' % (FORMAT, zlib.crc32(body), body)


def unseal(data: bytes, name: str) -> Any:
    try:
        envelope = json.loads(data)
        if envelope["format"] > FORMAT:
            raise CollectionError(
                f"the collection has format {envelope['format']}, newer than this searchnb's "
                f"{FORMAT}; upgrade searchnb"
            )
        if json.loads(seal(envelope["content"])) == envelope:
            return envelope["content"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise DamageError(f"{name} cannot be read") from None
    raise DamageError(f"{name} fails its checksum")


def _class(row: list[Any]) -> ClassEntry:
    label, number, slot, generation, checksum, totals, segments = row
    if len(totals) != TOTALS_SHAPE[0] * TOTALS_SHAPE[1] or not 0 <= slot <= CLASS_MASK:
        raise ValueError(row)
    segments = tuple(
        SegmentEntry._make((*map(int, fields), tuple(map(int, deleted))))
        for *fields, deleted in segments
    )
    totals = tuple(map(int, totals))
    return ClassEntry(
        str(label), int(number), int(slot), int(generation), checksum, totals, segments
    )


def parse_manifest(data: bytes) -> Manifest:
    """Everything that goes into a file name is forced to be a number, or is a known name."""
    content = unseal(data, MANIFEST)
    try:
        raw = Manifest(**content)
        if not {"presence", REMOVED} <= set(raw.tables) <= {"presence", "frequency", REMOVED}:
            raise ValueError(raw.tables)
        return raw._replace(
            method=dict(raw.method),
            fit=Fit(*content["fit"]) if raw.fit else None,
            tables={
                name: tuple(RunEntry(*map(int, run)) for run in runs)
                for name, runs in raw.tables.items()
            },
            classes=tuple(map(_class, content["classes"])),
            serial=int(raw.serial),
        )
    except (ValueError, TypeError, AttributeError, OverflowError):
        raise DamageError(f"{MANIFEST} cannot be read") from None


def stage_manifest(folder: Folder, manifest: Manifest) -> None:
    folder.write(NEXT_MANIFEST, [seal(manifest._asdict())])


def publish_manifest(folder: Folder) -> None:
    os.replace(folder.path(NEXT_MANIFEST), folder.path(MANIFEST))
    folder.sync()


def parse_settings(content: Any) -> Settings:
    try:
        return Settings(
            str(content["segmenter"]),
            tuple(map(str, content["user_words"])),
            tuple(map(str, content["stop_words"])),
        )
    except (TypeError, KeyError):
        raise DamageError("the analyzer's settings cannot be read") from None
