"""Workbooks as rows: xlsx and xlsm by openpyxl, xls by calamine, and ods from its XML."""

import datetime
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

from searchnb.errors import InputError
from searchnb.files.grids import MAX_COLUMNS, ErrorCell, Grid, Row, Styled, cell_text, too_wide
from searchnb.files.headers import TITLE_ROWS, named
from searchnb.files.inputs import File, require_ratio, require_room

MAX_ROWS = 1 << 20  # as in Excel
MAX_CELLS = 25_000_000

_ESCAPE = re.compile("_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)
_MERGED = re.compile(rb"<(?:\w+:)?mergeCell +ref=[\"']([A-Z]+)(\d+):[A-Z]+(\d+)")
_TABLE, _TEXT, _OFFICE = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{part}:1.0}}" for part in ("table", "text", "office")
)

Merged = dict[int, list[tuple[int, int]]]  # by first row: a column from 0, and the last row


class SheetError(InputError):
    def __init__(self, name: str, titles: list[str]) -> None:
        super().__init__(name, titles)
        self.titles = titles

    def __str__(self) -> str:
        return f"{self.args[0]}: choose a sheet with --sheet; it has {', '.join(self.titles)}"


class _Sheet(NamedTuple):
    title: str
    visible: bool
    rows: Callable[[], Iterator[Row]]
    merged: Callable[[], Merged]


@contextmanager
def _parsing(name: str, format: str) -> Iterator[None]:
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:  # whatever zip and XML parsers raise
        raise InputError(f"{name}: not a readable {format} file ({error})") from error


def workbook_grid(file: File, format: str, wanted: str | None) -> Grid:
    data = file.whole()
    with _parsing(file.name, format):
        if format != "xls":
            size = sum(member.file_size for member in zipfile.ZipFile(data).infolist())
            require_ratio(file.name, data.seek(0, 2), size // 3)  # XML packs better than text
            require_room(file.name, size)
        data.seek(0)
        sheets = {"xlsx": _xlsx_sheets, "xls": _xls_sheets, "ods": _ods_sheets}[format](data)
        sheet = _chosen(file.name, sheets, wanted)

    def rows() -> Iterator[Row]:
        with _parsing(file.name, format):
            yield from _filled_down(_limited(file.name, sheet), sheet.merged()) if sheet else ()

    titles = tuple(each.title for each in sheets)
    return Grid(file.name, format, rows(), sheet=sheet.title if sheet else None, sheets=titles)


def _limited(name: str, sheet: _Sheet) -> Iterator[Row]:
    count = 0
    for number, cells in sheet.rows():
        count += len(cells)
        if len(cells) > MAX_COLUMNS:
            raise too_wide(f"{name}, row {number}")
        if number > MAX_ROWS or count > MAX_CELLS:
            raise InputError(
                f"{name}: more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells, which is the limit"
            )
        while cells and cells[-1] is None:
            cells.pop()
        yield number, cells


def _chosen(name: str, sheets: list[_Sheet], wanted: str | None) -> _Sheet | None:
    def has_text_column(sheet: _Sheet) -> bool:
        top = itertools.islice(_limited(name, sheet), TITLE_ROWS)
        return any(named(list(map(cell_text, cells)), "text") for _, cells in top)

    chosen = [s for s in sheets if (s.visible if wanted is None else s.title == wanted)]
    if len(chosen) > 1:
        chosen = [s for s in chosen if any(cells for _, cells in _limited(name, s))]
    if len(chosen) > 1:  # notes often have a sheet of their own
        chosen = list(filter(has_text_column, chosen)) or chosen
    if len(chosen) > 1 or (wanted is not None and not chosen):
        raise SheetError(name, [sheet.title for sheet in sheets])
    return chosen[0] if chosen else None


def _filled_down(rows: Iterator[Row], merged: Merged) -> Iterator[Row]:
    """A cell that is merged with those below it stands in each of their rows that is in use."""
    above: dict[int, tuple[int, Any]] = {}
    for number, cells in rows:
        if above and cells:
            above = {column: span for column, span in above.items() if span[0] >= number}
            cells += [None] * (max(above, default=0) + 1 - len(cells))
            for column, (_, value) in above.items():
                cells[column] = value
        for column, last in merged.get(number, ()):
            if column < len(cells):
                above[column] = last, cells[column]
        yield number, cells


def _xlsx_sheets(data: IO[bytes]) -> list[_Sheet]:
    import openpyxl
    from openpyxl.utils import column_index_from_string

    def value(cell: Any) -> Any:
        if cell.value is None:
            return None
        if cell.data_type == "e":
            return ErrorCell(cell.value)
        if isinstance(cell.value, str):
            return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell.value)
        style = cell.number_format
        return cell.value if style == "General" else Styled(cell.value, style)

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs record them wrongly
        remaining = enumerate(sheet.iter_rows(), 1)
        while True:
            with warnings.catch_warnings(action="ignore"):  # about parts that are not read
                some = list(itertools.islice(remaining, 100))
            if not some:
                return
            yield from ((number, list(map(value, cells))) for number, cells in some)

    def merged(sheet: Any) -> Merged:
        found: Merged = {}
        with sheet._get_source() as xml:  # openpyxl's streaming mode does not list them
            for letters, first, last in _MERGED.findall(xml.read()):
                column = column_index_from_string(letters.decode()) - 1
                found.setdefault(int(first), []).append((column, int(last)))
        return found

    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(data, read_only=True, data_only=True, keep_links=False)
    return [
        _Sheet(s.title, s.sheet_state == "visible", partial(rows, s), partial(merged, s))
        for s in book.worksheets
    ]


def _xls_sheets(data: IO[bytes]) -> list[_Sheet]:
    from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(data)

    def value(cell: Any) -> Any:
        if isinstance(cell, CellError):
            return ErrorCell(cell.value)
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell

    def rows(title: str) -> Iterator[Row]:
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        every = sheet.to_python(False, preserve_errors=True, empty_as_none=True)
        return ((number, list(map(value, cells))) for number, cells in enumerate(every, 1))

    def merged(title: str) -> Merged:
        found: Merged = {}
        for (first, column), (last, _) in book.get_sheet_by_name(
            title, load_merged_cells=True
        ).merged_cell_ranges:
            found.setdefault(first + 1, []).append((column, last + 1))
        return found

    shown = SheetVisibleEnum.Visible
    return [
        _Sheet(s.name, s.visible == shown, partial(rows, s.name), partial(merged, s.name))
        for s in book.sheets_metadata
    ]


def _ods_sheets(data: IO[bytes]) -> list[_Sheet]:
    """calamine knows no merged cells in ods, and spells out repeated cells before any limit."""
    from xml.etree.ElementTree import iterparse

    archive = zipfile.ZipFile(data)

    def elements() -> Iterator[tuple[str, Any]]:
        """Each row, with the title of its sheet."""
        title = ""
        with archive.open("content.xml") as xml:
            for event, element in iterparse(xml, ("start", "end")):
                if event == "start" and element.tag == f"{_TABLE}table":
                    title = element.get(f"{_TABLE}name", "")
                elif event == "end" and element.tag == f"{_TABLE}table-row":
                    yield title, element
                    element.clear()

    def sheet(title: str) -> _Sheet:
        merged: Merged = {}  # filled as the rows are read

        def rows() -> Iterator[Row]:
            number = 1
            for _, row in (pair for pair in elements() if pair[0] == title):
                cells, spans = _ods_cells(row)
                merged[number] = [(column, number + span - 1) for column, span in spans]
                times = int(row.get(f"{_TABLE}number-rows-repeated", 1))
                for repeat in range(times if cells or times < 1000 else 0):
                    yield number + repeat, list(cells)
                number += times

        return _Sheet(title, True, rows, lambda: merged)

    return [sheet(title) for title in dict.fromkeys(title for title, _ in elements())]


def _ods_cells(row: Any) -> tuple[list[Any], list[tuple[int, int]]]:
    """A row's cells, and the column and height of each merged one."""
    cells: list[Any] = []
    column, spans = 0, []
    for cell in row:
        times = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if (value := _ods_value(cell)) is not None and len(cells) <= MAX_COLUMNS:
            cells += [None] * min(column - len(cells), MAX_COLUMNS)
            cells += [value] * min(times, MAX_COLUMNS + 1)
            if span := cell.get(f"{_TABLE}number-rows-spanned"):
                spans.append((column, int(span)))
        column += times
    return cells, spans


def _ods_value(cell: Any) -> Any:
    def spelled(element: Any) -> str:
        if element.tag == f"{_TEXT}s":
            return " " * min(int(element.get(f"{_TEXT}c", 1)), 1000)
        own = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}.get(element.tag, element.text or "")
        return own + "".join(spelled(child) + (child.tail or "") for child in element)

    shown = "\n".join(map(spelled, cell.findall(f"{_TEXT}p")))
    if (number := cell.get(f"{_OFFICE}value")) is not None and not shown.startswith("#"):
        value = int(float(number)) if float(number).is_integer() else float(number)
        return Styled(value, "0" * len(shown)) if re.fullmatch(r"0\d+", shown) else value
    if date := cell.get(f"{_OFFICE}date-value"):
        return (datetime.datetime if "T" in date else datetime.date).fromisoformat(date)
    if truth := cell.get(f"{_OFFICE}boolean-value"):
        return truth == "true"
    failed = cell.get(f"{_TABLE}formula") and shown.startswith(("#", "Err:"))
    return ErrorCell(shown) if failed else shown or None
