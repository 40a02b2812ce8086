"""Searches the pool. It has no index: its normalised texts are scanned, a slice at a time."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from searchnb.collection.pool import PoolIndex, PoolState
from searchnb.errors import InputError
from searchnb.labelling.texts import PoolText, Progress
from searchnb.runtime.arrays import Array, offsets
from searchnb.text.normalise import TEXT_BREAK, normaliser

_TOKEN = re.compile(r'[()（）]|["“”][^"“”]*["“”]?|[^\s()（）"“”]+')
_LETTER = "0-9a-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u052f"  # of scripts that put spaces around words
_GAP = rf"[^\S{TEXT_BREAK}]"
_MOST_TOKENS = 200
STATES = ("waiting", "skipped", "labelled", "unlabelled")


@dataclass
class Found:
    """A page of the texts that match. `total` counts all, and `unlabelled` those with no label."""

    commit: int
    total: int
    unlabelled: int
    texts: list[PoolText]

    def as_dict(self) -> dict[str, Any]:
        return {**vars(self), "texts": [text.as_dict() for text in self.texts]}


class _Slice(NamedTuple):
    positions: Array
    joined: str
    starts: Array  # of each text in `joined`

    def holding(self, pattern: re.Pattern[str]) -> Array:
        places = np.fromiter(map(re.Match.start, pattern.finditer(self.joined)), np.int64)
        mask = np.zeros(len(self.positions), bool)
        mask[self.starts.searchsorted(places, "right") - 1] = True
        return mask


Test = Callable[[_Slice], Array]


def _pattern(term: str) -> re.Pattern[str] | None:
    """A word matches whole, and Chinese anywhere. It starts with a literal, which is quick."""
    open_start, open_end = term.startswith("*"), term.endswith("*")
    words = normaliser().normalise(term.strip('"“”').strip("*")).split()
    if not words:
        return None
    first, *others = map(re.escape, words)
    is_letter = re.compile(f"[{_LETTER}]").match
    if is_letter(words[0]) and not open_start:
        first += f"(?<![{_LETTER}]{first})"
    end = f"(?![{_LETTER}])" if is_letter(words[-1][-1]) and not open_end else ""
    return re.compile(f"{_GAP}*".join([first, *others]) + end)


def _joining(join: Any, tests: list[Test], empty: bool) -> Test:
    return lambda part: reduce(join, (t(part) for t in tests), np.full(len(part.positions), empty))


class Query:
    """Words must all occur. `OR`, `NOT`, brackets, "a phrase" and `prefix*` work as expected."""

    def __init__(self, text: str) -> None:
        self._tokens = _TOKEN.findall(text)[::-1]
        if len(self._tokens) > _MOST_TOKENS:
            raise InputError(f"the query has more than {_MOST_TOKENS} words, which is the limit")
        self.empty = not self._tokens
        self._wanted: list[re.Pattern[str]] = []
        self.test = self._any(False) if self._tokens else _joining(np.logical_and, [], True)
        if self._tokens:
            raise InputError(f"the query {text!r:.60} closes a bracket that is not open")

    def _any(self, negated: bool) -> Test:
        groups: list[list[Test]] = [[]]
        while self._tokens and self._tokens[-1] not in (")", "）"):
            if self._tokens[-1] in ("OR", "AND"):
                groups += [[]] * (self._tokens.pop() == "OR")
            else:
                groups[-1].append(self._one(negated))
        return _joining(
            np.logical_or, [_joining(np.logical_and, g, True) for g in groups if g], False
        )

    def _one(self, negated: bool) -> Test:
        token = self._tokens.pop()
        if token == "NOT" and self._tokens:
            inner = self._one(not negated)
            return lambda part: ~inner(part)
        if token in ("(", "（"):
            inner = self._any(negated)
            del self._tokens[-1:]
            return inner
        if not (pattern := _pattern(token)):
            return _joining(np.logical_and, [], token == "*")
        self._wanted += [pattern] * (not negated)
        return lambda part: part.holding(pattern)

    def highlights(self, text: str) -> list[tuple[int, int]]:
        """Where the wanted words stand in the text as it was typed."""
        if not self._wanted:
            return []
        forms = {character: normaliser().normalise(character) for character in set(text)}
        parts = list(map(forms.__getitem__, text))
        typed, joined = offsets(np.array(list(map(len, parts)), np.int64)), "".join(parts)
        spans: list[tuple[int, int]] = []
        for a, b in sorted(m.span() for pattern in self._wanted for m in pattern.finditer(joined)):
            start, end = int(typed.searchsorted(a, "right")) - 1, int(typed.searchsorted(b))
            if spans and start < spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
        return spans


def _slices(index: PoolIndex) -> Iterator[_Slice]:
    """They are kept for the next search."""
    for number, positions in enumerate(index.slices(index.in_order)):
        if (_Slice, number) not in index.cache:
            joined = normaliser().joined(index.texts(positions))
            lengths = np.array(list(map(len, joined.split(TEXT_BREAK))), np.int64)
            index.cache[_Slice, number] = _Slice(positions, joined, offsets(lengths + 1))
        yield index.cache[_Slice, number]


def matching(pool: PoolState, query: Query, state: str | None, progress: Progress | None) -> Array:
    """The positions of the texts that match, in the order in which they came."""
    if state not in (None, *STATES):
        raise InputError(f"no state {state!r:.40}; choose from {', '.join(STATES)}")
    found, done = [pool.index.in_order[: None if query.empty else 0]], 0
    for part in () if query.empty else _slices(pool.index):
        found.append(part.positions[query.test(part)])
        done += len(part.positions)
        if progress:
            progress(done, len(pool.index))
    positions = np.concatenate(found)
    if state:
        mask = ~pool.labelled if state == "unlabelled" else getattr(pool, state)
        positions = positions[mask[positions]]
    return positions
