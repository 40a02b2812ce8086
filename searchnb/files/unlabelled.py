"""Any source as texts to classify, with the columns that came with them."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple

from searchnb.documents import batches, valid_text
from searchnb.errors import InputError
from searchnb.files.archives import Folder
from searchnb.files.columns import SourceTable, text_reader
from searchnb.files.decoding import Text
from searchnb.files.folders import class_parts, located, neighbours_encoding
from searchnb.files.formats import named_format, read_grid, recognised
from searchnb.files.grids import Record
from searchnb.files.inputs import Source
from searchnb.files.options import ReadOptions
from searchnb.files.tables import tidied

_BATCH = 400_000  # characters


class Batch(NamedTuple):
    header: list[str]
    texts: list[str]
    rows: list[list[Any]] | None  # with the cells' own types; None if the text is the only column


def read_texts(
    source: Source, options: ReadOptions, most: int = 20_000, *, one_header: bool = False
) -> Iterator[Batch]:
    """A table's rows, a folder's files, or else one text for each line, as lines arrive.

    A batch holds at most `most` texts. JSON and workbooks may bring a new column in any row, so
    a later batch's header may be longer, unless `one_header` asks to look through them first.
    """
    with ExitStack() as stack:
        found = located(source, options.encoding, stack)
        if isinstance(found, Folder):
            yield from _folder_batches(found, options, most, one_header)
            return
        text = Text(found, options.encoding)
        table = options.says_table or named_format(found.name) or recognised(found)[1]
        if table and options.format != "lines":
            yield from _table_batches(text, options, most, one_header)
            return
        for lines in text.line_batches():
            for start in range(0, len(lines), most):
                yield Batch(["text"], lines[start : start + most], None)


def _folder_batches(
    folder: Folder, options: ReadOptions, most: int, one_header: bool
) -> Iterator[Batch]:
    parts = sorted(class_parts(folder, "", options), key=lambda part: part.file.place)
    usual = None if options.encoding else neighbours_encoding(parts)
    texts = [(Text(file, options.encoding, usual), how) for file, _, how in parts if how != "not"]
    if not texts:
        raise InputError(f"found no texts in {folder.name}")
    for text in (text for text, how in texts if how == "table"):
        yield from _table_batches(text, options, most, one_header)
    rows = ([text.file.name, tidied(text.whole())] for text, how in texts if how != "table")
    for batch in batches(rows, lambda cells: len(cells[1]) + _BATCH // most + 1, _BATCH):
        yield Batch(["file", "text"], [cells[1] for cells in batch], batch)


def _table_batches(text: Text, options: ReadOptions, most: int, ahead: bool) -> Iterator[Batch]:
    table = SourceTable(read_grid(text, options), options, labelled=False)
    grid, columns = table.grid, table.columns().texts
    rows, header = table.rows(columns), table.names()
    if table.header is None and len(columns) == 1 and header:
        header[columns[0]] = "text"

    def widen(width: int) -> None:
        header.extend(table.names(width)[len(header) :])

    if ahead and grid.delimiter is None and grid.format not in ("parquet", "fasttext"):
        if grid.format.startswith("json") and not text.file.is_pipe:
            widen(max((len(cells) for _, cells in rows), default=0))
            rows = SourceTable(read_grid(text, options), options, labelled=False).rows(columns)
        else:
            held = list(rows)
            widen(max((len(cells) for _, cells in held), default=0))
            rows = iter(held)
    text_of, batch, size = text_reader(columns, str), Batch([], [], []), 0
    for line, cells in rows:
        try:
            batch.texts.append(valid_text(text_of(cells)))
        except InputError as error:
            raise InputError(f"{grid.where(line)}: {error}") from None
        batch.rows.append(cells)  # type: ignore[union-attr]
        size += len(batch.texts[-1]) + _BATCH // most + len(cells)
        if len(cells) > len(header):
            widen(len(cells))
        if size >= _BATCH or (type(cells) is Record and cells.waits):
            yield batch._replace(header=list(header))
            batch, size = Batch([], [], []), 0
    if batch.texts or (ahead and table.header and not table.data):
        yield batch._replace(header=header)
