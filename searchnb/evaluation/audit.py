"""Finds training documents whose labels are likely to be wrong."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.history import origins, time_text
from searchnb.collection.snapshot import Snapshot
from searchnb.documents import as_label
from searchnb.errors import InputError
from searchnb.evaluation.outcomes import Outcomes
from searchnb.evaluation.protocols import left_out_outcomes
from searchnb.methods.base import Method
from searchnb.prediction import LIKE_NO_CLASS, NOTHING_KNOWN
from searchnb.runtime.arrays import Array
from searchnb.scoring.answering import Request
from searchnb.scoring.cache import require_documents
from searchnb.scoring.leaving_out import LeaveOneOut

# In a multi-label collection, a label is missing above the one and doubtful below the other.
_MISSING, _DOUBTFUL = 0.6, 0.15


class Suspect(NamedTuple):
    """`label` and `suggestion` have the form of `Document.label`: a string, or else a tuple.

    With the document left out, `doubt` is the suggestion's probability less the label's. In a
    multi-label collection it is by how much the worst label is more likely wrong than right.
    """

    id: str  # a handle, which `remove` and `relabel` take
    label: Any
    suggestion: Any
    doubt: float
    text: str
    source: str | None = None  # the file that the document came from, or the caller's note
    time: datetime | None = None  # when it came

    @property
    def missing(self) -> list[str]:
        """The labels that the suggestion adds."""
        return sorted(_listed(self.suggestion) - _listed(self.label))

    @property
    def doubtful(self) -> list[str]:
        """The labels that the suggestion takes away."""
        return sorted(_listed(self.label) - _listed(self.suggestion))

    def as_dict(self) -> dict[str, Any]:
        changes = {"missing": self.missing, "doubtful": self.doubtful}
        return {**self._asdict(), "time": time_text(self.time), **changes}


def _listed(label: Any) -> set[str]:
    return {label} if isinstance(label, str) else set(label)


def _other_classes(outcomes: Outcomes) -> tuple[Array, dict[int, set[str]]]:
    """Each document's doubt, and the labels suggested for those in dispute."""
    answers, doubt = outcomes.answers, outcomes.lead
    answered = (answers >= 0) | (outcomes.verdicts == LIKE_NO_CLASS)
    disputed = np.flatnonzero(answered & (answers != outcomes.truth)).tolist()
    return doubt, {i: {outcomes.labels[answers[i]]} if answers[i] >= 0 else set() for i in disputed}


def _other_label_sets(outcomes: Outcomes) -> tuple[Array, dict[int, set[str]]]:
    """The same for a multi-label collection."""
    pairs = outcomes.pairs()
    p, true = pairs.probabilities, pairs.true
    # Nothing can be said of a text with nothing known, or of a label's only document.
    judged = (outcomes.verdicts[pairs.texts] != NOTHING_KNOWN) & (p > 0)
    wrong = np.flatnonzero(judged & np.where(true, (p < _DOUBTFUL) & ~pairs.given, p > _MISSING))
    doubt = np.zeros(len(outcomes.documents))
    suggestions: dict[int, set[str]] = {}
    np.maximum.at(doubt, pairs.texts[wrong], np.abs(2 * p[wrong] - 1))
    for i, c in zip(pairs.texts[wrong].tolist(), pairs.classes[wrong].tolist(), strict=True):
        labels = suggestions.setdefault(i, set(outcomes.documents[i].labels))
        labels ^= {outcomes.labels[c]}
    return doubt, suggestions


def audit(snapshot: Snapshot, method: Method, limit: int | None) -> list[Suspect]:
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    require_documents(snapshot)
    own = LeaveOneOut(snapshot)
    (outcomes,) = left_out_outcomes(own, [method], Request())
    doubt, suggestions = (_other_label_sets if method.multi_label else _other_classes)(outcomes)
    # Labels that a person has set by a correction are settled.
    unsettled = (i for i in suggestions if not own.documents[i].corrected)
    ranked = sorted(unsettled, key=lambda i: (-doubt[i], i))[:limit]
    documents = [own.documents[i] for i in ranked]
    return [
        Suspect(d.handle, d.label, as_label(suggestions[i]), float(doubt[i]), d.text, *origin)
        for i, d, origin in zip(ranked, documents, origins(snapshot, documents), strict=True)
    ]
