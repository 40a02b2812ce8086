"""Evidence about a collection's own documents, each scored as if it had never been added."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit
from searchnb.collection.near_copies import near_copies
from searchnb.collection.quotations import LONG_TEXT
from searchnb.collection.views import LeftOut, leave_out
from searchnb.counts.sheet import own_evidence
from searchnb.documents import NO_CLASS, Document
from searchnb.methods.base import Method, Parameters
from searchnb.prediction import Predictions
from searchnb.runtime.arrays import Array
from searchnb.scoring.answering import Answering, Request
from searchnb.scoring.precision import Curves
from searchnb.scoring.stacking import FurtherEvidence, fit_evidence, further_evidence
from searchnb.text.features import KINDS

if TYPE_CHECKING:
    from searchnb.methods.multilabel.method import LabelRule

# Takes a method's position, the positions of some documents, and their answers.
Receiver = Callable[[int, Array, Predictions], None]

_CURVE_DOCUMENTS, _CURVE_CHARACTERS = 100_000, 12_000_000  # that are scored for a precision
_MANY_DOCUMENTS = 5000  # so many are hardly flattered by weights that were fitted on them


def count_evidence(views: LeftOut, method: Method, parameters: Parameters) -> Array:
    """What the counts alone say of each left-out text."""
    rule = method.rule(views, parameters)
    if method.multi_label:
        return cast("LabelRule", rule).left_out(views)
    rows, class_terms = rule.rows(views.cells), rule.class_terms(views)
    return own_evidence(views.features, rows, class_terms, method.weighing)


class LeaveOneOut:
    """Scores the first `limit` documents of a corpus, each without itself and its near-copies.

    A method that is fitted is fitted once for each fold, on the other folds' documents.
    Corrections play no part. `complete` is for `near_copies`, and holds without a limit too.
    """

    def __init__(self, corpus: Corpus, limit: int | None = None, complete: bool = False) -> None:
        self.corpus = corpus
        self.places = np.arange(len(corpus.roster.keys))  # in the roster, one for each document
        if corpus.document_count < len(self.places):
            self.places = np.sort(np.unique(corpus.roster.keys, return_index=True)[1])
        self.places = self.places[:limit]
        self.rows = corpus.roster.take(self.places)
        self.groups = near_copies(corpus, complete=complete or limit is None)

    @cached_property
    def documents(self) -> list[Document]:
        return self.corpus.fetch(self.rows)

    def run(
        self,
        methods: Sequence[Method],
        request: Request,
        receive: Receiver,
        parameters: Parameters | None = None,
    ) -> None:
        """The methods share one pass, so they must read the same statistic and kinds.

        With `parameters`, nothing is fitted. Several threads may call `receive` at once.
        """
        corpus, first, documents = self.corpus, methods[0], self.documents
        count = 2 if corpus.document_count > 10_000 else 5
        count = count if first.fitted and parameters is None else 1
        folds = self.groups.folds(count)

        def score(
            places: Array,
            fits: list[tuple[Method, Parameters, FurtherEvidence | None, Answering]],
            part: Array,
            views: LeftOut,
        ) -> None:
            for number, (method, fit, further, answering) in enumerate(fits):
                rows = count_evidence(views, method, fit)
                if further:
                    further.stack_left_out(rows, [documents[i].text for i in places[part]], views)
                answering.decide(rows)
                receive(number, places[part], answering.predictions(rows))

        for fold in range(count):
            places, fits = np.flatnonzero(folds[self.places] == fold), []
            for method in methods:
                fit = parameters or fit_evidence(HiddenFromFit(corpus, folds == fold), method)
                answering = Answering(corpus.labels, fit.get("answers"), request)
                fits.append((method, fit, further_evidence(corpus, method, fit), answering))
            texts = [documents[i].text for i in places]
            text_hashes, use = self.rows.text_hashes[places], partial(score, places, fits)
            leave_out(corpus, texts, text_hashes, first.statistic, first.kinds, use)


def precision_curves(corpus: Corpus, method: Method, parameters: Parameters) -> Curves:
    """How often the labels that are given are right, by their probability."""
    # In characters, roughly.
    length = 1 + corpus.totals[:, :KINDS, 0].sum() / corpus.sizes.sum() / 2
    limit = int(min(_CURVE_DOCUMENTS, 500 + _CURVE_CHARACTERS / length))
    own = LeaveOneOut(corpus, limit, complete=bool(length >= LONG_TEXT))
    labels = [label for label in corpus.labels if label != NO_CLASS]
    parts = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, bool))]

    def receive(_: int, places: Array, predictions: Predictions) -> None:
        texts, answers = np.nonzero(predictions.chosen)
        pairs = zip(places[texts].tolist(), answers.tolist(), strict=True)
        right = np.array([labels[c] in own.documents[i].labels for i, c in pairs], bool)
        parts.append((answers, predictions.probabilities[texts, answers], right))

    # `pso` fits a choice of every word, which flatters any number of documents.
    many = corpus.document_count >= _MANY_DOCUMENTS and method.name != "pso"
    own.run([method], Request(), receive, parameters if many else None)
    return Curves.of(labels, *map(np.concatenate, zip(*parts, strict=True)))
