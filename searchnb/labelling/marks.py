"""The words of a text that speak for each of some classes."""

import numpy as np

from searchnb.browsing.explaining import word_parts
from searchnb.scoring.scorer import Scorer

Mark = tuple[int, int, float]  # a word's start and end, and its strength

_WEAKEST = 0.25  # beside the strongest word of any of the classes
_RIVALS = 5
_LONGEST = 5_000  # characters that are looked at


def marks(model: Scorer | None, text: str, labels: list[str]) -> dict[str, list[Mark]]:
    """A word speaks for a class by what it adds to its score beyond what it adds to its rivals'."""
    found: dict[str, list[Mark]] = {label: [] for label in labels}
    if not model or not (known := [label for label in found if label in model.labels]):
        return found
    text = text[:_LONGEST]
    evidence = model.count_evidence(model.analyzer.codes([text]), 1)[0, :-1]
    asked = [model.labels.index(label) for label in known]
    classes = list(dict.fromkeys([*asked, *np.argsort(-evidence)[:_RIVALS].tolist()]))
    parts = word_parts(model, text, classes)
    if len(classes) > 1:
        parts = parts - parts.mean(axis=1, keepdims=True)
    parts = parts[:, : len(asked)]
    if (strongest := parts.max(initial=0)) > 0:
        spans = [(start, end) for _, start, end in model.analyzer.locate(text)]
        for label, strengths in zip(known, (parts / strongest).T.tolist(), strict=True):
            pairs = zip(spans, strengths, strict=True)
            found[label] = [(*span, round(s, 2)) for span, s in pairs if s >= _WEAKEST]
    return found
