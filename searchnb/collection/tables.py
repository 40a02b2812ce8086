"""Which derived tables a collection stores, and which attachments it needs, given its settings."""

from searchnb.counts.derived import DerivedTable
from searchnb.counts.statistics import CORRECTIONS, OVERLAP, PRESENCE, STATISTICS
from searchnb.store.configuration import Configuration


def stored_tables(configuration: Configuration) -> dict[str, DerivedTable]:
    tables: list[DerivedTable] = [PRESENCE, CORRECTIONS]
    tables.append(STATISTICS.get(configuration.method.statistic, PRESENCE))
    if configuration.multi_label:
        tables.append(OVERLAP)
    return {table.name: table for table in tables}


def needed_attachments(configuration: Configuration) -> set[str]:
    """The others stay for the sake of `undo`, until the collection is compacted."""
    return set()
