"""Chooses the texts that are most worth labelling, from a random sample of the candidates.

A text's worth is the product of three things:

- doubt: how close its two likeliest classes are;
- news: its features that other texts of the sample share, and that few documents have;
- rarity: how small the classes are that it may belong to.

With no model only news counts, which leads through the pool's topics from the most common. Each
choice makes its own features old news, so a round of many is varied.
"""

from collections.abc import Callable

import numpy as np

from searchnb.collection.snapshot import Snapshot
from searchnb.counts.statistics import PRESENCE
from searchnb.documents import NO_CLASS
from searchnb.runtime.arrays import Array, group_starts, ranges
from searchnb.scoring.scorer import Scorer

_SAMPLE, _SAMPLE_CHARACTERS = 1_000, 36_000  # they bound the wait for one text
_FEWEST = 150  # texts in a sample, however long they are
_ROUND, _FOR_EACH = 500, 50  # the most choices from one sample, and its texts for each choice
_LONGEST = 600  # characters of a text that are looked at
_SHORTLIST = 6  # texts for each choice, where the whole evidence is slow to come by
_UNFAMILIAR = 0.5  # the share of a text's news that no document has, from which it is called so


def _doubt_and_rarity(snapshot: Snapshot, evidence: Array) -> Array:
    scores, unknown = evidence[:, :-1], evidence[:, -1] < 0
    sizes = snapshot.sizes + 1.0
    if snapshot.configuration.multi_label:
        first = int(snapshot.labels[0] == NO_CLASS)
        p = 1 / (1 + np.exp(-scores[:, first:].clip(-30, 30)))
        sizes = sizes[first:]
        doubt = np.maximum(1 - abs(2 * p - 1).min(axis=1), 1 - p.max(axis=1))
    elif len(sizes) > 1:
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        second, best = np.partition(p, -2, axis=1)[:, -2:].T
        doubt = 1 - (best - second)
    else:
        return np.ones(len(scores))
    rarity = p @ (1 / sizes) / p.sum(axis=1)
    worth: Array = (np.where(unknown, 1, doubt) + 1e-6) ** 2 * rarity
    return worth


class _News:
    """What each text of a sample would teach of the features that the sample shares."""

    def __init__(self, snapshot: Snapshot, codes: Array, texts: int) -> None:
        features = snapshot.analyzer.features(codes, texts)
        order = np.argsort(features.keys)
        ordered, owners = features.keys[order], features.texts()[order]
        starts = group_starts(ordered) if len(ordered) else np.zeros(1, np.int64)
        shared = np.flatnonzero(np.diff(starts) > 1)
        self._keys, self._holders = ordered[starts[shared]], owners
        self._starts, self._ends = starts[shared], starts[shared + 1]
        self._features = features
        holders = self._ends - self._starts
        self._weights = np.sqrt(holders - 1) * np.log((texts + 1) / holders)
        self._seen = np.zeros(len(shared))
        cells = snapshot.cells(snapshot.table(PRESENCE).select(self._keys))
        self._seen[self._keys.searchsorted(cells.keys)] = cells.row_sums(cells.values[:, 0])
        self._lengths = (np.diff(features.starts) + 5) ** 0.75
        self._sums = self._by_text(np.arange(len(shared)), self._worth(slice(None)))

    def _worth(self, features: Array | slice) -> Array:
        worth: Array = self._weights[features] / (1 + self._seen[features]) ** 2
        return worth

    def _by_text(self, features: Array, values: Array) -> Array:
        starts, ends = self._starts[features], self._ends[features]
        holders = self._holders[ranges(starts, ends)]
        return np.bincount(holders, np.repeat(values, ends - starts), len(self._lengths))

    def worth(self) -> Array:
        worth: Array = (self._sums.clip(0) + 1e-3) / self._lengths
        return worth

    def take(self, text: int) -> float:
        """Count a text as labelled. Returns the share of its news that was wholly new."""
        keys = self._features.keys[self._features.starts[text] : self._features.starts[text + 1]]
        own = self._keys.searchsorted(keys[np.isin(keys, self._keys)])
        before, weights = self._worth(own), self._weights[own]
        new = weights[self._seen[own] == 0].sum() / weights.sum() if len(own) else 1.0
        self._seen[own] += 1
        self._sums = self._sums - self._by_text(own, before - self._worth(own))
        return float(new)


def _best(
    snapshot: Snapshot, model: Scorer | None, texts: list[str], count: int
) -> list[tuple[int, str]]:
    codes = snapshot.analyzer.codes(texts)
    news, worth = _News(snapshot, codes, len(texts)), np.ones(len(texts))
    if model and model.further and model.further.batch:  # an encoder takes milliseconds a text
        worth = _doubt_and_rarity(snapshot, model.count_evidence(codes, len(texts)))
        listed = np.argsort(-worth * news.worth())[: _SHORTLIST * count]
        few, worth = [texts[i] for i in listed.tolist()], np.zeros(len(texts))
        worth[listed] = _doubt_and_rarity(snapshot, model.evidence(few, model.analyzer.codes(few)))
    elif model:
        worth = _doubt_and_rarity(snapshot, model.evidence(texts, codes))
    chosen = []
    for _ in range(count):
        best = int((worth * news.worth()).argmax())
        unfamiliar = news.take(best) >= _UNFAMILIAR or len(snapshot.labels) < 2
        chosen.append((best, "unfamiliar" if unfamiliar else "doubtful"))
        worth[best] = -1
    return chosen


def choose(
    snapshot: Snapshot,
    model: Scorer | None,
    candidates: int,
    read: Callable[[Array], list[str]],
    count: int,
) -> list[tuple[int, str]]:
    """The numbers of `count` of the candidates, each with the reason. `read` gives their texts."""
    random = np.random.default_rng(snapshot.manifest.commit)
    chosen: dict[int, str] = {}
    while wanted := min(count - len(chosen), _ROUND):
        most = max(_SAMPLE, _FOR_EACH * wanted)
        sample = random.choice(candidates, min(most + len(chosen), candidates), replace=False)
        sample = sample[~np.isin(sample, list(chosen))]
        texts: list[str] = []
        room = _SAMPLE_CHARACTERS * most // _SAMPLE
        while len(texts) < len(sample) and (room > 0 or len(texts) < 2 * wanted):
            more = [text[:_LONGEST] for text in read(sample[len(texts) : len(texts) + _FEWEST])]
            texts += more
            room -= sum(map(len, more))
        chosen |= {int(sample[i]): why for i, why in _best(snapshot, model, texts, wanted)}
    return list(chosen.items())
