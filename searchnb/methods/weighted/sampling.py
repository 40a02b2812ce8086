"""What the fit learns from: a sample of documents, and short excerpts of the long ones.

Each is scored from the counts without its document and that document's near-copies.
"""

import random

import numpy as np

from searchnb.collection.corpus import Corpus, Roster
from searchnb.collection.near_copies import near_copies
from searchnb.collection.views import LeftOut, leave_out
from searchnb.counts.statistics import PRESENCE
from searchnb.documents import NO_CLASS
from searchnb.methods.no_class import handicaps
from searchnb.methods.weighted.adjustments import FOLDS
from searchnb.methods.weighted.evidence import SHAPE, class_context, sum_evidence, sum_shares
from searchnb.methods.weighted.newton import Choices
from searchnb.methods.weighted.separating import Part
from searchnb.runtime.arrays import Array
from searchnb.text.features import KINDS

_CHARACTERS, _PAIRS = 7_000_000, 2_500_000
_RIVALS, _OTHERS = 9, 4  # with more classes, a text is fitted against its closest and a few more
# Lengths in UTF-8 bytes, which hold about as much meaning in one script as in another.
_LONG_TEXT, _SHORTEST_EXCERPT, _LONGEST_EXCERPT = 400, 30, 600
_EXCERPT_SHARE = 0.3  # of the long texts


def _excerpt(text: str, text_hash: int) -> str | None:
    """A stretch of a long text, the same in every fit. Short stretches are the likelier."""
    if 4 * len(text) < _LONG_TEXT or (size := len(text.encode())) < _LONG_TEXT:
        return None
    chance = random.Random(text_hash)
    if chance.random() > _EXCERPT_SHARE:
        return None
    longest, spaced = min(_LONGEST_EXCERPT, size / 4), " ".join(text.split())
    length = int(_SHORTEST_EXCERPT * (longest / _SHORTEST_EXCERPT) ** chance.random())
    length = length * len(text) // size
    start = int(chance.random() * max(len(spaced) - length, 0))
    return spaced[start : start + length]


def draw(
    corpus: Corpus, whole: Corpus, eligible: Array, limit: int, with_features: bool
) -> tuple[Roster, Choices, list[Part]]:
    """Up to `limit` documents of `corpus` in the eligible classes, by the counts of `whole`.

    The choices of those documents come first, and then those of the excerpts. The parts have their
    features, if those are asked for.
    """
    limit = min(limit, max(500, _PAIRS // max(len(eligible), 1)))
    # The fits that each hide a fold share the budget of one, more or less.
    share = len(corpus.roster.classes) / max(len(whole.roster.classes), 1)
    rows, texts = near_copies(whole).sample(corpus, int(share * limit), int(share * _CHARACTERS))
    texts = [text for text, keep in zip(texts, eligible[rows.classes], strict=True) if keep]
    rows = rows.take(eligible[rows.classes])
    excerpts = list(map(_excerpt, texts, rows.text_hashes.tolist(), strict=False))
    sources = np.array([*range(len(texts)), *(i for i, e in enumerate(excerpts) if e)], np.int64)
    truth, count = rows.classes[sources], min(int(eligible.sum()), 1 + _RIVALS + _OTHERS)
    no_class = whole.labels[:1] == [NO_CLASS] and bool(eligible[0])
    evidence = np.empty((len(sources), count, np.prod(SHAPE)), np.float32)
    classes = np.empty((len(sources), count), np.int64)
    amounts, parts = np.empty(len(sources)), []

    def fill(part: Array, views: LeftOut) -> None:
        context = class_context(views)
        closeness = np.zeros(views.sizes.shape)
        if count < eligible.sum():
            closeness = sum_shares.sized(4 * len(views.cells.classes))(*views.cells[1:], context[0])
            # "No class" rivals any text by its bias alone, which a random draw would overrate.
            if no_class:
                closeness[:, 0] = closeness.max() + 1
        classes[part] = _candidates(closeness, truth[part], eligible, count, int(part[0]))
        places = np.full(closeness.shape, -1)
        np.put_along_axis(places, classes[part], np.arange(count), axis=1)
        run = sum_evidence.sized(25 * len(views.cells.classes) + len(part) * evidence[0].size // 2)
        amounts[part] = run(*views.features, *views.cells[2:], *context, places, evidence, part)
        if with_features:
            parts.append(Part(part, views.features, views.folds(FOLDS)))

    originals, scored = [texts[i] for i in sources.tolist()], [*texts, *filter(None, excerpts)]
    leave_out(whole, originals, rows.text_hashes[sources], PRESENCE, KINDS, fill, scored)
    counts = np.ones(count)
    counts[1 + _RIVALS :] = max((eligible.sum() - 1 - _RIVALS) / _OTHERS, 1)
    parts.sort(key=lambda part: part.places[0])  # threads finish in any order
    return rows, Choices(evidence, amounts, classes, counts, handicaps(corpus)[classes]), parts


def _candidates(closeness: Array, truth: Array, eligible: Array, count: int, seed: int) -> Array:
    """For each text: its class, then its closest rivals, then others at random."""
    closeness[:, ~eligible] = -1
    closeness[np.arange(len(truth)), truth] = np.inf
    ranked = np.argsort(-closeness, axis=1, kind="stable")[:, : eligible.sum()]
    ranked[:, 1 + _RIVALS :] = np.random.default_rng(seed).permuted(
        ranked[:, 1 + _RIVALS :], axis=1
    )
    return ranked[:, :count]
