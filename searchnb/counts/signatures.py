"""A text's signature: a hash of its words in order, by which a relabelled text is recognised.

Case, width and spacing do not matter to it, and an export needs none of the texts.
"""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel
from searchnb.text.features import CLASS_MASK, find_words

_ODD = np.int64(0x2545F4914F6CDD1D)
_MASK = np.int64(2**63 - 1 - CLASS_MASK)  # like a feature's key, it leaves room for a class


@Kernel
def _sign(codes: Array, texts: int) -> Array:
    # Stop words count here: a text that differs by one is another text.
    starts, _, words = find_words(codes, texts, np.zeros(0, np.int64))
    signatures = np.zeros(texts, np.int64)
    for text in range(texts):
        for w in range(starts[text], starts[text + 1]):
            state = (signatures[text] ^ words[w]) * _ODD
            signatures[text] = state ^ (state >> 31)
        signatures[text] &= _MASK
    return signatures


def signatures(codes: Array, texts: int) -> Array:
    """Of each text. It is 0 for a text without words."""
    return _sign.sized(3 * len(codes))(codes, texts)
