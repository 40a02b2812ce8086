"""Files as text: whole, in blocks, or in lines, as they arrive."""

import codecs
import itertools
from collections.abc import Callable, Iterable, Iterator

from searchnb.documents import MAX_TEXT
from searchnb.errors import InputError
from searchnb.files.detecting import UTF8, encoding_of, fault, is_wide, mostly_utf8
from searchnb.files.inputs import BLOCK, File, Source, file_of

_SAMPLE = 1 << 20  # bytes by which an encoding is judged


class UnreadableError(InputError):
    """A file that is not text, or not in one encoding."""


def too_long(name: str, line: int | None) -> InputError:
    where = f"{name}, line {line}" if line else name
    return InputError(f"{where}: more than {MAX_TEXT:,} characters, which is the limit")


class Text:
    """A file's text. `encoding` is the one given, or the one found once the text has been read.

    `usual` is the encoding of the files beside it.
    """

    def __init__(self, file: File, encoding: str | None = None, usual: str | None = None) -> None:
        self.file, self.encoding, self._usual = file, encoding, usual

    def _unreadable(self, line: int, problem: str) -> UnreadableError:
        return UnreadableError(
            f"{self.file.name}, line {line}: {problem}; mend the line, or name the --encoding"
        )

    def _in_doubt(self, data: bytes, line: int) -> UnreadableError:
        """Names the line that is damaged, if one is; else the first that is not UTF-8."""
        first = fault(data, UTF8, True) or 0
        stray = None if mostly_utf8(data) else fault(data, "gb18030")
        problem = "not UTF-8, and its encoding is in doubt"
        if stray is not None and stray > first:
            first, problem = stray, "neither UTF-8 nor GB18030"
        return self._unreadable(line + data.count(b"\n", 0, first), problem)

    def _judge(self, data: bytes, read: Callable[[int], bytes]) -> bytes:
        """Sets the encoding if it can, and returns all that it read. A pipe is waited for only
        while the whole lines that have come leave it in doubt."""
        while len(data) < _SAMPLE:
            lines = data[: data.rfind(b"\n") + 1] if self.file.is_pipe else b""
            if not lines.isascii() and (found := encoding_of(lines, False)):
                self.encoding = found
                return data
            if not (more := read(_SAMPLE)):
                break
            data += more
        self.encoding = encoding_of(data, len(data) < _SAMPLE, self._usual)
        return data

    def _decoded(self) -> Iterator[str]:
        """ASCII is passed on as it comes, so the encoding is judged where it first matters."""
        line = 1
        with self.file.opened() as stream:
            read = stream.read1 if self.file.is_pipe else stream.read
            data = read(BLOCK)
            while not self.encoding and data.isascii() and not (line == 1 and is_wide(data)):
                if not data:
                    self.encoding = UTF8
                    return
                yield data.decode("ascii")
                line += data.count(b"\n")
                data = read(BLOCK)
            if not self.encoding:
                data = self._judge(data, read)
                if not self.encoding:
                    raise self._in_doubt(data, line)
            decoder = codecs.getincrementaldecoder(self.encoding)()
            while True:
                try:
                    text = decoder.decode(data, final=not data)
                except UnicodeError as error:
                    line += data.count(b"\n", 0, getattr(error, "start", 0))
                    raise self._unreadable(line, f"not {self.encoding} text") from None
                line += text.count("\n")
                yield text.replace("\ufeff", "")
                if not data:
                    return
                data = read(BLOCK)

    def blocks(self) -> Iterator[str]:
        """With line ends as `\\n`. A lone `\\r` is one only if most lines end that way."""
        held, by_returns = "", None
        for block in self._decoded():
            block, held = held + block, ""
            if "\r" in block:
                cut = max(len(block.rstrip("\r")), len(block) - 2)
                block, held = block[:cut], block[cut:]
                block = block.replace("\r\r\n", "\n").replace("\r\n", "\n")
            if by_returns is None and ("\n" in block or "\r" in block):
                by_returns = block.count("\r") > block.count("\n")
            yield block.replace("\r", "\n") if by_returns else block
        yield "\n" * len(held)

    def whole(self) -> str:
        pieces, size = [], 0
        for block in self._decoded():
            pieces.append(block)
            size += len(block)
            if size > 2 * MAX_TEXT:
                raise too_long(self.file.name, None)
        return "".join(pieces).replace("\r\n", "\n").replace("\r", "\n")

    def line_batches(self) -> Iterator[list[str]]:
        return line_batches(self.file.name, self.blocks(), MAX_TEXT)

    def lines(self) -> Iterator[str]:
        return itertools.chain.from_iterable(self.line_batches())


def line_batches(name: str, blocks: Iterable[str], longest: int) -> Iterator[list[str]]:
    """The whole lines that have arrived, without their ends."""
    count, pieces, size = 0, list[str](), 0
    for block in blocks:
        *whole, rest = block.split("\n")
        if whole:
            whole[0] = "".join([*pieces, whole[0]])
            if len(whole[0]) > longest:
                raise too_long(name, count + 1)
            count, pieces, size = count + len(whole), [], 0
            yield whole
        pieces.append(rest)
        size += len(rest)
        if size > longest:
            raise too_long(name, count + 1)
    if size:
        yield ["".join(pieces)]


def lines(source: Source, encoding: str | None = None) -> Iterator[str]:
    return Text(file_of(source), encoding).lines()
