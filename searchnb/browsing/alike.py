"""Finds documents that are like a text: by its rarest words, and by its meaning."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from searchnb.browsing.searching import Hit, as_hits, run_query
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE
from searchnb.documents import Document
from searchnb.runtime.arrays import Array
from searchnb.store.manifest import ClassEntry, SegmentEntry
from searchnb.store.whoosh import querying
from searchnb.text.features import TELLING

if TYPE_CHECKING:
    from searchnb.vectors.embedder import Embedder

_QUERY_WORDS = 12  # the rarest words of a text stand for it when similar ones are sought
_MOST_BULK = 2_400_000  # that is compared by meaning before the search ends; 20,000 headlines


def _by_words(snapshot: Snapshot, text: str, count: int) -> list[Hit]:
    keys, words, _ = snapshot.analyzer.words(snapshot.analyzer.codes([text]), 1).vocabulary()
    cells = snapshot.cells(snapshot.table(PRESENCE).select(keys[keys & TELLING > 0]))
    rarest = cells.keys[np.argsort(cells.row_sums(cells.values[:, 0]), kind="stable")]
    parsed = querying.any_of(words[i] for i in keys.searchsorted(rarest[:_QUERY_WORDS]))
    return run_query(snapshot, snapshot.manifest.classes, parsed, count)


def _by_meaning(
    snapshot: Snapshot, embedders: Sequence[Embedder], text: str, labels: list[str], count: int
) -> list[Hit]:
    """A hit's score is its cosine, averaged over the embeddings."""
    from searchnb.vectors.scaling import UNIT

    def embedded(entry: ClassEntry, part: SegmentEntry) -> tuple[list[Document], Array]:
        documents = snapshot.indexes.read(entry, part)
        texts = [document.text for document in documents]
        return documents, np.hstack([embedder.documents(texts) for embedder in embedders])

    codes, bulk = snapshot.analyzer.codes([text]), 0
    query = np.hstack([embedder.vectors([text], codes)[0] for embedder in embedders])
    models = tuple(embedder.embedding.identity for embedder in embedders)
    cosines: dict[Document, float] = {}
    for entry in map(snapshot.classes.__getitem__, labels):
        for part in entry.segments:
            if bulk < _MOST_BULK and part.documents > len(part.deleted):
                documents, vectors = snapshot.keep(models, part, partial(embedded, entry, part))
                alike = vectors @ query / (UNIT * len(embedders))
                best = np.argsort(-alike, kind="stable")[:count].tolist()
                cosines |= {documents[i]: float(alike[i]) for i in best if alike[i] > 0}
                bulk += part.bulk
    words = set(snapshot.analyzer.split(text))
    nearest = sorted(cosines, key=cosines.__getitem__, reverse=True)[:count]
    return as_hits(snapshot, [querying.Match(d, cosines[d], words) for d in nearest])


def similar_documents(
    snapshot: Snapshot, embedders: Sequence[Embedder], text: str, labels: list[str], count: int
) -> list[Hit]:
    """With `embedders`, the best by meaning and the best by words take turns.

    In a large collection, meaning is sought in the first classes of `labels` only.
    """
    hits: Iterable[Hit | None] = _by_words(snapshot, text, count)
    if embedders:
        by_meaning = _by_meaning(snapshot, embedders, text, labels, count)
        hits = itertools.chain.from_iterable(itertools.zip_longest(by_meaning, hits))
    distinct: dict[str, Hit] = {}
    for hit in filter(None, hits):
        distinct.setdefault(hit.id, hit)
    return list(distinct.values())[:count]
