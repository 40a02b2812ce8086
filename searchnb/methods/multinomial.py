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
    """theta(c,f) = (W(f,c) + alpha) / (W(c) + alpha * V)."""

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
