"""Lines cut into cells: CSV, TSV, any other delimiter, and fastText's lines."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from searchnb.documents import MAX_TEXT
from searchnb.errors import InputError
from searchnb.files.grids import MAX_COLUMNS, MAX_ROW, MAX_VALUES, Grid, Row, too_wide
from searchnb.files.headers import DUMP_ID, named

FASTTEXT = re.compile(r"(?:^|\s)__label__(\S+)")

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")*+$')
_TSV_CELL = re.compile(r'("(?:[^"]|"")*+"|[^\t]*)\t')
_OPENERS = re.compile(
    "i|i'm|a|an|the|this|that|it|it's|my|we|you|he|she|they|is|are|do|does|can|could|please|"
    "how|what|why|when|where|who|hi|hello|dear|我|你|他|她|这|那|请|我们|请问"
)


def delimited_grid(
    name: str, head: list[str], stream: Iterator[str], format: str | None, delimiter: str | None
) -> Grid:
    """`head` holds the first lines of `stream` that are not blank. `format` is csv, tsv or None."""
    if head and re.fullmatch("sep=.", head[0]):  # Excel's hint
        hint, delimiter = head[0], delimiter or head[0][-1]
        stream = ("" if line is hint else line for line in stream)
    delimiter = "\t" if delimiter == "\\t" else delimiter or guess_delimiter(head, format)
    quoted = bool(head) and all(map(_QUOTED.fullmatch, head[0].split("\t", MAX_COLUMNS)))
    if delimiter == "\t" and not quoted:
        return Grid(name, "tsv", _tsv_rows(name, stream), delimiter=delimiter)
    if delimiter == " ":
        rows = ((number, line.split(None, 1)) for number, line in enumerate(stream, 1))
    elif len(delimiter) > 1:
        rows = ((n, line.split(delimiter, MAX_COLUMNS)) for n, line in enumerate(stream, 1))
    else:
        # A space after the delimiter is part of a cell, unless the header or a quote shows a habit.
        first, before_quote = "".join(head[:1]), re.compile(f'{re.escape(delimiter)} +"[^"]')
        habit = f"{delimiter} " in first or any(map(before_quote.search, head))
        padded = habit and DUMP_ID not in first
        return Grid(name, "csv", _csv_rows(name, stream, delimiter, padded), delimiter=delimiter)
    return Grid(name, "delimited", rows, delimiter=delimiter)


def are_labels(values: list[str]) -> bool:
    """Whether nearly every value repeats, as labels do and the first words of texts do not."""
    counts = Counter(values)
    lone = sum(count == 1 for count in counts.values())
    enough = len(values) >= 4 and (len(counts) > 1 or len(values) >= 200)
    return enough and 50 * lone <= len(values) and max(map(len, counts)) <= 40


def _label_then_space(lines: list[str]) -> bool:
    pairs = [line.split(None, 1) for line in lines]
    firsts = [pair[0] for pair in pairs[bool(named(pairs[0][:1], "label")) :]]
    odd = any(_OPENERS.fullmatch(w.lower()) or re.search("[,;|，]", w) for w in set(firsts))
    return not odd and are_labels(firsts) and 20 * sum(len(p) < 2 for p in pairs) < len(pairs)


def guess_delimiter(head: list[str], format: str | None) -> str:
    """The one that cuts the most rows into the same number of cells; the earlier on a tie."""
    lines = [line[:9999] for line in head[:50]]

    def cut(delimiter: str) -> list[list[str]]:
        rows: list[list[str]] = []
        quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
        with suppress(csv.Error):
            plain = (line.replace("\r", " ") for line in lines)
            rows.extend(csv.reader(plain, delimiter=delimiter, quoting=quoting))
        return rows

    def evenness(delimiter: str) -> float:
        widths = Counter(len(row) for row in cut(delimiter) if len(row) > 1)
        if delimiter == "\t" and 2 * widths.total() > len(lines):
            return 2  # prose has commas, but seldom tabs
        return max(widths.values(), default=0) / max(len(lines), 1)

    for rare in ("_!_", "|||"):
        if lines and all(rare in line for line in lines) and evenness("\t") < 2:
            return rare
    tabs = format == "tsv" or (format is None and any("\t" in line for line in lines))
    candidates = "\t,;|，" if tabs else ",\t;|，"
    best = max(candidates, key=evenness)
    if format is None and evenness(best) < 2 and head and _label_then_space(head):
        columns = zip(*cut(best)[1:], strict=False)
        if evenness(best) < 0.9 or not any(are_labels(list(column)) for column in columns):
            return " "
    # Full-width commas are common inside texts, so they count only if every row has them alike.
    return best if evenness(best) >= (1 if best in "|，" else 0.3) else candidates[0]


def _csv_rows(name: str, stream: Iterable[str], delimiter: str, padded: bool) -> Iterator[Row]:
    line = 1
    size = values = 0  # of the row so far, which may span lines

    def ended() -> Iterator[str]:
        nonlocal size, values
        for text in stream:
            size += len(text) + 1
            if size > MAX_COLUMNS:
                values += text.count(delimiter)
                if values > MAX_VALUES or size > MAX_ROW:
                    raise too_wide(f"{name}, line {line}")
            if "\r" in text:  # outside quotes it ends a row
                *early, text = text.split("\r")
                yield from (f"{piece}\r" for piece in early)
            yield text + "\n"

    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT + 1))
    reader = csv.reader(ended(), delimiter=delimiter, strict=True, skipinitialspace=padded)
    try:
        for cells in reader:
            yield line, cells
            line, size, values = reader.line_num + 1, 0, 0
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: not valid CSV, so check its quotes ({error})"
        ) from None


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting. A cell that had no need of it keeps its quotes."""
    match = _QUOTED.fullmatch(cell) if cell.startswith('"') else None
    return match[1].replace('""', '"') if match and re.search('["\r\n\t,]', match[1]) else cell


def _tsv_rows(name: str, stream: Iterable[str]) -> Iterator[Row]:
    """A quote is plain text, unless it opens a cell that lines with no tab go on to close."""

    def row(number: int, line: str) -> Row:
        if line.count("\t") > MAX_VALUES:
            raise too_wide(f"{name}, line {number}")
        return number, [_unquoted(cell) for cell in _TSV_CELL.findall(line + "\t")]

    held: list[tuple[int, str]] = []
    size = 0
    for number, line in itertools.chain(enumerate(stream, 1), [(0, "")]):
        if held:
            rest = line.partition("\t")[0]
            size += len(line)
            if number and _QUOTED.fullmatch(f'"{rest}'):
                whole = "\n".join([*(text for _, text in held), line])
                number, line, held = held[0][0], whole, []
            elif number and rest == line and len(held) < 10_000 and size < MAX_ROW:
                held.append((number, line))
                continue
            yield from itertools.starmap(row, held)
            held = []
        if '"' not in line:
            if number:
                yield number, line.split("\t", MAX_COLUMNS)
        elif _OPEN_QUOTE.match(line.rpartition("\t")[2]):
            held, size = [(number, line)], len(line)
        else:
            yield row(number, line)


def fasttext_grid(name: str, stream: Iterable[str]) -> Grid:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(stream, 1):
            pieces = FASTTEXT.split(line, MAX_COLUMNS)
            labels = pieces[1::2]
            yield number, [labels[0] if len(labels) == 1 else labels or None, "".join(pieces[::2])]

    return Grid(name, "fasttext", ((n, [c, t.strip()]) for n, (c, t) in rows()), ["label", "text"])
