"""A text that was relabelled is answered with its new labels, whatever the evidence says.

A text is recognised by its signature, a hash of its words in order. So case, width and spacing do
not matter, and an export needs none of the texts.
"""

from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from searchnb.documents import Document
from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import Kernel
from searchnb.text.analyzer import Analyzer
from searchnb.text.features import find_words

Corrections = dict[int, tuple[str, ...]]  # labels by signature

_ODD = np.int64(0x2545F4914F6CDD1D)
# The signatures of the texts that were last asked for. The next commit has nearly the same ones.
_remembered: "WeakKeyDictionary[Analyzer, dict[str, int]]" = WeakKeyDictionary()
_MOST_STALE = 100_000


@Kernel
def _sign(codes: Array, texts: int) -> Array:
    # Stop words count here: a text that differs by one is another text.
    starts, _, words = find_words(codes, texts, np.zeros(0, np.int64))
    signatures = np.zeros(texts, np.int64)
    for text in range(texts):
        for w in range(starts[text], starts[text + 1]):
            state = (signatures[text] ^ words[w]) * _ODD
            signatures[text] = state ^ (state >> 31)
    return signatures


def signatures(codes: Array, texts: int) -> list[int]:
    """Each text's signature. It is 0 for a text without words."""
    listed: list[int] = _sign.sized(3 * len(codes))(codes, texts).tolist()
    return listed


def corrections_of(analyzer: Analyzer, corrected: Sequence[Document]) -> Corrections:
    """`corrected` has the oldest first, so the latest correction of a text holds."""
    if not corrected:
        return {}
    known = _remembered.get(analyzer)
    if known is None or len(known) > len(corrected) + _MOST_STALE:
        known = _remembered[analyzer] = {}
    if new := [document.text for document in corrected if document.text not in known]:
        known.update(zip(new, signatures(analyzer.codes(new), len(new)), strict=True))
    corrections = {known[document.text]: document.labels for document in corrected}
    corrections.pop(0, None)
    return corrections


def corrected_among(
    corrections: Corrections, codes: Array, texts: int
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The position and labels of each text that was relabelled."""
    found = signatures(codes, texts) if corrections else []
    if not corrections.keys().isdisjoint(found):
        yield from ((i, corrections[s]) for i, s in enumerate(found) if s in corrections)
