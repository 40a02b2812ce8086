"""Writes a table in the format that its name says."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import IO, Any

from searchnb.errors import InputError
from searchnb.files.formats import named_format
from searchnb.files.frames import arrow
from searchnb.files.grids import Styled, cell_text
from searchnb.files.inputs import PACKINGS, ending_of
from searchnb.files.outputs import replacing
from searchnb.files.spreadsheet import guarded, write_workbook

Rows = Iterable[Sequence[Any] | Mapping[str, Any]]

_UNWRITTEN = (".xls", ".xlsm", ".xlsb", ".ods", ".zip", ".tar", ".tgz", ".7z", ".rar")
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


def output_format(name: str, default: str = "csv") -> str:
    """csv, tsv, jsonl, json, xlsx or parquet. `default` is for a name that says none."""
    if ending_of(name) in _UNWRITTEN:
        raise InputError(
            f"cannot write {name}; end its name in .csv, .tsv, .jsonl, .json, .xlsx or .parquet"
        )
    return named_format(name) or default


def write_table(
    path: str | os.PathLike[str], header: Sequence[str], rows: Rows, *, default: str = "csv"
) -> int:
    """Write rows, each a sequence in the order of `header` or a dict. Returns how many.

    The name may end in `.gz`, `.bz2`, `.xz` or `.zst`. A failure leaves any older file whole.
    """
    output_format(path := os.fspath(path))
    with replacing(path) as file:
        return write_rows(file, path, header, rows, default=default)


def write_rows(
    file: IO[bytes], name: str, header: Sequence[str], rows: Rows, *, default: str = "csv"
) -> int:
    """As `write_table`, to an open file. `name` only chooses the format."""
    format, count = output_format(name, default), 0

    def counted() -> Iterator[Any]:
        nonlocal count
        for count, row in enumerate(rows, 1):  # noqa: B007
            yield row

    packing = PACKINGS.get(os.path.splitext(name)[1].lower())
    with _packed(file, name, packing) as out:
        if format.startswith("json"):
            _write_json(out, distinct(header), counted(), format == "json")
            return count
        lists = (list(map(r.get, header)) if isinstance(r, Mapping) else r for r in counted())
        if format == "parquet":
            _write_parquet(out, distinct(header), list(lists))
        elif format == "xlsx":
            write_workbook(buffer := io.BytesIO(), chain([header], lists))
            out.write(buffer.getbuffer())
        else:
            _write_delimited(out, chain([header], lists), "\t" if format == "tsv" else ",")
    return count


def _packed(file: IO[bytes], name: str, packing: Any) -> Any:
    if hasattr(packing, "GzipFile"):  # which records a name, and would take the temporary one
        return packing.GzipFile(name, "wb", 6, file)
    return packing.open(file, "wb") if packing else nullcontext(file)


def distinct(header: Sequence[str]) -> list[str]:
    """Keys for columns, of which several may share a name."""
    keys: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        while name in keys:
            name = f"{name}_{position}"
        keys[name] = None
    return list(keys)


def _write_delimited(file: IO[bytes], rows: Iterable[Sequence[Any]], delimiter: str) -> None:
    """The byte-order mark tells Excel that it is UTF-8."""
    text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
    try:
        text.write("\ufeff")
        csv.writer(text, delimiter=delimiter).writerows(
            [cell if type(cell) is float else guarded(cell_text(cell)) for cell in row]
            for row in rows
        )
    finally:
        text.detach()


def _bare(cell: Any) -> Any:
    """Without a workbook's format, unless that makes it a code such as 007."""
    if isinstance(cell, Styled):
        return cell_text(cell) if re.fullmatch(r"0\d+", cell_text(cell)) else cell.value
    return None if isinstance(cell, float) and math.isnan(cell) else cell


def _spelled(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, default=_spelled).encode


def _write_json(file: IO[bytes], keys: list[str], rows: Rows, array: bool) -> None:
    before = b"[\n" if array else b""
    for row in rows:
        record = row if isinstance(row, Mapping) else dict(zip(keys, map(_bare, row), strict=False))
        line = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", _encode(record)).encode()
        file.write(before + line if array else line + b"\n")
        before = b",\n"
    if array:
        file.write(b"\n]\n" if before == b",\n" else b"[]\n")


def _write_parquet(file: IO[bytes], keys: list[str], rows: list[Sequence[Any]]) -> None:
    """A column whose cells are of several types is written as text."""
    pyarrow = arrow()

    def column(position: int) -> Any:
        cells = [_bare(row[position]) if position < len(row) else None for row in rows]
        try:
            return pyarrow.array(cells)
        except pyarrow.ArrowException, OverflowError, TypeError, UnicodeError:
            shown = (cell_text(cell).encode("utf-8", "backslashreplace").decode() for cell in cells)
            return pyarrow.array([text or None for text in shown], pyarrow.string())

    table = pyarrow.table([column(position) for position in range(len(keys))], names=keys)
    pyarrow.parquet.write_table(table, buffer := io.BytesIO())
    file.write(buffer.getbuffer())
