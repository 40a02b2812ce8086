"""Why an answer was given."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from searchnb.browsing.alike import similar_documents
from searchnb.browsing.searching import Hit
from searchnb.collection.snapshot import Snapshot
from searchnb.counts.sheet import PRIOR, SLOPE, Rows, text_scale, text_weight
from searchnb.documents import NO_CLASS
from searchnb.prediction import NOTHING_KNOWN, REASONS
from searchnb.runtime.arrays import Array, owners
from searchnb.runtime.notebooks import html_table
from searchnb.scoring.corrections import corrected_among
from searchnb.scoring.predicting import predict
from searchnb.scoring.scorer import Scorer


class Part(NamedTuple):
    """One word, at `start:end` in the text, and what it adds to the two best classes' scores."""

    word: str
    start: int
    end: int
    winner: float
    runner_up: float


@dataclass
class Explanation:
    """For both classes, the prior, the words' parts and any `meaning` add up to the score.

    `meaning` is what the collection's embeddings add to each score, and is empty without them.

    `corrected` says that this very text was relabelled, which settles the answer whatever the
    scores are. With no answer, `reason` is as in `Prediction`, and `winner` names the class that
    came closest, whose parts are then shown.

    In a multi-label collection the scores are log-odds, and a prior also holds what the other
    labels say. `pushes` has, for each label of `label_set`, every word's part in its score.
    """

    label: str | None
    probability: float
    runner_up: str | None
    scores: dict[str, float]
    priors: dict[str, float]
    parts: list[Part]
    similar: list[Hit]
    corrected: bool = False
    reason: str | None = None
    winner: str | None = None
    label_set: list[str] = field(default_factory=list)
    pushes: dict[str, list[float]] = field(default_factory=dict)
    meaning: dict[str, float] = field(default_factory=dict)

    def _repr_html_(self) -> str:
        rows = ((part.word, part.winner, part.runner_up) for part in self.parts)
        head = ["word", self.winner or self.label or "", self.runner_up or ""]
        return html_table(head, rows, len(self.parts))

    def as_dict(self) -> dict[str, Any]:
        parts, similar = [p._asdict() for p in self.parts], [h.as_dict() for h in self.similar]
        return {**vars(self), "parts": parts, "similar": similar}


def _peak_parts(scorer: Scorer, codes: Array, rows: Rows, c: int) -> Array:
    """What a label owes to its peaks, shared among the rows by their squares."""
    assert scorer.head
    summary, width = scorer.summary(codes, 1), len(scorer.labels)
    with_peaks = scorer.head.evidence(summary._replace(rows=summary.rows.copy()))[0, c]
    summary.peaks[:, 0, c] = 0
    peaks = rows.cell * ((rows.classes >= width) & (rows.classes % width == c))
    squares = np.bincount(owners(rows.starts), peaks**2, len(rows.keys))
    gain = with_peaks - scorer.head.evidence(summary)[0, c]
    parts: Array = gain * squares / max(squares.sum(), 1e-9)
    return parts


def word_parts(scorer: Scorer, text: str, classes: list[int]) -> Array:
    """(words, classes). A feature's part is shared among its occurrences, and then their words."""
    analyzer, method = scorer.analyzer, scorer.method
    codes = analyzer.codes([text])
    words, rows = analyzer.words(codes, 1), scorer.rows_for(codes, 1)
    keys, origins = analyzer.occurrences(words, method.kinds)
    features, of_occurrence, repeats = np.unique(keys, return_inverse=True, return_counts=True)
    weights = np.array([text_weight(n, method.weighing) for n in repeats.tolist()])
    weights *= text_scale(features, repeats, 0, len(features), method.weighing)
    parts = np.zeros((len(words.keys), len(classes)))
    for column, c in enumerate(classes):
        cells = np.bincount(owners(rows.starts), rows.cell * (rows.classes == c), len(rows.keys))
        worth = np.zeros(len(features))
        worth[features.searchsorted(rows.keys)] = cells + rows.row * scorer.class_terms[0, SLOPE, c]
        worth *= weights
        if scorer.head:
            worth[features.searchsorted(rows.keys)] += _peak_parts(scorer, codes, rows, c)
        halves = (worth / repeats / 2)[of_occurrence]
        parts[:, column] = np.bincount(origins.ravel(), np.repeat(halves, 2), len(words.keys))
    return parts


def explain(scorer: Scorer, text: str, similar: int) -> Explanation:
    prediction = predict(scorer, text, None, 0)
    codes = scorer.analyzer.codes([text])
    corrected = any(corrected_among(scorer.corrections, codes, 1))
    if prediction.reason == REASONS[NOTHING_KNOWN]:
        return Explanation(None, 0.0, None, {}, {}, [], [], corrected, prediction.reason)
    evidence, chosen = scorer.evidence([text], codes)[0, :-1], prediction.label_set
    ranked = [scorer.labels[c] for c in np.argsort(-evidence, kind="stable").tolist()]
    others = [label for label in ranked if label not in (*chosen, NO_CLASS)]
    winners = chosen or [others.pop(0)]
    labels = [*winners, *others[:1]]
    classes = [scorer.labels.index(label) for label in labels]
    parts, priors = word_parts(scorer, text, classes), scorer.class_terms[0, PRIOR, classes]
    if scorer.head:
        priors = scorer.count_evidence(codes, 1)[0, classes] - parts.sum(axis=0)
    scores, meaning = priors + parts.sum(axis=0), {}
    if scorer.further:
        # The words' scores are tempered, and then weighed against the meaning.
        tempered = scorer.count_evidence(codes, 1)[0, classes]
        factor = scorer.further.word_weight * np.abs(tempered).sum() / (np.abs(scores).sum() or 1)
        added = scorer.further.added([text], codes)[0, classes]
        parts, priors, scores = factor * parts, factor * priors, factor * scores + added
        meaning = dict(zip(labels, added.tolist(), strict=True))
    snapshot, embedders = scorer.corpus, scorer.corpus.embedders if scorer.further else []
    assert isinstance(snapshot, Snapshot)
    return Explanation(
        prediction.label,
        prediction.probability,
        others[0] if others else None,
        dict(zip(labels, scores.tolist(), strict=True)),
        dict(zip(labels, priors.tolist(), strict=True)),
        [
            Part(word, start, end, row[0], row[-1] if others else 0.0)
            for (word, start, end), row in zip(
                scorer.analyzer.locate(text), parts.tolist(), strict=True
            )
        ],
        similar_documents(snapshot, embedders, text, ranked, similar) if similar > 0 else [],
        corrected,
        prediction.reason,
        labels[0],
        chosen,
        dict(zip(chosen, parts.T.tolist(), strict=False)) if scorer.head else {},
        meaning,
    )
