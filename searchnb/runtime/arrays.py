"""Array types, and the few numpy idioms that several modules share."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_STRETCH = 512


def offsets(lengths: Array) -> Array:
    """Where each of several consecutive stretches starts, followed by their end."""
    result = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=result[1:])
    return result


def owners(starts: Array) -> Array:
    """For each item, the number of the stretch that holds it. The inverse of `offsets`."""
    return np.repeat(np.arange(len(starts) - 1), starts[1:] - starts[:-1])


def ranges(starts: Array, ends: Array) -> Array:
    """All of `range(start, end)` for each pair, end to end."""
    lengths = ends - starts
    bounds = offsets(lengths)
    result: Array = np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])
    return result


def group_starts(ordered: Array) -> Array:
    """Where each stretch of equal values starts, followed by the end."""
    changes = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:-1])
    return np.flatnonzero(changes)


def unique(values: Array) -> Array:
    """The distinct values in order. For hashes, sorting is far quicker than `np.unique`."""
    ordered = np.sort(values)
    return ordered[group_starts(ordered)[:-1]]


def search_in_order(ordered: Array, wanted: Array) -> Array:
    """`ordered.searchsorted(wanted)`, where `wanted` is in order too.

    Each few hundred are looked for in the stretch that holds them, which stays in the cache.
    """
    if len(wanted) <= _STRETCH:
        return ordered.searchsorted(wanted)
    places = np.empty(len(wanted), np.int64)
    bounds = [*ordered.searchsorted(wanted[::_STRETCH]).tolist(), len(ordered)]
    for i, (first, end) in enumerate(itertools.pairwise(bounds)):
        part = slice(i * _STRETCH, (i + 1) * _STRETCH)
        places[part] = ordered[first:end].searchsorted(wanted[part]) + first
    return places
