"""The `weighted` method as docs/methods.md states it: slow, in plain Python, on strings.

It shares no code with the package. Texts are lower-case Latin words and Han characters.
"""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import rjieba

KINDS = ("word", "word pair", "character", "character pair", "letter triple", "distant pair")
KNOTS = [math.log(n) for n in (1, 3, 12, 100, 3000)]


def features(text):
    """How often each (kind, content) occurs, up to 16."""
    words = [w for p in text.split() for w in ([p] if p.isascii() else rjieba.cut(p, False))]
    padded = f" {' '.join(text.split())} "
    found = [("word", word) for word in words]
    found += [("word pair", pair) for pair in itertools.pairwise(["", *words, ""])]
    found += [("character", c) for c in padded if not c.isascii()]
    for i in range(len(padded)):
        if len(pair := padded[i : i + 2]) == 2 and not pair.isascii():
            found.append(("character pair", pair))
        if len(triple := padded[i : i + 3]) == 3 and triple.isascii():
            found.append(("letter triple", triple))
    for i, word in enumerate(words[:40]):
        for other in words[i + 2 : i + 5]:
            if (word + other).isascii():
                found.append(("distant pair", frozenset([word, other])))
    return {feature: min(repeats, 16) for feature, repeats in Counter(found).items()}


class PlainWeighted:
    def __init__(self, rows):
        self.sizes = Counter(label for label, _ in rows)
        self.counts, self.masses = defaultdict(Counter), defaultdict(Counter)
        totals = {kind: Counter() for kind in KINDS}
        for label, text in rows:
            own = features(text)
            for feature, repeats in own.items():
                mass = max(round(1024 * math.sqrt(repeats / sum(own.values()))), 1)
                self.counts[feature][label] += 1
                self.masses[feature][label] += mass
                totals[feature[0]][label] += mass
        occurrences = sum(cells.total() for cells in self.counts.values())
        unit = (sum(cells.total() for cells in totals.values()) + 1) / (occurrences + 1)
        for (kind, _), cells in self.masses.items():
            mean = totals[kind].total() / len(self.sizes) / unit
            for label in cells:
                cells[label] *= (mean + 1) / (totals[kind][label] / unit + 1) / unit

    def terms(self, feature, label):
        counts, masses = self.counts[feature], self.masses[feature]
        n, m = counts[label], masses[label]
        sharp = math.log(1 + 2 * len(self.sizes) * m)
        purity = sum(mass**2 for mass in masses.values()) / (0.5 + masses.total()) ** 2
        return [
            math.log(1 + m),
            sharp,
            sharp * purity,
            3 * m / (0.5 + masses.total()),
            3 * n / (0.5 + counts.total()),
            3 * math.sqrt(n / self.sizes[label]),
            2 * m / max(masses.values()),
            sharp / math.sqrt(len(counts)),
        ]

    def evidence(self, text, label):
        """What multiplies each of the 240 weights, and what multiplies the class's slope."""
        own, sums, amount = features(text), np.zeros((len(KINDS), len(KNOTS), 8)), 0
        for feature in own.keys() & self.counts.keys():
            x = math.sqrt(own[feature] / (1 + sum(own.values())))
            amount += x
            level = math.log(self.counts[feature].total())
            shares = [np.interp(level, KNOTS, peak) for peak in np.eye(len(KNOTS))]
            sums[KINDS.index(feature[0])] += x * np.outer(shares, self.terms(feature, label))
        return sums.ravel(), amount

    def bias_and_slope(self, label, parameters):
        if label in parameters["biases"]:
            return parameters["biases"][label], parameters["slopes"][label]
        bulk = {c: sum(cells[c] for cells in self.counts.values()) for c in self.sizes}
        typical = sum(bulk[c] * size for c, size in self.sizes.items()) / self.sizes.total()
        relative = min(max(bulk[label] / typical, 0.001), 1)
        later = max(1 - parameters["unfitted"].get(label, 0) / self.sizes[label], 0)
        return (
            later * parameters["newcomer"] * (1 - relative) ** 2,
            later * parameters["newcomer_slope"] * max(math.log(0.1 / relative), 0),
        )

    def scores(self, text, parameters):
        scores = {}
        for label in self.sizes:
            sums, amount = self.evidence(text, label)
            bias, slope = self.bias_and_slope(label, parameters)
            scores[label] = bias + slope * amount + sums @ parameters["weights"]
        return scores

    def probabilities(self, text, parameters):
        scores = self.scores(text, parameters)
        best = max(scores.values())
        mean_gap = best - sum(scores.values()) / len(scores)
        divisor = math.sqrt(1 + parameters["bend"] * mean_gap)
        odds = {label: math.exp((score - best) / divisor) for label, score in scores.items()}
        return {label: own / sum(odds.values()) for label, own in odds.items()}
