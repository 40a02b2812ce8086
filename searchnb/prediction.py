"""Answers, for one text and for many.

Both classes read rows of floats: a probability for each class, and then a verdict. The verdict is
the position of the answer, or one of the three negative numbers below.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np

from searchnb.errors import InputError
from searchnb.runtime.arrays import Array, offsets

NOTHING_KNOWN, TOO_UNSURE, LIKE_NO_CLASS = -1, -2, -3
REASONS = {NOTHING_KNOWN: "nothing_known", TOO_UNSURE: "too_unsure", LIKE_NO_CLASS: "no_class"}


class Prediction:
    """The answer for one text.

    `label` is the best label, or None if there is no answer, and then `reason` says why.
    `probability` is the best class's, and 0 for a text with nothing known. `commit` is the number
    of the commit that answered.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("prediction")
    >>> _ = clf.add_many([("体育", "主队晋级决赛"), ("财经", "央行下调利率")])
    >>> p = clf.classify("利率")
    >>> p.label, p.label_set, p.reason
    ('财经', ['财经'], None)
    >>> clf.classify("hello").reason
    'nothing_known'
    """

    __slots__ = ("_classes", "_row", "_thresholds", "commit", "label", "probability")

    def __init__(
        self,
        classes: list[str],
        row: Array,
        minimum: float,
        thresholds: Array | None = None,
        commit: int = 0,
    ) -> None:
        self._classes, self._row, self._thresholds, self.commit = classes, row, thresholds, commit
        best = int(row.item(-1))
        if best >= 0:
            self.probability: float = row.item(best)
            self.label = classes[best] if self.probability >= minimum else None
        else:
            self.probability = 0.0 if best == NOTHING_KNOWN else float(row[:-1].max())
            self.label = None

    @property
    def label_set(self) -> list[str]:
        """The chosen labels, the best first. Only a multi-label collection chooses several."""
        if self.label is None or self._thresholds is None:
            return [] if self.label is None else [self.label]
        passed = np.flatnonzero(self._row[:-1] >= self._thresholds)
        passed = passed[np.argsort(-self._row[passed], kind="stable")]
        return [self._classes[i] for i in passed.tolist()] or [self.label]

    @property
    def reason(self) -> str | None:
        """Why there is no answer, or None if there is one.

        `nothing_known`: the text has no known letter, digit or emoji. `too_unsure`: no class
        reaches the threshold. `no_class`: the text is like the documents that have no class.
        """
        if self.label is not None:
            return None
        return REASONS.get(int(self._row.item(-1)), REASONS[TOO_UNSURE])

    @property
    def probabilities(self) -> dict[str, float]:
        """Every class's probability, the highest first."""
        return dict(self.top(len(self._classes)))

    def top(self, k: int) -> list[tuple[str, float]]:
        """The `k` most likely classes with their probabilities, whether chosen or not."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        order = np.argsort(-self._row[:-1], kind="stable")[:k]
        return [(self._classes[i], self._row.item(i)) for i in order.tolist()]

    def as_dict(self, top: int = 1) -> dict[str, Any]:
        """Plain JSON values: `label` and `probability`, and three keys that are not always there.

        `labels` lists the chosen labels of a multi-label collection, and `top` the `top` best
        classes if that is more than 1, each with its probability. `reason` comes with no answer.
        """
        shape: dict[str, Any] = {"label": self.label, "probability": self.probability}
        if self._thresholds is not None:
            chosen = ((c, self._row.item(self._classes.index(c))) for c in self.label_set)
            shape["labels"] = [{"label": c, "probability": p} for c, p in chosen]
        if top > 1:
            best = self.top(top) if self.label is not None else []
            shape["top"] = [{"label": c, "probability": p} for c, p in best]
        if self.label is None:
            shape["reason"] = self.reason
        return shape

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Prediction):
            return NotImplemented
        return (self.label_set, self.probabilities) == (other.label_set, other.probabilities)

    def _repr_html_(self) -> str:
        from searchnb.runtime.notebooks import html_table

        chosen = self.label_set
        rows = ([label, p, "yes" * (label in chosen)] for label, p in self.top(max(5, len(chosen))))
        return html_table(["class", "probability", "answer"], rows)

    def __hash__(self) -> int:
        return hash((self.label, self.probability))

    def __repr__(self) -> str:
        several = "" if self._thresholds is None else f", label_set={self.label_set!r}"
        return f"Prediction(label={self.label!r}, probability={self.probability:.4f}{several})"


class Predictions(Sequence[Prediction]):
    """The answers for several texts: a sequence of `Prediction`, which also has them as columns.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("predictions")
    >>> _ = clf.add_many([("体育", "主队晋级决赛"), ("财经", "央行下调利率")])
    >>> ps = clf.classify_many(["利率", "hello"])
    >>> ps.labels, ps.label_sets, ps.reasons
    (['财经', None], [['财经'], []], [None, 'nothing_known'])
    """

    def __init__(
        self,
        classes: list[str],
        rows: Array,
        minimum: float,
        thresholds: Array | None = None,
        commit: int = 0,
    ) -> None:
        self.classes, self._rows, self.commit = list(classes), rows, commit
        self._minimum, self._thresholds = minimum, thresholds

    @property
    def multi_label(self) -> bool:
        """Whether a text can get several labels."""
        return self._thresholds is not None

    @property
    def probabilities(self) -> Array:
        """A row for each text and a column for each of `classes`."""
        return self._rows[:, :-1]

    @property
    def confidence(self) -> Array:
        """Each text's `probability`."""
        verdicts = self._rows[:, -1].astype(np.int64)
        confidence: Array = self._rows[np.arange(len(verdicts)), verdicts.clip(0)]
        confidence[verdicts == NOTHING_KNOWN] = 0
        declined = np.flatnonzero(verdicts < NOTHING_KNOWN)
        confidence[declined] = self.probabilities[declined].max(axis=1)
        return confidence

    @property
    def verdicts(self) -> Array:
        """The column of each answer, or the negative key of its reason in `REASONS`."""
        best = self._rows[:, -1].astype(np.int64)
        if self._minimum > 0:
            best[(best >= 0) & (self.confidence < self._minimum)] = TOO_UNSURE
        return best

    @property
    def winners(self) -> Array:
        """The column of each answer, or -1 where there is none."""
        return np.maximum(self.verdicts, -1)

    @property
    def chosen(self) -> Array:
        """Like `probabilities`, but True for each label of a text's `label_set`."""
        winners = self.winners[:, None]
        chosen: Array = winners == np.arange(len(self.classes))
        if self._thresholds is not None:
            chosen |= (self.probabilities >= self._thresholds) & (winners >= 0)
        return chosen

    @property
    def labels(self) -> list[str | None]:
        """Each text's `label`."""
        names = [*self.classes, None]
        return [names[i] for i in self.winners.tolist()]

    @property
    def label_sets(self) -> list[list[str]]:
        """Each text's `label_set`."""
        texts, columns = np.divmod(np.flatnonzero(self.chosen), len(self.classes))
        order = np.lexsort((-self._rows[texts, columns], texts))
        labels = list(map(self.classes.__getitem__, columns[order].tolist()))
        starts = offsets(np.bincount(texts, minlength=len(self))).tolist()
        return [labels[first:end] for first, end in itertools.pairwise(starts)]

    @property
    def reasons(self) -> list[str | None]:
        """Each text's `reason`."""
        return list(map(REASONS.get, self.verdicts.tolist()))

    def as_dicts(self, top: int = 1) -> list[dict[str, Any]]:
        """Each text's `as_dict`."""
        if top > 1 or self.multi_label or len(self) < 50:  # columns pay only for many
            return [prediction.as_dict(top) for prediction in self]
        pairs = zip(self.labels, self.confidence.tolist(), strict=True)
        shapes = [{"label": label, "probability": probability} for label, probability in pairs]
        for unanswered in np.flatnonzero(self.verdicts < 0).tolist():
            shapes[unanswered] = self[unanswered].as_dict()
        return shapes

    def _columns(self) -> dict[str, Any]:
        sets = {"label_set": self.label_sets} if self.multi_label else {}
        return {
            "label": self.labels,
            "probability": self.confidence,
            **sets,
            "reason": self.reasons,
        }

    def to_frame(self, *, probabilities: bool = False, index: Any = None) -> Any:
        """A pandas DataFrame with `label`, `probability`, `reason` and, if several, `label_set`.

        Args:
            probabilities: Add a column for each class, named `p(LABEL)`.
            index: Its index, such as that of the table which the texts came from.

        >>> from searchnb import Classifier
        >>> clf = Classifier.create("frames")
        >>> _ = clf.add_many([("体育", "主队晋级决赛"), ("财经", "央行下调利率")])
        >>> list(clf.classify_many(["央行降息"]).to_frame(probabilities=True))
        ['label', 'probability', 'reason', 'p(体育)', 'p(财经)']
        """
        try:
            import pandas
        except ImportError:
            raise InputError("`to_frame` needs pandas; install it, or use `as_dicts`") from None
        columns = self._columns()
        if probabilities:
            columns |= {f"p({c})": self.probabilities[:, i] for i, c in enumerate(self.classes)}
        return pandas.DataFrame(columns, index=index)

    def _repr_html_(self) -> str:
        from searchnb.runtime.notebooks import html_table

        columns = self[:100]._columns()
        return html_table(list(columns), zip(*columns.values(), strict=True), len(self))

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Prediction: ...
    @overload
    def __getitem__(self, index: slice) -> Predictions: ...
    def __getitem__(self, index: int | slice) -> Prediction | Predictions:
        kind = Predictions if isinstance(index, slice) else Prediction
        return kind(self.classes, self._rows[index], self._minimum, self._thresholds, self.commit)

    def __iter__(self) -> Iterator[Prediction]:
        classes, minimum, thresholds = self.classes, self._minimum, self._thresholds
        return (Prediction(classes, row, minimum, thresholds, self.commit) for row in self._rows)

    def __repr__(self) -> str:
        return f"<Predictions for {len(self):,} texts>"
