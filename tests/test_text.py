import random
import unicodedata
from collections import Counter

import numpy as np
import pytest

from searchnb.text import analyzer as analyzer_module
from searchnb.text.analyzer import Analyzer, Settings
from searchnb.text.features import KIND_SHIFT, KINDS
from searchnb.text.normalise import TEXT_BREAK, simplified_forms
from tests.helpers import NEWS, corpus

ANALYZER = Analyzer(Settings())
ODD = "中国银行發說，,。 \n\0\x1eaＡé\u0301ß1①ㄱ한あ😀\u200d+-㍿𠀀"


def odd_texts(count):
    chance = random.Random(0)
    return ["".join(chance.choices(ODD, k=chance.choice([0, 1, 3, 20, 300]))) for _ in range(count)]


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ｉＰｈｏｎｅ１５發佈會", ["iphone15", "发布会"]),
        ("Café привет IT", ["café", "привет", "it"]),
        ("南京市长江大桥，好", ["南京市", "长江大桥", ",", "好"]),
        ("a\0b\x1ec", ["a", "b", "c"]),
    ],
)
def test_words(segmenter, text, words):
    assert Analyzer(Settings(segmenter)).split(text) == words


def test_engines_agree_on_real_headlines():
    texts = [text for _, text in corpus("thucnews", "test")]
    ours, reference = (
        a.words(a.codes(texts), len(texts)) for a in (ANALYZER, Analyzer(Settings("jieba")))
    )
    assert np.array_equal(ours.starts, reference.starts)
    assert np.array_equal(ours.keys, reference.keys)


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_user_words_and_stop_words(segmenter):
    analyzer = Analyzer(Settings.of(segmenter, ["雲算力"], ["的", "THE"]))
    assert analyzer.split("the 云算力的价格") == ["云算力", "价格"]
    assert "云算力" not in ANALYZER.split("云算力")


def every_character():
    """Each between Chinese ones, and then each that is made of several, in its parts."""
    characters = [chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000]
    parts = {unicodedata.normalize("NFD", character) for character in characters}
    return [f"中{piece}文" for piece in (*characters, *sorted(parts.difference(characters)))]


@pytest.mark.parametrize("make_texts", [lambda: odd_texts(200), every_character])
def test_shortcuts_in_normalising_change_nothing(make_texts):
    texts, table = make_texts(), str.maketrans({**simplified_forms(), "\0": " ", "\x1e": " "})
    expected = [unicodedata.normalize("NFKC", text).casefold().translate(table) for text in texts]
    assert ANALYZER.joined(texts).split(TEXT_BREAK) == expected
    among_ascii = ANALYZER.joined([*texts, *["A\0B"] * len(texts)])
    assert among_ascii.split(TEXT_BREAK) == [*expected, *["a b"] * len(texts)]
    assert [ANALYZER.normalise(text) for text in texts] == expected


@pytest.mark.parametrize(
    ("text", "by_kind"),
    [
        ("央行降息", [2, 3, 4, 5, 0, 0]),
        ("ab cd ef", [3, 4, 0, 0, 8, 1]),
        ("好 好", [1, 3, 1, 2, 0, 0]),
    ],
)
def test_number_of_distinct_features(text, by_kind):
    keys = ANALYZER.features(ANALYZER.codes([text]), 1).keys
    assert np.bincount(keys >> KIND_SHIFT, minlength=KINDS).tolist() == by_kind


def test_a_text_has_the_same_features_alone_or_in_a_batch_and_interpreted_or_compiled():
    texts = odd_texts(60) + [text for _, text in NEWS] + ["a " * 50, "a-" * 300]
    find, count = analyzer_module._find_words, analyzer_module._count_features
    codes, stop = ANALYZER.codes(texts), ANALYZER.stop_keys
    words = find.sized(10**9)(codes, len(texts), stop)
    starts, keys, repeats = count.sized(10**9)(codes, words, KINDS)
    for text, a, b in zip(texts, starts, starts[1:], strict=False):
        codes = ANALYZER.codes([text])
        _, own, times = count.interpreted(codes, find.interpreted(codes, 1, stop), KINDS)
        assert (own.tolist(), times.tolist()) == (keys[a:b].tolist(), repeats[a:b].tolist())
        every = ANALYZER.occurrences(ANALYZER.words(ANALYZER.codes([text]), 1), KINDS)[0]
        assert Counter(every.tolist()) == dict(zip(own.tolist(), times.tolist(), strict=True))


def test_words_are_located_in_the_text_as_typed():
    text = "㍿ Straße，發佈會"
    assert [text[a:b] for _, a, b in ANALYZER.locate(text)][-3:] == ["Straße", "，", "發佈會"]


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_sparing_jieba_the_texts_without_chinese_changes_nothing(segmenter, monkeypatch):
    chance, analyzer = random.Random(0), Analyzer(Settings(segmenter))
    pieces = [
        *map(chr, range(128)),
        *"abc12 .-_%" * 9,
        "c++",
        "C#",
        "AT&T",
        "3.5",
        *"é’дΩ😀한ひ々〇\u2028\x85\u200d\u0301㐀𠀀",
        "银行",
        "T恤",
    ]
    texts = ["a" * 40] + [
        "".join(chance.choices(pieces, k=chance.randrange(20))) for _ in range(1500)
    ]

    def analysed(compiling, texts=texts):
        monkeypatch.setattr(analyzer_module, "compiling", lambda: compiling)
        codes = analyzer.codes(texts)
        words = analyzer.words(codes, len(texts)).spell(slice(None))
        return len(codes), words, [a.tolist() for a in analyzer.features(codes, len(texts))]

    spared, usual = analysed(True), analysed(False)
    assert spared[0] < usual[0]
    assert spared[1:] == usual[1:]
    for few in ["it’s", "c++"], ["it’s", "😀"], ["it’s", "银行"], ["a.b", "c#"]:
        assert analysed(True, [texts[0], *few])[1:] == analysed(False, [texts[0], *few])[1:]
