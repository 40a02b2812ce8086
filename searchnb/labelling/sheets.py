"""A sheet of texts for a person to label in a spreadsheet, and its way back."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from searchnb.collection.pool import PoolState, positions_in
from searchnb.documents import Document, as_label
from searchnb.errors import InputError
from searchnb.files.grids import cell_text
from searchnb.files.headers import called
from searchnb.files.labels import NO_CLASS_CELL, SHEET_ID, LabelReader
from searchnb.files.options import ReadOptions
from searchnb.files.outputs import replacing
from searchnb.files.spreadsheet import Form, write_workbook
from searchnb.files.unlabelled import read_texts
from searchnb.files.writing import output_format, write_table
from searchnb.labelling.recording import Label
from searchnb.labelling.tables import label_cell, shown_names
from searchnb.labelling.texts import PoolText, class_sizes, id_key
from searchnb.store.journal import REMOVED
from searchnb.store.pool import text_key

_TEXT, _LABEL, _ID = "text", "label", SHEET_ID
_OURS = (_TEXT, _LABEL, "suggestion", "probability", _ID)
_LONGEST = 16_000  # characters that surely fit in a cell


def _shortened(cell: Any) -> Any:
    return cell[:_LONGEST] + "…" if isinstance(cell, str) and len(cell) > _LONGEST else cell


def _holds_work(pool: PoolState, path: str) -> bool:
    """Whether the file is a sheet with labels that the collection has not learnt."""
    with suppress(InputError):
        if os.path.isfile(path):
            rows = [(text_key(text), id_key(id)) for id, text, _ in _filled_rows(path)]
            keys = np.array(rows, np.int64).reshape(-1, 2)
            return not (pool.has_document(keys[:, 0]) | pool.has_document(keys[:, 1])).all()
    return False


def write_sheet(pool: PoolState, path: str, texts: Sequence[PoolText]) -> None:
    """The label's column is left empty, so that what stands there later is a person's."""
    if _holds_work(pool, path):
        raise InputError(
            f"{path} holds labels that have not been learnt; "
            "read it with `searchnb label`, or choose another name"
        )
    columns = list(dict.fromkeys(name for text in texts for name in text.columns))
    header = [*_OURS[:-1], *shown_names(columns, _OURS), _ID]
    rows = []
    for text in texts:
        probability = round(text.likely[0][1], 2) if text.suggestion else None
        cells = [text.text, None, label_cell(text.suggestion), probability]
        rows.append([*map(_shortened, [*cells, *map(text.columns.get, columns)]), text.id])
    if output_format(path) != "xlsx":
        write_table(path, header, rows)
        return
    form = Form(
        header.index(_LABEL), [*class_sizes(pool.snapshot), NO_CLASS_CELL], [70, 20, 20, 12]
    )
    with replacing(path) as file:
        write_workbook(file, [header, *rows], form)


def _filled_rows(source: Any) -> Iterator[tuple[str, str, Any]]:
    """The id, the text and the label's cell."""
    for batch in read_texts(source, ReadOptions(text_column=_TEXT, header=True), one_header=True):
        if missing := [name for name in (_LABEL, _ID) if not called(batch.header, name)]:
            raise InputError(
                f"the sheet has no column {missing[0]!r}, so `suggest` did not write it; "
                "add other labelled files with `searchnb index`"
            )
        columns = called(batch.header, _ID)[0], called(batch.header, _LABEL)[0]
        for text, cells in zip(batch.texts, batch.rows or [], strict=True):
            id, label = (cells[column] if column < len(cells) else None for column in columns)
            if cell_text(label).strip():
                yield cell_text(id).strip(), text, label


class _Cells:
    """Reads label cells. A class's own label comes before any other reading of a cell."""

    def __init__(self, classes: Sequence[str], multi_label: bool) -> None:
        self._reader = LabelReader("", None, exact=False)
        self._classes, self._multi_label = set(classes), multi_label
        self._folded = {label.strip().casefold(): label for label in classes}

    def _class(self, name: str) -> str:
        return name if name in self._classes else self._folded.get(name.casefold(), name)

    def label(self, cell: Any) -> Label:
        if (whole := self._class(cell_text(cell).strip())) in self._classes:
            return whole
        names = list(self._reader.labels(cell) or ())
        if len(names) == 1:
            parts = [p.strip() for p in re.split("[,，;；|、]", names[0]) if p.strip()]
            if self._multi_label or {*map(self._class, parts)} & self._classes:
                names = parts
        return as_label(map(self._class, names))


def read_sheet(pool: PoolState, source: Any) -> tuple[dict[int, Label], int]:
    """The labels by position, and how many more were given before and have since been changed."""
    snapshot, index = pool.snapshot, pool.index
    cells = _Cells(list(class_sizes(snapshot)), snapshot.configuration.multi_label)
    labels: dict[int, Label] = {}
    for id, text, cell in _filled_rows(source):
        # The text is what the person read. The id is for one that the spreadsheet has altered.
        found = positions_in(index.keys, np.array([text_key(text), id_key(id)], np.int64))
        try:
            if not len(found := found[found >= 0]):
                raise InputError("this collection's pool does not hold it")
            if labels.setdefault(int(found[0]), label := cells.label(cell)) != label:
                raise InputError("it stands twice, with different labels")
        except InputError as error:
            raise InputError(f"the text {text[:30]!r}: {error}") from None
    positions = np.array(list(labels), np.int64)
    documents = list(map(Document, labels.values(), index.texts(positions), strict=False))
    past = snapshot.journal.latest([document.subject for document in documents])
    kept = {
        at: document.label
        for at, document in zip(labels, documents, strict=True)
        if document.content not in past or past[document.content].state != REMOVED
    }
    return kept, len(labels) - len(kept)
