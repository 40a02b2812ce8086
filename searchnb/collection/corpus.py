"""What a method sees of a collection: its counts, and its documents in an order of their own."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from searchnb.counts.cells import Cells
from searchnb.counts.derived import Batch, DerivedTable
from searchnb.counts.statistics import PRESENCE, kind_totals
from searchnb.counts.table import CountTable, Run
from searchnb.documents import Document, batches, bulk
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, unique
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import CLASS_MASK, DOCUMENT

if TYPE_CHECKING:
    from searchnb.vectors.embedder import Embedder

Corrections = dict[int, tuple[str, ...]]  # labels, by the signature of a text


class Roster(NamedTuple):
    """A row for each document and class of it, by the hash of the normalised text, then by class.

    That order does not depend on how the collection was built.
    """

    text_hashes: Array
    classes: Array
    segments: Array
    numbers: Array
    keys: Array  # of the documents; equal in the rows of one that has several classes

    def take(self, chosen: Array | slice) -> Roster:
        return Roster(*(column[chosen] for column in self))

    def distinct(self) -> Roster:
        """One document for each text and class."""
        keep = np.ones(len(self.text_hashes), bool)
        keep[1:] = (np.diff(self.text_hashes) != 0) | (np.diff(self.classes) != 0)
        return self.take(keep)


class Memo:
    """Remembers values derived from something that does not change."""

    @cached_property
    def _remembered(self) -> dict[Hashable, Any]:
        return {}

    def memo[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._remembered:
            self._remembered[key] = compute()
        return self._remembered[key]  # type: ignore[no-any-return]


class Corpus(Memo, ABC):
    """Classes go by their position among the sorted labels."""

    labels: list[str]
    slots: Array
    analyzer: Analyzer
    embedders: list[Embedder]

    @property
    @abstractmethod
    def totals(self) -> Array:
        """Sums of the presence table: (classes, kinds + 1, 2)."""

    @property
    @abstractmethod
    def roster(self) -> Roster: ...

    @abstractmethod
    def table(self, table: DerivedTable) -> CountTable: ...

    @abstractmethod
    def fetch(self, rows: Roster) -> list[Document]: ...

    def corrections(self) -> Corrections:
        """The texts that were relabelled. Nothing that is measured on part of a corpus gets any."""
        return {}

    def attachment(self, name: str) -> Any:
        """The bytes of a file that is stored with the collection."""
        raise DamageError(f"the attachment {name} is missing")

    def fitted_data(self, parameters: dict[str, Any], name: str) -> Any:
        """A new fit has its bytes under `data`. Those of the stored fit are in attachments."""
        return parameters["data"][name] if "data" in parameters else self.attachment(name)

    @property
    def document_count(self) -> int:
        """Each counted once, however many classes it has."""
        return len(unique(self.roster.keys))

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

    def count(self, table: DerivedTable, documents: Sequence[Document], classes: Array) -> Run:
        """What these documents add to a table, each as a member of the class at that position."""
        runs, start = [], 0
        for chosen in batches(documents, bulk, 2_000_000):
            own = classes[start : start + len(chosen)]
            labels = [self.labels[position] for position in own.tolist()]
            runs.append(table.build(Batch(self.analyzer, chosen, labels, self.slots[own])))
            start += len(chosen)
        return CountTable(runs, table.columns).merged()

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
        self.whole, self._hidden, self.embedders = whole, hidden, whole.embedders

    @property
    def totals(self) -> Array:
        return self.whole.totals

    @cached_property
    def roster(self) -> Roster:
        return self.whole.roster.take(~self._hidden)

    def table(self, table: DerivedTable) -> CountTable:
        return self.whole.table(table)

    def fetch(self, rows: Roster) -> list[Document]:
        return self.whole.fetch(rows)


class WithoutDocuments(HiddenFromFit):
    """A corpus as it would be had some documents never been added."""

    @cached_property
    def held_out(self) -> list[Document]:
        return self.fetch(self.whole.roster.take(self._hidden))

    def _held_counts(self, table: DerivedTable) -> Run:
        classes = self.whole.roster.classes[self._hidden]
        return self.memo(table.name, lambda: self.count(table, self.held_out, classes))

    @cached_property
    def totals(self) -> Array:
        sizes = np.bincount(self.whole.roster.classes[self._hidden], minlength=len(self.labels))
        totals: Array = self.whole.totals - self.sum_by_class(self._held_counts(PRESENCE), sizes)
        return totals

    def table(self, table: DerivedTable) -> CountTable:
        def subtract() -> CountTable:
            runs = [*self.whole.table(table).runs, self._held_counts(table).negated()]
            return CountTable([CountTable(runs, table.columns).merged()], table.columns)

        return self.memo(("table", table.name), subtract)
