"""A metric in which the class means draw the boundaries of a logistic regression.

Means are typical of their classes, while a regression attends to the documents between them. Its
directions are fitted, but they are kept as a linear function of the means. So they follow every
commit, and a new class gets a blend of those of the classes that it is like.
"""

import numpy as np

from searchnb.methods.meaning.calibration import softmax
from searchnb.runtime.arrays import Array

_FEWEST, _MOST_PAIRS = 300, 2_000_000  # documents; and pairs of a document and a class
_RIDGE, _STEPS, _MOMENTUM = 0.02, 25, 0.7
_BLEND = 0.002  # of a mean's squared length: how far means may move before their directions do


def _regression(vectors: Array, classes: Array, width: int) -> Array:
    """(dimensions, classes), by steps that a bound on the curvature scales."""
    size, each = vectors.shape[1], np.arange(len(classes))
    curvature = vectors.T @ vectors * min(0.5, 4 / width) + 2 * _RIDGE * np.eye(size)
    scale = np.linalg.inv(curvature).astype(np.float32)
    priors = np.log(np.bincount(classes, minlength=width) + 1, dtype=np.float32)
    weights = last = np.zeros((size, width), np.float32)
    for _ in range(_STEPS):
        ahead = weights + _MOMENTUM * (weights - last)
        errors = softmax(vectors @ ahead + priors)
        errors[each, classes] -= 1
        weights, last = ahead - scale @ (vectors.T @ errors + _RIDGE * ahead), weights
    return weights


def fit_boundaries(vectors: Array, classes: Array, means: Array) -> Array:
    """The matrix that turns a mean into a direction. Vectors and means are from the centre.

    It is zero if the documents are too few, or the classes more than means can tell apart.
    """
    width, size = means.shape
    if len(vectors) < _FEWEST or not 1 < width < size / 2:
        return np.zeros((size, size), np.float32)
    most = _MOST_PAIRS // width
    products = (means @ means.T).astype(float)
    ridge = _BLEND * np.trace(products) / width + 1e-9
    blends = np.linalg.solve(products + ridge * np.eye(width), means).astype(np.float32)
    matrix: Array = blends.T @ _regression(vectors[:most], classes[:most], width).T
    return matrix
