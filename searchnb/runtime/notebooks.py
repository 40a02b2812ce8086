"""Results as HTML tables, which Jupyter shows in place of their `repr`."""

import itertools
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

_MOST_ROWS = 60


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}"
    text = (
        ", ".join(value) if isinstance(value, tuple | list) else "" if value is None else str(value)
    )
    return escape(text[:200] + "…" * (len(text) > 200))


def html_table(head: Sequence[str], rows: Iterable[Sequence[Any]], total: int = 0) -> str:
    """The first rows, of `total`. Its classes keep MathJax from reading `$` in a text."""
    shown = list(itertools.islice(rows, _MOST_ROWS))
    lines = ["".join(f"<th>{_cell(name)}</th>" for name in head)]
    lines += ["".join(f"<td>{_cell(value)}</td>" for value in row) for row in shown]
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    more = f"<p>The first {len(shown)} of {total:,} rows</p>" * (total > len(shown))
    return f'<table class="tex2jax_ignore mathjax_ignore">{table}</table>{more}'


class Shown[T](list[T]):
    """A list of records that a notebook shows as a table of the fields named in `columns`."""

    def __init__(self, records: Iterable[T] = (), columns: Sequence[str] = ()) -> None:
        super().__init__(records)
        self._columns = columns

    def _repr_html_(self) -> str:
        rows = ([getattr(record, name) for name in self._columns] for record in self)
        return html_table(self._columns, rows, len(self))
