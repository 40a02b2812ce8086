"""Options that several commands share."""

import functools
import json
import os
from collections import Counter
from collections.abc import Callable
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
        given, equals, value = pair.partition("=")
        if (name := given.replace("-", "_")) in options:
            raise InputError(f"-O {given} is given twice")
        try:
            options[name] = json.loads(value.lower()) if equals else True
        except ValueError:
            options[name] = value
    if options:  # they travel as keywords, so any other name could be taken for a call's own
        from searchnb.methods import METHODS

        known = {field.name for method in METHODS.values() for field in fields(method)}
        if unknown := sorted(options.keys() - known):
            raise InputError(f"no method has an option {unknown[0]!r}")
    return options


def refuse_repeats(command: click.Command, context: click.Context, arguments: list[str]) -> None:
    """click keeps the last value of an option that is given twice, and says nothing."""
    order = command.make_parser(context).parse_args(list(arguments))[2]
    for option, times in Counter(order).items():
        if times > 1 and isinstance(option, click.Option) and not option.multiple:
            names = "/".join([option.opts[-1], *option.secondary_opts])
            raise click.UsageError(f"{names} is given {times} times, but takes one value")


def _precision(
    _context: click.Context, _option: Any, given: tuple[str, ...]
) -> float | dict[str, float] | None:
    parts = [text.rpartition("=") for text in given]
    try:
        precisions = {label: float(number) for label, _, number in parts}
    except ValueError:
        raise click.BadParameter("expected a number such as 0.95, or LABEL=0.95") from None
    if len(precisions) < len(given) or ("" in precisions and len(given) > 1):
        raise click.BadParameter("give one number, or one for each label, with * for the others")
    return precisions.get("", precisions or None)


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
precision = click.option(
    "--precision",
    metavar="[LABEL=]P",
    multiple=True,
    callback=_precision,
    help="Answer only where such answers are right this often, such as 0.95. With labels, for "
    "each of those classes, and * stands for each other. 0 asks for none.",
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
        names = [field.name for field in fields(ReadOptions) if field.name != "multi_label"]
        given = {name: arguments.pop(name) for name in names if name in arguments}
        if arguments.pop("all_no_class", False):
            if given["label"] is not None or given["label_column"]:
                raise InputError("--no-class goes in place of --label or --label-column")
            given["label"] = given["no_class_label"] = ""
        elif given.get("label") == "":
            raise InputError("the --label is empty; for texts of no class, give --no-class")
        return command(source=ReadOptions(**given), **arguments)

    return wrapper


_COLUMN = "A name, or a number from 1. Can be repeated."
text_source = _stack(
    click.option("--format", type=click.Choice(FORMATS), help="Default: by name and content."),
    click.option("--encoding", help="Default: detected."),
    click.option("--delimiter", help="Between cells, such as _!_, or ' ' after a label."),
    click.option("--header/--no-header", default=None, help="Whether a table has a header row."),
    click.option("--sheet", help="The sheet of a workbook."),
    click.option("--text-column", metavar="COLUMN", multiple=True, help=_COLUMN),
    _gathered,
)
labelled_source = _stack(
    click.option("--label", help="The class of every document."),
    click.option("--no-class", "all_no_class", is_flag=True, help="Every document has no class."),
    click.option("--lines", is_flag=True, help="In a class folder, each line is a document."),
    click.option("--label-column", metavar="COLUMN", multiple=True, help=_COLUMN),
    click.option("--label-separator", metavar="TEXT", help="Between the labels in one cell."),
    click.option("--no-class-label", metavar="LABEL", help="Texts with it have no class."),
    click.option("--id-column", metavar="COLUMN", help="Ids, by which documents are replaced."),
    text_source,
)


def opened(path: str, timeout: float = 60) -> Classifier:
    return searchnb.Classifier.open(path, timeout=timeout)
