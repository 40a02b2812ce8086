"""Folds the spellings of a text into one: NFKC, case, and Traditional to Simplified."""

import re
import unicodedata
from functools import cache

WORD_BREAK = "\0"
TEXT_BREAK = "\x1e"

# Two marks are reserved for the kernels. The rest is what NFKC would do anyway, but with these
# few replaced most Chinese text passes its quick check, which is ten times as fast.
_REPLACED = (
    (WORD_BREAK, " "),
    (TEXT_BREAK, " "),
    *zip("，：！？（）；\u3000", ",:!?(); ", strict=True),
)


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
        forms = simplified_forms()
        self._traditional = re.compile(f"[{''.join(forms)}]").sub
        self._simplify = lambda match: forms[match[0]]

    def normalise(self, text: str) -> str:
        for old, new in _REPLACED:
            if old in text:
                text = text.replace(old, new)
        if text.isascii():
            return text.lower()
        return self._traditional(self._simplify, unicodedata.normalize("NFKC", text).casefold())


@cache
def normaliser() -> Normaliser:
    return Normaliser()
