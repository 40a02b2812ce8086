"""How likely a label must be to be given.

With calibrated probabilities, a label adds to an F1 of F if its probability is above F / 2. So the
threshold that serves micro-F1 is half of that, and macro-F1 wants half of each label's own F1. The
thresholds serve both, which lowers them for labels that are rare and hard.
"""

import numpy as np

from searchnb.documents import NO_CLASS
from searchnb.methods.base import Parameters
from searchnb.runtime.arrays import Array

_MACRO_WEIGHT = 0.25  # against 1 for micro-F1
_LOWEST = 0.15
_IMAGINED = 10  # so many labels and answers of the overall F1 are added to each label's own
_UNLABELLED_SHARE = 0.02  # with fewer documents of no class, a text is taken to have a label


def fit_thresholds(probabilities: Array, truth: Array, labels: list[str]) -> Parameters:
    """From left-out probabilities and the true labels, both (texts, labels)."""
    first = int(labels[0] == NO_CLASS)
    at_least_one = not first or truth[:, 0].sum() < _UNLABELLED_SHARE * len(truth)
    probabilities, truth = probabilities[:, first:], truth[:, first:]
    best = (probabilities == probabilities.max(axis=1, keepdims=True)) & (probabilities > 0)
    overall, each = 0.5, np.full(truth.shape[1], 0.5)
    for _ in range(4):
        given = (probabilities >= each) | (best & at_least_one)
        right, both = (given & truth).sum(axis=0), given.sum(axis=0) + truth.sum(axis=0)
        overall = (right.sum() + _IMAGINED / 2) / (both.sum() + _IMAGINED)
        own = (right + _IMAGINED * overall) / (both + _IMAGINED)
        pull = _MACRO_WEIGHT * both.mean() / (both + _IMAGINED)
        each = np.maximum((overall + pull * own) / (1 + pull), _LOWEST)
    return {
        "threshold": round(max(float(overall), _LOWEST), 3),
        "thresholds": dict(zip(labels[first:], each.round(3).tolist(), strict=True)),
        "at_least_one": bool(at_least_one),
    }
