"""The step from evidence to an answer: one class, several or none.

Evidence is an array with a row for each text. A row holds a score for each class, and then 0, or
NOTHING_KNOWN if nothing in the text can carry an answer. The scores are log-probabilities up to a
constant; in a multi-label collection they are log-odds. A class with no documents has -inf.
"""

from collections.abc import Iterable

import numpy as np

from searchnb.counts.sheet import soften
from searchnb.documents import NO_CLASS
from searchnb.errors import InputError
from searchnb.prediction import LIKE_NO_CLASS, NOTHING_KNOWN, TOO_UNSURE, Predictions
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel


def require_minimum(minimum: float) -> None:
    if not 0 <= minimum <= 1:
        raise InputError(f"the minimum probability must be from 0 to 1, not {minimum!r}")


@Kernel
def _choose_one(rows: Array, allowed: Array, thresholds: Array, first: int) -> None:
    """`first` is 1 if column 0 stands for the documents of no class, and else 0."""
    width = len(allowed)
    for text in range(len(rows)):
        row = rows[text]
        for c in range(width):
            if not allowed[c]:
                row[c] = -np.inf
        best = soften(row, width)
        if best < 0 or row[width] < 0:
            row[width] = NOTHING_KNOWN
        elif best < first:
            row[width] = LIKE_NO_CLASS
        else:
            row[width] = best if row[best] >= thresholds[best] else TOO_UNSURE


class Answering:
    """How one request turns evidence about `classes` into predictions.

    `labels` are the classes to choose among, and `minimum` the least probability of an answer.
    """

    def __init__(
        self, classes: list[str], labels: Iterable[str] | None = None, minimum: float = 0
    ) -> None:
        require_minimum(minimum)
        self._classes, self._first = classes, int(classes[0] == NO_CLASS)
        self._thresholds = np.full(len(classes), float(minimum))
        self._allowed, self._shown = np.ones(len(classes), bool), classes[self._first :]
        if labels is not None:
            chosen = {labels} if isinstance(labels, str) else set(map(str, labels))
            if unknown := sorted(chosen.difference(self._shown)):
                raise InputError(f"no class {unknown[0]!r} in the collection")
            if not chosen:
                raise InputError("no labels to choose among")
            self._allowed[self._first :] = [label in chosen for label in self._shown]
            self._shown = [label for label in self._shown if label in chosen]

    def decide(self, rows: Array) -> None:
        """Turn each row of evidence into probabilities and a verdict, in place."""
        _choose_one.sized(2 * rows.size)(rows, self._allowed, self._thresholds, self._first)

    def overrule(self, row: Array, labels: Iterable[str]) -> None:
        """Make a decided row answer `labels` for certain, unless all of them are ruled out."""
        columns = [self._classes.index(label) for label in labels]
        kept = [c for c in columns if self._allowed[c]]
        if kept or not columns:
            row[:] = 0
            row[kept] = 1
            row[-1] = kept[0] if kept else LIKE_NO_CLASS

    def predictions(self, rows: Array) -> Predictions:
        """Decided rows, without the columns of what was ruled out or is no class."""
        if len(self._shown) < len(self._classes):
            columns = np.flatnonzero(self._allowed)[self._first :]
            rows = rows[:, np.append(columns, -1)]
            rows[:, -1] = np.where(rows[:, -1] < 0, rows[:, -1], columns.searchsorted(rows[:, -1]))
        return Predictions(self._shown, rows, 0)
