"""Scales fitted scores so that the top probability is how often the top answer is right."""

import math

import numpy as np

from searchnb.counts.sheet import sharpness
from searchnb.runtime.arrays import Array

TEMPERINGS = (0.0, 0.1, 1.0, 10.0, 100.0)
# A tempering also lifts the probability of texts that fit no class, so each step up must gain this
# much log loss for each text.
_TOLL = 0.002
_USUAL_GAP = 0.65  # times log C: the mean gap of calibrated scores, where classes are tiny
_DOUBT = 0.5  # of the logarithm of an expected factor


def _gaps(scores: Array, counts: Array) -> tuple[Array, Array]:
    """Each candidate's gap to the best, and each text's mean gap over all classes."""
    gaps = (scores.max(axis=1, keepdims=True) - scores).astype(np.float32)
    return gaps, gaps @ counts.astype(np.float32) / float(counts.sum())


def usual_factor(scores: Array, counts: Array) -> float:
    """What to expect of the factor before looking at which answers are right."""
    usual, spreads = _USUAL_GAP * math.log(max(counts.sum(), 2)), _gaps(scores, counts)[1]
    # Three imagined texts keep a few narrow gaps from making every answer sure.
    return usual * (np.count_nonzero(spreads) + 3) / (float(spreads.sum()) + 3 * usual)


def make_up_for_missing(features: float, class_size: float) -> float:
    """A factor for what a new text has over a left-out one: a class that is no document short.

    That counts for more the smaller the classes are, and the more features a text has.
    """
    return math.pow(max(features / 40, 1), 0.55 / (class_size + 1))


def calibrate(scores: Array, counts: Array, temperings: tuple[float, ...]) -> tuple[float, float]:
    """A factor on all scores, and the best tempering rescaled to go with it. No answer changes.

    `scores` has a row for each text, with its true class first, and each column stands for
    `counts` classes. With few texts, the factor stays close to the usual one.
    """
    expected = usual_factor(scores, counts)
    (gaps, mean_gaps), counts = _gaps(scores, counts), counts.astype(np.float32)
    # A tie is right only by luck.
    right = (gaps[:, 0] == 0) / ((gaps == 0) @ counts)
    below = np.ascontiguousarray(-gaps.T)  # numpy is quick along the long axis

    def loss(sharp: Array, level: float) -> float:
        """Log loss of "the top answer is right", a little of the whole log loss, and a ridge."""
        sharp = sharp * np.float32(np.exp(level))
        top = 1 / (counts @ np.exp(below * sharp)).astype(float)
        verdict = -(right @ np.log(top + 1e-7) + (1 - right) @ np.log(1 - top + 1e-7))
        whole = -(sharp * below[0] + np.log(top)).sum()
        return float(verdict + 0.1 * whole + (level / _DOUBT) ** 2 / 2)

    results, level = [], 0.0
    for rank, tempering in enumerate(temperings):
        # Levels are counted from what gives a typical text's scores the expected factor.
        unit = expected / float(sharpness(np.median(mean_gaps) if len(gaps) else 0.0, tempering))
        sharp = sharpness(mean_gaps, tempering) * unit
        best = loss(sharp, level)
        for step in 2 * 0.6 ** np.arange(2 if rank else 0, 10):
            best, level = min(
                (best, level), *((loss(sharp, x), x) for x in (level - step, level + step))
            )
        factor = float(np.exp(level)) * unit
        results.append((best + _TOLL * rank * len(gaps), factor, tempering / factor))
        if rank > 1 and results[-1] > results[-2] > min(results):
            break
    return min(results)[1:]
