"""JSON as a table: an object on each line, an array, or a labelling tool's export."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from searchnb.errors import InputError
from searchnb.files.decoding import line_batches
from searchnb.files.grids import MAX_ROW, MAX_VALUES, Grid, record_rows, too_wide
from searchnb.files.headers import named
from searchnb.files.nesting import load, load_at

JSON_START = re.compile(r'\s*(\[\s*[\[{]|\{\s*["}])')

_GAP = re.compile(r"\s*,?\s*")


def json_grid(name: str, start: str, blocks: Iterable[str], piped: bool) -> Grid:
    """`start` is the beginning of `blocks`. The content, not the name, says which JSON it is."""
    first = start.lstrip().partition("\n")[0].strip()
    items: Iterator[tuple[int, Any, bool]]
    if first.startswith("[") or first == "{" or first.endswith(("[", "{", ",")):
        grid = Grid(name, "json", iter(()))
        items = ((n, value, False) for n, value in enumerate(_values(name, iter(blocks)), 1))
    else:
        grid = Grid(name, "jsonl", iter(()))
        items = _lines(name, blocks, piped)
    head = list(itertools.islice(items, 1))
    if head and (inner := _unwrapped(name, head[0][1])) is not None:
        head += itertools.islice(items, 1)
        if len(head) == 1:
            grid.format, head = "json", [(n, item, False) for n, item in enumerate(inner, 1)]
    kind = list if head and isinstance(head[0][1], list) else dict

    def checked() -> Iterator[tuple[int, Any, bool]]:
        for item in itertools.chain(head, items):
            if not isinstance(item[1], kind):
                raise InputError(f"{grid.where(item[0])}: not a JSON object")
            yield (item[0], _task(item[1]), item[2]) if "data" in item[1] else item

    if kind is list:
        grid.rows = ((number, cells) for number, cells, _ in checked())
    else:
        grid.rows = record_rows(grid, checked())
    return grid


def _lines(name: str, blocks: Iterable[str], piped: bool) -> Iterator[tuple[int, Any, bool]]:
    count = 0
    for batch in line_batches(name, blocks, MAX_ROW):
        filled = [pair for pair in enumerate(batch, count + 1) if pair[1].strip()]
        count += len(batch)
        last = filled[-1][0] if filled and piped else 0
        for number, line in filled:
            if len(line) > MAX_VALUES and line.count(",") > MAX_VALUES:
                raise too_wide(f"{name}, line {number}")
            try:
                yield number, load(line), number == last
            except ValueError, RecursionError:
                raise InputError(f"{name}, line {number}: not one JSON object on a line") from None


def _values(name: str, blocks: Iterator[str]) -> Iterator[Any]:
    """The items of arrays, and objects that follow one another, without reading all at once."""
    text, at, line, inside, ended = "", 0, 1, False, False
    while True:
        at = _GAP.match(text, at).end()  # type: ignore[union-attr]
        if text.startswith("]" if inside else "[", at):
            at, inside = at + 1, not inside
            continue
        try:
            value, at = load_at(text, at)
        except (ValueError, RecursionError) as error:
            if ended and not (inside or text[at:]):
                return
            if ended:
                line += getattr(error, "lineno", 1) - 1
                raise InputError(f"{name}, line {line}: not valid JSON") from None
            line += text.count("\n", 0, at)
            pieces, size = [text[at:]], 0
            while size <= len(pieces[0]) and not ended:  # doubling keeps a long item linear
                block = next(blocks, None)
                pieces.append(block or "")
                size, ended = size + len(pieces[-1]), block is None
            text, at = "".join(pieces), 0
            if len(pieces[0]) > MAX_ROW or text.count(",") > 2 * MAX_VALUES:
                raise InputError(
                    f"{name}, line {line}: not valid JSON, or an item that is beyond the limit"
                ) from None
        else:
            yield value


def _unwrapped(name: str, value: Any) -> list[Any] | None:
    """The rows of an object that holds a whole table: under one key, or column by column."""
    if not isinstance(value, dict) or "annotations" in value:
        return None
    texts = [list(value)[column] for column in named(list(value), "text")]
    if any(isinstance(value[key], str) for key in texts):
        return None
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    tables = [
        k for k, v in value.items() if isinstance(v, list) and v and type(v[0]) in (dict, list)
    ]
    if len(tables) == 1:
        return list(value[tables[0]])
    if len(tables) > 1 and all(isinstance(rows, list) for rows in value.values()):
        raise InputError(f"{name} holds several tables ({', '.join(tables)}); save one by itself")
    if texts and all(isinstance(cells, list | dict) for cells in value.values()):
        columns = {k: v if isinstance(v, dict) else dict(enumerate(v)) for k, v in value.items()}
        return [
            {key: cells.get(row) for key, cells in columns.items()} for row in columns[texts[0]]
        ]
    return None


def _task(record: Any) -> Any:
    """A Label Studio task in the shape of that tool's CSV, less the predictions of its models.

    The last annotation that was not cancelled is the one that counts.
    """
    if not (isinstance(record, dict) and isinstance(record["data"], dict)):
        return record
    annotations = record.get("annotations", record.get("completions"))
    if not isinstance(annotations, list):
        return record
    flat = {"id": record.get("id"), **record["data"], "annotation_id": None}
    done = [a for a in annotations if isinstance(a, dict) and not a.get("was_cancelled")]
    for annotation in done[-1:]:
        flat["annotation_id"], results = annotation.get("id"), annotation.get("result")
        for result in results if isinstance(results, list) else ():
            if isinstance(result, dict) and result.get("type") in ("choices", "taxonomy"):
                flat[str(result.get("from_name"))] = result.get("value")
    return flat
