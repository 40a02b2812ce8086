"""A score sheet: what each feature adds to each class, packed for the one scoring kernel.

Every method scores a text in the same form, where x(f) is the text's own weight on a feature:

    score(c) = prior(c) + scale * sum of x(f) * (cell(f, c) + row(f) * slope(c))

The scores times the text's `sharpness` are its evidence, and their softmax its probabilities.
"""

import copy
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from searchnb.counts.slots import GONE, empty_slots, insert, look_up
from searchnb.counts.statistics import MAX_REPEATS
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import LANES, Kernel, add_scaled, helper, light_helper, prefetch
from searchnb.text.analyzer import Features
from searchnb.text.features import KIND_SHIFT, TELLING, WORD, count_features, find_words

# Ways to weigh a text's features.
ONCE = 0  # x = 1
COUNTED = 1  # x = occurrences
PER_WORD = 2  # x = occurrences, scale = 1 / words in the text
DAMPED = 3  # x = sqrt(occurrences), scale = 1 / sqrt(1 + sum of x squared)

PRIOR, SLOPE, TEMPERING = range(3)  # the rows of `class_terms`

Packed = tuple[Array, Array, Array, int, int, int]  # a sheet, as the kernels take it
Scoring = Callable[[Array, int, bool], Array]  # takes the last three arguments of `_score`

_MOST_PATCHES = 1 << 16
_ROOTS = np.sqrt(np.arange(MAX_REPEATS + 1))
_DENSE = -1
_ROWS_AHEAD = 32
_STRETCH = 128  # rows that are added in single precision, before their sum joins the text's
_LINE, _MOST_FETCHED = 16, 64  # floats: in a cache line, and of a row that are fetched early


class Rows(NamedTuple):
    """Scored features. One whose `row` is 0 is treated as unknown."""

    keys: Array
    row: Array
    starts: Array
    classes: Array
    cell: Array


@light_helper
def text_weight(repeats: int, weighing: int) -> float:
    if weighing == DAMPED:
        return _ROOTS[np.uint64(min(repeats, MAX_REPEATS))]  # type: ignore[no-any-return]
    return 1.0 if weighing == ONCE else float(repeats)


@light_helper
def text_scale(keys: Array, repeats: Array, first: int, end: int, weighing: int) -> float:
    """Unknown features count too, so that a mostly unknown text gets a timid answer."""
    total = 0
    if weighing == DAMPED:
        for i in range(first, end):
            total += min(int(repeats[np.uint64(i)]), MAX_REPEATS)
        return 1 / math.sqrt(1 + total)
    if weighing == PER_WORD:
        for i in range(first, end):
            total += int(repeats[i]) if keys[i] >> KIND_SHIFT == WORD else 0
    return 1 / max(total, 1)


@light_helper
def sharpness(mean_gap: Any, tempering: float) -> Any:
    """Tempers a text whose scores lie far apart, since its features are not independent."""
    return 1 / np.sqrt(1 + tempering * mean_gap)


@Kernel
def _pack(
    row: Array, starts: Array, classes: Array, cell: Array, width: int, peaked: bool
) -> tuple[Array, Array]:
    """Each row as floats: its `row`, its length, then (class, cell) pairs or one cell a class.

    If it is `peaked` (see `peaks.py`), its (column, peak) pairs and their number come before that.
    """
    places = np.empty(len(row), np.int64)
    data = np.zeros(3 * len(row) + 4 * len(cell) + LANES, np.float32)
    n = 0
    for r in range(len(row)):
        places[r], end = -1, starts[r + 1]
        if not row[r]:
            continue
        if peaked:
            while end > starts[r] and classes[end - 1] >= width:
                end -= 1
                data[n], data[n + 1] = classes[end] - width, cell[end]
                n += 2
            data[n] = starts[r + 1] - end
            n += 1
        places[r], length = n, end - starts[r]
        dense = 4 * length >= width  # adding a whole row is then quicker than scattering
        data[n], data[n + 1] = row[r], _DENSE if dense else length
        n += 2
        for i in range(starts[r], end):
            if dense:
                data[n + classes[i]] = cell[i]
            else:
                data[n], data[n + 1] = classes[i], cell[i]
                n += 2
        n += width if dense else 0
    return places, data[: n + LANES]


@light_helper
def _temper(scores: Array, width: int, tempering: float) -> None:
    top, total, classes = -math.inf, 0.0, 0
    for c in range(width):
        if scores[c] > -math.inf:
            top, total, classes = max(top, scores[c]), total + scores[c], classes + 1
    sharp = sharpness(max(top - total / max(classes, 1), 0.0), tempering)
    for c in range(width):
        scores[c] *= sharp


@light_helper
def soften(scores: Array, width: int) -> int:
    """Turn the first `width` scores into probabilities in place, and return the winner or -1."""
    best, top, total = -1, -math.inf, 0.0
    for c in range(width):
        if scores[c] > top:
            best, top = c, scores[c]
    if best < 0:
        scores[:width] = 0
        return best
    for c in range(width):
        scores[c] = math.exp(scores[c] - top)
        total += scores[c]
    for c in range(width):
        scores[c] /= total
    return best


@light_helper
def _prefetch_row(data: Array, place: int, width: int) -> None:
    """As much as a dense row takes, up to where the processor goes on by itself."""
    for offset in range(0, min(width, _MOST_FETCHED) + _LINE, _LINE):
        prefetch(data, place + offset)


@helper
def add_up(
    starts: Array,
    keys: Array,
    repeats: Array,
    places: Array,
    data: Array,
    class_terms: Array,
    weighing: int,
) -> Array:
    """For each text, a score for each class and then 0, or -1 if nothing telling is known.

    `class_terms` is (views, 3, classes), in one view or in one for each text.
    """
    width = class_terms.shape[2]
    out, sums = np.zeros((len(starts) - 1, width + 1)), np.zeros(width + LANES, np.float32)
    for n in range(min(_ROWS_AHEAD, len(places))):
        _prefetch_row(data, places[n], width)
    for text in range(len(starts) - 1):
        scores, end = out[text], starts[text + 1]
        rows, telling = 0.0, 0
        for stretch in range(starts[text], end, _STRETCH):
            for n in range(stretch, min(stretch + _STRETCH, end)):
                i = np.uint64(n)  # unsigned indexes spare numba's wrap-around test
                if n + _ROWS_AHEAD < len(places):
                    _prefetch_row(data, places[np.uint64(n + _ROWS_AHEAD)], width)
                if places[i] < 0:
                    continue
                at, x = np.uint64(places[i]), np.float64(text_weight(repeats[i], weighing))
                length = int(data[at + np.uint64(1)])
                rows += x * data[at]
                telling |= keys[i] & TELLING
                if length == _DENSE:
                    add_scaled(sums, data, places[i] + 2, width, x)
                for j in range(length):
                    pair = at + np.uint64(2 * j + 2)
                    scores[np.uint32(data[pair])] += x * data[pair + np.uint64(1)]
            for c in range(width):
                scores[c] += sums[c]
            sums[:] = 0
        scale = text_scale(keys, repeats, starts[text], end, weighing)
        view = min(text, len(class_terms) - 1)
        for c in range(width):
            scores[c] = class_terms[view, PRIOR, c] + scale * (
                scores[c] + rows * class_terms[view, SLOPE, c]
            )
        if class_terms[view, TEMPERING, 0] > 0:
            _temper(scores, width, class_terms[view, TEMPERING, 0])
        scores[width] = 0 if telling else -1
    return out


_add_up_rows = Kernel(add_up)


@Kernel
def _score(
    sheet: Packed, stop_keys: Array, class_terms: Array, codes: Array, texts: int, answer: bool
) -> Array:
    """Evidence; or with `answer`, probabilities and then the winner's position or -1."""
    slots, patches, data, mask, kinds, weighing = sheet
    starts, keys, repeats = count_features(codes, find_words(codes, texts, stop_keys), kinds)
    places = look_up(slots, patches, keys, mask)
    rows = add_up(starts, keys, repeats, places, data, class_terms, weighing)
    width = class_terms.shape[2]
    for text in range(texts if answer else 0):
        best = soften(rows[text], width)
        rows[text, width] = best if rows[text, width] == 0 else -1
    return rows


def packed(rows: Rows, width: int, peaked: bool) -> tuple[Array, Array]:
    return _pack.sized(2 * len(rows.cell) + 2 * len(rows.row))(
        rows.row.astype(np.float32, copy=False),
        rows.starts,
        rows.classes,
        rows.cell.astype(np.float32, copy=False),
        width,
        peaked,
    )


def own_evidence(features: Features, rows: Rows, class_terms: Array, weighing: int) -> Array:
    """For texts whose features each come with a row of their own, as in leave-one-out."""
    places, data = packed(rows, class_terms.shape[2], False)
    return _add_up_rows.sized(2 * len(data))(*features, places, data, class_terms, weighing)


class Sheet:
    """Rows with at most `cells` cells under a hash table. Only a key's `mask` bits count."""

    def __init__(
        self,
        parts: Iterable[Rows],
        cells: int,
        width: int,
        kinds: int,
        weighing: int,
        mask: int,
        peaked: bool,
    ) -> None:
        self._width, self._peaked = width, peaked
        # Room for the worst case, and for patches: pages that stay unused cost nothing.
        data = np.zeros((12 if peaked else 7) * cells + LANES, np.float32)
        slots, used = empty_slots(cells), 0
        for rows in parts:
            places, packed_rows = packed(rows, width, peaked)
            known = places >= 0
            insert(slots, rows.keys[known], places[known] + used)
            data[used : used + len(packed_rows)] = packed_rows
            used += len(packed_rows) - LANES
        self.packed: Packed = slots, empty_slots(0), data, mask, kinds, weighing
        self._room = [(used, 0)]  # floats and patches in use, until another sheet takes them over

    def patched(self, features: Array, rows: Rows) -> Sheet | None:
        """A sheet in which these features have those rows, or no row. None if there is no room.

        The new rows go behind the old ones, which stay as they are for whoever still reads them.
        """
        slots, patches, data, *rest = self.packed
        try:
            used, count = self._room.pop()
        except IndexError:
            return None
        most = min(len(slots) // 8, _MOST_PATCHES)
        places, packed_rows = packed(rows, self._width, self._peaked)
        if count + len(features) > most or used + len(packed_rows) > len(data):
            return None
        data[used : used + len(packed_rows)] = packed_rows
        moved = np.full(len(features), GONE)
        moved[features.searchsorted(rows.keys)] = np.where(places < 0, GONE, places + used)
        patches = patches.copy() if len(patches) > 1 else empty_slots(most)
        count += insert(patches, features, moved)
        sheet = copy.copy(self)
        sheet.packed = slots, patches, data, rest[0], rest[1], rest[2]
        sheet._room = [(used + len(packed_rows) - LANES, count)]
        return sheet

    def scoring(self, stop_keys: Array, class_terms: Array, codes: Array) -> Scoring:
        """A function for these codes. If the process is `compiling`, it serves for any."""
        size = (15 + self._width) * len(codes)
        return _score.bound(size, (self.packed, stop_keys, class_terms), (codes, 1, True))
