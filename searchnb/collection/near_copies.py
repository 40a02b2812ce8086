"""Groups of documents that are left out together: equal texts, and near-copies.

A repost, a filled-in template or an augmented text gives away the answer to its original, so an
estimate that keeps one while it scores the other is far too high.
"""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from searchnb.collection.corpus import Corpus, Roster
from searchnb.collection.quotations import passages, quoting_pairs
from searchnb.collection.resemblance import (
    ALIKE,
    NO_PAIRS,
    VERY_ALIKE,
    Resemblance,
    Shingles,
    letters_of,
    shingles,
)
from searchnb.runtime.arrays import Array, group_starts, offsets, owners, ranges
from searchnb.runtime.threads import in_threads

# A large collection is first judged by this much of it, and is read to the end only if so large a
# share of its texts seem to have near-copies.
_TRIAL_TEXTS, _TRIAL_CHARACTERS, _HARMLESS_SHARE = 24_000, 3_000_000, 0.05
_BATCH_CHARACTERS, _BATCHES_AT_ONCE = 200_000, 16
# So many different texts of one form are a pattern that new texts will follow too, and no copies:
# the first number where they are most of a class, and the second anywhere.
_PATTERN_IN_CLASS, _PATTERN = 20, 1000


class Groups:
    """`numbers` has each roster row's group, which goes by the first of its rows.

    `texts` has some texts that were read in the search, by their hash.
    """

    def __init__(self, roster: Roster, numbers: Array, texts: dict[int, str]) -> None:
        self.roster, self.numbers, self._texts = roster, numbers, texts

    def of(self, text_hashes: Array) -> Array:
        """The group of each of these texts of the collection."""
        numbers: Array = self.numbers[self.roster.text_hashes.searchsorted(text_hashes)]
        return numbers

    @cached_property
    def sizes(self) -> Array:
        """The number of different texts, by group."""
        firsts = group_starts(self.roster.text_hashes)[:-1]
        return np.bincount(self.numbers[firsts], minlength=len(self.numbers))

    @property
    def near_copies(self) -> int:
        """How many different texts there are beyond the first of each group."""
        return int(self.sizes.sum() - np.count_nonzero(self.sizes))

    @cached_property
    def _by_group(self) -> tuple[Array, Array]:
        counts = np.bincount(self.numbers, minlength=len(self.numbers))
        return np.argsort(self.numbers, kind="stable"), offsets(counts)

    def members(self, groups: Array) -> tuple[Array, Roster]:
        """The rows of these groups, one group after another, and where each group's start."""
        order, starts = self._by_group
        first, end = starts[groups], starts[groups + 1]
        return offsets(end - first), self.roster.take(order[ranges(first, end)])

    def distinct(self, rows: Roster) -> Roster:
        """The first of these rows for each group and class."""
        rows = rows.distinct()
        groups = self.of(rows.text_hashes)
        shared = np.flatnonzero(self.sizes[groups] > 1)
        keep = self.sizes[groups] == 1
        cells = groups[shared] << 32 | rows.classes[shared]
        keep[shared[np.unique(cells, return_index=True)[1]]] = True
        return rows.take(keep)

    def _read(self, corpus: Corpus, rows: Roster) -> list[str]:
        texts = [self._texts.get(text_hash, "") for text_hash in rows.text_hashes.tolist()]
        unread = [i for i, text in enumerate(texts) if not text]
        fetched = corpus.fetch(rows.take(np.array(unread, np.int64)))
        for i, document in zip(unread, fetched, strict=True):
            texts[i] = document.text
        return texts

    def sample(self, corpus: Corpus, documents: int, characters: int) -> tuple[Roster, list[str]]:
        """A text for each of the first groups in hash order, up to either limit.

        Its near-copies count towards the characters, since they are read to be left out.
        """
        rows = self.distinct(corpus.roster).take(slice(documents))
        sizes = self.sizes[self.of(rows.text_hashes)].tolist()
        texts: list[str] = []
        while len(texts) < len(sizes) and characters > 0:
            for text in self._read(corpus, rows.take(slice(len(texts), len(texts) * 5 // 4 + 250))):
                if characters > 0:
                    characters -= len(text) * sizes[len(texts)]
                    texts.append(text)
        return rows.take(slice(len(texts))), texts

    def folds(self, count: int) -> Array:
        """A fold for each roster row. Classes are spread evenly, and groups stay together."""
        firsts = np.flatnonzero(self.sizes)
        order = firsts[np.lexsort((-self.sizes[firsts], self.roster.classes[firsts]))]
        folds = np.empty(len(self.numbers), np.int64)
        folds[order] = np.arange(len(order)) % count
        by_row: Array = folds[self.numbers]
        return by_row


class _Finder:
    """Reads a collection's different texts in hash order, as far as it is asked to."""

    def __init__(self, corpus: Corpus, complete: bool) -> None:
        self._corpus, self._starts = corpus, group_starts(corpus.roster.text_hashes)
        self._complete, self._passages = complete, [NO_PAIRS]
        self._texts = len(self._starts) - 1
        self._parts: list[Shingles] = []
        self._read = self._characters = 0
        self._kept: dict[int, str] = {}  # the first texts, which a fit's sample will want

    def _analyse(self, batch: list[str], first: int) -> tuple[Shingles, Array]:
        letters = letters_of(batch)
        return shingles(letters), passages(batch, letters, first) if self._complete else NO_PAIRS

    def _read_on(self, texts: int, characters: float) -> None:
        batches = self._batches(texts, characters)
        for some in itertools.batched(batches, _BATCHES_AT_ONCE, strict=False):
            for part, quoted in in_threads(lambda batch: self._analyse(*batch), some):
                self._parts.append(part)
                self._passages.append(quoted)

    def _batches(self, texts: int, characters: float) -> Iterator[tuple[list[str], int]]:
        """Each with the number of its first text."""
        step = 100
        while self._read < min(texts, self._texts) and self._characters < characters:
            rows = self._starts[self._read : min(self._read + step, texts, self._texts)]
            chosen = self._corpus.roster.take(rows)
            batch = [document.text for document in self._corpus.fetch(chosen)]
            if self._read < _TRIAL_TEXTS and self._characters < _TRIAL_CHARACTERS:
                self._kept.update(zip(chosen.text_hashes.tolist(), batch, strict=True))
            yield batch, self._read
            self._read += len(batch)
            length = sum(map(len, batch))
            self._characters += length
            step = min(4 * step, _BATCH_CHARACTERS * len(batch) // (length + 1) + 100)

    def _in_pattern(self, firsts: Array) -> Array:
        """Whether each text's group is too large to be one of copies."""
        classes, sizes = self._corpus.roster.classes[self._starts[:-1]], np.bincount(firsts)
        shared = np.flatnonzero(sizes[firsts] >= _PATTERN_IN_CLASS)
        cells, counts = np.unique(firsts[shared] << 32 | classes[shared], return_counts=True)
        dominant = 4 * counts > 3 * np.bincount(classes[: self._read])[cells & 0xFFFFFFFF]
        patterns = sizes > _PATTERN
        patterns[cells[dominant & (counts >= _PATTERN_IN_CLASS)] >> 32] = True
        by_text: Array = patterns[firsts]
        return by_text

    def _groups(self) -> Groups:
        """Unread texts stand alone. A pattern falls apart into its closest copies, if any."""
        firsts = np.arange(self._texts)
        if self._parts:
            resemblance = Resemblance(self._parts)
            found = resemblance.firsts(ALIKE, quoting_pairs(self._passages))
            if (loose := self._in_pattern(found)).any():
                found = np.where(loose, resemblance.firsts(VERY_ALIKE), found)
                found = np.where(self._in_pattern(found), firsts[: self._read], found)
            firsts[: self._read] = found
        return Groups(self._corpus.roster, self._starts[firsts][owners(self._starts)], self._kept)

    def find(self) -> Groups:
        if not self._complete:
            self._read_on(_TRIAL_TEXTS, _TRIAL_CHARACTERS)
            groups = self._groups()
            # Both texts of a pair are among those read with the square of their share.
            seen = groups.near_copies * self._texts
            if self._read == self._texts or seen < _HARMLESS_SHARE * self._read**2:
                return groups
        self._read_on(self._texts, np.inf)
        return self._groups()


def near_copies(corpus: Corpus, *, complete: bool = False) -> Groups:
    """The groups of a corpus, which are found once.

    A large corpus with too few near-copies to mislead a fit is not read to the end, unless
    `complete` is asked for. That also joins texts that quote each other, which mislead an estimate
    more than a fit. From then on the complete groups serve every caller.
    """
    found: dict[bool, Groups] = corpus.memo(Groups, dict)
    if True not in found and complete not in found:
        found[complete] = _Finder(corpus, complete).find()
    return found.get(True) or found[False]
