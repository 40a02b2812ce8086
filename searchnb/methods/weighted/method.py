"""The default method: Naive Bayes evidence with a weight that is a function of the counts.

A feature first seen in the last append has a weight at once. The function's few parameters
minimise log loss over a sample of documents, each scored with its own counts taken out.
"""

from dataclasses import dataclass

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit
from searchnb.collection.near_copies import near_copies
from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.counts.sheet import DAMPED
from searchnb.documents import NO_CLASS
from searchnb.errors import DamageError
from searchnb.methods.base import Method, Parameters, Rule
from searchnb.methods.no_class import FEWEST_STRAYS
from searchnb.methods.weighted.adjustments import FittedAdjustments
from searchnb.methods.weighted.calibration import (
    TEMPERINGS,
    calibrate,
    make_up_for_missing,
    usual_factor,
)
from searchnb.methods.weighted.evidence import SHAPE, class_context, weigh_cells
from searchnb.methods.weighted.newcomers import head_start, newcomer_parameters
from searchnb.methods.weighted.newton import Choices, Model, minimise
from searchnb.methods.weighted.sampling import draw
from searchnb.methods.weighted.separating import with_adjustments
from searchnb.runtime.arrays import Array
from searchnb.text.features import KINDS


def _flat(kinds: list[float], terms: list[float]) -> Array:
    """Weights that do not depend on N(f), on the first few terms."""
    weights = np.zeros(SHAPE)
    weights[:, :, : len(terms)] = np.multiply.outer(kinds, terms)[:, None]
    return weights.ravel()


# What a fit on few documents stays close to, and what holds when there are too few for any fit.
_START = _flat([1, 0.6, 1, 0.7, 0.7, 0.4], [0.5, 0, 0.5, 1])
_UNFITTED = _flat([1, 0.1, 1.8, 0.7, 0.7, 0.1], [0.2, 0, 0, 1.5])
_RIDGE, _CLEAR_SIGNAL = 0.5, 0.6
_SAMPLE, _GLANCE = 24_000, 200  # documents to fit on, and to look at if there can be no fit
# Adjustments gain little in classes of fewer documents. Texts of more features make them costly.
_FAIR_CLASS, _SHORT = 10, 300


@dataclass(frozen=True, kw_only=True)
class Weighted(Method):
    """score(c) = bias(c) + sum of sqrt(r) * (weights . terms + slope(c)) / sqrt(1 + sum of r).

    The sums run over a text's features, and r is a feature's repeats. `evidence.py` has the terms.

    Below, there is too little to fit, so biases and slopes are 0 and the weights are `_UNFITTED`.
    "猫" has six features, each with m = 13/12 in one class alone. The word, two word pairs, the
    character and two character pairs weigh 1 + 0.2 + 1.8 + 1.4 = 4.4 together, and each has
    0.2 * log(1 + m) + 1.5 * 3m / (0.5 + m) = 3.226. The score is 4.4 * 3.226 / sqrt(1 + 6).

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("cat", "猫"), ("dog", "狗")])
    >>> {label: round(score, 2) for label, score in clf.explain("猫").scores.items()}
    {'cat': 5.36, 'dog': 0.0}
    """

    name = "weighted"
    fitted = True

    @property
    def kinds(self) -> int:
        return KINDS

    @property
    def weighing(self) -> int:
        return DAMPED

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        weights, context = np.array(parameters["weights"], float), class_context(views)
        if weights.size != _START.size:
            raise DamageError("the fitted weights cannot be read")
        adjustments = FittedAdjustments(views, parameters) if "adjustments" in parameters else None

        def weigh(cells: Cells) -> tuple[Array, Array]:
            run = weigh_cells.sized(10 * len(cells.classes) + 10 * len(cells.keys))
            known, worth = run(*cells, *context, weights.reshape(SHAPE))
            if adjustments:
                adjustments.add(worth, cells)
            return known, worth

        labels, slopes = views.corpus.labels, parameters.get("slopes", {})
        bias, slope = head_start(views, parameters)
        bias += [parameters["biases"].get(label, 0.0) for label in labels]
        slope += [slopes.get(label, 0.0) for label in labels]
        return Rule(bias, slope, weigh, float(parameters["bend"]))

    def fit(self, corpus: Corpus) -> Parameters:
        whole = corpus.whole if type(corpus) is HiddenFromFit else corpus
        distinct = near_copies(whole).distinct(whole.roster)
        sizes = np.bincount(distinct.classes, minlength=len(corpus.labels))
        # Classes of two can tell how sure to be, but are too small to fit weights on. A class of
        # one tells only how far apart scores lie.
        smallest = next((n for n in (3, 2) if np.count_nonzero(sizes >= n) > 1), 1)
        eligible = sizes >= smallest
        class_size = float(sizes @ sizes) / max(int(sizes.sum()), 1)  # that a document is in
        features = corpus.totals[:, :KINDS, 0].sum() / max(corpus.sizes.sum(), 1)
        strays = sizes[0] if corpus.labels[0] == NO_CLASS else 0
        separate = strays >= FEWEST_STRAYS and class_size >= _FAIR_CLASS and features <= _SHORT
        limit = _SAMPLE if smallest > 1 else _GLANCE
        rows, choices, parts = draw(corpus, whole, eligible, limit, bool(separate))
        documents, adjustments = len(rows.classes), None
        model = Model(_UNFITTED, np.zeros(len(sizes)), np.zeros(len(sizes)))
        if documents and smallest == 3:
            model, scores = _learn(choices, len(sizes), features**2 / class_size**3)
            if parts:
                model, scores, adjustments = with_adjustments(parts, choices, model, scores)
        else:
            scores = choices.weighed(model.weights)
        factor, tempering = usual_factor(scores, choices.counts), 0.0
        if documents and smallest > 1:
            temperings = TEMPERINGS if smallest == 3 else (0.0,)
            factor, tempering = calibrate(_thinned(scores, 8000), choices.counts, temperings)
            surer = make_up_for_missing(features, class_size)
            factor, tempering = factor * surer, tempering / surer
        model = model.times(factor)
        fitted = [(c, label) for c, label in enumerate(corpus.labels) if eligible[c]]
        return {
            "weights": model.weights.round(6).tolist(),
            "biases": {label: round(float(model.biases[c]), 6) for c, label in fitted},
            "slopes": {label: round(float(model.slopes[c]), 6) for c, label in fitted},
            "bend": round(tempering, 6),
            **newcomer_parameters(corpus, eligible, factor, choices.amounts[:documents]),
            **(adjustments.parameters(eligible, factor) if adjustments else {}),
        }


def _thinned(scores: Array, most: int) -> Array:
    return scores[:: len(scores) // (most + 1) + 1]


def _signal(scores: Array, counts: Array) -> float:
    """By how many standard deviations the true class's score lies above the mean, on average."""
    shares = counts / counts.sum()
    centred = scores - (scores @ shares)[:, None]
    return float(centred[:, 0].mean() / (np.sqrt((centred**2 @ shares).mean()) + 1e-9))


def _learn(choices: Choices, width: int, caution: float) -> tuple[Model, Array]:
    """The model and its scores.

    A left-out text's own class is a document short, and free weights would learn to look for that.
    It shows more plainly the smaller the classes and the longer the texts, which `caution` tells,
    and the less else there is to find.
    """
    scores = _thinned(choices.weighed(_START) * choices.sharpness[:, None], 2000)
    trust = max(calibrate(scores, choices.counts, (0.0,))[0], 0.02)
    weakness = _CLEAR_SIGNAL / min(max(_signal(scores, choices.counts), 0.02), _CLEAR_SIGNAL)
    start = Model(trust * _START, np.zeros(width), np.zeros(width))
    return minimise(choices, start, (_RIDGE + caution / trust**2) * weakness**2)
