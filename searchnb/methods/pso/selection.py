"""Qiu et al.'s measures of how much a word tells about the class. Reconstructed."""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.text.analyzer import Features

MEASURES = ("cdmi", "mi", "wmi", "cmi", "chi2")


def _spread(total: Array, squares: Array, count: Array | int) -> Array:
    """Standard deviation over mean, from a sum and a sum of squares."""
    spread: Array = np.sqrt(np.maximum(count * squares / total**2 - 1, 0))
    return spread


def rank_words(measure: str, features: Features, classes: Array) -> tuple[Array, Array]:
    """Word keys from the most telling to the least, and how often each occurs."""
    sizes, texts = np.bincount(classes), features.texts()
    keys, words = np.unique(features.keys, return_inverse=True)
    pairs, cells = np.unique(words * len(sizes) + classes[texts], return_inverse=True)
    word, size = pairs // len(sizes), sizes[pairs % len(sizes)]  # of each (word, class) cell

    def per_word(values: Array) -> Array:
        return np.bincount(word, values, len(keys))

    df, occurrences = np.bincount(cells), np.bincount(cells, features.repeats)
    if measure == "chi2":
        n, all_df = len(classes), per_word(df)[word]
        chi2 = n * (1.0 * df * n - all_df * size) ** 2
        scores = np.zeros(len(keys))
        np.maximum.at(scores, word, chi2 / np.maximum(all_df * (n - all_df) * size * (n - size), 1))
    else:
        term = np.log(df / size / (per_word(df)[word] / len(classes)))
        if measure in ("wmi", "cdmi"):
            term *= occurrences / per_word(occurrences)[word]
        if measure in ("cmi", "cdmi"):
            rate = occurrences / size
            between = _spread(per_word(rate), per_word(rate**2), int(np.count_nonzero(sizes)))
            within = _spread(occurrences, np.bincount(cells, features.repeats**2.0), size)
            term *= between[word] / (1 + within)
        scores = per_word(term)
    order = np.argsort(-scores, kind="stable")
    return keys[order], per_word(occurrences)[order]
