"""Kang et al., search-based Naive Bayes: Laplace-smoothed document frequencies of words."""

from dataclasses import dataclass

import numpy as np

from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.methods.base import Method, Parameters, Rule, known, log_prior
from searchnb.runtime.arrays import Array
from searchnb.text.features import WORD


@dataclass(frozen=True, kw_only=True)
class Search(Method):
    """P(w|c) = (1 + N(w|c)) / (N(c) + C) over the known words of a text, if `literal`.

    The paper assumes equal classes. By default N(w|c) is scaled to make them so: it is multiplied
    by mean(T) / T(c), where T(c) sums N(w|c) over all words, and the denominator drops out.

    Below, literally, sport has (1 + 2) * (1 + 2) / (2 + 2), and money (1 + 1) * 1 / (1 + 2).
    By default T is 3 and 2, so sport has (1 + 2) * (1 + 2 * 2.5 / 3) = 8, and money (1 + 1) * 1.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("sport", "ball goal goal"), ("sport", "ball"), ("money", "bank fee")])
    >>> round(clf.classify("ball", method="search", literal=True).probability, 3)  # 27/35
    0.771
    >>> round(clf.classify("ball", method="search").probability, 3)
    0.8
    """

    name = "search"
    asks_indexes = True

    literal: bool = False

    def __post_init__(self) -> None:
        self._require_flag("literal")

    @property
    def kinds(self) -> int:
        return WORD + 1

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        classes = np.maximum((views.sizes > 0).sum(axis=1, keepdims=True), 1)
        mass = views.totals[:, :, WORD, 0]
        scale = mass.sum(axis=1, keepdims=True) / classes / np.maximum(mass, 1)

        def weigh(cells: Cells) -> tuple[Array, Array]:
            factor = 1 if self.literal else scale[cells.views[cells.rows()], cells.classes]
            return known(cells), np.log1p(cells.values[:, 0] * factor)

        slope = -np.log(views.sizes + classes) if self.literal else 0.0
        return Rule(log_prior(views.sizes, 1), slope, weigh)
