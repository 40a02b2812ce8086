"""The `index` command."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import counted, note, print_json, progress
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions
from searchnb.runtime.processes import executor_for

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.collection.transaction import Summary
    from searchnb.documents import Document
    from searchnb.files.labelled import Reader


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


def report_summary(classifier: Classifier, summary: Summary, json_: bool, files: int = 0) -> None:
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
    from searchnb.files.decoding import lines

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
    from searchnb.files.labelled import Reader

    for name in ("user_words", "stop_words"):
        settings[name] = _word_list(settings[name])
    settings = {name: value for name, value in settings.items() if value is not None}
    with executor_for(workers, scheduler) as executor:
        reader = Reader(sources, source, executor)
        with shared.opened_or_created(path, timeout, **settings, **options) as classifier:
            _require_settings(classifier, settings, options)
            documents = read_documents(reader)
            summary = classifier.add_many(documents, skip_removed=True, executor=executor)
    report_summary(classifier, summary, json_, len(reader.skipped))
