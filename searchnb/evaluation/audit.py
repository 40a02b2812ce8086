"""Finds training documents whose label is likely to be wrong."""

from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.history import origins, time_text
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
    source: str | None = None  # the file that the document came from, or the caller's note
    time: datetime | None = None  # when it came

    def as_dict(self) -> dict[str, Any]:
        return {**self._asdict(), "time": time_text(self.time)}


def audit(snapshot: Snapshot, method: Method, limit: int | None) -> list[Suspect]:
    if limit is not None and limit < 1:
        raise InputError(f"the limit must be at least 1, not {limit}")
    require_documents(snapshot)
    own = LeaveOneOut(snapshot)
    (outcomes,) = left_out_outcomes(own, [method])
    doubt = outcomes.confidence - outcomes.own
    disputed = np.flatnonzero((outcomes.answers >= 0) & (outcomes.answers != outcomes.truth))
    ranked = disputed[np.argsort(-doubt[disputed], kind="stable")][:limit].tolist()
    documents = [own.documents[i] for i in ranked]
    return [
        Suspect(
            d.handle,
            d.label,
            snapshot.labels[outcomes.answers[i]],
            float(doubt[i]),
            d.text,
            *origin,
        )
        for i, d, origin in zip(ranked, documents, origins(snapshot, documents), strict=True)
    ]
