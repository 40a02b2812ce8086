"""Counts laid out for a method to read: a row for each feature, a cell for each class."""

from typing import NamedTuple

import numpy as np

from searchnb.counts.table import Run
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, offsets, owners
from searchnb.runtime.jit import Kernel
from searchnb.text.analyzer import Features
from searchnb.text.features import CLASS_MASK


class Cells(NamedTuple):
    """Rows of counts.

    Each row belongs to a view of the collection. Ordinary scoring has one view; leave-one-out has
    one for each text, the collection without that text.
    """

    keys: Array  # of each row's feature
    views: Array  # of each row
    starts: Array  # where each row's cells start
    classes: Array  # of each cell, as a position among the sorted labels
    values: Array  # (cells, columns)

    @classmethod
    def of(cls, run: Run, positions: Array) -> "Cells":
        """`positions` maps the slot of each class to its position, and other slots to -1."""
        features = run.keys & ~CLASS_MASK
        starts = group_starts(features)
        classes = positions[run.keys & CLASS_MASK]
        if len(classes) and min(classes.min(), run.values.min()) < 0:
            raise DamageError("the count table does not match the classes")
        views = np.zeros(len(starts) - 1, np.int64)
        return cls(features[starts[:-1]], views, starts, classes, run.values.astype(np.int64))

    def rows(self) -> Array:
        """The row of each cell."""
        return owners(self.starts)

    def row_sums(self, values: Array) -> Array:
        return np.bincount(self.rows(), values, len(self.keys))

    def find(self, features: Array) -> Array:
        """The row of each feature, or -1. The rows must be in key order."""
        if not len(self.keys):
            return np.full(len(features), -1)
        order = np.argsort(features)  # searching in order is several times as fast
        rows = np.empty(len(features), np.int64)
        rows[order] = np.minimum(self.keys.searchsorted(features[order]), len(self.keys) - 1)
        return np.where(self.keys[rows] == features, rows, -1)

    def without(self, features: Features, own_values: Array, copies: Array) -> "Cells":
        """A row for each feature of each text, less that text's own counts.

        `copies[text, class]` is how many documents of the class have that text.
        """
        rows, texts = self.find(features.keys), features.texts()
        starts = offsets(np.append(np.diff(self.starts), 0)[rows])
        subtract = _subtract.sized(3 * int(starts[-1]))
        classes, values = subtract(
            self.starts, self.classes, self.values, rows, starts, texts, own_values, copies
        )
        return Cells(features.keys, texts, starts, classes, values)


@Kernel
def _subtract(
    old_starts: Array,
    old_classes: Array,
    old_values: Array,
    rows: Array,
    starts: Array,
    texts: Array,
    own_values: Array,
    copies: Array,
) -> tuple[Array, Array]:
    classes = np.empty(starts[-1], np.int32)
    values = np.empty((starts[-1], old_values.shape[1]), np.int64)
    for row in range(len(rows)):
        shift = old_starts[rows[row]] - starts[row]
        for cell in range(starts[row], starts[row + 1]):
            classes[cell] = old_classes[cell + shift]
            times = copies[texts[row], classes[cell]]
            for k in range(old_values.shape[1]):
                values[cell, k] = old_values[cell + shift, k] - times * own_values[row, k]
    return classes, values
