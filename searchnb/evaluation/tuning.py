"""Chooses a method and its options by leave-one-out, with Xiao et al.'s two grids for alpha."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.errors import InputError
from searchnb.evaluation.metrics import class_scores
from searchnb.evaluation.protocols import left_out_outcomes
from searchnb.methods import METHODS, choose
from searchnb.methods.base import Method
from searchnb.methods.frequency import FrequencyMethod
from searchnb.runtime.notebooks import html_table
from searchnb.scoring.answering import Request
from searchnb.scoring.cache import default_method, require_documents
from searchnb.scoring.leaving_out import LeaveOneOut

METRICS = ("accuracy", "macro-f1")
COARSE = tuple(step / 20 for step in range(1, 21))
_CHOICES: dict[str, tuple[Any, ...]] = {
    "literal": (False, True),
    "tfidf": (False, True),
    "pairs": (False, True),
    "max_df": (1.0, 0.5),
}
# So much is scored, though all documents count. The many values of alpha are compared on less.
_MOST_DOCUMENTS, _MOST_CHARACTERS, _ALPHA_CHARACTERS = 50_000, 3_000_000, 900_000


class Trial(NamedTuple):
    """A method with its options, and its leave-one-out score."""

    method: str
    options: dict[str, Any]
    score: float


@dataclass
class Tuning:
    """Every trial of a search for the best method and options."""

    metric: str
    documents: int  # that each trial scored
    trials: list[Trial]  # the best first

    @property
    def best(self) -> Trial:
        return self.trials[0]

    def _repr_html_(self) -> str:
        return html_table(["method", "options", self.metric], self.trials, len(self.trials))


def finer(alpha: float) -> list[float]:
    """Steps of 0.01 between the coarse grid's neighbours of `alpha`."""
    return [round(alpha + step / 100, 2) for step in range(-4, 5) if step]


def _variants(method: Method, fixed: dict[str, Any]) -> list[Method]:
    free = [name for name in asdict(method) if name in _CHOICES and name not in fixed]
    combinations = itertools.product(*(_CHOICES[name] for name in free))
    return [replace(method, **dict(zip(free, values, strict=True))) for values in combinations]


class _Search:
    def __init__(self, snapshot: Snapshot, metric: str, characters: int) -> None:
        require_documents(snapshot)
        segments = [segment for entry in snapshot.manifest.classes for segment in entry.segments]
        length = sum(s.words for s in segments) * 1.6 / max(sum(s.documents for s in segments), 1)
        self.own = LeaveOneOut(snapshot, int(min(_MOST_DOCUMENTS, characters / (length + 1))) + 1)
        self._metric = metric
        self.scores: dict[Method, float] = {}

    def score(self, methods: Sequence[Method]) -> None:
        """Methods that read the same counts share one pass over the documents."""

        def reading(method: Method) -> tuple[str, int, bool]:
            return method.statistic.name, method.kinds, method.fitted

        for _, group in itertools.groupby(sorted(methods, key=reading), reading):
            alike = list(group)
            for method, outcomes in zip(
                alike, left_out_outcomes(self.own, alike, Request()), strict=True
            ):
                figures = outcomes.truth == outcomes.answers
                if self._metric == "macro-f1":
                    width = len(self.own.corpus.labels)
                    per_class = class_scores(outcomes.truth, outcomes.answers, width)
                    figures = per_class["f1"][per_class["present"]]
                self.scores[method] = float(np.mean(figures))


def _worth_trying(snapshot: Snapshot, methods: list[Method]) -> list[Method]:
    """Without variants whose `max_df` rules nothing out, and which so repeat another."""
    commonest = max(
        cells.row_sums(cells.values[:, 0]).max(initial=0)
        for cells in map(snapshot.cells, snapshot.table(Method.statistic).slices(2))
    )
    share = commonest / max(snapshot.sizes.sum() - 1, 1)
    return [
        method
        for method in methods
        if not (isinstance(method, FrequencyMethod) and share <= method.max_df < 1)
        or replace(method, max_df=1.0) not in methods
    ]


def _best_alphas(search: _Search, variants: list[FrequencyMethod]) -> list[FrequencyMethod]:
    def best(grids: list[list[FrequencyMethod]]) -> list[FrequencyMethod]:
        search.score([m for m in itertools.chain(*grids) if m not in search.scores])
        return [max(grid, key=search.scores.__getitem__) for grid in grids]

    leaders = best([[replace(variant, alpha=alpha) for alpha in COARSE] for variant in variants])
    return best([[one, *(replace(one, alpha=a) for a in finer(one.alpha))] for one in leaders])


def _starts(default: Method, names: list[str], fixed: dict[str, Any]) -> list[Method]:
    """A fixed option holds for the methods that have it. One of them must."""
    methods = [choose(default, name, {}) for name in dict.fromkeys(names)]
    if unknown := sorted(fixed.keys() - {name for method in methods for name in asdict(method)}):
        raise InputError(f"none of {', '.join(names)} has an option {unknown[0]!r}")
    return [replace(m, **{k: v for k, v in fixed.items() if k in asdict(m)}) for m in methods]


def tune(
    snapshot: Snapshot, names: Iterable[str] | None, metric: str, fixed: dict[str, Any]
) -> Tuning:
    """`fixed` options are not searched. `pso` is slow to fit, so it is tried only by name."""
    if metric not in METRICS:
        raise InputError(f"no metric {metric!r}; choose from {', '.join(METRICS)}")
    if snapshot.configuration.multi_label:
        raise InputError("a multi-label collection has one method, which has no options to tune")
    names = [names] if isinstance(names, str) else list(names or [n for n in METHODS if n != "pso"])
    starts = _starts(default_method(snapshot), names, fixed)
    search, grid = (_Search(snapshot, metric, n) for n in (_MOST_CHARACTERS, _ALPHA_CHARACTERS))
    variants = _worth_trying(snapshot, [v for start in starts for v in _variants(start, fixed)])
    smoothed = [v for v in variants if isinstance(v, FrequencyMethod) and "alpha" not in fixed]
    others = [variant for variant in variants if variant not in smoothed]
    if len(grid.own.places) < len(search.own.places):
        others += _best_alphas(grid, smoothed)
    else:
        _best_alphas(search, smoothed)
    search.score(others)
    ranked = sorted(search.scores.items(), key=lambda item: (-item[1], names.index(item[0].name)))
    trials = [Trial(method.name, asdict(method), score) for method, score in ranked]
    return Tuning(metric, len(search.own.documents), trials)
