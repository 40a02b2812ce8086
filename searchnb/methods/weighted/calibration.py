"""Scales fitted scores so that the top probability is how often the top answer is right."""

import numpy as np

from searchnb.counts.sheet import sharpness
from searchnb.methods.weighted.newton import Choices
from searchnb.runtime.arrays import Array

TEMPERINGS = (0.0, 0.1, 1.0, 10.0, 100.0)
# A tempering also lifts the probability of texts that fit no class, so each step up must gain this
# much log loss for each text.
_TOLL = 0.002


def calibrate(
    choices: Choices, weights: Array, biases: Array, temperings: tuple[float, ...]
) -> tuple[float, float]:
    """A factor on all scores, and the best tempering rescaled to go with it. No answer changes."""
    scores = choices.evidence @ weights.astype(np.float32) + biases[choices.classes]
    gaps = (scores.max(axis=1, keepdims=True) - scores).astype(np.float32)
    counts, right = choices.counts.astype(np.float32), gaps[:, 0] == 0
    mean_gaps = gaps @ counts / counts.sum()

    def loss(sharp: Array, level: float) -> float:
        """Log loss of "the top answer is right", a little of the whole log loss, and a ridge."""
        sharp = sharp * np.float32(np.exp(level))
        top = 1 / (np.exp(-sharp[:, None] * gaps) @ counts).astype(float)
        verdict = -np.log(np.where(right, top, 1 - top) + 1e-7).sum()
        return float(verdict + 0.1 * (sharp * gaps[:, 0] - np.log(top)).sum() + level**2 / 2)

    results = []
    for rank, tempering in enumerate(temperings):
        # Levels are counted from what leaves a typical text's scores as they are.
        typical = float(sharpness(np.median(mean_gaps) if len(gaps) else 0.0, tempering))
        sharp, level = sharpness(mean_gaps, tempering) / typical, 0.0
        best = loss(sharp, level)
        for step in 2 * 0.6 ** np.arange(10):
            best, level = min(
                (best, level), *((loss(sharp, x), x) for x in (level - step, level + step))
            )
        factor = float(np.exp(level)) / typical
        results.append((best + _TOLL * rank * len(gaps), factor, tempering / factor))
    return min(results)[1:]
