"""An embedding as one collection has it: its documents' vectors, and the tables made of them.

Word vectors are summed again whenever they are needed, which gives the same integers each time.
An encoder is slow, and rounds differently from batch to batch, so what it gave is stored.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from searchnb.counts.derived import Batch, DerivedTable
from searchnb.counts.table import Run, tally
from searchnb.documents import digest
from searchnb.errors import DamageError
from searchnb.runtime.arrays import Array
from searchnb.store.embedding import Embedding
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import CLASS_MASK
from searchnb.vectors.encoder import Encoder, pinned_encoder
from searchnb.vectors.scaling import UNIT, fixed_point, unit
from searchnb.vectors.words import WordTable

_CHUNK = 4096  # texts whose vectors are in memory at once, in double precision


def text_keys(texts: Iterable[str]) -> Array:
    """What stands for texts, as they were typed, in the tables."""
    return np.array([digest(text) for text in texts], np.int64) & ~CLASS_MASK


def name_of(label: str) -> str:
    """A label as a phrase."""
    return label.replace("_", " ").replace("-", " ").replace(".", " ").replace("/", " ")


class Embedder(ABC):
    def __init__(self, embedding: Embedding, analyzer: Analyzer) -> None:
        self.embedding, self.analyzer = embedding, analyzer

    @abstractmethod
    def documents(self, texts: Sequence[str]) -> Array:
        """The vectors of documents' texts, in fixed point. A text with no meaning has zeros."""

    @abstractmethod
    def vectors(self, texts: Sequence[str], codes: Array) -> Array:
        """The vectors of any texts, whose analyzer's `codes` are at hand, at length one."""

    @property
    def sums(self) -> DerivedTable:
        return ClassSums(self)

    @property
    def tables(self) -> list[DerivedTable]:
        return [self.sums]


class ClassSums(NamedTuple):
    """For each class, how many of its documents have a vector, and the sum of those."""

    embedder: Embedder

    @property
    def name(self) -> str:
        return f"sums_{self.embedder.embedding.identity}"

    @property
    def columns(self) -> int:
        return 1 + self.embedder.embedding.dimensions

    def build(self, batch: Batch) -> Run:
        slots, places = np.unique(batch.slots, return_inverse=True)
        sums = np.zeros((len(slots), self.columns), np.int64)
        for start in range(0, len(places), _CHUNK):
            vectors = self.embedder.documents(batch.texts[start : start + _CHUNK])
            own = places[start : start + _CHUNK]
            for place in set(own.tolist()):
                chosen = vectors[own == place]
                sums[place, 0] += chosen.any(axis=1).sum()
                sums[place, 1:] += chosen.sum(axis=0, dtype=np.int64)
        return tally(slots, sums)


class WordEmbedder(Embedder):
    """`load` gives the table, and is called when that is first needed."""

    def __init__(
        self, embedding: Embedding, analyzer: Analyzer, load: Callable[[], WordTable]
    ) -> None:
        super().__init__(embedding, analyzer)
        self._load = load

    @cached_property
    def table(self) -> WordTable:
        return self._load()

    def documents(self, texts: Sequence[str]) -> Array:
        words = self.analyzer.words(self.analyzer.codes(texts), len(texts))
        return fixed_point(self.table.sums(words))

    def vectors(self, texts: Sequence[str], codes: Array) -> Array:
        return unit(self.table.sums(self.analyzer.words(codes, len(texts))))


class Members(NamedTuple):
    """Counts each document under the key of its text, and so tells whose vectors are live."""

    name: str
    columns: int = 1

    def build(self, batch: Batch) -> Run:
        return tally(text_keys(batch.texts) | batch.slots, np.ones((len(batch.slots), 1), np.int32))


class StoredVectors(NamedTuple):
    """A table with 1 and a vector for each text that was encoded, and for each class's name.

    Nothing is subtracted from it, so that an undo finds the vectors of what was removed.
    """

    name: str
    columns: int

    @classmethod
    def of(cls, embedding: Embedding) -> StoredVectors:
        return cls(f"vectors_{embedding.identity}", 1 + embedding.dimensions)


def _look_up(runs: Iterable[Run], keys: Array, dimensions: int) -> tuple[Array, Array]:
    """The stored vectors' first dimensions, and whether each was found."""
    vectors, found = np.zeros((len(keys), dimensions), np.int16), np.zeros(len(keys), bool)
    for run in runs:
        places = run.keys.searchsorted(keys).clip(max=len(run.keys) - 1)
        hit = run.keys[places] == keys
        vectors[hit] = run.values[places[hit], 1 : 1 + dimensions]
        found |= hit
    return vectors, found


class EncoderEmbedder(Embedder):
    """`load` gives the runs of its `StoredVectors`, and is called when they are first needed."""

    def __init__(
        self, embedding: Embedding, analyzer: Analyzer, load: Callable[[], list[Run]] = list
    ) -> None:
        super().__init__(embedding, analyzer)
        self._load = load
        self.members = Members(f"members_{embedding.identity}")

    @property
    def tables(self) -> list[DerivedTable]:
        return [self.sums, self.members]

    @cached_property
    def runs(self) -> list[Run]:
        return self._load()

    @cached_property
    def encoder(self) -> Encoder:
        return pinned_encoder(self.embedding)

    def stored(self, keys: Array, dimensions: int) -> Array:
        vectors, found = _look_up(self.runs, keys, dimensions)
        if not found.all():
            raise DamageError("the table of vectors lacks a document")
        return vectors

    def documents(self, texts: Sequence[str]) -> Array:
        return self.stored(text_keys(texts), self.embedding.dimensions)

    def vectors(self, texts: Sequence[str], codes: Array) -> Array:
        encoder = self.encoder  # so that a missing one is an error whatever the texts are
        stored, found = _look_up(self.runs, text_keys(texts), self.embedding.dimensions)
        vectors = stored * np.float32(1 / UNIT)
        if new := np.flatnonzero(~found).tolist():
            vectors[new] = encoder.encode([texts[i] for i in new])
        return vectors


class EncodingEmbedder(EncoderEmbedder):
    """A writer's. `new` has the runs of the vectors that were not stored yet.

    They come from the runs of `lenders` where those have them, and else from the encoder.
    """

    def __init__(
        self, embedding: Embedding, analyzer: Analyzer, load: Callable[[], list[Run]]
    ) -> None:
        super().__init__(embedding, analyzer, load)
        self.lenders: list[Run] = []
        self.new: list[Run] = []

    def prepare(self, texts: Iterable[str]) -> None:
        """See that these texts have vectors. The more come at once, the quicker they encode."""
        listed, dimensions = list(texts), self.embedding.dimensions
        keys, places = np.unique(text_keys(listed), return_index=True)
        wanted = ~_look_up(self.runs, keys, dimensions)[1]
        if not wanted.any():
            return
        keys, places = keys[wanted], places[wanted]
        vectors, found = _look_up(self.lenders, keys, dimensions)
        if not found.all():
            encoded = self.encoder.encode([listed[i] for i in places[~found].tolist()])
            parts = np.split(encoded, range(_CHUNK, len(encoded), _CHUNK))
            vectors[~found] = np.concatenate(list(map(fixed_point, parts)))
        self.new.append(Run(keys, np.insert(vectors, 0, 1, axis=1)))
        self.runs.append(self.new[-1])

    def documents(self, texts: Sequence[str]) -> Array:
        self.prepare(texts)
        return super().documents(texts)
