"""Any source as rows for the pool: each a text and its other columns."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from searchnb.collection.pooling import Record
from searchnb.documents import each_valid, valid_text
from searchnb.errors import InputError
from searchnb.files.columns import SourceTable, text_reader
from searchnb.files.frames import python_grid
from searchnb.files.grids import Grid, cell_text
from searchnb.files.inputs import File
from searchnb.files.options import ReadOptions
from searchnb.files.unlabelled import read_texts
from searchnb.files.writing import distinct
from searchnb.labelling.texts import Progress

_STEP = 2_000  # rows between two reports of progress


def is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike | File)


def _plain(cell: Any) -> Any:
    """A cell that JSON holds exactly, in any reader. Another is kept as a spreadsheet shows it."""
    if cell is None or type(cell) in (str, bool):
        return cell
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    if hasattr(cell, "__index__") and getattr(cell, "ndim", 0) == 0 and abs(cell) < 2**53:
        return int(cell)
    return cell_text(cell)


def _of_file(source: Any, options: ReadOptions) -> Iterator[Record]:
    for batch in read_texts(source, options, _STEP):
        if batch.rows is None:
            yield from ((text, {}) for text in batch.texts)
            continue
        names = distinct(batch.header)
        rows = [[*map(_plain, row), *[None] * (len(names) - len(row))] for row in batch.rows]
        # The text's own column is left out. Several that were joined into it all stay.
        own = next(
            (
                column
                for column in range(len(names))
                if all(
                    cell_text(row[column]).strip() == text.strip()
                    for row, text in zip(rows, batch.texts, strict=True)
                    if text.strip()
                )
            ),
            None,
        )
        for text, row in zip(batch.texts, rows, strict=True):
            columns = dict(zip(names, row, strict=False))
            if own is not None:
                del columns[names[own]]
            yield text, columns


def _of_table(grid: Grid, options: ReadOptions) -> Iterator[Record]:
    table = SourceTable(grid, options, labelled=False)
    own = table.columns().texts
    text_of = text_reader(own, str)
    for line, cells in table.rows(own):
        try:
            text = valid_text(text_of(cells))
        except InputError as error:
            raise InputError(f"{grid.where(line)}: {error}") from None
        named = enumerate(zip(distinct(table.names(len(cells))), cells, strict=False))
        yield text, {name: _plain(cell) for column, (name, cell) in named if [column] != own}


def _of_item(item: Any) -> Record:
    if not isinstance(item, tuple | list):
        return valid_text(item), {}
    if len(item) != 2 or not isinstance(item[1], Mapping):
        raise InputError(f"expected a text, or a text and a dict of columns, not {item!r:.40}")
    return valid_text(item[0]), {str(name): _plain(cell) for name, cell in item[1].items()}


def records(
    source: Any, options: ReadOptions | None, progress: Progress | None
) -> Iterator[Record]:
    found: Iterable[Record]
    total, done = None if is_file(source) or not hasattr(source, "__len__") else len(source), 0
    grid, source = (None, source) if is_file(source) else python_grid(source)
    if grid:
        found = _of_table(grid, options or ReadOptions())
    elif is_file(source):
        found = _of_file(source, options or ReadOptions())
    elif isinstance(source, Mapping):
        raise InputError("expected a file, a table or a list of texts, not a dict")
    elif options is not None:
        raise InputError("options say how to read a table, so they do not go with a list of texts")
    else:
        found = each_valid(_of_item, source)
    for done, record in enumerate(found, 1):
        yield record
        if progress and done % _STEP == 0:
            progress(done, total)
    if progress:
        progress(done, done)
