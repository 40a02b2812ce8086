"""Verifies a collection, and rebuilds a damaged one from what is left of its documents."""

import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from searchnb.collection.building import document_keys
from searchnb.collection.collection import Collection, lay_out, reporting
from searchnb.collection.snapshot import IndexCounts, Snapshot, removed_counts
from searchnb.counts.statistics import PRESENCE, STATISTICS, document_features
from searchnb.counts.table import Run, tally
from searchnb.documents import Document
from searchnb.errors import BusyError, DamageError
from searchnb.store.files import Folder
from searchnb.store.manifest import (
    CLASSES,
    COUNTS,
    MANIFEST,
    REMOVED,
    SETTINGS,
    ClassEntry,
    Manifest,
    RunEntry,
    SegmentEntry,
    parse_manifest,
    parse_settings,
    seal,
    unseal,
)
from searchnb.store.whoosh.segments import salvage, toc_segments
from searchnb.text.analyzer import Settings
from searchnb.text.features import KINDS, WORD

_KEPT = "damaged"  # where a repair keeps a segment from which documents were lost


@dataclass
class CheckReport:
    """True if the collection is sound now, and nothing was lost on the way."""

    documents: int = 0
    problems: list[str] = field(default_factory=list)
    repaired: bool = False
    lost: list[str] = field(default_factory=list)  # what a repair could not bring back

    def __bool__(self) -> bool:
        return not self.lost and (self.repaired or not self.problems)

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except DamageError as error:
            self.problems.append(error.problem)


def check(collection: Collection, repair: bool, compact: bool) -> CheckReport:
    report = CheckReport()
    collection.close()  # nothing that was read earlier is trusted
    with reporting("check", collection.folder.root):
        with report.noting(), collection.reading() as snapshot:
            _verify_files(snapshot, report)
            if not report.problems and not snapshot.outdated:
                _verify_counts(snapshot, report)
            report.documents = int(snapshot.sizes.sum())
        if repair if report.problems else compact:
            with collection.locked():
                if report.problems:
                    _repair(collection, report)
                else:
                    collection.rebuild(collection.current())
                if not collection.sweep(collection.current().manifest, None, collection.timeout):
                    raise BusyError("readers still use the old files, so they remain; try again")
    return report


def _verify_files(snapshot: Snapshot, report: CheckReport) -> None:
    for name, runs in snapshot.manifest.tables.items():
        for run in runs:
            with report.noting():
                snapshot.run(name, run)
    for entry in snapshot.manifest.classes:
        with report.noting():
            snapshot.folder.read(entry.toc, entry.checksum)
        with report.noting():
            about = {"label": entry.label, "settings": asdict(snapshot.settings)}
            snapshot.folder.read(entry.label_file, zlib.crc32(seal(about)))
        for segment in entry.segments:
            with report.noting():
                snapshot.indexes.segment(entry, segment)


def _same(a: Run, b: Run) -> bool:
    return np.array_equal(a.keys, b.keys) and np.array_equal(a.values, b.values)


def _verify_counts(snapshot: Snapshot, report: CheckReport) -> None:
    for name in sorted(set(snapshot.manifest.tables) - {REMOVED}):
        counted = snapshot.recount(STATISTICS[name]).merged()
        if not _same(snapshot.stored(name).merged(KINDS), counted):
            report.problems.append(f"the {name} table differs from the stored texts")
        if name == PRESENCE.name:
            totals = snapshot.sum_by_class(counted, snapshot.sizes)
            if not np.array_equal(totals, snapshot.totals):
                report.problems.append("the class totals differ from the stored texts")
    table = snapshot.stored(PRESENCE.name)
    words = table.merged(WORD + 1)
    if not _same(Run(words.keys, words.values[:, :1]), IndexCounts(snapshot).table().merged()):
        report.problems.append("the table's word counts differ from the Whoosh indexes")
    for entry in snapshot.manifest.classes:
        keys = document_keys(snapshot.indexes.documents([entry]))
        features = tally(document_features(keys), np.ones((len(keys), 1), np.int32)).keys
        if not np.isin(features | entry.slot, table.select(features).keys).all():
            report.problems.append(f"the table does not list every document of {entry.label}")


def _sealed(folder: Folder, name: str) -> Any:
    with suppress(DamageError):
        return unseal(folder.read(name, None), name)
    return None


def _numbered(folder: Folder, parent: str, pattern: str) -> list[int]:
    matches = (re.fullmatch(pattern, os.path.basename(name)) for name in folder.list(parent))
    return sorted(int(match[1]) for match in matches if match)


def _recover_settings(folder: Folder, report: CheckReport) -> Settings:
    if content := _sealed(folder, SETTINGS):
        return parse_settings(content)
    for number in _numbered(folder, CLASSES, r"(\d+)"):
        if about := _sealed(folder, f"{CLASSES}/{number}/label.json"):
            return parse_settings(about["settings"])
    report.lost.append("the segmenter, user words and stop words; the defaults now hold")
    return Settings()


def _recover_class(folder: Folder, number: int, report: CheckReport) -> ClassEntry:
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
        report.lost.append(f"the label of {entry.folder}, which is now {entry.label}")
    return entry._replace(segments=tuple(segments))


def _recover_manifest(folder: Folder, report: CheckReport) -> Manifest:
    with suppress(DamageError):
        return parse_manifest(folder.read(MANIFEST, None))
    classes = tuple(_recover_class(folder, n, report) for n in _numbered(folder, CLASSES, r"(\d+)"))
    removed = []
    for number in _numbered(folder, COUNTS, rf"(\d+)\.{REMOVED}"):
        data = folder.read(f"{COUNTS}/{number}.{REMOVED}", None)
        removed.append(RunEntry(number, zlib.crc32(data), len(data) // 12, 4))
    numbers = [*_numbered(folder, COUNTS, r"(\d+)\.\w+"), *(entry.number for entry in classes)]
    report.problems.append("the default method was lost with the manifest, and is `weighted` again")
    tables = {PRESENCE.name: (), REMOVED: tuple(removed)}
    return Manifest(0, 0, {"name": "weighted"}, None, tables, classes, max(numbers, default=0))


def _repair(collection: Collection, report: CheckReport) -> None:
    folder = collection.folder
    manifest, settings = _recover_manifest(folder, report), _recover_settings(folder, report)
    found = Snapshot(folder, settings, manifest, None)
    removed = []
    for run in manifest.tables[REMOVED]:
        try:
            found.run(REMOVED, run)
            removed.append(run)
        except DamageError:
            report.lost.append("the record of some removals, so `index` may add those texts again")
    tables = {**manifest.tables, REMOVED: tuple(removed)}
    manifest = manifest._replace(settings_checksum=lay_out(folder, settings), tables=tables)
    base = Snapshot(folder, settings, manifest, None)
    with collection.rewriting(base) as transaction:
        transaction.add(
            document
            for entry in manifest.classes
            for segment in entry.segments
            for document in _survivors(base, entry, segment, report.lost.append)
        )
    report.repaired, report.documents = True, int(collection.current().sizes.sum())


def _survivors(
    base: Snapshot, entry: ClassEntry, segment: SegmentEntry, lose: Callable[[str], None]
) -> list[Document]:
    with suppress(DamageError):
        return base.indexes.read(entry, segment)
    data = b""
    with suppress(DamageError):
        data = base.folder.read(f"{entry.folder}/{segment.name}", None)
    documents = salvage(data, entry.label)
    if documents and len(documents) == segment.documents:
        deleted = set(segment.deleted)
        return [document for number, document in enumerate(documents) if number not in deleted]
    # With gaps, the numbers of deleted documents mean nothing, but their hashes still do.
    table = base.stored(REMOVED)
    gone = removed_counts(table, np.array([document.content for document in documents], np.int64))
    documents = [document for document, mark in zip(documents, gone, strict=True) if mark <= 0]
    missing = segment.documents - len(segment.deleted) - len(documents)
    if missing > 0 or not segment.documents:  # no record says how many there were
        lose(
            f"{missing if segment.documents else 'perhaps some'} of the documents of {entry.label}"
        )
        if data:
            base.folder.make_folder(_KEPT)
            base.folder.write(f"{_KEPT}/{segment.name}", [data])
    return documents
