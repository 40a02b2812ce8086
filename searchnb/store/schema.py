"""The Whoosh schema of a class index.

Each index pickles the schema, so the tokenizer's module and name are part of the stored format.
"""

import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from searchnb.text.analyzer import Settings, analyzer_for

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Whoosh predates SyntaxWarning, which its first import raises
    import whoosh.codec.whoosh3
    import whoosh.index
    import whoosh.qparser
    import whoosh.searching  # noqa: F401
    from whoosh import analysis, columns, fields

TEXT = "text"


class JiebaTokenizer(analysis.Tokenizer):  # type: ignore[misc]
    """The collection's analyzer, as Whoosh calls it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def __call__(
        self, value: str, positions: bool = False, chars: bool = False, **options: Any
    ) -> Iterator[Any]:
        analyzer = analyzer_for(self.settings)
        token = analysis.Token(positions, chars, mode=options.get("mode", ""))
        whole = [(analyzer.normalise(value), 0, len(value))]  # a prefix or a wildcard
        words = analyzer.locate(value) if options.get("tokenize", True) else whole
        for position, (word, start, end) in enumerate(words, options.get("start_pos", 0)):
            token.text = token.original = word
            token.pos, token.boost, token.stopped = position, 1.0, False
            token.startchar = options.get("start_char", 0) + start
            token.endchar = options.get("start_char", 0) + end
            yield token


@lru_cache(maxsize=8)
def schema_for(settings: Settings) -> Any:
    """`key` is the document's identity. `twin` is equal for texts that normalise alike."""
    return fields.Schema(
        text=fields.TEXT(
            JiebaTokenizer(settings), phrase=False, stored=True, multitoken_query="and"
        ),
        id=fields.STORED,
        key=fields.COLUMN(columns.NumericColumn("q")),
        twin=fields.COLUMN(columns.NumericColumn("q")),
    )
