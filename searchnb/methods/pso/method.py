"""Qiu et al., Naive Bayes on selected words, whose weights a particle swarm chooses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from searchnb.collection.corpus import Corpus
from searchnb.collection.views import LeftOut, Views
from searchnb.counts.cells import Cells
from searchnb.counts.statistics import PRESENCE
from searchnb.errors import InputError
from searchnb.methods.base import Method, Parameters, Rule, known, log_prior
from searchnb.methods.pso.selection import MEASURES, rank_words
from searchnb.runtime.arrays import Array
from searchnb.text.features import WORD

_INERTIA, _PULL = 0.729, 2.05
_TOP_SPEED = 0.1  # weights average 1, and the paper only means to adjust them


@dataclass(frozen=True, kw_only=True)
class Pso(Method):
    """log P(c) + sum of w(t) * log P(t|c), with P(t|c) = (1 + N(t|c)) / (V + sum of N(t|c)).

    The counts are the collection's present ones. The words and weights stay until the next fit.

    Without the swarm, w is a word's occurrences over the mean: 2 / 1.5 for "ball" below. Sport has
    (1 + 2) * (3 / 7) ** w = 0.969, and money (1 + 1) * (1 / 6) ** w = 0.183.

    >>> from searchnb import Classifier
    >>> clf = Classifier.create("example")
    >>> _ = clf.add_many([("sport", "ball goal goal"), ("sport", "ball"), ("money", "bank fee")])
    >>> round(clf.classify("ball", method="pso", steps=0).probability, 2)
    0.84
    """

    name = "pso"
    fitted = True

    words: int = 2000
    selection: str = "cdmi"
    particles: int = 130
    steps: int = 30
    seed: int = 0

    def __post_init__(self) -> None:
        self._require("words", 1, 20_000, whole=True)
        self._require("particles", 1, 1000, whole=True)
        self._require("steps", 0, 10_000, whole=True)
        self._require("seed", 0, 2**32, whole=True)
        if self.selection not in MEASURES:
            raise InputError(f"no selection {self.selection!r}; choose from {', '.join(MEASURES)}")

    @property
    def kinds(self) -> int:
        return WORD + 1

    def fit(self, corpus: Corpus) -> Parameters:
        rows, texts = corpus.sample(50_000, 20_000_000)
        features = corpus.analyzer.features(corpus.analyzer.codes(texts), len(texts), self.kinds)
        if not len(features.keys):
            return {"words": [], "weights": []}
        keys, occurrences = rank_words(self.selection, features, rows.classes)
        order = np.argsort(keys[: self.words])
        keys, start = keys[order], occurrences[order] / occurrences[order].mean()

        # The swarm is scored on as many documents as keep one step near a billion products.
        count = min(
            len(texts), max(100, 3 * 10**9 // (len(keys) * self.particles * len(corpus.labels)))
        )
        end = features.starts[count]
        places = np.minimum(keys.searchsorted(features.keys[:end]), len(keys) - 1)
        hits = keys[places] == features.keys[:end]
        present = np.zeros((count, len(keys)), np.float32)
        present[features.texts()[:end][hits], places[hits]] = 1
        error = _error(present, rows.classes[:count], _counts(corpus, keys), corpus.sizes)
        return {"words": keys.tolist(), "weights": self._swarm(error, start).tolist()}

    def _swarm(self, error: Callable[[Array], Array], start: Array) -> Array:
        if not self.steps:
            return start
        random = np.random.default_rng(self.seed)
        shape = self.particles, len(start)
        # Particles start between the paper's frequency ratios and plain Naive Bayes's weight of 1.
        blend = random.random((self.particles, 1))
        blend[0] = 0
        position = (1 - blend) * start + blend * random.uniform(0.5, 1.5, shape)
        speed = random.uniform(-_TOP_SPEED, _TOP_SPEED, shape)
        best, best_error = position.copy(), error(position)
        for _ in range(self.steps):
            own, shared = _PULL * random.random((2, *shape))
            leader = best[best_error.argmin()]
            speed = _INERTIA * speed + own * (best - position) + shared * (leader - position)
            speed = speed.clip(-_TOP_SPEED, _TOP_SPEED)
            position = np.maximum(position + speed, 1e-6)
            errors = error(position)
            better = errors < best_error
            best[better], best_error[better] = position[better], errors[better]
        return best[best_error.argmin()]  # type: ignore[no-any-return]

    def rule(self, views: Views, parameters: Parameters) -> Rule:
        keys = np.array(parameters["words"], np.int64)
        weights = np.array([*parameters["weights"], 0.0])

        def weight_of(features: Array) -> Array:
            places = keys.searchsorted(features)
            return np.where(np.append(keys, -1)[places] == features, weights[places], 0.0)

        def weigh(cells: Cells) -> tuple[Array, Array]:
            row = weight_of(cells.keys) * known(cells)
            return row, row[cells.rows()] * np.log1p(cells.values[:, 0])

        mass = _counts(views.corpus, keys).sum(axis=0)[None]
        if isinstance(views, LeftOut):
            mass = mass - views.missing_counts(keys)
        return Rule(log_prior(views.sizes, 1), -np.log(mass + max(len(keys), 1)), weigh)


def _counts(corpus: Corpus, keys: Array) -> Array:
    """N(t|c) as (words, classes)."""
    cells = corpus.cells(corpus.table(PRESENCE).select(keys))
    counts = np.zeros((len(keys), len(corpus.labels)))
    counts[keys.searchsorted(cells.keys)[cells.rows()], cells.classes] = cells.values[:, 0]
    return counts


def _error(present: Array, truth: Array, counts: Array, sizes: Array) -> Callable[[Array], Array]:
    """The sum of |P(c|x) - [x is in c]| for every particle at once."""
    likelihood = np.log((1 + counts) / (len(counts) + counts.sum(axis=0))).astype(np.float32)
    prior = log_prior(sizes, 1).astype(np.float32)[:, None]

    def error(swarm: Array) -> Array:
        weighted = likelihood[:, :, None] * swarm.T.astype(np.float32)[:, None, :]
        scores = (present @ weighted.reshape(len(counts), -1)).reshape(len(truth), len(sizes), -1)
        scores += prior
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        missed: Array = 1 - odds[np.arange(len(truth)), truth] / odds.sum(axis=1)
        return 2 * missed.sum(axis=0, dtype=float)  # type: ignore[no-any-return]

    return error
