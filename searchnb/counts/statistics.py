"""What a document adds to each count table.

Values are integers, in fixed point where they are fractions, so that subtraction is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from searchnb.counts.derived import Batch
from searchnb.counts.signatures import signatures
from searchnb.counts.table import Run, empty_run, joined, narrowed, tally
from searchnb.runtime.arrays import Array, group_starts, offsets
from searchnb.text.analyzer import Features
from searchnb.text.features import (
    CLASS_MASK,
    DOCUMENT,
    HASH_MASK,
    KIND_SHIFT,
    KINDS,
    WORD,
    WORD_PAIR,
)

MAX_REPEATS = 16  # further repeats of a feature in one text add no mass
RATE_UNIT = 1 << 24
_MASS_UNIT = 1 << 10


@dataclass(frozen=True)
class Statistic:
    """A table of the first `kinds` kinds of feature, by class."""

    name: str
    kinds: int
    columns: int
    values: Callable[[Features], Array]  # one row for each of the texts' features

    def count(self, features: Features, slots: Array) -> Run:
        """The cells of texts whose classes have these slots."""
        keys = features.keys | np.repeat(slots, np.diff(features.starts))
        return tally(keys, self.values(features))

    def build(self, batch: Batch) -> Run:
        return self.count(batch.features(self.kinds), batch.slots)


class _Presence(Statistic):
    """It also counts each document under its key, which tells the classes that hold it."""

    def count(self, features: Features, slots: Array) -> Run:
        """Within one class the mass can stand in the slot's place, and be sorted with its key."""
        if not len(features.keys) or (slots != slots[0]).any():
            return super().count(features, slots)
        ordered = np.sort(features.keys | _masses(features))
        starts = group_starts(ordered & ~CLASS_MASK)
        values = np.diff(starts), np.add.reduceat(ordered & CLASS_MASK, starts[:-1])
        return Run(ordered[starts[:-1]] & ~CLASS_MASK | slots[0], narrowed(np.column_stack(values)))

    def build(self, batch: Batch) -> Run:
        ones = np.tile(np.array([1, 0], np.int32), (len(batch.slots), 1))
        return joined(
            [super().build(batch), tally(document_features(batch.keys) | batch.slots, ones)]
        )


class _Overlap(Statistic):
    """Counts a document once for each class after its first, all under slot 0.

    A row of the presence table, summed over classes, less this cell, counts each document once.
    """

    def build(self, batch: Batch) -> Run:
        further = batch.take(np.flatnonzero(~batch.first))
        if not further.documents:
            return empty_run(self.columns)
        return self.count(further.features(self.kinds), np.zeros_like(further.slots))


class _Corrections:
    """Counts each relabelled document under the signature of its text."""

    name, columns = "corrections", 1

    def build(self, batch: Batch) -> Run:
        chosen = batch.take(np.flatnonzero([document.corrected for document in batch.documents]))
        if not chosen.documents:
            return empty_run(self.columns)
        keys = signatures(chosen.codes, len(chosen.documents)) | chosen.slots
        return tally(keys, np.ones((len(keys), 1), np.int32))


def _masses(features: Features) -> Array:
    """Each feature's part in its text's damped vector of length one."""
    damped = np.minimum(features.repeats, MAX_REPEATS)
    totals = np.diff(offsets(damped)[features.starts]).repeat(np.diff(features.starts))
    masses: Array = np.rint(_MASS_UNIT * np.sqrt(damped / totals)).astype(np.int32).clip(1)
    return masses


def _presence(features: Features) -> Array:
    """1, and the feature's mass."""
    values = np.ones((len(features.keys), 2), np.int32)
    values[:, 1] = _masses(features)
    return values


def _frequency(features: Features) -> Array:
    """1, the occurrences, and the occurrences per word of the text."""
    repeats, texts = features.repeats, features.texts()
    length = np.bincount(texts, repeats * (features.keys >> KIND_SHIFT == WORD))[texts]
    values = np.ones((len(repeats), 3), np.int32)
    values[:, 1], values[:, 2] = repeats, np.rint(RATE_UNIT * (repeats / length))
    return values


PRESENCE = _Presence("presence", KINDS, 2, _presence)
FREQUENCY = Statistic("frequency", WORD_PAIR + 1, 3, _frequency)
OVERLAP = _Overlap("overlap", KINDS, 2, _presence)
CORRECTIONS = _Corrections()
STATISTICS = {statistic.name: statistic for statistic in (PRESENCE, FREQUENCY)}  # that methods read


def document_features(keys: Array) -> Array:
    """What stands for whole documents in the presence table."""
    return (keys & HASH_MASK) | (DOCUMENT << KIND_SHIFT)


def kind_totals(run: Run) -> Array:
    """The sums of a run of the presence table: (kinds + 1, 2), documents last."""
    bounds = run.keys.searchsorted(np.arange(DOCUMENT + 2) << KIND_SHIFT)
    return np.stack([np.diff(offsets(column)[bounds]) for column in run.values.T], axis=1)
