"""Each file format as rows of cells."""

import csv
import io
import itertools
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from searchnb.documents import MAX_TEXT
from searchnb.errors import InputError
from searchnb.files.decoding import lines, name_of, opened
from searchnb.files.headers import TITLE_ROWS, named
from searchnb.files.options import ReadOptions

Row = tuple[int, list[str]]  # its line number, and its cells

_BY_ENDING = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xlsx": "xlsx"}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")*+$')
_TSV_CELL = re.compile(r'("(?:[^"]|"")*+"|[^\t]*)\t')
_FASTTEXT = re.compile(r"(?:^|\s)__label__(\S+)")
_SLACK = 13  # JSON may spell one character with twelve


class Grid(NamedTuple):
    name: str
    format: str
    rows: Iterator[Row]


def named_format(path: str) -> str | None:
    name = path.lower().removesuffix(".gz")
    return next((format for ending, format in _BY_ENDING.items() if name.endswith(ending)), None)


def read_grid(path: str, options: ReadOptions) -> Grid:
    name, format = name_of(path), options.format or named_format(path)
    if format == "xlsx":
        return Grid(name, format, _sheet_rows(path, options.sheet))
    if path.lower().endswith((".xls", ".docx", ".doc", ".pdf", ".zip")) and not format:
        raise InputError(f"{name}: cannot read this format; save it as xlsx, CSV or plain text")
    stream = lines(path, options.encoding, _SLACK)
    head = list(itertools.islice(stream, 50))
    stream, filled = itertools.chain(head, stream), [line for line in head if line.strip()]
    format = format or _guess_format(filled)
    if format == "jsonl":
        return Grid(name, format, _json_rows(name, stream))
    if format == "fasttext":
        return Grid(name, format, _fasttext_rows(name, stream))
    if format == "lines":
        return Grid(name, format, ((number, [line]) for number, line in enumerate(stream, 1)))
    if filled and re.fullmatch("sep=.", filled[0]):  # Excel's hint
        stream = ("" if line is filled[0] else line for line in stream)
        return Grid(name, "csv", _csv_rows(name, stream, filled[0][-1]))
    delimiter = _delimiter(filled, "\t,;|，" if format == "tsv" else ",\t;|，")
    if delimiter == "\t" and not (filled and all(map(_QUOTED.fullmatch, filled[0].split("\t")))):
        return Grid(name, "tsv", _tsv_rows(stream))
    return Grid(name, "csv", _csv_rows(name, stream, delimiter))


def _guess_format(filled: list[str]) -> str:
    if filled and _FASTTEXT.search(filled[0]):
        return "fasttext"
    if filled and filled[0].lstrip().startswith(("{", "[")):
        return "jsonl"
    return "tsv" if any("\t" in line for line in filled) else "csv"


def _delimiter(filled: list[str], candidates: str) -> str:
    """The one that cuts the most rows into the same number of cells; the earlier on a tie."""

    def evenness(delimiter: str) -> float:
        widths: Counter[int] = Counter()
        quoting: Any = csv.QUOTE_NONE if delimiter == "\t" else csv.QUOTE_MINIMAL
        with suppress(csv.Error):
            rows = csv.reader(
                (line[:9999] for line in filled), delimiter=delimiter, quoting=quoting
            )
            widths.update(len(row) for row in rows)
        rows_cut = widths.total() - widths.pop(1, 0)
        if delimiter == "\t" and 2 * rows_cut > len(filled):
            return 2  # prose has commas, but seldom tabs
        return max(widths.values(), default=0) / max(len(filled), 1)

    best = max(candidates, key=evenness)
    # Full-width commas are common inside texts, so they count only if every row has them alike.
    return best if evenness(best) >= (1 if best in "|，" else 0.3) else candidates[0]


def _csv_rows(name: str, stream: Iterable[str], delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT + 1))
    ended = (line + "\n" for line in stream)
    reader, line = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {line}: not valid CSV, so check its quotes ({error})"
        ) from None


def _unquoted(cell: str) -> str:
    """Undo a spreadsheet's quoting. A cell that had no need of it keeps its quotes."""
    match = _QUOTED.fullmatch(cell) if cell.startswith('"') else None
    return match[1].replace('""', '"') if match and re.search('["\n\t,]', match[1]) else cell


def _tsv_cells(line: str) -> list[str]:
    return [_unquoted(cell) for cell in _TSV_CELL.findall(line + "\t")]


def _tsv_rows(stream: Iterable[str]) -> Iterator[Row]:
    """A quote is plain text, unless it opens a cell that lines with no tab go on to close."""
    held: list[tuple[int, str]] = []
    for number, line in itertools.chain(enumerate(stream, 1), [(0, "")]):
        if held:
            rest = line.split("\t")[0]
            if number and _QUOTED.fullmatch(f'"{rest}'):
                whole = "\n".join([*(text for _, text in held), line])
                number, line, held = held[0][0], whole, []
            elif number and rest == line and len(held) < 10_000:
                held.append((number, line))
                continue
            yield from ((n, _tsv_cells(text)) for n, text in held)
            held = []
        if '"' not in line:
            if number:
                yield number, line.split("\t")
        elif _OPEN_QUOTE.match(line.rpartition("\t")[2]):
            held.append((number, line))
        else:
            yield number, _tsv_cells(line)


def _fasttext_rows(name: str, stream: Iterable[str]) -> Iterator[Row]:
    yield 0, ["label", "text"]
    for number, line in enumerate(stream, 1):
        labels = _FASTTEXT.findall(line)
        if line.strip() and not labels:
            raise InputError(f"{name}, line {number}: no __label__")
        for label in labels:
            yield number, [label, _FASTTEXT.sub("", line).strip()]


def cell_text(value: Any) -> str:
    """As a spreadsheet shows it: 1, not 1.0."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return (
        "" if value is None else str(value).removesuffix(" 00:00:00" * (not isinstance(value, str)))
    )


def _json_rows(name: str, stream: Iterable[str]) -> Iterator[Row]:
    """The header is every key of the first objects."""

    def records() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(stream, 1):
            if line.strip():
                try:
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise InputError(f"{name}, line {number}: not one JSON object on a line")
                yield number, record

    remaining = records()
    head = list(itertools.islice(remaining, 200))
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    if keys:
        yield 0, keys
    for number, record in itertools.chain(head, remaining):
        yield number, [cell_text(record.get(key)) for key in keys]


def _sheet_rows(path: str, wanted: str | None) -> Iterator[Row]:
    import openpyxl
    from openpyxl.utils.escape import unescape

    name = name_of(path)
    with opened(path) as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles, which are not read
        try:
            source = file if file.seekable() else io.BytesIO(file.read())
            sheets = openpyxl.load_workbook(source, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # some programs record them wrongly
            if wanted is None:
                chosen = [
                    s for s in sheets if s.sheet_state == "visible" and any(map(any, s.values))
                ]
            else:
                chosen = [sheet for sheet in sheets if sheet.title == wanted]
            if len(chosen) > 1:  # notes often have a sheet of their own
                chosen = [sheet for sheet in chosen if _has_text_column(sheet)] or chosen
            if len(chosen) > 1 or (wanted is not None and not chosen):
                titles = ", ".join(sheet.title for sheet in sheets)
                raise InputError(f"{name}: choose a sheet with --sheet; it has {titles}")
            for number, cells in enumerate(chosen[0].iter_rows() if chosen else (), 1):
                yield number, [unescape(_shown(cell)) for cell in cells]
        except InputError:
            raise
        except Exception as error:  # openpyxl passes on whatever zip and XML parsers raise
            raise InputError(f"{name}: not a readable xlsx file ({error})") from error


def _has_text_column(sheet: Any) -> bool:
    top = itertools.islice(sheet.values, TITLE_ROWS)
    return any(named(list(map(cell_text, row)), "text", None) for row in top)


def _shown(cell: Any) -> str:
    """A number formatted as 007 is 007."""
    text = cell_text(cell.value)
    padded = text.isdigit() and cell.data_type == "n" and set(cell.number_format) == {"0"}
    return text.zfill(len(cell.number_format)) if padded else text
