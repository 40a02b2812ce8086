"""Folds the spellings of a text into one: NFKC, case, and Traditional to Simplified."""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, partial

WORD_BREAK = "\0"
TEXT_BREAK = "\x1e"

# NFKC would replace these anyway, but without them little is left to do in most Chinese text.
_REPLACED = tuple(zip("，：！？（）；\u3000", ",:!?(); ", strict=True))
_HAN = "\u4e00-\u9fff"
# All that may change or join what follows, but for Traditional characters. That leaves out Chinese
# characters, ASCII's digits, and most punctuation of both.
_UNSTABLE = "<->A-Za-z\x7f-\u2012\u2017\u2020-\u3000\u3003-\u3007\u3012-\u4dff\ua000-\U0010ffff"
_nfkc = partial(unicodedata.normalize, "NFKC")
_nfkd = partial(unicodedata.normalize, "NFKD")
_each_han = re.compile(f"[{_HAN}]").sub
_MAYBE_MARKS = "[^\0-\u02ff\u3400-\u9fff\uac00-\ud7ff]{100,}"


def _with_marks_in_order(match: re.Match[str]) -> str:
    """NFKC sorts combining marks in quadratic time, unless they are sorted already."""
    decomposed = "".join(map(_nfkd, match[0]))
    runs = itertools.groupby(decomposed, lambda character: unicodedata.combining(character) > 0)
    return "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)


def _safely_nfkc(pieces: list[str]) -> Iterator[str]:
    if max(map(len, pieces)) > 500:
        ordered = partial(re.sub, _MAYBE_MARKS, _with_marks_in_order)
        pieces = [ordered(piece) if len(piece) > 500 else piece for piece in pieces]
    return map(_nfkc, pieces)


def _composed(text: str) -> str:
    if len(text) < 200:
        return _nfkc(text)
    if unicodedata.is_normalized("NFKC", text):
        return text
    # One odd character sends a whole string down the slow path, so strings are kept short.
    mark = max(TEXT_BREAK, ",", key=text.count)
    return mark.join(_safely_nfkc(text.split(mark)))


@cache
def simplified_forms() -> dict[str, str]:
    """OpenCC's Simplified form of each Traditional character, without regard to context."""
    import opencc

    characters = list(map(chr, range(0x4E00, 0xA000)))
    converted = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    forms = {old: new for old, new in zip(characters, converted, strict=True) if old != new}
    return {old: forms.get(new, new) for old, new in forms.items()}


class Normaliser:
    def __init__(self) -> None:
        self._forms = simplified_forms()
        # A Traditional character, or else a stretch up to the next Chinese character.
        first, rest = _UNSTABLE + "".join(self._forms), f"(?<![{_HAN}])[^{_HAN}]*"
        self._unstable = re.compile(f"[{first}](?:{rest})?").sub

    def _folded(self, match: re.Match[str]) -> str:
        if (found := match[0]) in self._forms:
            return self._forms[found]
        if found.isascii():
            return found.lower()
        # NFKC makes Chinese characters of radicals and their like.
        return _each_han(lambda han: self._forms.get(han[0], han[0]), _composed(found).casefold())

    def normalise(self, text: str) -> str:
        return self.joined((text,))

    def joined(self, texts: Sequence[str]) -> str:
        """Several texts at once, with TEXT_BREAK between them and neither break within them."""
        text, several = TEXT_BREAK.join(texts), len(texts) > 1
        broken = text.count(TEXT_BREAK) >= len(texts) if several else TEXT_BREAK in text
        if broken or WORD_BREAK in text:
            return self.joined([t.replace(TEXT_BREAK, " ").replace(WORD_BREAK, " ") for t in texts])
        if text.isascii():
            return text.lower()
        if several and 2 * sum(map(str.isascii, texts)) >= len(texts):
            others = self.joined(list(itertools.filterfalse(str.isascii, texts)))
            folded = iter(others.split(TEXT_BREAK))
            return TEXT_BREAK.join([t.lower() if t.isascii() else next(folded) for t in texts])
        for old, new in _REPLACED:
            if old in text:
                text = text.replace(old, new)
        return self._unstable(self._folded, text)


@cache
def normaliser() -> Normaliser:
    return Normaliser()
