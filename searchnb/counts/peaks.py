"""A score sheet that also finds each class's strongest features, which a sum would drown.

Beside its cells a row may have peaks, of two sorts. In `Rows` they follow the cells, and a peak of
sort k for class c stands in column (k + 1) * classes + c.
"""

import math
from typing import NamedTuple

import numpy as np

from searchnb.counts.sheet import DAMPED, Packed, Rows, Sheet, add_up, packed, text_scale
from searchnb.counts.slots import look_up
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, helper
from searchnb.text.analyzer import Features
from searchnb.text.features import KIND_SHIFT, KINDS, count_features, find_words

PEAKS = 2
# The planes of `Summary.peaks`. The first KINDS hold each kind's highest peak of the first sort.
SECOND_HIGHEST, FIRST_SQUARES, SECOND_SQUARES = range(KINDS, KINDS + 3)


class Summary(NamedTuple):
    """What some texts' features add up to."""

    rows: Array  # as `add_up` gives them
    peaks: Array  # (planes, texts, classes)
    lengths: Array  # the log of each text's number of features


@helper
def _summarise(
    starts: Array, keys: Array, repeats: Array, places: Array, data: Array, class_terms: Array
) -> tuple[Array, Array, Array]:
    rows = add_up(starts, keys, repeats, places, data, class_terms, DAMPED)
    texts, width = len(rows), class_terms.shape[2]
    peaks, lengths = np.zeros((KINDS + 3, texts, width), np.float32), np.empty(texts, np.float32)
    # Flat and unsigned, so that the innermost loop has no branch and no wrap-around test.
    flat, plane, columns = peaks.reshape(-1), np.uint64(texts * width), np.uint64(width)
    for text in range(texts):
        row = np.uint64(text * width)
        for i in range(starts[text], starts[text + 1]):
            if places[i] < 0:
                continue
            kind, end = np.uint64(keys[i] >> KIND_SHIFT), places[i] - 1
            for j in range(int(data[np.uint64(end)])):
                at = np.uint64(end - 2 * j - 2)
                column, peak = np.uint64(np.uint32(data[at])), data[at + np.uint64(1)]
                sort = np.uint64(column >= columns)
                cell = row + column - sort * columns
                highest = cell + plane * (np.uint64(SECOND_HIGHEST) if sort else kind)
                flat[highest] = flat[highest] if flat[highest] > peak else peak
                flat[cell + plane * (np.uint64(FIRST_SQUARES) + sort)] += peak * peak
        scale = text_scale(keys, repeats, starts[text], starts[text + 1], DAMPED)
        lengths[text] = -2 * math.log(scale)
    return rows, peaks, lengths


_summarise_rows = Kernel(_summarise)


@Kernel
def _summarise_texts(
    codes: Array, texts: int, stop_keys: Array, sheet: Packed, class_terms: Array
) -> tuple[Array, Array, Array]:
    slots, patches, data, mask, _, _ = sheet
    starts, keys, repeats = count_features(codes, find_words(codes, texts, stop_keys), KINDS)
    places = look_up(slots, patches, keys, mask)
    return _summarise(starts, keys, repeats, places, data, class_terms)


def summarise(
    sheet: Sheet, codes: Array, texts: int, stop_keys: Array, class_terms: Array
) -> Summary:
    """The sheet must have been packed with peaks."""
    run = _summarise_texts.sized((20 + 2 * class_terms.shape[2]) * len(codes))
    return Summary(*run(codes, texts, stop_keys, sheet.packed, class_terms))


def summarise_own(features: Features, rows: Rows, class_terms: Array) -> Summary:
    """For texts whose features each come with a row of their own, as in leave-one-out."""
    places, data = packed(rows, class_terms.shape[2], True)
    return Summary(*_summarise_rows.sized(3 * len(data))(*features, places, data, class_terms))
