"""Cells that a spreadsheet opens rightly, with users' text still text."""

import datetime
import decimal
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any, NamedTuple

from searchnb.errors import InputError
from searchnb.files.grids import MAX_COLUMNS, ErrorCell, Styled, cell_text
from searchnb.files.workbooks import MAX_ROWS

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?")
_NOT_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff\ud800-\udfff]|_(?=x[0-9A-Fa-f]{4}_)")
_LONGEST = 32_767  # UTF-16 units in a cell
_TIMES = datetime.date, datetime.time, datetime.timedelta


def guarded(cell: str) -> str:
    """A leading apostrophe keeps a CSV cell from being run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


def _is_native(value: Any) -> bool:
    """Whether a workbook can hold it. Its numbers have 15 digits, and its times no zone."""
    if isinstance(value, decimal.Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= 15
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, _TIMES):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
    return value is None or (isinstance(value, int) and abs(value) < 10**15)


class Form(NamedTuple):
    """Makes a workbook one to fill in: a column gets a drop-down, and takes other text too."""

    column: int  # from 0
    choices: Sequence[str]
    widths: Sequence[int]  # of the first columns, whose text wraps


def _lay_out(book: Any, sheet: Any, form: Form, cell: Callable[[Any, int], Any]) -> None:
    """The choices stand on a hidden sheet, because a list of its own holds only 255 characters."""
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    choices = book.create_sheet("choices")
    choices.sheet_state = "hidden"
    for number, choice in enumerate(form.choices, 1):
        choices.append([cell(choice, number)])
    choices.close()
    for number, width in enumerate(form.widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes = "A2"
    letter, listed = get_column_letter(form.column + 1), f"choices!$A$1:$A${len(form.choices)}"
    sheet.data_validations.append(
        DataValidation("list", listed, allow_blank=True, sqref=f"{letter}2:{letter}{MAX_ROWS}")
    )


def write_workbook(
    file: IO[bytes], rows: Iterable[Sequence[Any]], form: Form | None = None
) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def too_much(number: int) -> InputError:
        return InputError(f"row {number} is beyond what an xlsx file can hold; write CSV instead")

    def cell(value: Any, number: int) -> Any:
        if isinstance(value, Styled) and _is_native(value.value):
            made = WriteOnlyCell(sheet, value.value)
            made.number_format = value.number_format
            return made
        if _is_native(value):
            return value
        text = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", cell_text(value))
        if 2 * len(text) > _LONGEST and len(text.encode("utf-16-le")) > 2 * _LONGEST:
            raise too_much(number)
        if isinstance(value, ErrorCell) or not text.startswith(("=", "#")):
            return text or None
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # not a formula or an error
        return made

    def styled(form: Form, column: int, value: Any) -> Any:
        made = value if hasattr(value, "alignment") else WriteOnlyCell(sheet, value)
        made.alignment = Alignment(vertical="top", wrap_text=column < len(form.widths))
        if column == form.column:
            made.number_format = "@"  # so that 007 and 1-2 stay as they are typed
        return made

    try:
        if form:
            _lay_out(book, sheet, form, cell)
        for number, row in enumerate(rows, 1):
            if number > MAX_ROWS or len(row) > MAX_COLUMNS:
                raise too_much(number)
            cells = [cell(value, number) for value in row]
            sheet.append([styled(form, *pair) for pair in enumerate(cells)] if form else cells)
    except BaseException:
        sheet.close()
        raise
    book.save(file)
