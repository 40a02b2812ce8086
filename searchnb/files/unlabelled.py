"""Any source as texts to classify, with the columns that came with them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from searchnb.documents import batches, valid_text
from searchnb.errors import InputError
from searchnb.files.columns import SourceTable, read_table
from searchnb.files.decoding import line_batches, whole_text
from searchnb.files.folders import class_parts
from searchnb.files.formats import named_format, read_grid
from searchnb.files.options import ReadOptions

_BATCH = 400_000  # characters


class Batch(NamedTuple):
    header: list[str]
    texts: list[str]
    rows: list[list[str]] | None  # None when the text is the only column


def read_texts(path: str, options: ReadOptions, most: int) -> Iterator[Batch]:
    """A table's rows, a folder's files, or else one text for each line, as lines arrive.

    A batch holds at most `most` texts.
    """
    tabular = options.format or named_format(path) or options.text_column or options.header
    if os.path.isdir(path):
        files = (part.path for part in class_parts(path, "", options) if part.how != "not")
        rows = ([file, whole_text(file, options.encoding).strip()] for file in files)
        yield from _batches(["file", "text"], rows, 1, most)
    elif tabular and options.format != "lines":
        table = read_table(read_grid(path, options), options, labelled=False)
        header = table.header or [
            "text" if column == table.text else f"column {column + 1}"
            for column in range(table.width)
        ]
        yield from _batches(header, _checked(table), table.text, most)
    else:
        for lines in line_batches(path, options.encoding):
            for start in range(0, len(lines), most):
                yield Batch(["text"], lines[start : start + most], None)


def _checked(table: SourceTable) -> Iterator[list[str]]:
    for line, cells in table.rows:
        try:
            valid_text(cells[table.text])
        except InputError as error:
            raise InputError(f"{table.name}, line {line}: {error}") from None
        yield cells


def _batches(header: list[str], rows: Iterator[list[str]], text: int, most: int) -> Iterator[Batch]:
    for batch in batches(rows, lambda cells: len(cells[text]) + _BATCH // most + 1, _BATCH):
        yield Batch(header, [cells[text] for cells in batch], batch)
