"""A collection's own table of word vectors, and the kernel that sums a text's words."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from searchnb.runtime.arrays import Array, offsets
from searchnb.runtime.jit import Kernel, helper, light_helper
from searchnb.text.analyzer import Words

_SEED, _ODD = np.int64(0x243F6A8885A308D3), np.int64(-0x61C8864680B583EB)
_KEY_BITS = 62
_KEY_MASK = (1 << _KEY_BITS) - 1
# An unknown word is read character by character, at a discount, in the scripts from here up,
# where one character means something.
FIRST_IDEOGRAPH = 0x2E80
_SPELLED_OUT = 7  # tenths of the weight
_TYPES = {"keys": "<i8", "rows": "<i4", "weights": "<u2", "vectors": "i1"}

Table = tuple[Array, Array, Array, Array]


@light_helper
def _key(codes: Array, first: int, end: int) -> np.int64:
    """The table has keys of its own, so that it outlives any change to the features."""
    state = _SEED
    for i in range(first, end):
        if codes[i]:
            state = (state ^ np.int64(codes[i])) * _ODD
            state ^= state >> 29
    return state & _KEY_MASK


@Kernel
def _keys(codes: Array, starts: Array) -> Array:
    keys = np.empty(len(starts) - 1, np.int64)
    for word in range(len(keys)):
        keys[word] = _key(codes, starts[word], starts[word + 1])
    return keys


def keys_of(words: Sequence[str]) -> Array:
    """The keys of words that are normalised already."""
    codes = np.frombuffer("".join(words).encode("utf-32-le"), "<i4")
    return _keys.sized(2 * len(codes))(codes, offsets(np.array(list(map(len, words)), np.int64)))


@helper
def _places(wanted: Array, keys: Array, buckets: Array, shift: int) -> Array:
    """Where each key stands, or -1.

    The first loops have no branch, so the processor waits for many cache misses at once.
    """
    places, found = np.empty_like(wanted), np.empty_like(wanted)
    for i in range(len(wanted)):
        places[i] = min(buckets[wanted[i] >> shift], len(keys) - 1)
    for i in range(len(wanted)):
        found[i] = keys[places[i]]
    for i in range(len(wanted)):
        while found[i] < wanted[i] and places[i] + 1 < len(keys):
            places[i] += 1
            found[i] = keys[places[i]]
        if found[i] != wanted[i]:
            places[i] = -1
    return places


@helper
def _terms(
    words: tuple[Array, Array, Array], table: Table, buckets: Array, shift: int
) -> tuple[Array, Array, Array]:
    """The text, the row and the weight of each known word, and of unknown words' characters."""
    starts, spans, codes = words
    keys, rows, weights, _ = table
    wanted = np.empty(len(codes), np.int64)
    for word in range(len(spans)):
        wanted[word] = _key(codes, spans[word, 0], spans[word, 1])
    whole = _places(wanted[: len(spans)], keys, buckets, shift)
    texts, places, shares = np.empty_like(wanted), np.empty_like(wanted), np.empty_like(wanted)
    count = spelled = 0
    for text in range(len(starts) - 1):
        for word in range(starts[text], starts[text + 1]):
            if whole[word] >= 0:
                texts[count], places[count], shares[count] = text, whole[word], 10
                count += 1
                continue
            for i in range(spans[word, 0], spans[word, 1]):
                if codes[i] >= FIRST_IDEOGRAPH:
                    wanted[spelled] = _key(codes, i, i + 1)
                    texts[count], places[count], shares[count] = text, spelled, _SPELLED_OUT
                    count, spelled = count + 1, spelled + 1
    characters = _places(wanted[:spelled], keys, buckets, shift)
    for i in range(count):
        place = characters[places[i]] if shares[i] == _SPELLED_OUT else places[i]
        places[i] = rows[place]
        shares[i] = shares[i] * weights[place] // 10 if place >= 0 else 0
    return texts[:count], places[:count], shares[:count]


@Kernel
def _sum_words(
    words: tuple[Array, Array, Array], table: Table, buckets: Array, shift: int
) -> Array:
    """Whole numbers are added in a fixed order, so every processor gives the same sums."""
    texts, rows, weights = _terms(words, table, buckets, shift)
    vectors = table[3]
    sums = np.zeros((len(words[0]) - 1, vectors.shape[1]), np.float32)
    for term in range(len(texts)):
        total, vector, weight = sums[texts[term]], vectors[rows[term]], np.float32(weights[term])
        for i in range(len(total)):
            total[i] += weight * np.float32(vector[i])
    return sums


class WordTable:
    """For each word, in the order of `keys`: a row of `vectors`, and a whole weight for it.

    The commonest words' rows come first. A ValueError means that the arrays are not sound.
    """

    def __init__(self, keys: Array, rows: Array, weights: Array, vectors: Array) -> None:
        pairs = zip(_TYPES.items(), (keys, rows, weights, vectors), strict=True)
        self.arrays = {name: np.ascontiguousarray(a, dtype) for (name, dtype), a in pairs}
        for array in self.arrays.values():
            array.flags.writeable = False  # as when read from a file, so the kernel compiles once
        keys, rows, weights, vectors = self.arrays.values()
        # The kernel checks no bounds, so a stranger's table is checked here.
        if not (
            keys.shape == rows.shape == weights.shape == (len(keys),)
            and vectors.ndim == 2
            and 0 <= rows.min() <= rows.max() < len(vectors)
            and 0 <= keys.min() <= keys.max() <= _KEY_MASK
        ):
            raise ValueError("the arrays do not fit together")
        self.dimensions: int = vectors.shape[1]

    def packed(self) -> Iterator[Any]:
        """The parts of its file: the three sizes, and then the arrays."""
        yield np.array([len(self.arrays["keys"]), *self.arrays["vectors"].shape], "<i8")
        yield from (array.ravel() for array in self.arrays.values())

    @classmethod
    def unpacked(cls, data: Any) -> WordTable:
        words, rows, dimensions = np.frombuffer(data, "<i8", 3).tolist()
        arrays, at = [], 24
        for dtype, count in zip(_TYPES.values(), [*[words] * 3, rows * dimensions], strict=True):
            arrays.append(np.frombuffer(data, dtype, count, at))
            at += arrays[-1].nbytes
        return cls(arrays[0], arrays[1], arrays[2], arrays[3].reshape(rows, dimensions))

    def within(self, size: int) -> WordTable:
        """As many of the commonest words as fit in so many bytes, and at least one."""
        keys, rows, weights, vectors = self.arrays.values()
        costs = self.dimensions + 14 * np.bincount(rows, minlength=len(vectors))
        count = max(int(costs.cumsum().searchsorted(size, "right")), 1)
        kept = rows < count
        return WordTable(keys[kept], rows[kept], weights[kept], vectors[:count])

    @cached_property
    def _buckets(self) -> tuple[Array, int]:
        """Where the keys with each value of the top bits start, and the shift to those bits."""
        keys = self.arrays["keys"]
        bits = len(keys).bit_length()
        counts = np.bincount(keys >> _KEY_BITS - bits, minlength=1 << bits)
        return offsets(counts).astype(np.int32), _KEY_BITS - bits

    def sums(self, words: Words) -> Array:
        """For each text, the weighted sum of its words' vectors."""
        keys, rows, weights, vectors = self.arrays.values()
        return _sum_words.sized(self.dimensions * len(words.keys) // 2)(
            (words.starts, words.spans, words.codes), (keys, rows, weights, vectors), *self._buckets
        )
