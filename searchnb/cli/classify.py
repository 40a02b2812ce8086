"""The `classify` command."""

import functools
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import as_json, counted, note, plain, progress
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions
from searchnb.runtime.processes import executor_for

if TYPE_CHECKING:
    from searchnb.prediction import Predictions


@click.command()
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@shared.index
@click.option(
    "-f", "--file", "files", metavar="FILE", multiple=True, help="Lines, a table or a folder."
)
@click.option(
    "-o", "--output", metavar="FILE", help="Write the rows with their answers, as the name says."
)
@click.option("-k", "--top", type=click.IntRange(1), default=1, help="Show this many classes.")
@click.option("--label", "labels", multiple=True, help="Choose among these. Can be repeated.")
@shared.min_probability
@shared.precision
@shared.method
@shared.workers
@shared.as_json
@shared.text_source
def classify(
    texts: tuple[str, ...],
    path: str,
    files: tuple[str, ...],
    output: str | None,
    top: int,
    labels: tuple[str, ...],
    options: dict[str, Any],
    workers: int | None,
    scheduler: str | None,
    json_: bool,
    source: ReadOptions,
    **choices: Any,
) -> None:
    """Classify arguments, else files, else standard input: one result for each line or row.

    A line is the label and its probability, or - if there is no answer.

    Example: searchnb classify 央行宣布降息
    """
    from searchnb.files.unlabelled import Batch
    from searchnb.files.writing import output_format, write_table
    from searchnb.workflows.classifying import answer_table, answered, file_batches

    if texts and files:
        raise InputError("give texts or --file, not both")
    if output and json_:
        raise InputError("the name of --output says its format; for JSON, end it in .jsonl")
    classifier, format = shared.opened(path), output_format(output) if output else None
    choices.update(options, labels=labels or None)
    batches = (
        [Batch(["text"], list(texts), None)]
        if texts
        else file_batches(classifier, files or ["-"], source, format)
    )
    with executor_for(workers, scheduler) as executor:
        results = answered(classifier, batches, executor, **choices)
        if output and format:
            header, rows = answer_table(results, top, format)
            count = write_table(output, header, progress(rows, "texts"))
            note(f"Wrote {counted(count, 'row')} to {output}.")
            return
        for _, predictions in results:
            lines = "".join(_json_lines(predictions, top) if json_ else _lines(predictions, top))
            encoding = "utf-8" if json_ else sys.stdout.encoding
            click.echo(lines.encode(encoding, "backslashreplace"), nl=False)


def _lines(predictions: Predictions, top: int) -> Iterator[str]:
    from searchnb.workflows.classifying import ranked

    shown = functools.cache(plain)
    for label, probability, rest in ranked(predictions, top):
        more = "".join(f"\t{shown(other)}\t{p:.4f}" for other, p in rest) if rest else ""
        yield f"{shown(label or '-')}\t{probability:.4f}{more}\n"


def _json_lines(predictions: Predictions, top: int) -> Iterator[str]:
    """Each prediction's `as_dict`. The commonest shape is spelt out, which is far quicker."""
    quoted, short = functools.cache(as_json), top == 1 and not predictions.multi_label
    answers = zip(predictions.labels, predictions.confidence.tolist(), strict=True)
    for position, (label, probability) in enumerate(answers):
        if short and label is not None:
            yield f'{{"label": {quoted(label)}, "probability": {probability!r}}}\n'
        else:
            yield as_json(predictions[position].as_dict(top)) + "\n"
