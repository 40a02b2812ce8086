"""The map step of every write: documents in, a segment and its counts out. It touches no file."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from typing import NamedTuple

import numpy as np

from searchnb.counts.derived import Batch, DerivedTable
from searchnb.counts.table import Run
from searchnb.documents import Document, digest
from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Analyzer, Settings, analyzer_for
from searchnb.text.normalise import TEXT_BREAK


class Job(NamedTuple):
    settings: Settings
    tables: tuple[DerivedTable, ...]
    label: str
    slot: int
    number: int  # of the segment
    documents: list[Document]
    counted: int  # the first so many are moving from other segments, and are counted already


class Built(NamedTuple):
    data: bytes
    words: int
    runs: dict[str, Run]


def hash_texts(analyzer: Analyzer, texts: Sequence[str]) -> Array:
    """Equal for texts that differ only in spelling form or spacing."""
    normalised = analyzer.joined(texts).split(TEXT_BREAK) if texts else []
    return np.array([digest(" ".join(text.split())) for text in normalised], np.int64)


def class_batch(analyzer: Analyzer, documents: Sequence[Document], label: str, slot: int) -> Batch:
    return Batch(analyzer, documents, [label] * len(documents), np.full(len(documents), slot))


def build(job: Job) -> Built:
    from searchnb.store.whoosh.packing import pack_segment  # classifying need not import Whoosh

    analyzer = analyzer_for(job.settings)
    batch = class_batch(analyzer, job.documents, job.label, job.slot)
    words = analyzer.words(batch.codes, len(job.documents))
    text_hashes = hash_texts(analyzer, batch.texts)
    data = pack_segment(job.number, job.documents, words, batch.keys, text_hashes)
    if job.counted:
        batch = batch.take(np.arange(job.counted, len(job.documents)))
    runs = {table.name: table.build(batch) for table in job.tables} if batch.documents else {}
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
