"""Two classifiers on one test set: which texts got better or worse, and whether that is chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from searchnb.documents import Document, as_label

_LEVEL = 0.05


class Difference(NamedTuple):
    """A test text that only one of the two got right. Answers have the form of `Document.label`."""

    text: str
    label: Any
    answer: Any
    other_answer: Any


@dataclass(repr=False)
class Comparison:
    """A classifier against another. An answer is right if it has exactly the text's labels."""

    texts: int
    accuracy: float
    other_accuracy: float
    better: list[Difference]  # right here, and wrong in the other
    worse: list[Difference]

    @property
    def p_value(self) -> float:
        """How often two equally good classifiers would differ this much: McNemar's exact test."""
        changed = len(self.better) + len(self.worse)
        whole = math.lgamma(changed + 1) - changed * math.log(2)
        tail = math.fsum(
            math.exp(whole - math.lgamma(k + 1) - math.lgamma(changed - k + 1))
            for k in range(min(len(self.better), len(self.worse)) + 1)
        )
        return min(1.0, 2 * tail)

    @property
    def significant(self) -> bool:
        """Whether the difference is more than chance, at the usual level of 5%."""
        return self.p_value < _LEVEL

    def as_dict(self) -> dict[str, Any]:
        return {
            **vars(self),
            "p_value": self.p_value,
            "significant": self.significant,
            "better": [difference._asdict() for difference in self.better],
            "worse": [difference._asdict() for difference in self.worse],
        }

    def __repr__(self) -> str:
        return (
            f"<Comparison: {len(self.better):,} better, {len(self.worse):,} worse, "
            f"p = {self.p_value:.3g}>"
        )


def compare(
    tests: Sequence[Document], ours: Sequence[Sequence[str]], theirs: Sequence[Sequence[str]]
) -> Comparison:
    """From each classifier's chosen labels for each test text."""
    better, worse, both = [], [], 0
    for test, one, other in zip(tests, map(as_label, ours), map(as_label, theirs), strict=True):
        if one == other:
            both += one == test.label
        elif one == test.label:
            better.append(Difference(test.text, test.label, one, other))
        elif other == test.label:
            worse.append(Difference(test.text, test.label, one, other))
    count = len(tests)
    return Comparison(
        count, (both + len(better)) / count, (both + len(worse)) / count, better, worse
    )
