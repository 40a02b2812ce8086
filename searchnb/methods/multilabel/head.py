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
from searchnb.text.features import KINDS

CLUES = KINDS + 11  # what the first guess reads beside the sum
INPUTS = CLUES + 3  # what the network reads
HIDDEN = 12
_NEWCOMER = 0.5
_FAR = 30  # log-odds beyond this are certainty


def sigmoid(odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-odds.clip(-_FAR, _FAR)))
    return probabilities


@light_helper
def _roots(out: Array, values: Array) -> None:
    for c in range(len(out)):
        out[c] = np.sqrt(values[c])


@light_helper
def _gaps(out: Array, values: Array) -> None:
    top = np.float32(0)
    for c in range(len(out)):
        top = top if top > values[c] else values[c]
    for c in range(len(out)):
        out[c] = top - values[c]


@light_helper
def _fill_clues(inputs: Array, peaks: Array, priors: Array, length: float, text: int) -> None:
    """All are of a like size."""
    second, first = inputs[KINDS + 3, text], inputs[KINDS + 4, text]  # each sort's highest peak
    for c in range(len(priors)):
        inputs[0, text, c], inputs[1, text, c] = 1, (priors[c] + 4) / 2
        inputs[2, text, c], first[c] = length - 5, 0
    for plane in range(SECOND_HIGHEST + 1):
        own, peak = inputs[3 + plane, text], peaks[plane, text]
        for c in range(len(own)):
            own[c] = np.float32(3) * peak[c]
        for c in range(len(own) if plane < KINDS else 0):
            first[c] = first[c] if first[c] > own[c] else own[c]
    _roots(inputs[KINDS + 5, text], second)
    _roots(inputs[KINDS + 6, text], first)
    _gaps(inputs[KINDS + 7, text], second)
    _gaps(inputs[KINDS + 8, text], first)
    _roots(inputs[KINDS + 9, text], peaks[FIRST_SQUARES, text])
    _roots(inputs[KINDS + 10, text], peaks[SECOND_SQUARES, text])


@Kernel
def _guess(
    rows: Array, peaks: Array, lengths: Array, priors: Array, weights: Array
) -> tuple[Array, Array]:
    texts, width = len(rows), len(priors)
    inputs = np.empty((INPUTS, texts, width), np.float32)
    guesses = np.empty((texts, width), np.float32)
    for text in range(texts):
        _fill_clues(inputs, peaks, priors, lengths[text], text)
        odds, best, second, total = inputs[CLUES, text], -_FAR / 4, -_FAR / 4, 0.0
        for c in range(width):
            odds[c] = rows[text, c]
        for clue in range(CLUES):
            own, weight = inputs[clue, text], weights[clue]
            for c in range(width):
                odds[c] += weight * own[c]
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


class Network(NamedTuple):
    inner: Array  # (HIDDEN, INPUTS)
    outer: Array  # (HIDDEN,)
    direct: Array  # (INPUTS,)
    biases: Array  # (labels,)
    says: Array  # (common labels, labels)

    def run(self, inputs: Array, common: Array) -> tuple[Array, Array]:
        """The log-odds and the hidden layer. `common` has the common labels' first guesses."""
        flat = inputs.reshape(INPUTS, -1)
        hidden = self.inner @ flat
        np.maximum(hidden, 0, out=hidden)
        odds = (self.outer @ hidden + self.direct @ flat).reshape(inputs.shape[1:])
        odds += common @ self.says + self.biases
        return odds, hidden


_KEYS = ("labels", "common", "rarest", "clues", "first_biases", *Network._fields, "answers")


def encoded(array: Array) -> str:
    """Every commit rewrites the fit, so its larger arrays are kept short and quick to write."""
    return b64encode(array.astype("<f4").tobytes()).decode()


def decoded(text: str, *shape: int) -> Array:
    return np.frombuffer(b64decode(text), "<f4").reshape(shape)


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
        self._common, self._clues = common[common >= 0], decoded(parameters["clues"], CLUES).copy()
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
