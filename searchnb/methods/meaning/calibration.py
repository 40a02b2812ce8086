"""Turns the stacked scores of a text with one label into log-probabilities that hold."""

from typing import NamedTuple

import numpy as np

from searchnb.counts.sheet import sharpness
from searchnb.runtime.arrays import Array

# Tempering also lifts the probability of texts that fit no class. So it must gain this much log
# loss for each text, less an amount that lets it stand where there are too few texts to tell.
_TEMPERING, _TOLL, _BENEFIT_OF_DOUBT = 0.5, 0.003, 2.0
# So much probability, on average over the documents, is kept back for texts that fit no class.
_STRANGERS, _FLOOR_SLOPE, _FLOOR_TEXTS = 0.025, 0.5, 100


def softmax(scores: Array) -> Array:
    shares: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def _gaps(scores: Array) -> Array:
    """How far the best class stands above the mean of those that have documents."""
    present = scores > -np.inf
    means = scores.sum(axis=1, where=present) / np.maximum(present.sum(axis=1), 1)
    gaps: Array = np.maximum(scores.max(axis=1) - means, 0)
    return gaps


class Calibration(NamedTuple):
    """It changes no answer.

    Scores are tempered as the words' are, since the evidence is not independent. Where the best
    class hardly stands out, the text may fit none, however far it leads the second. So a `floor`
    under all classes rises as that gap falls, and takes half the probability when the two meet.
    """

    factor: float = 1.0
    tempering: float = 0.0
    floor: float | None = None

    def apply(self, scores: Array) -> Array:
        sharp = sharpness(_gaps(scores), self.tempering)[:, None] if self.tempering else 1
        scores = scores * (self.factor * sharp)
        if self.floor is None:
            return scores
        level = _FLOOR_SLOPE * (self.floor - _gaps(scores)) - np.log(scores.shape[1])
        level = level + scores.max(axis=1).clip(-1e300)
        return np.where(scores > -np.inf, np.logaddexp(scores, level[:, None]), scores)


def _best_factor(scores: Array, truth: Array, tempering: float) -> tuple[float, Calibration]:
    """The one that makes the top probability how often it is right, after the loss with it."""
    right, tempered = scores.argmax(axis=1) == truth, Calibration(1, tempering).apply(scores)
    # Levels are counted from what leaves a typical text's scores as they were.
    typical = 1 / float(sharpness(np.median(_gaps(scores)), tempering))

    def loss(level: float) -> float:
        top = softmax(typical * np.exp(level) * tempered).max(axis=1)
        return float(-np.log(np.where(right, top, 1 - top) + 1e-7).sum() + 10 * level**2)

    level, best = 0.0, loss(0.0)
    for step in 0.6 * 0.6 ** np.arange(8):
        best, level = min((best, level), *((loss(x), x) for x in (level - step, level + step)))
    return best, Calibration(round(typical * float(np.exp(level)), 6), tempering)


def calibrate(scores: Array, truth: Array, with_floor: bool) -> Calibration:
    """From left-out scores, and the position of each text's class."""
    if not len(truth):
        return Calibration()
    (loss, plain), (lower, tempered) = (_best_factor(scores, truth, t) for t in (0, _TEMPERING))
    chosen = tempered if loss - lower > _TOLL * len(truth) - _BENEFIT_OF_DOUBT else plain
    if not with_floor or len(truth) < _FLOOR_TEXTS:
        return chosen
    gaps = _gaps(chosen.apply(scores))
    floors = np.linspace(gaps.min() - 10, gaps.max(), 200)
    kept_back = (1 + np.tanh(_FLOOR_SLOPE * (floors[:, None] - gaps) / 2)).mean(axis=1) / 2
    return chosen._replace(floor=round(float(np.interp(_STRANGERS, kept_back, floors)), 6))
