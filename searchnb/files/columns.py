"""Works out which row of a table is its header, and which columns hold the label and the text."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from searchnb.errors import InputError
from searchnb.files import headers
from searchnb.files.grids import MAX_COLUMNS, ErrorCell, Grid, Record, Row, cell_text, too_wide
from searchnb.files.headers import DUMP_ID, TITLE_ROWS, called, named
from searchnb.files.labels import flag
from searchnb.files.options import ReadOptions

_SAMPLE = 1000  # rows
_WORDY = re.compile(r"[^\d\s.,:/%+-]|\d \d+ \d")  # more than a number or a date

Shown = tuple[int, list[str]]  # a row, with its cells as text


def _filled(cells: list[Any]) -> int:
    return sum(bool(cell_text(cell).strip()) for cell in cells)


@dataclass
class Columns:
    """Positions from 0. With `flags`, each label column is a class, ticked in its rows."""

    texts: list[int] = field(default_factory=list)
    labels: list[int] = field(default_factory=list)
    id: int | None = None
    flags: bool = False


class SourceTable:
    """A grid, with its header found from a sample of its first rows."""

    def __init__(self, grid: Grid, options: ReadOptions, *, labelled: bool) -> None:
        self.grid, self.options, self.labelled = grid, options, labelled
        self._sample = self._take_sample()
        shown = ((line, list(map(cell_text, cells))) for line, cells in self._sample)
        rows = [row for row in shown if any(map(str.strip, row[1]))]
        self.header: list[str] | None = None
        self._start = 0  # the line of the first row of data
        if grid.keys is not None:
            self.header = list(map(str, grid.keys))
        elif rows and (found := self._find_header(rows)):
            self._start = found[0] + 1
            self.header = None if headers.is_numbered(found[1]) else found[1]
        self.data = [cells for line, cells in rows if line >= self._start]
        widths = Counter(map(len, self.data)).most_common(1)
        self.width = len(self.header) if self.header else widths[0][0] if widths else 2
        if grid.delimiter is None:
            self.width = max(self.width, *map(len, self.data), 0)
        self.answers = headers.answer_columns(self.header or [])

    def _take_sample(self) -> list[Row]:
        """The first rows, up to `_SAMPLE` that are not empty."""
        sample, size, count = [], 0, 0
        for line, cells in self.grid.rows:
            if len(cells) > MAX_COLUMNS:
                raise too_wide(self.grid.where(line))
            sample.append((line, cells))
            size += 50 + sum(len(cell) + 8 if isinstance(cell, str) else 8 for cell in cells)
            count += any(cell is not None and (type(cell) is not str or cell) for cell in cells)
            if not count and len(sample) > 100 * _SAMPLE:
                raise self.fail(f"its first {100 * _SAMPLE:,} rows are blank, which is the limit")
            if count >= _SAMPLE or size > (2 if count > TITLE_ROWS else 20) * 10**6:
                break
            if isinstance(cells, Record) and cells.waits and not self.labelled:
                keys, asked = list(cells.own), self.options.columns("text")
                if all(called(keys, name) for name in asked) and (asked or named(keys, "text")):
                    break  # whoever writes to the pipe may be waiting for an answer
        return sample

    def fail(self, problem: str) -> InputError:
        return InputError(f"{self.grid.name}: {problem}")

    def names(self, width: int = 0) -> list[str]:
        """A name for each column, also where the header has none. `width` is of a wider row."""
        own = list(map(str, self.grid.keys or self.header or ()))
        return [own[i] if i < len(own) else f"column {i + 1}" for i in range(width or self.width)]

    # The header

    def _matches(self, cells: list[str], role: str) -> list[int]:
        asked = [name for name in self.options.columns(role) if not name.isdigit()]
        return called(cells, asked[0]) if asked else named(cells, role)

    def _find_header(self, rows: list[Shown]) -> Shown | None:
        if self.options.header is False:
            return None
        full = min(2, max(_filled(cells) for _, cells in rows))
        first = next(row for row in rows if _filled(row[1]) >= full)
        for row in rows[:TITLE_ROWS]:
            if self._matches(row[1], "label") and self._matches(row[1], "text"):
                return row
        if headers.is_numbered(first[1]):
            return first
        # A title may fill several cells, so a fuller row just below it is tried as well.
        for line, top in dict([first, max(rows[:TITLE_ROWS], key=lambda r: _filled(r[1]))]).items():
            below = [cells for number, cells in rows if number > line and len(cells) <= len(top)]
            below = [cells + [""] * (len(top) - len(cells)) for cells in below]
            for role in ("text", "label"):
                asked = any(not name.isdigit() for name in self.options.columns(role))
                for column in self._matches(top, role):
                    if asked or (line == first[0] and self._plays(role, column, top, below)):
                        return line, top
            ticks = (c for c in range(len(top)) if flag(top[c]) is None and not top[c].isdigit())
            if len(below) > 1 and sum(_are_flags([row[c] for row in below]) for c in ticks) > 1:
                return line, top
        return first if self.options.header else None

    def _plays(self, role: str, column: int, first: list[str], below: list[list[str]]) -> bool:
        """Whether one familiar name makes a header, and is not a label such as `question`."""
        values = [cells[column] for cells in below]
        if first[column] in values:
            return False
        if len(first) == 1 or (role == "text" and not self.labelled):
            return role == "text"
        if role == "text":
            sizes = [sum(len(cells[c]) for cells in below) for c in range(len(first))]
            varied = 2 * len(set(values)) > len(values)
            return bool(below) and sizes[column] == max(sizes) and varied
        longest = (max(map(len, cells)) for cells in below)
        repeats = len(set(values)) < len(values)
        return repeats or (bool(below) and max(map(len, first)) < min(longest))

    # The sample

    def values(self, column: int) -> list[str]:
        return [cells[column].strip() for cells in self.data if column < len(cells)]

    def _length(self, column: int) -> float:
        return sum(map(len, self.values(column))) / max(len(self.values(column)), 1)

    def _variety(self, column: int) -> int:
        """Large for texts, which are long and seldom repeat."""
        return sum(map(len, set(self.values(column))))

    def _is_numbering(self, column: int) -> bool:
        values = self.values(column)
        return all(map(str.isdigit, values)) and len(set(values)) == len(values)

    # The columns

    def asked(self, role: str) -> list[int]:
        """The columns that options name."""
        found = []
        for name in self.options.columns(role):
            matches = called(self.header or [], name)
            if not matches and name.isdigit() and 1 <= int(name) <= self.width:
                matches = [int(name) - 1]
            if not matches:
                has = ", ".join(self.header or []) or f"{self.width} columns and no header"
                raise self.fail(f"no column {name!r} for --{role}-column; it has {has:.300}")
            found += self._only(role, matches)
        return list(dict.fromkeys(found))

    def _only(self, role: str, matches: list[int]) -> list[int]:
        if len(matches) > 1:
            names = " or ".join(self.names()[i] for i in matches)
            raise self.fail(f"is the {role} in column {names}? Choose with --{role}-column")
        return matches

    def _without(self, taken: list[int]) -> list[str]:
        return ["" if i in taken else name for i, name in enumerate(self.header or [])]

    def _named_texts(self, taken: list[int]) -> list[int]:
        header = self._without(taken)
        body = self._only("text", named(header, "text"))
        return [*headers.title_of(header, body[0]), *body] if body else []

    def _corrected_labels(self, taken: list[int]) -> list[int]:
        """In a sheet that `classify` wrote, the column that a person filled in."""
        answers, first = set(self.values(self.answers[0])) - {""}, self.answers[0]
        taken = [*taken, *self.answers]
        filled = [c for c in range(self.width) if c not in taken and any(self.values(c))]
        header = self._without([c for c in range(self.width) if c not in filled])
        added = [c for c in filled if c > first]
        alike = [c for c in filled if 2 * len(answers & set(self.values(c))) >= self._kinds(c)]
        alike = [c for c in alike if not self._is_numbering(c) or len(self.data) < 3]
        own = named(header, "correction") or [c for c in alike if c in added]
        own = own or named(header, "label") or alike
        if own:
            return self._only("label", own)
        header = self._without(self.answers)
        if added or named(header, "label") or named(header, "correction") or first != self._label:
            raise self.fail(
                f"its column {self.names()[first]} holds the answers of `classify`; name the "
                "column of corrected labels with --label-column"
            )
        return [first]  # there is nowhere else to correct them

    @property
    def _label(self) -> int | None:
        return next(iter(called(self.header or [], "label")), None)

    def _kinds(self, column: int) -> int:
        return len(set(self.values(column)) - {""})

    def _named_labels(self, taken: list[int]) -> list[int]:
        header = self._without(taken)
        if self.answers:
            return self._corrected_labels(taken)
        if called(header, "annotation_id"):  # Label Studio names the column as its project does
            own = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")
            rest = [i for i, name in enumerate(header) if name and name not in (*own, "agreement")]
            if len(rest) == 1:
                return rest
        return self._only("label", named(header, "label")) or named(header, "numbered label")

    def _guessed_labels(self, columns: Columns, free: list[int]) -> list[int]:
        flags = [c for c in free if self.header and _are_flags(self.values(c), some=False)]
        others = [c for c in free if c not in flags]
        if len(flags) > 1 and all(2 * self._kinds(c) > len(self.data) for c in others):
            return flags
        if len(free) == (1 if columns.texts else 2):
            return free if columns.texts else [self._label_of_two(*free)]
        if len(free) < 2:
            raise self.fail(
                "found no labels; give --label for one class, or name the --format or the "
                "--delimiter (' ' if each line is a label, a space and a text)"
            )
        raise self.fail("cannot tell which columns to use; give --label-column and --text-column")

    def _label_of_two(self, first: int, second: int) -> int:
        """Labels repeat, and are shorter than texts. With no sign of either, the label is first."""
        a, b = (len(set(self.values(column))) for column in (first, second))
        x, y = self._length(first), self._length(second)
        digits = [all(map(str.isdigit, self.values(column))) for column in (first, second)]
        if b < a and (y <= x or (len(self.data) >= 10 and b <= len(self.data) / 2)):
            return second
        if b <= a and digits == [False, True]:
            return second
        if a < b or (a == b and x <= y) or 2 * x <= y:
            return first
        if self.grid.format == "python":
            return first
        raise self.fail("cannot tell the label from the text; give --label-column 1 or 2")

    def _check_guess(self, label: int) -> None:
        values = self.values(label)
        counts = Counter(values)
        if not self.options.columns("label") and len(counts) == len(values) >= 20:
            raise self.fail("every row would be a class of its own; give --label-column or --label")
        if self.header is None and self.options.header is None and not self._start and values:
            lone = [value for value, count in counts.items() if count == 1]
            odd = lone == values[:1] and len(counts) > 2 and len(values) >= 3 * len(counts)
            numbers = [value.lstrip("-").replace(".", "").isdigit() for value in values]
            if odd or (len(values) > 2 and all(numbers[1:]) and values[0] and not numbers[0]):
                raise self.fail(
                    f"is the row with {values[0]!r:.40} a header? Say --header or --no-header"
                )

    def columns(self) -> Columns:
        if not self.data:
            return Columns([0])
        found = Columns(self.asked("text"), self.asked("label") if self.labelled else [])
        ids = self.asked("id") or called(self.header or [], DUMP_ID)
        if self.grid.format == "python" and not ids and 2 in called(self.header or [], "id"):
            ids = [2]
        found.id = ids[0] if ids else None
        found.texts = found.texts or self._named_texts(found.labels)
        if self.labelled:
            found.labels = found.labels or self._named_labels(found.texts)
        taken = {*found.texts, *found.labels, *ids, *self.answers}
        free = [c for c in range(self.width) if c not in taken and any(self.values(c))]
        guessed = self.labelled and not found.labels
        if len(free) > guessed + (not found.texts) and self._is_numbering(free[0]):
            free = free[1:]
        if guessed:
            found.labels = self._guessed_labels(found, free)
        if not found.texts:
            free = sorted(set(free) - set(found.labels), key=self._variety, reverse=True)
            if not free or (len(free) > 1 and self._variety(free[0]) < 2 * self._variety(free[1])):
                raise self.fail("cannot tell which column holds the text; give --text-column")
            if self.width > 1 and not any(map(_WORDY.search, self.values(free[0]))):
                raise self.fail("found only numbers, and no text; give --text-column")
            found.texts = free[:1]
        if set(found.labels) & set(found.texts):
            raise self.fail("the label and the text cannot be the same column")
        if len(found.labels) > 1:
            ticked = all(_are_flags(self.values(c), some=False) for c in found.labels)
            found.flags = ticked and self.header is not None
        elif found.labels and (guessed or self.header is None):
            self._check_guess(found.labels[0])
        return found

    # The rows

    def rows(self, texts: list[int]) -> Iterator[Row]:
        """Every row below the header, at least as wide as the table. Blank ones are kept."""
        width, start = self.width, self._start
        for row in itertools.chain(self._sample, self.grid.rows):
            if row[0] >= start:
                yield row if len(row[1]) == width else (row[0], self._evened(*row, texts))

    def _evened(self, line: int, cells: list[Any], texts: list[int]) -> list[Any]:
        width, delimiter = self.width, self.grid.delimiter
        if len(cells) > MAX_COLUMNS:
            raise too_wide(self.grid.where(line))
        if delimiter is None:
            cells += [None] * (width - len(cells))
            return cells
        extra = _filled(cells[width:])
        if extra and self.grid.format != "csv" and texts[-1] == width - 1:
            rest = delimiter.join(cells[width - 1 :])
            if "\r" not in rest:  # which would be the end of a row
                return [*cells[: width - 1], rest]
        if extra or (len(cells) <= max(texts) and _filled(cells) and delimiter != " "):
            found = f"only {cells[0]!r:.40}" if len(cells) == 1 else len(cells)
            raise InputError(f"{self.grid.where(line)}: expected {width} columns, found {found}")
        return [*cells, *[""] * width][:width]


def _are_flags(values: list[str], some: bool = True) -> bool:
    flags = set(map(flag, values))
    return None not in flags and (True in flags or not some)


def text_reader(texts: list[int], clean: Callable[[str], str]) -> Callable[[list[Any]], str]:
    """A function from a row to its text: several columns are joined with line breaks."""

    def one(cell: Any) -> str:
        if type(cell) is not str:
            if type(cell) in (list, dict, bytes):
                raise InputError(f"the text is {cell!r:.40}, not a string")
            cell = "" if isinstance(cell, ErrorCell) else cell_text(cell)
        return clean(cell)

    if len(texts) == 1:
        (column,) = texts
        return lambda cells: one(cells[column])
    return lambda cells: "\n".join(filter(None, [one(cells[c]).strip() for c in texts]))
