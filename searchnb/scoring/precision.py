"""Thresholds at which answers are right as often as was asked for, going by leave-one-out."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from searchnb.documents import valid_name
from searchnb.errors import InputError
from searchnb.runtime.arrays import Array, group_starts

Precision = float | Mapping[str, float]  # of all answers together, or of each class's own
OTHERS = "*"  # among the classes of a precision, each one that is not named
NEVER = 2.0  # a threshold that no probability reaches

# A run of answers vouches for its share of right ones, but for no more than a point above the
# lower end of that share's one-sided 90% interval. So 26 right answers out of 26 vouch for 0.95.
_Z, _SLACK = 1.28, 0.01
# New texts drift away from a collection's own, and then more answers are wrong. So a threshold
# rises until errors are half as common as was asked, but gives up at most this share of answers.
_DRIFT, _SPARED = 2, 0.04
# If halving the errors would keep less than this share of the answers, sparing a few buys nothing.
_WORTH_IT = 0.6
_STEPS = 1000  # precisions are told apart to one part in so many


def valid_precision(precision: Any) -> float | dict[str, float]:
    def number(value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
            raise InputError(f"a precision is from 0 to below 1, such as 0.95, not {value!r:.40}")
        return float(value)

    if isinstance(precision, Mapping):
        return {valid_name(label, "label"): number(value) for label, value in precision.items()}
    return number(precision)


class Curve(NamedTuple):
    """The precisions that can be had, ascending, and the lowest threshold for each."""

    precisions: Array
    thresholds: Array

    @classmethod
    def of(cls, probabilities: Array, right: Array) -> Curve:
        """From left-out answers, and whether each was right."""
        order = np.argsort(-probabilities, kind="stable")
        count = group_starts(probabilities[order])[1:]  # equal probabilities pass together
        share = right[order].cumsum()[count - 1] / count
        spread = _Z * np.sqrt(share * (1 - share) / count + (_Z / count / 2) ** 2)
        lower = (share + _Z**2 / count / 2 - spread) / (1 + _Z**2 / count)
        vouched = np.minimum(share, lower + np.minimum(_SLACK, (1 - lower) / 3))
        # The most that any run vouches for, from the longest run back to the shortest.
        best, lengths = np.maximum.accumulate(vouched[::-1]) + 1e-9, count[::-1]
        asked = np.arange(1, _STEPS) / _STEPS
        asked = asked[asked <= best.max(initial=0)]
        most, safe = (
            np.append(lengths, 0)[best.searchsorted(p)] for p in (asked, 1 - (1 - asked) / _DRIFT)
        )
        wanted = np.where(safe < _WORTH_IT * most, most, np.maximum(safe, most * (1 - _SPARED)))
        answered = np.minimum.accumulate(count[count.searchsorted(wanted)])
        kept = np.diff(answered, append=0) != 0
        return cls(asked[kept], probabilities[order][answered[kept] - 1])

    def threshold(self, precision: float) -> float:
        place = int(self.precisions.searchsorted(precision - 1e-9))
        if not precision:
            return 0.0
        return float(self.thresholds[place]) if place < len(self.thresholds) else NEVER


_NO_CURVE = Curve(np.zeros(0), np.zeros(0))


class Thresholds(NamedTuple):
    """The least probability of an answer: for some classes by name, and for all the others."""

    named: dict[str, float]
    others: float

    def of(self, labels: list[str]) -> Array:
        return np.array([self.named.get(label, self.others) for label in labels])


class Curves(NamedTuple):
    """What leave-one-out says of all answers together, and of each class's."""

    overall: Curve
    by_class: dict[str, Curve]

    @classmethod
    def of(cls, labels: list[str], answers: Array, probabilities: Array, right: Array) -> Curves:
        order = np.argsort(answers, kind="stable")
        parts = np.split(order, group_starts(answers[order])[1:-1]) if len(order) else []
        by_class = {labels[answers[p[0]]]: Curve.of(probabilities[p], right[p]) for p in parts}
        return cls(Curve.of(probabilities, right), by_class)

    def thresholds(self, precision: Precision) -> Thresholds:
        if not isinstance(precision, Mapping):
            return Thresholds({}, self.overall.threshold(precision))
        others = precision.get(OTHERS, 0.0)
        named = {
            label: self.by_class.get(label, _NO_CURVE).threshold(precision.get(label, others))
            for label in sorted({*self.by_class, *precision} - {OTHERS})
        }
        return Thresholds(named, _NO_CURVE.threshold(others))

    def packed(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """As settings and arrays, for an export."""
        curves = [self.overall, *self.by_class.values()]
        precisions, thresholds = map(np.concatenate, zip(*curves, strict=True))
        return {"labels": list(self.by_class)}, {
            "lengths": np.array([len(curve.precisions) for curve in curves], np.uint16),
            "precisions": np.rint(precisions * _STEPS).astype(np.uint16),
            "thresholds": thresholds,
        }

    @classmethod
    def unpacked(cls, settings: dict[str, Any], arrays: dict[str, Array]) -> Curves:
        cuts = arrays["lengths"].astype(np.int64).cumsum()[:-1]
        columns = (
            np.split(arrays["precisions"] / _STEPS, cuts),
            np.split(arrays["thresholds"], cuts),
        )
        overall, *rest = map(Curve, *columns, strict=False)
        return cls(overall, dict(zip(settings["labels"], rest, strict=True)))


def shortfall(thresholds: Array, labels: list[str], precision: Precision) -> str | None:
    """What to tell the user if some classes can never be answered at this precision."""
    barred = [label for label, t in zip(labels, thresholds.tolist(), strict=True) if t == NEVER]
    if not barred:
        return None
    advice = "ask for less, or add documents"
    if not isinstance(precision, Mapping):
        return (
            f"leave-one-out does not show that any answers are right {precision * 100:g}% of the "
            f"time, so none are given; {advice}"
        )
    names = ", ".join(barred[:5]) + (f" and {len(barred) - 5:,} more" if len(barred) > 5 else "")
    return f"leave-one-out does not show that precision for {names}, so none are given; {advice}"
