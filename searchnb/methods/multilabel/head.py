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
from searchnb.text.features import KINDS

CLUES = KINDS + 11  # what the first guess reads beside the sum
INPUTS = CLUES + 3  # what the network reads
HIDDEN = 12
_NEWCOMER = 0.5
_FAR = 30  # log-odds beyond this are certainty


def sigmoid(odds: Array) -> Array:
    probabilities: Array = 1 / (1 + np.exp(-odds.clip(-_FAR, _FAR)))
    return probabilities


def clues(summary: Summary, priors: Array) -> Array:
    """(INPUTS, texts, labels), of which the first CLUES are filled. All are of a like size."""
    peaks = summary.peaks
    inputs = np.empty((INPUTS, *peaks.shape[1:]), np.float32)
    inputs[0], inputs[1], inputs[2] = 1, (priors + 4) / 2, summary.lengths[:, None] - 5
    np.multiply(peaks[: SECOND_HIGHEST + 1], 3, out=inputs[3 : KINDS + 4])
    highest = inputs[KINDS + 3 : KINDS + 5]  # of the second sort, and of the first
    inputs[3 : KINDS + 3].max(axis=0, out=highest[1])
    np.sqrt(highest, out=inputs[KINDS + 5 : KINDS + 7])
    np.subtract(highest.max(axis=2, keepdims=True), highest, out=inputs[KINDS + 7 : KINDS + 9])
    np.sqrt(peaks[FIRST_SQUARES : SECOND_SQUARES + 1], out=inputs[KINDS + 9 : CLUES])
    return inputs


def guess(inputs: Array, sums: Array, weights: Array) -> Array:
    """Make the first guess, fill the last inputs from it, and return its probabilities."""
    odds = (weights @ inputs[:CLUES].reshape(CLUES, -1)).reshape(sums.shape)
    odds += sums
    odds.clip(-_FAR, _FAR, out=odds)
    probabilities, own, rival = sigmoid(odds), inputs[CLUES], inputs[CLUES + 1]
    np.multiply(odds, 0.25, out=own)
    best = np.arange(len(own)), own.argmax(axis=1)
    top = own[best]
    rival[:], own[best] = top[:, None], -_FAR / 4
    rival[best], own[best] = own.max(axis=1), top
    np.subtract(probabilities.sum(axis=1, keepdims=True), probabilities, out=inputs[CLUES + 2])
    return probabilities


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
        rows, inputs = summary.rows, clues(summary, self.priors)
        sums = rows[:, :-1].astype(np.float32)
        guesses = guess(inputs, sums, self._clues)
        odds = self._network.run(inputs, guesses[:, self._common])[0]
        odds[sums == -np.inf] = -np.inf
        rows[:, :-1] = odds
        return rows
