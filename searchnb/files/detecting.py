"""Which encoding some bytes are in. Valid UTF-8 is UTF-8, and chardet judges the rest."""

import codecs
import itertools
import re
import unicodedata
from collections.abc import Sequence

UTF8 = "utf-8"

# chardet scores all that it is shown, so plain English around a few Chinese words would outvote
# them. It is shown the words that hold a byte beyond ASCII.
_WORD = re.compile(rb"[A-Za-z]{0,8}+(?:[\x80-\xff]{1,2000}+(?:[0-9@-~][A-Za-z]{0,8}+)?){1,500}+")
_LONE_NUL = re.compile(rb"[^\0]\0[^\0]")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_SHOWN = 4096  # bytes
_CONFIRMING = 400  # bytes that suffice if the encoding of its neighbours fits a file
_LEAST_CONFIDENCE, _CLEAR = 0.01, 0.3
_LEAD = 1.5  # times the confidence of any encoding that reads the words differently
_COMMON = ("gb18030", "big5hkscs", "cp1252", "utf-16", "utf-16-le")  # a few bytes show no other
_FEW = 24  # bytes beyond ASCII, which say less than a file's neighbours do
_WRITTEN = re.compile(
    "[\u2000-\u9fff\uff00-\uffef\U0001f000-\U0001faff]|[A-Za-z][À-ſ]|[À-ſ][A-Za-z]"
)


def fault(data: bytes, encoding: str, final: bool = False) -> int | None:
    """The position of the first byte that the encoding cannot read, if any."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(data, final)
    except UnicodeError as error:
        return getattr(error, "start", 0)
    return None


def is_wide(data: bytes) -> bool:
    """Whether it may be UTF-16 or UTF-32, whose NULs are not mere padding."""
    start = data[:400]
    return start.startswith(_WIDE_MARKS) or 60 * len(_LONE_NUL.findall(start)) > len(start)


def _words(data: bytes, most: int = _SHOWN) -> list[bytes]:
    """The first distinct words."""
    words, size = dict[bytes, None](), 0
    for match in itertools.islice(_WORD.finditer(data), 20_000):
        size += 0 if match[0] in words else len(match[0])
        words[match[0]] = None
        if size > most:
            break
    return list(words)


def mostly_utf8(data: bytes, most: int = _SHOWN) -> bool:
    """Whether much of it is UTF-8, so that any other encoding would garble that much."""
    words = _words(data, most)
    valid = sum(len(word) for word in words if word.decode(UTF8, "ignore").encode() == word)
    return 3 * valid > sum(map(len, words))


def _judged(shown: bytes) -> str | None:
    """chardet's choice, if it is confident of it and of no other reading."""
    import chardet

    ranked = chardet.detect_all(
        shown,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
        no_match_encoding=None,
    )
    scores = {found["encoding"]: found["confidence"] for found in ranked if found["encoding"]}
    top = max(scores.values(), default=0)
    close = [encoding for encoding, confidence in scores.items() if _LEAD * confidence > top]
    # Windows' code pages share many letters, and a stray quote mark or pound sign scores little.
    western = scores.get("cp1252") == top and all(name.startswith("cp125") for name in close)
    if western and (top >= _LEAST_CONFIDENCE or not re.search(rb"[\x80-\xff]{2}", shown)):
        return "cp1252"
    if top < _LEAST_CONFIDENCE:
        return None
    alike = len({shown.decode(encoding, "replace") for encoding in close}) == 1
    return close[0] if alike and (len(shown) > 12 or close[0] in _COMMON) else None


def _is_clearly(shown: bytes, encoding: str) -> bool:
    """Asking chardet about one encoding takes a quarter of the time."""
    import chardet

    found = chardet.detect(shown, include_encodings=[encoding], no_match_encoding=None)
    return found["confidence"] >= _CLEAR


def _has_few_letters(data: bytes, encoding: str) -> bool:
    """Beyond ASCII, however often each occurs. chardet makes letters of spaces and punctuation."""
    beyond = (c for c in set(data.decode(encoding, "ignore")) if not c.isascii())
    return sum(unicodedata.category(c)[0] in "LC" for c in beyond) <= _FEW // 2


def encoding_of(data: bytes, final: bool = True, usual: str | None = None) -> str | None:
    """None if it is in doubt. `usual` is the encoding of the files that lie beside this one."""
    if is_wide(data) and (wide := _judged(data[:_SHOWN])) and wide.startswith(("utf-16", "utf-3")):
        return wide
    fits = usual is not None and fault(data, usual, final) is None
    few = fits and len(data) - len(data.decode("ascii", "ignore")) <= _FEW
    if fault(data, UTF8, final) is None:
        # A few characters of GBK can be valid UTF-8 by chance, though as nothing that people write.
        by_chance = few and not data.isascii() and not _WRITTEN.search(data.decode(UTF8, "ignore"))
        return usual if by_chance and not data.startswith(codecs.BOM_UTF8) else UTF8
    if few:
        return usual
    most = _CONFIRMING if fits else _SHOWN
    if mostly_utf8(data, most):
        return None
    shown = b" ".join(_words(data, most))
    if usual and fits and (_is_clearly(shown, usual) or _has_few_letters(data, usual)):
        return usual
    return _judged(shown) or (usual if fits else None)


def usual_encoding(heads: Sequence[bytes]) -> str | None:
    """The encoding that most of these files share, if it is not a form of Unicode."""
    telling = [head for head in heads if not head.isascii() and not is_wide(head)]
    legacy = [head for head in telling if fault(head, UTF8) is not None]
    if 2 * len(legacy) < len(telling) or not legacy:
        return None
    # A head may end within a character, so its last word is used only if it is the only one.
    words = (b" ".join((own := _words(head))[:-1][:20] or own) for head in legacy)
    return _judged(b"\n".join(words))
