"""The running estimate of accuracy on the pool's unlabelled texts.

A check is a text that was drawn at random, and scored before it was learnt. The model has improved
since most of them, so their mean would be too low. The log-odds of a right answer are therefore
taken to follow a learning curve: a line in the log of the labels, of uncertain slope, from which
they wander. The estimate is that curve's present value, by Laplace's approximation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.pool import CHECKS, CHOSEN, FOUND, PoolState
from searchnb.documents import Document
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array

_FEWEST = 5  # checks for an estimate
_REACH = 1.645  # standard deviations to either end of a 90% interval
_LEVEL, _LEVEL_SPREAD = 0.7, 2.0
_SLOPE, _SLOPE_SPREAD = 0.58, 0.4
_WANDER = 0.2  # for each unit of the log of the labels
_BINS = 8  # in each such unit
_MOST_GROWTH = 1.25  # of the pool; after more, earlier checks speak of other texts


class Stage(NamedTuple):
    """How far the labelling had come."""

    documents: int
    taught: int  # those that did not come from a search, which teach little for their number
    texts: int  # in the pool
    unlabelled: int

    @classmethod
    def of(cls, pool: PoolState) -> Stage:
        documents, texts = pool.snapshot.document_count, len(pool.index)
        unlabelled = texts - int(np.count_nonzero(pool.labelled))
        return cls(documents, max(documents - pool.total(FOUND), 0), texts, unlabelled)


class Check(NamedTuple):
    key: int  # of the text
    right: bool | None  # None if it was skipped
    stage: Stage


class Point(NamedTuple):
    """The estimate as it stood at so many labels."""

    labels: int
    accuracy: float
    low: float
    high: float


@dataclass
class Estimate:
    """The share of the pool's unlabelled texts that the model answers rightly.

    From `low` to `high` is a 90% interval. All three figures are None with under five `checks`.
    `labels` is the number of documents, and `course` the estimate as they came in.
    """

    accuracy: float | None
    low: float | None
    high: float | None
    checks: int
    labels: int
    course: list[Point]

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "course": [point._asdict() for point in self.course]}

    def __str__(self) -> str:
        if self.accuracy is None:
            return f"not known until {_FEWEST} random texts are labelled ({self.checks} so far)"
        return (
            f"{self.accuracy:.1%} (90% interval {self.low:.1%} to {self.high:.1%}, "
            f"from {self.checks:,} random texts)"
        )


def checks_of(pool: PoolState) -> list[Check]:
    """The last of each text, oldest first."""
    checks: dict[int, Check] = {}
    try:
        for _, noted in pool.notes(CHECKS):
            for key, right, stage in noted:
                checks.pop(key, None)
                checks[key] = Check(key, right, Stage(*stage))
    except TypeError, ValueError:
        raise DamageError("the journal cannot be read") from None
    return list(checks.values())


def _scales(stages: Array) -> tuple[Array, Array]:
    """What the curve rises along, and what it wanders along.

    It rises faster as the pool runs out, because the hard texts are taken from it first.
    """
    documents, taught, texts, unlabelled = stages.T
    drained = np.log((texts + 1) / (unlabelled + 1)).clip(0, 1) * taught / (documents + 1)
    return np.log(taught + 10) + 3 * drained, np.log(documents + 10) + 3 * drained


def _log_odds(right: Array, stages: Array, now: Stage) -> tuple[float, float]:
    """Of a right answer now: their mean and standard deviation."""
    rise, wander = (scale[-1] - scale[:-1] for scale in _scales(np.vstack([stages, now])))
    cells = np.round(rise * _BINS) + 1000 * np.round(wander * _BINS)
    _, bins, sizes = np.unique(cells, return_inverse=True, return_counts=True)
    rise, wander, share = (np.bincount(bins, v) / sizes for v in (rise, abs(wander), right))
    prior = _LEVEL - _SLOPE * rise
    covariance = _LEVEL_SPREAD**2 + _SLOPE_SPREAD**2 * np.outer(rise, rise)
    covariance += _WANDER**2 * np.minimum.outer(wander, wander)
    eased = (share * sizes + 0.5) / (sizes + 1)
    curve = np.log(eased / (1 - eased))
    for _ in range(30):  # Newton's steps
        p = 1 / (1 + np.exp(-curve))
        noisy = covariance + np.diag(1 / (sizes * p * (1 - p)))
        pull = np.linalg.solve(noisy, curve - prior + (share - p) / (p * (1 - p)))
        step = prior + covariance @ pull - curve
        curve += step.clip(-1, 1)
        if abs(step).max() < 1e-4:
            break
    known = _LEVEL_SPREAD**4 * np.linalg.solve(noisy, np.ones(len(sizes))).sum()
    return _LEVEL + _LEVEL_SPREAD**2 * pull.sum(), math.sqrt(_LEVEL_SPREAD**2 - known)


@lru_cache(maxsize=128)
def _point(table: bytes, now: Stage) -> Point | None:
    """A skipped check may be a hard one, so the low end counts it as a wrong answer."""
    rows = np.frombuffer(table).reshape(-1, 1 + len(now))
    right, stages = rows[:, 0], rows[:, 1:]
    if (settled := ~np.isnan(right)).sum() < _FEWEST:
        return None
    mean, spread = least = _log_odds(right[settled], stages[settled], now)
    if not settled.all():
        least = _log_odds(np.nan_to_num(right), stages, now)
    low = min(least[0] - _REACH * least[1], mean - _REACH * spread)
    accuracy, low, high = (1 / (1 + math.exp(-x)) for x in (mean, low, mean + _REACH * spread))
    flawless = (1 - high) * settled.sum() < 1  # which log-odds can come near, but never reach
    return Point(now.documents, accuracy, low, 1.0 if flawless else high)


def estimate_from(checks: Sequence[Check], now: Stage) -> Estimate:
    checks = [c for c in checks if c.stage.documents and c.stage.texts * _MOST_GROWTH >= now.texts]
    table = np.array([(check.right, *check.stage) for check in checks], float)
    course, count = {}, _FEWEST
    while count < len(checks):
        stage = checks[count - 1].stage
        if stage.documents < now.documents and (point := _point(table[:count].tobytes(), stage)):
            course[stage.documents] = point
        count += 1 + count // 8
    settled = sum(check.right is not None for check in checks)
    if not (last := _point(table.tobytes(), now)):
        return Estimate(None, None, None, settled, now.documents, [])
    return Estimate(*last[1:], settled, now.documents, [*sorted(course.values()), last])


def estimate(pool: PoolState) -> Estimate:
    return estimate_from(checks_of(pool), Stage.of(pool))


def chosen_documents(pool: PoolState) -> int:
    """How many documents are no random sample, because the model or a search chose their texts.

    A text that was in the pool before it was labelled counts, whichever call labelled it.
    """
    index, journal, later = pool.index, pool.snapshot.journal, 0
    commits = index.column("commit")
    for positions in index.slices(np.flatnonzero(pool.labelled)):
        subjects = [Document((), text).subject for text in index.texts(positions)]
        first = {event.subject: event.commit for event in reversed(journal.about(subjects))}
        labelled = np.array([first.get(subject, 0) for subject in subjects])
        later += int((labelled > commits[index.first[positions]]).sum())
    return min(max(later, pool.total(CHOSEN)), pool.snapshot.document_count)
