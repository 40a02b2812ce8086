"""A head start for classes that the fit knows nothing of.

Such a class is small, so it lacks most of its vocabulary yet, common words included. A new fit
would make up for that. Until then a bias and a slope do, and both fade as the class grows.
"""

import math

import numpy as np

from searchnb.collection.corpus import Corpus
from searchnb.collection.views import Views
from searchnb.methods.base import Parameters
from searchnb.runtime.arrays import Array
from searchnb.text.features import KINDS

_BIAS, _SLOPE = 1.3, 0.3
_SMALL, _SMALLEST = (
    0.1,
    0.001,
)  # of a typical class's bulk: where the slope starts, and stops rising


def newcomer_parameters(corpus: Corpus, fitted: Array, factor: float, amounts: Array) -> Parameters:
    """`factor` is the fit's on all scores, and `amounts` are what its texts multiply slopes by."""
    typical = max(float(amounts.mean()) if len(amounts) else 0.0, 1.0)
    factor *= min(len(fitted) / 6, 1)  # among few classes, scores lie closer together
    return {
        "newcomer": round(factor * _BIAS, 6),
        "newcomer_slope": round(factor * _SLOPE / math.sqrt(typical), 6),
        "unfitted": {corpus.labels[c]: int(corpus.sizes[c]) for c in np.flatnonzero(~fitted)},
    }


def head_start(views: Views, parameters: Parameters) -> tuple[Array, Array]:
    """The bias and the slope, each as (views, classes).

    A class that the fit saw but found too small gets them for the share of it that came later, so
    that a long tail of rare classes gets none.
    """
    labels, sizes = views.corpus.labels, views.sizes
    bias, slope = np.zeros((2, *sizes.shape))
    if new := [c for c, label in enumerate(labels) if label not in parameters["biases"]]:
        own, unfitted = np.maximum(sizes[:, new], 1), parameters.get("unfitted", {})
        later = (1 - np.array([unfitted.get(labels[c], 0) for c in new]) / own).clip(0)
        bulk = views.totals[:, :, :KINDS, 0].sum(axis=2)  # a few long texts count as many short
        typical = (bulk * sizes).sum(axis=1) / np.maximum(sizes.sum(axis=1), 1)
        relative = (bulk[:, new] / np.maximum(typical, 1)[:, None]).clip(_SMALLEST, 1)
        bias[:, new] = later * parameters["newcomer"] * (1 - relative) ** 2
        smallness = np.log(_SMALL / relative).clip(0)
        slope[:, new] = later * parameters.get("newcomer_slope", 0.0) * smallness
    return bias, slope
