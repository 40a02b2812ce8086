"""Minimises the log loss of a softmax over candidates, with a ridge. The problem is convex."""

import math
from typing import NamedTuple

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.threads import even_slices, in_threads

_BIAS_RIDGE, _SLOPE_RIDGE = 5.0, 2.0  # the second is on what a slope adds to a typical text
_SETTLED = 1e-3  # the share of the loss that a step must still gain
_CURVATURE_FLOOR = 0.1
_BLOCK = 2_000_000  # numbers
_SELF_TAUGHT = 3000  # in a larger sample, no text has a sway on its own scores worth undoing


class Model(NamedTuple):
    weights: Array
    biases: Array  # for each class
    slopes: Array  # for each class: what every known feature adds, whichever classes hold it

    def times(self, factor: float) -> Model:
        return Model(*(factor * part for part in self))


class Choices(NamedTuple):
    """For each text, some candidate classes. The first is the true one."""

    evidence: Array  # (texts, candidates, weights)
    amounts: Array  # (texts,): what multiplies the slopes
    classes: Array  # (texts, candidates)
    counts: Array  # how many classes each candidate stands for
    handicaps: Array | float = 0.0  # (texts, candidates): taken from the log-odds in the loss

    @property
    def sharpness(self) -> Array:
        """What each text's scores are multiplied by before the softmax.

        Scores grow with a text's length faster than its answer grows sure. Unless that is taken
        out, long texts and short ones pull the weights apart.
        """
        sharpness: Array = ((np.median(self.amounts) + 3) / (self.amounts + 3)) ** 0.8
        return sharpness

    @property
    def blocks(self) -> list[slice]:
        """Of texts. Each block's evidence fits the processor's cache, and is work for a thread."""
        return even_slices(len(self.classes), 1 + _BLOCK // math.prod(self.evidence.shape[1:]))

    def weighed(self, weights: Array) -> Array:
        sums, narrow = np.empty(self.classes.shape, np.float32), weights.astype(np.float32)

        def fill(block: slice) -> None:
            flat = self.evidence[block].reshape(-1, len(weights))
            sums[block] = (flat @ narrow).reshape(-1, len(self.counts))

        in_threads(fill, self.blocks)
        return sums

    def class_parts(self, model: Model) -> Array:
        slopes = self.amounts[:, None] * model.slopes[self.classes]
        parts: Array = model.biases[self.classes] + slopes
        return parts


class _Problem:
    def __init__(self, choices: Choices, centre: Array, ridge: float) -> None:
        self.choices, self.sharpness = choices, choices.sharpness[:, None]
        self.centre, self.ridge = centre, ridge
        self.slope_ridge = _SLOPE_RIDGE * (choices.amounts.mean() ** 2 + 1)
        self.draws = np.random.default_rng(0).random(choices.classes.shape) * _CURVATURE_FLOOR

    def assess(self, weighed: Array, model: Model) -> tuple[Array, float]:
        """The candidates' probabilities, and the loss."""
        scores = (weighed + self.choices.class_parts(model)) * self.sharpness
        scores += np.log(self.choices.counts) - self.choices.handicaps
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1)
        penalty = (
            self.ridge * ((model.weights - self.centre) ** 2).sum()
            + _BIAS_RIDGE * model.biases @ model.biases
            + self.slope_ridge * model.slopes @ model.slopes
        )
        return odds / totals[:, None], (np.log(totals) - scores[:, 0]).sum() + penalty / 2

    def weight_derivatives(self, p: Array) -> tuple[Array, Array]:
        """Each text's gradient, and the curvature of the whole loss."""
        gradients = np.empty((len(p), len(self.centre)), np.float32)

        def curvature(block: slice) -> Array:
            evidence, own, sharpness = self.choices.evidence[block], p[block], self.sharpness[block]
            # Evidence is relative to the true class, so that class's own row is zero.
            mean = (own.astype(np.float32)[:, None, :] @ evidence)[:, 0]
            gradients[block] = mean * sharpness.astype(np.float32)
            # Curvature only steers, so candidates that add little to it are sampled.
            doubt = own * (1 - own)
            text, place = np.nonzero(doubt > self.draws[block])
            share = own[text, place] * np.maximum(_CURVATURE_FLOOR / doubt[text, place], 1)
            spread = evidence[text, place]
            spread -= mean[text]
            spread *= (np.sqrt(share)[:, None] * sharpness[text]).astype(np.float32)
            products: Array = spread.T @ spread
            return products

        ridge = self.ridge * np.eye(len(self.centre))
        return gradients, sum(in_threads(curvature, self.choices.blocks), ridge)

    def class_derivatives(self, p: Array, width: int) -> tuple[Array, Array]:
        """Each candidate's gradient by its score, and each class's curvature: (classes, 2, 2)."""
        errors = p * self.sharpness
        errors[:, :1] -= self.sharpness
        plain, mixed, square = self.class_sums(p * (1 - p) * self.sharpness**2, width, 3)
        curvature = np.stack([plain + _BIAS_RIDGE, mixed, mixed, square + self.slope_ridge], axis=1)
        return errors, curvature.reshape(width, 2, 2)

    def class_sums(self, values: Array, width: int, powers: int) -> list[Array]:
        """Sums by class of the candidates' values, times the first powers of the amounts."""
        classes, amounts = self.choices.classes.ravel(), self.choices.amounts[:, None]
        return [np.bincount(classes, (values * amounts**n).ravel(), width) for n in range(powers)]

    def class_step(self, p: Array, model: Model) -> Model:
        """Half of Newton's step for each class alone, since its rivals move at the same time."""
        errors, curvature = self.class_derivatives(p, len(model.biases))
        by_bias, by_slope = self.class_sums(errors, len(model.biases), 2)
        gradient = np.stack(
            [by_bias + _BIAS_RIDGE * model.biases, by_slope + self.slope_ridge * model.slopes], 1
        )
        biases, slopes = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0].T / 2
        shrink = np.maximum(abs(biases) + abs(slopes) * self.choices.amounts.mean(), 1)
        return Model(model.weights, model.biases - biases / shrink, model.slopes - slopes / shrink)

    def sway(self, p: Array, width: int) -> Array:
        """By how much each text's scores would differ, had the fit not seen it. To first order."""
        gradients, curvature = self.weight_derivatives(p)
        steps = (gradients @ np.linalg.inv(curvature)).astype(np.float32)
        by_weights = (self.choices.evidence @ steps[:, :, None])[:, :, 0]
        errors, curvature = self.class_derivatives(p, width)
        inverse, amounts = np.linalg.inv(curvature)[self.choices.classes], self.choices.amounts
        reach = np.stack([np.ones(len(amounts)), amounts], axis=1)
        shifts: Array = by_weights + errors * np.einsum("ti,tcij,tj->tc", reach, inverse, reach)
        return shifts


def minimise(choices: Choices, start: Model, ridge: float) -> tuple[Model, Array]:
    """The model, whose weights `ridge` pulls towards those of `start`.

    Also the candidates' scores, each as a model fitted without that text would give them.
    """
    problem, model = _Problem(choices, start.weights, ridge), start
    weighed = choices.weighed(model.weights)
    p, loss = problem.assess(weighed, model)
    for _ in range(30):
        gradients, curvature = problem.weight_derivatives(p)
        gradient = gradients.sum(axis=0, dtype=float) + ridge * (model.weights - start.weights)
        step = np.linalg.solve(curvature, gradient)
        change, length = choices.weighed(step), 1.0
        while length > 1e-3:
            trial = model._replace(weights=model.weights - length * step)
            new_p, new_loss = problem.assess(weighed - length * change, trial)
            if new_loss <= loss:
                model, weighed, p = trial, weighed - length * change, new_p
                break
            length /= 2
        for _ in range(2):
            model = problem.class_step(p, model)
            p, new_loss = problem.assess(weighed, model)
        settled, loss = loss - new_loss < _SETTLED * new_loss, new_loss
        if settled:
            break
    scores = weighed + choices.class_parts(model)
    if len(scores) <= _SELF_TAUGHT:
        scores += problem.sway(p, len(model.biases))
    return model, scores
