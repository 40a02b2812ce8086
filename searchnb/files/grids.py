"""What every table is read into: rows of cells, which keep their types."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from searchnb.documents import MAX_TEXT
from searchnb.errors import InputError

MAX_COLUMNS = 16_384  # as in Excel
MAX_ROW = 13 * MAX_TEXT  # characters; JSON may spell one character with twelve
MAX_VALUES = 2_000_000  # delimiters in a row, even inside quotes, so that parsing it is safe

Row = tuple[int, list[Any]]  # its line number, and its cells


class Record(list[Any]):
    """The cells of a JSON object or a dict, in the order of the table's keys so far."""

    __slots__ = ("own", "waits")
    own: Mapping[Any, Any]
    waits: bool  # nothing more has arrived on the pipe that it came from


class Styled(NamedTuple):
    """A workbook's number or date, with the format in which it is shown."""

    value: Any
    number_format: str


class ErrorCell(str):
    """A workbook's `#N/A` or the like."""


@dataclass
class Grid:
    name: str
    format: str
    rows: Iterator[Row]
    keys: list[Any] | None = None  # where the format names its columns; it grows as rows are read
    delimiter: str | None = None  # where cells are cut from lines, and so are all strings
    sheet: str | None = None
    sheets: tuple[str, ...] = ()

    def where(self, line: int) -> str:
        if self.format == "python":
            return f"position {line}"
        by_lines = self.delimiter or self.format in ("jsonl", "fasttext", "lines")
        unit = "line" if by_lines else "item" if self.format == "json" else "row"
        return f"{self.name}, {unit} {line}"


def too_wide(where: str) -> InputError:
    return InputError(f"{where}: more than {MAX_COLUMNS:,} columns, which is the limit")


def record_rows(
    grid: Grid, records: Iterable[tuple[int, Mapping[Any, Any], bool]]
) -> Iterator[Row]:
    """From each record's number, its content and whether it `waits`. New keys go to the grid."""
    keys = grid.keys = grid.keys or []
    known = set(keys)
    for number, record, waits in records:
        if not known.issuperset(record):
            keys += [key for key in record if key not in known]
            known.update(record)
            if len(keys) > MAX_COLUMNS:
                raise too_wide(grid.where(number))
        cells = Record(map(record.get, keys))
        cells.own, cells.waits = record, waits
        yield number, cells


def cell_text(value: Any) -> str:
    """As a spreadsheet shows it: 1, not 1.0, and 007 if that is its format."""
    if isinstance(value, str):
        return value
    if isinstance(value, Styled):
        text, style = cell_text(value.value), value.number_format
        return text.zfill(len(style)) if text.isdigit() and set(style) == {"0"} else text
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).removesuffix(" 00:00:00")
