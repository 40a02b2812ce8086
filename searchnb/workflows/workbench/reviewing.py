"""Doubtful labels and their evidence, the classes themselves, and trying a text."""

from typing import Any

from searchnb.classifier import Classifier
from searchnb.collection import editing
from searchnb.collection.adding import Adder
from searchnb.collection.configuring import name_classes
from searchnb.documents import classes_of, valid_document, valid_name
from searchnb.errors import InputError
from searchnb.workflows.queries import Reply

_MOST_DOUBTS = 200
_LEAST_DOUBT = (
    0.5  # texts that were chosen for being hard are often a near miss, and rightly labelled
)
_SIMILAR, _LIKELY = 3, 5


def doubts(classifier: Classifier, label: str | None, answer: str | None) -> Reply:
    """The clearly doubtful documents, or else all of one confusion, and how many there are."""
    suspects = [
        suspect
        for suspect in (classifier.audit() if classifier.labels else [])
        if label or answer or suspect.doubt >= _LEAST_DOUBT
        if not label or label in classes_of(suspect.label)
        if not answer or answer in classes_of(suspect.suggestion)
    ]
    return {"total": len(suspects), "suspects": [s.as_dict() for s in suspects[:_MOST_DOUBTS]]}


def evidence(classifier: Classifier, text: str, labels: list[str]) -> Reply:
    """The words that speak for these classes, and other documents that resemble the text."""
    hits = classifier.explain(text, similar=_SIMILAR + 1).similar
    others = [hit.as_dict() for hit in hits if hit.text.strip() != text.strip()]
    return {"marks": classifier.pool.marks(text, labels), "similar": others[:_SIMILAR]}


def try_text(classifier: Classifier, text: str) -> Reply:
    """The answer, the likeliest classes, the words that speak for the best, and similar texts."""
    reply: dict[str, Any] = {"labels": [], "likely": [], "marks": {}, "similar": []}
    if not classifier.labels or (answer := classifier.classify(text)).reason == "nothing_known":
        return reply
    why, likely = classifier.explain(text, similar=_SIMILAR), answer.top(_LIKELY)
    marked = [label for label, _ in likely[: max(len(answer.label_set), 2)]]
    return {
        "labels": answer.label_set,
        "likely": [{"label": label, "probability": p} for label, p in likely],
        "marks": classifier.pool.marks(text, marked),
        "similar": [hit.as_dict() for hit in why.similar],
        "corrected": why.corrected,
    }


def teach(classifier: Classifier, text: str, labels: list[str]) -> Reply:
    """Relabel the documents that have this text, or add one if there is none."""
    document = valid_document((labels, text))
    if not text.strip():
        raise InputError("the text is empty")
    with classifier._collection.writing("label") as transaction:
        if not editing.change_in(transaction, [editing.Change(None, text, None, document.labels)]):
            Adder(transaction, importing=False).add([(document, None)])
    return {"commit": transaction.commit if transaction.committed else None}


def confirm(classifier: Classifier, id: str) -> Reply:
    done = editing.confirm(classifier._collection, [valid_name(id, "id")], None)
    return {"commit": done.commit if done.found else None}


def add_classes(classifier: Classifier, labels: list[str], multi_label: bool) -> Reply:
    """Name classes. `multi_label` can only turn several labels on."""
    known = classifier.pool.status().classes
    names = [valid_name(label, "label") for label in labels]
    if multi_label:
        classifier.configure(multi_label=True)
    if set(names) <= known.keys():
        return {"commit": None}
    with classifier._collection.writing("configure") as transaction:
        name_classes(transaction, [*known, *names])  # so that the others keep their keys
    return {"commit": transaction.commit if transaction.committed else None}


def move_class(classifier: Classifier, old: str, new: str | None) -> Reply:
    """Rename a class, merge it into another, or with no `new` remove it."""
    old, new = valid_name(old, "label"), None if new is None else valid_name(new, "new label")
    if old == new:
        return {"commit": None}
    return {"commit": editing.move_class(classifier._collection, old, new, None).commit}
