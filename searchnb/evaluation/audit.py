"""Finds training documents whose label is likely to be wrong."""

from typing import NamedTuple

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.errors import InputError
from searchnb.evaluation.protocols import left_out_outcomes
from searchnb.methods.base import Method
from searchnb.scoring.cache import require_documents
from searchnb.scoring.leaving_out import LeaveOneOut


class Suspect(NamedTuple):
    id: str  # a handle, which `remove` and `relabel` take
    label: str
    suggestion: str
    doubt: float  # the suggestion's probability less the label's, with the document left out
    text: str


def audit(snapshot: Snapshot, method: Method, limit: int | None) -> list[Suspect]:
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    require_documents(snapshot)
    own = LeaveOneOut(snapshot)
    (outcomes,) = left_out_outcomes(own, [method])
    doubt = outcomes.confidence - outcomes.own
    disputed = np.flatnonzero((outcomes.answers >= 0) & (outcomes.answers != outcomes.truth))
    suspects = []
    for i in disputed[np.argsort(-doubt[disputed], kind="stable")][:limit]:
        document, suggestion = own.documents[i], snapshot.labels[outcomes.answers[i]]
        suspects.append(
            Suspect(document.handle, document.label, suggestion, float(doubt[i]), document.text)
        )
    return suspects
