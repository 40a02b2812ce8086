"""Runs Whoosh queries over the class indexes as if they were one index."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from searchnb.documents import Document
from searchnb.errors import InputError
from searchnb.runtime.arrays import offsets
from searchnb.store.manifest import SegmentEntry
from searchnb.store.schema import TEXT, schema_for
from searchnb.store.whoosh.segments import Segment, parsing
from searchnb.text.analyzer import Settings, analyzer_for

# isort: split
from whoosh import matching, qparser, query
from whoosh.reading import MultiReader
from whoosh.searching import Searcher


class Match(NamedTuple):
    document: Document
    score: float
    words: set[str]  # of the document, that the query matched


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
        parsed = parser.parse(text)
    except Exception as error:  # the parser has no error class of its own
        raise InputError(f"cannot read the query {text!r:.60}") from error
    for leaf in _parts(parsed):
        if isinstance(leaf, query.FuzzyTerm):  # Whoosh fails on a prefix longer than the word
            leaf.prefixlength = min(leaf.prefixlength, len(leaf.text))
    return parsed


def _parts(parsed: Any) -> Iterator[Any]:
    yield parsed
    for child in parsed.children():
        yield from _parts(child)


def any_of(words: Iterable[str]) -> Any:
    return query.Or([query.Term(TEXT, word) for word in words])


def needed_words(parsed: Any) -> list[str] | None:
    """Words of which every match has one, or None if the query is not that simple."""
    words: list[str] = []
    for part in _parts(parsed):
        if type(part) not in (query.Term, _Phrase, query.And, query.Or):
            return None
        words += [part.text] if type(part) is query.Term else getattr(part, "words", [])
    return words


def run(
    segments: Sequence[tuple[Segment, tuple[int, ...]]],
    passed_over: Sequence[SegmentEntry],
    parsed: Any,
    limit: int,
) -> list[Match]:
    """Ranked by BM25. Each of the segments is given with its deleted numbers.

    The statistics also cover those that were `passed_over` for having no match. A document that
    stands in several segments is found once.
    """
    if not segments:
        return []
    # A negative query matches deleted documents too, so those are masked with the further copies.
    keys = np.concatenate([segment.keys for segment, _ in segments])
    starts = offsets(np.array([len(segment.keys) for segment, _ in segments])).tolist()
    deleted = [start + n for start, (_, gone) in zip(starts, segments, strict=False) for n in gone]
    live = np.delete(np.arange(len(keys)), deleted)
    live = live[np.argsort(keys[live])]
    masked = {*deleted, *live[1:][np.diff(keys[live]) == 0].tolist()}
    matches = []
    with parsing("an index"):
        reader = MultiReader([segment.reader(gone) for segment, gone in segments])
        documents = reader.doc_count_all() + sum(entry.documents for entry in passed_over)
        length = reader.field_length(TEXT) + sum(entry.words for entry in passed_over)
        reader.doc_count_all, reader.field_length = lambda: documents, lambda _: length
        searcher = Searcher(reader)
        # Whoosh's skipping of weak blocks can drop matches from compound queries.
        for result in searcher.search(parsed, limit=limit, terms=True, optimize=False, mask=masked):
            terms = result.results.docterms.get(result.docnum, ())
            words = {word.decode() if isinstance(word, bytes) else word for _, word in terms}
            document = searcher.stored_fields(result.docnum)["document"]
            matches.append(Match(document, float(result.score or 0), words))
    return matches
