"""Answers, for one text and for many."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np

from searchnb.errors import InputError
from searchnb.runtime.arrays import Array


class Prediction:
    """`label` is None if there is no answer: the text has no known letter, digit or emoji, or
    its best class is below the minimum probability. `probability` is the best class's, and 0 for
    a text with nothing known.
    """

    __slots__ = ("_classes", "_row", "label", "probability")

    def __init__(self, classes: list[str], row: Array, minimum: float) -> None:
        self._classes, self._row = classes, row
        best = int(row.item(-1))
        self.probability: float = row.item(best) if best >= 0 else 0.0
        self.label = classes[best] if best >= 0 and self.probability >= minimum else None

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class's probability, the highest first."""
        return dict(self.top(len(self._classes)))

    def top(self, k: int) -> list[tuple[str, float]]:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        order = np.argsort(-self._row[:-1], kind="stable")[:k]
        return [(self._classes[i], self._row.item(i)) for i in order.tolist()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prediction):
            return NotImplemented
        return (self.label, self.probabilities) == (other.label, other.probabilities)

    def __hash__(self) -> int:
        return hash((self.label, self.probability))

    def __repr__(self) -> str:
        return f"Prediction(label={self.label!r}, probability={self.probability:.4f})"


class Predictions(Sequence[Prediction]):
    """`probabilities` has a row for each text and a column for each of `classes`."""

    def __init__(self, classes: list[str], rows: Array, minimum: float) -> None:
        self.classes, self._rows, self._minimum = list(classes), rows, minimum

    @property
    def probabilities(self) -> Array:
        return self._rows[:, :-1]

    @property
    def confidence(self) -> Array:
        """Each text's `probability`."""
        return np.where(self._rows[:, -1] < 0, 0.0, self.probabilities.max(axis=1))

    @property
    def winners(self) -> Array:
        """The column of each answer, or -1 where there is none."""
        best = self._rows[:, -1].astype(np.int64)
        return np.where(self._rows[np.arange(len(best)), best] >= self._minimum, best, -1)

    @property
    def labels(self) -> list[str | None]:
        names = [*self.classes, None]
        return [names[i] for i in self.winners.tolist()]

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> "Predictions": ...
    def __getitem__(self, index: int | slice) -> "Prediction | Predictions":
        if isinstance(index, slice):
            return Predictions(self.classes, self._rows[index], self._minimum)
        return Prediction(self.classes, self._rows[index], self._minimum)

    def __iter__(self) -> Iterator[Prediction]:
        return (Prediction(self.classes, row, self._minimum) for row in self._rows)

    def __repr__(self) -> str:
        return f"<Predictions for {len(self):,} texts>"
