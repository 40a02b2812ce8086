"""Classifies for the server, without ever keeping the event loop waiting.

Short requests that arrive together with the same choices are scored as one batch. That happens on
the loop itself if the scorer is ready, since a thread would cost more than the work. All else goes
to a thread.
"""

import asyncio
import types
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

from searchnb.classifier import Classifier
from searchnb.errors import CollectionError
from searchnb.prediction import NOTHING_KNOWN, REASONS, Predictions
from searchnb.runtime.jit import compiling
from searchnb.scoring.predicting import predict
from searchnb.scoring.scorer import SheetScorer
from searchnb.server.errors import Refusal
from searchnb.server.settings import MAX_PROBABILITIES, MAX_RANKED

SHORT_BODY, SHORT_BATCH = 4_000, 32  # bytes and texts of a request that takes next to no time
_FULL_BATCH = 128  # texts
_MOST_PROVEN = 32
_THREADS = 4
_WARM_UP = ["预热 warm up 1"] * 2_000  # enough for the kernels to be compiled

Answers = tuple[int, list[Any]]  # the commit, and a JSON value for each text


class Choices(NamedTuple):
    """What a request asks of its answers, in a form that can be hashed."""

    top: int = 1
    labels: tuple[str, ...] | None = None
    min_probability: float = 0
    precision: float | tuple[tuple[str, float], ...] | None = None
    as_scores: bool = False  # in Hugging Face's shape

    @property
    def asked_precision(self) -> float | dict[str, float] | None:
        return dict(self.precision) if isinstance(self.precision, tuple) else self.precision

    def shape(self, predictions: Predictions) -> list[Any]:
        if not self.as_scores:
            return predictions.as_dicts(self.top)
        known = (p if p.reason != REASONS[NOTHING_KNOWN] else None for p in predictions)
        return [[{"label": c, "score": s} for c, s in p.top(self.top)] if p else [] for p in known]


USUAL = Choices()


def answer(
    classifier: Classifier, texts: list[str], choices: Choices, method: str | None = None
) -> Answers:
    """It may take long, so it is not for the event loop."""
    if len(texts) > _FULL_BATCH + SHORT_BATCH:
        classes = len(classifier.labels)
        most = min(
            MAX_PROBABILITIES // (classes or 1), MAX_RANKED // min(choices.top, classes or 1)
        )
        if len(texts) > most:
            raise Refusal(413, "too_large", f"with so many classes, the limit is {most:,} texts")
    predictions = classifier.classify_many(
        texts,
        method=method,
        min_probability=choices.min_probability,
        labels=choices.labels,
        precision=choices.asked_precision,
        threads=1,
    )
    return predictions.commit, choices.shape(predictions)


def _answer_on(scorer: SheetScorer, texts: list[str], choices: Choices) -> list[Any]:
    """For a few valid texts. Cutting them into slices would cost more than scoring them."""
    if len(texts) == 1 and choices is USUAL:
        return [predict(scorer, texts[0], None, 0).as_dict()]
    answering = scorer.answering(choices.labels, choices.min_probability, choices.asked_precision)
    plain = scorer.plain and answering.plain
    rows = scorer.score(texts) if plain else scorer.answer(texts, answering)
    return choices.shape(answering.predictions(rows))


class _Batch:
    __slots__ = ("answers", "in_thread", "texts")

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.answers: Any = None
        self.in_thread: asyncio.Future[Answers] | None = None


class Answerer:
    def __init__(self, classifier: Classifier) -> None:
        self._classifier, self._scorers = classifier, classifier._scorers
        self._open: dict[Choices, _Batch] = {}
        # A scorer, and the choices that a thread has tried on it. The first time may take a fit.
        self._proven: tuple[SheetScorer | None, set[Choices]] = None, set()
        self._usual_thread = ThreadPoolExecutor(1, "searchnb-usual")  # it never waits for a fit
        self._sheet_thread = ThreadPoolExecutor(1, "searchnb-sheet")
        self._getting_ready: Future[None] | None = None
        self.threads = ThreadPoolExecutor(_THREADS, "searchnb-answers")

    async def warm_up(self) -> None:
        with suppress(CollectionError):  # it may have no documents yet
            await asyncio.to_thread(self._get_ready)

    @types.coroutine
    def short(self, texts: list[str], choices: Choices) -> Generator[Any, None, Answers]:
        """Await it. It is a generator because a bare `yield` is the cheapest way to give way."""
        batch = self._open.get(choices)
        if batch is None or len(batch.texts) >= _FULL_BATCH:
            batch = self._open[choices] = _Batch()
        start = len(batch.texts)
        batch.texts += texts
        yield  # the other requests of this turn of the loop join in
        if not (batch.answers or batch.in_thread):
            if self._open.get(choices) is batch:
                del self._open[choices]
            self._start(batch, choices)
        if batch.in_thread:
            batch.answers = yield from asyncio.shield(batch.in_thread)
        commit, results = batch.answers
        return commit, results[start : start + len(texts)]

    def _start(self, batch: _Batch, choices: Choices) -> None:
        scorer, proven = self._proven
        if scorer and choices in proven and scorer.ready and self._scorers.is_newest(scorer):
            batch.answers = scorer.commit, _answer_on(scorer, batch.texts, choices)
            return
        threads = self._usual_thread if choices == USUAL else self.threads
        loop = asyncio.get_running_loop()
        batch.in_thread = loop.run_in_executor(threads, self._prove, batch.texts, choices)

    def _prove(self, texts: list[str], choices: Choices) -> Answers:
        answers = answer(self._classifier, texts, choices)
        scorer = self._scorers.scorer(None, {})
        if not (scorer.ready and compiling()):
            if not self._getting_ready or self._getting_ready.done():
                self._getting_ready = self._sheet_thread.submit(self._get_ready)
        elif scorer.commit == answers[0] and not _is_slow(scorer):
            known, proven = self._proven
            kept = proven if known is scorer and len(proven) < _MOST_PROVEN else set()
            self._proven = scorer, kept | {choices}
        return answers

    def _get_ready(self) -> None:
        self._scorers.get_ready()
        if not compiling():
            self._classifier.classify_many(_WARM_UP, threads=1)


def _is_slow(scorer: SheetScorer) -> bool:
    """Whether it runs a sentence encoder, which takes milliseconds for a single text."""
    return bool(scorer.further and scorer.further.batch)
