"""Format 1, read in place. Its indexes and counts are those of format 2, and it has no journal.

The first write commits the same state in format 2: see `Collection.writing`.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from searchnb.collection.snapshot import Snapshot
from searchnb.counts.derived import Batch
from searchnb.counts.statistics import FREQUENCY, PRESENCE
from searchnb.counts.table import CountTable, Run
from searchnb.errors import DamageError
from searchnb.store.configuration import Configuration
from searchnb.store.files import Folder
from searchnb.store.journal import NO_FILE, REMOVED, Event, Journal, Volume
from searchnb.store.manifest import MANIFEST, Manifest, RunEntry, parse_manifest

_COUNTING = 1_139_096_279  # the second part of the fingerprint, which format 1 did not store


class _Removals(NamedTuple):
    """Format 1's record of corrections: a count for the content hash of each removed document."""

    name: str = "removed"
    columns: int = 1

    def build(self, batch: Batch) -> Run:
        raise TypeError("removals are not derived from documents")


REMOVALS = _Removals()


def parse_format_1(content: Any) -> tuple[Manifest, tuple[RunEntry, ...]]:
    """The manifest in today's form, and the files of the record of removals."""
    try:
        statistic = FREQUENCY if FREQUENCY.name in content["tables"] else PRESENCE
        manifest = parse_manifest(
            {
                **{
                    name: content[name]
                    for name in ("fit", "tables", "classes", "serial", "changes")
                },
                "settings": (0, content["settings_checksum"]),
                "options": {"method": (content["method"], statistic.name)},
                "fingerprint": (content["fingerprint"], _COUNTING),
                "attachments": {},
            }
        )
        removals = manifest.tables.pop(REMOVALS.name)
    except TypeError, KeyError:
        raise DamageError(f"{MANIFEST} cannot be read") from None
    return manifest, removals


class Format1Snapshot(Snapshot):
    format = 1

    def __init__(
        self,
        folder: Folder,
        configuration: Configuration,
        manifest: Manifest,
        removals: Sequence[RunEntry],
    ) -> None:
        super().__init__(folder, configuration, manifest)
        self.removals = removals

    def files(self) -> Iterator[tuple[str, int | None]]:
        yield from super().files()
        yield from ((run.file(REMOVALS.name), run.checksum) for run in self.removals)

    @cached_property
    def journal(self) -> Journal:
        """No commits, and an event for each removal."""
        run = CountTable([self.run(REMOVALS, entry) for entry in self.removals], 1).merged()
        contents = run.keys[run.values[:, 0] > 0].tolist()
        return Journal([Volume.of(1, (Event(c, c, 0, 0, 0, NO_FILE, REMOVED) for c in contents))])
