"""What the methods on term frequencies share: W(f,c) as counts or as TF-IDF, and its sums."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from searchnb.collection.corpus import Corpus
from searchnb.collection.views import LeftOut, Views
from searchnb.counts.cells import Cells
from searchnb.counts.sheet import COUNTED, PER_WORD
from searchnb.counts.statistics import FREQUENCY, RATE_UNIT
from searchnb.counts.table import CountTable, tally
from searchnb.methods.base import Method
from searchnb.runtime.arrays import Array, group_starts
from searchnb.text.features import CLASS_BITS, CLASS_MASK, WORD, WORD_PAIR


class Weights(NamedTuple):
    used: Array  # whether each row is in the vocabulary
    row: Array  # the text's factor on the feature: its IDF, 1, or 0 if it is not used
    cell: Array  # W(f,c)
    rows: Array  # the row of each cell


def _by_frequency(corpus: Corpus, kinds: int) -> tuple[Cells, Array, Array]:
    """The table with one row for all features of a document frequency, which are weighed alike.

    Also each row's frequency, and its number of features.
    """

    def compute() -> tuple[Cells, Array, Array]:
        runs, features = [], np.zeros(int(corpus.sizes.sum()) + 1, np.int64)
        for run in corpus.table(FREQUENCY).slices(kinds):
            cells = corpus.cells(run)
            frequencies = cells.row_sums(cells.values[:, 0]).astype(np.int64)
            keys = frequencies[cells.rows()] << CLASS_BITS | run.keys & CLASS_MASK
            runs.append(tally(keys, run.values))
            np.add.at(features, frequencies, 1)
        cells = corpus.cells(CountTable(runs, FREQUENCY.columns).merged())
        return cells, cells.keys >> CLASS_BITS, features[cells.keys >> CLASS_BITS]

    return corpus.memo((_by_frequency, kinds), compute)


class Weighting(NamedTuple):
    """The options that do not depend on alpha."""

    tfidf: bool
    max_df: float
    kinds: int

    def _factors(self, frequencies: Array, documents: Array) -> tuple[Array, Array]:
        """Whether features with these document frequencies are used, and the factor on each."""
        used = (frequencies > 0) & (frequencies <= self.max_df * documents)
        idf = np.log(np.maximum(documents / (1 + frequencies), 1)) if self.tfidf else 1.0
        return used, used * idf

    def _amounts(self, cells: Cells) -> Array:
        return cells.values[:, 2] / RATE_UNIT if self.tfidf else cells.values[:, 1]

    def _weights(self, cells: Cells, documents: Array) -> Weights:
        rows = cells.rows()
        frequencies = np.bincount(rows, cells.values[:, 0], len(cells.keys))
        used, row = self._factors(frequencies, documents[cells.views])
        return Weights(used, row, self._amounts(cells) * row[rows], rows)

    def weights(self, views: Views, cells: Cells) -> Weights:
        compute = partial(self._weights, cells, views.sizes.sum(axis=1))
        return views.memo(("weights", self), compute) if isinstance(views, LeftOut) else compute()

    def _sums(self, cells: Cells, documents: Array, width: int) -> Array:
        """For each view, the sum of W in each class and then the size of the vocabulary."""
        weights = self._weights(cells, documents)
        places = cells.views[weights.rows] * width + cells.classes
        mass = np.bincount(places, weights.cell, len(documents) * width).reshape(-1, width)
        return np.column_stack([mass, np.bincount(cells.views, weights.used, len(documents))])

    def _table_sums(self, corpus: Corpus, documents: int) -> Array:
        def compute() -> Array:
            cells, frequencies, features = _by_frequency(corpus, self.kinds)
            used, row = self._factors(frequencies, np.array(documents))
            cell = self._amounts(cells) * row[cells.rows()]
            return np.append(np.bincount(cells.classes, cell, len(corpus.labels)), features @ used)

        return corpus.memo((self, documents), compute)

    def sums(self, views: Views) -> tuple[Array, Array]:
        """The sum of W in each class, (views, classes), and the vocabulary's size, (views, 1)."""

        def compute() -> Array:
            documents, width = views.sizes.sum(axis=1), views.sizes.shape[1]
            sums = np.array([self._table_sums(views.corpus, n) for n in documents.tolist()])
            if isinstance(views, LeftOut):  # only the rows of what is missing differ
                by_group = documents[group_starts(views.groups)[:-1]]
                before, after = (self._sums(rows, by_group, width) for rows in views.changed_rows)
                sums += (after - before)[views.groups]
            return sums

        sums = views.memo(("sums", self), compute)
        return np.maximum(sums[:, :-1], 0), np.maximum(sums[:, -1:], 1)


@dataclass(frozen=True, kw_only=True)
class FrequencyMethod(Method):
    statistic = FREQUENCY

    alpha: float = 1.0
    max_df: float = 1.0  # features in a larger share of the documents are ignored
    pairs: bool = False

    def __post_init__(self) -> None:
        self._require("alpha", 1e-9, 1e9)
        self._require("max_df", 1e-9, 1)
        self._require_flag("pairs")

    @property
    def uses_tfidf(self) -> bool:
        return False

    @property
    def kinds(self) -> int:
        return (WORD_PAIR if self.pairs else WORD) + 1

    @property
    def weighing(self) -> int:
        return PER_WORD if self.uses_tfidf else COUNTED

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.uses_tfidf, self.max_df, self.kinds)
