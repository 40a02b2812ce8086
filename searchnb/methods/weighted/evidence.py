"""The kernels of the `weighted` method: the evidence in each cell, and sums of it.

For feature f and class c, with n = N(f|c) and m = its mass scaled as if classes were equal:

    0  log(1 + m)              Kang et al.'s Laplace term
    1  s = log(1 + 2 C m)      a sharper one
    2  s * purity of f
    3  m / (0.5 + sum of m)    the class's share of f
    4  n / (0.5 + N(f))        the same without scaling, which knows the prior
    5  sqrt(n / N(c))          how typical f is of c
    6  m / largest m
    7  s / sqrt(classes with f)

Each has a weight for each kind of feature, piecewise linear in log N(f).
"""

import math

import numpy as np

from searchnb.collection.views import Views
from searchnb.counts.sheet import DAMPED, text_scale, text_weight
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, light_helper
from searchnb.text.features import KIND_SHIFT, KINDS

TERMS = 8
KNOTS = np.log(np.array([1.0, 3, 12, 100, 3000]))
SHAPE = (KINDS, len(KNOTS), TERMS)

_Row = tuple[float, float, float, float, float]
_Terms = tuple[float, float, float, float, float, float, float, float]


def class_context(views: Views) -> tuple[Array, Array, Array]:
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


@light_helper
def _summarise(
    first: int, end: int, classes: Array, values: Array, scales: Array, view: int, kind: int
) -> _Row:
    """N(f), then what multiplies the row's cells in terms 2, 3, 6 and 7."""
    documents = holders = total = squares = largest = 0.0
    for i in range(np.uint64(first), np.uint64(end)):
        mass = values[i, 1] * scales[view, kind, np.uint64(classes[i])]
        documents += values[i, 0]
        holders += 1.0 if values[i, 0] > 0 else 0.0
        total += mass
        squares += mass * mass
        largest = max(largest, mass)
    if largest <= 0 or not holders:
        return 0.0, 0.0, 0.0, 0.0, 0.0
    share = 1 / (total + 0.5)
    return documents, squares * share * share, share, 1 / largest, 1 / math.sqrt(holders)


@light_helper
def _terms(row: _Row, count: float, mass: float, size: float, width: float) -> _Terms:
    documents, purity, share, top, rarity = row
    sharp = math.log(1 + 2 * width * mass)
    return (
        math.log(1 + mass),
        sharp,
        sharp * purity,
        3 * mass * share,  # the factors bring all terms to a like size, as the ridge assumes
        3 * count / (documents + 0.5),
        3 * math.sqrt(count / size),
        2 * mass * top,
        sharp * rarity,
    )


@light_helper
def between_knots(documents: float) -> tuple[int, float]:
    """The knot below log N(f), and how far it is towards the next."""
    level = min(math.log(documents), KNOTS[-1])
    knot = 0
    while level > KNOTS[knot + 1]:
        knot += 1
    return knot, (level - KNOTS[knot]) / (KNOTS[knot + 1] - KNOTS[knot])


@Kernel
def weigh_cells(
    keys: Array,
    views: Array,
    starts: Array,
    classes: Array,
    values: Array,
    scales: Array,
    sizes: Array,
    widths: Array,
    weights: Array,
) -> tuple[Array, Array]:
    known = np.zeros(len(keys), np.float32)
    cell = np.zeros(len(classes), np.float32)
    mixed = np.empty(TERMS)
    for r in range(len(keys)):
        view, kind = views[r], min((keys[r] >> KIND_SHIFT) & 7, KINDS - 1)
        row = _summarise(starts[r], starts[r + 1], classes, values, scales, view, kind)
        if row[0] <= 0:
            continue
        known[r] = 1
        knot, onward = between_knots(row[0])
        for t in range(TERMS):
            mixed[t] = (1 - onward) * weights[kind, knot, t] + onward * weights[kind, knot + 1, t]
        for i in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
            if values[i, 0] > 0:
                c = np.uint64(classes[i])
                mass = values[i, 1] * scales[view, kind, c]
                terms = _terms(row, values[i, 0], mass, sizes[view, c], widths[view])
                total = 0.0
                for t in range(TERMS):
                    total += mixed[t] * terms[t]
                cell[i] = total
    return known, cell


@Kernel
def sum_evidence(
    text_starts: Array,
    keys: Array,
    repeats: Array,
    starts: Array,
    classes: Array,
    values: Array,
    scales: Array,
    sizes: Array,
    widths: Array,
    places: Array,
    out: Array,
    targets: Array,
) -> Array:
    """Set `out[targets[text], place, weight]` to the weight's multiplier, relative to place 0.

    `places[text, class]` is -1 for classes that are not wanted. Each text has its own view.
    Returns what each text multiplies a slope by.
    """
    sums = np.empty(out.shape[1] * out.shape[2], np.float32)
    amounts = np.zeros(len(targets))
    for text in range(len(text_starts) - 1):
        sums[:] = 0
        scale = text_scale(keys, repeats, text_starts[text], text_starts[text + 1], DAMPED)
        for r in range(text_starts[text], text_starts[text + 1]):
            kind = keys[r] >> KIND_SHIFT
            row = _summarise(starts[r], starts[r + 1], classes, values, scales, text, kind)
            if row[0] <= 0:
                continue
            knot, onward = between_knots(row[0])
            x = scale * text_weight(repeats[r], DAMPED)
            amounts[text] += x
            below, above = np.float32(x * (1 - onward)), np.float32(x * onward)
            for i in range(np.uint64(starts[r]), np.uint64(starts[r + 1])):
                c = np.uint64(classes[i])  # unsigned indexes spare numba's wrap-around test
                place = places[text, c]
                if place >= 0 and values[i, 0] > 0:
                    mass = values[i, 1] * scales[text, kind, c]
                    terms = _terms(row, values[i, 0], mass, sizes[text, c], widths[text])
                    at = np.uint64(((place * KINDS + kind) * len(KNOTS) + knot) * TERMS)
                    for t in range(TERMS):
                        sums[at + np.uint64(t)] += below * np.float32(terms[t])
                        sums[at + np.uint64(TERMS + t)] += above * np.float32(terms[t])
        own = out[targets[text]]
        for place in range(out.shape[1]):
            for w in range(out.shape[2]):
                own[place, w] = sums[np.uint64(place * out.shape[2] + w)] - sums[np.uint64(w)]
    return amounts


@Kernel
def sum_shares(views: Array, starts: Array, classes: Array, values: Array, scales: Array) -> Array:
    """(views, classes): term 3 summed over each view's rows, a quick guess at who is close."""
    sums = np.zeros((len(scales), scales.shape[2]))
    for r in range(len(views)):
        total = 0.5
        for i in range(starts[r], starts[r + 1]):
            total += values[i, 1] * scales[views[r], 0, classes[i]]
        for i in range(starts[r], starts[r + 1]):
            sums[views[r], classes[i]] += values[i, 1] * scales[views[r], 0, classes[i]] / total
    return sums
