"""Streams word vectors from a file in word2vec's text or binary format, packed or not."""

import io
import itertools
import os
import tarfile
import zipfile
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

from searchnb.errors import InputError
from searchnb.files.inputs import BROKEN_PACKING, packing_of
from searchnb.runtime.arrays import Array
from searchnb.store.embedding import MOST_DIMENSIONS

Entry = tuple[bytes, Array]

_BROKEN_ARCHIVE = *BROKEN_PACKING, tarfile.TarError, zipfile.BadZipFile
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_BUFFER = 1 << 20  # also the longest line
_LONGEST_WORD = 1000  # bytes, in the binary format
_NOT_VECTORS = "it is not in word2vec's text or binary format"


def _holds_vectors(member: str) -> bool:
    """Whether a member of an archive may be the vectors, and not what comes with them."""
    name = os.path.basename(member).lower()
    return bool(name) and not name.startswith((".", "readme", "licen", "meta"))


def _unpacked(path: str, stack: ExitStack) -> io.BufferedReader:
    file: Any = stack.enter_context(open(path, "rb", _BUFFER))  # noqa: SIM115
    start = file.peek()
    if start.startswith(b"PK\3\4"):
        archive = stack.enter_context(zipfile.ZipFile(file))
        names = list(filter(_holds_vectors, archive.namelist()))
        if not names:
            raise ValueError(_NOT_VECTORS)
        return io.BufferedReader(archive.open(names[0]), _BUFFER)  # type: ignore[arg-type]
    if packing := packing_of(start):
        file = io.BufferedReader(stack.enter_context(packing.open(file)), _BUFFER)
    if file.peek()[257:262] == b"ustar":
        members = stack.enter_context(tarfile.open(fileobj=file, mode="r|"))  # noqa: SIM115
        member = next((m for m in members if m.isfile() and _holds_vectors(m.name)), None)
        if not member:
            raise ValueError(_NOT_VECTORS)
        file = members.extractfile(member)
    return file  # type: ignore[no-any-return]


def _parse_line(line: bytes, dimensions: int) -> Entry | None:
    """The numbers are counted from the end, since a word may hold spaces or be one."""
    fields = line.rsplit(None, dimensions)
    if len(fields) == dimensions and line[:1].isspace():
        fields.insert(0, b"")
    if len(fields) != dimensions + 1:
        return None
    try:
        return fields[0], np.array(list(map(float, fields[1:])), np.float32)
    except ValueError:
        return None


def _text_entries(lines: Iterator[bytes], dimensions: int, first: int) -> Iterator[Entry]:
    for number, line in enumerate(lines, first):
        if not line.isspace():
            if not (entry := _parse_line(line, dimensions)):
                raise ValueError(f"line {number:,} is not a word and {dimensions} numbers")
            yield entry


def _binary_entries(
    start: bytes, file: io.BufferedReader, dimensions: int, count: int
) -> Iterator[Entry]:
    """`start` has been read from the file already."""
    data, at, size = start, 0, 4 * dimensions
    for _ in range(count):
        if len(data) - at < _LONGEST_WORD + size:
            data, at = data[at:] + file.read(_BUFFER), 0
        end = data.find(b" ", at, at + _LONGEST_WORD)
        if end < 0 or end + 1 + size > len(data):
            raise EOFError
        yield data[at:end].lstrip(b"\n"), np.frombuffer(data[end + 1 : end + 1 + size], "<f4")
        at = end + 1 + size


def _entries(file: io.BufferedReader) -> Iterator[Entry]:
    lines = iter(lambda: file.readline(_BUFFER), b"")
    first = next(lines, b"").removeprefix(BOM_UTF8)
    if first.startswith(_FASTTEXT_MODEL):
        raise ValueError("it is a fastText model; use the .vec file that is published beside it")
    fields = first.split()
    if len(fields) != 2 or not all(map(bytes.isdigit, fields)):  # no header, as GloVe has it
        if not 2 < len(fields) <= MOST_DIMENSIONS or not _parse_line(first, len(fields) - 1):
            raise ValueError(_NOT_VECTORS)
        yield from _text_entries(itertools.chain([first], lines), len(fields) - 1, 1)
        return
    count, dimensions = map(int, fields)
    if not 1 < dimensions <= MOST_DIMENSIONS:
        raise ValueError(f"vectors must have 2 to {MOST_DIMENSIONS} numbers, not {dimensions}")
    start = file.read(_BUFFER) + file.readline(_BUFFER)
    numbers = start.partition(b" ")[2][: 4 * dimensions]
    printable = numbers.isascii() and b"\0" not in numbers
    if printable or _parse_line(start.partition(b"\n")[0], dimensions):
        # The count is not held against a text file, which `head` may have cut on purpose.
        yield from _text_entries(itertools.chain(io.BytesIO(start), lines), dimensions, 2)
    else:
        yield from _binary_entries(start, file, dimensions, count)


def read_word_vectors(path: str) -> Generator[tuple[str, Array]]:
    """Each word with its vector, in the file's order. Words that are not UTF-8 are skipped."""
    try:
        with ExitStack() as stack:
            for word, vector in _entries(_unpacked(path, stack)):
                if "\ufffd" not in (decoded := word.decode("utf-8", "replace")):
                    yield decoded, vector
    except _BROKEN_ARCHIVE:
        problem = "it is cut short or damaged; download it again"
        raise InputError(f"cannot read word vectors from {path}: {problem}") from None
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot read word vectors from {path}: {problem}") from None
