"""Minimises the log loss of the head's two stages, each held near its start by a ridge."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from searchnb.methods.multilabel.head import CLUES, HIDDEN, INPUTS, Network, sigmoid
from searchnb.runtime.arrays import Array

_BIAS_RIDGE = 1.0
_SETTLED = 2e-3  # the share of the loss that a step must still gain
_CURVATURE_FLOOR, _MANY_PAIRS = 0.1, 100_000

_MOST_STEPS, _PASSES, _BATCH_TEXTS, _BATCH_PAIRS, _RATE = 800, 20, 256, 16_000, 0.04
_RIDGES = (0.3, 0.3, 3.0, 1.0, 3.0)  # for each field of `Network`


class Pairs(NamedTuple):
    """Some pairs of a text and a label."""

    evidence: Array  # (pairs, weights)
    classes: Array
    truth: Array  # whether the text has the label
    counts: Array  # how many pairs each stands for


def fit_guess(pairs: Pairs, width: int, centre: Array, ridge: Array) -> tuple[Array, Array]:
    """A logistic regression by Newton's method: shared weights, and a bias for each label."""
    evidence, classes, truth, counts = pairs
    floor = _CURVATURE_FLOOR * min(len(truth) / _MANY_PAIRS, 1)
    draws = np.random.default_rng(0).random(len(truth)) * floor

    def loss(odds: Array, weights: Array, biases: Array) -> float:
        penalty = ridge @ (weights - centre) ** 2 + _BIAS_RIDGE * biases @ biases
        return float(counts @ (np.logaddexp(0, odds) - truth * odds) + penalty / 2)

    weights, biases = centre, np.zeros(width)
    odds = (evidence @ weights.astype(np.float32)).astype(float)
    current = loss(odds, weights, biases)
    for _ in range(30):
        p = sigmoid(odds)
        errors, doubt = counts * (p - truth), counts * p * (1 - p)
        gradient = errors.astype(np.float32) @ evidence + ridge * (weights - centre)
        slope = np.bincount(classes, errors, width) + _BIAS_RIDGE * biases
        # Curvature only steers, so pairs that add little to it are sampled.
        kept = np.flatnonzero(doubt > draws)
        kept = kept[np.argsort(classes[kept], kind="stable")]
        roots = np.sqrt(np.maximum(doubt[kept], floor), dtype=np.float32)
        spread = evidence[kept] * roots[:, None]
        curve = np.bincount(classes[kept], roots**2, width) + _BIAS_RIDGE
        bounds = classes[kept].searchsorted(np.arange(width + 1))
        mixed = np.array([roots[a:b] @ spread[a:b] for a, b in pairwise(bounds)])
        # The biases' block of the curvature is diagonal, so they are eliminated first.
        reduced = spread.T @ spread + np.diag(ridge) - (mixed.T / curve) @ mixed
        step = np.linalg.solve(reduced, gradient - (slope / curve) @ mixed)
        bias_step = (slope - mixed @ step) / curve
        change, gain = evidence @ step.astype(np.float32) + bias_step[classes], 0.0
        for length in 0.5 ** np.arange(10):
            trial = odds - length * change, weights - length * step, biases - length * bias_step
            if (gain := current - loss(*trial)) > 0:
                (odds, weights, biases), current = trial, current - gain
                break
        if gain <= 0 or (length == 1 and gain <= _SETTLED * current):
            break
    return weights, biases


def plain_network(width: int, common: int) -> Network:
    """One that gives the first guess back."""
    inner = np.random.default_rng(0).normal(0, 0.3, (HIDDEN, INPUTS))
    direct = 4.0 * (np.arange(INPUTS) == CLUES)
    fields = inner, np.zeros(HIDDEN), direct, np.zeros(width), np.zeros((common, width))
    return Network(*(field.astype(np.float32) for field in fields))


def fit_network(inputs: Array, common: Array, truth: Array, usable: Array) -> Network:
    """By Adam. `truth` and `usable`, the pairs that count, are (texts, labels)."""
    texts, width = truth.shape
    network, random = plain_network(width, common.shape[1]), np.random.default_rng(0)
    centres = [0, 0, network.direct.copy(), 0, 0]
    size = min(_BATCH_TEXTS, max(_BATCH_PAIRS // width, 8))
    steps = min(_MOST_STEPS, _PASSES * texts // size)
    means, squares = ([np.zeros_like(field) for field in network] for _ in range(2))
    for step in range(steps):
        batch = random.integers(texts, size=size)
        flat, guesses = inputs.take(batch, axis=1), common[batch]
        odds, hidden = network.run(flat, guesses)
        flat = flat.reshape(INPUTS, -1)
        errors = (sigmoid(odds) - truth[batch]) * usable[batch] * np.float32(texts / size)
        each = errors.ravel()
        gradients = (
            ((hidden > 0) * each) @ flat.T * network.outer[:, None],
            hidden @ each,
            flat @ each,
            errors.sum(axis=0),
            guesses.T @ errors,
        )
        rate = (
            _RATE * (1 - step / steps) * (1 - 0.99 ** (step + 1)) ** 0.5 / (1 - 0.9 ** (step + 1))
        )
        for i, field in enumerate(network):
            gradient = gradients[i] + _RIDGES[i] * (field - centres[i])
            means[i] += 0.1 * (gradient - means[i])
            squares[i] += 0.01 * (gradient * gradient - squares[i])
            field -= rate * means[i] / (np.sqrt(squares[i]) + 1e-8)
    return network
