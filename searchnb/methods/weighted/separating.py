"""Learns adjustments: a linear support vector machine for each class, against its closest texts.

A machine starts from what the counts say of each left-out text, and mends only that. So a feature
without an adjustment loses nothing, and documents that come after the fit count nearly in full.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from searchnb.counts.sheet import DAMPED, text_scale, text_weight
from searchnb.methods.weighted.adjustments import FOLDS, Adjustments
from searchnb.methods.weighted.newton import Choices, Model, minimise
from searchnb.runtime.arrays import Array, group_starts, offsets
from searchnb.runtime.jit import Kernel, light_helper
from searchnb.runtime.threads import in_threads
from searchnb.text.analyzer import Features

_LEAST_TEXTS = 3  # that hold a feature
_MOST_CELLS = 60_000
_SOFTNESS, _PASSES = 0.5, 4
# A text's sum starts at its log-odds / _SURE - _DOUBT. The more that leaves to mend, the more is
# gained, but the less a document counts that comes after the fit.
_SURE, _DOUBT = 12, 0.25


class Part(NamedTuple):
    """Some of the texts that a fit learns from."""

    places: Array  # among all of them
    features: Features
    folds: Array


class _Texts(NamedTuple):
    """A sparse matrix with a row for each text and a column for each common feature."""

    starts: Array
    columns: Array
    amounts: Array
    folds: Array


@Kernel
def _amounts(starts: Array, keys: Array, repeats: Array) -> Array:
    """What the score sheet multiplies each feature's cells by."""
    amounts = np.empty(len(keys), np.float32)
    for text in range(len(starts) - 1):
        scale = text_scale(keys, repeats, starts[text], starts[text + 1], DAMPED)
        for i in range(starts[text], starts[text + 1]):
            amounts[i] = scale * text_weight(repeats[i], DAMPED)
    return amounts


def _matrix(parts: Sequence[Part]) -> tuple[_Texts, Array]:
    """Also each column's key."""
    _, features, folds = zip(*parts, strict=True)
    amounts = np.concatenate([_amounts.sized(len(own.keys))(*own) for own in features])
    lengths = np.concatenate([np.diff(own.starts) for own in features])
    every_key = np.concatenate([own.keys for own in features])
    keys, places, holders = np.unique(every_key, return_inverse=True, return_counts=True)
    common = holders >= _LEAST_TEXTS
    kept = np.flatnonzero(common[places])
    columns = (common.cumsum() - 1).astype(np.uint32)[places[kept]]
    starts = kept.searchsorted(offsets(lengths))
    return _Texts(starts, columns, amounts[kept], np.concatenate(folds)), keys[common]


@light_helper
def _sums(
    table: Array, columns: Array, amounts: Array, first: int, end: int, squared: bool
) -> tuple[float, float, float, float]:
    """A text's amounts times each of the FOLDS columns of a table."""
    a = b = c = d = 0.0
    for i in range(np.uint64(first), np.uint64(end)):
        x, at = amounts[i] * (amounts[i] if squared else 1.0), columns[i]
        a, b = a + x * table[at, 0], b + x * table[at, 1]
        c, d = c + x * table[at, 2], d + x * table[at, 3]
    return a, b, c, d


@Kernel
def _separate(
    texts: tuple[Array, ...], chosen: Array, own: Array, leads: Array, size: int, passes: int
) -> tuple[Array, Array]:
    """One class's weights as (size, FOLDS), and each chosen text's sum by those that never saw it.

    With its lead, the sum should reach 1 for the class's `own` texts, and -1 for the others. The
    squared shortfalls are minimised by dual coordinate descent (Hsieh et al., 2008). Only the
    features of the class's own texts get a weight, as only they have a cell.
    """
    starts, columns, amounts, folds = texts
    weights, free = np.zeros((size, FOLDS), np.float32), np.zeros((size, FOLDS), np.float32)
    for n in range(len(chosen)):
        text = chosen[n]
        for i in range(starts[text], starts[text + 1] if own[n] else 0):
            for fold in range(FOLDS):
                if fold != folds[text]:
                    free[columns[i], fold] = 1
    pulls, steps, unseen = np.zeros((len(chosen), FOLDS)), np.zeros(FOLDS), np.empty(len(chosen))
    for turn in range(passes + 1):
        for n in range(len(chosen)):
            text, sign, moves = chosen[n], 1 if own[n] else -1, False
            first, end = starts[text], starts[text + 1]
            sums = _sums(weights, columns, amounts, first, end, False)
            unseen[n] = sums[folds[text]]
            for fold in range(FOLDS if turn < passes else 0):
                shortfall = 1 - sign * (sums[fold] + leads[n]) - _SOFTNESS * pulls[n, fold]
                steps[fold] = shortfall if fold != folds[text] else 0
                moves = moves or steps[fold] > 0 or pulls[n, fold] > 0
            if not moves:
                continue
            squares = _sums(free, columns, amounts, first, end, True)
            for fold in range(FOLDS):
                steps[fold] = max(steps[fold] / (squares[fold] + _SOFTNESS), -pulls[n, fold])
                pulls[n, fold] += steps[fold]
            for i in range(np.uint64(first), np.uint64(end)):
                x, at = sign * amounts[i], columns[i]
                for fold in range(FOLDS):
                    weights[at, fold] += steps[fold] * x * free[at, fold]
    return weights, unseen


def learn_adjustments(
    parts: Sequence[Part], candidates: Array, leads: Array
) -> tuple[Adjustments, Array]:
    """The adjustments, and what they add to each candidate's score when its text is left out.

    `candidates` has some classes for each text, its own first, and `leads` where their sums start.
    """
    texts, keys = _matrix(parts)
    rows = np.argsort(np.concatenate([part.places for part in parts]))
    reach = np.sqrt(np.bincount(texts.columns, texts.amounts**2, len(keys)))
    added = np.empty(candidates.shape)

    def learn(pairs: Array) -> tuple[Array, Array, Array]:
        text, place = at = np.divmod(pairs, candidates.shape[1])
        run = _separate.sized(20 * len(pairs) * len(texts.columns) // len(rows))
        weights, added[at] = run(texts[:], rows[text], place == 0, leads[at], len(keys), _PASSES)
        sway = abs(weights.sum(axis=1)) * reach
        used = np.flatnonzero(sway)
        return keys[used] | candidates[at][0], weights[used], sway[used]

    order = np.argsort(candidates, axis=None, kind="stable")
    by_class = np.split(order, group_starts(candidates.flat[order])[1:-1])
    cells, values, sway = map(np.concatenate, zip(*in_threads(learn, by_class), strict=True))
    kept = np.argsort(-sway, kind="stable")[:_MOST_CELLS]
    kept = kept[np.argsort(cells[kept])]
    return Adjustments(cells[kept], values[kept]), added


def _log_odds(choices: Choices, scores: Array) -> Array:
    """Of each candidate against all other classes."""
    scores = scores * choices.sharpness[:, None] - choices.handicaps
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    others = np.maximum((odds @ choices.counts)[:, None] - odds, 1e-9)
    result: Array = np.log((odds + 1e-9) / others)
    return result


def with_adjustments(
    parts: Sequence[Part], choices: Choices, model: Model, scores: Array
) -> tuple[Model, Array, Adjustments | None]:
    """A model and its left-out scores, blended with adjustments if left-out texts gain by those."""
    leads = _log_odds(choices, scores) / _SURE - _DOUBT
    adjustments, added = learn_adjustments(parts, choices.classes, leads)
    both, zeros = np.stack([scores, added], axis=2).astype(np.float32), 0 * model.biases
    start = Model(np.array([1.0, 0.0]), zeros, zeros)
    blend, blended = minimise(choices._replace(evidence=both - both[:, :1]), start, 1.0)
    if blend.weights.min() <= 0:
        return model, scores, None
    weights, biases, slopes = model.times(blend.weights[0])
    model = Model(weights, biases + blend.biases, slopes + blend.slopes)
    return model, blended, adjustments._replace(values=adjustments.values * blend.weights[1])
