"""Any source as labelled documents."""

from __future__ import annotations

import os
import weakref
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from searchnb.documents import Document, batches, valid_document
from searchnb.errors import InputError
from searchnb.files.archives import Folder
from searchnb.files.decoding import Text, UnreadableError
from searchnb.files.folders import (
    Part,
    file_label,
    folder_layout,
    located,
    neighbours_encoding,
    portable,
)
from searchnb.files.formats import named_format, read_grid, recognised
from searchnb.files.inputs import File, Source
from searchnb.files.options import ReadOptions
from searchnb.files.reading import FIRST_ROWS, Reading
from searchnb.files.tables import table_documents, tidied
from searchnb.runtime.processes import ordered_map

if TYPE_CHECKING:
    from concurrent.futures import Executor

Found = tuple[Document, str]  # and the name of its file

_TASK_BYTES = 2_000_000
_WATCHED = 5000  # documents, among which texts that come with several labels are counted


class _Plan(NamedTuple):
    name: str
    layout: str | None
    parts: list[Part]
    usual: str | None  # the encoding that its files share


class Reader:
    """Streams the documents of folders, archives and files: `classifier.add_many(Reader(paths))`.

    Args:
        paths: A path or a `MemoryFile`, or several. `-` is standard input.
        options: Whatever the sources do not show by themselves.
        executor: Reads the files of folders in other processes.

    Afterwards, `readings` says how each source was read, and `skipped` names the files of folders
    that were not used, each with the reason. A source that gives no document is an error.

    >>> from pathlib import Path
    >>> _ = Path("news.tsv").write_text("体育\\t女排晋级\\n财经\\t央行降息\\n", "utf-8")
    >>> [(document.label, document.text) for document in Reader("news.tsv")]
    [('体育', '女排晋级'), ('财经', '央行降息')]
    """

    def __init__(
        self,
        paths: Source | Iterable[Source],
        options: ReadOptions | None = None,
        executor: Executor | None = None,
    ) -> None:
        self.options, self._executor = options or ReadOptions(), executor
        given = [paths] if isinstance(paths, str | os.PathLike | File) else list(paths)
        self.paths = [s.name if isinstance(s, File) else os.fspath(s) for s in given]
        self.readings: list[Reading] = []
        archives = ExitStack()
        weakref.finalize(self, archives.close)
        self._plans = [self._plan(located(s, self.options.encoding, archives)) for s in given]

    def _plan(self, found: File | Folder) -> _Plan:
        if isinstance(found, File):
            return _Plan(found.name, None, [_file_part(found, self.options)], None)
        layout, parts = folder_layout(found, self.options)
        parts.sort(key=lambda part: part.file.place)  # an archive is quickest from start to end
        usual = None if self.options.encoding else neighbours_encoding(parts)
        return _Plan(found.name, layout, parts, usual)

    @property
    def skipped(self) -> list[tuple[str, str]]:
        return [pair for reading in self.readings for pair in reading.skipped]

    @property
    def expected(self) -> int | None:
        """How many documents there are, if that is known before they are read."""
        kinds = [part.how for plan in self._plans for part in plan.parts if part.how != "not"]
        return len(kinds) if set(kinds) == {"document"} else None

    def __iter__(self) -> Iterator[Document]:
        return (document for document, _ in self.with_files())

    def with_files(self) -> Iterator[Found]:
        """Each document, with the name of the file that it came from."""
        self.readings = []
        for plan in self._plans:
            self.readings.append(reading := Reading(plan.name, plan.layout))
            sizes, count = dict[str | tuple[str, ...], int](), 0
            watched: dict[int, set[str]] = {}
            for found in self._found(plan, reading):
                label, text, _ = document = found[0]
                if text:
                    count += 1
                    sizes[label] = sizes.get(label, 0) + 1
                    if count <= _WATCHED:
                        watched.setdefault(hash(text), set()).add(label)
                        reading.first += [document] * (count <= FIRST_ROWS)
                yield found
            self._conclude(reading, sizes, [len(labels) for labels in watched.values()])

    def _conclude(
        self, reading: Reading, sizes: dict[str | tuple[str, ...], int], labels_a_text: list[int]
    ) -> None:
        for label, size in sizes.items():
            reading.classes.update(dict.fromkeys(Document(label, "").labels, size))
        reading.documents, reading.no_class = sum(sizes.values()), sizes.get((), 0)
        several = sum(count > 1 for count in labels_a_text)
        if several > max(1, len(labels_a_text) / 20) and not self.options.multi_label:
            share = several / len(labels_a_text)
            reading.note(
                notes=[f"About {share:.0%} of its texts have several labels; see --multi-label."]
            )
        if reading.unlabelled:
            reading.note(notes=[f"Left out {reading.unlabelled:,} without a label."])
        if not reading.documents:
            why = [f"{name} is {reason}" for name, reason in reading.skipped[:1]]
            why += [f"{reading.unlabelled:,} rows have no label"] * bool(reading.unlabelled)
            why += [f"no row has a text in {name}" for name in reading.text_columns[-1:]]
            raise InputError(": ".join([f"found no documents in {reading.source}", *why[:1]]))

    def _found(self, plan: _Plan, reading: Reading) -> Iterator[Found]:
        parts = list(filter(None, map(portable, plan.parts))) if self._executor else []
        if len(parts) < len(plan.parts) or any(p.file.size > 50 * _TASK_BYTES for p in parts):
            for part in plan.parts:
                name = part.file.name
                for document in _read(part, self.options, plan.usual, reading):
                    yield document, name
            return
        groups = batches(parts, lambda part: part.file.size + 1000, _TASK_BYTES)
        task = partial(_read_group, self.options, plan.usual)
        for found, account in ordered_map(self._executor, task, groups):
            reading.absorb(account)
            yield from found


def _file_part(file: File, options: ReadOptions) -> Part:
    table = options.says_table or named_format(file.name) or recognised(file)[1]
    if options.format == "lines" or (options.label is not None and not table):
        if options.label is None and file.is_pipe:
            raise InputError(f"lines on {file.name} need a --label")
        return Part(
            file, file_label(file.name) if options.label is None else options.label, "lines"
        )
    return Part(file, options.label, "table")


def _read_group(
    options: ReadOptions, usual: str | None, parts: list[Part]
) -> tuple[list[Found], Reading]:
    reading = Reading("")
    found = [(d, part.file.name) for part in parts for d in _read(part, options, usual, reading)]
    return found, reading


def _document(name: str, line: int | None, label: object, text: str) -> Document:
    try:
        return valid_document((label, text))
    except InputError as error:
        raise InputError(f"{name}{f', line {line}' if line else ''}: {error}") from None


def _read(
    part: Part, options: ReadOptions, usual: str | None, reading: Reading
) -> Iterator[Document]:
    file, label, how = part
    source, labels = (
        Text(file, options.encoding, usual),
        () if label == options.no_class_label else label,
    )
    if how == "not":
        reading.skipped.append((file.name, "not a text file of any class"))
    elif how == "table":
        inferred = label != options.label and not options.columns("text")
        options = replace(options, label=None if options.columns("label") else label)
        grid = read_grid(source, options)
        yield from table_documents(grid, options, reading, in_class_folder=inferred)
    elif how == "lines":
        reading.note(formats=["a document on each line"])
        for number, line in enumerate(source.lines(), 1):
            if text := tidied(line):
                yield _document(file.name, number, labels, text)
    else:
        try:
            text = tidied(source.whole())
        except UnreadableError:
            reading.skipped.append((file.name, "not text, or its --encoding is in doubt"))
            return
        if not text:
            reading.skipped.append((file.name, "empty"))
            return
        yield _document(file.name, None, labels, text)
    if source.encoding and source.encoding not in reading.encodings:
        reading.encodings.append(source.encoding)
