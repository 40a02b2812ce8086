"""Which derived tables a collection stores, and which attachments it needs, given its settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from searchnb.counts.derived import DerivedTable
from searchnb.counts.statistics import CORRECTIONS, OVERLAP, PRESENCE, STATISTICS
from searchnb.store.configuration import Configuration

if TYPE_CHECKING:
    from searchnb.vectors.embedder import Embedder

# The attachments with the fitted numbers that are too many for the manifest.
FITTED_DATA = SPACES, ADJUSTMENTS = "fit", "adjustments"


def stored_tables(
    configuration: Configuration, embedders: Iterable[Embedder]
) -> dict[str, DerivedTable]:
    tables: list[DerivedTable] = [PRESENCE, CORRECTIONS]
    tables.append(STATISTICS.get(configuration.method.statistic, PRESENCE))
    if configuration.multi_label:
        tables.append(OVERLAP)
    tables += [table for embedder in embedders for table in embedder.tables]
    return {table.name: table for table in tables}


def needed_attachments(configuration: Configuration) -> set[str]:
    """The others stay for the sake of `undo`, until the collection is compacted."""
    return {model.attachment for model in configuration.models() if model.attachment}
