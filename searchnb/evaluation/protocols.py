"""Ways to score texts that had no part in their own score: a test set, leave-one-out, folds."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from searchnb.collection.building import hash_texts
from searchnb.collection.corpus import WithoutDocuments
from searchnb.collection.pool import PoolState, pool_files
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import Document
from searchnb.errors import InputError
from searchnb.evaluation.estimate import chosen_documents, estimate
from searchnb.evaluation.metrics import Evaluation
from searchnb.evaluation.outcomes import Outcomes
from searchnb.methods.base import Method
from searchnb.runtime.arrays import Array
from searchnb.runtime.threads import text_slices
from searchnb.scoring.answering import Answering, Request, require_minimum
from searchnb.scoring.cache import ScorerCache, default_method, require_documents
from searchnb.scoring.leaving_out import LeaveOneOut
from searchnb.scoring.precision import Precision
from searchnb.scoring.predicting import answer_many
from searchnb.scoring.scorer import Scorer
from searchnb.scoring.stacking import fit_evidence


def left_out_outcomes(
    own: LeaveOneOut, methods: Sequence[Method], request: Request
) -> list[Outcomes]:
    outcomes = [Outcomes(own.corpus.labels, own.documents, m.multi_label) for m in methods]
    own.run(methods, request, lambda m, places, found: outcomes[m].record(places, found))
    return outcomes


def _score(scorer: Scorer, places: Array, outcomes: Outcomes, request: Request) -> None:
    texts = [outcomes.documents[i].text for i in places.tolist()]
    answering = Answering(scorer.labels, scorer.label_thresholds, request)
    for part in text_slices(texts, 5_000_000, 100 + len(scorer.labels)):
        outcomes.record(places[part], answer_many(scorer, texts[part], answering))


def _by_folds(own: LeaveOneOut, method: Method, count: int, request: Request) -> Outcomes:
    folds = own.groups.folds(max(count, 1))
    if not 2 <= count <= folds.max() + 1:
        raise InputError(
            f"folds must be from 2 to the number of distinct texts, not {count};"
            " near-copies count as one"
        )
    outcomes = Outcomes(own.corpus.labels, own.documents, method.multi_label)
    for fold in range(count):
        rest = WithoutDocuments(own.corpus, folds == fold)
        scorer = Scorer(rest, method, fit_evidence(rest, method))
        _score(scorer, np.flatnonzero(folds[own.places] == fold), outcomes, request)
    return outcomes


def _on_test_set(scorer: Scorer, tests: list[Document], request: Request) -> Evaluation:
    if not tests:
        raise InputError("the test set is empty")
    if not scorer.method.multi_label and any(len(test.labels) > 1 for test in tests):
        raise InputError(
            "some test texts have several labels, and the collection gives one; "
            "switch it with `configure --multi-label`"
        )
    unknown = Counter(label for document in tests for label in document.labels)
    for label in scorer.labels:
        del unknown[label]
    outcomes = Outcomes([*scorer.labels, *sorted(unknown)], tests, scorer.method.multi_label)
    _score(scorer, np.arange(len(tests)), outcomes, request)
    evaluation = outcomes.evaluation(str(scorer.method), "test set")
    text_hashes = hash_texts(scorer.analyzer, evaluation.texts)
    evaluation.in_collection = int(np.isin(text_hashes, scorer.corpus.roster.text_hashes).sum())
    evaluation.unknown_labels = dict(unknown)
    return evaluation


def evaluate(
    scorers: ScorerCache,
    snapshot: Snapshot,
    method: Method,
    tests: Iterable[Document] | None,
    folds: int | None,
    minimum: float,
    precision: Precision | None = None,
) -> Evaluation:
    require_minimum(minimum)
    require_documents(snapshot)
    if tests is not None and folds is not None:
        raise InputError("folds split the collection, so they do not go with a test set")
    request = Request(None, minimum)
    if precision is not None or snapshot.configuration.precision:
        request = Request(None, minimum, scorers.scorer_on(snapshot, method).thresholds(precision))
    if tests is not None:
        return _on_test_set(scorers.scorer_on(snapshot, method), list(tests), request)
    own = LeaveOneOut(snapshot)
    if folds is None:
        protocol, outcomes = "leave-one-out", left_out_outcomes(own, [method], request)[0]
    else:
        protocol, outcomes = f"{folds} folds", _by_folds(own, method, folds, request)
    evaluation = outcomes.evaluation(str(method), protocol)
    evaluation.near_copies = own.groups.near_copies
    evaluation.chosen = chosen_documents(PoolState.of(snapshot))
    if evaluation.chosen:
        evaluation.protocol += " on chosen texts (not an estimate of accuracy)"
        if method == default_method(snapshot) and pool_files(snapshot):
            evaluation.estimate = estimate(PoolState.of(snapshot))
    return evaluation
