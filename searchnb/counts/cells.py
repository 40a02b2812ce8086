"""Counts laid out for a method to read: a row for each feature, a cell for each class."""

from typing import NamedTuple

import numpy as np

from searchnb.counts.table import Run
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array, group_starts, offsets, owners, search_in_order
from searchnb.runtime.jit import Kernel, prefetch
from searchnb.text.features import CLASS_MASK

_AHEAD = 12  # features whose cells are fetched early


class Cells(NamedTuple):
    """Rows of counts.

    Each row belongs to a view of the collection. Ordinary scoring has one view; leave-one-out has
    one for each text, the collection without that text's group.
    """

    keys: Array  # of each row's feature
    views: Array  # of each row
    starts: Array  # where each row's cells start
    classes: Array  # of each cell, as a position among the sorted labels
    values: Array  # (cells, columns)

    @classmethod
    def of(cls, run: Run, positions: Array) -> Cells:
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
        """The row of each feature, or -1. The rows must be in key order, and the features too."""
        if not len(self.keys):
            return np.full(len(features), -1)
        rows = np.minimum(search_in_order(self.keys, features), len(self.keys) - 1)
        return np.where(self.keys[rows] == features, rows, -1)

    def without(self, absent: Absent, rows: Array, texts: Array, groups: Array) -> Cells:
        """These rows, each as it is without the group of the text that it belongs to.

        `texts` has each row's text, and `groups` each text's group; both ascend. A row of -1 is
        empty. The cells change while this runs, so no other thread may be reading them.
        """
        starts = offsets(np.append(np.diff(self.starts), 0)[rows])
        read = _read_without.sized(2 * int(starts[-1]) + 8 * len(absent.rows))
        classes, values = read(*self[2:], *absent, rows, starts, groups[texts])
        return Cells(np.append(self.keys, 0)[rows], texts, starts, classes, values)


class Absent(NamedTuple):
    """What some groups of documents have added to some `Cells`."""

    starts: Array  # where each group's documents start
    classes: Array  # of each document
    copies: Array  # how many equal documents it stands for
    spans: Array  # (documents, 2): where its features start and end
    rows: Array  # of each feature, in the cells
    values: Array  # what each feature added


@Kernel
def _read_without(
    old_starts: Array,
    old_classes: Array,
    old_values: Array,
    members: Array,
    own_classes: Array,
    copies: Array,
    spans: Array,
    own_rows: Array,
    own_values: Array,
    rows: Array,
    starts: Array,
    groups: Array,
) -> tuple[Array, Array]:
    """Group by group: subtract its documents, copy its rows, and add the documents again."""
    columns = old_values.shape[1]
    classes = np.empty(starts[-1], np.int32)
    values = np.empty((starts[-1], columns), np.int64)
    flat, old_flat, step, row = values.reshape(-1), old_values.reshape(-1), np.uint64(columns), 0
    for group in range(len(members) - 1):
        for sign in (-1, 1):
            for document in range(members[group], members[group + 1]):
                own, times = own_classes[document], sign * copies[document]
                for i in range(spans[document, 0], spans[document, 1]):
                    ahead = own_rows[min(i + _AHEAD, len(own_rows) - 1)]
                    prefetch(old_classes, old_starts[ahead])
                    prefetch(old_flat, old_starts[ahead] * columns)
                    if own_rows[i] < 0:
                        continue
                    cell, last = old_starts[own_rows[i]], old_starts[own_rows[i] + 1] - 1
                    while cell < last and old_classes[cell] != own:
                        cell += 1
                    for k in range(columns):
                        old_values[cell, k] += times * own_values[i, k]
            while row < len(rows) and groups[row] == group:
                # Flat and unsigned, so that numba has no index to work out or to test.
                old, new = np.uint64(old_starts[rows[row]]), np.uint64(starts[row])
                length = np.uint64(starts[row + 1] - starts[row])
                for n in range(length):
                    classes[new + n] = old_classes[old + n]
                for n in range(length * step):
                    flat[new * step + n] = old_flat[old * step + n]
                row += 1
    return classes, values
