"""The figures of an evaluation in which a text may have several labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from searchnb.evaluation.metrics import Evaluation, scores_of
from searchnb.runtime.arrays import Array

_CLAIMED = (
    0.1  # calibration is judged from here up, since nearly all lower labels are plainly absent
)


class LabelPairs(NamedTuple):
    """Each pair of a text and a label that is true, was given, or was at all likely."""

    texts: Array
    classes: Array
    probabilities: Array
    true: Array
    given: Array


@dataclass(repr=False, eq=False, kw_only=True)
class MultiLabelEvaluation(Evaluation):
    """`accuracy` is the share of texts that got exactly their labels.

    `answers` has the best label that each text was given, and `truth` that same label if it is a
    true one, or else the first true one. `confusion`, `coverage` and `mistakes` go by these.

    >>> from searchnb import Classifier
    >>> tags = Classifier.create("topics", multi_label=True)
    >>> _ = tags.add_many([("体育", "主队晋级"), ("财经", "银行降息")])
    >>> _ = tags.add(["体育", "财经"], "球队上市")
    >>> result = tags.evaluate([(["体育", "财经"], "球队上市")])
    >>> result.micro_f1, result.precision_at_1
    (1.0, 1.0)
    """

    pairs: LabelPairs
    best: Array  # each text's likeliest label, given or not; -1 if nothing is known of the text

    def __repr__(self) -> str:
        return f"<Evaluation of {self.method}, {self.protocol}: micro-F1 {self.micro_f1:.4f}>"

    @cached_property
    def right(self) -> Array:
        wrong = self.pairs.texts[self.pairs.true != self.pairs.given]
        right: Array = np.bincount(wrong, minlength=len(self.texts)) == 0
        return right

    def _sets(self, kept: Array) -> list[list[str]]:
        sets: list[list[str]] = [[] for _ in self.texts]
        texts, classes = self.pairs.texts[kept].tolist(), self.pairs.classes[kept].tolist()
        for text, c in zip(texts, classes, strict=True):
            sets[text].append(self.labels[c])
        return sets

    @cached_property
    def true_sets(self) -> list[list[str]]:
        return list(map(sorted, self._sets(self.pairs.true)))

    @cached_property
    def answer_sets(self) -> list[list[str]]:
        return self._sets(self.pairs.given)

    def _shown(self, labels: list[str]) -> Any:
        return labels

    def _class_scores(self) -> tuple[dict[str, Array], Array, Array]:
        texts, classes, _, true, given = self.pairs
        support, chosen, right = (
            np.bincount(classes[kept], minlength=len(self.labels))
            for kept in (true, given, true & given)
        )
        return scores_of(support, chosen, right, len(self.texts)), texts[true], classes[true]

    def _claims(self) -> tuple[Array, Array]:
        claimed = (self.pairs.probabilities >= _CLAIMED) & (self.best[self.pairs.texts] >= 0)
        return self.pairs.probabilities[claimed], self.pairs.true[claimed]

    @property
    def micro(self) -> dict[str, float]:
        """Precision, recall and F1 over all labels of all texts."""
        true, given = int(self.pairs.true.sum()), int(self.pairs.given.sum())
        right = int((self.pairs.true & self.pairs.given).sum())
        return {
            "precision": right / max(given, 1),
            "recall": right / max(true, 1),
            "f1": 2 * right / max(true + given, 1),
        }

    @property
    def micro_f1(self) -> float:
        return self.micro["f1"]

    @property
    def precision_at_1(self) -> float:
        """Of the texts that have a label, the share whose likeliest label is a true one."""
        hits = self.pairs.true & (self.pairs.classes == self.best[self.pairs.texts])
        return int(hits.sum()) / max(int((self.truth >= 0).sum()), 1)

    def as_dict(self) -> dict[str, Any]:
        return {**super().as_dict(), "micro": self.micro, "precision_at_1": self.precision_at_1}
