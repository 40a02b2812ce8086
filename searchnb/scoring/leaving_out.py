"""Evidence about a collection's own documents, each scored as if it had never been added."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit
from searchnb.collection.near_copies import near_copies
from searchnb.collection.views import LeftOut, leave_out
from searchnb.counts.sheet import own_evidence
from searchnb.documents import Document
from searchnb.methods.base import Method, Parameters
from searchnb.runtime.arrays import Array
from searchnb.scoring.stacking import FurtherEvidence, fit_evidence, further_evidence

# Takes a method's position, the positions of some documents, and their evidence.
Receiver = Callable[[int, Array, Array], None]


def count_evidence(views: LeftOut, method: Method, parameters: Parameters) -> Array:
    """What the counts alone say of each left-out text."""
    rule = method.rule(views, parameters)
    rows, class_terms = rule.rows(views.cells), rule.class_terms(views)
    return own_evidence(views.features, rows, class_terms, method.weighing)


class LeaveOneOut:
    """Scores the first `limit` documents of a corpus, each without itself and its near-copies.

    A method that is fitted is fitted once for each fold, on the other folds' documents.
    Corrections play no part.
    """

    def __init__(self, corpus: Corpus, limit: int | None = None) -> None:
        self.corpus = corpus
        self.rows = corpus.roster.take(slice(limit))
        self.groups = near_copies(corpus, complete=limit is None)

    @cached_property
    def documents(self) -> list[Document]:
        return self.corpus.fetch(self.rows)

    def run(self, methods: Sequence[Method], receive: Receiver) -> None:
        """The methods share one pass, so they must read the same statistic and kinds."""
        corpus, first = self.corpus, methods[0]
        count = 1 if not first.fitted else 2 if len(corpus.roster.text_hashes) > 10_000 else 5
        folds = self.groups.folds(count)

        def score(
            places: Array,
            fits: list[tuple[Method, Parameters, FurtherEvidence | None]],
            part: Array,
            views: LeftOut,
        ) -> None:
            for number, (method, fit, further) in enumerate(fits):
                rows = count_evidence(views, method, fit)
                if further:
                    texts = [self.documents[i].text for i in places[part]]
                    further.stack_left_out(rows, texts, views)
                receive(number, places[part], rows)

        for fold in range(count):
            places, fits = np.flatnonzero(folds[: len(self.documents)] == fold), []
            for method in methods:
                fit = fit_evidence(HiddenFromFit(corpus, folds == fold), method)
                fits.append((method, fit, further_evidence(corpus, method, fit)))
            texts = [self.documents[i].text for i in places]
            text_hashes, use = self.rows.text_hashes[places], partial(score, places, fits)
            leave_out(corpus, texts, text_hashes, first.statistic, first.kinds, use)
