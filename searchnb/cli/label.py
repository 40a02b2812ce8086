"""Commands that lead from unlabelled texts to documents."""

import os
from typing import TYPE_CHECKING

import click

from searchnb.cli import options as shared
from searchnb.cli.output import clipped, counted, note, print_json, print_table, progress_bar
from searchnb.files.options import ReadOptions

if TYPE_CHECKING:
    from searchnb.classifier.pool import Pool

_classes = click.option(
    "--class",
    "classes",
    metavar="LABEL",
    multiple=True,
    help="Name a class that has no documents yet. Can be repeated.",
)


def _fill(
    path: str, timeout: float, sources: tuple[str, ...], source: ReadOptions, names: tuple[str, ...]
) -> Pool:
    """The pool, after these sources and names are added. They make a collection if need be."""
    from searchnb.workflows.indexing import opened_or_created

    if not sources and not names:
        return shared.opened(path, timeout).pool
    with opened_or_created(path, timeout) as classifier:
        for name in sources:
            with progress_bar("rows") as progress:
                result = classifier.pool.add(name, source, progress=progress)
            others = [f"{result.repeated:,} were there already"] * bool(result.repeated)
            others += [f"{result.blank:,} had no text"] * bool(result.blank)
            added = f"{name}: added {counted(result.added, 'row')} to the pool"
            note("; ".join([added, *others]) + ".")
        if names:
            classifier.pool.name_classes(names)
    return classifier.pool


def _progress_line(pool: Pool) -> str:
    status = pool.status()
    return (
        f"{counted(status.texts, 'text')} in the pool: {status.labelled:,} labelled, "
        f"{status.skipped:,} skipped, {status.waiting:,} waiting."
    )


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@shared.index
@_classes
@click.option("-o", "--output", metavar="FILE", help="Write every row, with its label or answer.")
@click.option("--clear", is_flag=True, help="First take all texts out. The documents stay.")
@shared.timeout
@shared.as_json
@shared.text_source
def pool(
    sources: tuple[str, ...],
    path: str,
    classes: tuple[str, ...],
    output: str | None,
    clear: bool,
    timeout: float,
    json_: bool,
    source: ReadOptions,
) -> None:
    """Add unlabelled texts to the pool, and show how far the labelling is and how good.

    Example: searchnb pool tickets.xlsx --class 退款 --class 物流
    """
    if clear:
        note(f"Took {counted(shared.opened(path, timeout).pool.clear(), 'row')} out of the pool.")
    texts = _fill(path, timeout, sources, source, classes)
    if output:
        with progress_bar("rows") as progress:
            note(f"Wrote {counted(texts.write(output, progress=progress), 'row')} to {output}.")
    if json_:
        print_json({**texts.status().as_dict(), "estimate": texts.estimate().as_dict()})
        return
    click.echo(_progress_line(texts))
    click.echo(f"Accuracy on the unlabelled texts: {texts.estimate()}")


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@shared.index
@click.option(
    "-n", "--count", type=click.IntRange(1), help="How many. Default: 10, or 100 for a file."
)
@click.option("-o", "--output", metavar="FILE", help="Write a sheet to fill in, such as todo.xlsx.")
@_classes
@click.option("--random", "at_random", is_flag=True, help="Only draws that narrow the estimate.")
@shared.timeout
@shared.as_json
@shared.text_source
def suggest(
    sources: tuple[str, ...],
    path: str,
    count: int | None,
    output: str | None,
    classes: tuple[str, ...],
    at_random: bool,
    timeout: float,
    json_: bool,
    source: ReadOptions,
) -> None:
    """Choose the texts to label next. Sources are added to the pool first.

    Example: searchnb suggest tickets.xlsx --output todo.xlsx
    """
    if output and os.path.realpath(output) in map(os.path.realpath, sources):
        raise click.UsageError(f"{output} is a source; give --output another name")
    texts = _fill(path, timeout, sources, source, classes)
    status = texts.status()
    if not status.texts:
        raise click.ClickException("the pool is empty; name a file of unlabelled texts")
    if status.labelled == status.texts:
        note("Every text of the pool is labelled.")
    elif output:
        written = texts.write_sheet(output, count or 100, at_random=at_random)
        note(f"Wrote {counted(written, 'text')} to {output}.")
        note(f"Fill in its label column from the top, then run: searchnb label {output}")
    elif json_:
        for text in texts.next(count or 10, at_random=at_random):
            print_json(text.as_dict())
    else:
        rows = [
            [text.id, text.reason or text.state, ", ".join(text.suggestion), clipped(text.text, 60)]
            for text in texts.next(count or 10, at_random=at_random)
        ]
        print_table(["id", "why", "suggestion", "text"], rows, range(4))


@click.command()
@click.argument("names", metavar="[SHEET | ID]...", nargs=-1)
@shared.index
@click.option("--as", "labels", metavar="LABEL", multiple=True, help="The label. Can be repeated.")
@click.option("--no-class", is_flag=True, help="The texts belong to no class.")
@click.option("--query", help="Label every text of the pool that matches.")
@click.option("--skip", is_flag=True, help="Put the texts off until no other waits.")
@shared.timeout
@shared.as_json
def label(
    names: tuple[str, ...],
    path: str,
    labels: tuple[str, ...],
    no_class: bool,
    query: str | None,
    skip: bool,
    timeout: float,
    json_: bool,
) -> None:
    """Learn the filled-in rows of a sheet from `suggest`, or label texts of the pool by id.

    Example: searchnb label todo.xlsx
    """
    fates = bool(labels) + no_class + skip
    if fates > 1:
        raise click.UsageError("give only one of --as, --no-class and --skip")
    if bool(names) == bool(query):
        raise click.UsageError("name a sheet, or ids, or else give --query")
    if not (labels or no_class) and query:
        raise click.UsageError("--query needs --as or --no-class")
    if not fates and names[0].startswith("t-") and not os.path.exists(names[0]):
        raise click.UsageError("an id needs --as, --no-class or --skip")
    texts = shared.opened(path, timeout).pool
    if query:
        results = [texts.label_found(query, labels)]
    elif fates:
        results = [texts.skip(names) if skip else texts.label(names, labels)]
    else:
        results = list(map(texts.read_sheet, names))
    for result in results:
        if json_:
            print_json(result.as_dict())
            continue
        left = f"; left {result.already:,} as they were" * bool(result.already)
        note(f"{'Skipped' if skip else 'Labelled'} {counted(result.labelled, 'text')}{left}.")
        if result.new_classes:
            note(f"New classes: {', '.join(result.new_classes)}.")
    if not json_:
        note(_progress_line(texts))
        note(f"Accuracy on the unlabelled texts: {texts.estimate()}")


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@shared.index
@shared.timeout
def confirm(ids: tuple[str, ...], path: str, timeout: float) -> None:
    """Say that documents' labels are right, so that `audit` no longer lists them.

    Example: searchnb confirm d-5f0c2a9e41b7d368
    """
    note(f"Confirmed {counted(shared.opened(path, timeout).confirm(ids), 'label')}.")
