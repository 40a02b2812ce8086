"""Rennie et al., complement Naive Bayes: a class is judged by the documents that are not in it."""

from dataclasses import dataclass

import numpy as np

from searchnb.collection.views import Views
from searchnb.counts.cells import Cells
from searchnb.methods.base import Parameters, Rule
from searchnb.methods.frequency import FrequencyMethod
from searchnb.runtime.arrays import Array


@dataclass(frozen=True, kw_only=True)
class Complement(FrequencyMethod):
    """theta(c,f) = (alpha + W(f, not c)) / (alpha * V + W(not c)); the score is -sum log theta.

    Below, V is 4. For sport, theta is (1 + 0) / (4 + 2) = 1/6; for money, (1 + 2) / (4 + 4) = 3/8.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("sport", "ball goal goal"), ("sport", "ball"), ("money", "bank fee")])
    >>> round(clf.classify("goal", method="complement").probability, 3)  # 6 / (6 + 8/3)
    0.692
    """

    name = "complement"

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        mass, vocabulary = self.weighting.sums(views)

        def weigh(cells: Cells) -> tuple[Array, Array]:
            # Relative to a class that lacks the feature, so that empty cells are worth nothing.
            _, row, cell, rows = self.weighting.weights(views, cells)
            others = np.bincount(rows, cell, len(row))[rows] - cell
            return row, row[rows] * np.log1p(cell / (self.alpha + others))

        elsewhere = mass.sum(axis=1, keepdims=True) - mass
        return Rule(np.zeros(mass.shape), np.log1p(elsewhere / (self.alpha * vocabulary)), weigh)
