"""From what a text's features add up to, to the log-odds of each label.

A first guess is linear in the label's sum and its peaks. A small network, which all labels share,
then corrects it in view of the other labels' guesses, and each of the commonest labels has a say
on every other, since labels tend to come together or to exclude each other.
"""

from base64 import b64decode, b64encode
from typing import NamedTuple

import numpy as np

from searchnb.counts.peaks import FIRST_SQUARES, SECOND_HIGHEST, SECOND_SQUARES, Summary
from searchnb.methods.base import Parameters
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel, light_helper
from searchnb.runtime.matrices import BLOCK, add_rows
from searchnb.text.features import KINDS

CLUES = KINDS + 11  # what the first guess reads beside the sum
INPUTS = CLUES + 3  # what the network reads
HIDDEN = 12
_SECOND, _FIRST = KINDS + 3, KINDS + 4  # the clues that hold each sort's highest peak
_NEWCOMER = 0.5
_FAR = 30  # log-odds beyond this are certainty


def sigmoid(odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-odds.clip(-_FAR, _FAR)))
    return probabilities


@light_helper
def _roots(out: Array, values: Array) -> None:
    for n in range(len(out)):
        out[n] = np.sqrt(values[n])


@light_helper
def _fill_peak_clues(clues: Array, peaks: Array) -> None:
    """Those that a text's other labels have no part in. All are of a like size."""
    first = clues[_FIRST]
    for n in range(len(first)):
        first[n] = 0
    for plane in range(SECOND_HIGHEST + 1):
        own, peak = clues[3 + plane], peaks[plane]
        for n in range(len(own)):
            own[n] = np.float32(3) * peak[n]
        for n in range(len(own) if plane < KINDS else 0):
            first[n] = first[n] if first[n] > own[n] else own[n]
    _roots(clues[KINDS + 5], clues[_SECOND])
    _roots(clues[KINDS + 6], first)
    _roots(clues[KINDS + 9], peaks[FIRST_SQUARES])
    _roots(clues[KINDS + 10], peaks[SECOND_SQUARES])


@light_helper
def _fill_text_clues(inputs: Array, priors: Array, length: float, text: int) -> None:
    top_second = top_first = np.float32(0)
    for c in range(len(priors)):
        inputs[0, text, c], inputs[1, text, c] = 1, (priors[c] + 4) / 2
        inputs[2, text, c] = length - 5
    for c in range(len(priors)):
        second, first = inputs[_SECOND, text, c], inputs[_FIRST, text, c]
        top_second = top_second if top_second > second else second
        top_first = top_first if top_first > first else first
    for c in range(len(priors)):
        inputs[KINDS + 7, text, c] = top_second - inputs[_SECOND, text, c]
        inputs[KINDS + 8, text, c] = top_first - inputs[_FIRST, text, c]


@Kernel
def _guess(
    rows: Array, peaks: Array, lengths: Array, priors: Array, weights: Array
) -> tuple[Array, Array]:
    texts, width = len(rows), len(priors)
    inputs = np.empty((INPUTS, texts, width), np.float32)
    guesses = np.empty((texts, width), np.float32)
    flat = inputs.reshape(INPUTS, texts * width)
    _fill_peak_clues(flat, peaks.reshape(len(peaks), texts * width))
    for text in range(texts):
        _fill_text_clues(inputs, priors, lengths[text], text)
        for c in range(width):
            inputs[CLUES, text, c] = rows[text, c]
    add_rows(flat[CLUES], weights, flat, 0)
    for text in range(texts):
        odds, best, second, total = inputs[CLUES, text], -_FAR / 4, -_FAR / 4, 0.0
        for c in range(width):
            bounded = min(max(odds[c], np.float32(-_FAR)), np.float32(_FAR))
            guesses[text, c], odds[c] = 1 / (1 + np.exp(-bounded)), bounded / 4
            best, second = max(best, odds[c]), max(second, min(best, odds[c]))
            total += guesses[text, c]
        for c in range(width):
            inputs[CLUES + 1, text, c] = second if odds[c] == best else best
            inputs[CLUES + 2, text, c] = total - guesses[text, c]
    return inputs, guesses


def first_guess(summary: Summary, priors: Array, weights: Array) -> tuple[Array, Array]:
    """The network's inputs as (INPUTS, texts, labels), and the guessed probabilities.

    The first CLUES inputs are what the guess reads. The others are a quarter of its log-odds, the
    same of the label's best rival, and the other labels' probabilities together.
    """
    return _guess.sized(20 * summary.rows.size)(*summary, priors, weights)


@Kernel
def _run_network(
    inputs: Array,
    common: Array,
    inner: Array,
    outer: Array,
    direct: Array,
    biases: Array,
    says: Array,
) -> tuple[Array, Array]:
    _, texts, width = inputs.shape
    flat = inputs.reshape(INPUTS, texts * width)
    hidden = np.zeros((HIDDEN, texts * width), np.float32)
    odds = np.empty((texts, width), np.float32)
    for text in range(texts):
        for c in range(width):
            odds[text, c] = biases[c]
        add_rows(odds[text], common[text], says, 0)
    for first in range(0, texts * width, BLOCK):
        for unit in range(HIDDEN):
            own = hidden[unit, first : first + BLOCK]
            add_rows(own, inner[unit], flat, first)
            for n in range(len(own)):
                own[n] = own[n] if own[n] > 0 else 0
        sums = odds.reshape(texts * width)[first : first + BLOCK]
        add_rows(sums, outer, hidden, first)
        add_rows(sums, direct, flat, first)
    return odds, hidden


class Network(NamedTuple):
    inner: Array  # (HIDDEN, INPUTS)
    outer: Array  # (HIDDEN,)
    direct: Array  # (INPUTS,)
    biases: Array  # (labels,)
    says: Array  # (common labels, labels)

    def run(self, inputs: Array, common: Array) -> tuple[Array, Array]:
        """The log-odds and the hidden layer. `common` has the common labels' first guesses."""
        return _run_network.sized(3 * inputs.size)(inputs, common, *self)


_KEYS = ("labels", "common", "rarest", "clues", "first_biases", *Network._fields, "answers")


def encoded(array: Array) -> str:
    """Every commit rewrites the fit, so its larger arrays are kept short and quick to write."""
    return b64encode(array.astype("<f4").tobytes()).decode()


def decoded(text: str, *shape: int) -> Array:
    """Writeable, as a fit's own arrays are: numba would compile again for others."""
    return np.frombuffer(b64decode(text), "<f4").reshape(shape).copy()


class Head:
    """A fit, laid out for the labels that the collection has now.

    `priors` are their log-odds. A label that came after the fit has only the shared weights,
    and a favourable bias, since it lacks most of its vocabulary yet.
    """

    def __init__(self, parameters: Parameters, labels: list[str], priors: Array) -> None:
        self.parameters = {key: parameters[key] for key in _KEYS}
        self.priors = np.maximum(priors, parameters["rarest"])  # the fit says nothing of rarer ones
        fitted = {label: i for i, label in enumerate(parameters["labels"])}
        columns = np.array([fitted.get(label, -1) for label in labels])

        def laid_out(name: str, *shape: int) -> Array:
            values = decoded(parameters[name], *shape, len(fitted))
            return np.where(columns >= 0, values[..., columns], np.float32(0))

        place = {label: i for i, label in enumerate(labels)}
        common = np.array([place.get(label, -1) for label in parameters["common"]], np.int64)
        self._common, self._clues = common[common >= 0], decoded(parameters["clues"], CLUES)
        self.first_biases = laid_out("first_biases") + _NEWCOMER * (columns < 0)
        self._network = Network(
            decoded(parameters["inner"], HIDDEN, INPUTS),
            decoded(parameters["outer"], HIDDEN),
            decoded(parameters["direct"], INPUTS),
            laid_out("biases"),
            laid_out("says", len(common))[common >= 0],
        )

    def evidence(self, summary: Summary) -> Array:
        """The summary's rows, with each label's log-odds in place of its sum."""
        inputs, guesses = first_guess(summary, self.priors, self._clues)
        odds = self._network.run(inputs, guesses.take(self._common, 1))[0]
        sums = summary.rows[:, :-1]
        np.copyto(sums, odds, where=sums > -np.inf)
        return summary.rows
