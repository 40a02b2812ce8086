"""Works out which row of a table is its header, and which columns hold the label and the text."""

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from searchnb.errors import InputError
from searchnb.files.formats import Grid, Row
from searchnb.files.headers import TITLE_ROWS, named
from searchnb.files.options import ReadOptions

DUMP_ID = "searchnb_id"  # an `id` column is often a mere row number, so only this one is trusted

_SAMPLE = 1000


class SourceTable(NamedTuple):
    name: str
    header: list[str] | None
    rows: Iterator[Row]  # as wide as the table; blank ones are kept
    label: int | None
    text: int
    id: int | None
    width: int


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


class _Layout:
    def __init__(self, grid: Grid, sample: list[Row], options: ReadOptions, labelled: bool) -> None:
        self.name, self.options = grid.name, options
        self.given = {"text": options.text_column}
        if labelled:
            self.given["label"] = options.label_column
        rows = [row for row in sample if _filled(row[1])]
        self.header: list[str] | None = None
        self.start = 0  # the line of the first row of data
        if rows and (found := self._find_header(rows, own=grid.format in ("jsonl", "fasttext"))):
            self.start, self.header = found[0] + 1, found[1]
        self.data = [cells for line, cells in rows if line >= self.start]
        widths = Counter(map(len, self.data)).most_common(1)
        self.width = len(self.header) if self.header else widths[0][0] if widths else 2
        if grid.format == "xlsx":
            self.width = max(self.width, *map(len, self.data), 0)

    def fail(self, problem: str) -> InputError:
        return InputError(f"{self.name}: {problem}")

    def _find_header(self, rows: list[Row], own: bool) -> Row | None:
        if own:
            return rows[0]
        if self.options.header is False:
            return None
        full = min(2, max(_filled(cells) for _, cells in rows))
        first = next(row for row in rows if _filled(row[1]) >= full)
        names = {role: None if (g or "").isdigit() else g for role, g in self.given.items()}
        names.setdefault("label", None)
        for row in rows[:TITLE_ROWS]:
            if all(named(row[1], role, name) for role, name in names.items()):
                return row
        below = [cells for line, cells in rows if line > first[0] and len(cells) == len(first[1])]
        for role, name in names.items():
            for column in named(first[1], role, name):
                if name or self._plays(role, column, first[1], below):
                    return first
        return first if self.options.header else None

    def _plays(self, role: str, column: int, first: list[str], below: list[list[str]]) -> bool:
        """Whether one familiar name makes a header, and is not a label such as `question`."""
        values = [cells[column] for cells in below]
        if first[column] in values:
            return False
        if len(first) == 1 or (role == "text" and "label" not in self.given):
            return role == "text"
        sizes = [sum(len(cells[c]) for cells in below) for c in range(len(first))]
        repeats = len(set(values)) < len(values)
        if role == "text":
            return (
                bool(below) and sizes[column] == max(sizes) and 2 * len(set(values)) > len(values)
            )
        lengths = [max(map(len, cells)) for cells in below]
        return repeats or (bool(below) and max(map(len, first)) < min(lengths))

    def chosen(self, role: str, given: str | None) -> int | None:
        """The column that an option or the header names."""
        matches = named(self.header or [], role, given)
        if len(matches) > 1:
            names = " or ".join((self.header or [])[i] for i in matches)
            raise self.fail(f"is the {role} in column {names}? Choose with --{role}-column")
        if matches or not given:
            return matches[0] if matches else None
        if given.isdigit() and 1 <= int(given) <= self.width:
            return int(given) - 1
        has = ", ".join(self.header or []) or f"{self.width} columns and no header"
        raise self.fail(f"no column {given!r} for --{role}-column; it has {has}")

    def values(self, column: int) -> list[str]:
        return [cells[column].strip() for cells in self.data if column < len(cells)]

    def length(self, column: int) -> float:
        return sum(map(len, self.values(column))) / max(len(self.values(column)), 1)

    def variety(self, column: int) -> int:
        """Large for texts, which are long and seldom repeat."""
        return sum(map(len, set(self.values(column))))

    def unnamed(self, taken: list[int | None]) -> list[int]:
        """The other columns, less empty ones and, if there is a choice, row numbers."""
        columns = [c for c in range(self.width) if c not in taken and any(self.values(c))]
        spare = len(columns) - (len(self.given) - sum(c is not None for c in taken[:2]))
        for column in columns[:1] if spare > 0 else []:
            values = self.values(column)
            if all(map(str.isdigit, values)) and len(set(values)) == len(values):
                columns.remove(column)
        return columns

    def label_of_two(self, first: int, second: int) -> int:
        """Labels repeat, and are shorter than texts. With no sign of either, the label is first."""
        a, b = (len(set(self.values(column))) for column in (first, second))
        x, y = self.length(first), self.length(second)
        digits = [all(map(str.isdigit, self.values(column))) for column in (first, second)]
        if b < a and (y <= x or (len(self.data) >= 10 and b <= len(self.data) / 2)):
            return second
        if b <= a and digits == [False, True]:
            return second
        if a < b or (a == b and x <= y) or 2 * x <= y:
            return first
        raise self.fail("cannot tell the label from the text; give --label-column 1 or 2")

    def check_guess(self, label: int) -> None:
        values = self.values(label)
        counts = Counter(values)
        if self.options.label_column is None and len(counts) == len(values) >= 20:
            raise self.fail("every row would be a class of its own; give --label-column or --label")
        lone = [value for value, count in counts.items() if count == 1]
        odd = lone == values[:1] and len(counts) > 2 and len(values) >= 3 * len(counts)
        if odd and self.header is None and self.options.header is None:
            raise self.fail(f"is the row with {lone[0]!r} a header? Say --header or --no-header")


def read_table(grid: Grid, options: ReadOptions, *, labelled: bool) -> SourceTable:
    sample, size = [], 0
    for row in grid.rows:
        sample.append(row)
        size += sum(map(len, row[1]))
        if len(sample) >= _SAMPLE or (size > 2_000_000 and len(sample) > TITLE_ROWS):
            break
    layout = _Layout(grid, sample, options, labelled)
    if not layout.data:
        return SourceTable(grid.name, layout.header, iter(()), 0, 0, None, 1)
    text = layout.chosen("text", options.text_column)
    label = layout.chosen("label", options.label_column) if labelled else None
    id_name = options.id_column or (DUMP_ID if DUMP_ID in (layout.header or []) else None)
    id = layout.chosen("id", id_name) if id_name else None
    guessed, free = labelled and label is None, layout.unnamed([label, text, id])
    if guessed and text is None and len(free) == 2:
        label = layout.label_of_two(*free)
        free.remove(label)
    elif guessed and text is not None and len(free) == 1:
        label = free[0]
    elif guessed and len(free) < 2:
        raise layout.fail("found no labels; give --label for one class, or name the --format")
    elif guessed:
        raise layout.fail("cannot tell which columns to use; give --label-column and --text-column")
    if text is None:
        free.sort(key=layout.variety, reverse=True)
        if not free or (len(free) > 1 and layout.variety(free[0]) < 2 * layout.variety(free[1])):
            raise layout.fail("cannot tell which column holds the text; give --text-column")
        text = free[0]
    if label == text:
        raise layout.fail("the label and the text cannot be the same column")
    if label is not None and (guessed or layout.header is None):
        layout.check_guess(label)
    rows = (row for row in itertools.chain(sample, grid.rows) if row[0] >= layout.start)
    even = _even(grid, rows, layout.width, text)
    return SourceTable(grid.name, layout.header, even, label, text, id, layout.width)


def _even(grid: Grid, rows: Iterator[Row], width: int, text: int) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) != width:
            extra = _filled(cells[width:])
            if extra and grid.format == "tsv" and text == width - 1:
                cells = [*cells[:text], "\t".join(cells[text:])]
            elif grid.format != "xlsx" and (extra or (len(cells) <= text and _filled(cells))):
                raise InputError(
                    f"{grid.name}, line {line}: expected {width} columns, found {len(cells)}"
                )
            cells = [*cells, *[""] * width][:width]
        yield line, cells
