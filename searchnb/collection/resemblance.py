"""Finds texts that are nearly the same, from their characters alone.

A shingle is two letters in a row in Chinese-like scripts, and four in alphabets. Two texts are
alike if the cosine of their sets of shingles is high. Common shingles count for little, so that a
footer which many texts share does not make them alike.
"""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from searchnb.runtime.arrays import Array, offsets, owners, unique
from searchnb.runtime.jit import Kernel, light_helper
from searchnb.text.normalise import TEXT_BREAK, normaliser

ALIKE, VERY_ALIKE = 0.55, 0.8  # least cosines
_RARE = 1 / 50  # a shingle in a smaller share of the texts counts in full
_FEW = 5  # and so does one in this many texts or fewer
_MOST_SHINGLES = 100  # a longer text keeps about so many, those with the smallest hashes
_BANDS = 8
FIRST_SYLLABLE = 0x2E80  # from here up, scripts are Chinese-like
PADDING = 31  # so that 32 letters can be read from any one on
NO_PAIRS = np.zeros(0, np.int64)
_ODD = np.uint32(0x9E3779B1)


class Shingles(NamedTuple):
    lengths: Array  # how many each text has
    hashes: Array  # text by text, and in order within each


@cache
def _is_letter() -> Array:
    """By code point. The last entry stands for all higher ones: emoji, and rare Chinese."""
    characters = np.arange(0xD800, dtype="<u4").tobytes().decode("utf-32-le")
    letters = np.zeros(0x10001, bool)
    for match in re.finditer(r"[^\W_]+", characters):
        letters[match.start() : match.end()] = True
    letters[-1] = True
    return letters


def scrambled(values: Array) -> Array:
    values = values * _ODD
    values ^= values >> np.uint32(15)
    values *= _ODD
    return values


def letters_of(texts: Sequence[str]) -> Array:
    """Normalised code points, with a text break after each text, and `PADDING` more at the end.

    Spelling form, spaces and punctuation make no difference to them.
    """
    joined = normaliser().joined(texts) + TEXT_BREAK * (1 + PADDING)
    codes = np.frombuffer(joined.encode("utf-32-le"), "<u4")
    letters: Array = codes[_is_letter().take(codes, mode="clip") | (codes == ord(TEXT_BREAK))]
    return letters


def shingles(letters: Array) -> Shingles:
    codes = letters[: 3 - PADDING]
    inside = codes != ord(TEXT_BREAK)
    pairs, whole = codes[:-1] * _ODD + codes[1:], inside[:-1] & inside[1:]
    short = (codes[:-3] >= FIRST_SYLLABLE) | (codes[1:-2] >= FIRST_SYLLABLE)
    hashes = scrambled(pairs[:-2] + scrambled(pairs[2:]) * ~short)
    lengths = np.diff(np.flatnonzero(~inside)[:-3], prepend=-1)
    limits = (np.minimum(_MOST_SHINGLES / lengths, 1) * (2**32 - 1)).astype(np.uint32)
    kept = np.flatnonzero(whole[:-2] & (short | whole[2:]) & (hashes <= limits.repeat(lengths)))
    keys = unique(np.arange(len(lengths)).repeat(lengths)[kept] << 32 | hashes[kept])
    return Shingles(np.bincount(keys >> 32, minlength=len(lengths)), keys.astype(np.uint32))


def _weights(hashes: Array, texts: int) -> tuple[Array, Array]:
    """What each shingle adds to a squared length, and whether another text may have it too."""
    places = hashes >> np.uint32(32 - min((2 * len(hashes)).bit_length() + 1, 24))
    holders = np.bincount(places).astype(np.int32)[places]
    full = math.log((texts + 1) / min(max(_RARE * texts, _FEW), texts))
    rarity = np.log((texts + 1) / np.arange(1, holders.max(initial=0) + 1)) / full
    return (rarity.clip(0.01, 1) ** 2).astype(np.float32)[holders - 1], holders > 1


def _candidates(hashes: Array, texts: Array) -> Array:
    """Pairs of texts that agree in two smallest hashes (MinHash), as `first << 32 | second`."""
    starts = np.flatnonzero(np.diff(texts, prepend=-1))
    smallest = []
    for _ in range(_BANDS):
        hashes = scrambled(hashes)
        smallest.append(np.minimum.reduceat(hashes, starts))
    pairs = []
    for band in range(_BANDS):
        buckets = scrambled(smallest[band - 1]) + smallest[band]
        keys = np.sort(buckets.astype(np.int64) << 32 | texts[starts])
        # Neighbours within a bucket only, so that a crowded bucket costs no more than its size.
        same = np.flatnonzero(keys[1:] >> 32 == keys[:-1] >> 32)
        pairs.append(keys[same] << 32 | keys[same + 1] & 0xFFFFFFFF)
    return unique(np.concatenate(pairs))


@light_helper
def _root(parents: Array, text: int) -> int:
    while parents[text] != text:
        parents[text] = parents[parents[text]]
        text = parents[text]
    return text


@Kernel
def _join(
    pairs: Array, starts: Array, hashes: Array, weights: Array, norms: Array, alike: Array
) -> Array:
    """`alike` has the least cosine for each pair."""
    parents = np.arange(len(norms))
    for n in range(len(pairs)):
        first, second = pairs[n] >> 32, pairs[n] & 0xFFFFFFFF
        a, b = _root(parents, first), _root(parents, second)
        i, j, shared = starts[first], starts[second], 0.0
        while a != b and i < starts[first + 1] and j < starts[second + 1]:
            left, right = hashes[i], hashes[j]
            shared += weights[i] if left == right else 0.0
            i += 1 if left <= right else 0
            j += 1 if right <= left else 0
        if shared >= alike[n] * norms[first] * norms[second]:
            parents[max(a, b)] = min(a, b)
    for text in range(len(parents)):
        parents[text] = parents[parents[text]]
    return parents


class Resemblance:
    """Which of some texts are alike. Their shingles may come in several parts.

    >>> texts = ["央行宣布下调存款利率", "主队晋级决赛", "快讯：央行宣布下调存款利率(图)"]
    >>> Resemblance([shingles(letters_of(texts))]).firsts(ALIKE).tolist()
    [0, 1, 0]
    """

    def __init__(self, parts: Sequence[Shingles]) -> None:
        lengths, self._hashes = (np.concatenate(column) for column in zip(*parts, strict=True))
        self._starts = offsets(lengths)
        texts = owners(self._starts)
        self._weights, shared = _weights(self._hashes, len(lengths))
        squares = np.bincount(texts, self._weights, len(lengths))
        self._norms = np.sqrt(squares)
        # Much of a text has to stand elsewhere too, or no other text can be alike.
        hopeful = np.bincount(texts, self._weights * shared, len(lengths)) >= ALIKE**2 * squares
        chosen = shared & hopeful[texts] & (self._weights > 0.1)
        self._pairs = _candidates(self._hashes[chosen], texts[chosen])

    def firsts(self, alike: float, linked: Array = NO_PAIRS) -> Array:
        """For each text, the first that a chain of texts so alike leads to. It may be itself.

        The pairs that are `linked` count as alike.
        """
        texts, pairs = len(self._norms), np.append(self._pairs, linked)
        least = np.repeat([alike, 0.0], [len(self._pairs), len(linked)])
        join = _join.sized(texts + 2 * len(pairs) * len(self._hashes) // texts)
        return join(pairs, self._starts, self._hashes, self._weights, self._norms, least)
