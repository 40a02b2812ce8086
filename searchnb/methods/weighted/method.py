"""The default method: Naive Bayes evidence with a weight that is a function of the counts.

A feature first seen in the last append has a weight at once. The function's few parameters
minimise log loss over a sample of documents, each scored with its own counts taken out.
"""

from dataclasses import dataclass

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit
from searchnb.collection.near_copies import near_copies
from searchnb.collection.views import LeftOut, Views, leave_out
from searchnb.counts.cells import Cells
from searchnb.counts.sheet import DAMPED
from searchnb.counts.statistics import PRESENCE
from searchnb.errors import DamageError
from searchnb.methods.base import Method, Parameters, Rule
from searchnb.methods.weighted.calibration import TEMPERINGS, calibrate
from searchnb.methods.weighted.evidence import SHAPE, sum_evidence, weigh_cells
from searchnb.methods.weighted.newton import Choices, minimise
from searchnb.runtime.arrays import Array
from searchnb.text.features import KINDS

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS, _SAMPLE_PAIRS = 24_000, 10_000_000, 2_500_000
_SMALLEST_CLASS = 3  # leaving one out of a smaller class says nothing about that class
_RIVALS, _OTHERS = 9, 4  # with more classes, a text is fitted against its closest and a few more


def _flat(kinds: list[float], terms: list[float]) -> Array:
    """Weights that do not depend on N(f), on the first few terms."""
    weights = np.zeros(SHAPE)
    weights[:, :, : len(terms)] = np.multiply.outer(kinds, terms)[:, None]
    return weights.ravel()


# What a fit on few documents stays close to, and what holds when there are too few for any fit.
_START = _flat([1, 0.6, 1, 0.7, 0.7, 0.4], [0.5, 0, 0.5, 1])
_UNFITTED = _flat([1, 0.1, 1.8, 0.7, 0.7, 0.1], [0.2, 0, 0, 1.5])
_RIDGE, _SMALL_RIDGE = 0.5, 1.0
# The bias of a class that came after the fit. It is small, so it lacks most of its vocabulary yet.
_NEWCOMER = 1.6


@dataclass(frozen=True, kw_only=True)
class Weighted(Method):
    name = "weighted"
    fitted = True

    @property
    def kinds(self) -> int:
        return KINDS

    @property
    def weighing(self) -> int:
        return DAMPED

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        weights, context = np.array(parameters["weights"], float), _context(views)
        if weights.size != _START.size:
            raise DamageError("the fitted weights cannot be read")

        def weigh(cells: Cells) -> tuple[Array, Array]:
            run = weigh_cells.sized(10 * len(cells.classes) + 10 * len(cells.keys))
            return run(*cells, *context, weights.reshape(SHAPE))

        biases = [
            parameters["biases"].get(label, parameters["newcomer"]) for label in views.corpus.labels
        ]
        return Rule(np.array([biases]), 0.0, weigh, float(parameters["bend"]))

    def fit(self, corpus: Corpus) -> Parameters:
        weights, biases = _UNFITTED, np.zeros(len(corpus.labels))
        factor, tempering = 1.0, 0.0
        whole = corpus.whole if type(corpus) is HiddenFromFit else corpus
        distinct = near_copies(whole).distinct(whole.roster)
        sizes = np.bincount(distinct.classes, minlength=len(corpus.labels))
        if np.count_nonzero(sizes >= _SMALLEST_CLASS) > 1:
            choices = _choices(corpus, whole, sizes >= _SMALLEST_CLASS)
            trust = max(calibrate(choices, _START, biases, (0.0,))[0], 0.02)
            # The smaller the classes and the longer the texts, the more plainly a text's own class
            # is a document short, and the less the fit may stray to exploit that.
            length = corpus.totals[:, :KINDS, 0].sum() / corpus.sizes.sum()
            ridge = (
                _RIDGE
                + _SMALL_RIDGE * (length / trust) ** 2 / np.average(sizes, weights=sizes) ** 3
            )
            weights, biases = minimise(choices, len(sizes), trust * _START, ridge)
            factor, tempering = calibrate(choices, weights, biases, TEMPERINGS)
            weights, biases = factor * weights, factor * biases
        return {
            "newcomer": round(factor * _NEWCOMER, 6),
            "bend": round(tempering, 6),
            "weights": weights.round(6).tolist(),
            "biases": dict(zip(corpus.labels, biases.round(6).tolist(), strict=True)),
        }


def _context(views: Views) -> tuple[Array, Array, Array]:
    """For each view: what scales mass in each kind and class, class sizes, and their number.

    Scaled, every class has the same total mass, and a typical occurrence has a mass of 1.
    """
    counts, mass = np.moveaxis(views.totals[:, :, :KINDS], (3, 2), (0, 2))
    widths = np.maximum(np.count_nonzero(views.sizes, axis=1), 1.0)
    unit = (mass.sum(axis=(1, 2)) + 1) / (counts.sum(axis=(1, 2)) + 1)
    mass = mass / unit[:, None, None]
    mean = mass.sum(axis=2, keepdims=True) / widths[:, None, None]
    scales = (mean + 1) / (mass + 1) / unit[:, None, None]
    return np.ascontiguousarray(scales), views.sizes.astype(float), widths


def _choices(corpus: Corpus, whole: Corpus, eligible: Array) -> Choices:
    """The leave-one-out evidence of a sample."""
    limit = min(_SAMPLE_TEXTS, max(500, _SAMPLE_PAIRS // len(eligible)))
    rows, texts = near_copies(whole).sample(corpus, limit, _SAMPLE_CHARACTERS)
    texts = [text for text, keep in zip(texts, eligible[rows.classes], strict=True) if keep]
    rows = rows.take(eligible[rows.classes])
    count = min(int(eligible.sum()), 1 + _RIVALS + _OTHERS)
    evidence = np.empty((len(texts), count, _START.size), np.float32)
    classes = np.empty((len(texts), count), np.int64)
    scales = _context(Views(corpus))[0]

    def fill(part: Array, views: LeftOut) -> None:
        random = np.random.default_rng(part[0])
        classes[part] = _candidates(views, rows.classes[part], eligible, count, scales, random)
        places = np.full(views.copies.shape, -1)
        np.put_along_axis(places, classes[part], np.arange(count), axis=1)
        sums = np.empty((len(part), *evidence.shape[1:]), np.float32)
        run = sum_evidence.sized(25 * len(views.cells.classes) + sums.size // 2)
        run(*views.features, *views.cells[2:], *_context(views), places, sums)
        evidence[part] = sums

    leave_out(whole, texts, rows.text_hashes, PRESENCE, KINDS, fill)
    counts = np.ones(count)
    counts[1 + _RIVALS :] = max((eligible.sum() - 1 - _RIVALS) / _OTHERS, 1)
    return Choices(evidence, classes, counts)


def _candidates(
    views: LeftOut,
    truth: Array,
    eligible: Array,
    count: int,
    scales: Array,
    random: "np.random.Generator",
) -> Array:
    """For each text: its class, then its closest rivals, then others at random."""
    closeness = np.zeros(views.copies.shape)
    if count < eligible.sum():
        cells = views.cells
        rows = cells.rows()
        mass = cells.values[:, 1] * scales[0, 0][cells.classes]
        share = mass / (np.bincount(rows, mass, len(cells.keys)) + 0.5)[rows]
        places = cells.views[rows] * len(eligible) + cells.classes
        closeness += np.bincount(places, share, closeness.size).reshape(closeness.shape)
    closeness[:, ~eligible] = -1
    closeness[np.arange(len(truth)), truth] = np.inf
    ranked = np.argsort(-closeness, axis=1, kind="stable")[:, : eligible.sum()]
    ranked[:, 1 + _RIVALS :] = random.permuted(ranked[:, 1 + _RIVALS :], axis=1)
    return ranked[:, :count]
