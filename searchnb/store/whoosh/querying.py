"""Runs Whoosh queries over the class indexes as if they were one index."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

from searchnb.documents import Document
from searchnb.errors import InputError
from searchnb.store.indexes import Indexes
from searchnb.store.manifest import ClassEntry
from searchnb.store.schema import TEXT, schema_for
from searchnb.store.whoosh.segments import parsing
from searchnb.text.analyzer import Settings, analyzer_for

# isort: split
from whoosh import matching, qparser, query
from whoosh.reading import MultiReader
from whoosh.searching import Searcher


class Hit(NamedTuple):
    id: str  # the document's own, or else its handle; `remove` and `relabel` take either
    label: str
    text: str
    score: float
    highlights: list[tuple[int, int]]  # the start and end of each matching word in `text`


class _Phrase(query.Phrase):  # type: ignore[misc]
    """The indexes hold no positions, so the order of words is checked in the stored text."""

    def _holds(self, words: list[str]) -> bool:
        def follow(places: set[int], wanted: str) -> set[int]:
            after = {place + gap for place in places for gap in range(1, self.slop + 1)}
            return {place for place in after if place < len(words) and words[place] == wanted}

        return bool(
            reduce(follow, self.words[1:], {i for i, w in enumerate(words) if w == self.words[0]})
        )

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        every = query.And([query.Term(TEXT, word) for word in self.words])
        split = analyzer_for(searcher.schema[TEXT].analyzer.settings).split
        numbers = every.matcher(searcher, searcher.boolean_context()).all_ids()
        found = {n for n in numbers if self._holds(split(searcher.stored_fields(n)[TEXT]))}
        if not found:
            return matching.NullMatcher()
        return matching.FilterMatcher(every.matcher(searcher, context), found)


def parse(settings: Settings, text: str) -> Any:
    parser = qparser.QueryParser(TEXT, schema_for(settings), phraseclass=_Phrase)
    parser.remove_plugin_class(qparser.FieldsPlugin)  # there is one field, so a colon is just text
    parser.add_plugin(qparser.FuzzyTermPlugin())
    try:
        return parser.parse(text)
    except Exception as error:  # the parser has no error class of its own
        raise InputError(f"cannot read the query {text!r:.60}") from error


def any_of(words: Iterable[str]) -> Any:
    return query.Or([query.Term(TEXT, word) for word in words])


def run(
    indexes: Indexes, settings: Settings, classes: Sequence[ClassEntry], parsed: Any, limit: int
) -> list[Hit]:
    """Ranked by BM25, with statistics over all of these classes."""
    readers = [indexes.segment(c, s).reader(s.deleted) for c in classes for s in c.segments]
    if not readers:
        return []
    locate, hits = analyzer_for(settings).locate, []
    with parsing("an index"):
        searcher = Searcher(MultiReader(readers))
        # Whoosh's skipping of weak blocks can drop matches from compound queries.
        for result in searcher.search(parsed, limit=limit, terms=True, optimize=False):
            document = Document(**searcher.stored_fields(result.docnum))
            terms = result.results.docterms.get(result.docnum, ())
            matched = {word.decode() if isinstance(word, bytes) else word for _, word in terms}
            spans = [(start, end) for word, start, end in locate(document.text) if word in matched]
            id = document.id or document.handle
            hits.append(Hit(id, document.label, document.text, float(result.score or 0), spans))
    return hits
