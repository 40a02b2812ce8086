"""Printing. Users' text is shown as text: its control characters never reach a terminal."""

import json
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False).encode


def plain(text: str) -> str:
    return _CONTROL.sub(lambda m: " " if m[0] in "\t\r\n" else repr(m[0])[1:-1], text)


def clipped(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def note(message: str) -> None:
    click.echo(plain(message), err=True)


def as_json(value: Any) -> str:
    return _CONTROL.sub(lambda m: f"\\u{ord(m[0]):04x}", _encode(value))


def print_json(value: Any) -> None:
    click.echo(as_json(value).encode())  # JSON is UTF-8 whatever the locale


def print_table(
    head: Sequence[str], rows: Iterable[Sequence[str]], left: Container[int] = (0,)
) -> None:
    """Columns line up by the cells that characters take on screen."""
    from wcwidth import wcswidth

    table = [[plain(cell) for cell in row] for row in (head, *rows)]
    widths = [max(map(wcswidth, column)) for column in zip(*table, strict=True)]
    for row in table:
        gaps = [" " * (width - wcswidth(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (
            c + g if i in left else g + c for i, (c, g) in enumerate(zip(row, gaps, strict=True))
        )
        click.echo("  ".join(cells).rstrip())


def progress[T](items: Iterable[T], unit: str, total: int | None = None) -> Iterable[T]:
    """A bar, once the work has taken a second, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return items
    from tqdm import tqdm

    return tqdm(items, unit=f" {unit}", total=total, delay=1, leave=False)  # type: ignore[no-any-return]


@contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int | None], None] | None]:
    """As `progress`, for the library's calls that report to a callback."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", delay=1, leave=False) as bar:

        def report(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield report


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
