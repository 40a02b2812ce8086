"""Near-copies are found, and are left out together in the fit and in every estimate."""

import random

import numpy as np
import pytest

from searchnb.collection import near_copies as finding
from searchnb.collection.near_copies import near_copies
from searchnb.reports.tables import notes
from tests.helpers import NEWS, corpus

FOOTER = "。本文来源于网络，版权归原作者所有，如有侵权请联系删除，欢迎关注我们获取更多资讯"


def noise(count, length=16, seed=0):
    """Texts that have nothing to do with their labels, or with each other."""
    chance = random.Random(seed)
    letters = [chr(0x4E00 + 3 * i) for i in range(600)]
    return [(chance.choice("ab"), "".join(chance.choices(letters, k=length))) for _ in range(count)]


def reposted(rows):
    return [(label, t) for label, text in rows for t in (text, text + "(图)", "快讯：" + text)]


def grouped(classifier, **options):
    """The groups of more than one text."""
    snapshot, groups = classifier._collection.current(), {}
    numbers = near_copies(snapshot, **options).numbers
    for number, document in zip(numbers, snapshot.fetch(snapshot.roster), strict=True):
        groups.setdefault(number, set()).add(document.text)
    return sorted(sorted(group) for group in groups.values() if len(group) > 1)


def test_copies_of_every_sort_are_grouped_and_nothing_else(make):
    article = noise(1, 3000)[0][1]
    groups = [
        [
            "北京今日迎来入冬以来第一场降雪",
            "【转】北京今日迎來入冬以來第一場降雪！",
            "北京 今日 迎来 入冬 以来 首场 降雪",
        ],
        [
            "My card was swallowed by the cash machine",
            "FWD: my card was swalowed by the cash machine",
        ],
        [f"您的快递已到达菜鸟驿站，请凭取件码{code}及时领取" for code in (1234, 8071, 5566)],
        [article, "转载" + article[100:] + FOOTER],
    ]
    odd = ["好", "!!!", "😀😀", "ok", article[:15]]
    texts = [*odd, *(text for group in groups for text in group)]
    classifier = make([*NEWS, *((f"c{i % 2}", text) for i, text in enumerate(texts))])
    assert grouped(classifier) == sorted(map(sorted, groups))


@pytest.mark.parametrize("letters", ["abcdefghijklmnopqrstuvwxyz    ", None])
def test_replies_that_quote_are_no_proof_of_accuracy(make, letters):
    def own(seed):
        chance = random.Random(seed)
        return "".join(chance.choices(letters, k=800)) if letters else noise(1, 400, seed)[0][1]

    signature = own(-1)[:150]
    threads = [
        [own(n), f"> {own(n)[: len(own(n)) * 2 // 5]}\n{own(n + 100)}{signature}"]
        for n in range(60)
    ]
    classifier = make(("ab"[n % 2], text) for n, thread in enumerate(threads) for text in thread)
    found = grouped(classifier, complete=True)
    assert all(group in map(sorted, threads) for group in found)
    assert len(found) > 55
    assert classifier.evaluate().accuracy < 0.7


def test_a_shared_footer_makes_no_copies(make):
    assert grouped(make((label, text + FOOTER) for label, text in noise(200))) == []


def test_a_class_that_is_one_template_is_a_pattern(make):
    codes = [
        ("code", f"您的验证码是{n * 7919}，五分钟内有效，请勿泄露给他人") for n in range(100, 125)
    ]
    result = make(noise(2000) + codes).evaluate(method="search")
    assert result.per_class["code"]["recall"] == 1


@pytest.mark.parametrize("folds", [None, 3])
@pytest.mark.parametrize("method", ["weighted", "search", "tfwcnb", "pso"])
def test_copies_of_noise_score_no_better_than_chance(make, method, folds):
    result = make(reposted(noise(150))).evaluate(method=method, folds=folds)
    assert result.accuracy < 0.62
    assert result.near_copies == result.as_dict()["near_copies"] == 300
    assert "300" in notes(result)[0]


def test_copies_fool_neither_the_fit_nor_tune_nor_audit(make):
    classifier = make(reposted(noise(150)))
    assert classifier.classify_many([t for _, t in noise(200, seed=1)]).confidence.mean() < 0.65
    assert classifier.tune(methods=["search"]).best.score < 0.62
    wrong = reposted([("体育", "央行宣布下调银行存款利率，股市上涨")])
    assert {s.text for s in make(NEWS + wrong).audit(3)} == {text for _, text in wrong}


@pytest.mark.parametrize(
    "options",
    [
        {"method": "search", "literal": True},
        {"method": "multinomial", "tfidf": True, "max_df": 0.1, "pairs": True},
        {"method": "complement"},
    ],
    ids=str,
)
def test_leaving_a_group_out_equals_really_removing_it(make, options):
    label, text = NEWS[0]
    group = [*reposted([NEWS[0]]), ("财经", text + "了吗"), ("科技", text), (label, text, "again")]
    result = make(NEWS[1:] + group).evaluate(**options)
    rest, texts = make(NEWS[1:], **options), {row[1] for row in group}
    inside = [i for i, text in enumerate(result.texts) if text in texts]
    expected = rest.classify_many([result.texts[i] for i in inside])
    assert len(inside) == len(group)
    assert result.confidence[inside] == pytest.approx(expected.confidence, abs=1e-5)


def test_a_large_collection_is_read_to_the_end_only_if_it_matters(make, monkeypatch):
    monkeypatch.setattr(finding, "_TRIAL_TEXTS", 200)
    assert len(grouped(make(reposted(noise(300))))) == 300
    few = make(noise(900) + reposted(noise(4, seed=1)))
    assert len(grouped(few)) < len(grouped(few, complete=True)) == 4


def test_groups_do_not_depend_on_the_order_of_adding(make):
    rows = reposted(NEWS)
    grown = make(rows[100:])
    grown.add_many(rows[99::-1])
    folds = [near_copies(c._collection.current()).folds(4) for c in (make(rows), grown)]
    assert np.array_equal(*folds)
    assert np.bincount(folds[0]).tolist() == [48] * 4


def test_reposted_headlines_are_judged_as_new_ones_find_them(make):
    rows = random.Random(0).sample(corpus("thucnews", "train"), 5000)
    classifier = make(reposted(rows[:2000]))
    held_out = classifier.evaluate(rows[2000:])
    assert classifier.evaluate().accuracy == pytest.approx(held_out.accuracy, abs=0.03)
    assert held_out.calibration_error <= 0.04
