"""Rebuilds a damaged collection from what is left of its documents, journal and settings."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from searchnb.collection.collection import Collection
from searchnb.collection.creating import lay_out
from searchnb.collection.migration import REMOVALS, Format1Snapshot, parse_format_1
from searchnb.collection.pooling import repair_pool
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import Document
from searchnb.errors import DamageError
from searchnb.store.configuration import Configuration, parse_settings
from searchnb.store.files import Folder
from searchnb.store.indexes import Indexes
from searchnb.store.journal import LIVE, Volume
from searchnb.store.manifest import (
    CLASSES,
    COUNTS,
    FOLDERS,
    FORMAT_1_SETTINGS,
    JOURNAL,
    MANIFEST,
    SETTINGS,
    AttachmentEntry,
    ClassEntry,
    Manifest,
    RunEntry,
    SegmentEntry,
    SettingsEntry,
    VolumeEntry,
    parse_manifest,
    unseal,
)
from searchnb.store.pool import rows_named
from searchnb.store.whoosh.segments import salvage, toc_segments

DAMAGED = "damaged"  # where a repair keeps a segment from which documents were lost

Lose = Callable[[str], None]


def _sealed(folder: Folder, name: str) -> Any:
    with suppress(DamageError):
        return unseal(folder.read(name, None), name)[1]
    return None


def _matching(folder: Folder, parent: str, pattern: str) -> list[re.Match[str]]:
    """Names that start with a number, in its order."""
    matches = (re.fullmatch(pattern, os.path.basename(name)) for name in folder.list(parent))
    return sorted(filter(None, matches), key=lambda match: int(match[1]))


def _numbered(folder: Folder, parent: str, pattern: str) -> list[int]:
    return [int(match[1]) for match in _matching(folder, parent, pattern)]


def _recover_class(folder: Folder, number: int, lose: Lose) -> ClassEntry:
    """A class as its own folder describes it."""
    entry = ClassEntry(f"recovered-{number}", number, 0, 0, 0, (), ())
    files = _numbered(folder, entry.folder, r"MAIN_(\d+)\.seg")
    segments = [SegmentEntry(file, 0, 0, 0, 0) for file in files]
    for generation in _numbered(folder, entry.folder, r"_MAIN_(\d+)\.toc"):
        with suppress(DamageError):
            name = entry._replace(generation=generation).toc
            segments = toc_segments(folder.read(name, None), name)
    if about := _sealed(folder, entry.label_file):
        entry = entry._replace(label=str(about["label"]))
    elif segments:
        lose(f"the label of {entry.folder}, which is now {entry.label}")
    return entry._replace(segments=tuple(segments))


def _recover_journal(folder: Folder) -> tuple[list[VolumeEntry], int]:
    """The newest volumes that do not overlap, and the number of their last commit."""
    entries: list[VolumeEntry] = []
    first = last = 0
    for number in reversed(_numbered(folder, JOURNAL, r"(\d+)\.volume")):
        with suppress(DamageError):
            data = folder.read(name := VolumeEntry(number, 0, 0).file, None)
            volume = Volume.parse(data, name)
            if not entries or volume.end <= first:
                entries.insert(0, VolumeEntry(number, zlib.crc32(data), len(data)))
                first, last = volume.first, last or volume.end - 1
    return entries, last


def _recover_manifest(folder: Folder, lose: Lose) -> tuple[Manifest, list[RunEntry]]:
    """The manifest, or else what the files say; and any record of removals of format 1."""
    with suppress(DamageError):
        format, content = unseal(folder.read(MANIFEST, None), MANIFEST)
        manifest, runs = parse_format_1(content) if format == 1 else (parse_manifest(content), ())
        return manifest, list(runs)
    removals, attachments = [], {}
    for number in _numbered(folder, COUNTS, rf"(\d+)\.{REMOVALS.name}"):
        data = folder.read(f"{COUNTS}/{number}.{REMOVALS.name}", None)
        removals.append(RunEntry(number, zlib.crc32(data), len(data) // 12, 4))
    for match in _matching(folder, SETTINGS, r"(\d+)\.([a-z0-9_]{1,80})\.data"):
        data = folder.read(f"{SETTINGS}/{match[0]}", None, view=True)
        attachments[match[2]] = AttachmentEntry(int(match[1]), zlib.crc32(data))
    journal, commit = _recover_journal(folder)
    settings = SettingsEntry(max(_numbered(folder, SETTINGS, r"(\d+)\.json"), default=0), 0)
    if not settings.number:
        lose("the choice of default method, which is `weighted` again")
    return Manifest(
        settings,
        {},
        (),
        {},
        attachments,
        classes=tuple(
            _recover_class(folder, n, lose) for n in _numbered(folder, CLASSES, r"(\d+)")
        ),
        journal=tuple(journal),
        serial=max((n for f in FOLDERS for n in _numbered(folder, f, r"(\d+).*")), default=0),
        commit=commit,
    ), removals


def _recover_configuration(folder: Folder, manifest: Manifest, lose: Lose) -> Configuration:
    """Each class keeps a copy of the analyzer's settings, and the manifest of the others."""
    content = _sealed(folder, manifest.settings.file) or _sealed(folder, FORMAT_1_SETTINGS)
    for entry in manifest.classes:
        content = content or (_sealed(folder, entry.label_file) or {}).get("settings")
    if not content:
        lose("the segmenter, user words and stop words; the defaults now hold")
    text = parse_settings(content) if content else Configuration().text
    with suppress(DamageError):
        return Configuration.of(text, manifest.options or content or {})
    return Configuration.of(text, content or {})


def _intact(folder: Folder, name: str, checksum: int) -> bool:
    with suppress(DamageError):
        folder.read(name, checksum, view=True)
        return True
    return False


def _recover(folder: Folder, lose: Lose) -> tuple[Snapshot, bool]:
    """A state whose journal can be read, and whether that journal has all its commits."""
    manifest, removals = _recover_manifest(folder, lose)
    configuration = _recover_configuration(folder, manifest, lose)
    journal = tuple(e for e in manifest.journal if _intact(folder, e.file, e.checksum))
    runs = [run for run in removals if _intact(folder, run.file(REMOVALS.name), run.checksum)]
    if (len(journal), len(runs)) != (len(manifest.journal), len(removals)):
        lose("part of the history, so `index` may add texts again that were removed then")
    attachments = {
        name: entry
        for name, entry in manifest.attachments.items()
        if rows_named(name) or _intact(folder, entry.file(name), entry.checksum)
    }
    embeddings = []
    for model in configuration.models():
        if model.attachment and model.attachment not in attachments:
            lose(f"the word vectors of {model.model}; name them again with `searchnb configure`")
        else:
            embeddings.append(model.as_dict())
    configuration = configuration._replace(embeddings=tuple(embeddings))
    manifest = manifest._replace(journal=journal, attachments=attachments)
    if not manifest.settings.number:
        return Format1Snapshot(folder, configuration, manifest, runs), False
    base = Snapshot(folder, configuration, manifest)
    return base, sum(v.end - v.first for v in base.stored_volumes) == manifest.commit > 0


def _set_aside(folder: Folder, name: str, data: bytes) -> None:
    if data:
        folder.make_folder(DAMAGED)
        folder.write(f"{DAMAGED}/{os.path.basename(name)}", [data])


def _salvaged(base: Snapshot, entry: ClassEntry, part: SegmentEntry, lose: Lose) -> list[Document]:
    """The intact documents of a damaged segment, less those that it shows to be deleted."""
    data = b""
    with suppress(DamageError):
        data = base.folder.read(f"{entry.folder}/{part.name}", None)
    documents = salvage(data, entry.label)
    missing = part.documents - len(documents)
    deleted: set[int] = set()
    if not missing:
        deleted = {documents[number].key for number in part.deleted if number < len(documents)}
    elif data and part.documents:
        with suppress(DamageError, IndexError):  # its column of keys may have been spared
            unchecked = part._replace(checksum=zlib.crc32(data))
            keys = Indexes(base.folder, base.settings).segment(entry, unchecked).keys
            deleted = set(keys[list(part.deleted)].tolist())
            missing -= len(deleted - {document.key for document in documents})
    if missing > 0 or not part.documents:  # no record says how many there were
        lose(f"{missing if part.documents else 'perhaps some'} of the documents of {entry.label}")
        _set_aside(base.folder, part.name, data)
    return [document for document in documents if document.key not in deleted]


def _survivors(base: Snapshot, whole_journal: bool, lose: Lose) -> Iterator[Document]:
    """Each live document once. A whole journal says which those are."""
    states = base.journal.states()
    gone = states["content"][states["state"] != LIVE]
    seen: set[int] = set()
    for entry in base.manifest.classes:
        for part in entry.segments:
            try:
                documents, doubtful = base.indexes.read(entry, part), False
            except DamageError:
                documents, doubtful = _salvaged(base, entry, part, lose), True
            removed = np.zeros(len(documents), bool)
            if doubtful and (whole_journal or base.format == 1):
                removed = np.isin(np.array([d.content for d in documents], np.int64), gone)
            for document, is_removed in zip(documents, removed, strict=True):
                if not is_removed and document.key not in seen:
                    seen.add(document.key)
                    yield document


def repair_collection(collection: Collection) -> list[str]:
    """Returns what was lost. The caller holds the lock."""
    lost: list[str] = []
    unreadable: list[str] = []
    lay_out(collection.folder)
    base, whole_journal = _recover(collection.folder, lost.append)
    with collection.transaction(base, "repair") as transaction:
        transaction.rewrite(_survivors(base, whole_journal, unreadable.append))
        transaction.reconcile(_survivors(base, whole_journal, lambda _: None))
        for rows, name, data in repair_pool(transaction):
            lost.append(f"{rows:,} of the rows of the pool")
            _set_aside(base.folder, name, data)
        if base.format == 1:
            transaction.adopt_removals(base.journal)
    # What could not be read may have been deleted anyway, or stand in another class's index too.
    return lost if whole_journal and not transaction.removed else lost + unreadable
