"""Scores texts by one method on one state of a collection."""

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from searchnb.collection.corpus import Corpus, Corrections
from searchnb.collection.frequencies import IndexCounts
from searchnb.collection.snapshot import Snapshot
from searchnb.collection.views import Views
from searchnb.counts.peaks import Summary, summarise
from searchnb.counts.sheet import Rows, Scoring, Sheet
from searchnb.counts.table import CountTable
from searchnb.documents import NO_CLASS
from searchnb.errors import PrecisionWarning
from searchnb.methods.base import Method, Parameters
from searchnb.runtime.arrays import Array, unique
from searchnb.runtime.jit import compiling, foresee
from searchnb.runtime.locking import CacheLock
from searchnb.scoring.answering import Answering, Request, require_classes
from searchnb.scoring.corrections import corrected_among
from searchnb.scoring.precision import (
    OTHERS,
    Curves,
    Precision,
    Thresholds,
    shortfall,
    valid_precision,
)
from searchnb.scoring.stacking import FurtherEvidence, further_evidence
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import CLASS_MASK, WORD

if TYPE_CHECKING:
    from searchnb.methods.multilabel.head import Head
    from searchnb.methods.multilabel.method import LabelRule

# Rough costs in seconds. They only decide which of two ways to the same result is taken.
_CELL, _CHARACTER = 5e-8, 5e-7
_INDEX_WORD, _INDEX_CHARACTER = 3e-7, 1e-6  # for each class's index
_LARGE_JOB = 10_000  # characters; from here on the kernels would be compiled anyway
_INTERPRETED = 25  # microseconds to score a character without compiled kernels
_MOST_ANSWERINGS = 32


class Assurance(NamedTuple):
    """What a scorer knows of the precision of its answers."""

    curves: Callable[[], Curves]  # may take as long as a fit, the first time
    default: Precision | None = None  # the stored precision
    thresholds: Thresholds | None = None  # for it, if they are at hand


class Refinements(NamedTuple):
    """What stands between the sums of the score sheet and an answer."""

    head: Head | None  # of a multi-label collection
    further: FurtherEvidence | None
    assurance: Assurance | None
    corrections: Corrections


class SheetScorer(ABC):
    """At first only the rows that a call needs are worked out. Once that has cost as much as
    working out all rows would, all are, and kept.
    """

    commit = 0  # the number of the one that it answers from

    def __init__(
        self,
        method: Method,
        labels: list[str],
        analyzer: Analyzer,
        class_terms: Array,
        cells: int,
        refinements: Refinements,
    ) -> None:
        self.method, self.labels, self.analyzer = method, labels, analyzer
        self.class_terms = class_terms
        self.head, self.further, self.assurance, self.corrections = refinements
        self.label_thresholds = self.head.parameters["answers"] if self.head else None
        self._stored = self.assurance.default if self.assurance else None
        # Whether the answer is simply the class that the counts favour.
        self.plain = not (
            self.head or self.further or self._stored or self.corrections or labels[0] == NO_CLASS
        )
        self._answerings: dict[Any, Answering] = {}
        self._credit, self._character_cost = _CELL * cells, _CHARACTER
        self._mask = -1
        self._sheet: Sheet | None = None
        self._scoring: Scoring | None = None  # by that sheet, once the kernel is compiled
        self._lock, self._packing = CacheLock(), False

    @abstractmethod
    def all_rows(self) -> tuple[Iterable[Rows], int]:
        """Every row, in parts, and at most how many cells they have."""

    @abstractmethod
    def rows_for(self, codes: Array, texts: int) -> Rows: ...

    def _packed(self, parts: Iterable[Rows], cells: int) -> Sheet:
        method, width = self.method, len(self.labels)
        return Sheet(
            parts, cells, width, method.kinds, method.weighing, self._mask, bool(self.head)
        )

    @property
    def ready(self) -> bool:
        """Whether all rows are worked out, so that no call will stop to do that."""
        return self._sheet is not None

    def get_ready(self) -> None:
        with self._lock:
            self._packing = True
            try:
                self._sheet = self._sheet or self._packed(*self.all_rows())
            finally:
                self._packing = False

    def expect(self, characters: int) -> None:
        """Get ready if this much text makes that worthwhile. A little waits for no other thread."""
        foresee(_INTERPRETED * characters)
        if self._sheet or characters * self._character_cost <= self._credit:
            return
        if characters > _LARGE_JOB or (compiling() and not self._packing):
            self.get_ready()

    def _sheet_for(self, codes: Array, texts: int) -> Sheet:
        self.expect(len(codes))
        if self._sheet:
            return self._sheet
        started = time.perf_counter()
        rows = self.rows_for(codes, texts)
        sheet = self._packed([rows], len(rows.cell))
        self._credit -= time.perf_counter() - started
        return sheet

    def _scoring_for(self, codes: Array, texts: int) -> Scoring:
        sheet, lasting = self._sheet or self._sheet_for(codes, texts), compiling()
        scoring = sheet.scoring(self.analyzer.stop_keys, self.class_terms, codes)
        if lasting and sheet is self._sheet:
            self._scoring = scoring
        return scoring

    def score(self, texts: Sequence[str]) -> Array:
        """A `plain` scorer's rows for `Predictions`, from one kernel."""
        codes = self.analyzer.segmented(self.analyzer.joined(texts))
        return (self._scoring or self._scoring_for(codes, len(texts)))(codes, len(texts), True)

    def summary(self, codes: Array, texts: int) -> Summary:
        """What a multi-label collection's `head` reads."""
        sheet = self._sheet or self._sheet_for(codes, texts)
        return summarise(sheet, codes, texts, self.analyzer.stop_keys, self.class_terms)

    def count_evidence(self, codes: Array, texts: int) -> Array:
        """What the counts alone say of each text."""
        if self.head:
            return self.head.evidence(self.summary(codes, texts))
        return (self._scoring or self._scoring_for(codes, texts))(codes, texts, False)

    def evidence(self, texts: Sequence[str], codes: Array) -> Array:
        rows = self.count_evidence(codes, len(texts))
        if self.further:
            self.further.stack(rows, texts, codes)
        return rows

    def thresholds(self, precision: Precision | None) -> Thresholds | None:
        """For a call's precision, or else the stored one. Warns if it cannot be had."""
        labels = self.labels[self.labels[0] == NO_CLASS :]
        asked = self._stored if precision is None else valid_precision(precision)
        if isinstance(precision, Mapping) and isinstance(asked, Mapping):
            require_classes(asked.keys() - {OTHERS}, labels)
        if not asked or not self.assurance:
            return None
        stored = self.assurance.thresholds if asked == self._stored else None
        thresholds = stored or self.assurance.curves().thresholds(asked)
        if message := shortfall(thresholds.of(labels), labels, asked):
            warnings.warn(message, PrecisionWarning, stacklevel=5)
        return thresholds

    def answering(
        self, labels: Iterable[str] | None, minimum: float, precision: Precision | None
    ) -> Answering:
        """Remembered, so that a stream of like calls checks its options once."""
        key = (minimum, repr(precision)) if labels is None else None
        if not (answering := self._answerings.get(key)):
            request = Request(labels, minimum, self.thresholds(precision))
            answering = Answering(self.labels, self.label_thresholds, request, self.commit)
            if key and len(self._answerings) < _MOST_ANSWERINGS:
                self._answerings[key] = answering
        return answering

    def answer(self, texts: Sequence[str], answering: Answering) -> Array:
        """Rows for `answering.predictions`."""
        codes = self.analyzer.codes(texts)
        rows = self.evidence(texts, codes)
        answering.decide(rows)
        for text, labels in corrected_among(self.corrections, codes, len(texts)):
            answering.overrule(rows[text], labels)
        return rows


def _changed_features(old: CountTable, new: CountTable, kinds: int) -> Array:
    """Runs that both tables have are the same objects, and are passed over."""
    shared = {id(run) for run in old.runs} & {id(run) for run in new.runs}
    runs = [run for run in new.runs if id(run) not in shared]
    runs += [run.negated() for run in old.runs if id(run) not in shared]
    return unique(CountTable(runs, new.columns).merged(kinds).keys & ~CLASS_MASK)


class Scorer(SheetScorer):
    def __init__(
        self,
        corpus: Corpus,
        method: Method,
        parameters: Parameters,
        assurance: Assurance | None = None,
        views: Views | None = None,
    ) -> None:
        self._views = views = views or Views(corpus)
        self._parameters = parameters
        self.commit = corpus.manifest.commit if isinstance(corpus, Snapshot) else 0
        self.corpus, self._rule = corpus, method.rule(views, parameters)
        self._indexes = None
        if method.asks_indexes and isinstance(corpus, Snapshot):
            self._indexes = corpus.memo(IndexCounts, lambda: IndexCounts(corpus))
        cells = 0 if self._indexes else corpus.table(method.statistic).size(method.kinds)
        head = cast("LabelRule", self._rule).head if method.multi_label else None
        further = further_evidence(corpus, method, parameters)
        super().__init__(
            method,
            corpus.labels,
            corpus.analyzer,
            self._rule.class_terms(views),
            cells,
            Refinements(head, further, assurance, corpus.corrections()),
        )
        if self._indexes:
            self._credit = _INDEX_WORD * int(corpus.totals[:, WORD, 0].sum())
            self._character_cost = _INDEX_CHARACTER * len(self.labels)

    def take_over(self, earlier: Scorer) -> None:
        """Keep an earlier commit's sheet, with new rows for the features whose counts changed."""
        old, new = earlier.corpus, self.corpus
        if not (
            earlier._sheet
            and self.method.fitted
            and (earlier.labels, earlier._parameters) == (self.labels, self._parameters)
            and old.analyzer is new.analyzer
            and np.array_equal(old.slots, new.slots)
            and np.array_equal(earlier._views.totals, self._views.totals)
            and np.array_equal(earlier._views.documents, self._views.documents)
        ):
            return
        table = new.table(self.method.statistic)
        features = _changed_features(old.table(self.method.statistic), table, self.method.kinds)
        rows = self._rule.rows(new.cells(table.select(features)))
        self._sheet = earlier._sheet.patched(features, rows)

    def all_rows(self) -> tuple[Iterable[Rows], int]:
        table = self._indexes.table() if self._indexes else self.corpus.table(self.method.statistic)
        parts = (self._rule.rows(self.corpus.cells(run)) for run in table.slices(self.method.kinds))
        return parts, table.size(self.method.kinds)

    def rows_for(self, codes: Array, texts: int) -> Rows:
        if self._indexes:
            run = self._indexes.select(self.analyzer.words(codes, texts))
        else:
            features = self.analyzer.features(codes, texts, self.method.kinds)
            run = self.corpus.table(self.method.statistic).select(unique(features.keys))
        return self._rule.rows(self.corpus.cells(run))
