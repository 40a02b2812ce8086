"""Any source as labelled documents."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from searchnb.documents import Document, batches, valid_document
from searchnb.errors import InputError
from searchnb.files.columns import DUMP_ID, read_table
from searchnb.files.decoding import STDIN, UnreadableError, lines, name_of, whole_text
from searchnb.files.folders import Part, file_label, folder_parts
from searchnb.files.formats import named_format, read_grid
from searchnb.files.options import ReadOptions
from searchnb.runtime.processes import ordered_map

if TYPE_CHECKING:
    from concurrent.futures import Executor

Skipped = list[tuple[str, str]]  # a file, and why

_TASK_BYTES = 2_000_000


class Reader:
    """Streams the documents of folders and files: `classifier.add_many(Reader(paths))`.

    Afterwards, `skipped` names the files of class folders that could not be used.
    """

    def __init__(
        self,
        paths: Iterable[str | os.PathLike[str]],
        options: ReadOptions | None = None,
        executor: Executor | None = None,
    ) -> None:
        self._options, self._executor = options or ReadOptions(), executor
        self.skipped: Skipped = []
        self.parts: list[Part] = []
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.paths = [os.fspath(path) for path in given]
        for path in self.paths:
            if os.path.isdir(path):
                self.parts += folder_parts(path, self._options)
            elif path == STDIN or os.path.exists(path):
                self.parts.append(_file_part(path, self._options))
            else:
                raise InputError(f"no file or folder {path}")

    def __iter__(self) -> Iterator[Document]:
        return (document for document, _ in self.with_files())

    def with_files(self) -> Iterator[tuple[Document, str]]:
        """Each document, with the name of the file that it came from."""
        self.skipped = []
        small = self._executor and all(_size(part) < 50 * _TASK_BYTES for part in self.parts)
        if not small:
            for part in self.parts:
                name = name_of(part.path)
                yield from ((d, name) for d in _read(part, self._options, self.skipped))
            return
        parts = (part._replace(path=os.path.abspath(part.path)) for part in self.parts)
        task = partial(_read_group, self._options)
        for documents, skipped in ordered_map(
            self._executor, task, batches(parts, _size, _TASK_BYTES)
        ):
            self.skipped += skipped
            yield from documents


def _size(part: Part) -> int:
    """A stream counts as large: only this process can read it."""
    if part.how == "not":
        return 0
    return os.path.getsize(part.path) + 1000 if os.path.isfile(part.path) else 1 << 60


def _file_part(path: str, options: ReadOptions) -> Part:
    plain = options.label is not None and not (options.format or named_format(path))
    if options.format == "lines" or (plain and options.text_column is None):
        if options.label is None and path == STDIN:
            raise InputError("lines on standard input need a --label")
        return Part(path, file_label(path) if options.label is None else options.label, "lines")
    return Part(path, options.label, "table")


def _read_group(
    options: ReadOptions, parts: list[Part]
) -> tuple[list[tuple[Document, str]], Skipped]:
    skipped: Skipped = []
    return [(d, part.path) for part in parts for d in _read(part, options, skipped)], skipped


def _document(name: str, line: int | None, *row: str | None) -> Document:
    try:
        return valid_document(row)
    except InputError as error:
        raise InputError(f"{name}{f', line {line}' if line else ''}: {error}") from None


def _tidied(text: str) -> str:
    """Some programs pad files with NULs."""
    return text.replace("\0", "").strip()


def _read(part: Part, options: ReadOptions, skipped: Skipped) -> Iterator[Document]:
    path, label, how = part
    if how == "table":
        yield from _table_documents(path, replace(options, label=label))
    elif how == "lines":
        for number, line in enumerate(lines(path, options.encoding), 1):
            if text := _tidied(line):
                yield _document(name_of(path), number, label, text)
    elif how == "not":
        skipped.append((path, "not a text file of any class"))
    else:
        try:
            text = _tidied(whole_text(path, options.encoding))
        except UnreadableError:
            skipped.append((path, "not text, or in an --encoding that was not recognised"))
            return
        if text:
            yield _document(path, None, label, text)
        else:
            skipped.append((path, "empty"))


def _table_documents(path: str, options: ReadOptions) -> Iterator[Document]:
    table = read_table(read_grid(path, options), options, labelled=options.label is None)
    exact = DUMP_ID in (table.header or [])  # a dump comes back to the letter
    for line, cells in table.rows:
        if cells != table.header and any(map(str.strip, cells)):
            label = options.label if table.label is None else cells[table.label]
            text, id = cells[table.text], None if table.id is None else cells[table.id] or None
            if not exact:
                label, text, id = label and label.strip(), _tidied(text), id and id.strip()
            yield _document(table.name, line, label, text, id)
