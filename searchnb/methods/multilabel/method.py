"""The default method in a multi-label collection.

Each label is judged against all other documents, from the same counts as ever, so a new document
counts at once. What is fitted is small, and is fitted on documents that are each left out.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit
from searchnb.collection.near_copies import near_copies
from searchnb.collection.views import LeftOut, Views, leave_out
from searchnb.counts.cells import Cells
from searchnb.counts.peaks import Summary, summarise_own
from searchnb.counts.sheet import DAMPED, Rows
from searchnb.counts.statistics import OVERLAP, PRESENCE
from searchnb.errors import DamageError
from searchnb.methods.base import Method, Parameters, class_terms
from searchnb.methods.multilabel.evidence import SHAPE, sum_evidence, weigh_cells
from searchnb.methods.multilabel.head import (
    CLUES,
    INPUTS,
    Head,
    decoded,
    encoded,
    first_guess,
    sigmoid,
)
from searchnb.methods.multilabel.thresholds import fit_thresholds
from searchnb.methods.multilabel.training import Pairs, fit_guess, fit_network, plain_network
from searchnb.runtime.arrays import Array
from searchnb.text.features import KINDS

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS, _SAMPLE_PAIRS = 24_000, 4_000_000, 1_200_000
_RIVALS, _OTHERS = 6, 3  # the first guess is fitted on a text's likeliest labels and a few more
_NETWORK_TEXTS = 300  # fewer are too few to correct the first guess
_COMMON_LABELS = 48

# What a fit on few documents stays close to, and what holds when there are too few for any fit.
_START = np.broadcast_to([0.1, 0.1, 0.1, 0.1, 0.1, 0, 0, 0, 0.2, 0, -0.1], SHAPE)
_START_CLUES = np.array([-5.0, 1.6, 0, 0, 0, 0, 0, 0, 0, 0.3, 0.5, 0.5, 0.5, 0, 0, 1, 0.3])
_RIDGE, _CLUE_RIDGE = 2.0, 2.0


class Sample(NamedTuple):
    """Different texts of a corpus, each with the labels of one document that has it."""

    whole: Corpus
    texts: list[str]
    text_hashes: Array
    truth: Array  # (texts, labels)

    @classmethod
    def of(cls, corpus: Corpus, most: int = _SAMPLE_TEXTS) -> Sample:
        whole = corpus.whole if type(corpus) is HiddenFromFit else corpus
        roster, width, groups = corpus.roster, len(corpus.labels), near_copies(whole)
        most = min(most, max(500, _SAMPLE_PAIRS // width))
        each = max(corpus.sizes.sum() / max(corpus.document_count, 1), 1)  # rows of a document
        rows, texts = groups.sample(corpus, int(most * each), int(_SAMPLE_CHARACTERS * each))
        firsts = np.sort(np.unique(groups.of(rows.text_hashes), return_index=True)[1])
        rows, order = rows.take(firsts), np.argsort(rows.keys[firsts])
        members = np.flatnonzero(np.isin(roster.keys, rows.keys))
        truth = np.zeros((len(firsts), width), bool)
        truth[
            order[rows.keys[order].searchsorted(roster.keys[members])], roster.classes[members]
        ] = True
        return cls(whole, [texts[i] for i in firsts.tolist()], rows.text_hashes, truth)

    def leave_out(self, use: Callable[[Array, LeftOut], None]) -> None:
        self.whole.table(OVERLAP)  # loaded once, here, and not by each thread
        leave_out(self.whole, self.texts, self.text_hashes, PRESENCE, KINDS, use)


@dataclass(frozen=True, kw_only=True)
class MultiLabel(Method):
    name = "weighted"
    fitted = True
    multi_label = True

    @property
    def kinds(self) -> int:
        return KINDS

    @property
    def weighing(self) -> int:
        return DAMPED

    def rule(self, views: Views, parameters: Parameters) -> LabelRule:
        try:
            head = Head(parameters, views.corpus.labels, _priors(views.corpus))
            weights = decoded(parameters["weights"], *SHAPE)
        except KeyError, TypeError, ValueError:
            raise DamageError("the fitted weights cannot be read") from None
        return LabelRule(views, weights, head.first_biases, head)

    def fit(self, corpus: Corpus) -> Parameters:
        sample, width = Sample.of(corpus), len(corpus.labels)
        weights, clue_weights, biases = _START, _START_CLUES, np.zeros(width)
        pairs = _pairs(sample)
        if pairs.truth.any() and not pairs.truth.all():
            centre = np.append(_START, _START_CLUES)
            ridge = np.repeat([_RIDGE, _CLUE_RIDGE], [_START.size, CLUES])
            found, biases = fit_guess(pairs, width, centre, ridge)
            weights, clue_weights = found[:-CLUES].reshape(SHAPE), found[-CLUES:]
        del pairs
        inputs, guesses, usable = _guesses(sample, weights, clue_weights, biases)
        common, network = np.zeros(0, np.int64), plain_network(width, 0)
        if len(sample.texts) >= _NETWORK_TEXTS:
            common = np.argsort(-corpus.sizes, kind="stable")[:_COMMON_LABELS]
            common_guesses = guesses.take(common, axis=1)
            network = fit_network(inputs, common_guesses, sample.truth, usable)
            guesses = sigmoid(network.run(inputs, common_guesses)[0])
        arrays = {"weights": weights, "clues": clue_weights, "first_biases": biases}
        return {
            "labels": corpus.labels,
            "rarest": float(_priors(corpus).min()) - 1,
            "common": [corpus.labels[c] for c in common.tolist()],
            **{name: encoded(array) for name, array in (arrays | network._asdict()).items()},
            "answers": fit_thresholds(guesses * usable, sample.truth & usable, corpus.labels),
        }


class LabelRule:
    """As `Rule`, but its rows have peaks, and `head` turns their summary into evidence."""

    def __init__(
        self, views: Views, weights: Array, biases: Array, head: Head | None = None
    ) -> None:
        self._views, self._biases, self.head = views, biases, head
        self._weights = np.ascontiguousarray(weights, float)

    def class_terms(self, views: Views) -> Array:
        return class_terms(views, self._biases, 1.0, 0.0)

    def rows(self, cells: Cells) -> Rows:
        run = weigh_cells.sized(12 * len(cells.classes) + 10 * len(cells.keys))
        return Rows(cells.keys, *run(*cells, *_context(self._views, cells), self._weights))

    def left_out(self, views: LeftOut) -> Array:
        """The evidence about each left-out text."""
        assert self.head
        return self.head.evidence(self.summary(views))

    def summary(self, views: LeftOut) -> Summary:
        return summarise_own(views.features, self.rows(views.cells), self.class_terms(views))


def _context(views: Views, cells: Cells) -> tuple[Array, Array, Array]:
    return views.counted_once(cells), views.sizes.astype(float), views.documents.astype(float)


def _priors(corpus: Corpus) -> Array:
    """Of the whole corpus even when a text is left out, or they would give its labels away."""
    priors: Array = np.log((corpus.sizes + 0.5) / (corpus.document_count - corpus.sizes + 0.5))
    return priors


def _first_guess(
    views: LeftOut, weights: Array, clue_weights: Array, biases: Array
) -> tuple[Array, Array, Array]:
    """The network's inputs, the guessed probabilities, and the pairs that a fit may learn from."""
    summary = LabelRule(views, weights, biases).summary(views)
    inputs, guesses = first_guess(summary, _priors(views.corpus), clue_weights.astype(np.float32))
    return inputs, guesses, (views.sizes > 0) & (summary.rows[:, -1:] == 0)


def _pairs(sample: Sample) -> Pairs:
    """The leave-one-out evidence on each text's own labels, its closest rivals and some others."""
    texts, width = sample.truth.shape
    count = min(width, _RIVALS + _OTHERS)
    evidence = np.empty((texts, count, _START.size + CLUES), np.float32)
    classes, counts = np.empty((texts, count), np.int64), np.empty((texts, count))

    def fill(part: Array, views: LeftOut) -> None:
        inputs, guesses, usable = _first_guess(views, _START, _START_CLUES, np.zeros(width))
        ranked = np.argsort(-(guesses + sample.truth[part]), axis=1, kind="stable")
        ranked[:, _RIVALS:] = np.random.default_rng(part[0]).permuted(ranked[:, _RIVALS:], axis=1)
        chosen = np.arange(len(part))[:, None], ranked[:, :count]
        places, sums = np.full(guesses.shape, -1), np.zeros((len(part), count, *SHAPE), np.float32)
        places[chosen] = np.arange(count)
        run = sum_evidence.sized(25 * len(views.cells.classes) + 20 * len(views.cells.keys))
        run(*views.features, *views.cells[2:], *_context(views, views.cells), places, sums)
        evidence[part, :, :-CLUES] = sums.reshape(len(part), count, -1)
        evidence[part, :, -CLUES:] = np.moveaxis(inputs[:CLUES], 0, 2)[chosen]
        classes[part], counts[part] = chosen[1], usable[chosen]

    sample.leave_out(fill)
    counts[:, _RIVALS:] *= max((width - _RIVALS) / _OTHERS, 1)
    truth = np.take_along_axis(sample.truth, classes, axis=1) & (counts > 0)
    flat = evidence.reshape(-1, evidence.shape[2])
    return Pairs(flat, classes.ravel(), truth.ravel(), counts.ravel())


def _guesses(
    sample: Sample, weights: Array, clue_weights: Array, biases: Array
) -> tuple[Array, Array, Array]:
    """`_first_guess` for the whole sample."""
    shape = sample.truth.shape
    inputs, guesses = np.empty((INPUTS, *shape), np.float32), np.empty(shape, np.float32)
    usable = np.empty(shape, bool)

    def fill(part: Array, views: LeftOut) -> None:
        found = _first_guess(views, weights, clue_weights, biases)
        inputs[:, part], guesses[part], usable[part] = found

    sample.leave_out(fill)
    return inputs, guesses, usable
