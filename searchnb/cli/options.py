"""Options that several commands share."""

from __future__ import annotations

import functools
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

import searchnb
from searchnb.errors import InputError
from searchnb.files.options import FORMATS, ReadOptions

if TYPE_CHECKING:
    from searchnb.classifier import Classifier

Command = Callable[..., Any]


def _stack(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda c, d: d(c), reversed(decorators), command)


def _method_options(
    _context: click.Context, _option: Any, pairs: tuple[str, ...]
) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        try:
            options[name.replace("-", "_")] = json.loads(value.lower()) if equals else True
        except ValueError:
            options[name.replace("-", "_")] = value
    taken = {"text", "texts", "rows", "path", "labels", "method", "methods", "min_probability"}
    taken |= {
        "threads",
        "folds",
        "similar",
        "metric",
        "save",
        "segmenter",
        "user_words",
        "stop_words",
    }
    if clash := sorted(taken.intersection(options)):
        raise InputError(f"no method has an option {clash[0]!r}")
    return options


index = click.option(
    "-i",
    "--index",
    "path",
    metavar="DIR",
    envvar="SEARCHNB_INDEX",
    default=os.path.join("indexes", "default"),
    help="The collection. Default: $SEARCHNB_INDEX, else indexes/default.",
)
timeout = click.option(
    "--timeout", type=click.FloatRange(0), default=60.0, help="Seconds to wait for another writer."
)
as_json = click.option("--json", "json_", is_flag=True, help="Print JSON.")
method_options = click.option(
    "-O",
    "--option",
    "options",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_method_options,
    help="An option of the method, such as alpha=0.1.",
)
METHOD_HELP = "weighted, search, multinomial, complement, tfwcnb or pso."
method = _stack(click.option("-m", "--method", help=METHOD_HELP), method_options)
methods = _stack(
    click.option("-m", "--method", "names", multiple=True, help=f"{METHOD_HELP} Can be repeated."),
    method_options,
)
min_probability = click.option(
    "--min-probability", type=click.FloatRange(0, 1), default=0.0, help="Give no answer below this."
)
workers = _stack(
    click.option("--workers", type=click.IntRange(1), help="Use this many local processes."),
    click.option(
        "--scheduler", metavar="ADDRESS", help="Use a Dask cluster that shares the files."
    ),
)


def _gathered(command: Command) -> Command:
    """Hands a command all its source options as one `source` argument."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> Any:
        given = {f.name: arguments.pop(f.name) for f in fields(ReadOptions) if f.name in arguments}
        return command(source=ReadOptions(**given), **arguments)

    return wrapper


text_source = _stack(
    click.option("--format", type=click.Choice(FORMATS), help="Default: by name and content."),
    click.option("--encoding", help="Default: detected."),
    click.option("--header/--no-header", default=None, help="Whether a table has a header row."),
    click.option("--sheet", help="The sheet of an xlsx file."),
    click.option("--text-column", metavar="COLUMN", help="A name, or a number from 1."),
    _gathered,
)
labelled_source = _stack(
    click.option("--label", help="The class of every document."),
    click.option("--lines", is_flag=True, help="In a class folder, each line is a document."),
    click.option("--label-column", metavar="COLUMN", help="A name, or a number from 1."),
    click.option("--id-column", metavar="COLUMN", help="Ids, by which documents are replaced."),
    text_source,
)


def opened(path: str, timeout: float = 60) -> Classifier:
    return searchnb.Classifier.open(path, timeout=timeout)


@contextmanager
def opened_or_created(path: str, timeout: float, **settings: Any) -> Iterator[Classifier]:
    """A collection that is made here is taken away again if nothing gets into it."""
    from searchnb.collection.creating import discard_if_unused, is_vacant

    existed, created = os.path.exists(path), is_vacant(path)
    try:
        yield searchnb.Classifier.open_or_create(path, timeout=timeout, **settings)
    except BaseException:
        if created:
            discard_if_unused(os.path.abspath(path), remove_folder=not existed)
        raise
