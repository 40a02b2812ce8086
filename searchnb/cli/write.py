"""Commands that change single documents, classes, or add other collections."""

import os
from typing import TYPE_CHECKING

import click

from searchnb.cli import options as shared
from searchnb.cli.index import report_readings, report_summary, watched
from searchnb.cli.output import counted, note, print_json
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.collection.editing import Change


_ids = click.option("--id", "ids", multiple=True, help="A document's id, as `search` shows it.")
_all = click.option("--all", "whole", is_flag=True, help="The whole class.")
_also = click.option(
    "--also", metavar="LABEL", multiple=True, help="One more label. Can be repeated."
)
_no_class = click.option("--no-class", is_flag=True, help="No class, in place of the label.")
_note = click.option("--note", "remark", metavar="TEXT", help="Why, or from whom; `log` shows it.")


@click.command()
@click.argument("words", metavar="LABEL TEXT...", nargs=-1, required=True)
@click.option("--id", help="Replace the document that has this id, if any.")
@_also
@_no_class
@_note
@shared.index
@shared.timeout
@shared.as_json
def add(
    words: tuple[str, ...],
    id: str | None,
    also: tuple[str, ...],
    no_class: bool,
    remark: str | None,
    path: str,
    timeout: float,
    json_: bool,
) -> None:
    """Add texts to a class. A new label makes a new class.

    \b
    Examples: searchnb add 体育 国足二比零战胜日本
              searchnb add --no-class 今天吃什么
    """
    from searchnb.documents import valid_document

    labels, texts = ((), words) if no_class else ((words[0], *also), words[1:])
    if not texts or (no_class and also):
        raise InputError("give a label and texts, or --no-class and texts")
    if id is not None and len(texts) > 1:
        raise InputError("--id goes with one text")
    if not all(map(str.strip, texts)):
        raise InputError("the text is empty")
    documents = [valid_document((labels, text, id)) for text in texts]
    classifier = shared.opened(path, timeout)
    report_summary(classifier, classifier.add_many(documents, source=remark), json_)


def _done(classifier: Classifier, verb: str, count: int, json_: bool) -> None:
    if json_:
        print_json({verb: count})
    else:
        note(f"{verb.capitalize()} {counted(count, 'document')}.")


def _whole_class(count: int, label: str) -> int:
    if not count:
        raise InputError(f"no class {label!r} in the collection")
    return count


@click.command()
@click.argument("words", metavar="[LABEL] [TEXT]...", nargs=-1)
@_ids
@_all
@click.option(
    "-f", "--file", "files", metavar="SOURCE", multiple=True, help="What a source of `index` holds."
)
@_note
@shared.index
@shared.timeout
@shared.as_json
@shared.labelled_source
def remove(
    words: tuple[str, ...],
    ids: tuple[str, ...],
    whole: bool,
    files: tuple[str, ...],
    remark: str | None,
    path: str,
    timeout: float,
    json_: bool,
    source: ReadOptions,
) -> None:
    """Remove documents, a whole class, or what a source holds. `index` will not bring them back.

    \b
    Examples: searchnb remove 体育 国足二比零战胜日本
              searchnb remove --file wrong.csv
    """
    from searchnb.collection.editing import Change
    from searchnb.workflows.indexing import reader_for

    classifier = shared.opened(path, timeout)
    if bool(words) + bool(ids) + bool(files) != 1 or whole != (len(words) == 1):
        raise InputError(
            "name documents by label and texts, by --id, by --file, or by a label and --all"
        )
    if files:
        reader = reader_for(classifier, files, source, watch=watched)
        count = classifier.remove_many(reader, source=remark)
        report_readings(reader.readings, summaries=False)
        if not count:
            raise InputError("the collection holds no document of that source")
    elif whole:
        count = _whole_class(classifier.remove_class(words[0], source=remark), words[0])
    else:
        changes = [Change.of(words[0], text, None, None) for text in words[1:]]
        changes += [Change.of(None, None, id, None) for id in ids]
        count = classifier.correct(changes, source=remark)
    _done(classifier, "removed", count, json_)


def _relabellings(
    words: tuple[str, ...], ids: tuple[str, ...], also: tuple[str, ...], no_class: bool
) -> list[Change]:
    from searchnb.collection.editing import Change

    old, rest = (None, words) if ids else (words[:1], words[1:])
    new, texts = ((), rest) if no_class else ((*rest[:1], *also), rest[1:])
    if bool(texts) == bool(ids) or not (rest or no_class) or (no_class and also):
        raise InputError("give OLD NEW TEXT..., or OLD NEW --all, or NEW --id ID, or only --file")
    by_text = [Change.of(old, text, None, new) for text in texts]
    return by_text + [Change.of(None, None, id, new) for id in ids]


@click.command()
@click.argument("words", metavar="[OLD] NEW [TEXT]...", nargs=-1)
@_ids
@_all
@_also
@_no_class
@click.option(
    "--add", "given", metavar="LABEL", multiple=True, help="Give the texts this label too."
)
@click.option("--take", "taken", metavar="LABEL", multiple=True, help="Take this label from them.")
@click.option("-f", "--file", metavar="FILE", help="Apply the new_label column of `audit`'s table.")
@click.option("--encoding", help="Of that file. Default: detected.")
@click.option("--sheet", help="Of that file, if it is a workbook.")
@_note
@shared.index
@shared.timeout
@shared.as_json
def relabel(
    words: tuple[str, ...],
    ids: tuple[str, ...],
    whole: bool,
    also: tuple[str, ...],
    no_class: bool,
    given: tuple[str, ...],
    taken: tuple[str, ...],
    file: str | None,
    encoding: str | None,
    sheet: str | None,
    remark: str | None,
    path: str,
    timeout: float,
    json_: bool,
) -> None:
    """Move documents to another class, or rename a class.

    \b
    Examples: searchnb relabel 体育 娱乐 球星出演新电影
              searchnb relabel 娱乐 --id T-17
              searchnb relabel --add 财经 --take 娱乐 --id T-17
              searchnb relabel 体育 运动 --all
    """
    from searchnb.collection.editing import Change
    from searchnb.workflows.relabelling import corrections, new_classes

    classifier = shared.opened(path, timeout)
    before = classifier.labels
    ways = file is not None, whole, bool(given or taken), bool(also or no_class)
    if (
        sum(ways) > 1
        or (file is not None and (words or ids))
        or (whole and (len(words) != 2 or ids))
    ):
        raise InputError("give OLD NEW TEXT..., or OLD NEW --all, or NEW --id ID, or only --file")
    if whole:
        count = _whole_class(classifier.rename_class(*words, source=remark), words[0])
    elif file is not None:
        changes = corrections(classifier, file, ReadOptions(encoding=encoding, sheet=sheet))
        count = classifier.correct(changes, source=remark or os.path.abspath(file))
    elif given or taken:
        named = [*((text, None) for text in words), *((None, id) for id in ids)]
        if not named:
            raise InputError("name the documents by their texts, or by --id")
        changes = [Change.of(None, text, id, given, "add") for text, id in named]
        changes += [Change.of(None, text, id, taken, "take") for text, id in named]
        count = classifier.correct(changes, source=remark)
    else:
        count = classifier.correct(_relabellings(words, ids, also, no_class), source=remark)
    _done(classifier, "relabelled", count, json_)
    for label, near in new_classes(before, classifier.labels).items():
        slip = f" If you meant {near}, run `searchnb undo`." if near else ""
        note(f"{label} is a new class.{slip}")


@click.command()
@click.argument("others", metavar="COLLECTION...", nargs=-1, required=True)
@shared.index
@shared.timeout
@shared.as_json
def merge(others: tuple[str, ...], path: str, timeout: float, json_: bool) -> None:
    """Add the documents of other collections. A new one takes the settings of the first.

    Example: searchnb merge indexes/a indexes/b -i indexes/both
    """
    from searchnb.workflows.indexing import opened_or_created

    sources = [shared.opened(other) for other in others]
    info = sources[0].info()
    settings = {
        name: info[name] for name in ("segmenter", "user_words", "stop_words", "multi_label")
    }
    settings.update(info["method"])
    settings["method"] = settings.pop("name")
    if info["embeddings"]:
        settings["embeddings"] = sources[0]
    with opened_or_created(path, timeout, **settings) as classifier:
        report_summary(classifier, classifier.merge(*sources), json_)
