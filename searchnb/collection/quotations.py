"""Finds long texts that quote each other, as replies do, however much else they say.

A passage is 16 letters in a row in Chinese-like scripts, and 32 in alphabets. So many are not
shared by chance.
"""

from collections.abc import Sequence

import numpy as np

from searchnb.collection.resemblance import FIRST_SYLLABLE, NO_PAIRS, scrambled
from searchnb.runtime.arrays import Array, group_starts, unique
from searchnb.text.normalise import TEXT_BREAK

LONG_TEXT = 150  # characters; in a shorter text, a quotation is most of it
_SHORT, _LONG = 16, 32  # the letters of a passage; about two in so many passages are kept
_MOST_HOLDERS = 5  # a passage in more texts is a footer or a formula
_FEWEST, _SHARE = 3, 0.2  # of the shorter text's passages, that the other must have too


def passages(texts: Sequence[str], codes: Array, first: int) -> Array:
    """`hash << 32 | text` for some of each long text's, where texts are numbered from `first`.

    `codes` are the `letters_of` the texts.
    """
    long = np.fromiter(map(len, texts), np.int64, len(texts)) >= LONG_TEXT
    if not long.any():
        return NO_PAIRS
    hashes, size, by_size = codes, 1, {}
    while size < _LONG:
        hashes, size = scrambled(hashes[:-size]) + hashes[size:], 2 * size
        by_size[size] = scrambled(hashes[: len(codes) - _LONG])
    owners, found = (codes == ord(TEXT_BREAK)).cumsum(), []
    for size in _SHORT, _LONG:
        at = np.flatnonzero(by_size[size] < 2**33 // size)
        at = at[((codes[at] >= FIRST_SYLLABLE) == (size == _SHORT))]
        at = at[(codes[at] != ord(TEXT_BREAK)) & (owners[at] == owners[at + size - 1])]
        at = at[long[owners[at]]]
        found.append(by_size[size][at].astype(np.int64) << 32 | owners[at] + first)
    return unique(np.concatenate(found))


def quoting_pairs(parts: Sequence[Array]) -> Array:
    """From `passages`, pairs of texts as `first << 32 | second`.

    >>> from searchnb.collection.resemblance import letters_of
    >>> said = "".join(chr(0x4E00 + 7 * n) for n in range(600))
    >>> texts = [said[:200], said[400:], said[100:400]]
    >>> pairs = quoting_pairs([passages(texts, letters_of(texts), 0)])
    >>> [divmod(pair, 1 << 32) for pair in pairs.tolist()]
    [(0, 2)]
    """
    keys = np.sort(np.concatenate(parts))
    sizes, holders = np.bincount(keys & 0xFFFFFFFF), np.diff(group_starts(keys >> 32))
    keys = keys[holders.repeat(holders) <= _MOST_HOLDERS]
    hashes, texts = keys >> 32, keys & 0xFFFFFFFF
    apart = range(1, _MOST_HOLDERS)
    every = [(texts[:-n] << 32 | texts[n:])[hashes[:-n] == hashes[n:]] for n in apart]
    pairs, shared = np.unique(np.concatenate(every), return_counts=True)
    shorter = np.minimum(sizes[pairs >> 32], sizes[pairs & 0xFFFFFFFF])
    quoting: Array = pairs[shared >= np.maximum(_FEWEST, _SHARE * shorter)]
    return quoting
