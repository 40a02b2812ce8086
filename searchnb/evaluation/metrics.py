"""The figures of one evaluation. Abstentions and unknown labels count as mistakes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from searchnb.runtime.arrays import Array

_BINS = 15
_LENGTHS = (10, 20, 50, 100, 200, 1000)
_THRESHOLDS = (0, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Mistake(NamedTuple):
    text: str
    label: str
    answer: str
    probability: float


def _ratio(top: Array, bottom: Array) -> Array:
    """0 where it is undefined."""
    ratio: Array = np.divide(top, bottom, out=np.zeros(len(top)), where=bottom > 0)
    return ratio


def class_scores(truth: Array, answers: Array, width: int) -> dict[str, Array]:
    """Figures for each class, and `present`: whether it is a true label or an answer at all."""
    support = np.bincount(truth, minlength=width)
    given = np.bincount(answers[answers >= 0], minlength=width)
    right = np.bincount(truth[truth == answers], minlength=width)
    recall, others = _ratio(right, support), len(truth) - support
    specificity = np.where(others > 0, 1 - _ratio(given - right, others), 1)
    return {
        "precision": _ratio(right, given),
        "recall": recall,
        "f1": _ratio(2 * right, support + given),
        "g_mean": np.sqrt(recall * specificity),
        "support": support,
        "present": support + given > 0,
    }


@dataclass(repr=False, eq=False)
class Evaluation:
    """`truth` and `answers` are positions in `labels`, and an answer of -1 is an abstention."""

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

    def __repr__(self) -> str:
        return f"<Evaluation of {self.method}, {self.protocol}: accuracy {self.accuracy:.4f}>"

    @cached_property
    def _right(self) -> Array:
        right: Array = self.truth == self.answers
        return right

    @property
    def accuracy(self) -> float:
        return float(self._right.mean())

    @property
    def abstentions(self) -> int:
        return int((self.answers < 0).sum())

    @cached_property
    def per_class(self) -> dict[str, dict[str, float]]:
        scores = class_scores(self.truth, self.answers, len(self.labels))
        present = np.flatnonzero(scores.pop("present"))
        return {self.labels[c]: {k: v[c].item() for k, v in scores.items()} for c in present}

    def average(self, *, weighted: bool = False) -> dict[str, float]:
        """Over classes: all alike (macro), or by their number of texts."""
        rows = list(self.per_class.values())
        weights = [row["support"] for row in rows] if weighted else None
        names = ("precision", "recall", "f1", "g_mean")
        return {k: float(np.average([row[k] for row in rows], weights=weights)) for k in names}

    @property
    def macro_f1(self) -> float:
        return self.average()["f1"]

    @cached_property
    def confusion(self) -> Array:
        """A row for each true label and a column for each answer; the last is for no answer."""
        width = len(self.labels) + 1
        cells = self.truth * width + self.answers % width
        return np.bincount(cells, minlength=width * (width - 1)).reshape(-1, width)

    def confusions(self, count: int) -> list[tuple[str, str, int]]:
        """The commonest (true label, wrong answer, texts)."""
        wrong = ~self._right & (self.answers >= 0)
        width = len(self.labels)
        pairs, times = np.unique(
            self.truth[wrong] * width + self.answers[wrong], return_counts=True
        )
        return [
            (self.labels[pairs[i] // width], self.labels[pairs[i] % width], int(times[i]))
            for i in np.argsort(-times, kind="stable")[:count]
        ]

    @cached_property
    def reliability(self) -> list[dict[str, float]]:
        """For answers in each of 15 bins of probability: its mean, and how often they are right."""
        bins = np.where(self.answers < 0, -1, np.minimum(self.confidence * _BINS, _BINS - 1) // 1)
        return [
            {
                "probability": float(self.confidence[inside].mean()),
                "accuracy": float(self._right[inside].mean()),
                "texts": int(inside.sum()),
            }
            for inside in (bins == b for b in range(_BINS))
            if inside.any()
        ]

    @property
    def calibration_error(self) -> float:
        gaps = [abs(b["probability"] - b["accuracy"]) * b["texts"] for b in self.reliability]
        return sum(gaps) / max(len(self.truth) - self.abstentions, 1)

    @property
    def by_length(self) -> list[dict[str, Any]]:
        bands = np.searchsorted(_LENGTHS, [len(text) for text in self.texts])
        names = [f"{a + 1}-{b}" for a, b in zip((0, *_LENGTHS), _LENGTHS, strict=False)]
        return [
            {
                "characters": name,
                "texts": int(inside.sum()),
                "accuracy": self._right[inside].mean().item(),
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
                self.labels[self.truth[i]],
                self.labels[self.answers[i]],
                float(self.confidence[i]),
            )
            for i in wrong[np.argsort(-self.confidence[wrong], kind="stable")[:count]]
        ]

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
            "unknown_labels": self.unknown_labels,
            "in_collection": self.in_collection,
            "near_copies": self.near_copies,
            "per_class": self.per_class,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
            "by_length": self.by_length,
            "coverage": self.coverage(),
        }

    def html(self) -> str:
        """One self-contained page."""
        from searchnb.reports.page import page

        return page([self])
