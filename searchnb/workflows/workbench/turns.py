"""Labelling one text at a time. A reply holds all that the next turn shows, to save round trips."""

import os
from contextlib import suppress
from typing import Any

from searchnb.classifier import Classifier
from searchnb.collection.history import Commit, commits, time_text
from searchnb.errors import InputError
from searchnb.labelling.texts import PoolText
from searchnb.workflows.queries import Reply

_MARKED = 5  # of the likeliest classes get their words marked


def overview(classifier: Classifier) -> Reply:
    """The classes in a lasting order, how far the labelling has come, and the estimate."""
    status, estimate = classifier.pool.status(), classifier.pool.estimate()
    return {
        "name": os.path.basename(classifier.path),
        "documents": len(classifier),
        "multi_label": status.multi_label,
        "classes": [{"label": label, "documents": n} for label, n in status.classes.items()],
        "pool": {"texts": status.texts, "labelled": status.labelled, "skipped": status.skipped},
        "estimate": estimate.high and {"low": estimate.low, "high": estimate.high},
    }


def _unlabelled(classifier: Classifier, id: str | None) -> PoolText | None:
    with suppress(InputError):  # it may have left the pool
        if id and (text := classifier.pool.get(id)[0]).labels is None:
            return text
    return None


def turn(classifier: Classifier, id: str | None = None, at_random: bool = False) -> Reply:
    """The text with this id while it has no label, or else the one to label next."""
    text = next(iter(classifier.pool.next(at_random=at_random)), None)
    if text is None or text.id != id:
        text = _unlabelled(classifier, id) or text
    marks: dict[str, Any] = {}
    if text:
        marks = classifier.pool.marks(text.text, [label for label, _ in text.likely[:_MARKED]])
    return {"overview": overview(classifier), "text": text and text.as_dict(), "marks": marks}


def _commit(classifier: Classifier, number: int) -> Commit | None:
    with classifier._collection.reading() as snapshot:
        found = next((commit for commit in commits(snapshot) if commit.number <= number), None)
    return found if found and found.number == number else None


def answer(classifier: Classifier, id: str, labels: list[str] | None, at_random: bool) -> Reply:
    """Label a text, or with None skip it, and give the next turn.

    `step` names the commit, if there was one. If the text had other labels `already`, they stay.
    """
    pool, step, already = classifier.pool, None, None
    done = pool.skip(id) if labels is None else pool.label(id, labels)
    if done.changed and (commit := _commit(classifier, done.commit)):
        step = {"commit": commit.number, "time": time_text(commit.time)}
    elif (given := pool.get(id)[0].labels) is not None:
        already = None if labels is not None and set(given) == set(labels) else given
    return {**turn(classifier, None, at_random), "step": step, "already": already}


def take_back(classifier: Classifier, commit: int, time: str, id: str) -> Reply:
    """Undo a step of `answer` unless that is done, and give the turn of its text.

    The time must match, since a window can outlive its collection and meet another at the address.
    """
    found = _commit(classifier, commit)
    if found and time_text(found.time) == time and found.undoable and not found.undone_by:
        classifier.undo(commit)
    return turn(classifier, id)
