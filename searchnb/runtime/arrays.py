"""Array types, and the few numpy idioms that several modules share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from searchnb.runtime.jit import Kernel, compiling

Array = NDArray[Any]

_MANY = 20_000  # keys to look for; fewer are left to numpy
_IN_STEP = 64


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
    """Some keys are searched for in step, so that their waits for memory overlap."""
    places, low = np.empty(len(wanted), np.int64), 0
    for first in range(0, len(wanted), _IN_STEP):
        own, keys, size = places[first : first + _IN_STEP], wanted[first:], _IN_STEP
        while low + size < len(ordered) and ordered[low + size] < keys[len(own) - 1]:
            size *= 2
        own[:] = low
        size = min(size, len(ordered) - low) + 1  # how many places each key may still have
        while size > 1:
            half = size >> 1
            for i in range(len(own)):
                own[i] += half * (ordered[np.uint64(own[i] + half - 1)] < keys[i])
            size -= half
        low = own[-1]
    return places


def search_in_order(ordered: Array, wanted: Array) -> Array:
    """`ordered.searchsorted(wanted)`, where `wanted` is in order too."""
    if len(wanted) < _MANY or not compiling():
        return ordered.searchsorted(wanted)
    ordered = ordered.view()
    ordered.flags.writeable = False  # as when it is read from a file: numba compiles for each
    return _search_in_order.sized(0)(ordered, wanted)
