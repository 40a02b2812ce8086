"""Classifies texts and files, here or on workers, and lays the answers beside their rows."""

import itertools
import os
import queue
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from searchnb.errors import InputError
from searchnb.files.folders import innermost_file
from searchnb.files.grids import Record
from searchnb.files.headers import plain
from searchnb.files.inputs import File, Source, file_of
from searchnb.files.labels import joined
from searchnb.files.options import ReadOptions
from searchnb.files.unlabelled import Batch, read_texts

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from searchnb.classifier import Classifier
    from searchnb.prediction import Predictions

Results = Iterable[tuple[Batch, "Predictions"]]

_MOST_PROBABILITIES = 5_000_000  # in memory at once
_AHEAD = 32  # batches that workers may have in hand


@lru_cache(maxsize=1)
def _opened(path: str, _job: bytes) -> Classifier:
    from searchnb.classifier import Classifier

    return Classifier.open(path)


def _classify(path: str, job: bytes, options: dict[str, Any], texts: list[str]) -> Predictions:
    return _opened(path, job).classify_many(texts, threads=1, **options)


def classify_batches(
    classifier: Classifier, batches: Iterable[list[str]], executor: Executor | None, **options: Any
) -> Iterator[Predictions]:
    """`classify_many` on each batch, in order. Workers open the collection by its path."""
    if executor is None:
        yield from (classifier.classify_many(texts, **options) for texts in batches)
        return
    task = partial(_classify, classifier.path, os.urandom(8), options)
    running: queue.Queue[Any] = queue.Queue(_AHEAD)

    def submit_all() -> None:
        """In a thread, so that waiting for the next line of a pipe holds no answer back."""
        try:
            for texts in batches:
                running.put(executor.submit(task, texts))
            running.put(None)
        except BaseException as error:
            running.put(error)

    threading.Thread(target=submit_all, daemon=True).start()
    while (item := running.get()) is not None:
        if isinstance(item, BaseException):
            raise item
        yield item.result()


def file_batches(
    classifier: Classifier,
    sources: Sequence[Source],
    options: ReadOptions,
    output_format: str | None = None,
) -> Iterator[Batch]:
    """The sources' texts, in batches that suit the collection and the table that they go to."""
    most = min(20_000, _MOST_PROBABILITIES // max(len(classifier.labels), 1))
    for source in sources:  # so that a slip in the last name stops it before any answer
        if not isinstance(source, File):
            innermost_file(os.fspath(source))
    for source in sources:
        piped = not (isinstance(source, File) or os.path.isdir(source)) and file_of(source).is_pipe
        whole = output_format is not None and not (piped and output_format == "jsonl")
        yield from read_texts(source, options, most, one_header=whole)


def answered(
    classifier: Classifier, batches: Iterable[Batch], executor: Executor | None, **options: Any
) -> Iterator[tuple[Batch, Predictions]]:
    """Each batch with its predictions. `options` are those of `classify_many`."""
    classifier.classify_many([], **options)  # refuses a wrong option before waiting for input
    waiting: deque[Batch] = deque()

    def feed() -> Iterator[list[str]]:
        for batch in batches:
            waiting.append(batch)
            yield batch.texts

    for predictions in classify_batches(classifier, feed(), executor, **options):
        yield waiting.popleft(), predictions


def ranked(predictions: Predictions, top: int) -> Iterator[tuple[str | None, float, Any]]:
    """For each text: its answer, that answer's probability, and the classes after the best.

    Those are the rest of the `top` best, or all other chosen labels if they are more.
    """
    rest: Iterable[list[tuple[str, float]]] = itertools.repeat([])
    if predictions.multi_label:
        rest = (_chosen(p, top)[1:] for p in predictions)
    elif top > 1:
        rest = (p.top(top)[1:] if p.label else [] for p in predictions)
    return zip(predictions.labels, predictions.confidence.tolist(), rest, strict=False)


def _chosen(prediction: Any, top: int) -> list[tuple[str, float]]:
    shape = prediction.as_dict(top)
    pairs = [
        (item["label"], item["probability"]) for item in shape["labels"] + shape.get("top", [])
    ]
    return list(dict.fromkeys(pairs))[: max(top, len(shape["labels"]))]


def _added_columns(header: list[str], top: int) -> list[str]:
    endings = ["", *(f"_{rank}" for rank in range(2, top + 1))]
    names = [f"{name}{ending}" for ending in endings for name in ("label", "probability")]
    while set(map(plain, header)).intersection(names):
        names = [f"predicted_{name}" for name in names]
    return names


def _answer_cells(predictions: Predictions, top: int, as_json: bool) -> Iterator[list[Any]]:
    labels: list[Any] = predictions.labels
    if predictions.multi_label:
        labels = [own if as_json else joined(own) for own in predictions.label_sets]
    rest: Iterable[list[tuple[str, float]]] = itertools.repeat([])
    if top > 1:
        rest = (p.top(top)[1:] if p.label else [] for p in predictions)
    for label, p, others in zip(labels, predictions.confidence.tolist(), rest, strict=False):
        cells = [label, round(p, 4), *(c for other, q in others for c in (other, round(q, 4)))]
        yield cells + [None] * (2 * top - len(cells))


def answer_table(results: Results, top: int, format: str) -> tuple[list[str], Iterator[Any]]:
    """The header and rows for `write_table`: the user's own cells, and then the answers."""
    results, as_json = iter(results), format.startswith("json")
    first = list(itertools.islice(results, 1))
    header = first[0][0].header if first else ["text"]
    top = min(top, len(first[0][1].classes)) if first else top
    added = _added_columns(header, top)

    def rows() -> Iterator[Any]:
        for batch, predictions in itertools.chain(first, results):
            own = batch.rows or [[text] for text in batch.texts]
            keyed = as_json and all(type(cells) is Record for cells in own)
            if batch.header != header and (not keyed or set(added) & set(batch.header)):
                raise InputError("the files have different columns, so they cannot share one table")
            for cells, answer in zip(own, _answer_cells(predictions, top, as_json), strict=True):
                if as_json and isinstance(cells, Record):
                    yield {**cells.own, **dict(zip(added, answer, strict=True))}
                else:
                    yield [*cells, *[None] * (len(header) - len(cells)), *answer]

    return [*header, *added], rows()
