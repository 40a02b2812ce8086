"""Applies a table of corrections, and notices labels that may be slips of the hand."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from searchnb.collection.editing import Change
from searchnb.documents import labels_text
from searchnb.errors import InputError
from searchnb.files.columns import SourceTable
from searchnb.files.grids import cell_text
from searchnb.files.headers import called, plain
from searchnb.files.inputs import Source
from searchnb.files.labels import SEPARATORS, LabelReader
from searchnb.files.options import ReadOptions
from searchnb.files.rows import opened_table
from searchnb.files.spreadsheet import unguarded

if TYPE_CHECKING:
    from searchnb.classifier import Classifier


def corrections(classifier: Classifier, source: Source, options: ReadOptions) -> list[Change]:
    """The rows of a table such as `audit` writes, where `new_label` is filled in.

    A cell may hold a list, `(no class)`, or in a multi-label collection joined labels.
    """
    options = replace(options, label_column="new_label", text_column="id")
    with opened_table(source, options, labelled=True) as (table, _):
        return _corrections(classifier, table)


def _corrections(classifier: Classifier, table: SourceTable) -> list[Change]:
    grid, options = table.grid, table.options
    id, new = (called(table.header or [], name) for name in ("id", "new_label"))
    if len(id) != 1 or len(new) != 1:
        raise InputError(f"{grid.name} needs the columns id and new_label, as `audit` writes them")
    known, multi_label = set(classifier.labels), classifier.info()["multi_label"]
    changes = []
    for line, cells in table.rows(id):
        cell = cells[new[0]]
        cell = unguarded(cell) if isinstance(cell, str) else cell
        try:
            if (text := cell_text(cell).strip()) in known:
                labels: tuple[str, ...] | None = (text,)
            elif text == labels_text(()):
                labels = ()
            else:
                found = next((s for s in SEPARATORS if s in text and multi_label), None)
                reader = LabelReader(options.label_separator or found, None, exact=False)
                labels = reader.labels(cell)
            if labels is not None and cells != table.header:
                changes.append(Change.of(None, None, cell_text(cells[id[0]]).strip(), labels))
        except InputError as error:
            raise InputError(f"{grid.where(line)}: {error}") from None
    return changes


def new_classes(before: Iterable[str], after: Iterable[str]) -> dict[str, str | None]:
    """Each class that is new, with an older one that it may be a misspelling of."""
    from searchnb.text.normalise import normaliser

    def folded(label: str) -> str:
        return plain(normaliser().normalise(label))

    old, now = set(before), list(after)
    stayed = {folded(label): label for label in now if label in old}
    found = {}
    for label in now:
        if label not in old:
            cutoff = 0.5 if len(label) <= 3 else 0.7  # one character of two may be wrong
            near = difflib.get_close_matches(folded(label), list(stayed), 1, cutoff)
            found[label] = stayed[near[0]] if near else None
    return found
