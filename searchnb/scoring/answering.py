"""The step from evidence to an answer: one class, several or none.

Evidence is an array with a row for each text. A row holds a score for each class, and then 0, or
NOTHING_KNOWN if nothing in the text can carry an answer. The scores are log-probabilities up to a
constant; in a multi-label collection they are log-odds. A class with no documents has -inf.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from searchnb.counts.sheet import soften
from searchnb.documents import NO_CLASS
from searchnb.errors import InputError
from searchnb.methods.base import Parameters
from searchnb.prediction import LIKE_NO_CLASS, NOTHING_KNOWN, TOO_UNSURE, Predictions
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel
from searchnb.scoring.precision import Thresholds

_FAR = 30.0  # log-odds; no label is quite certain, unless a correction says so


class Request(NamedTuple):
    """What a caller asks of the answers."""

    labels: Iterable[str] | None = None  # the classes to choose among
    minimum: float = 0  # the least probability of an answer
    precision: Thresholds | None = None


def require_minimum(minimum: float) -> None:
    if not 0 <= minimum <= 1:
        raise InputError(f"the minimum probability must be from 0 to 1, not {minimum!r}")


def require_classes(named: set[str], labels: list[str]) -> None:
    if unknown := sorted(named.difference(labels)):
        raise InputError(f"no class {unknown[0]!r} in the collection")


@Kernel
def _choose_one(rows: Array, allowed: Array, floors: Array, first: int) -> None:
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
            row[width] = best if row[best] >= floors[best] else TOO_UNSURE


@Kernel
def _choose_several(
    rows: Array, allowed: Array, floors: Array, first: int, thresholds: Array, at_least_one: bool
) -> None:
    """The verdict is the best label that is given.

    Those are the labels that reach their `thresholds`. With `at_least_one` and no such label, it
    is the likeliest, if that reaches its floor.
    """
    width = len(allowed)
    for text in range(len(rows)):
        row = rows[text]
        best, given, top, top_given = -1, -1, 0.0, 0.0
        for c in range(width):
            possible = allowed[c] and row[c] > -math.inf
            p = 1 / (1 + math.exp(-min(max(row[c], -_FAR), _FAR))) if possible else 0.0
            row[c] = p
            if p > top and c >= first:
                best, top = c, p
            if p >= thresholds[c] and p > top_given and c >= first:
                given, top_given = c, p
        if best < 0 or row[width] < 0:
            row[width] = NOTHING_KNOWN
        elif given >= 0:
            row[width] = given
        elif first and row[0] > top:
            row[width] = LIKE_NO_CLASS
        else:
            row[width] = best if at_least_one and top >= floors[best] else TOO_UNSURE


class Answering:
    """How one request turns evidence about `classes` into predictions.

    `several` has the fitted thresholds of a multi-label collection, and is None for another.
    """

    def __init__(
        self, classes: list[str], several: Parameters | None, request: Request, commit: int = 0
    ) -> None:
        labels, minimum, precision = request
        require_minimum(minimum)
        self._commit = commit
        self.plain = labels is None and not minimum and not precision  # nothing is asked
        self._classes, self._first = classes, int(classes[0] == NO_CLASS)
        self._floors = np.full(len(classes), float(minimum))
        if precision:
            self._floors = np.maximum(self._floors, precision.of(classes))
        self._thresholds, self._at_least_one = None, False
        if several:
            # A minimum takes the fitted thresholds' place, so it can also ask for more labels.
            fitted = Thresholds(several["thresholds"], several["threshold"]).of(classes)
            self._thresholds = np.maximum(0 if minimum else fitted, self._floors)
            self._at_least_one = several["at_least_one"] and labels is None
        self._allowed, self._shown = np.ones(len(classes), bool), classes[self._first :]
        if labels is not None:
            if not isinstance(labels, Iterable):
                raise InputError(f"labels must be a list, not {labels!r:.40}")
            chosen = {labels} if isinstance(labels, str) else set(map(str, labels))
            require_classes(chosen, self._shown)
            if not chosen:
                raise InputError("no labels to choose among")
            self._allowed[self._first :] = [label in chosen for label in self._shown]
            self._shown = [label for label in self._shown if label in chosen]

    def decide(self, rows: Array) -> None:
        """Turn each row of evidence into probabilities and a verdict, in place."""
        shared = rows, self._allowed, self._floors, self._first
        if self._thresholds is None:
            _choose_one.sized(2 * rows.size)(*shared)
        else:
            _choose_several.sized(2 * rows.size)(*shared, self._thresholds, self._at_least_one)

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
        thresholds = None if self._thresholds is None else np.minimum(self._thresholds, 1)
        if len(self._shown) < len(self._classes):
            columns = np.flatnonzero(self._allowed)[self._first :]
            rows = rows[:, np.append(columns, -1)]
            rows[:, -1] = np.where(rows[:, -1] < 0, rows[:, -1], columns.searchsorted(rows[:, -1]))
            thresholds = None if thresholds is None else thresholds[columns]
        return Predictions(self._shown, rows, 0, thresholds, self._commit)
