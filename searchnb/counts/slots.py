"""The hash table of a score sheet, from a feature's key to the place of its row.

A slot holds 31 bits that check the key, then the place; or -1. Other bits choose the slot.
"""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, helper, light_helper, prefetch

_AHEAD = 48  # keys; so the processor waits for many cache misses at once
GONE = 0xFFFFFFFF  # the place, in a table of patches, of a feature that no longer has a row


def empty_slots(keys: int) -> Array:
    """A table for at most so many keys."""
    return np.full(2 * keys + 1, -1, np.int64)


@light_helper
def _home(key: int, size: int) -> int:
    return ((key >> 29) & 0x7FFFFFFF) * size >> 31


@light_helper
def _check(key: int) -> int:
    return ((key >> 14) ^ (key >> 45)) & 0x7FFFFFFF


@light_helper
def _probe(slots: Array, key: int) -> int:
    """The slot that holds the key, or the empty one that would."""
    slot, check = _home(key, len(slots)), _check(key)
    while slots[np.uint64(slot)] >= 0 and slots[np.uint64(slot)] >> 32 != check:
        slot = slot + 1 if slot + 1 < len(slots) else 0
    return slot


@Kernel
def _insert(slots: Array, keys: Array, places: Array) -> int:
    new = 0
    for i in range(len(keys)):
        slot = _probe(slots, keys[i])
        new += 1 if slots[slot] < 0 else 0
        slots[slot] = _check(keys[i]) << 32 | places[i]
    return new


def insert(slots: Array, keys: Array, places: Array) -> int:
    """Set the places of these keys. Returns how many were not in the table."""
    return _insert.sized(3 * len(keys))(slots, keys, places)


@helper
def look_up(slots: Array, patches: Array, keys: Array, mask: int) -> Array:
    """The place of each key's row, or -1. What `patches` says of a key holds."""
    places = np.empty(len(keys), np.int64)
    for i in range(min(_AHEAD, len(keys))):
        prefetch(slots, _home(keys[i] & mask, len(slots)))
    for i in range(len(keys)):
        if i + _AHEAD < len(keys):
            prefetch(slots, _home(keys[np.uint64(i + _AHEAD)] & mask, len(slots)))
        found = slots[np.uint64(_home(keys[i] & mask, len(slots)))]
        if (found >= 0) & (found >> 32 != _check(keys[i] & mask)):
            found = slots[np.uint64(_probe(slots, keys[i] & mask))]
        places[i] = (found & 0xFFFFFFFF) | (found >> 63)
    if len(patches) > 1:
        for i in range(len(keys)):
            found = patches[np.uint64(_probe(patches, keys[i] & mask))]
            if found >= 0:
                places[i] = -1 if found & GONE == GONE else found & GONE
    return places
