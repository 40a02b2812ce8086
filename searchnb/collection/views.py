"""Views of a corpus: as it is, or as it would be without each of several texts."""

import itertools
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from searchnb.collection.corpus import Corpus, Memo, Roster
from searchnb.collection.near_copies import near_copies
from searchnb.counts.cells import Absent, Cells
from searchnb.counts.statistics import OVERLAP, PRESENCE, Statistic
from searchnb.runtime.arrays import Array, group_starts, owners, ranges, unique
from searchnb.runtime.threads import in_threads
from searchnb.text.analyzer import Features
from searchnb.text.features import DOCUMENT, KIND_SHIFT


class Views(Memo):
    """One view, of the whole corpus."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus

    @cached_property
    def totals(self) -> Array:
        """(views, classes, kinds + 1, 2)"""
        return self.corpus.totals[None]

    @cached_property
    def sizes(self) -> Array:
        """(views, classes)"""
        return self.corpus.sizes[None]

    @cached_property
    def documents(self) -> Array:
        """(views,): each counted once, however many classes it has."""
        return np.array([self.corpus.document_count])

    def fold_shares(self, folds: int) -> Array:
        """(views, folds): how much to take of each fit, if each has not seen one fold."""
        return np.full((1, folds), 1 / folds)

    def counted_once(self, cells: Cells) -> Array:
        """(rows, 2): each row of the presence table summed, with each document counted once."""
        running = np.concatenate([[[0, 0]], cells.values.cumsum(axis=0)])
        sums = np.diff(running[cells.starts], axis=0)
        overlap = self.corpus.table(OVERLAP).select(cells.keys)
        sums[cells.keys.searchsorted(overlap.keys)] -= overlap.values
        return sums


class LeftOut(Views):
    """A view for each of some texts, without the group of documents that the text comes from.

    `groups` has each text's group, in order. `known` has those documents' texts that are at hand,
    by their hash; the others are fetched.
    """

    def __init__(
        self,
        corpus: Corpus,
        texts: Sequence[str],
        groups: Array,
        known: dict[int, str],
        statistic: Statistic,
        kinds: int,
    ) -> None:
        super().__init__(corpus)
        self._statistic = statistic
        bounds = group_starts(groups)
        self.groups = owners(bounds)  # of each text, counted from 0
        starts, members = near_copies(corpus).members(groups[bounds[:-1]])
        firsts = np.flatnonzero(
            (np.diff(members.text_hashes, prepend=0) != 0)
            | (np.diff(members.classes, prepend=-1) != 0)
        )
        self._member_keys, self._member_starts = members.keys, firsts
        self._least_hashes = np.minimum.reduceat(members.text_hashes, starts[:-1])
        copies, members = np.diff(firsts, append=starts[-1]), members.take(firsts)
        read, self._text_of = _with_members(corpus, texts, members, known)
        self._read = corpus.analyzer.features(corpus.analyzer.codes(read), len(read), kinds)
        end = self._read.starts[len(texts)]
        self.features = Features(
            self._read.starts[: len(texts) + 1], self._read.keys[:end], self._read.repeats[:end]
        )
        keys, places = np.unique(self._read.keys, return_inverse=True)
        self._counts = corpus.cells(corpus.table(statistic).select(keys))
        self._absent = Absent(
            firsts.searchsorted(starts),
            members.classes,
            copies,
            self._read.starts[self._text_of[:, None] + [0, 1]],
            self._counts.find(keys)[places],
            statistic.values(self._read),
        )
        rows = self._absent.rows[:end]
        cells = self._counts.without(self._absent, rows, self.features.texts(), self.groups)
        self.cells = cells._replace(keys=self.features.keys)

    def _missing(self, amounts: Array) -> Array:
        """(views, classes, ...): sums over each view's missing documents.

        `amounts` has a row for each text that was read.
        """
        absent, width = self._absent, len(self.corpus.labels)
        sums = np.zeros((len(absent.starts) - 1, width, *amounts.shape[1:]), amounts.dtype)
        each = (amounts[self._text_of].T * absent.copies).T
        np.add.at(sums, (owners(absent.starts), absent.classes), each)
        return sums if len(sums) == len(self.groups) else sums[self.groups]

    def folds(self, count: int) -> Array:
        """A fold for each text. It stays the same for as long as the text's group does."""
        folds: Array = self._least_hashes[self.groups] % count
        return folds

    def fold_shares(self, folds: int) -> Array:
        return np.eye(folds)[self.folds(folds)]

    @cached_property
    def copies(self) -> Array:
        """(views, classes): how many documents are missing."""
        return self._missing(np.ones(len(self._read.starts) - 1, np.int64))

    @cached_property
    def sizes(self) -> Array:
        sizes: Array = self.corpus.sizes - self.copies
        return sizes

    @cached_property
    def totals(self) -> Array:
        """Right for the kinds that were asked for."""
        assert self._statistic is PRESENCE
        places = self._read.texts() * (DOCUMENT + 1) + (self._read.keys >> KIND_SHIFT)
        size = (len(self._read.starts) - 1) * (DOCUMENT + 1)
        own = np.stack([np.bincount(places, column, size) for column in self._absent.values.T], -1)
        own = own.reshape(-1, DOCUMENT + 1, 2)
        own[:, DOCUMENT, 0] = 1
        totals: Array = self.corpus.totals - self._missing(own)
        return totals

    @cached_property
    def _absent_once(self) -> Absent:
        """As if there were one class, which held each document once."""
        firsts = np.unique(self._member_keys, return_index=True)[1]
        members = self._member_starts.searchsorted(firsts, "right") - 1
        copies = np.bincount(members, minlength=len(self._member_starts))
        return self._absent._replace(classes=np.zeros_like(self._absent.classes), copies=copies)

    @cached_property
    def documents(self) -> Array:
        absent = self._absent_once
        missing = np.bincount(owners(absent.starts), absent.copies).astype(np.int64)
        return self.corpus.document_count - missing[self.groups]

    def counted_once(self, cells: Cells) -> Array:
        """`cells` must be the views' own."""
        assert cells is self.cells
        return self.memo("once", self._count_once)

    def _count_once(self) -> Array:
        counts, size = self._counts, len(self._counts.keys)
        sums, rows = super().counted_once(counts), self._absent.rows[: len(self.features.keys)]
        whole = Cells(
            counts.keys, counts.views, np.arange(size + 1), np.zeros(size, np.int32), sums
        )
        once = np.zeros((len(rows), 2), np.int64)
        once[rows >= 0] = whole.without(
            self._absent_once, rows, self.cells.views, self.groups
        ).values
        return once

    def missing_counts(self, features: Array) -> Array:
        """(views, classes): by how much the sum of N(f|c) over these features is smaller."""
        held = np.isin(self._read.keys, features)
        return self._missing(np.bincount(self._read.texts(), held, len(self._read.starts) - 1))

    @cached_property
    def changed_rows(self) -> tuple[Cells, Cells]:
        """Every row that a group has a part in, with it and without it. Views go by `groups`."""
        absent, count = self._absent, len(self._absent.starts) - 1
        rows = absent.rows[ranges(*absent.spans.T)]
        groups = owners(absent.starts).repeat(np.diff(absent.spans)[:, 0])
        if count < len(absent.classes):
            both = unique(groups << 32 | rows + 1)
            groups, rows = both >> 32, (both & 0xFFFFFFFF) - 1
        nothing = absent._replace(starts=np.zeros(count + 1, np.int64))
        before, after = (
            self._counts.without(gone, rows, groups, np.arange(count)) for gone in (nothing, absent)
        )
        return before, after


def _with_members(
    corpus: Corpus, texts: Sequence[str], members: Roster, known: dict[int, str]
) -> tuple[list[str], Array]:
    """`texts` and then the members' other texts, and where each member's text stands."""
    hashes = members.text_hashes.tolist()
    if wanted := [i for i, text_hash in enumerate(hashes) if text_hash not in known]:
        fetched = corpus.fetch(members.take(np.array(wanted)))
        known = known | {hashes[i]: d.text for i, d in zip(wanted, fetched, strict=True)}
    read, places = list(texts), {text: place for place, text in enumerate(texts)}
    for text in map(known.__getitem__, hashes):
        if text not in places:
            places[text] = len(read)
            read.append(text)
    return read, np.array([places[known[text_hash]] for text_hash in hashes], np.int64)


def leave_out(
    whole: Corpus,
    texts: Sequence[str],
    text_hashes: Array,
    statistic: Statistic,
    kinds: int,
    use: Callable[[Array, LeftOut], None],
    excerpts: Sequence[str] | None = None,
) -> None:
    """Hand views of training texts to `use`, on threads, a few at a time to bound memory.

    Each text is left out with its equals and its near-copies. `use` also gets the positions in
    `texts` that the views belong to. With `excerpts`, one for each text, the views hold the
    features of those instead.
    """
    whole.table(statistic)  # loaded once, here, and not by each thread
    found, shown = near_copies(whole), texts if excerpts is None else excerpts
    groups = found.of(text_hashes)
    order = np.argsort(groups, kind="stable")
    # A group's other texts cost less than those that are scored, and they are read once.
    others = np.where(np.diff(groups[order], prepend=-1), found.sizes[groups[order]], 0) / 4
    lengths, own = (np.fromiter(map(len, t), np.int64, len(t))[order] + 5 for t in (shown, texts))
    costs = np.maximum(lengths, others * own).cumsum()
    bounds = group_starts(costs // (1_000_000 // (len(whole.labels) + 10) + 1)).tolist()

    def work(part: slice) -> None:
        chosen = order[part]
        places = chosen.tolist()
        known = dict(zip(text_hashes[chosen].tolist(), (texts[i] for i in places), strict=True))
        scored = [shown[i] for i in places]
        use(chosen, LeftOut(whole, scored, groups[chosen], known, statistic, kinds))

    in_threads(work, [slice(a, b) for a, b in itertools.pairwise(bounds)])
