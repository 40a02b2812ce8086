"""The `index` command."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import clipped, counted, note, plain, print_json, print_table, progress
from searchnb.documents import labels_text
from searchnb.files.options import ReadOptions
from searchnb.runtime.processes import executor_for

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.collection.adding import Summary
    from searchnb.files.labelled import Found
    from searchnb.files.reading import Reading


def watched(found: Iterable[Found], total: int | None) -> Iterable[Found]:
    return progress(found, "documents", total)


def report_readings(readings: list[Reading], *, summaries: bool = True) -> None:
    for reading in readings:
        for name, reason in reading.skipped:
            note(f"Skipped {name}: {reason}.")
        if summaries:
            note(f"Read {reading.summary()}.")
        for line in reading.notes:
            note(f"{reading.source}: {line}")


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


def with_word_lists(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings that were given, with the words of their files in place of the paths."""
    from searchnb.files.wordlists import read_words

    given = {name: value for name, value in settings.items() if value not in (None, ())}
    lists = given.keys() & {"user_words", "stop_words"}
    return given | {name: read_words(given[name]) for name in lists}


def _show_dry_run(readings: list[Reading], json_: bool) -> None:
    report_readings(readings, summaries=False)
    for reading in readings:
        if json_:
            print_json(reading.as_dict())
            continue
        click.echo(plain(reading.summary()))
        rows = ([labels_text(d.label), clipped(d.text), d.id or ""] for d in reading.first)
        print_table(["label", "text", "id" * bool(reading.id_columns)], rows, (0, 1, 2))
    note("Nothing was written.")


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@shared.index
@shared.method
@click.option("--segmenter", help="For a new collection: rjieba (default), jieba or whitespace.")
@click.option("--user-words", metavar="FILE", help="For a new collection: words to keep whole.")
@click.option("--stop-words", metavar="FILE", help="For a new collection: words to ignore.")
@click.option(
    "--multi-label", is_flag=True, default=None, help="For a new collection: several labels a text."
)
@click.option(
    "--embeddings",
    metavar="MODEL",
    multiple=True,
    help="For a new collection: a file of word vectors, or a sentence encoder's name or folder.",
)
@click.option("--dry-run", is_flag=True, help="Show how the sources are read, and write nothing.")
@shared.workers
@shared.timeout
@shared.as_json
@shared.labelled_source
def index(
    sources: tuple[str, ...],
    path: str,
    options: dict[str, Any],
    dry_run: bool,
    workers: int | None,
    scheduler: str | None,
    timeout: float,
    json_: bool,
    source: ReadOptions,
    **settings: Any,
) -> None:
    """Create or extend a collection from folders, archives and files; - is standard input.

    Example: searchnb index corpus/ more.csv -i indexes/news
    """
    from searchnb.collection.creating import is_vacant
    from searchnb.workflows import indexing

    settings = with_word_lists(settings)
    source = replace(source, multi_label=settings.get("multi_label", False))
    with executor_for(workers, scheduler) as executor:
        if dry_run:
            existing = None if source.multi_label or is_vacant(path) else shared.opened(path)
            reader = indexing.reader_for(existing, sources, source, executor, watched)
            _show_dry_run(indexing.dry_run(reader), json_)
            return
        with indexing.opened_or_created(path, timeout, **settings, **options) as classifier:
            indexing.require_settings(classifier, settings, options)
            done = indexing.index_sources(classifier, sources, source, executor, watched)
    report_readings(done.readings, summaries=not json_)
    if json_:
        print_json(done.as_dict())
    else:
        report_summary(classifier, done.summary, False, done.skipped_files)
