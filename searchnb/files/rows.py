"""A table that is labelled only in part, with all its columns."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from searchnb.documents import valid_text
from searchnb.errors import InputError
from searchnb.files.archives import Folder
from searchnb.files.columns import SourceTable, text_reader
from searchnb.files.decoding import Text
from searchnb.files.folders import located
from searchnb.files.formats import read_grid
from searchnb.files.grids import cell_text
from searchnb.files.inputs import Source
from searchnb.files.options import ReadOptions
from searchnb.files.reading import Reading
from searchnb.files.tables import is_unfinished, label_reader, tidied
from searchnb.files.writing import distinct


class SourceRow(NamedTuple):
    labels: tuple[str, ...] | None  # None if nobody has labelled it, and empty for no class
    text: str
    id: str | None
    cells: dict[str, str]  # every column, by name


@contextmanager
def opened_table(
    source: Source, options: ReadOptions, *, labelled: bool
) -> Iterator[tuple[SourceTable, Text]]:
    """A source that is one table, perhaps inside an archive, and the text that it is read from."""
    with ExitStack() as stack:
        found = located(source, options.encoding, stack)
        if isinstance(found, Folder):
            raise InputError(f"{found.name} is not one table")
        text = Text(found, options.encoding)
        yield SourceTable(read_grid(text, options), options, labelled=labelled), text


def read_rows(source: Source, options: ReadOptions, *, labelled: bool) -> Iterator[SourceRow]:
    """Each row that has a text. Unless `labelled`, no column is taken for labels."""
    with opened_table(source, options, labelled=labelled and options.label is None) as (table, _):
        columns, keys = table.columns(), distinct(table.names())
        if not table.data:
            return
        text_of, unfinished = text_reader(columns.texts, tidied), is_unfinished(table)
        labels_of: Any = label_reader(table, columns, Reading("")) if labelled else lambda _: None
        for line, cells in table.rows(columns.texts):
            try:
                if cells == table.header or not (text := valid_text(text_of(cells))):
                    continue
                labels = labels_of(cells)
            except InputError as error:
                raise InputError(f"{table.grid.where(line)}: {error}") from None
            if len(cells) > len(keys):
                keys = distinct(table.names(len(cells)))
            shown = list(map(cell_text, cells))
            id = None if columns.id is None else shown[columns.id].strip() or None
            labels = None if unfinished and not labels else labels
            yield SourceRow(labels, text, id, dict(zip(keys, shown, strict=False)))
