"""The `classify` command."""

from __future__ import annotations

import functools
import itertools
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from searchnb.cli import options as shared
from searchnb.cli.output import as_json, counted, note, plain, progress
from searchnb.errors import InputError
from searchnb.files.options import ReadOptions
from searchnb.runtime.processes import executor_for
from searchnb.workflows.classifying import classify_batches

if TYPE_CHECKING:
    from searchnb.files.unlabelled import Batch
    from searchnb.prediction import Predictions

_MOST_PROBABILITIES = 5_000_000  # in memory at once

Results = Iterable[tuple["Batch", "Predictions"]]


@click.command()
@click.argument("texts", metavar="[TEXT]...", nargs=-1)
@shared.index
@click.option(
    "-f", "--file", "files", metavar="FILE", multiple=True, help="Lines, a table or a folder."
)
@click.option(
    "-o", "--output", metavar="FILE", help="Write a table with the answers: csv, tsv or xlsx."
)
@click.option("-k", "--top", type=click.IntRange(1), default=1, help="Show this many classes.")
@click.option("--label", "labels", multiple=True, help="Choose among these. Can be repeated.")
@shared.min_probability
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
    from searchnb.files.unlabelled import Batch, read_texts

    if texts and files:
        raise InputError("give texts or --file, not both")
    if output and json_:
        raise InputError("--output writes a table; for JSON in a file, redirect standard output")
    if missing := [file for file in files if file != "-" and not os.path.exists(file)]:
        raise InputError(f"no file or folder {missing[0]}")
    classifier = shared.opened(path)
    choices.update(options, labels=labels or None)
    classifier.classify_many([], **choices)  # refuses a wrong option before waiting for input
    top = min(top, len(set(labels) or classifier.labels)) if output else top
    most = min(20_000, _MOST_PROBABILITIES // len(classifier.labels))
    read = (batch for file in files or ["-"] for batch in read_texts(file, source, most))
    waiting: deque[Batch] = deque()

    def feed() -> Iterator[list[str]]:
        for batch in [Batch(["text"], list(texts), None)] if texts else read:
            waiting.append(batch)
            yield batch.texts

    with executor_for(workers, scheduler) as executor:
        answers = classify_batches(classifier, feed(), executor, **choices)
        results = ((waiting.popleft(), predictions) for predictions in answers)
        if output:
            _save(output, results, top)
            return
        for _, predictions in results:
            lines = "".join(_json_lines(predictions, top) if json_ else _lines(predictions, top))
            encoding = "utf-8" if json_ else sys.stdout.encoding
            click.echo(lines.encode(encoding, "backslashreplace"), nl=False)


def _ranked(predictions: Predictions, top: int) -> Iterator[tuple[str | None, float, list[Any]]]:
    """For each text: its answer, that answer's probability, and the classes after the best."""
    rest = (
        [p.top(top)[1:] if p.label else [] for p in predictions]
        if top > 1
        else itertools.repeat([])
    )
    return zip(predictions.labels, predictions.confidence.tolist(), rest, strict=False)


def _lines(predictions: Predictions, top: int) -> Iterator[str]:
    shown = functools.cache(plain)
    for label, probability, rest in _ranked(predictions, top):
        more = "".join(f"\t{shown(other)}\t{p:.4f}" for other, p in rest) if rest else ""
        yield f"{shown(label or '-')}\t{probability:.4f}{more}\n"


def _json_lines(predictions: Predictions, top: int) -> Iterator[str]:
    quoted = functools.cache(as_json)
    for label, probability, rest in _ranked(predictions, top):
        more = ""
        if top > 1:
            best = [(label, probability), *rest] if label else []
            more = f', "top": {as_json([{"label": c, "probability": p} for c, p in best])}'
        yield f'{{"label": {quoted(label)}, "probability": {probability!r}{more}}}\n'


def _save(path: str, results: Results, top: int) -> None:
    from searchnb.files.spreadsheet import write_table

    total = 0

    def rows() -> Iterator[list[Any]]:
        nonlocal total
        header = None
        for batch, predictions in results:
            if header is None:
                header = batch.header
                yield [*header, *_added_columns(header, top)]
            if batch.header != header:
                raise InputError("the files have different columns, so they cannot share one table")
            own = batch.rows or ([text] for text in batch.texts)
            for cells, (label, probability, rest) in zip(
                own, _ranked(predictions, top), strict=True
            ):
                more = (cell for other, p in rest for cell in (other, round(p, 4)))
                yield [*cells, label or "", round(probability, 4), *more]
            total += len(batch.texts)

    write_table(path, progress(rows(), "texts"))
    note(f"Wrote {counted(total, 'row')} to {path}.")


def _added_columns(header: list[str], top: int) -> list[str]:
    endings = ["", *(f"_{rank}" for rank in range(2, top + 1))]
    names = [f"{name}{ending}" for ending in endings for name in ("label", "probability")]
    while {cell.strip().casefold() for cell in header}.intersection(names):
        names = [f"predicted_{name}" for name in names]
    return names
