"""Commands that change a collection's documents."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import counted, note, print_json, progress
from searchnb.errors import InputError
from searchnb.parallel import executor_for
from searchnb.sources.options import ReadOptions

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.collection.transaction import Summary
    from searchnb.documents import Document
    from searchnb.sources.labelled import Reader


def read_documents(reader: Reader) -> Iterator[Document]:
    """With a progress bar, a note for each skipped file, and an error if there is nothing."""
    known = all(part.how in ("document", "not") for part in reader.parts)
    documents = iter(progress(reader, "documents", len(reader.parts) if known else None))
    first = list(itertools.islice(documents, 1))
    yield from itertools.chain(first, documents)
    for name, reason in reader.skipped:
        note(f"Skipped {name}: {reason}.")
    if not first:
        raise InputError("found no documents in the source")


def _report(classifier: Classifier, summary: Summary, json_: bool, files: int = 0) -> None:
    if json_:
        print_json({**asdict(summary), "skipped_files": files, "documents": len(classifier)})
        return
    parts = [f"Added {summary.added:,}", f"repeated {summary.repeated:,}"]
    parts += [f"replaced {summary.replaced:,}"] * bool(summary.replaced)
    reasons = {
        "removed or relabelled earlier": summary.skipped,
        "blank": summary.blank,
        "file" + "s" * (files > 1): files,
    }
    why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items() if count)
    parts.append(f"skipped {sum(reasons.values()):,}" + f" ({why})" * bool(why))
    new = summary.new_classes
    names = ", ".join(new[:12]) + ", ..." * (len(new) > 12)
    parts.append(f"new classes {len(new):,}" + f" ({names})" * bool(new))
    note(", ".join(parts) + ".")
    sizes = counted(len(classifier), "document"), counted(len(classifier.labels), "class")
    note("The collection holds {} in {}.".format(*sizes))


def _word_list(path: str | None) -> list[str] | None:
    """A word on each line. The rest of a line, as in jieba's dictionaries, is ignored."""
    from searchnb.sources.decoding import lines

    return None if path is None else [line.split()[0] for line in lines(path, None) if line.strip()]


def _require_settings(
    classifier: Classifier, settings: dict[str, Any], given: dict[str, Any]
) -> None:
    from searchnb.methods import choose, from_spec
    from searchnb.text.analyzer import Settings

    info = classifier.info()
    default = from_spec(info["method"])
    if choose(default, settings.pop("method", None), given) != default:
        raise InputError(
            f"the default method is {default}; change it with `searchnb refit --method`"
        )
    kept = {name: info[name] for name in vars(Settings())}
    if Settings.of(**{**kept, **settings}) != Settings(**kept):
        raise InputError(
            "the segmenter, user words and stop words are fixed when a collection is made; "
            "dump it, and index the dump into a new one"
        )


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@shared.index
@shared.method
@click.option("--segmenter", help="For a new collection: rjieba (default), jieba or whitespace.")
@click.option("--user-words", metavar="FILE", help="For a new collection: words to keep whole.")
@click.option("--stop-words", metavar="FILE", help="For a new collection: words to ignore.")
@shared.workers
@shared.timeout
@shared.as_json
@shared.labelled_source
def index(
    sources: tuple[str, ...],
    path: str,
    options: dict[str, Any],
    workers: int | None,
    scheduler: str | None,
    timeout: float,
    json_: bool,
    source: ReadOptions,
    **settings: Any,
) -> None:
    """Create or extend a collection from folders and files; - is standard input.

    Example: searchnb index corpus/ more.csv -i indexes/news
    """
    from searchnb.sources.labelled import Reader

    for name in ("user_words", "stop_words"):
        settings[name] = _word_list(settings[name])
    settings = {name: value for name, value in settings.items() if value is not None}
    with executor_for(workers, scheduler) as executor:
        reader = Reader(sources, source, executor)
        with shared.opened_or_created(path, timeout, **settings, **options) as classifier:
            _require_settings(classifier, settings, options)
            documents = read_documents(reader)
            summary = classifier.add_many(documents, skip_removed=True, executor=executor)
    _report(classifier, summary, json_, len(reader.skipped))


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
    _report(classifier, classifier.add_many(documents), json_)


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
    from searchnb.cli.spreadsheet import unguarded
    from searchnb.collection.editing import Change
    from searchnb.sources.columns import read_table
    from searchnb.sources.formats import read_grid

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
        _report(classifier, classifier.merge(*sources), json_)
