"""The rules of a write: what counts as a repeat, a replacement or a correction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from searchnb.collection.building import hash_texts
from searchnb.collection.draft import SEGMENT_BULK, Draft
from searchnb.collection.snapshot import Snapshot, removed_counts
from searchnb.counts.statistics import PRESENCE, Statistic
from searchnb.counts.table import tally
from searchnb.documents import Document, batches, bulk, handle_key, id_key
from searchnb.store.indexes import Found
from searchnb.store.manifest import REMOVED, Manifest

_MOST_PENDING = 10 * SEGMENT_BULK


@dataclass
class Summary:
    """What became of the documents that were offered."""

    added: int = 0
    replaced: int = 0  # took the place of another document with their id
    repeated: int = 0  # were in the collection already
    skipped: int = 0  # were removed or relabelled earlier, and stay so
    blank: int = 0  # had no text
    new_classes: list[str] = field(default_factory=list)


class Transaction:
    """Removals and relabellings see the committed documents, so they go before any `add`."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.base = draft, draft.base
        self.summary = Summary()
        self.method, self.fit = self.base.manifest.method, self.base.manifest.fit
        self.changes = 0
        self.forced = False  # commit even if no document changed
        self._added: dict[int, tuple[str, int]] = {}  # key: label and content
        self._pending: dict[str, dict[int, Document]] = defaultdict(dict)
        self._pending_bulk: dict[str, int] = defaultdict(int)
        self._marks: dict[int, int] = {}  # content: 1 if it is to stand as removed, else 0

    def _find_keys(self, keys: Sequence[int], labels: Iterable[str] | None = None) -> list[Found]:
        hashes = np.array(keys, np.int64)
        return [
            found
            for label in (self.base.holders(hashes) if labels is None else labels)
            for found in self.base.indexes.find(self.draft.classes[label], "keys", hashes)
        ]

    def find_ids(self, ids: Sequence[str]) -> dict[str, Found]:
        """By the id that a document was given, or else by its handle."""
        options = {id: [id_key(id), handle_key(id) or 0] for id in ids}
        found = {
            f.document.key: f for f in self._find_keys([k for o in options.values() for k in o])
        }
        return {
            id: found[key] for id, keys in options.items() for key in keys[::-1] if key in found
        }

    def find_texts(self, label: str, texts: Sequence[str]) -> list[Found]:
        if label not in self.draft.classes:
            return []
        wanted, text_hashes = (
            {text.strip() for text in texts},
            hash_texts(self.base.analyzer, texts),
        )
        alike = self.base.indexes.find(self.draft.classes[label], "text_hashes", text_hashes)
        return [found for found in alike if found.document.text.strip() in wanted]

    def find_class(self, label: str) -> list[Found]:
        if label not in self.draft.classes:
            return []
        return list(self.base.indexes.find(self.draft.classes[label], "keys", None))

    def _delete(self, found: Iterable[Found]) -> None:
        by_label = defaultdict(list)
        for item in found:
            by_label[item.document.label].append(item)
            self.changes += 1
        for label, items in by_label.items():
            self.draft.delete(label, items)

    def remove(self, found: Iterable[Found]) -> None:
        distinct = list(dict.fromkeys(found))
        self._delete(distinct)
        self._marks.update((item.document.content, 1) for item in distinct)

    def adopt_removals(self, other: Snapshot) -> None:
        run = other.stored(REMOVED).merged()
        self._marks.update(dict.fromkeys(run.keys[run.values[:, 0] > 0].tolist(), 1))
        self.forced |= bool(self._marks)

    def relabel(self, moves: Iterable[tuple[Found, str]]) -> None:
        moved = {found: label for found, label in moves if found.document.label != label}
        self.remove(moved)
        self.add(found.document._replace(label=label) for found, label in moved.items())

    def add(self, documents: Iterable[Document], *, skip_removed: bool = False) -> None:
        for batch in batches(documents, bulk, SEGMENT_BULK):
            contents = [document.content for document in batch]
            keys = [c if d.id is None else d.key for d, c in zip(batch, contents, strict=True)]
            removed = removed_counts(self.base.stored(REMOVED), np.array(contents, np.int64))
            committed = {f.document.key: f for f in self._find_keys(keys)}
            replaced = []
            for document, key, content, gone in zip(
                batch, keys, contents, removed.tolist(), strict=True
            ):
                earlier = None if key in self._added else committed.get(key)
                present = earlier.document.content if earlier else self._added.get(key, ("", 0))[1]
                if not document.text.strip():
                    self.summary.blank += 1
                elif present == content:
                    self.summary.repeated += 1
                elif skip_removed and gone > 0:
                    self.summary.skipped += 1
                else:
                    if earlier:
                        replaced.append(earlier)
                    if gone or content in self._marks:
                        self._marks[content] = 0
                    self._put(document, key, content, replacing=bool(earlier))
            self._delete(replaced)
            self._flush_large()

    def _put(self, document: Document, key: int, content: int, replacing: bool) -> None:
        if key in self._added:
            replacing, label = True, self._added[key][0]
            if self._pending[label].pop(key, None) is None:
                self.draft.builder.wait()
                self._delete(self._find_keys([key], [label]))
        self.draft.open_class(document.label)
        self._added[key] = document.label, content
        self._pending[document.label][key] = document
        self._pending_bulk[document.label] += bulk(document)
        self.changes += 1
        self.summary.replaced += replacing
        self.summary.added += not replacing

    def _flush_large(self) -> None:
        """Write the fullest classes' documents, so that memory does not follow the input."""
        total = sum(self._pending_bulk.values())
        for label, size in sorted(self._pending_bulk.items(), key=lambda item: -item[1]):
            if size < SEGMENT_BULK and total < _MOST_PENDING:
                break
            total -= self._pending_bulk.pop(label)
            self.draft.write_segments(label, [], self._pending.pop(label).values())

    def set_method(self, method: dict[str, Any], statistic: Statistic) -> None:
        """Make a method the default, and store just the statistics that it needs."""
        self.method, self.fit, self.forced = method, None, True
        for name in set(self.draft.tables) - {REMOVED, PRESENCE.name, statistic.name}:
            del self.draft.tables[name]
        if statistic.name not in self.draft.tables:
            self.draft.tables[statistic.name] = []
            self.draft.new_runs[statistic.name] = list(self.base.table(statistic).runs)

    def finish(self) -> Manifest | None:
        """Write the new state's files and return its manifest; None if there is nothing to do."""
        if not (self.changes or self.forced):
            return None
        self.draft.builder.wait()
        for label in sorted(self.draft.touched):
            self.draft.settle(label, list(self._pending.pop(label, {}).values()))
        if self._marks:
            contents = np.array(list(self._marks), np.int64)
            table = self.base.stored(REMOVED)
            change = np.array(list(self._marks.values())) - removed_counts(table, contents)
            self.draft.new_runs[REMOVED].append(tally(contents, change[:, None]))
        manifest = self.draft.finish()
        self.summary.new_classes = sorted(set(self.draft.classes) - set(self.base.classes))
        changes = manifest.changes + self.changes
        return manifest._replace(method=self.method, fit=self.fit, changes=changes)
