"""What a method sees of a collection: its counts, and its documents in an order of their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from searchnb.counts.cells import Cells
from searchnb.counts.statistics import PRESENCE, Statistic, kind_totals
from searchnb.counts.table import CountTable, Run
from searchnb.documents import Document, batches, bulk
from searchnb.runtime.arrays import Array, group_starts, owners, ranges
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import CLASS_MASK, DOCUMENT

T = TypeVar("T")


class Roster(NamedTuple):
    """One row for each document, ordered by the hash of its normalised text and then by class.

    That order does not depend on how the collection was built.
    """

    text_hashes: Array
    classes: Array
    segments: Array
    numbers: Array

    def take(self, chosen: Array | slice) -> "Roster":
        return Roster(*(column[chosen] for column in self))

    def distinct(self) -> "Roster":
        """One document for each text and class."""
        keep = np.ones(len(self.text_hashes), bool)
        keep[1:] = (np.diff(self.text_hashes) != 0) | (np.diff(self.classes) != 0)
        return self.take(keep)

    def copies(self, text_hashes: Array, width: int) -> Array:
        """How many documents of each class have each of these texts."""
        first, end = (
            self.text_hashes.searchsorted(text_hashes),
            self.text_hashes.searchsorted(text_hashes, "right"),
        )
        cells = (
            np.repeat(np.arange(len(text_hashes)) * width, end - first)
            + self.classes[ranges(first, end)]
        )
        return np.bincount(cells, minlength=len(text_hashes) * width).reshape(-1, width)

    def folds(self, count: int) -> Array:
        """A fold for each document. Classes are spread evenly, and equal texts stay together."""
        starts = group_starts(self.text_hashes)
        order = np.argsort(self.classes[starts[:-1]], kind="stable")
        folds = np.empty(len(order), np.int64)
        folds[order] = np.arange(len(order)) % count
        return folds[owners(starts)]


class Memo:
    """Remembers values derived from something that does not change."""

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]  # type: ignore[no-any-return]


class Corpus(Memo, ABC):
    """Classes go by their position among the sorted labels."""

    labels: list[str]
    slots: Array
    analyzer: Analyzer

    @property
    @abstractmethod
    def totals(self) -> Array:
        """Sums of the presence table: (classes, kinds + 1, 2)."""

    @property
    @abstractmethod
    def roster(self) -> Roster: ...

    @abstractmethod
    def table(self, statistic: Statistic) -> CountTable: ...

    @abstractmethod
    def fetch(self, rows: Roster) -> list[Document]: ...

    def corrected(self) -> list[Document]:
        """The live documents that were relabelled, the oldest correction first."""
        return []

    @property
    def sizes(self) -> Array:
        return self.totals[:, DOCUMENT, 0]

    @cached_property
    def _positions(self) -> Array:
        positions = np.full(CLASS_MASK + 1, -1, np.int32)
        positions[self.slots] = np.arange(len(self.slots))
        return positions

    def cells(self, run: Run) -> Cells:
        return Cells.of(run, self._positions)

    def sample(self, documents: int, characters: int) -> tuple[Roster, list[str]]:
        """The first distinct texts in hash order, up to either limit."""
        rows = self.roster.distinct().take(slice(documents))
        texts: list[str] = []
        while len(texts) < len(rows.text_hashes) and characters > 0:
            for document in self.fetch(rows.take(slice(len(texts), 2 * len(texts) + 250))):
                if characters > 0:
                    texts.append(document.text)
                    characters -= len(document.text)
        return rows.take(slice(len(texts))), texts

    def count(self, statistic: Statistic, documents: Iterable[Document]) -> Run:
        slot_of = dict(zip(self.labels, self.slots.tolist(), strict=True))
        runs = []
        for batch in batches(documents, bulk, 2_000_000):
            codes = self.analyzer.codes([document.text for document in batch])
            features = self.analyzer.features(codes, len(batch), statistic.kinds)
            runs.append(statistic.count(features, np.array([slot_of[d.label] for d in batch])))
        return CountTable(runs, statistic.columns).merged()

    def sum_by_class(self, run: Run, sizes: Array) -> Array:
        """The `totals` of a run of the presence table, for classes of these sizes."""
        slots = run.keys & CLASS_MASK
        order = np.argsort(slots, kind="stable")
        first, end = (slots[order].searchsorted(self.slots, side) for side in ("left", "right"))
        totals = np.zeros((len(sizes), DOCUMENT + 1, 2), np.int64)
        for position, (a, b) in enumerate(zip(first, end, strict=True)):
            totals[position] = kind_totals(run.take(order[a:b]))
        totals[:, DOCUMENT, 0] = sizes
        return totals


class HiddenFromFit(Corpus):
    """A corpus whose counts are whole, but which hides some documents from any fit."""

    def __init__(self, whole: Corpus, hidden: Array) -> None:
        self.labels, self.slots, self.analyzer = whole.labels, whole.slots, whole.analyzer
        self.whole, self._hidden = whole, hidden

    @property
    def totals(self) -> Array:
        return self.whole.totals

    @cached_property
    def roster(self) -> Roster:
        return self.whole.roster.take(~self._hidden)

    def table(self, statistic: Statistic) -> CountTable:
        return self.whole.table(statistic)

    def fetch(self, rows: Roster) -> list[Document]:
        return self.whole.fetch(rows)


class WithoutDocuments(HiddenFromFit):
    """A corpus as it would be had some documents never been added."""

    @cached_property
    def held_out(self) -> list[Document]:
        return self.fetch(self.whole.roster.take(self._hidden))

    def _held_counts(self, statistic: Statistic) -> Run:
        return self.memo(statistic.name, lambda: self.count(statistic, self.held_out))

    @cached_property
    def totals(self) -> Array:
        sizes = np.bincount(self.whole.roster.classes[self._hidden], minlength=len(self.labels))
        totals: Array = self.whole.totals - self.sum_by_class(self._held_counts(PRESENCE), sizes)
        return totals

    def table(self, statistic: Statistic) -> CountTable:
        def subtract() -> CountTable:
            runs = [*self.whole.table(statistic).runs, self._held_counts(statistic).negated()]
            return CountTable([CountTable(runs, statistic.columns).merged()], statistic.columns)

        return self.memo(("table", statistic.name), subtract)
