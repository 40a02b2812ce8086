"""A sparse table of integers that adds and subtracts: a few immutable sorted runs, summed.

A cell's key is its feature's key with the class's slot in the low bits. Its first value is the
number of documents; a cell whose values sum to zero does not exist.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from searchnb.runtime.arrays import Array, group_starts, ranges, search_in_order
from searchnb.text.features import CLASS_MASK, KIND_SHIFT

_SLICE_CELLS = 30_000  # whole-table work goes in slices that fit the processor's cache


class Run(NamedTuple):
    keys: Array  # int64, sorted, distinct
    values: Array  # (cells, columns)

    def negated(self) -> Run:
        return Run(self.keys, -self.values)

    def take(self, chosen: Array) -> Run:
        return Run(self.keys.take(chosen), self.values.take(chosen, axis=0))


def empty_run(columns: int) -> Run:
    return Run(np.zeros(0, np.int64), np.zeros((0, columns), np.int32))


def narrowed(sums: Array) -> Array:
    return sums.astype(np.int32) if np.abs(sums).max() < 2**31 else sums


def tally(keys: Array, values: Array, *, presorted: bool = False) -> Run:
    """Sum the values of equal keys. `presorted` says that the keys are a few sorted stretches."""
    if not len(keys):
        return empty_run(values.shape[1])
    keys, values = Run(keys, values).take(np.argsort(keys, kind="stable" if presorted else None))
    starts = group_starts(keys)
    running = np.zeros((len(keys) + 1, values.shape[1]), np.int64)
    np.cumsum(values, axis=0, out=running[1:])
    sums = narrowed(np.diff(running.take(starts, axis=0), axis=0))
    run = Run(keys[starts[:-1]], sums)
    if sums[:, 0].all():
        return run
    return run.take(np.flatnonzero(sums.any(axis=1)))


def joined(runs: Sequence[Run]) -> Run:
    """End to end: a run itself if their keys follow one another."""
    return Run(np.concatenate([r.keys for r in runs]), np.concatenate([r.values for r in runs]))


class CountTable:
    def __init__(self, runs: Sequence[Run], columns: int) -> None:
        self.runs = tuple(runs)
        self.columns = columns

    def size(self, kinds: int) -> int:
        """At most how many cells the first `kinds` kinds have."""
        return sum(int(run.keys.searchsorted(kinds << KIND_SHIFT)) for run in self.runs)

    def _summed(self, parts: Sequence[Run]) -> Run:
        parts = [part for part in parts if len(part.keys)]
        if len(parts) < 2:
            return parts[0] if parts else empty_run(self.columns)
        return tally(*joined(parts), presorted=True)

    def select(self, features: Array) -> Run:
        """The cells of these features, which are sorted and distinct."""
        # Where each feature's cells start and end, in turn, so that the second search is near.
        bounds = features.repeat(2)
        bounds[1::2] += CLASS_MASK + 1
        places = [search_in_order(run.keys, bounds) for run in self.runs]
        pairs = zip(self.runs, places, strict=True)
        return self._summed([run.take(ranges(at[::2], at[1::2])) for run, at in pairs])

    def slices(self, kinds: int = 8) -> Iterator[Run]:
        """Every cell of the first `kinds` kinds, in order, with no feature split in two."""
        if not self.runs:
            return
        end = (kinds << KIND_SHIFT) - 1
        largest = max(self.runs, key=lambda run: len(run.keys)).keys
        step = _SLICE_CELLS // (1 + self.columns // 8)
        cuts = largest[step::step] | CLASS_MASK
        cuts = np.concatenate([[-1], cuts[cuts < end], [end]])
        bounds = [run.keys.searchsorted(cuts, "right") for run in self.runs]
        for i in range(len(cuts) - 1):
            yield self._summed(
                [
                    Run(run.keys[at[i] : at[i + 1]], run.values[at[i] : at[i + 1]])
                    for run, at in zip(self.runs, bounds, strict=True)
                ]
            )

    def merged(self, kinds: int = 8) -> Run:
        return joined([empty_run(self.columns), *self.slices(kinds)])
