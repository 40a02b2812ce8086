"""How like a vector is to each class's nearest documents: a soft maximum of their cosines."""

import numpy as np

from searchnb.runtime.arrays import Array, group_starts
from searchnb.vectors.scaling import UNIT, unit

MOST_NEIGHBOURS = 16_000  # comparing a text with these costs a small part of encoding it
_MOST_IN_CLASS = 1_000  # so large a class is known well by its mean
_SHARPNESS = 20
_FLOOR = 1e-4  # the likeness of a class with no documents, before its logarithm
_CHUNK = 256


def fair_share(classes: Array, most: int) -> Array:
    """The positions of about `most` items, by class: each class's first, and all of a small one."""
    order = np.argsort(classes, kind="stable")
    starts = group_starts(classes[order])
    ranks = np.arange(len(order)) - np.repeat(starts[:-1], np.diff(starts))
    each = max(int(np.bincount(ranks).cumsum().searchsorted(most, "right")), 1)
    chosen: Array = order[ranks < min(each, _MOST_IN_CLASS)]
    return chosen


class Neighbours:
    """`stored` has documents' vectors in fixed point, in the order of their `classes`.

    They may be cut to their first dimensions, and then only those are compared.
    """

    def __init__(self, stored: Array, classes: Array, width: int, centre: Array) -> None:
        self.stored, self.classes, self._width = stored, classes, width
        self._centre = centre[: stored.shape[1]]
        self._vectors = unit(stored - UNIT * self._centre)
        self._starts = group_starts(classes)

    def scores(self, vectors: Array, groups: tuple[Array, Array] | None = None) -> Array:
        """(texts, classes), in hundredths of a cosine.

        `groups` has a number for each text and one for each neighbour. Equal ones do not meet.
        """
        totals, sizes = np.zeros((2, len(vectors), self._width))
        firsts = self._starts[:-1]
        present = self.classes[firsts]
        sizes[:, present] = np.diff(self._starts)
        queries = _SHARPNESS * unit(vectors[:, : len(self._centre)] - self._centre)
        for start in range(0, len(vectors) if len(present) else 0, _CHUNK):
            part = slice(start, start + _CHUNK)
            alike = queries[part] @ self._vectors.T
            np.exp(alike, out=alike)
            if groups:
                texts, absent = np.nonzero(groups[0][part, None] == groups[1])
                alike[texts, absent] = 0
                np.subtract.at(sizes, (start + texts, self.classes[absent]), 1)
            totals[part, present] = np.add.reduceat(alike, firsts, axis=1)
        scores: Array = np.log(totals / np.maximum(sizes, 1) + _FLOOR) * (100 / _SHARPNESS)
        return scores
