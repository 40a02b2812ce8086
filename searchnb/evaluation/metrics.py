"""The figures of one evaluation. Abstentions and unknown labels count as mistakes.

For a text of no class, no answer is the right one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from searchnb.documents import labels_text
from searchnb.evaluation.estimate import Estimate
from searchnb.runtime.arrays import Array

NONE = labels_text(())
_BINS = 15
_LENGTHS = (10, 20, 50, 100, 200, 1000)
_THRESHOLDS = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Mistake(NamedTuple):
    """A wrong answer. Several labels are joined by commas."""

    text: str
    label: str
    answer: str
    probability: float


def ratio(top: Array, bottom: Array) -> Array:
    """0 where it is undefined."""
    shares: Array = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return shares


def class_scores(truth: Array, answers: Array, width: int) -> dict[str, Array]:
    """Figures for each class, and `present`: whether it is a true label or an answer at all."""
    support, given, right = (
        np.bincount(classes[classes >= 0], minlength=width)
        for classes in (truth, answers, truth[truth == answers])
    )
    return scores_of(support, given, right, len(truth))


def scores_of(support: Array, given: Array, right: Array, texts: int) -> dict[str, Array]:
    """From the number of texts that have each label, that were given it, and both."""
    recall, others = ratio(right, support), texts - support
    specificity = np.where(others > 0, 1 - ratio(given - right, others), 1)
    return {
        "precision": ratio(right, given),
        "recall": recall,
        "f1": ratio(2 * right, support + given),
        "g_mean": np.sqrt(recall * specificity),
        "support": support,
        "present": support + given > 0,
    }


@dataclass(repr=False, eq=False)
class Evaluation:
    """`truth` and `answers` are positions in `labels`, or -1 for no class and for no answer.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("news")
    >>> _ = clf.add_many([("体育", "主队晋级"), ("财经", "银行降息")])
    >>> result = clf.evaluate([("体育", "主队晋级决赛"), ("财经", "hello")])
    >>> result.accuracy, result.answered, result.accuracy_answered
    (0.5, 0.5, 1.0)
    """

    method: str
    protocol: str
    labels: list[str]
    texts: Sequence[str]
    truth: Array
    answers: Array
    confidence: Array
    unknown_labels: dict[str, int] = field(default_factory=dict)  # true labels with no class
    in_collection: int = 0  # test texts that also stand in the collection
    near_copies: int = 0  # texts of the collection that nearly repeat another, and left with it
    # Documents that were labelled because the model doubted them, or a search found them. With any,
    # the figures say nothing of other texts, and `estimate` is the one to go by.
    chosen: int = 0
    estimate: Estimate | None = None

    def __repr__(self) -> str:
        return f"<Evaluation of {self.method}, {self.protocol}: accuracy {self.accuracy:.4f}>"

    @cached_property
    def _right(self) -> Array:
        """Whether the best label, or the lack of one, is right."""
        right: Array = self.truth == self.answers
        return right

    @property
    def right(self) -> Array:
        """For each text, whether its whole answer is right."""
        return self._right

    @cached_property
    def true_sets(self) -> list[list[str]]:
        """Each text's true labels."""
        return [self.labels[c : c + 1] if c >= 0 else [] for c in self.truth.tolist()]

    @cached_property
    def answer_sets(self) -> list[list[str]]:
        """The labels that each text was given, the best first."""
        return [self.labels[c : c + 1] if c >= 0 else [] for c in self.answers.tolist()]

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def abstentions(self) -> int:
        return int((self.answers < 0).sum())

    @property
    def answered(self) -> float:
        """The share of the texts that got an answer."""
        return float((self.answers >= 0).mean())

    @property
    def accuracy_answered(self) -> float:
        """The share of the answers that are right, or 0 if there are none."""
        return float(
            self.right[self.answers >= 0].sum() / max(len(self.truth) - self.abstentions, 1)
        )

    @property
    def no_class(self) -> dict[str, int]:
        """How many `texts` have no class, and how many of them were `caught`: got no answer."""
        none = self.truth < 0
        return {"texts": int(none.sum()), "caught": int((none & (self.answers < 0)).sum())}

    def _class_scores(self) -> tuple[dict[str, Array], Array, Array]:
        """The figures, and the text and the class of every true label."""
        texts = np.flatnonzero(self.truth >= 0)
        return class_scores(self.truth, self.answers, len(self.labels)), texts, self.truth[texts]

    @cached_property
    def per_class(self) -> dict[str, dict[str, float]]:
        """`answered` and `accuracy_answered` are of the texts that truly have the label."""
        scores, texts, classes = self._class_scores()
        answered = np.bincount(classes, self.answers[texts] >= 0, len(self.labels))
        scores["answered"] = ratio(answered, scores["support"])
        scores["accuracy_answered"] = ratio(scores["recall"], scores["answered"])
        present = np.flatnonzero(scores.pop("present"))
        return {self.labels[c]: {k: v[c].item() for k, v in scores.items()} for c in present}

    def average(self, *, weighted: bool = False) -> dict[str, float]:
        """Over classes: all alike (macro), or by their number of texts."""
        rows = list(self.per_class.values())
        weights = [row["support"] for row in rows] if weighted else None
        names = ("precision", "recall", "f1", "g_mean")
        if not any(row["support"] for row in rows):
            return dict.fromkeys(names, 0.0)
        return {k: float(np.average([row[k] for row in rows], weights=weights)) for k in names}

    @property
    def macro_f1(self) -> float:
        return self.average()["f1"]

    @cached_property
    def confusion(self) -> Array:
        """A row for each true label and a column for each answer; the last is for no answer.

        If some texts have no class, they get a last row.
        """
        width = len(self.labels) + 1
        cells = self.truth % width * width + self.answers % width
        confusion = np.bincount(cells, minlength=width * width).reshape(width, width)
        return confusion if confusion[-1].any() else confusion[:-1]

    def confusions(self, count: int) -> list[tuple[str, str, int]]:
        """The commonest (true label, wrong answer, texts)."""
        wrong = ~self._right & (self.answers >= 0)
        names = [*self.labels, NONE]
        width = len(names)
        cells = self.truth[wrong] % width * width + self.answers[wrong]
        pairs, times = np.unique(cells, return_counts=True)
        return [
            (names[pairs[i] // width], names[pairs[i] % width], int(times[i]))
            for i in np.argsort(-times, kind="stable")[:count]
        ]

    def _claims(self) -> tuple[Array, Array]:
        """The probability of each answer, and whether it is right."""
        return self.confidence[self.answers >= 0], self._right[self.answers >= 0]

    @cached_property
    def reliability(self) -> list[dict[str, float]]:
        """For answers in each of 15 bins of probability: its mean, and how often they are right."""
        probabilities, right = self._claims()
        bins = np.minimum(probabilities * _BINS, _BINS - 1) // 1
        return [
            {
                "probability": float(probabilities[inside].mean()),
                "accuracy": float(right[inside].mean()),
                "texts": int(inside.sum()),
            }
            for inside in (bins == b for b in range(_BINS))
            if inside.any()
        ]

    @property
    def calibration_error(self) -> float:
        gaps = [abs(b["probability"] - b["accuracy"]) * b["texts"] for b in self.reliability]
        return sum(gaps) / max(sum(b["texts"] for b in self.reliability), 1)

    @property
    def by_length(self) -> list[dict[str, Any]]:
        bands = np.searchsorted(_LENGTHS, [len(text) for text in self.texts])
        names = [f"{a + 1}-{b}" for a, b in zip((0, *_LENGTHS), _LENGTHS, strict=False)]
        return [
            {
                "characters": name,
                "texts": int(inside.sum()),
                "accuracy": self.right[inside].mean().item(),
            }
            for band, name in enumerate([*names, f"over {_LENGTHS[-1]}"])
            if (inside := bands == band).any()
        ]

    def coverage(self, thresholds: Sequence[float] = _THRESHOLDS) -> list[dict[str, float]]:
        """For each minimum probability: the share answered, and of those the share right."""
        return [
            {
                "minimum": t,
                "coverage": kept.mean().item(),
                "precision": self._right[kept].mean().item(),
            }
            for t in thresholds
            if (kept := (self.answers >= 0) & (self.confidence >= t)).any()
        ]

    def mistakes(self, count: int) -> list[Mistake]:
        """The wrong answers that were given with most confidence."""
        wrong = np.flatnonzero(~self._right & (self.answers >= 0))
        return [
            Mistake(
                self.texts[i],
                labels_text(self.true_sets[i]),
                labels_text(self.answer_sets[i]),
                float(self.confidence[i]),
            )
            for i in wrong[np.argsort(-self.confidence[wrong], kind="stable")[:count]]
        ]

    def _shown(self, labels: list[str]) -> Any:
        return labels[0] if labels else None

    def results(self) -> Iterator[dict[str, Any]]:
        """For each text in order: `text`, `label`, `answer`, `probability` and `right`.

        A label or an answer is a string or None, and in a multi-label collection a list.
        """
        labels, answers = map(self._shown, self.true_sets), map(self._shown, self.answer_sets)
        columns = self.texts, labels, answers, self.confidence.tolist(), self.right.tolist()
        names = "text", "label", "answer", "probability", "right"
        return (dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True))

    def as_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "protocol": self.protocol,
            "texts": len(self.truth),
            "accuracy": self.accuracy,
            "macro": self.average(),
            "weighted": self.average(weighted=True),
            "calibration_error": self.calibration_error,
            "abstentions": self.abstentions,
            "answered": self.answered,
            "accuracy_answered": self.accuracy_answered,
            "no_class": self.no_class,
            "unknown_labels": self.unknown_labels,
            "in_collection": self.in_collection,
            "near_copies": self.near_copies,
            "chosen": self.chosen,
            "estimate": self.estimate.as_dict() if self.estimate else None,
            "per_class": self.per_class,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
            "by_length": self.by_length,
            "coverage": self.coverage(),
        }

    def _repr_html_(self) -> str:
        from searchnb.reports import tables
        from searchnb.runtime.notebooks import html_table

        shown = tables.summary([self]), tables.per_class(self)
        return "".join(html_table(table.head, table.rows, len(table.rows)) for table in shown)

    def html(self) -> str:
        """One self-contained page."""
        from searchnb.reports.page import page

        return page([self])
