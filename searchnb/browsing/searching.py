"""Finds documents by a query."""

from collections.abc import Iterable

from searchnb.collection.snapshot import Snapshot
from searchnb.errors import InputError
from searchnb.store.whoosh import querying
from searchnb.store.whoosh.querying import Hit


def search(snapshot: Snapshot, text: str, labels: Iterable[str] | None, limit: int) -> list[Hit]:
    chosen = [labels] if isinstance(labels, str) else list(labels or snapshot.labels)
    if unknown := [label for label in chosen if label not in snapshot.classes]:
        raise InputError(f"no class {unknown[0]!r} in the collection")
    if limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    classes = [snapshot.classes[label] for label in dict.fromkeys(chosen)]
    parsed = querying.parse(snapshot.settings, text)
    return querying.run(snapshot.indexes, snapshot.settings, classes, parsed, limit)
