"""User words that a segmenter would cut whatever it is told, such as `Edge Pro` or `Wi-Fi/6`."""

import itertools
import re
from collections.abc import Callable, Iterable

INNER_SPACE = "\ufe4f"  # stands for a space within a word; normalised text never holds it

# jieba looks for words only within runs of these characters.
_JOINABLE = re.compile(r"[\u4e00-\u9fd5a-z0-9+#&._%-]*")
_RARE_HAN = re.compile("[\u3400-\u4dbf\u9fd6-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_LETTER = "[0-9a-z\xc0-\xd6\xd8-\xf6\xf8-\u1fff]"


def is_phrase(word: str, segmenter: str) -> bool:
    """Whether it must be found before the segmenter runs. rjieba knows more Han characters."""
    return not _JOINABLE.fullmatch(_RARE_HAN.sub("", word) if segmenter == "rjieba" else word)


def _pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Finds the longest phrase at each place, but not within a word of an alphabet."""

    def rest(phrase: str) -> str:
        spelled = re.escape(phrase[1:]).replace(r"\ ", "[ \t\n]")
        return spelled + f"(?!{_LETTER})" * bool(re.match(_LETTER, phrase[-1]))

    branches = []
    ordered = sorted(phrases, key=lambda phrase: (phrase[0], -len(phrase)))
    for first, group in itertools.groupby(ordered, lambda phrase: phrase[0]):
        edge = f"(?<!{_LETTER}.)" * bool(re.match(_LETTER, first))
        branches.append(f"{re.escape(first)}{edge}(?:{'|'.join(map(rest, group))})")
    return re.compile(f"({'|'.join(branches)})")


def keeping(
    phrases: Iterable[str], cut: Callable[[str, bool], list[str]]
) -> Callable[[str, bool], list[str]]:
    """A segmenter that keeps these phrases whole, and leaves the rest to `cut`."""
    split, spaces = _pattern(phrases).split, str.maketrans(dict.fromkeys(" \t\n", INNER_SPACE))

    def cut_around(text: str, hmm: bool) -> list[str]:
        tokens: list[str] = []
        for number, piece in enumerate(split(text)):
            tokens += [piece.translate(spaces)] if number % 2 else cut(piece, hmm)
        return tokens

    return cut_around
