"""A text that was relabelled is answered with its new labels, whatever the evidence says."""

from collections.abc import Iterator

from searchnb.collection.corpus import Corrections
from searchnb.counts.signatures import signatures
from searchnb.runtime.arrays import Array


def corrected_among(
    corrections: Corrections, codes: Array, texts: int
) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The position and labels of each text that was relabelled."""
    found = signatures(codes, texts).tolist() if corrections else []
    if not corrections.keys().isdisjoint(found):
        yield from ((i, corrections[s]) for i, s in enumerate(found) if s in corrections)
