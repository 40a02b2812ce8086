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
from searchnb.methods.base import Method
from searchnb.runtime.arrays import Array
from searchnb.text.features import WORD, WORD_PAIR


class Weights(NamedTuple):
    used: Array  # whether each row is in the vocabulary
    row: Array  # the text's factor on the feature: its IDF, 1, or 0 if it is not used
    cell: Array  # W(f,c)
    rows: Array  # the row of each cell


class Weighting(NamedTuple):
    """The options that do not depend on alpha."""

    tfidf: bool
    max_df: float
    kinds: int

    def _weights(self, cells: Cells, documents: Array) -> Weights:
        rows = cells.rows()
        df, total = np.bincount(rows, cells.values[:, 0], len(cells.keys)), documents[cells.views]
        used = (df > 0) & (df <= self.max_df * total)
        if not self.tfidf:
            return Weights(used, used * 1.0, cells.values[:, 1] * used[rows], rows)
        idf = used * np.log(np.maximum(total / (1 + df), 1))
        return Weights(used, idf, cells.values[:, 2] / RATE_UNIT * idf[rows], rows)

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
            total = np.zeros(len(corpus.labels) + 1)
            for run in corpus.table(FREQUENCY).slices(self.kinds):
                total += self._sums(corpus.cells(run), np.array([documents]), len(corpus.labels))[0]
            return total

        return corpus.memo((self, documents), compute)

    def sums(self, views: Views) -> tuple[Array, Array]:
        """The sum of W in each class, (views, classes), and the vocabulary's size, (views, 1)."""

        def compute() -> Array:
            documents, width = views.sizes.sum(axis=1), views.sizes.shape[1]
            sums = np.array([self._table_sums(views.corpus, n) for n in documents.tolist()])
            if isinstance(views, LeftOut):  # only the text's own rows differ from the table's
                sums -= self._sums(views.with_own_counts(), documents, width)
                sums += self._sums(views.cells, documents, width)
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
