"""Fits a collection's embeddings: the space of each, and the weights of their evidence."""

import itertools

import numpy as np

from searchnb.collection.corpus import Corpus, HiddenFromFit, Roster
from searchnb.collection.near_copies import near_copies
from searchnb.collection.tables import SPACES
from searchnb.collection.views import LeftOut, leave_out
from searchnb.methods.base import Method, Parameters
from searchnb.methods.meaning.calibration import Calibration, calibrate
from searchnb.methods.meaning.evidence import KINDS, Absent, Classes, ClassEvidence
from searchnb.methods.meaning.means import Space
from searchnb.methods.meaning.weights import (
    Prior,
    one_label_weights,
    priors_for,
    several_labels_weights,
)
from searchnb.methods.multilabel.head import sigmoid
from searchnb.methods.multilabel.thresholds import fit_thresholds
from searchnb.methods.no_class import handicaps
from searchnb.runtime.arrays import Array, ranges
from searchnb.scoring.leaving_out import count_evidence
from searchnb.scoring.meaning import (
    Stack,
    absent_with,
    classes_of,
    pack_spaces,
    takes_constant,
    terms,
)
from searchnb.vectors.scaling import unit

_SPACE_TEXTS, _SPACE_CHARACTERS = 12_000, 4_000_000
_WEIGHT_TEXTS, _WEIGHT_PAIRS = 4_000, 600_000  # the pairs are of a text and a class


def _word_scores(
    whole: Corpus, method: Method, parameters: Parameters, rows: Roster, texts: list[str]
) -> Array:
    scores = np.empty((len(texts), len(whole.labels)))

    def fill(part: Array, views: LeftOut) -> None:
        scores[part] = count_evidence(views, method, parameters)[:, :-1]

    leave_out(whole, texts, rows.text_hashes, method.statistic, method.kinds, fill)
    return scores


def _truth(roster: Roster, text_hashes: Array, width: int) -> Array:
    """(texts, classes): whether the class holds the text."""
    first, end = (roster.text_hashes.searchsorted(text_hashes, side) for side in ("left", "right"))
    truth = np.zeros((len(text_hashes), width), bool)
    truth[np.repeat(np.arange(len(truth)), end - first), roster.classes[ranges(first, end)]] = True
    return truth


def _folds(groups: Array, classes: Array) -> Array:
    """Classes are spread evenly, and groups stay together."""
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    folds = np.empty(len(firsts), np.int64)
    folds[np.argsort(classes[firsts], kind="stable")] = np.arange(len(firsts))
    by_row: Array = folds[places] % (5 if len(firsts) < 500 else 3 if len(firsts) < 4000 else 2)
    return by_row


def _left_out_scores(
    whole: Classes, vectors: Array, classes: Array, groups: Array, count: int, absent: Absent
) -> Array:
    """The evidence about the first `count` documents, each in a space fitted without it."""
    encoder = bool(whole.neighbours)
    kinds = len(KINDS) if encoder else len(KINDS) - 2
    scores, folds = np.zeros((count, kinds, len(whole.counts))), _folds(groups, classes)
    for fold in set(folds[:count].tolist()):
        rest, own = folds != fold, np.flatnonzero(folds[:count] == fold)
        evidence = ClassEvidence(whole, Space.fit(vectors[rest], classes[rest], encoder))
        gone = np.isin(absent.groups, groups[own])
        left = Absent(*(column[gone] for column in absent))
        scores[own] = evidence.left_out(vectors[own], groups[own], left)
    scores[~vectors[:count].any(axis=1)] = 0
    return scores


def _one_label(
    evidence: Array, barred: Array, classes: Array, priors: list[Prior], with_encoder: bool
) -> tuple[Array, Calibration]:
    """A document that was all of its class says nothing about the weights."""
    fair = barred[np.arange(len(classes)), classes] > -np.inf
    evidence, barred, classes = evidence[fair], barred[fair], classes[fair]
    weights = one_label_weights(evidence, barred, classes, priors)
    scores = np.where(barred > -np.inf, evidence @ weights, -np.inf)
    return weights, calibrate(scores, classes, with_floor=with_encoder)


def _several_labels(
    evidence: Array, possible: Array, truth: Array, priors: list[Prior], labels: list[str]
) -> tuple[Array, Parameters]:
    """The weights, and the thresholds that go with the probabilities that they give."""
    weights = several_labels_weights(evidence[possible], truth[possible], priors)
    probabilities = sigmoid(evidence @ weights) * possible
    return weights, fit_thresholds(probabilities, truth & possible, labels)


def fit_meaning(corpus: Corpus, method: Method, parameters: Parameters) -> Parameters:
    """`parameters` are the method's own, fitted already."""
    whole = corpus.whole if type(corpus) is HiddenFromFit else corpus
    width, found = len(corpus.labels), near_copies(whole)
    multi_label = method.multi_label
    rows, texts = found.sample(corpus, _SPACE_TEXTS, _SPACE_CHARACTERS)
    groups = found.of(rows.text_hashes)
    vectors = [unit(embedder.documents(texts)) for embedder in corpus.embedders]
    count = min(len(texts), _WEIGHT_TEXTS, max(_WEIGHT_PAIRS // max(width, 1), 200))
    first = rows.take(slice(count))
    known = dict(zip(first.text_hashes.tolist(), texts, strict=False))
    truth = _truth(whole.roster, first.text_hashes, width)
    scores = [
        _left_out_scores(classes_of(whole, embedder), own, rows.classes, groups, count, absent)
        for embedder, own, absent in zip(
            corpus.embedders, vectors, absent_with(whole, groups[:count], known), strict=True
        )
    ]
    by_kind = [own.swapaxes(0, 1) for own in scores]
    priors = priors_for(by_kind, [own.shape[1] for own in vectors], truth, multi_label)
    words = _word_scores(whole, method, parameters, first, texts[:count])
    possible = np.isfinite(words)
    weighed = (term for kinds in scores for term in terms(kinds, multi_label).swapaxes(0, 1))
    constant = np.broadcast_to(takes_constant(corpus.labels, multi_label), words.shape)
    evidence = np.stack([np.where(possible, words, 0), constant, *weighed], axis=2)
    encoders = [len(kinds) == len(KINDS) for kinds in by_kind]
    spaces = list(map(Space.fit, vectors, itertools.repeat(rows.classes), encoders))
    fitted: Parameters = {"data": {**parameters.get("data", {}), SPACES: pack_spaces(spaces)}}
    calibration = None
    if multi_label and count:
        once = np.unique(groups[:count], return_index=True)[1]  # a text has a row for each label
        weights, fitted["answers"] = _several_labels(
            evidence[once], possible[once], truth[once], priors, corpus.labels
        )
    elif multi_label:
        weights = np.array([prior.start for prior in priors])
    else:
        barred = np.where(possible, -handicaps(corpus), -np.inf)
        weights, calibration = _one_label(evidence, barred, first.classes, priors, any(encoders))
    stack = Stack(weights.round(6).tolist(), calibration)
    return {**fitted, "meaning": stack._asdict()}
