"""A collection's analyzer: its settings, and the words and features that they give."""

import zlib
from codecs import utf_32_le_encode
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from searchnb.errors import InputError
from searchnb.runtime.arrays import Array, offsets, owners
from searchnb.runtime.jit import Kernel, compiling
from searchnb.text.alphabets import add_breaks, cut_the_rest, is_plain
from searchnb.text.features import KINDS, count_features, find_words, list_features
from searchnb.text.normalise import WORD_BREAK, normaliser, simplified_forms
from searchnb.text.phrases import INNER_SPACE
from searchnb.text.segment import SEGMENTERS, segmenter

_find_words = Kernel(find_words)
_list_features = Kernel(list_features)
_count_features = Kernel(count_features)
_NO_KEYS = np.zeros(0, np.int64)
_CODE = np.dtype("<i4")
_PROBE = (
    "南京市长江大桥的研究生命起源說，ｉＰｈｏｎｅ１５ "
    "Café ß 3.5% C++ x_y привет 한국 😀 结婚的和尚未结婚的"
)


@dataclass(frozen=True)
class Settings:
    """How a collection cuts text into words."""

    segmenter: str = "rjieba"
    user_words: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()

    @classmethod
    def of(cls, segmenter: str, user_words: Iterable[str], stop_words: Iterable[str]) -> Settings:
        if segmenter not in SEGMENTERS:
            raise InputError(f"no segmenter {segmenter!r}; choose from {', '.join(SEGMENTERS)}")
        settings = cls(segmenter, _word_list(user_words), _word_list(stop_words))
        if segmenter == "whitespace" and settings.user_words:
            raise InputError("user words have no effect with the whitespace segmenter")
        return settings


def _word_list(words: Iterable[str]) -> tuple[str, ...]:
    listed = list(words) if isinstance(words, Iterable) else [None]
    if isinstance(words, str) or not all(isinstance(word, str) for word in listed):
        raise InputError("user words and stop words must be lists of strings")
    return tuple(sorted({normaliser().normalise(str(word)).strip() for word in listed} - {""}))


class Words(NamedTuple):
    """The words of several texts, in order."""

    starts: Array  # where each text's words start
    spans: Array  # of each word, in `codes`
    keys: Array
    codes: Array

    def spell(self, chosen: Array | slice) -> list[str]:
        joined = self.codes.tobytes().decode("utf-32-le").replace(INNER_SPACE, " ")
        return [joined[a:b].replace(WORD_BREAK, "") for a, b in self.spans[chosen].tolist()]

    def features(self, kinds: int) -> Features:
        return Features(*_count_features.sized(6 * len(self.codes))(self.codes, self[:3], kinds))

    def vocabulary(self) -> tuple[Array, list[str], Array]:
        """The distinct words as sorted keys and as strings, and each word's place among them."""
        keys, places = np.unique(self.keys, return_inverse=True)
        examples = np.empty(len(keys), np.int64)
        examples[places] = np.arange(len(places))  # `return_index` takes a slower sort
        return keys, self.spell(examples), places


class Features(NamedTuple):
    """The distinct features of several texts."""

    starts: Array
    keys: Array
    repeats: Array

    def texts(self) -> Array:
        """The number of the text that each feature belongs to."""
        return owners(self.starts)


def _encode(text: str) -> Array:
    return np.frombuffer(utf_32_le_encode(text)[0], _CODE)


def word_keys(words: Sequence[str]) -> Array:
    """The keys of words that are already normalised and segmented."""
    codes = _encode(WORD_BREAK.join(words).replace(" ", INNER_SPACE).replace(WORD_BREAK, " "))
    return _find_words.sized(2 * len(codes))(codes, 1, _NO_KEYS)[2]


class Analyzer:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.normalise, self.joined = normaliser().normalise, normaliser().joined
        self._cut = segmenter(settings.segmenter, settings.user_words)
        self._spares_jieba = settings.segmenter != "whitespace" and not any(
            map(is_plain, settings.user_words)
        )
        self.stop_keys = np.sort(word_keys(settings.stop_words))

    def codes(self, texts: Sequence[str]) -> Array:
        """Normalise and segment texts into the form that the kernels read."""
        return self.segmented(self.joined(texts))

    def segmented(self, joined: str) -> Array:
        """The `codes` of texts that are `joined` already."""
        # A start without Chinese is a sign of more.
        if "" < joined < "\u3400" and is_plain(joined[:40]) and self._spares_jieba and compiling():
            codes = add_breaks.sized(0)(_encode(cut_the_rest(joined, self._cut)))
            codes.flags.writeable = False  # as the other way gives it: numba compiles for each
            return codes
        return _encode(WORD_BREAK.join(self._cut(joined, False)))

    def words(self, codes: Array, texts: int) -> Words:
        return Words(*_find_words.sized(2 * len(codes))(codes, texts, self.stop_keys), codes)

    def features(self, codes: Array, texts: int, kinds: int = KINDS) -> Features:
        return self.words(codes, texts).features(kinds)

    def occurrences(self, words: Words, kinds: int) -> tuple[Array, Array]:
        """The key of every occurrence of a feature, and its first and last word."""
        run = _list_features.sized(4 * len(words.codes))
        return run(words.codes, words.starts, words.spans, words.keys, kinds, True)[1:]

    def split(self, text: str) -> list[str]:
        return self.words(self.codes([text]), 1).spell(slice(None))

    def locate(self, text: str) -> Iterator[tuple[str, int, int]]:
        """Each word, with its start and end in the text as it was typed."""
        words = self.words(self.codes([text]), 1)
        normalised = offsets(words.codes != 0)[words.spans]
        typed = offsets(np.array([len(self.normalise(c)) for c in text], np.int64))
        starts = np.searchsorted(typed, normalised[:, 0], "right") - 1
        ends = np.searchsorted(typed, normalised[:, 1])
        return zip(words.spell(slice(None)), starts.tolist(), ends.tolist(), strict=True)

    @cached_property
    def fingerprint(self) -> int:
        """Changes when an upgrade changes the features, which would make subtraction inexact."""
        keys = self.features(self.codes([_PROBE]), 1).keys.astype("<i8")
        return zlib.crc32(keys.tobytes() + "".join(simplified_forms().values()).encode())


@lru_cache(maxsize=8)
def analyzer_for(settings: Settings) -> Analyzer:
    return Analyzer(settings)
