"""Predictions with too many probabilities to keep: 100,000 texts and 10,000 classes make 8 GB.

They keep each text's answer. Its probabilities are worked out again, by the same scorer and so on
the same commit, when they are asked for.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from searchnb.prediction import Prediction, Predictions
from searchnb.runtime.arrays import Array

Answer = Callable[[list[str]], Predictions]


class _RescoredPrediction(Prediction):
    __slots__ = ("_position", "_source")

    def __init__(self, source: RescoredPredictions, position: int) -> None:
        self._source, self._position, self.commit = source, position, source.commit
        self._classes, self._thresholds = source.classes, source._thresholds
        best = source.verdicts.item(position)
        self.label = source.classes[best] if best >= 0 else None
        self.probability = source.confidence.item(position)

    @property
    def _row(self) -> Array:  # type: ignore[override]
        return self._source.row(self._position)

    def __reduce__(self) -> Any:
        return Prediction, (self._classes, self._row, 0, self._thresholds, self.commit)


class RescoredPredictions(Predictions):
    """`answer` is asked about `block` texts at a time. There must be at least one text."""

    def __init__(self, answer: Answer, texts: list[str], block: int) -> None:
        self._answer, self._texts, self._block = answer, texts, block
        verdicts, confidence = [], []
        self._label_sets: list[list[str]] = []
        for part in self._parts():
            verdicts.append(part.verdicts)
            confidence.append(part.confidence)
            self._label_sets += part.label_sets if part.multi_label else []
        self._verdicts, self._confidence = np.concatenate(verdicts), np.concatenate(confidence)
        self.classes, self.commit = part.classes, part.commit
        self._minimum, self._thresholds = 0, part._thresholds
        self.row: Callable[[int], Array] = lru_cache(4)(lambda at: answer([texts[at]])._rows[0])

    def _parts(self) -> Iterator[Predictions]:
        for start in range(0, len(self), self._block):
            yield self._answer(self._texts[start : start + self._block])

    @cached_property
    def _rows(self) -> Array:  # type: ignore[override]
        rows = np.empty((len(self), len(self.classes) + 1))
        for number, part in enumerate(self._parts()):
            rows[number * self._block :][: len(part)] = part._rows
        return rows

    @property
    def verdicts(self) -> Array:
        return self._verdicts

    @property
    def confidence(self) -> Array:
        return self._confidence

    @property
    def label_sets(self) -> list[list[str]]:
        if self.multi_label:
            return list(map(list, self._label_sets))
        return [[] if label is None else [label] for label in self.labels]

    def __len__(self) -> int:
        return len(self._texts)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return _RescoredPrediction(self, range(len(self))[index])
        texts = self._texts[index]
        if len(texts) <= self._block:
            return self._answer(texts)
        return RescoredPredictions(self._answer, texts, self._block)

    def __iter__(self) -> Iterator[Prediction]:
        return (_RescoredPrediction(self, position) for position in range(len(self)))

    def __reduce__(self) -> Any:
        return Predictions, (self.classes, self._rows, 0, self._thresholds, self.commit)
