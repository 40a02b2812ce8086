"""What can be asked of a classifier, as JSON values. The parts are those that `--json` prints."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from searchnb.scoring.cache import ScorerCache

if TYPE_CHECKING:
    from searchnb.classifier import Classifier
    from searchnb.documents import Document

Reply = dict[str, Any]


def on_one_commit(classifier: Classifier, query: Callable[..., Any], *arguments: Any) -> Any:
    """`query(classifier, *arguments)`, blind to newer commits. No other thread may use it."""
    if not isinstance(classifier._scorers, ScorerCache):
        return query(classifier, *arguments)
    collection = classifier._collection
    with collection.reading() as snapshot:
        vars(collection)["current"] = lambda: snapshot  # so the usual call has nothing to test
        try:
            return query(classifier, *arguments)
        finally:
            del vars(collection)["current"]


def info(classifier: Classifier) -> Reply:
    """Safe beside other threads: it asks again if a commit came in between."""
    while True:
        commit, facts = classifier.commit, classifier.info()
        if commit == classifier.commit:
            return {"commit": commit, **facts}


def explain(classifier: Classifier, text: str, method: str | None, similar: int) -> Reply:
    why = classifier.explain(text, method=method, similar=similar)
    return {"commit": classifier.commit, **why.as_dict()}


def search(classifier: Classifier, query: str, labels: list[str] | None, limit: int) -> Reply:
    hits = classifier.search(query, labels=labels, limit=limit)
    return {"commit": classifier.commit, "results": [hit.as_dict() for hit in hits]}


def audit(classifier: Classifier, limit: int) -> Reply:
    suspects = classifier.audit(limit)
    return {"commit": classifier.commit, "results": [suspect.as_dict() for suspect in suspects]}


def evaluate(
    classifier: Classifier, tests: Sequence[Document] | None, choices: dict[str, Any]
) -> Reply:
    return {"commit": classifier.commit, **classifier.evaluate(tests, **choices).as_dict()}


def history(classifier: Classifier, id: str | None, limit: int, before: int | None) -> Reply:
    newer = max(classifier.commit - before + 1, 0) if before else 0
    commits = classifier.history(id, limit=newer + limit)
    older = (commit.as_dict() for commit in commits if not before or commit.number < before)
    return {"commit": classifier.commit, "results": list(itertools.islice(older, limit))}
