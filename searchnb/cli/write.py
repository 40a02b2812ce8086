"""Commands that change single documents, classes, or add other collections."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.index import report_summary
from searchnb.cli.output import counted, note, print_json
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions

if TYPE_CHECKING:
    from searchnb.classifier import Classifier


@click.command()
@click.argument("label")
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option("--id", help="Replace the document that has this id, if any.")
@shared.index
@shared.timeout
@shared.as_json
def add(
    label: str, texts: tuple[str, ...], id: str | None, path: str, timeout: float, json_: bool
) -> None:
    """Add texts to a class. A new label makes a new class.

    Example: searchnb add 体育 国足二比零战胜日本
    """
    from searchnb.documents import valid_document

    if id is not None and len(texts) > 1:
        raise InputError("--id goes with one text")
    if not all(map(str.strip, texts)):
        raise InputError("the text is empty")
    documents = [valid_document((label, text, id)) for text in texts]
    classifier = shared.opened(path, timeout)
    report_summary(classifier, classifier.add_many(documents), json_)


def _change(
    classifier: Classifier,
    label: str | None,
    texts: tuple[str, ...],
    ids: tuple[str, ...],
    new: str | None,
    whole: bool,
) -> int:
    from searchnb.collection.editing import Change

    if whole and label is not None and not (texts or ids):
        count = (
            classifier.remove_class(label) if new is None else classifier.rename_class(label, new)
        )
        if not count:
            raise InputError(f"no class {label!r} in the collection")
        return count
    if whole or (label is not None if ids else not texts):
        raise InputError("name documents by label and texts, by --id, or by a label and --all")
    changes = [Change.of(label, text, None, new) for text in texts]
    return classifier.correct(changes + [Change.of(None, None, id, new) for id in ids])


def _done(verb: str, count: int, json_: bool) -> None:
    if json_:
        print_json({verb: count})
    else:
        note(f"{verb.capitalize()} {counted(count, 'document')}.")


_ids = click.option("--id", "ids", multiple=True, help="A document's id, as `search` shows it.")
_all = click.option("--all", "whole", is_flag=True, help="The whole class.")


@click.command()
@click.argument("label", required=False)
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@_ids
@_all
@shared.index
@shared.timeout
@shared.as_json
def remove(
    label: str | None,
    texts: tuple[str, ...],
    ids: tuple[str, ...],
    whole: bool,
    path: str,
    timeout: float,
    json_: bool,
) -> None:
    """Remove documents, or a whole class. `index` will not bring them back.

    Example: searchnb remove 体育 国足二比零战胜日本
    """
    _done("removed", _change(shared.opened(path, timeout), label, texts, ids, None, whole), json_)


@click.command()
@click.argument("words", metavar="[OLD] NEW [TEXT]...", nargs=-1)
@_ids
@_all
@click.option("-f", "--file", metavar="FILE", help="Apply the new_label column of `audit`'s table.")
@shared.index
@shared.timeout
@shared.as_json
def relabel(
    words: tuple[str, ...],
    ids: tuple[str, ...],
    whole: bool,
    file: str | None,
    path: str,
    timeout: float,
    json_: bool,
) -> None:
    """Move documents to another class, or rename a class.

    \b
    Examples: searchnb relabel 体育 娱乐 球星出演新电影
              searchnb relabel 娱乐 --id T-17
              searchnb relabel 体育 运动 --all
    """
    classifier = shared.opened(path, timeout)
    if file is not None and not (words or ids or whole):
        count = classifier.correct(_corrections(file))
    elif file is not None or (len(words) != 1 if ids else len(words) < 2):
        raise InputError("give OLD NEW TEXT..., or OLD NEW --all, or NEW --id ID, or only --file")
    elif ids:
        count = _change(classifier, None, (), ids, words[0], whole)
    else:
        count = _change(classifier, words[0], words[2:], (), words[1], whole)
    _done("relabelled", count, json_)


def _corrections(path: str) -> list[Any]:
    from searchnb.collection.editing import Change
    from searchnb.files.columns import read_table
    from searchnb.files.formats import read_grid
    from searchnb.files.spreadsheet import unguarded

    source = ReadOptions(label_column="new_label", text_column="id")
    try:
        table = read_table(read_grid(path, source), source, labelled=True)
    except InputError as error:
        if "-column" not in str(error):
            raise
        raise InputError(
            f"{path} needs the columns id and new_label, as `audit` writes them"
        ) from None
    pairs = (
        (cells[table.text].strip(), cells[table.label or 0].strip()) for _, cells in table.rows
    )
    return [Change.of(None, None, id, unguarded(new)) for id, new in pairs if new]


@click.command()
@click.argument("others", metavar="COLLECTION...", nargs=-1, required=True)
@shared.index
@shared.timeout
@shared.as_json
def merge(others: tuple[str, ...], path: str, timeout: float, json_: bool) -> None:
    """Add the documents of other collections. A new one takes the settings of the first.

    Example: searchnb merge indexes/a indexes/b -i indexes/both
    """
    sources = [shared.opened(other) for other in others]
    info = sources[0].info()
    settings = {name: info[name] for name in ("segmenter", "user_words", "stop_words")}
    settings.update(info["method"])
    settings["method"] = settings.pop("name")
    with shared.opened_or_created(path, timeout, **settings) as classifier:
        report_summary(classifier, classifier.merge(*sources), json_)
