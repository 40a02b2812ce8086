"""From texts to predictions: checks, batching and threads."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from searchnb.documents import MAX_TEXT, each_valid, valid_text
from searchnb.errors import InputError
from searchnb.prediction import Prediction, Predictions
from searchnb.runtime.threads import in_threads, text_slices
from searchnb.scoring.answering import Answering
from searchnb.scoring.precision import Precision
from searchnb.scoring.scorer import SheetScorer

_BATCH = 8_000  # characters; a batch's features then stay in the processor's cache
_REFINED_BATCH = 28_000  # where steps in numpy follow, each with a cost for the call
_MOST_KEPT, _BLOCK = 1 << 27, 1 << 23  # probabilities: 1 GB in a result, else 64 MB at a time


def predict(
    scorer: SheetScorer,
    text: str,
    labels: Iterable[str] | None,
    minimum: float,
    precision: Precision | None = None,
) -> Prediction:
    if type(text) is not str or len(text) > MAX_TEXT:
        text = valid_text(text)
    try:
        if scorer.plain and labels is None and precision is None and 0 <= minimum <= 1:
            return Prediction(scorer.labels, scorer.score((text,))[0], minimum, None, scorer.commit)
        answering = scorer.answering(labels, minimum, precision)
        return answering.predictions(scorer.answer((text,), answering))[0]
    except UnicodeError:
        valid_text(text)
        raise


def _texts_in(table: Any) -> list[str]:
    """A table or dicts are read by their names, as a file is."""
    from searchnb.files.tables import texts_in

    return list(each_valid(valid_text, texts_in(table)))


def text_list(texts: Any) -> list[str]:
    """Any iterable of texts as a list. Lone surrogates are found later, when they are met."""
    if hasattr(texts, "columns"):
        return _texts_in(texts)
    if getattr(texts, "ndim", 1) != 1:
        raise InputError("expected one column of texts, not an array of rows")
    if hasattr(texts, "to_pylist"):  # Arrow's
        texts = texts.to_pylist()
    if isinstance(texts, Iterable) and not isinstance(texts, str | bytes):
        texts = texts.tolist() if hasattr(texts, "tolist") else list(texts)
        if set(map(type, texts)) <= {str} and max(map(len, texts), default=0) <= MAX_TEXT:
            return texts  # type: ignore[no-any-return]
        if isinstance(texts[0], Mapping):
            return _texts_in(texts)
    return list(each_valid(valid_text, texts))


def predict_many(
    scorer: SheetScorer,
    texts: list[str],
    labels: Iterable[str] | None = None,
    minimum: float = 0,
    threads: int | None = None,
    precision: Precision | None = None,
) -> Predictions:
    return answer_many(scorer, texts, scorer.answering(labels, minimum, precision), threads)


def answer_many(
    scorer: SheetScorer, texts: list[str], answering: Answering, threads: int | None = None
) -> Predictions:
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    scorer.expect(sum(map(len, texts)))
    if len(texts) * len(scorer.labels) <= _MOST_KEPT:
        return _answer_block(scorer, answering, threads, texts)
    from searchnb.scoring.rescoring import RescoredPredictions

    answer = partial(_answer_block, scorer, answering, threads)
    texts = list(each_valid(valid_text, texts))  # so that an error counts from the first text
    return RescoredPredictions(answer, texts, max(_BLOCK // len(scorer.labels), 1))


def _answer_block(
    scorer: SheetScorer, answering: Answering, threads: int | None, texts: list[str]
) -> Predictions:
    plain = scorer.plain and answering.plain
    rows = np.empty((len(texts), len(scorer.labels) + 1))
    batch = _REFINED_BATCH if scorer.head or scorer.further else _BATCH
    if scorer.further and scorer.further.batch:
        batch, threads = scorer.further.batch, 1

    def fill(part: slice) -> None:
        rows[part] = scorer.score(texts[part]) if plain else scorer.answer(texts[part], answering)

    try:
        in_threads(fill, text_slices(texts, batch, 1 + len(scorer.labels) // 20), threads)
    except UnicodeError:
        list(each_valid(valid_text, texts))
        raise
    return answering.predictions(rows)
