"""Kernels that turn segmented text into words, and words into hashed features.

A feature is an int64 key: 3 bits of kind, 45 of hash, the TELLING bit, and 14 low bits left free
for a class. Keys are stored, so changing anything here changes the analyzer's fingerprint.
"""

import numpy as np

from searchnb.runtime.arrays import Array
from searchnb.runtime.jit import helper, light_helper

WORD, WORD_PAIR, CHARACTER, CHARACTER_PAIR, LETTER_TRIPLE, DISTANT_PAIR, DOCUMENT = range(7)
KINDS = DOCUMENT  # the number of kinds that a text has; DOCUMENT keys stand for whole documents
KIND_SHIFT = 60
CLASS_BITS = 14
CLASS_MASK = (1 << CLASS_BITS) - 1
TELLING = 1 << CLASS_BITS  # the feature holds a letter, digit or emoji, so it can carry an answer
HASH_MASK = (1 << KIND_SHIFT) - 2 * TELLING

_DISTANT_WORDS = 40  # distant pairs help short texts only, so they stop after this many words
_SEED = np.int64(0x2545F4914F6CDD1D)
_ODD = np.int64(-0x61C8864680B583EB)

# Scripts by fixed ranges, not by `unicodedata`, so that keys do not change with Python's version.
# From _SYLLABLE up, one character means enough to be a feature.
_SPACE, _MARK, _LETTER, _SYLLABLE, _HAN, _EMOJI = range(6)
SCRIPTS = np.full(0x20001, _MARK, np.uint8)
for _script, _spans in {
    _LETTER: "30-39 41-5a 61-7a c0-d6 d8-f6 f8-1fff 2c00-2dff a4d0-abff fb00-fdff 10000-1cfff",
    _MARK: "589-589 60c-60c 61b-61f 6d4-6d4 964-965",
    _SYLLABLE: "e00-109f 1100-11ff 1780-17ff 3041-30fa 30fc-31ff a000-a4cf ac00-d7ff",
    _HAN: "3005-3007 3400-9fff f900-faff 20000-20000",
    _EMOJI: "231a-231b 23e9-23fa 2600-27bf 2b50-2b55 1f000-1faff",
    _SPACE: "0-20 7f-a0 ad-ad 1680-1680 2000-200f 2028-202f 205f-206f fe00-fe0f feff-feff",
}.items():
    for _span in _spans.split():
        _first, _last = (int(end, 16) for end in _span.split("-"))
        SCRIPTS[_first : _last + 1] = _script


@light_helper
def _mix(state: np.int64, value: np.int64) -> np.int64:
    state = (state ^ value) * _ODD
    return state ^ (state >> 29)


@light_helper
def _key(kind: int, state: np.int64, telling: bool) -> np.int64:
    return (kind << KIND_SHIFT) | ((state * _ODD >> 4) & HASH_MASK) | (TELLING if telling else 0)


@light_helper
def _script_of(code: int) -> int:
    return SCRIPTS[np.uint64(min(code, 0x20000))]  # type: ignore[no-any-return]


@light_helper
def _contains(ordered: Array, key: np.int64) -> bool:
    low, high = 0, len(ordered)
    while low < high:
        middle = (low + high) // 2
        if ordered[middle] == key:
            return True
        low, high = (middle + 1, high) if ordered[middle] < key else (low, middle)
    return False


@helper
def find_words(codes: Array, texts: int, stop_keys: Array) -> tuple[Array, Array, Array]:
    """Where each text's words start; each word's span in `codes`; and each word's key.

    `codes` holds code points, with 0 between the segmenter's tokens and 30 between texts.
    jieba cuts `café` into pieces, so a break between two letters of one script is ignored.
    """
    size = len(codes)
    starts = np.empty(texts + 1, np.int64)
    spans = np.empty((size, 2), np.int32)
    keys = np.empty(size, np.int64)
    starts[0] = text = count = i = 0
    while i < size:
        code = codes[np.uint64(i)]
        script = _script_of(code)
        if script == _SPACE:
            if code == 30:
                text += 1
                starts[text] = count
            i += 1
            continue
        start, state, telling = i, _SEED, False
        while True:
            state = _mix(state, code)
            telling |= script != _MARK
            i += 1
            if i == size:
                break
            code = codes[np.uint64(i)]
            if code != 0:
                script = _script_of(code)
                if script == _SPACE:
                    break
            elif (
                _LETTER <= script <= _SYLLABLE
                and i + 1 < size
                and script == _script_of(codes[np.uint64(i + 1)])
            ):
                i += 1
                code = codes[np.uint64(i)]
            else:
                break
        word, key = np.uint64(count), _key(WORD, state, telling)
        spans[word, 0], spans[word, 1], keys[word] = start, i, key
        if not _contains(stop_keys, key):
            count += 1
    starts[texts] = count
    return starts, spans[:count], keys[:count]


@light_helper
def _put(keys: Array, origins: Array, n: int, key: np.int64, first: int, last: int) -> int:
    """Unsigned indexes spare numba's wrap-around test."""
    keys[np.uint64(n)] = key
    if len(origins):
        origins[np.uint64(n), 0], origins[np.uint64(n), 1] = first, last
    return n + 1


@helper
def list_features(
    codes: Array, word_starts: Array, spans: Array, words: Array, kinds: int, traced: bool
) -> tuple[Array, Array, Array]:
    """Every occurrence of a feature of the first `kinds` kinds, text by text.

    Returns where each text's features start, their keys, and if `traced` the first and last word
    of each.
    """
    texts = len(word_starts) - 1
    room = 5 * len(words) + 2 * len(codes) + 3 * texts
    if len(words) > _DISTANT_WORDS * texts:
        room -= 3 * (len(words) - _DISTANT_WORDS * texts)
    starts = np.empty(texts + 1, np.int64)
    keys = np.empty(room, np.int64)
    origins = np.empty((room if traced else 0, 2), np.int32)
    starts[0] = n = 0
    for text in range(texts):
        first, end = word_starts[text], word_starts[text + 1]
        for w in range(first, end):
            n = _put(keys, origins, n, words[np.uint64(w)], w, w)
        if kinds > WORD_PAIR and end > first:
            left = _SEED
            for w in range(first, end + 1):
                right = words[np.uint64(w)] if w < end else _SEED
                key = _key(WORD_PAIR, _mix(_mix(_ODD, left), right), False)
                n, left = _put(keys, origins, n, key, max(w - 1, first), min(w, end - 1)), right
        if kinds == KINDS and end > first:
            n = _list_characters(codes, spans, first, end, keys, origins, n)
            for w in range(first, min(end, first + _DISTANT_WORDS)):
                if _starts_with_letter(codes, spans, w):
                    for other in range(w + 2, min(end, w + 5)):
                        if _starts_with_letter(codes, spans, other):
                            both = words[np.uint64(w)] + words[np.uint64(other)]
                            key = _key(DISTANT_PAIR, _mix(_mix(_SEED, both), _SEED), False)
                            n = _put(keys, origins, n, key, w, other)
        starts[text + 1] = n
    return starts, keys[:n], origins[:n]


@light_helper
def _starts_with_letter(codes: Array, spans: Array, word: int) -> bool:
    return _script_of(codes[np.uint64(spans[np.uint64(word), 0])]) == _LETTER


@light_helper
def _list_characters(
    codes: Array, spans: Array, first: int, end: int, keys: Array, origins: Array, n: int
) -> int:
    """Characters and their pairs in Chinese-like scripts, triples in alphabets.

    The text's two ends, and any gap between words, count as one space.
    """
    space = np.int64(32)
    single, double = _mix(_SEED, space), _SEED  # hashes of the last one and two characters
    letters, dense, previous = 1, False, first
    for w in range(first, end):
        start, stop = spans[np.uint64(w), 0], spans[np.uint64(w), 1]
        gap = w + 1 == end or spans[np.uint64(w + 1), 0] > stop + 1 or codes[np.uint64(stop)] != 0
        for i in range(start, stop + (1 if gap else 0)):
            code = np.int64(codes[np.uint64(i)]) if i < stop else space
            if code == 0:
                continue
            script = _script_of(code)  # type: ignore[arg-type]
            alone, pair = _mix(_SEED, code), _mix(single, code)
            if script >= _SYLLABLE:
                n = _put(keys, origins, n, _key(CHARACTER, alone, True), w, w)
            letters = 0 if script >= _SYLLABLE else letters + 1
            if dense or letters == 0:
                n = _put(keys, origins, n, _key(CHARACTER_PAIR, pair, False), previous, w)
            elif letters >= 3:
                key = _key(LETTER_TRIPLE, _mix(double, code), script == _LETTER)
                n = _put(keys, origins, n, key, previous, w)
            single, double, dense = alone, pair, letters == 0
            previous = w if i < stop else min(w + 1, end - 1)
    return n


@helper
def count_features(
    codes: Array, words: tuple[Array, Array, Array], kinds: int
) -> tuple[Array, Array, Array]:
    """Where each text's distinct features start, their keys, and how often each occurs.

    `words` are from `find_words`.
    """
    starts, keys, _ = list_features(codes, words[0], words[1], words[2], kinds, False)
    texts = len(starts) - 1
    repeats = np.empty(len(keys), np.int32)
    longest = 1
    for text in range(texts):
        longest = max(longest, starts[text + 1] - starts[text])
    size = 2048 if texts > 1 else 256
    while size < 4 * longest:
        size *= 2
    seen = np.full(size, -1, np.int32)  # holds positions; those of earlier texts count as free
    n = begin = 0
    for text in range(texts):
        floor, end = n, starts[text + 1]
        for i in range(begin, end):
            key = keys[np.uint64(i)]
            slot = np.uint64((key >> 16) & (size - 1))
            while (seen[slot] >= floor) & (keys[np.uint64(max(seen[slot], 0))] != key):
                slot = (slot + np.uint64(1)) & np.uint64(size - 1)
            # Whether a feature is new cannot be foreseen, so that takes no branch.
            place = seen[slot] if seen[slot] >= floor else n
            keys[np.uint64(n)], repeats[np.uint64(n)], seen[slot] = key, 0, place
            repeats[np.uint64(place)] += 1
            n += 1 if place == n else 0
        starts[text + 1], begin = n, end
    return starts, keys[:n], repeats[:n]
