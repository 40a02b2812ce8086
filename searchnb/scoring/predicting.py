"""From texts to predictions: checks, the choice among labels, batching and threads."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from searchnb.counts.sheet import ALLOWED
from searchnb.documents import MAX_TEXT, each_valid, valid_text
from searchnb.errors import InputError
from searchnb.prediction import Prediction, Predictions
from searchnb.runtime.arrays import Array
from searchnb.runtime.threads import in_threads, text_slices
from searchnb.scoring.scorer import SheetScorer

_BATCH = 8_000  # characters; a batch's features then stay in the processor's cache


def require_minimum(minimum: float) -> None:
    if not 0 <= minimum <= 1:
        raise InputError(f"the minimum probability must be from 0 to 1, not {minimum!r}")


def _terms(scorer: SheetScorer, labels: Iterable[str] | None, minimum: float) -> tuple[Array, Any]:
    """The scorer's class_terms with other classes ruled out, and the result's columns to keep."""
    require_minimum(minimum)
    if labels is None:
        return scorer.class_terms, None
    chosen = {labels} if isinstance(labels, str) else set(map(str, labels))
    if unknown := sorted(chosen.difference(scorer.labels)):
        raise InputError(f"no class {unknown[0]!r} in the collection")
    if not chosen:
        raise InputError("no labels to choose among")
    allowed = np.array([label in chosen for label in scorer.labels])
    class_terms = scorer.class_terms.copy()
    class_terms[:, ALLOWED] = allowed
    return class_terms, np.flatnonzero(allowed)


def _narrowed(scorer: SheetScorer, rows: Array, columns: Array) -> tuple[list[str], Array]:
    best = np.where(rows[:, -1] < 0, -1, columns.searchsorted(rows[:, -1]))
    return [scorer.labels[i] for i in columns], np.column_stack([rows[:, columns], best])


def predict(
    scorer: SheetScorer, text: str, labels: Iterable[str] | None, minimum: float
) -> Prediction:
    class_terms, columns = _terms(scorer, labels, minimum)
    if type(text) is not str or len(text) > MAX_TEXT:
        text = valid_text(text)
    try:
        classes, rows = scorer.labels, scorer.score((text,), class_terms)
    except UnicodeError:
        valid_text(text)
        raise
    if columns is not None:
        classes, rows = _narrowed(scorer, rows, columns)
    return Prediction(classes, rows[0], minimum)


def text_list(texts: Any) -> list[str]:
    """Any iterable of texts as a list. Lone surrogates are found later, when they are met."""
    if getattr(texts, "ndim", 1) != 1 or hasattr(texts, "columns"):
        raise InputError("expected one column of texts, not a table")
    if isinstance(texts, Iterable) and not isinstance(texts, str | bytes):
        texts = texts.tolist() if hasattr(texts, "tolist") else list(texts)
        if set(map(type, texts)) <= {str} and max(map(len, texts), default=0) <= MAX_TEXT:
            return texts  # type: ignore[no-any-return]
    return list(each_valid(valid_text, texts))


def predict_many(
    scorer: SheetScorer,
    texts: list[str],
    labels: Iterable[str] | None = None,
    minimum: float = 0,
    threads: int | None = None,
) -> Predictions:
    class_terms, columns = _terms(scorer, labels, minimum)
    if threads is not None and threads < 1:
        raise InputError(f"threads must be at least 1, not {threads}")
    scorer.expect(sum(map(len, texts)))
    classes, rows = scorer.labels, np.empty((len(texts), len(scorer.labels) + 1))

    def fill(part: slice) -> None:
        rows[part] = scorer.score(texts[part], class_terms)

    try:
        in_threads(fill, text_slices(texts, _BATCH, 1), threads)
    except UnicodeError:
        list(each_valid(valid_text, texts))
        raise
    if columns is not None:
        classes, rows = _narrowed(scorer, rows, columns)
    return Predictions(classes, rows, minimum)
