"""Files and standard input as streams of lines."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from searchnb.documents import MAX_TEXT
from searchnb.errors import InputError

STDIN = "-"
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "gb18030",
    "big5hkscs",
    "cp1252",
)
_HEAD, _SHOWN, _BLOCK = 1 << 22, 1 << 14, 1 << 16
_PADDING = re.compile(b"\0{2,}")
_BEYOND_ASCII = re.compile(rb"[\x80-\xff]")


class UnreadableError(InputError):
    """A file that is not text, or not in one encoding."""


def name_of(path: str) -> str:
    return "standard input" if path == STDIN else path


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """The bytes of a file, unzipped if it is gzip."""
    try:
        with open(
            sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN
        ) as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file  # type: ignore[misc]
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {name_of(path)}: {reason}") from error


def _encoding_of(head: bytes) -> str:
    import chardet

    # chardet is shown the part that tells: from the first line beyond ASCII, without NUL padding.
    first = _BEYOND_ASCII.search(head)
    start = head.rfind(b"\n", 0, first.start()) + 1 if first and b"\0" not in head[:200] else 0
    shown = head[max(start, first.start() - 200 if first and start else 0) :][:_SHOWN]
    found = chardet.detect(
        _PADDING.sub(b"", shown),
        include_encodings=_ENCODINGS,
        compat_names=False,
        no_match_encoding=None,
    )
    return found["encoding"] or "utf-8"


def blocks(path: str, encoding: str | None) -> Iterator[str]:
    """Text as it arrives, with line ends as `\\n` and with no byte-order mark."""
    with opened(path) as file:
        read = file.read1  # type: ignore[attr-defined]
        data = file.read(_HEAD) if file.seekable() and path != STDIN else read(_HEAD)
        encoding = encoding or _encoding_of(data)
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
        line = 1
        while True:
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                line += data.count(b"\n", 0, getattr(error, "start", 0))
                raise UnreadableError(
                    f"{name_of(path)}, line {line}: not {encoding} text; name its --encoding"
                ) from None
            line += text.count("\n")
            yield text.replace("\ufeff", "")
            if not data:
                return
            data = read(_BLOCK)


def _too_long(path: str, line: int | None) -> InputError:
    where = f"{name_of(path)}, line {line}" if line else name_of(path)
    return InputError(f"{where}: more than {MAX_TEXT:,} characters, which is the limit")


def line_batches(path: str, encoding: str | None, slack: int = 1) -> Iterator[list[str]]:
    """The whole lines that have arrived, without their ends.

    `slack` allows lines that many times the longest text, for formats that escape characters.
    """
    count, pieces, size = 0, list[str](), 0
    for block in blocks(path, encoding):
        *whole, rest = block.split("\n")
        if whole:
            whole[0] = "".join([*pieces, whole[0]])
            if len(whole[0]) > slack * MAX_TEXT:
                raise _too_long(path, count + 1)
            count, pieces, size = count + len(whole), [], 0
            yield whole
        pieces.append(rest)
        size += len(rest)
        if size > slack * MAX_TEXT:
            raise _too_long(path, count + 1)
    if size:
        yield ["".join(pieces)]


def lines(path: str, encoding: str | None, slack: int = 1) -> Iterator[str]:
    for batch in line_batches(path, encoding, slack):
        yield from batch


def whole_text(path: str, encoding: str | None) -> str:
    pieces, size = [], 0
    for block in blocks(path, encoding):
        pieces.append(block)
        size += len(block)
        if size > MAX_TEXT + 1:
            raise _too_long(path, None)
    return "".join(pieces)
