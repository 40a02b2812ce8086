"""Finds documents by a query."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from searchnb.collection.history import origins, time_text
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE
from searchnb.errors import InputError
from searchnb.runtime.arrays import unique
from searchnb.runtime.notebooks import Shown
from searchnb.store.manifest import ClassEntry
from searchnb.store.whoosh import querying
from searchnb.text.analyzer import word_keys

_MANY_CLASSES = 100


class Hit(NamedTuple):
    """A document that matches. `label` has the form of `Document.label`."""

    id: str  # the document's own, or else its handle; `remove` and `relabel` take either
    label: Any
    text: str
    score: float
    highlights: list[tuple[int, int]]  # the start and end of each matching word in `text`
    source: str | None = None  # the file that it came from, or the caller's note
    time: datetime | None = None  # when it came

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "time": time_text(self.time)}


def as_hits(snapshot: Snapshot, matches: Sequence[querying.Match]) -> list[Hit]:
    found = origins(snapshot, [match.document for match in matches])
    return [
        Hit(
            document.id or document.handle,
            document.label,
            document.text,
            score,
            [(a, b) for word, a, b in snapshot.analyzer.locate(document.text) if word in words],
            *origin,
        )
        for (document, score, words), origin in zip(matches, found, strict=True)
    ]


def _may_match(snapshot: Snapshot, parsed: Any) -> set[str]:
    """The labels of the classes. Among many, the counts tell quicker than their indexes would."""
    words = querying.needed_words(parsed)
    if words is None or len(snapshot.labels) < _MANY_CLASSES:
        return set(snapshot.labels)
    cells = snapshot.cells(snapshot.table(PRESENCE).select(unique(word_keys(words))))
    return {snapshot.labels[c] for c in unique(cells.classes).tolist()}


def run_query(
    snapshot: Snapshot, classes: Iterable[ClassEntry], parsed: Any, limit: int
) -> list[Hit]:
    hopeful = _may_match(snapshot, parsed)
    parts = [(entry, part) for entry in classes for part in entry.segments]
    segments = [
        (snapshot.segment(c, part), part.deleted) for c, part in parts if c.label in hopeful
    ]
    passed_over = [part for entry, part in parts if entry.label not in hopeful]
    return as_hits(snapshot, querying.run(segments, passed_over, parsed, limit))


def search(snapshot: Snapshot, text: str, labels: Iterable[str] | None, limit: int) -> list[Hit]:
    if not isinstance(labels, Iterable | None):
        raise InputError(f"labels must be a list, not {labels!r:.40}")
    chosen = [labels] if isinstance(labels, str) else list(map(str, labels or snapshot.labels))
    if unknown := [label for label in chosen if label not in snapshot.classes]:
        raise InputError(f"no class {unknown[0]!r} in the collection")
    if not hasattr(limit, "__index__") or limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit!r:.40}")
    classes = [snapshot.classes[label] for label in dict.fromkeys(chosen)]
    hits = run_query(snapshot, classes, querying.parse(snapshot.settings, text), limit)
    return Shown(hits, ["id", "label", "score", "text"])
