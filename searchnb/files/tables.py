"""A table's rows as documents, whether it is a file or a Python object."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from searchnb.documents import Document, each_valid, valid_document, valid_name, valid_text
from searchnb.errors import InputError
from searchnb.files.columns import Columns, SourceTable, text_reader
from searchnb.files.frames import python_grid
from searchnb.files.grids import Grid, cell_text
from searchnb.files.headers import DUMP_ID, LABELLED_BY, answer_columns, named
from searchnb.files.labels import SHEET_ID, LabelReader, flag, separator_in
from searchnb.files.nesting import load
from searchnb.files.options import ReadOptions
from searchnb.files.reading import Reading
from searchnb.files.spreadsheet import unguarded

Labels = tuple[str, ...] | None  # None if the row says nothing

_FEW_LINES = 5  # of fastText's with several labels, which need no --multi-label, or a tenth


def tidied(text: str) -> str:
    """Some programs pad files with NULs."""
    return text.replace("\0", "").strip()


def _dumped(cell: Any) -> Any:
    """A label cell of a dump that is not JSON, where a list is written as text."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, RecursionError):
            return list(map(str, load(cell)))
    return cell


def label_reader(
    table: SourceTable, columns: Columns, reading: Reading
) -> Callable[[list[Any]], Labels]:
    """A function from a row to its labels."""
    options, names, chosen = table.options, table.names(), columns.labels
    if not chosen:
        fixed = (
            () if options.label == options.no_class_label else (valid_name(options.label, "label"),)
        )
        return lambda _: fixed
    if columns.flags:
        classes = sorted((valid_name(names[c].strip(), "label"), c) for c in chosen)

        def ticked(cells: list[Any]) -> Labels:
            flags = [flag(cells[column]) for _, column in classes]
            if None in flags:
                name, column = classes[flags.index(None)]
                raise InputError(f"{name} is {cell_text(cells[column])!r:.40}, not 0 or 1")
            labels = tuple(name for (name, _), on in zip(classes, flags, strict=True) if on)
            return labels or (() if options.no_class_label == "" else None)

        return ticked
    exact, separator = DUMP_ID in names, options.label_separator
    if table.grid.format == "fasttext":
        separator = separator or ""
    if separator is None and options.multi_label and not exact:
        separator = separator_in(table.values(chosen[0]))
        reading.note(notes=[f"Labels are split at {separator!r}."] if separator else [])
    read, column = LabelReader(separator, options.no_class_label, exact=exact).labels, chosen[0]
    if len(chosen) > 1:
        return lambda cells: (
            tuple(sorted({label for c in chosen for label in read(cells[c]) or ()}))
            or (() if options.no_class_label == "" else None)
        )
    if exact and table.grid.format not in ("json", "jsonl", "python"):
        return lambda cells: read(_dumped(cells[column])) or ()
    if table.grid.format in ("python", "parquet"):  # where True is not spelt as JSON spells it
        return lambda cells: read(str(c) if type(c := cells[column]) is bool else c)
    return lambda cells: read(cells[column])


def is_unfinished(table: SourceTable) -> bool:
    """Whether a row without a label is one that nobody has come to yet.

    So it is in the exports of Label Studio and doccano, and in sheets of `classify` and `suggest`.
    """
    names = table.header or []
    doccano = "id" in names and ("Comments" in names or not table.options.multi_label)
    listed = table.grid.keys is not None or "Comments" in names
    tool = "annotation_id" in names or SHEET_ID in names
    tool = tool or (doccano and listed and table.grid.format != "python")
    return (
        (tool or bool(table.answers))
        and table.options.no_class_label != ""
        and DUMP_ID not in names
    )


def table_documents(
    grid: Grid, options: ReadOptions, reading: Reading, *, in_class_folder: bool = False
) -> Iterator[Document]:
    table = SourceTable(grid, options, labelled=options.label is None)
    if in_class_folder and (named(table.header, "label") if table.header else table.width > 1):
        raise table.fail(
            "it may hold labels of its own, but lies in a class folder; name the tables "
            "themselves, or each folder with its --label"
        )
    columns = table.columns()
    if not table.data:
        if any(cell_text(cell).strip() for _, cells in table.rows([0]) for cell in cells):
            raise table.fail("it starts with too many blank rows")
        return
    _describe(table, columns, reading)
    exact = DUMP_ID in (table.header or [])  # a dump comes back to the letter
    ours = grid.delimiter is not None and (exact or bool(table.answers))
    clean = str if exact or grid.format == "python" else tidied
    text_of, labels_of = text_reader(columns.texts, clean), label_reader(table, columns, reading)
    says_none = options.no_class_label is not None or SHEET_ID in (table.header or ())
    unfinished, header = is_unfinished(table), None if grid.keys else table.header
    names = table.header or []
    given_by = names.index(LABELLED_BY) if {LABELLED_BY, "probability"} <= set(names) else None
    rows = several = 0
    for line, cells in table.rows(columns.texts):
        if cells == header:
            continue
        try:
            if ours:
                cells = list(map(unguarded, cells))
            text, labels = valid_text(text_of(cells)), labels_of(cells)
            id = None if columns.id is None else clean(cell_text(cells[columns.id])) or None
            if id is not None:
                valid_name(id, "id")
            rows += 1
            if given_by is not None:  # a pool's table, whose other rows hold the model's guesses
                if cell_text(cells[given_by]).strip() != "person":
                    reading.unlabelled += 1
                    continue
                labels = labels or ()
            if labels and len(labels) == 1 and text:
                yield Document(labels[0], text, id)
            elif not text:
                if labels and columns.labels:
                    yield Document(labels[0], text, id)  # to be counted as blank
            elif not labels and unfinished and (labels is None or not says_none):
                reading.unlabelled += 1
            elif labels is None and not options.multi_label:
                raise InputError(_no_label(grid))
            elif not labels or options.multi_label:
                yield Document(labels or (), text, id)
            else:
                several += 1
                if grid.format != "fasttext":
                    raise InputError(f"several labels ({', '.join(labels):.60}) need --multi-label")
                yield from (Document(label, text, id) for label in labels)
        except InputError as error:
            raise InputError(f"{grid.where(line)}: {error}") from None
    if several >= max(_FEW_LINES, rows / 10):
        raise table.fail(f"{several:,} of {rows:,} lines have several labels; give --multi-label")
    if several:
        reading.note(notes=["A line with several labels is a document of each; see --multi-label."])


def _no_label(grid: Grid) -> str:
    if grid.format == "python":
        return "the label is empty; for a text of no class, give an empty list"
    problem = "no __label__" if grid.format == "fasttext" else "the label is empty"
    return f"{problem}; fill it in, or give --no-class-label '' if such texts are of no class"


def _describe(table: SourceTable, columns: Columns, reading: Reading) -> None:
    grid, names = table.grid, table.names()
    usual = grid.delimiter in (None, {"csv": ",", "tsv": "\t"}.get(grid.format))
    reading.note(
        formats=[grid.format if usual else f"split at {grid.delimiter!r}"],
        sheets=[grid.sheet] if grid.sheet else [],
        columns=names,
        label_columns=[names[c] for c in columns.labels],
        text_columns=[names[c] for c in columns.texts],
        id_columns=[] if columns.id is None else [names[columns.id]],
    )
    if set(columns.labels) & set(answer_columns(names)):
        note = "The labels are the answers of `classify`, with any corrections made in place."
        reading.note(notes=[note])


@contextmanager
def _as_keywords() -> Iterator[None]:
    """Messages name the options of the command line. In Python these are keywords."""
    try:
        yield
    except InputError as error:
        message = re.sub(r"found no labels;.*", "found no labels; give --label-column", str(error))
        message = message.replace(" or --label", "").replace("--multi-label", "multi_label=True")
        message = re.sub(r"--(\w+)-(column|separator)( (?='))?", r"\1_\2=", message)
        raise InputError(message) from None


def documents_in(rows: Any, **options: Any) -> Iterator[Document]:
    """The documents of a pandas, polars or Arrow table, of dicts, or of (label, text[, id]) rows.

    `options` are fields of `ReadOptions`.
    """
    grid, rows = python_grid(rows)
    if grid is None:
        chosen = [
            name for name, value in options.items() if value is not None and name != "multi_label"
        ]
        if chosen:
            raise InputError(f"{chosen[0]}= goes with a table or dicts, not with plain rows")
        yield from each_valid(valid_document, rows)
        return
    with _as_keywords():
        yield from table_documents(grid, ReadOptions(**options), Reading(grid.name))


def texts_in(table: Any, **options: Any) -> Iterable[Any]:
    """A text for each row of a table or of dicts. Anything else is returned as it came."""
    grid, table = python_grid(table)
    if grid is None:
        return table  # type: ignore[no-any-return]
    with _as_keywords():
        source = SourceTable(grid, ReadOptions(**options), labelled=False)
        texts = source.columns().texts
        return [text_reader(texts, str)(cells) for _, cells in source.rows(texts)]
