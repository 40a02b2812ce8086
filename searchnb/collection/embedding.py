"""Ties the embeddings in a collection's settings to its files, for readers and for writers."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from searchnb.counts.table import Run
from searchnb.errors import DamageError, InputError
from searchnb.store.configuration import Configuration
from searchnb.store.embedding import ENCODER, Embedding
from searchnb.store.manifest import AttachmentEntry, RunEntry
from searchnb.text.analyzer import analyzer_for
from searchnb.vectors.embedder import (
    Embedder,
    EncoderEmbedder,
    EncodingEmbedder,
    StoredVectors,
    WordEmbedder,
    name_of,
)
from searchnb.vectors.words import WordTable

if TYPE_CHECKING:
    from searchnb.collection.newfiles import NewFiles
    from searchnb.collection.snapshot import Snapshot


def _word_table(
    snapshot: Snapshot, embedding: Embedding, attachments: Mapping[str, AttachmentEntry]
) -> WordTable:
    def read() -> WordTable:
        data = snapshot.folder.read(entry.file(name), entry.checksum, view=True)
        with suppress(ValueError, OverflowError):
            if (table := WordTable.unpacked(data)).dimensions == embedding.dimensions:
                return table
        raise DamageError(f"{entry.file(name)} cannot be read")

    if (name := embedding.attachment or "") not in attachments:
        raise DamageError(f"the word vectors of {embedding.model} are missing")
    entry = attachments[name]
    return snapshot.keep(WordTable, entry, read)


def _stored_runs(snapshot: Snapshot, embedding: Embedding) -> list[Run]:
    table = StoredVectors.of(embedding)
    return [snapshot.run(table, entry) for entry in snapshot.manifest.tables.get(table.name, ())]


def embedders_of(snapshot: Snapshot) -> list[Embedder]:
    analyzer, attachments = snapshot.analyzer, snapshot.manifest.attachments
    return [
        EncoderEmbedder(e, analyzer, partial(_stored_runs, snapshot, e))
        if e.kind == ENCODER
        else WordEmbedder(e, analyzer, partial(_word_table, snapshot, e, attachments))
        for e in snapshot.configuration.models()
    ]


class DraftEmbedders:
    """Those of a state that is being written. With `afresh`, only live vectors are kept."""

    def __init__(
        self, base: Snapshot, configuration: Configuration, files: NewFiles, afresh: bool
    ) -> None:
        self._base, self._files, self._afresh = base, files, afresh
        self._encoders: list[EncodingEmbedder] = []
        self._all: list[Embedder] = []
        analyzer = analyzer_for(configuration.text)
        for embedding in configuration.models():
            if embedding.kind == ENCODER:
                kept = list if afresh else partial(_stored_runs, base, embedding)
                self._encoders.append(EncodingEmbedder(embedding, analyzer, kept))
                self._all.append(self._encoders[-1])
                continue
            new = embedding not in base.configuration.models()
            if new and embedding.attachment not in files.attachments:
                raise InputError(
                    f"the word vectors of {embedding.model} are no longer in the collection; "
                    "name their file with `searchnb configure --embeddings`"
                )
            table = partial(_word_table, base, embedding, files.attachments)
            self._all.append(WordEmbedder(embedding, analyzer, table))
        if afresh:
            self.borrow(base)

    def __iter__(self) -> Iterator[Embedder]:
        return iter(self._all)

    def borrow(self, lender: Snapshot) -> None:
        """Encode no text for which that collection has an intact vector from the same model."""
        for embedder in self._encoders:
            for theirs in filter(embedder.embedding.same_model, lender.configuration.models()):
                table = StoredVectors.of(theirs)
                for entry in lender.manifest.tables.get(table.name, ()):
                    with suppress(DamageError):
                        embedder.lenders.append(lender.run(table, entry))

    def prepare(self, texts: Iterable[str], labels: Iterable[str]) -> None:
        """Encode at once what would otherwise be encoded class by class."""
        listed = [*texts, *map(name_of, labels)] if self._encoders else []
        for embedder in self._encoders:
            embedder.prepare(listed)

    def write(self) -> dict[str, tuple[RunEntry, ...]]:
        """The files of each table of stored vectors."""
        tables = {}
        for embedder in self._encoders:
            table = StoredVectors.of(embedder.embedding)
            old = () if self._afresh else self._base.manifest.tables.get(table.name, ())
            tables[table.name] = self._files.write_runs(table, old, embedder.new, item_size=2)
        return tables
