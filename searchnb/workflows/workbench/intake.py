"""Takes in a file of texts, of which some, all or none have labels."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from searchnb.classifier import Classifier
from searchnb.collection.adding import Adder
from searchnb.collection.pooling import Record, add_rows
from searchnb.documents import Document, as_label, labels_text
from searchnb.errors import InputError
from searchnb.files.archives import Folder
from searchnb.files.decoding import Text
from searchnb.files.folders import located
from searchnb.files.formats import named_format, recognised
from searchnb.files.headers import named
from searchnb.files.inputs import MemoryFile
from searchnb.files.labelled import Reader
from searchnb.files.options import ReadOptions
from searchnb.files.reading import FIRST_ROWS
from searchnb.files.rows import read_rows
from searchnb.labelling.sources import records
from searchnb.labelling.texts import Progress
from searchnb.workflows.indexing import preview
from searchnb.workflows.queries import Reply

_KEYED = ("json", "jsonl", "parquet", "fasttext")  # formats with no header row to ask about
_SHOWN = 2_000  # characters of a text


def _class_folders(file: MemoryFile, options: ReadOptions) -> list[Document]:
    """The documents of an archive that has a folder for each class. Another file gives none."""
    with suppress(InputError), ExitStack() as stack:
        if isinstance(located(file, options.encoding, stack), Folder):
            return list(Reader(file, options))
    return []


def _listing(format: str, encoding: str | None, rows: list[list[str]]) -> Reply:
    """In the shape of a table's preview, with no columns to choose."""
    fixed: dict[str, Any] = {"sheet": None, "sheets": [], "text_columns": [], "label_columns": []}
    shown = [[cell[:_SHOWN] for cell in row] for row in rows]
    columns = [""] * max(map(len, rows), default=0)
    return dict(fixed, format=format, encoding=encoding, header=None, columns=columns, rows=shown)


def look_at(file: MemoryFile, options: ReadOptions) -> Reply:
    """How a file would be read, and its first rows. Only a table has columns to choose from."""
    with ExitStack() as stack:
        found = located(file, options.encoding, stack)
        if isinstance(found, Folder):
            labelled = [[labels_text(d.label), d.text] for d in _class_folders(file, options)]
            rows = iter(labelled) if labelled else ([t] for t, _ in records(file, options, None))
            return _listing("folders", None, list(islice(rows, FIRST_ROWS)))
        if options.format != "lines":
            shown = preview(file, options)
            table, is_named = shown["table"], named_format(found.name) or recognised(found)[1]
            # Commas and spaces belong to the sentences of a plain file; tabs between labels do not.
            is_labelled = shown["reading"] and table and table["delimiter"] in ("\t", None)
            if options.says_table or is_named or is_labelled:
                return _table(file, options, shown)
        text = Text(found, options.encoding)
        lines = [[line] for batch in text.line_batches() for line in batch[:99] if line.strip()]
    if not lines:
        raise InputError(f"found no texts in {file.name}")
    return _listing("lines", text.encoding, lines[:FIRST_ROWS])


def _table(file: MemoryFile, options: ReadOptions, shown: Reply) -> Reply:
    """Where the reader would ask which sheet or column is meant, the person sees a first choice."""
    table, sheets = shown["table"], shown["sheets"]
    if not table and sheets and not options.sheet:
        return look_at(file, replace(options, sheet=sheets[0]))
    if not table or not table["rows"]:
        raise InputError(shown["error"] or f"found no texts in {file.name}")
    longest = max(
        range(len(table["columns"])),
        key=lambda column: sum(len(row[column]) for row in table["rows"] if column < len(row)),
    )
    return {
        **table,
        "sheets": sheets,
        "columns": table["columns"] if table["header"] else [""] * len(table["columns"]),
        "header": None if table["format"] in _KEYED else table["header"],
        "text_columns": table["text_columns"] or [longest],
        "label_columns": table["label_columns"] if _has_labels(table, shown["reading"]) else [],
    }


def _has_labels(table: Reply, reading: Reply | None) -> bool:
    """`index` takes a table's other column for labels. Here it may as well hold ids or dates."""
    if table["header"] and len(table["label_columns"]) == 1:
        return table["label_columns"][0] in named(table["columns"], "label")
    return bool(reading and len(reading["classes"]) < reading["documents"])


def take_in(
    classifier: Classifier, file: MemoryFile, options: ReadOptions, progress: Progress
) -> Reply:
    """Put every row into the pool and learn those that have a label, all in one commit."""
    options = replace(options, multi_label=classifier.info()["multi_label"])
    labelled = _class_folders(file, options)

    def rows() -> Iterator[Record]:
        hidden = {int(number) for number in options.columns("text")}
        for labels, text, _, cells in read_rows(file, options, labelled=True):
            if labels:
                labelled.append(Document(as_label(labels), text))
            yield text, {k: v for n, (k, v) in enumerate(cells.items(), 1) if {n} != hidden}

    def documents() -> Iterator[tuple[Document, str]]:
        for done, document in enumerate(labelled):
            progress(done, len(labelled))
            yield document, file.name

    if labelled or options.columns("label"):
        source = records([d.text for d in labelled] or rows(), None, progress)
    else:
        source = records(file, options, progress)
    with classifier._collection.writing("pool", file.name) as transaction:
        pooled = add_rows(transaction, source)
        if not pooled.added + pooled.repeated:
            raise InputError(f"found no texts in {file.name}")
        adder = Adder(transaction, importing=True)
        adder.add(documents())
        progress(pooled.added, pooled.added)  # the last chance to cancel
    return {"pooled": pooled.added, "documents": adder.finished().added}
