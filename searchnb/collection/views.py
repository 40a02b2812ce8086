"""Views of a corpus: as it is, or as it would be without each of several texts."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from searchnb.collection.corpus import Corpus, Memo
from searchnb.counts.cells import Cells
from searchnb.counts.statistics import PRESENCE, Statistic
from searchnb.runtime.arrays import Array, unique
from searchnb.runtime.threads import in_threads, text_slices
from searchnb.text.features import DOCUMENT, KIND_SHIFT


class Views(Memo):
    """One view, of the whole corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    @cached_property
    def totals(self) -> Array:
        """(views, classes, kinds + 1, 2)"""
        return self.corpus.totals[None]

    @cached_property
    def sizes(self) -> Array:
        """(views, classes)"""
        return self.corpus.sizes[None]


class LeftOut(Views):
    """A view for each of some training texts, without that text and its equals."""

    def __init__(
        self, corpus: Corpus, texts: Sequence[str], copies: Array, statistic: Statistic, kinds: int
    ) -> None:
        super().__init__(corpus)
        self.copies = copies
        self.features = corpus.analyzer.features(corpus.analyzer.codes(texts), len(texts), kinds)
        self.own = statistic.values(self.features)
        counts = corpus.cells(corpus.table(statistic).select(unique(self.features.keys)))
        self.cells = counts.without(self.features, self.own, copies)
        self._statistic = statistic

    @cached_property
    def sizes(self) -> Array:
        sizes: Array = self.corpus.sizes - self.copies
        return sizes

    @cached_property
    def totals(self) -> Array:
        """Right for the kinds that were asked for."""
        assert self._statistic is PRESENCE
        places = self.features.texts() * (DOCUMENT + 1) + (self.features.keys >> KIND_SHIFT)
        size = len(self.copies) * (DOCUMENT + 1)
        own = np.stack([np.bincount(places, column, size) for column in self.own.T], axis=-1)
        own = own.reshape(-1, 1, DOCUMENT + 1, 2)
        own[:, :, DOCUMENT, 0] = 1
        totals: Array = self.corpus.totals - self.copies[:, :, None, None] * own
        return totals

    def with_own_counts(self) -> Cells:
        """The same rows before the texts were taken out."""
        rows = self.cells.rows()
        times = self.copies[self.cells.views[rows], self.cells.classes]
        return self.cells._replace(values=self.cells.values + times[:, None] * self.own[rows])


def leave_out(
    whole: Corpus,
    texts: Sequence[str],
    text_hashes: Array,
    statistic: Statistic,
    kinds: int,
    use: Callable[[slice, LeftOut], None],
) -> None:
    """Hand views of training texts to `use`, on threads, a few at a time to bound memory."""
    width, roster = len(whole.labels), whole.roster
    whole.table(statistic)  # loaded once, here, and not by each thread

    def work(part: slice) -> None:
        copies = roster.copies(text_hashes[part], width)
        use(part, LeftOut(whole, texts[part], copies, statistic, kinds))

    in_threads(work, text_slices(texts, 1_000_000 // (width + 10) + 1, 5))
