"""The segmenters: jieba's precise mode without HMM, in two engines, or none."""

import warnings
from collections.abc import Callable
from functools import lru_cache

from searchnb.runtime.locking import loading
from searchnb.text.phrases import is_phrase, keeping

NEVER_WHOLE = "\t0"  # ends a user word that is to be split, as the frequency 0 does for jieba
SEGMENTERS = ("rjieba", "jieba", "whitespace")

Cut = Callable[[str, bool], list[str]]  # the flag is rjieba's `hmm`, always False


@lru_cache(maxsize=4)
def segmenter(name: str, user_words: tuple[str, ...]) -> Cut:
    if name == "whitespace":
        return lambda text, _hmm: [text]
    entries = [(word.removesuffix(NEVER_WHOLE), word.endswith(NEVER_WHOLE)) for word in user_words]
    words = [(word, split) for word, split in entries if not is_phrase(word, name)]
    phrases = [word for word, split in entries if is_phrase(word, name) and not split]
    cut = _rjieba(words) if name == "rjieba" else _jieba(words)
    return keeping(phrases, cut) if phrases else cut


def _rjieba(user_words: list[tuple[str, bool]]) -> Cut:
    import rjieba

    if not user_words:
        with loading():  # the first call reads the dictionary, under a lock of rjieba's
            rjieba.cut("载入", False)
        return rjieba.cut
    engine = rjieba.Jieba()  # the module's own engine is shared with the rest of the program
    for word, split in user_words:
        engine.add_word(word, 0 if split else engine.suggest_freq(word), None)
    return engine.cut


def _jieba(user_words: list[tuple[str, bool]]) -> Cut:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    # Filling a private tokenizer avoids jieba's marshal cache in the shared temp folder.
    engine = jieba.Tokenizer()
    engine.FREQ, engine.total = engine.gen_pfdict(engine.get_dict_file())
    engine.initialized = True
    for word, split in user_words:
        if split:  # `add_word` would also tell every other tokenizer in the program
            engine.FREQ[word] = 0
        else:
            engine.add_word(word)
    return lambda text, hmm: list(engine.cut(text, HMM=hmm))
