"""Verifies a collection: its files, and that its tables and journal agree with its documents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from searchnb.collection.collection import Collection, reporting
from searchnb.collection.frequencies import IndexCounts
from searchnb.collection.pooling import compact_pool, verify_pool
from searchnb.collection.repairing import DAMAGED, repair_collection
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE
from searchnb.counts.table import Run
from searchnb.errors import BusyError, DamageError
from searchnb.store.journal import LIVE
from searchnb.store.manifest import FORMAT, unseal
from searchnb.text.features import WORD


@dataclass
class CheckReport:
    """True if the collection is sound now, and nothing was lost on the way."""

    documents: int = 0
    problems: list[str] = field(default_factory=list)
    repaired: bool = False
    lost: list[str] = field(default_factory=list)  # what a repair could not bring back

    def __bool__(self) -> bool:
        return not self.lost and (self.repaired or not self.problems)

    def as_dict(self) -> dict[str, Any]:
        return {"ok": bool(self), **asdict(self)}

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
            if not report.problems:
                _verify_documents(snapshot, report)
            if not report.problems and not snapshot.needs_recount:
                _verify_counts(snapshot, report)
            report.documents = snapshot.document_count
        if repair if report.problems else compact:
            with collection.locked():
                if report.problems:
                    report.lost, report.repaired = repair_collection(collection), True
                else:
                    with collection.transaction(collection.upgraded(), "compact") as transaction:
                        transaction.compact()
                        compact_pool(transaction)
                    collection.folder.delete(DAMAGED)
                manifest = collection.current().manifest
                report.documents = manifest.documents
                if not collection.sweep(manifest, None, collection.timeout):
                    raise BusyError("readers still use the old files, so they remain; try again")
    return report


def _verify_files(snapshot: Snapshot, report: CheckReport) -> None:
    for name, checksum in snapshot.files():
        with report.noting():
            data = snapshot.folder.read(name, checksum, view=True)
            if checksum is None:
                unseal(bytes(data), name)


def _verify_documents(snapshot: Snapshot, report: CheckReport) -> None:
    contents = np.sort(np.fromiter((d.content for d in snapshot.documents()), np.int64))
    if len(contents) != snapshot.document_count:
        report.problems.append("the manifest's number of documents differs from the indexes")
    states = snapshot.journal.states()
    live = states["content"][states["state"] == LIVE]
    if snapshot.format == FORMAT and not np.array_equal(contents, live):
        report.problems.append("the journal's documents differ from those in the indexes")
    if not verify_pool(snapshot):
        report.problems.append("the pool's rows differ from their entries")


def _same(a: Run, b: Run) -> bool:
    return np.array_equal(a.keys, b.keys) and np.array_equal(a.values, b.values)


def _verify_counts(snapshot: Snapshot, report: CheckReport) -> None:
    for name, table in snapshot.tables.items():
        if name not in snapshot.manifest.tables:
            continue
        counted = snapshot.recount(table).merged()
        if not _same(snapshot.stored(table).merged(), counted):
            report.problems.append(f"the {name} table differs from the stored texts")
        if table is PRESENCE:
            totals = snapshot.sum_by_class(counted, snapshot.sizes)
            if not np.array_equal(totals, snapshot.totals):
                report.problems.append("the class totals differ from the stored texts")
    words = snapshot.stored(PRESENCE).merged(WORD + 1)
    if not _same(Run(words.keys, words.values[:, :1]), IndexCounts(snapshot).table().merged()):
        report.problems.append("the table's word counts differ from the Whoosh indexes")
