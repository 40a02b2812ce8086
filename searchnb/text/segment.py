"""The segmenters: jieba's precise mode without HMM, in two engines, or none."""

import warnings
from collections.abc import Callable
from functools import lru_cache

SEGMENTERS = ("rjieba", "jieba", "whitespace")

Cut = Callable[[str, bool], list[str]]  # the flag is rjieba's `hmm`, always False


@lru_cache(maxsize=4)
def segmenter(name: str, user_words: tuple[str, ...]) -> Cut:
    if name == "whitespace":
        return lambda text, _hmm: [text]
    return _rjieba(user_words) if name == "rjieba" else _jieba(user_words)


def _rjieba(user_words: tuple[str, ...]) -> Cut:
    import rjieba

    if not user_words:
        return rjieba.cut
    engine = rjieba.Jieba()  # the module's own engine is shared with the rest of the program
    for word in user_words:
        engine.add_word(word, engine.suggest_freq(word), None)
    return engine.cut


def _jieba(user_words: tuple[str, ...]) -> Cut:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import jieba

    # Filling a private tokenizer avoids jieba's marshal cache in the shared temp folder.
    engine = jieba.Tokenizer()
    engine.FREQ, engine.total = engine.gen_pfdict(engine.get_dict_file())
    engine.initialized = True
    for word in user_words:
        engine.add_word(word)
    return lambda text, hmm: list(engine.cut(text, HMM=hmm))
