"""The weights with which the words' scores and each kind of evidence from meaning are added.

They minimise log loss on left-out documents, and a ridge holds them near fixed starting values,
which is all there is to go by when the documents are few.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from searchnb.methods.meaning.calibration import softmax
from searchnb.methods.meaning.evidence import KINDS
from searchnb.methods.multilabel.head import sigmoid
from searchnb.runtime.arrays import Array

_STEPS = 12
_RIVALS = 32  # with more classes, a text is fitted against the likeliest


class Prior(NamedTuple):
    start: float
    spread: float  # how far from it a weight is expected to lie
    least: float = 0.0

    def times(self, factor: float) -> Prior:
        return Prior(self.start * factor, self.spread * max(factor, 1e-3), self.least)


_WORDS, _NO_CLASS_CONSTANT = Prior(0.42, 0.15, 0.05), Prior(0, 3, -np.inf)
# The class means' evidence grows with the dimensions, so its prior is for 300 of them.
_WORD_VECTOR_MEANS, _ENCODER_MEANS = Prior(0.06, 0.025), Prior(0.04, 0.025)
_ANGLES, _BOUNDARIES = Prior(0.0, 0.015), Prior(0.0, 0.4)
_NEIGHBOURS, _NAMES = Prior(0.015, 0.02), Prior(0.05, 0.03)
# From so many texts on, word vectors' angles may count against a class. The means then keep only
# what the covariance adds to them, which is what the words do not know already.
_PLENTY = 3000
# With several labels the words' log-odds are calibrated as they stand, and a constant is fitted.
_LABEL_WORDS, _LABEL_CONSTANT = Prior(0.8, 0.15, 0.05), Prior(0, 1, -np.inf)


def _separation(scores: Array, truth: Array) -> tuple[float, float]:
    """How far the true classes' scores lie above the others', and the variance around that."""
    if truth.all() or not truth.any():
        return 0.0, 1.0
    gaps, marks = (a - a.mean(axis=1, keepdims=True) for a in (scores, truth.astype(float)))
    lead = np.vdot(gaps, marks) / max(float(np.vdot(marks, marks)), 1e-9)
    variance = np.square(gaps - lead * marks).sum() / max(gaps.size - len(gaps), 1)
    return max(float(lead), 0.0), float(variance) + 1e-9


def _means_prior(usual: Prior, scores: Array, size: int, truth: Array) -> Prior:
    """Halfway to the weight that normal scores would ask for, since models differ in scale."""
    usual, (lead, variance) = usual.times(300 / max(size, 30)), _separation(scores, truth)
    return usual.times(float(np.clip(0.7 * lead / variance / usual.start, 0.25, 4)) ** 0.5)


def _names_prior(scores: Array, truth: Array) -> Prior:
    """Names count for nothing if documents are no nearer their own class's than another's."""
    lead, variance = _separation(scores, truth)
    return _NAMES.times(min(lead / variance**0.5 / 1.5, 1))


def priors_for(
    scores: list[Array], dimensions: list[int], truth: Array, multi_label: bool
) -> list[Prior]:
    """For the words, the constant and each embedding's kinds. `truth` is (texts, classes)."""
    priors = [_LABEL_WORDS, _LABEL_CONSTANT] if multi_label else [_WORDS, _NO_CLASS_CONSTANT]
    for kinds, size in zip(scores, dimensions, strict=True):
        encoder = len(kinds) == len(KINDS)
        usual = _ENCODER_MEANS if encoder else _WORD_VECTOR_MEANS
        means, names = _means_prior(usual, kinds[0], size, truth), _names_prior(kinds[2], truth)
        angles = _ANGLES if encoder or len(truth) < _PLENTY else _ANGLES._replace(least=-np.inf)
        own = [means, angles, names, _BOUNDARIES, _NEIGHBOURS][: len(kinds)]
        own = [prior.times(len(scores) ** -0.5) for prior in own]  # they tell much the same
        if multi_label:  # each kind as it is, and then its gap to the best class
            own = [*(prior._replace(start=0) for prior in own), *own]
        priors += own
    return priors


Loss = Callable[[Array], tuple[float, Array, Array]]  # with its gradient and its Hessian


def _minimise(loss: Loss, priors: list[Prior]) -> Array:
    """Newton's method, with a weight held at its least value while it pulls below that."""
    start, spread, least = np.array(priors).T

    def held(weights: Array) -> tuple[float, Array, Array]:
        value, slope, curve = loss(weights)
        strayed = (weights - start) / spread
        return value + strayed @ strayed / 2, slope + strayed / spread, curve + np.diag(spread**-2)

    weights: Array = start
    value, slope, curve = held(weights)
    for _ in range(_STEPS):
        free, step = (weights > least) | (slope < 0), np.zeros(len(weights))
        step[free] = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        if step @ slope < 1e-3:
            break
        for length in 0.5 ** np.arange(10):
            tried = np.maximum(weights - length * step, least)
            if (result := held(tried))[0] < value:
                weights, (value, slope, curve) = tried, result
                break
    return weights


def one_label_weights(evidence: Array, barred: Array, truth: Array, priors: list[Prior]) -> Array:
    """A conditional logit. `evidence` is (texts, classes, kinds), and `truth` has positions.

    `barred` is added to the scores in the loss, and is -inf for a class that a text cannot have.
    """
    start, each = np.array(priors)[:, 0], np.arange(len(truth))
    closeness = evidence @ start + barred
    closeness[each, truth] = np.inf
    rivals = np.argsort(-closeness, axis=1, kind="stable")[:, :_RIVALS]
    gaps = (evidence[each[:, None], rivals] - evidence[each, truth][:, None]).astype(float)
    flat, near_barred = gaps.reshape(-1, len(start)), barred[each[:, None], rivals]

    def loss(weights: Array) -> tuple[float, Array, Array]:
        shares = softmax(gaps @ weights + near_barred)
        expected = np.einsum("nc,nck->nk", shares, gaps)
        curve = (flat.T * shares.ravel()) @ flat - expected.T @ expected
        return -np.log(shares[:, 0] + 1e-300).sum(), expected.sum(axis=0), curve

    return _minimise(loss, priors)


def several_labels_weights(evidence: Array, truth: Array, priors: list[Prior]) -> Array:
    """A logistic regression that all labels share. `evidence` has a row for each text and label."""

    def loss(weights: Array) -> tuple[float, Array, Array]:
        odds = evidence @ weights
        shares = sigmoid(odds)
        value = np.logaddexp(0, np.where(truth, -odds, odds)).sum()
        return value, (shares - truth) @ evidence, (evidence.T * (shares * (1 - shares))) @ evidence

    return _minimise(loss, priors)
