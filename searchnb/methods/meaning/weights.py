"""The weights with which the words' scores and each kind of evidence from meaning are added.

They minimise log loss on left-out documents, and a ridge holds them near fixed starting values,
which is all there is to go by when the documents are few.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from searchnb.counts.sheet import sharpness
from searchnb.methods.multilabel.head import sigmoid
from searchnb.runtime.arrays import Array

_STEPS = 12
# Tempering also lifts the probability of texts that fit no class. So it must gain this much log
# loss for each text, less an amount that lets it stand where there are too few texts to tell.
_TEMPERING, _TOLL, _BENEFIT_OF_DOUBT = 0.5, 0.003, 2.0
_RIVALS = 32  # with more classes, a text is fitted against the likeliest


class Prior(NamedTuple):
    start: float
    spread: float  # how far from it a weight is expected to lie
    least: float = 0.0

    def times(self, factor: float) -> "Prior":
        return Prior(self.start * factor, self.spread * max(factor, 1e-3), self.least)


_WORDS = Prior(0.42, 0.15, 0.05)
# The class means' evidence grows with the dimensions, so its prior is for 300 of them.
_WORD_VECTOR_MEANS, _ENCODER_MEANS = Prior(0.06, 0.025), Prior(0.04, 0.025)
_NEIGHBOURS, _NAMES = Prior(0.015, 0.02), Prior(0.04, 0.025)
# With several labels the words' log-odds are calibrated as they stand, and a constant is fitted.
_LABEL_WORDS, _LABEL_CONSTANT = Prior(0.8, 0.15, 0.05), Prior(0, 1, -np.inf)


def _separation(scores: Array, truth: Array) -> tuple[float, float]:
    """How far the true classes' scores lie above the others', and the variance around that."""
    if truth.all() or not truth.any():
        return 0.0, 1.0
    gaps, marks = (a - a.mean(axis=1, keepdims=True) for a in (scores, truth.astype(float)))
    lead = np.vdot(gaps, marks) / max(np.vdot(marks, marks), 1e-9)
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
    scores: list[list[Array]], dimensions: list[int], truth: Array, multi_label: bool
) -> list[Prior]:
    """For the words, and for each embedding's kinds of evidence. `truth` is (texts, classes)."""
    priors = [_LABEL_WORDS, _LABEL_CONSTANT] if multi_label else [_WORDS]
    for kinds, size in zip(scores, dimensions, strict=True):
        if len(kinds) == 1:
            own = [_means_prior(_WORD_VECTOR_MEANS, kinds[0], size, truth)]
        else:
            means = _means_prior(_ENCODER_MEANS, kinds[0], size, truth)
            own = [means, _NEIGHBOURS, _names_prior(kinds[2], truth)]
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


def _softmax(scores: Array) -> Array:
    shares: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def temper(scores: Array, tempering: float) -> None:
    """In place, as the words' scores are tempered, since the evidence is not independent."""
    finite = scores > -np.inf
    means = scores.sum(axis=1, where=finite) / np.maximum(finite.sum(axis=1), 1)
    scores *= sharpness(np.maximum(scores.max(axis=1) - means, 0), tempering)[:, None]


def _calibrated(scores: Array, truth: Array, tempering: float) -> tuple[float, float]:
    """The factor that makes the top probability how often it is right, after the loss with it."""
    right, tempered = scores.argmax(axis=1) == truth, scores.copy()
    temper(tempered, tempering)
    # Levels are counted from what leaves a typical text's scores as they were.
    before, after = (np.ptp(np.where(np.isfinite(s), s, 0), axis=1) for s in (scores, tempered))
    typical = float(np.median((before + 1e-9) / (after + 1e-9))) if len(scores) else 1.0

    def loss(level: float) -> float:
        top = _softmax(typical * np.exp(level) * tempered).max(axis=1)
        return float(-np.log(np.where(right, top, 1 - top) + 1e-7).sum() + 10 * level**2)

    level, best = 0.0, loss(0.0)
    for step in 0.6 * 0.6 ** np.arange(8):
        best, level = min((best, level), *((loss(x), x) for x in (level - step, level + step)))
    return best, typical * float(np.exp(level))


def one_label_weights(
    evidence: Array, possible: Array, truth: Array, priors: list[Prior]
) -> tuple[Array, float]:
    """A conditional logit, and the tempering that calibrates it.

    `evidence` is (texts, classes, kinds), and `truth` has positions.
    """
    start, each = np.array(priors)[:, 0], np.arange(len(truth))
    barred = np.where(possible, 0, -np.inf)
    closeness = evidence @ start + barred
    closeness[each, truth] = np.inf
    rivals = np.argsort(-closeness, axis=1, kind="stable")[:, :_RIVALS]
    gaps = (evidence[each[:, None], rivals] - evidence[each, truth][:, None]).astype(float)
    flat, near_barred = gaps.reshape(-1, len(start)), barred[each[:, None], rivals]

    def loss(weights: Array) -> tuple[float, Array, Array]:
        shares = _softmax(gaps @ weights + near_barred)
        expected = np.einsum("nc,nck->nk", shares, gaps)
        curve = (flat.T * shares.ravel()) @ flat - expected.T @ expected
        return -np.log(shares[:, 0] + 1e-300).sum(), expected.sum(axis=0), curve

    weights = _minimise(loss, priors)
    scores = evidence @ weights + barred
    (plain, factor), (tempered, larger) = (_calibrated(scores, truth, t) for t in (0, _TEMPERING))
    if len(truth) and plain - tempered > _TOLL * len(truth) - _BENEFIT_OF_DOUBT:
        return larger * weights, _TEMPERING / larger
    return factor * weights, 0.0


def several_labels_weights(evidence: Array, truth: Array, priors: list[Prior]) -> Array:
    """A logistic regression that all labels share. `evidence` has a row for each text and label."""

    def loss(weights: Array) -> tuple[float, Array, Array]:
        odds = evidence @ weights
        shares = sigmoid(odds)
        value = np.logaddexp(0, np.where(truth, -odds, odds)).sum()
        return value, (shares - truth) @ evidence, (evidence.T * (shares * (1 - shares))) @ evidence

    return _minimise(loss, priors)
