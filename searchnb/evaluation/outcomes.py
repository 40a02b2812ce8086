"""Collects the answers that some documents got, batch by batch."""

from collections.abc import Sequence

import numpy as np

from searchnb.documents import NO_CLASS, Document
from searchnb.evaluation.label_sets import LabelPairs, MultiLabelEvaluation
from searchnb.evaluation.metrics import Evaluation
from searchnb.prediction import NOTHING_KNOWN, Predictions
from searchnb.runtime.arrays import Array, offsets, ranges

_UNLIKELY = 0.1  # a label that is neither true nor given is of no interest below this


class Outcomes:
    """`classes` begins with the scorer's, in their order. Classes go by position in `labels`."""

    def __init__(
        self, classes: list[str], documents: Sequence[Document], multi_label: bool
    ) -> None:
        self.labels = [label for label in classes if label != NO_CLASS]
        self.documents, self._multi_label = documents, multi_label
        position = {label: i for i, label in enumerate(self.labels)}
        label_sets = [document.labels for document in documents]
        self._starts = offsets(np.array([len(labels) for labels in label_sets], np.int64))
        self._true = np.array([position[c] for labels in label_sets for c in labels], np.int64)
        # Each document's first label, or -1.
        firsts = np.where(np.diff(self._starts), self._starts[:-1], -1)
        self.truth = np.append(self._true, -1)[firsts]
        self.verdicts = np.full(len(documents), NOTHING_KNOWN)
        self.confidence = np.zeros(len(documents))
        self.lead = np.zeros(len(documents))  # of the verdict's probability over the true label's
        self._best = np.full(len(documents), -1)
        self._pairs: list[LabelPairs] = []

    @property
    def answers(self) -> Array:
        answers: Array = np.maximum(self.verdicts, -1)
        return answers

    def record(self, places: Array, predictions: Predictions) -> None:
        """Threads may record different documents at once."""
        self.verdicts[places], self.confidence[places] = (
            predictions.verdicts,
            predictions.confidence,
        )
        probabilities = np.zeros((len(places), len(self.labels) + 1))
        probabilities[:, : len(predictions.classes)] = predictions.probabilities
        if self._multi_label:
            self._record_pairs(places, probabilities[:, :-1], predictions.chosen)
            return
        probabilities[:, -1] = 1 - probabilities.sum(axis=1)  # that the text has no class
        each = np.arange(len(places))
        own = probabilities[each, self.truth[places]]
        self.lead[places] = probabilities[each, predictions.winners] - own

    def _record_pairs(self, places: Array, probabilities: Array, chosen: Array) -> None:
        true, given = np.zeros((2, *probabilities.shape), bool)
        first, end = self._starts[places], self._starts[places + 1]
        true[np.arange(len(places)).repeat(end - first), self._true[ranges(first, end)]] = True
        given[:, : chosen.shape[1]] = chosen
        self._best[places] = probabilities.argmax(axis=1)
        kept = np.nonzero(true | given | (probabilities >= _UNLIKELY))
        pairs = places[kept[0]], kept[1], probabilities[kept], true[kept], given[kept]
        self._pairs.append(LabelPairs(*pairs))

    def pairs(self) -> LabelPairs:
        """Of a multi-label collection: by document, and then the likeliest first."""
        pairs = LabelPairs(*map(np.concatenate, zip(*self._pairs, strict=True)))
        order = np.lexsort((pairs.classes, -pairs.probabilities, pairs.texts))
        return LabelPairs(*(column[order] for column in pairs))

    def evaluation(self, method: str, protocol: str) -> Evaluation:
        texts, answers = [document.text for document in self.documents], self.answers
        shared = method, protocol, self.labels, texts
        if not self._multi_label:
            return Evaluation(*shared, self.truth, answers, self.confidence)
        pairs, truth = self.pairs(), self.truth.copy()
        hits = pairs.texts[pairs.true & (pairs.classes == answers[pairs.texts])]
        truth[hits] = answers[hits]
        best = np.where(self.verdicts == NOTHING_KNOWN, -1, self._best)
        return MultiLabelEvaluation(
            *shared, truth, answers, self.confidence, pairs=pairs, best=best
        )
