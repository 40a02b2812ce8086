"""Spares jieba the texts without Chinese, where it has nothing to decide.

There it keeps runs of ASCII letters and digits whole, and gives every other character by itself.
Its dictionary has two words without Chinese in lower case, so a text with either still goes to it.
"""

import re
from collections.abc import Callable
from itertools import filterfalse

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel
from searchnb.text.normalise import TEXT_BREAK, WORD_BREAK

_BLANK, _SYMBOL, _ALPHANUMERIC = range(3)
_SORT = np.array([(32 < code != 127) + chr(code).isalnum() for code in range(129)], np.uint8)
_CHINESE = "[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"


def _lacks_own_words(text: str) -> bool:
    return "c++" not in text and "c#" not in text


def is_plain(text: str) -> bool:
    """Whether jieba can be spared it."""
    return (text.isascii() or not re.search(_CHINESE, text)) and _lacks_own_words(text)


def cut_the_rest(joined: str, cut: Callable[[str, bool], list[str]]) -> str:
    """Normalised texts, of which those that need jieba are cut and start with a break."""
    if joined.isascii() and is_plain(joined):
        return joined
    texts = joined.split(TEXT_BREAK)
    # The search for Chinese is slow, and most of the texts may be ASCII.
    if _lacks_own_words(joined) and is_plain(" ".join(filterfalse(str.isascii, texts))):
        return joined
    return TEXT_BREAK.join(
        [text if is_plain(text) else WORD_BREAK.join(["", *cut(text, False)]) for text in texts]
    )


@Kernel
def add_breaks(codes: Array) -> Array:
    """Put a 0 between the tokens of each text that does not start with one."""
    out = np.empty(2 * len(codes) + 1, np.int32)
    n, previous, is_cut = 0, _BLANK, False
    for code in codes:
        is_cut = (is_cut or code == 0) and code != 30
        sort = _BLANK if is_cut else int(_SORT[np.uint64(min(code, 128))])
        out[np.uint64(n)] = 0
        n += 0 < sort * previous < _ALPHANUMERIC * _ALPHANUMERIC
        out[np.uint64(n)] = code
        n, previous = n + 1, sort
    return out[:n]
