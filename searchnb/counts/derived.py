"""What every table that is derived from the documents has in common.

Such a table only says what a batch of documents adds to it. Its values are integers, so the rest
is the same for all: a removal adds the negated run, runs merge by summing, and a check builds the
table again and compares.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from searchnb.counts.table import Run
from searchnb.documents import Document, classes_of
from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Analyzer, Features, Words


class Batch:
    """Documents, each as a member of one of its classes, whose label and slot are given.

    The analysis of the texts is shared among the tables that ask for it.
    """

    def __init__(
        self, analyzer: Analyzer, documents: Sequence[Document], labels: Sequence[str], slots: Array
    ) -> None:
        self.analyzer, self.documents, self.labels, self.slots = analyzer, documents, labels, slots
        self._features: dict[int, Features] = {}

    def take(self, chosen: Array) -> Batch:
        places = chosen.tolist()
        documents, labels = [self.documents[i] for i in places], [self.labels[i] for i in places]
        return Batch(self.analyzer, documents, labels, self.slots[places])

    @cached_property
    def texts(self) -> list[str]:
        return [document.text for document in self.documents]

    @cached_property
    def keys(self) -> Array:
        return np.array([document.key for document in self.documents], np.int64)

    @cached_property
    def first(self) -> Array:
        """Whether the class is the document's first. That is true once for each document."""
        pairs = zip(self.documents, self.labels, strict=True)
        return np.array([classes_of(document.label)[0] == label for document, label in pairs], bool)

    @cached_property
    def joined(self) -> str:
        return self.analyzer.joined(self.texts)

    @cached_property
    def codes(self) -> Array:
        return self.analyzer.segmented(self.joined)

    @cached_property
    def words(self) -> Words:
        return self.analyzer.words(self.codes, len(self.documents))

    def features(self, kinds: int) -> Features:
        if kinds not in self._features:
            self._features[kinds] = self.words.features(kinds)
        return self._features[kinds]


class StoredTable(Protocol):
    @property
    def name(self) -> str:
        """Lower-case letters, digits and underscores. It ends the names of the table's files."""

    @property
    def columns(self) -> int: ...


class DerivedTable(StoredTable, Protocol):
    def build(self, batch: Batch) -> Run:
        """What these documents add. It must not depend on how documents are put into batches."""
