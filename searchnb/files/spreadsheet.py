"""Writes tables that a spreadsheet opens rightly, with users' text still text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from searchnb.errors import InputError
from searchnb.files.outputs import replacing

_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_XLSX_CELL = 32_767

Cell = str | float


def guarded(cell: Cell) -> Cell:
    """A leading apostrophe keeps a CSV cell from being run as a formula."""
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and guarded(cell[1:]) == cell else cell


def write_table(path: str, rows: Iterable[Sequence[Cell]]) -> None:
    """xlsx or TSV if the name says so, else CSV. The byte-order mark tells Excel it is UTF-8."""
    with replacing(path) as file:
        if path.lower().endswith(".xlsx"):
            file.write(_workbook(rows))
            return
        text = io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="")
        try:
            writer = csv.writer(text, delimiter="\t" if path.lower().endswith(".tsv") else ",")
            writer.writerows(map(guarded, row) for row in rows)
        finally:
            text.detach()


def _workbook(rows: Iterable[Sequence[Cell]]) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    sheet = book.active
    for r, row in enumerate(rows, 1):
        for c, value in enumerate(row, 1):
            if r > 1 << 20 or (isinstance(value, str) and len(value) > _XLSX_CELL):
                raise InputError(f"row {r} is beyond what an xlsx file can hold; write CSV instead")
            if isinstance(value, str):
                escaped = re.sub("[\0-\x08\x0b-\x1f]", lambda m: f"_x{ord(m[0]):04X}_", value)
                sheet.cell(r, c, escaped).data_type = "s"  # or a leading = would make a formula
            else:
                sheet.cell(r, c, value)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()
