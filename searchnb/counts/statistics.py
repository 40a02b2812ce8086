"""What a document adds to each count table.

Values are integers, in fixed point where they are fractions, so that subtraction is exact.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from searchnb.counts.table import Run, tally
from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Features
from searchnb.text.features import DOCUMENT, HASH_MASK, KIND_SHIFT, KINDS, WORD, WORD_PAIR

MAX_REPEATS = 16  # further repeats of a feature in one text add no mass
RATE_UNIT = 1 << 24
_MASS_UNIT = 1 << 10


@dataclass(frozen=True)
class Statistic:
    name: str
    kinds: int
    columns: int
    values: Callable[[Features], Array]  # one row for each of the texts' features

    def count(self, features: Features, slots: Array) -> Run:
        """The cells of texts whose classes have these slots."""
        keys = features.keys | np.repeat(slots, np.diff(features.starts))
        return tally(keys, self.values(features))


def _presence(features: Features) -> Array:
    """1, and the feature's mass: its part in the text's damped vector of length one."""
    damped, texts = np.minimum(features.repeats, MAX_REPEATS), features.texts()
    values = np.ones((len(damped), 2), np.int32)
    share = damped / np.bincount(texts, damped)[texts]
    values[:, 1] = np.maximum(np.rint(_MASS_UNIT * np.sqrt(share)), 1)
    return values


def _frequency(features: Features) -> Array:
    """1, the occurrences, and the occurrences per word of the text."""
    repeats, texts = features.repeats, features.texts()
    length = np.bincount(texts, repeats * (features.keys >> KIND_SHIFT == WORD))[texts]
    values = np.ones((len(repeats), 3), np.int32)
    values[:, 1], values[:, 2] = repeats, np.rint(RATE_UNIT * (repeats / length))
    return values


PRESENCE = Statistic("presence", KINDS, 2, _presence)  # always stored
FREQUENCY = Statistic("frequency", WORD_PAIR + 1, 3, _frequency)  # stored when the default needs it
STATISTICS = {statistic.name: statistic for statistic in (PRESENCE, FREQUENCY)}


def document_features(keys: Array) -> Array:
    """The presence table also counts each document under its key, to tell which class holds it."""
    return (keys & HASH_MASK) | (DOCUMENT << KIND_SHIFT)


def kind_totals(run: Run) -> Array:
    """The sums of a run of the presence table: (kinds + 1, 2), documents last."""
    bounds = run.keys.searchsorted(np.arange(DOCUMENT + 2) << KIND_SHIFT)
    running = np.concatenate([[[0, 0]], np.cumsum(run.values, axis=0, dtype=np.int64)])
    return np.diff(running[bounds], axis=0)
