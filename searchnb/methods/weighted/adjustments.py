"""Adjustments: what a fit adds to common features' cells, where some documents have no class.

Counts weigh each feature by itself, so the many features of a phrase such as "can you tell me how"
all speak for the class whose documents happen to use it. That gives a class to texts which should
have none. `separating.py` learns which features a class really needs.

Each cell has FOLDS adjustments, each learnt without one fold of the documents. A new text gets
their mean. A document that is left out gets the one that has not seen it.
"""

from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.tables import ADJUSTMENTS
from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.methods.base import Parameters
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel
from searchnb.text.features import CLASS_MASK

FOLDS = 4  # `separating.py` keeps a sum for each in a variable of its own


class Adjustments(NamedTuple):
    keys: Array  # in order: a feature, with the position of a class in its low bits
    values: Array  # (cells, FOLDS)

    def parameters(self, fitted: Array, factor: float) -> Parameters:
        """Classes are stored by their position among the `fitted` ones, which have biases."""
        keys = self.keys & ~CLASS_MASK | (fitted.cumsum() - 1)[self.keys & CLASS_MASK]
        data = keys.astype("<i8").tobytes() + (factor * self.values).astype("<f4").tobytes()
        return {"adjustments": len(keys), "data": {ADJUSTMENTS: data}}

    @classmethod
    def unpacked(cls, data: Any, cells: int) -> Adjustments:
        values = np.frombuffer(data, "<f4", offset=8 * cells).reshape(cells, FOLDS)
        return cls(np.frombuffer(data, "<i8", cells), values)


class FittedAdjustments:
    """A fit's adjustments, as some views of a corpus get them."""

    def __init__(self, views: Views, parameters: Parameters) -> None:
        data = views.corpus.fitted_data(parameters, ADJUSTMENTS)
        self._adjustments = Adjustments.unpacked(data, parameters["adjustments"])
        self._shares, self._width = views.fold_shares(FOLDS), len(views.corpus.labels)
        # Where each stored class stands now. One that is gone stands behind the others.
        places = {label: c for c, label in enumerate(views.corpus.labels)}
        self._places = np.full(CLASS_MASK + 1, self._width)
        for stored, label in enumerate(parameters["biases"]):
            self._places[stored] = places.get(label, self._width)

    def add(self, worth: Array, cells: Cells) -> None:
        """Add to the worth of each cell that is not empty."""
        spans = self._adjustments.keys.searchsorted([cells.keys, cells.keys + CLASS_MASK + 1])
        run = _add.sized(3 * len(worth))
        run(worth, *cells[1:], spans, *self._adjustments, self._places, self._shares, self._width)


@Kernel
def _add(
    worth: Array,
    views: Array,
    starts: Array,
    classes: Array,
    counts: Array,
    spans: Array,
    keys: Array,
    values: Array,
    places: Array,
    shares: Array,
    width: int,
) -> None:
    by_class = np.zeros(width + 1)
    for r in range(len(views)):
        first, end = spans[0, r], spans[1, r]
        for m in range(first, end):
            total = 0.0
            for fold in range(FOLDS):
                total += shares[views[r], fold] * values[m, fold]
            by_class[places[keys[m] & CLASS_MASK]] = total
        for i in range(starts[r], starts[r + 1] if end > first else 0):
            if counts[i, 0] > 0:
                worth[i] += by_class[classes[i]]
        for m in range(first, end):
            by_class[places[keys[m] & CLASS_MASK]] = 0
