"""The map step of every write: documents in, a segment and its counts out. It touches no file."""

import unicodedata
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from searchnb.counts.derived import Batch, DerivedTable
from searchnb.counts.fingerprint import fingerprint
from searchnb.counts.table import Run
from searchnb.documents import Document, bulk, digest
from searchnb.errors import InputError
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import foresee
from searchnb.runtime.threads import started, usual_threads
from searchnb.text.analyzer import Analyzer, Settings, analyzer_for
from searchnb.text.normalise import TEXT_BREAK

_THREAD_BULK = 100_000  # about 800 headlines


class Job(NamedTuple):
    settings: Settings
    tables: tuple[DerivedTable, ...]
    label: str
    slot: int
    number: int  # of the segment
    documents: list[Document]
    counted: int  # the first so many are moving from other segments, and are counted already
    keys: Sequence[int] = ()  # of the others, which spares hashing them again


class Built(NamedTuple):
    data: bytes
    words: int
    runs: dict[str, Run]


def _hash_joined(joined: str) -> Array:
    return np.array([digest(" ".join(text.split())) for text in joined.split(TEXT_BREAK)], np.int64)


def hash_texts(analyzer: Analyzer, texts: Sequence[str]) -> Array:
    """Equal for texts that differ only in spelling form or spacing."""
    return _hash_joined(analyzer.joined(texts))[: len(texts)]


def class_batch(analyzer: Analyzer, documents: Sequence[Document], label: str, slot: int) -> Batch:
    return Batch(analyzer, documents, [label] * len(documents), np.full(len(documents), slot))


def build(job: Job) -> Built:
    from searchnb.store.whoosh.packing import pack_segment  # classifying need not import Whoosh

    analyzer = analyzer_for(job.settings)
    batch = class_batch(analyzer, job.documents, job.label, job.slot)
    foresee(15 * len(batch.codes))
    words, text_hashes = batch.words, _hash_joined(batch.joined)
    unkeyed = job.documents[: len(job.documents) - len(job.keys)]
    batch.keys = np.array([*(document.key for document in unkeyed), *job.keys], np.int64)
    data = pack_segment(job.number, job.documents, words, batch.keys, text_hashes)
    if job.counted:
        batch = batch.take(np.arange(job.counted, len(job.documents)))
    runs = {table.name: table.build(batch) for table in job.tables} if batch.documents else {}
    return Built(data, len(words.keys), runs)


@lru_cache(maxsize=8)
def _edition(settings: Settings) -> dict[str, Any]:
    """What decides how a text is counted. The fingerprint alone tries only a few words."""
    from importlib.metadata import version

    libraries = ["opencc"] + [settings.segmenter] * (settings.segmenter != "whitespace")
    return {
        **{library: version(library) for library in libraries},
        "Unicode": unicodedata.unidata_version,
        "analyzer": fingerprint(analyzer_for(settings)),
    }


def _build_alike(job: Job, expected: dict[str, Any]) -> Built:
    """`build` on a worker. Counts that the writer would not repeat could never be subtracted."""
    for name, found in _edition(job.settings).items():
        if found != expected.get(name):
            raise InputError(
                f"a worker has another {name} ({found}, not {expected.get(name)}); "
                "install the same versions of searchnb and its libraries on every worker"
            )
    return build(job)


class Builder:
    """Runs jobs on an executor or here, large ones in threads, and gives the results in order."""

    def __init__(self, executor: Executor | None) -> None:
        self._executor = executor
        self._running: deque[tuple[Job, Future[Built]]] = deque()

    def submit(self, job: Job) -> Iterator[tuple[Job, Built]]:
        """Yields the results that should be taken now."""
        if self._executor:
            future = self._executor.submit(_build_alike, job, _edition(job.settings))
            self._running.append((job, future))
            yield from self.results(leave=16)
        elif sum(map(bulk, job.documents)) > _THREAD_BULK and (threads := usual_threads()) > 1:
            yield from self.results(leave=threads)
            self._running.append((job, started(partial(build, job))))
        else:
            built = build(job)
            yield from self.results()
            yield job, built

    def results(self, leave: int = 0) -> Iterator[tuple[Job, Built]]:
        while len(self._running) > leave:
            job, future = self._running.popleft()
            yield job, future.result()
