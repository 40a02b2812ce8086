"""Tables that name their columns: Parquet files, and pandas, polars and Arrow tables or dicts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

from searchnb.errors import InputError
from searchnb.files.grids import MAX_COLUMNS, Grid, Row, record_rows, too_wide
from searchnb.files.inputs import DiskFile, File, require_ratio, unpacked_name

_ROWS = 10_000  # that are turned into Python objects at once


def arrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow; install searchnb's `parquet` extra") from None
    return pyarrow


def _arrow_rows(batches: Iterable[Any]) -> Iterator[tuple[Any, ...]]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def parquet_grid(file: File) -> Grid:
    pyarrow, grid = arrow(), Grid(file.name, "parquet", iter(()))

    def rows() -> Iterator[Row]:
        plain = isinstance(file, DiskFile) and unpacked_name(file.name) == file.name
        with ExitStack() as stack:
            try:
                data = stack.enter_context(file.opened() if plain else file.whole())
                table = pyarrow.parquet.ParquetFile(data)
                grid.keys, facts = table.schema_arrow.names, table.metadata
                if facts.num_columns > MAX_COLUMNS:
                    raise too_wide(file.name)
                size = sum(facts.row_group(n).total_byte_size for n in range(facts.num_row_groups))
                require_ratio(file.name, data.seek(0, 2), size + facts.num_rows)
                batches = table.iter_batches(256, use_threads=False)
                yield from enumerate(map(list, _arrow_rows(batches)), 1)
            except pyarrow.ArrowException as error:
                raise InputError(f"{file.name}: not a readable Parquet file ({error})") from error

    grid.rows = rows()
    return grid


def _pandas_rows(table: Any) -> Iterator[tuple[Any, ...]]:
    for start in range(0, len(table), _ROWS):
        columns = (column for _, column in table.iloc[start : start + _ROWS].items())
        listed = (c.astype(object).where(c.notna(), None).tolist() for c in columns)
        yield from zip(*listed, strict=True)


def python_grid(table: Any) -> tuple[Grid | None, Any]:
    """The grid of a table or of an iterable of dicts. For anything else: None, and its items."""
    grid = Grid("the table", "python", iter(()))
    if hasattr(table, "itertuples"):
        grid.keys, rows = list(table.columns), _pandas_rows(table)
    elif hasattr(table, "iter_rows"):
        grid.keys, rows = list(table.columns), table.iter_rows()
    elif hasattr(table, "schema") and hasattr(table, "to_pylist"):
        pieces = (table.slice(start, _ROWS) for start in range(0, len(table), _ROWS))
        grid.keys, rows = list(table.schema.names), _arrow_rows(pieces)
    else:
        first = list(table[:1]) if isinstance(table, list | tuple) else []
        if isinstance(table, Iterator):
            first = list(itertools.islice(table, 1))
            table = itertools.chain(first, table)
        elif not first and isinstance(table, Iterable) and not hasattr(table, "with_files"):
            if isinstance(table, str | bytes | Mapping):
                return None, table
            return python_grid(iter(table))
        if not (first and isinstance(first[0], Mapping)):
            return None, table
        grid.rows = record_rows(grid, itertools.starmap(_record, enumerate(table)))
        return grid, table
    grid.rows = enumerate(map(list, rows))
    return grid, table


def _record(position: int, item: Any) -> tuple[int, Mapping[Any, Any], bool]:
    if not isinstance(item, Mapping):
        raise InputError(f"position {position}: expected a dict, as before, not {item!r:.40}")
    return position, item, False
