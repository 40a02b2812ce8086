"""The calls that look inside a collection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from searchnb.classifier.base import Base
from searchnb.collection.frequencies import IndexCounts
from searchnb.documents import NO_CLASS, Document, batches, bulk, valid_text

if TYPE_CHECKING:
    from searchnb.browsing.explaining import Explanation
    from searchnb.browsing.searching import Hit


class Browsing(Base):
    def documents(self) -> Iterator[Document]:
        """Every document of one commit, as `(label, text, id)`.

        >>> next(clf.documents())
        Document(label='体育', text='主队点球大战险胜夺得冠军', id=None)
        """
        with self._collection.reading() as snapshot:
            yield from snapshot.documents()

    def dump(self) -> Iterator[dict[str, Any]]:
        """Every document of one commit with its source and time, as `searchnb dump` writes it.

        >>> list(next(clf.dump()))
        ['label', 'text', 'searchnb_id', 'source', 'time']
        """
        from functools import lru_cache

        from searchnb.collection.history import origins, time_text

        as_text = lru_cache(64)(time_text)
        with self._collection.reading() as snapshot:
            for documents in batches(snapshot.documents(), bulk, 2_000_000):
                for (label, text, id), (source, time) in zip(
                    documents, origins(snapshot, documents), strict=True
                ):
                    yield {
                        "label": label if isinstance(label, str) else list(label),
                        "text": text,
                        "searchnb_id": id,
                        "source": source,
                        "time": as_text(time),
                    }

    def doc_frequencies(self, word: str) -> dict[str, int]:
        """N(w|c) for each class, asked of the Whoosh indexes.

        Args:
            word: One word, as the segmenter cuts it.

        >>> clf.doc_frequencies("央行")
        {'体育': 0, '财经': 1}
        """
        with self._collection.reading() as snapshot:
            word = snapshot.analyzer.normalise(valid_text(word)).strip()
            counts = IndexCounts(snapshot).frequencies([word])[0].tolist()
            return {c: n for c, n in zip(snapshot.labels, counts, strict=True) if c != NO_CLASS}

    def search(
        self, query: str, *, labels: Iterable[str] | None = None, limit: int = 10
    ) -> list[Hit]:
        """The documents that match a query best.

        Args:
            query: In Whoosh's syntax: `AND`, `OR`, `NOT`, `"a phrase"`, `prefix*`, `fuzzy~`.
            labels: Search these classes only.
            limit: At most this many.

        >>> [hit.text for hit in clf.search("冠军 OR 亚军")]
        ['主队点球大战险胜夺得冠军']
        """
        from searchnb.browsing.searching import search

        with self._collection.reading() as snapshot:
            return search(snapshot, valid_text(query), labels, limit)

    def explain(
        self, text: str, *, method: str | None = None, similar: int = 3, **options: Any
    ) -> Explanation:
        """Each word's push towards the winner and the runner-up, and similar documents.

        Args:
            text: The text to classify.
            method: Another method than the default. Further keywords are its options.
            similar: How many similar documents to find.

        >>> why = clf.explain("央行的决赛降息")
        >>> [part.word for part in why.parts if part.winner > part.runner_up]
        ['央行', '降息']
        """
        from searchnb.browsing.explaining import explain

        with self._collection.reading():
            return explain(self._full.scorer(method, options), valid_text(text), similar)

    def telling_words(self, count: int = 10) -> dict[str, list[str]]:
        """For each class, the words that most set it apart.

        Args:
            count: How many for each.

        >>> _ = clf.add("财经", "央行加息")
        >>> clf.telling_words(1)["财经"]
        ['央行']
        """
        from searchnb.browsing.telling import telling_words

        with self._collection.reading() as snapshot:
            words = telling_words(snapshot, count)
        words.pop(NO_CLASS, None)
        return words
