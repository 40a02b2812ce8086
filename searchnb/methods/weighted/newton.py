"""Minimises the log loss of a softmax over candidates, with a ridge. The problem is convex."""

from typing import NamedTuple

import numpy as np

from searchnb.runtime.arrays import Array

_BIAS_RIDGE = 5.0
_SETTLED = 1e-3  # the share of the loss that a step must still gain
_CURVATURE_FLOOR = 0.1


class Choices(NamedTuple):
    """For each text, some candidate classes. The first is the true one."""

    evidence: Array  # (texts, candidates, weights)
    classes: Array  # (texts, candidates)
    counts: Array  # how many classes each candidate stands for


def minimise(choices: Choices, width: int, centre: Array, ridge: float) -> tuple[Array, Array]:
    """The weights, which `ridge` pulls towards `centre`, and a bias for each class."""
    evidence, classes, counts = choices
    offsets = np.log(counts)
    flat = evidence.reshape(-1, evidence.shape[2])
    draws = np.random.default_rng(0).random(classes.shape) * _CURVATURE_FLOOR

    def scored(weights: Array) -> Array:
        return (flat @ weights.astype(np.float32)).reshape(classes.shape)

    def assess(scores: Array, weights: Array, biases: Array) -> tuple[Array, float]:
        scores = scores + offsets + biases[classes]
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1)
        penalty = ridge * ((weights - centre) ** 2).sum() + _BIAS_RIDGE * biases @ biases
        return odds / totals[:, None], (np.log(totals) - scores[:, 0]).sum() + penalty / 2

    weights, biases = centre.copy(), np.zeros(width)
    scores = scored(weights)
    p, loss = assess(scores, weights, biases)
    for _ in range(30):
        # Evidence is relative to the true class, so that class's own row is zero.
        mean = (p.astype(np.float32)[:, None, :] @ evidence)[:, 0]
        gradient = mean.sum(axis=0, dtype=float) + ridge * (weights - centre)
        # Curvature only steers, so candidates that add little to it are sampled.
        doubt = p * (1 - p)
        text, place = np.nonzero(doubt > draws)
        share = p[text, place] * np.maximum(_CURVATURE_FLOOR / doubt[text, place], 1)
        spread = evidence[text, place]
        spread -= mean[text]
        spread *= np.sqrt(share, dtype=np.float32)[:, None]
        step = np.linalg.solve(spread.T @ spread + ridge * np.eye(len(weights)), gradient)
        change, length = scored(step), 1.0
        while length > 1e-3:
            p, new_loss = assess(scores - length * change, weights - length * step, biases)
            if new_loss <= loss:
                weights, scores = weights - length * step, scores - length * change
                break
            length /= 2
        for _ in range(3):
            p, _ = assess(scores, weights, biases)
            slope = np.bincount(classes.ravel(), p.ravel(), width) + _BIAS_RIDGE * biases
            slope -= np.bincount(classes[:, 0], minlength=width)
            curve = np.bincount(classes.ravel(), (p * (1 - p)).ravel(), width) + _BIAS_RIDGE
            biases -= (slope / curve / 2).clip(-1, 1)
        p, new_loss = assess(scores, weights, biases)
        settled, loss = loss - new_loss < _SETTLED * new_loss, new_loss
        if settled:
            break
    return weights, biases
