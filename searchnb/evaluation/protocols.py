"""Ways to score texts that had no part in their own score: a test set, leave-one-out, folds."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from searchnb.collection.building import hash_texts
from searchnb.collection.corpus import WithoutDocuments
from searchnb.collection.near_copies import near_copies
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import Document
from searchnb.errors import InputError
from searchnb.evaluation.metrics import Evaluation
from searchnb.methods.base import Method
from searchnb.prediction import Predictions
from searchnb.runtime.arrays import Array
from searchnb.runtime.threads import text_slices
from searchnb.scoring.answering import Answering, require_minimum
from searchnb.scoring.cache import ScorerCache, require_documents
from searchnb.scoring.leaving_out import LeaveOneOut
from searchnb.scoring.predicting import predict_many
from searchnb.scoring.scorer import Scorer
from searchnb.scoring.stacking import fit_evidence


class Outcomes:
    """For each text: the answer, its probability, and the probability of the true label."""

    def __init__(self, truth: Array) -> None:
        self.truth = truth
        self.answers = np.full(len(truth), -1)
        self.confidence, self.own = np.zeros(len(truth)), np.zeros(len(truth))

    def record(self, places: Array, predictions: Predictions) -> None:
        probabilities, truth = predictions.probabilities, self.truth[places]
        self.answers[places] = predictions.winners
        self.confidence[places] = predictions.confidence
        known = np.flatnonzero(truth < probabilities.shape[1])
        self.own[places[known]] = probabilities[known, truth[known]]


def left_out_outcomes(
    own: LeaveOneOut, methods: Sequence[Method], minimum: float = 0
) -> list[Outcomes]:
    answering = Answering(own.corpus.labels, None, minimum)
    outcomes = [Outcomes(own.rows.classes) for _ in methods]

    def receive(method: int, places: Array, rows: Array) -> None:
        answering.decide(rows)
        outcomes[method].record(places, answering.predictions(rows))

    own.run(methods, receive)
    return outcomes


def _in_batches(
    scorer: Scorer, documents: Sequence[Document], minimum: float
) -> Iterator[tuple[slice, Predictions]]:
    texts = [document.text for document in documents]
    for part in text_slices(texts, 5_000_000, 100 + len(scorer.labels)):
        yield part, predict_many(scorer, texts[part], None, minimum)


def _by_folds(snapshot: Snapshot, method: Method, count: int, minimum: float) -> Outcomes:
    folds = near_copies(snapshot, complete=True).folds(max(count, 1))
    if not 2 <= count <= folds.max() + 1:
        raise InputError(
            f"folds must be from 2 to the number of distinct texts, not {count};"
            " near-copies count as one"
        )
    outcomes = Outcomes(snapshot.roster.classes)
    for fold in range(count):
        rest, places = WithoutDocuments(snapshot, folds == fold), np.flatnonzero(folds == fold)
        scorer = Scorer(rest, method, fit_evidence(rest, method))
        for part, predictions in _in_batches(scorer, rest.held_out, minimum):
            outcomes.record(places[part], predictions)
    return outcomes


def _on_test_set(scorer: Scorer, tests: list[Document], minimum: float) -> Evaluation:
    unknown = Counter(document.label for document in tests)
    for label in scorer.labels:
        del unknown[label]
    labels = [*scorer.labels, *sorted(unknown)]
    position = {label: i for i, label in enumerate(labels)}
    outcomes = Outcomes(np.array([position[document.label] for document in tests]))
    for part, predictions in _in_batches(scorer, tests, minimum):
        outcomes.record(np.arange(part.start, part.stop), predictions)
    evaluation = _evaluation(scorer.method, "test set", labels, tests, outcomes)
    text_hashes = hash_texts(scorer.analyzer, evaluation.texts)
    evaluation.in_collection = int(np.isin(text_hashes, scorer.corpus.roster.text_hashes).sum())
    evaluation.unknown_labels = dict(unknown)
    return evaluation


def _evaluation(
    method: Method, protocol: str, labels: list[str], tests: list[Document], outcomes: Outcomes
) -> Evaluation:
    texts = [document.text for document in tests]
    return Evaluation(
        str(method), protocol, labels, texts, outcomes.truth, outcomes.answers, outcomes.confidence
    )


def evaluate(
    scorers: ScorerCache,
    snapshot: Snapshot,
    method: Method,
    tests: Iterable[Document] | None,
    folds: int | None,
    minimum: float,
) -> Evaluation:
    require_minimum(minimum)
    if tests is not None:
        if folds is not None:
            raise InputError("folds split the collection, so they do not go with a test set")
        if not (listed := list(tests)):
            raise InputError("the test set is empty")
        return _on_test_set(scorers.scorer_on(snapshot, method), listed, minimum)
    require_documents(snapshot)
    own = LeaveOneOut(snapshot)
    if folds is None:
        protocol, outcomes = "leave-one-out", left_out_outcomes(own, [method], minimum)[0]
    else:
        protocol, outcomes = f"{folds} folds", _by_folds(snapshot, method, folds, minimum)
    evaluation = _evaluation(method, protocol, snapshot.labels, own.documents, outcomes)
    evaluation.near_copies = own.groups.near_copies
    return evaluation
