"""The map step of every write: documents in, a segment and its counts out. It touches no file."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np

from searchnb.counts.statistics import PRESENCE, STATISTICS, document_features
from searchnb.counts.table import Run, joined, tally
from searchnb.documents import Document, digest
from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Analyzer, Features, Settings, analyzer_for
from searchnb.text.features import KIND_SHIFT
from searchnb.text.normalise import TEXT_BREAK


class Job(NamedTuple):
    settings: Settings
    statistics: tuple[str, ...]
    slot: int
    number: int  # of the segment
    documents: list[Document]
    counted: int  # the first so many are moving from other segments, and are counted already


class Built(NamedTuple):
    data: bytes
    words: int
    runs: dict[str, Run]


def document_keys(documents: Iterable[Document]) -> Array:
    return np.array([document.key for document in documents], np.int64)


def hash_texts(analyzer: Analyzer, texts: Sequence[str]) -> Array:
    """Equal for texts that differ only in spelling form or spacing."""
    normalised = analyzer.joined(texts).split(TEXT_BREAK) if texts else []
    return np.array([digest(" ".join(text.split())) for text in normalised], np.int64)


def count_documents(
    features: Features, keys: Array, slot: int, statistics: Sequence[str]
) -> dict[str, Run]:
    """What the documents of one class that have these keys add to each table."""
    runs = {}
    slots = np.full(len(keys), slot)
    for name in statistics:
        statistic, kept = STATISTICS[name], features
        if statistic is not PRESENCE:
            chosen = np.flatnonzero(features.keys >> KIND_SHIFT < statistic.kinds)
            starts = chosen.searchsorted(features.starts)
            kept = Features(starts, features.keys[chosen], features.repeats[chosen])
        runs[name] = statistic.count(kept, slots)
    ledger = tally(
        document_features(keys) | slot, np.tile(np.array([1, 0], np.int32), (len(keys), 1))
    )
    runs[PRESENCE.name] = joined([runs[PRESENCE.name], ledger])
    return runs


def build(job: Job) -> Built:
    from searchnb.store.whoosh.packing import pack_segment  # classifying need not import Whoosh

    analyzer = analyzer_for(job.settings)
    texts = [document.text for document in job.documents]
    codes = analyzer.codes(texts)
    words = analyzer.words(codes, len(texts))
    keys = document_keys(job.documents)
    data = pack_segment(job.number, job.documents, words, keys, hash_texts(analyzer, texts))
    new = keys[job.counted :]
    if not len(new):
        return Built(data, len(words.keys), {})
    if job.counted:
        codes = analyzer.codes(texts[job.counted :])
    runs = count_documents(analyzer.features(codes, len(new)), new, job.slot, job.statistics)
    return Built(data, len(words.keys), runs)


class Builder:
    """Runs jobs here or on an executor, and hands the results back in order."""

    def __init__(self, executor: Executor | None, accept: Callable[[Job, Built], None]) -> None:
        self._executor, self._accept = executor, accept
        self._running: deque[tuple[Job, Future[Built]]] = deque()

    def submit(self, job: Job) -> None:
        if self._executor is None:
            self._accept(job, build(job))
        else:
            self._running.append((job, self._executor.submit(build, job)))
            self.wait(leave=16)

    def wait(self, leave: int = 0) -> None:
        while len(self._running) > leave:
            job, future = self._running.popleft()
            self._accept(job, future.result())
