"""What one embedding says of texts, as a score for each class and each kind of evidence."""

from typing import NamedTuple

import numpy as np

from searchnb.methods.meaning.means import Space
from searchnb.methods.meaning.neighbours import Neighbours
from searchnb.runtime.arrays import Array, ranges
from searchnb.runtime.matrices import dot_products
from searchnb.vectors.scaling import UNIT, squared_lengths, unit

KINDS = "means", "angles", "names", "boundaries", "neighbours"  # the last two an encoder's
_SMALL, _LIFT = 0.1, 0.3  # the share of a typical class where the lift starts; and its most


class Evidence(NamedTuple):
    """All that scoring a new text needs."""

    centre: Array
    axes: Array  # (kinds, classes, dimensions): for each kind but the neighbours
    offsets: Array  # of the first kind
    lifts: Array  # see `small_class_lifts`
    neighbours: Neighbours | None = None

    @property
    def kinds(self) -> int:
        return len(self.axes) + bool(self.neighbours)

    def scores(self, vectors: Array, groups: tuple[Array, Array] | None = None) -> Array:
        """(texts, kinds, classes). `groups` is for `Neighbours.scores`."""
        centred = vectors - self.centre
        along = dot_products(centred, self.axes.reshape(-1, len(self.centre)))
        scores: Array = along.reshape(len(vectors), *self.axes.shape[:2])
        scores[:, 0] += self.offsets
        # Angles and names are in hundredths of a cosine.
        scores[:, 1:3] *= 100 / np.sqrt(squared_lengths(centred) + 1e-12)[:, None, None]
        if not self.neighbours:
            return scores
        return np.hstack([scores, self.neighbours.scores(vectors, groups)[:, None]])


def small_class_lifts(counts: Array, dimensions: int) -> Array:
    """The further weight on each class's lead by the means, where it has one.

    A class that is far smaller than the others loses on words, most of which it has not seen,
    while its mean is already sound. Many such classes share the lift, and so its cost.
    """
    typical = (counts**2).sum() / max(counts.sum(), 1)
    smallness = np.log10(np.maximum(_SMALL * typical / np.maximum(counts, 1), 1)).clip(max=1)
    smallness *= counts > 0
    lifts: Array = _LIFT * 300 / max(dimensions, 100) * smallness / max(smallness.sum(), 1)
    return lifts


def name_directions(stored: Array, named: Array) -> Array:
    """What sets each class's name apart from the other names. `named` says which have one."""
    return unit((stored - stored[named].sum(axis=0) / max(named.sum(), 1)) * named[:, None])


class Absent(NamedTuple):
    """The documents that are left out with some texts, in the order of their groups."""

    groups: Array
    classes: Array
    stored: Array  # their vectors, in fixed point
    cells: Array  # their keys in the table of members


class Classes(NamedTuple):
    """What a corpus holds of one embedding, whatever is fitted."""

    counts: Array
    sums: Array  # in fixed point
    names: Array  # see `name_directions`
    neighbours: tuple[Array, Array, Array] | None = None  # their vectors, classes and cells


class ClassEvidence:
    """The evidence of a corpus's classes in a fitted space."""

    def __init__(self, classes: Classes, space: Space) -> None:
        self._classes, self._space = classes, space
        neighbours = classes.neighbours and Neighbours(
            *classes.neighbours[:2], len(classes.counts), space.centre
        )
        means = space.means(classes.counts, classes.sums / UNIT)
        directions, offsets = space.discriminants(classes.counts, means)
        boundaries = [] if space.boundaries is None else [means @ space.boundaries]
        axes = np.stack([directions, unit(means), classes.names, *boundaries])
        lifts = small_class_lifts(classes.counts, len(space.centre))
        self.evidence = Evidence(space.centre, axes, offsets, lifts, neighbours)

    def left_out(self, vectors: Array, groups: Array, absent: Absent) -> Array:
        """As `Evidence.scores`, for texts that each go without the documents of their group."""
        whole, width = self._classes, len(self._classes.counts)
        marks = None
        if whole.neighbours:
            keys, order = whole.neighbours[2], np.argsort(absent.cells)
            found = order[absent.cells[order].searchsorted(keys).clip(max=len(order) - 1)]
            marks = groups, np.where(absent.cells[found] == keys, absent.groups[found], -1)
        scores = self.evidence.scores(vectors, marks)
        # A group changes the means of its own classes only.
        pairs, places = np.unique(absent.groups * width + absent.classes, return_inverse=True)
        owners, classes = np.divmod(pairs, width)
        counts, sums = whole.counts[classes], whole.sums[classes].astype(float)
        np.subtract.at(counts, places, absent.stored.any(axis=1).astype(counts.dtype))
        np.subtract.at(sums, places, absent.stored.astype(float))
        means = self._space.means(counts, sums / UNIT)
        directions, offsets = self._space.discriminants(counts, means)
        first, end = (owners.searchsorted(groups, side) for side in ("left", "right"))
        texts, changed = np.repeat(np.arange(len(groups)), end - first), ranges(first, end)
        centred, own = vectors[texts] - self._space.centre, classes[changed]
        scores[texts, 0, own] = np.vecdot(centred, directions[changed]) + offsets[changed]
        scores[texts, 1, own] = 100 * np.vecdot(unit(centred), unit(means)[changed])
        if (matrix := self._space.boundaries) is not None:
            scores[texts, 3, own] = np.vecdot(centred, (means @ matrix)[changed])
        return scores
