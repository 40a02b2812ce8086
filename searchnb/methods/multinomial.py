"""Xiao et al., multinomial Naive Bayes on counts or on TF-IDF."""

from dataclasses import dataclass

import numpy as np

from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.methods.base import Parameters, Rule, log_prior
from searchnb.methods.frequency import FrequencyMethod
from searchnb.runtime.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Multinomial(FrequencyMethod):
    """theta(c,f) = (W(f,c) + alpha) / (W(c) + alpha * V).

    Below, V is 4. Sport has 2/3 * (2 + 1) / (4 + 4) = 1/4, and money 1/3 * 1 / (2 + 4) = 1/18.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("sport", "ball goal goal"), ("sport", "ball"), ("money", "bank fee")])
    >>> round(clf.classify("goal", method="multinomial").probability, 3)  # 9/11
    0.818
    """

    name = "multinomial"

    tfidf: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_flag("tfidf")

    @property
    def uses_tfidf(self) -> bool:
        return self.tfidf

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        mass, vocabulary = self.weighting.sums(views)

        def weigh(cells: Cells) -> tuple[Array, Array]:
            weights = self.weighting.weights(views, cells)
            cell = np.log1p(weights.cell / self.alpha)
            return weights.row, weights.row[weights.rows] * cell if self.tfidf else cell

        return Rule(log_prior(views.sizes), -np.log1p(mass / (self.alpha * vocabulary)), weigh)
