"""Array types, and the few numpy idioms that several modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchnb.runtime.jit import Kernel, compiling

Array = NDArray[Any]

_MANY = 20_000  # keys to look for; fewer are left to numpy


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


@Kernel
def _search_in_order(ordered: Array, wanted: Array) -> Array:
    """Each search starts where the last one ended, with steps that double."""
    places, low = np.empty(len(wanted), np.int64), 0
    for i in range(len(wanted)):
        step = 8
        while low + step < len(ordered) and ordered[np.uint64(low + step)] < wanted[i]:
            low, step = low + step, 2 * step
        high = min(low + step, len(ordered))
        while low < high:
            middle = (low + high) >> 1
            later = ordered[np.uint64(middle)] < wanted[i]
            low, high = (middle + 1, high) if later else (low, middle)
        places[i] = low
    return places


def search_in_order(ordered: Array, wanted: Array) -> Array:
    """`ordered.searchsorted(wanted)`, where `wanted` is in order too."""
    if len(wanted) < _MANY or not compiling():
        return ordered.searchsorted(wanted)
    ordered = ordered.view()
    ordered.flags.writeable = False  # as when it is read from a file: numba compiles for each
    return _search_in_order.sized(0)(ordered, wanted)
