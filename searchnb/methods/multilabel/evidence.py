"""The kernels of the multi-label method: the evidence in each cell, and sums of it.

For feature f and a label of prior p, with n = N(f|c) and N(f) counting each document once:

    q = max(0, (n + 2p) / (N(f) + 2) - p) / (1 - p)    how far f lifts the label towards certainty
    q'                                                 the same by mass, so short texts weigh more
    r = sqrt(n / N(c))                                 how typical f is of the label

A cell is a weighted sum of the terms in `_terms`, and a row has one weight of its own, for the
labels that f speaks against. Weights go by the kind of feature and are piecewise linear in
log N(f). One telling feature can settle a label however long the text is, so q' and q r are also
kept as peaks, of which `counts/peaks.py` finds the largest.
"""

import math

import numpy as np

from searchnb.counts.peaks import PEAKS
from searchnb.counts.sheet import DAMPED, text_scale, text_weight
from searchnb.methods.weighted.evidence import KNOTS, between_knots
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, light_helper
from searchnb.text.features import KIND_SHIFT, KINDS

TERMS = 10  # of a cell; the row's own weight follows them
SHAPE = (KINDS, len(KNOTS), TERMS + 1)
_FLOORS = (0.2, 0.06)  # lower peaks change little, and most are lower

_Terms = tuple[float, float, float, float, float, float, float, float, float, float]


@light_helper
def _place(key: int, documents: float) -> tuple[int, int, float]:
    """A feature's kind, the knot below log N(f), and how far that is towards the next."""
    knot, onward = between_knots(documents)
    return min((key >> KIND_SHIFT) & 7, KINDS - 1), knot, onward


@light_helper
def _terms(
    count: float, share: float, documents: float, largest: float, size: float, total: float
) -> _Terms:
    """`share` is the label's part in the feature's mass. The factors bring all to a like size."""
    prior = (size + 0.5) / (total + 1)
    lift = 1 / ((documents + 2) * (1 - prior))
    q = max(count - prior * documents, 0.0) * lift
    by_mass = max(share - prior, 0.0) * documents * lift
    r = math.sqrt(count / size)
    return (
        3 * by_mass,
        6 * q * r,
        3 * q,
        3 * q * q,
        3 * by_mass * by_mass,
        6 * q * q * r,
        2 * r,
        count / largest,
        0.3 * math.log(1 + count / (2 * prior)),
        -math.log(1 - count / (documents + 2 - 2 * prior)),
    )


@light_helper
def _largest(values: Array, first: int, end: int) -> float:
    largest = 0
    for i in range(first, end):
        largest = max(largest, values[i, 0])
    return float(largest)


@Kernel
def weigh_cells(
    keys: Array,
    views: Array,
    starts: Array,
    classes: Array,
    values: Array,
    once: Array,
    sizes: Array,
    totals: Array,
    weights: Array,
) -> tuple[Array, Array, Array, Array]:
    """The fields of `Rows` after the keys. Each row's peaks follow its cells."""
    width = sizes.shape[1]
    row, new_starts = np.zeros(len(keys), np.float32), np.zeros(len(keys) + 1, np.int64)
    columns = np.empty((1 + PEAKS) * len(classes), np.int32)
    cell = np.empty(len(columns), np.float32)
    mixed, peaks = np.empty(TERMS + 1), np.empty((width, PEAKS))
    n = 0
    for r in range(len(keys)):
        view, documents, first = views[r], float(once[r, 0]), n
        if documents > 0:
            kind, knot, onward = _place(keys[r], documents)
            for t in range(TERMS + 1):
                mixed[t] = (1 - onward) * weights[kind, knot, t]
                mixed[t] += onward * weights[kind, knot + 1, t]
            row[r] = mixed[TERMS] if abs(mixed[TERMS]) > 1e-9 else 1e-9  # 0 would mean unknown
            largest = _largest(values, starts[r], starts[r + 1])
            for i in range(starts[r], starts[r + 1]):
                if values[i, 0] > 0:
                    c, share = classes[i], values[i, 1] / once[r, 1]
                    terms = _terms(
                        values[i, 0], share, documents, largest, sizes[view, c], totals[view]
                    )
                    total = 0.0
                    for t in range(TERMS):
                        total += mixed[t] * terms[t]
                    columns[n], cell[n] = c, total
                    peaks[c, 0], peaks[c, 1] = terms[0] / 3, terms[1] / 6
                    n += 1
            for i in range(first, n):
                for k in range(PEAKS):
                    if peaks[columns[i], k] >= _FLOORS[k]:
                        columns[n], cell[n] = (k + 1) * width + columns[i], peaks[columns[i], k]
                        n += 1
        new_starts[r + 1] = n
    return row, new_starts, columns[:n], cell[:n]


@Kernel
def sum_evidence(
    text_starts: Array,
    keys: Array,
    repeats: Array,
    starts: Array,
    classes: Array,
    values: Array,
    once: Array,
    sizes: Array,
    totals: Array,
    places: Array,
    out: Array,
) -> None:
    """Add to `out[text, place, kind, knot, term]` what that weight is multiplied by.

    `places[text, class]` is -1 for classes that are not wanted. Each text has its own view.
    """
    for text in range(len(text_starts) - 1):
        scale = text_scale(keys, repeats, text_starts[text], text_starts[text + 1], DAMPED)
        for r in range(text_starts[text], text_starts[text + 1]):
            documents = float(once[r, 0])
            if documents <= 0:
                continue
            kind, knot, onward = _place(keys[r], documents)
            x = scale * text_weight(repeats[r], DAMPED)
            below, above = x * (1 - onward), x * onward
            for place in range(out.shape[1]):
                out[text, place, kind, knot, TERMS] += below
                out[text, place, kind, knot + 1, TERMS] += above
            largest = _largest(values, starts[r], starts[r + 1])
            for i in range(starts[r], starts[r + 1]):
                c, share = classes[i], values[i, 1] / once[r, 1]
                place = places[text, c]
                if place >= 0 and values[i, 0] > 0:
                    terms = _terms(
                        values[i, 0], share, documents, largest, sizes[text, c], totals[text]
                    )
                    for t in range(TERMS):
                        out[text, place, kind, knot, t] += below * terms[t]
                        out[text, place, kind, knot + 1, t] += above * terms[t]
