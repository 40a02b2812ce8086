"""Choosing, searching and labelling the pool's texts, and the estimate."""

import math
import random

import numpy as np
import pytest

from searchnb import Classifier, InputError
from searchnb.evaluation.estimate import Check, Stage, estimate_from
from tests.helpers import NEWS, corpus, made_up, run

TEXTS = [text for _, text in NEWS]


def label_next(pool, truth, rounds, count=1):
    asked = []
    for _ in range(rounds):
        asked += (texts := pool.next(count))
        pool.label_many({text.id: truth[text.text] for text in texts})
    return asked


@pytest.fixture
def started(make):
    classifier, rows = make(method="multinomial"), made_up(400)
    classifier.pool.add(text for _, text in rows)
    return classifier, {text: label for label, text in rows}


# Choosing


def test_the_first_round_covers_every_topic_once(make):
    chance = random.Random(0)
    topics = [t for t, size in enumerate([300, 100, 30, 10, 6]) for _ in range(size)]
    words = [["".join(chance.sample("abcdefghijklmnop", 7)) for _ in range(5)] for _ in range(5)]
    texts = [" ".join(chance.choices(words[t], k=8)) for t in topics]
    assert sorted(topics[at] for at in make().suggest(texts, 5)) == [0, 1, 2, 3, 4]


def test_suggest_gives_each_new_text_once(news):
    texts = [TEXTS[0], "", "新的一条", " 新的一条", "。", "\0", "另一条" * 900, " "]
    assert sorted(news.suggest(texts, 99)) == [2, 4, 5, 6]
    assert news.suggest([], 3) == []
    many = [text for _, text in made_up(700)]
    assert len(set(news.suggest(iter(many), 650))) == 650


def test_chosen_texts_teach_more_than_half_as_many_again_at_random(make):
    """One draw is off by a point or two, so the lead is a mean of three."""
    leads = []
    for seed in range(3):
        rows = random.Random(seed).sample(corpus("clinc150", "train"), 7000)
        tests, rows, classifier = rows[:1500], rows[1500:], make(method="multinomial", alpha=0.1)
        for _ in range(8):
            classifier.add_many(rows[at] for at in classifier.suggest([t for _, t in rows], 50))
        rival = make(rows[:600], method="multinomial", alpha=0.1)
        leads.append(classifier.evaluate(tests).accuracy - rival.evaluate(tests).accuracy)
    assert sum(leads) > 0


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_whole_pool_is_labelled_from_nothing(make, multi_label):
    classifier = make(multi_label=multi_label)
    truth = {text: [label, "都是"][: 1 + (multi_label and len(text) % 2)] for label, text in NEWS}
    truth = dict(list(truth.items())[::2]) | {"与谁都无关": []}
    classifier.pool.add([*truth, *truth])
    asked = label_next(classifier.pool, truth, 11, 3)
    assert [text.reason == "random" for text in asked] == [n % 5 == 4 for n in range(33)]
    assert {d.text: set(d.labels) for d in classifier.documents()} == {
        text: set(labels) for text, labels in truth.items()
    }
    assert classifier.pool.next() == []
    assert classifier.pool.marks(TEXTS[0], ["体育"])["体育"]


def test_every_window_is_asked_the_same_and_undo_brings_a_text_back(started):
    classifier, truth = started
    label_next(classifier.pool, truth, 6)
    (text,) = classifier.pool.next()
    assert Classifier.open(classifier.path).pool.next() == [text]
    assert text.suggestion == classifier.classify(text.text).label_set
    assert classifier.pool.next(exclude=text.id) != [text]
    classifier.undo(classifier.pool.label(text.id, "新").commit)
    assert classifier.pool.get(text.id)[0].state == "waiting"


def test_skipped_texts_come_back_last_and_in_turn(make):
    pool, asked = make().pool, []
    pool.add(TEXTS[:3])
    for _ in range(7):
        asked += pool.next()
        assert pool.skip(asked[-1].id).changed
        assert not pool.skip(asked[-1].id).changed
    assert [text.id for text in asked[3:]] == [text.id for text in asked[:4]]
    assert [text.state for text in asked] == ["waiting"] * 3 + ["skipped"] * 4


def test_few_labels_wait_for_a_refit(make):
    rows = made_up(420, classes=100)
    classifier, fits = make(rows[:300]), set()
    classifier.pool.add(text for _, text in rows[300:])
    for _ in range(70):
        label_next(classifier.pool, {text: label for label, text in rows}, 1)
        fits.add(classifier._collection.current().manifest.fit.changes)
    assert fits == {300, 360}


def test_marks_are_the_words_of_each_class(make):
    pool = make([("甲", "apple pear"), ("乙", "train bus"), ("丙", "rain wind")]).pool
    marks = pool.marks("Ａpple or bus", ["甲", "乙", "丁"])
    assert {c: [m[:2] for m in own] for c, own in marks.items()} == {
        "甲": [(0, 5)],
        "乙": [(9, 12)],
        "丁": [],
    }


# Searching


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("card", [0, 2]),
        ("card*", [0, 2, 3]),
        ("card NOT lost", [2]),
        ('"my card"', [0]),
        ("“my card”", [0]),
        ("(lost OR 丢) AND NOT 卡", [0]),
        ("银行卡", [4, 5]),
        ("銀行 丢", [4]),
        ("c++", [6]),
        ("NOT", []),
        ("OR", []),
        ('""', []),
        ('"card discard"', []),
        ("", [0, 1, 2, 3, 4, 5, 6]),
    ],
)
def test_search(make, query, expected):
    texts = [
        "I lost my card",
        "discard it",
        "我的ＣＡＲＤ",
        "cards",
        "银行卡丢了",
        "辦銀行卡",
        "C++",
    ]
    pool = make().pool
    pool.add(texts)
    assert [texts.index(text.text) for text in pool.search(query).texts] == expected


def test_a_search_is_paged_highlighted_and_labelled_whole(make):
    classifier = make()
    pool = classifier.pool
    pool.add(["㈱ß 退款", "退款退款", "要退款", "别的", "退款吗"])
    first, second, third, _ = pool.search("退款 OR 款退").texts
    assert (first.highlights, second.highlights) == ([(3, 5)], [(0, 4)])
    pool.label(first.id, "其他")
    found = pool.search("退款", limit=1, offset=2)
    assert (found.total, found.unlabelled, found.texts[0].id) == (4, 3, third.id)
    result = pool.label_found("退款", "退", exclude=[third.id])
    assert (result.labelled, result.already, result.new_classes) == (2, 1, ["退"])
    result = pool.label_found("退款", "退", replace=True)
    assert (result.labelled, result.already, classifier.info()["classes"]) == (2, 2, {"退": 4})
    classifier.undo()
    assert classifier.info()["classes"] == {"其他": 1, "退": 2}


# The estimate


def test_checks_are_the_random_draws_scored_before_they_are_learnt(started):
    classifier, truth = started
    pool = classifier.pool
    label_next(pool, truth, 10, 5)
    assert pool.estimate().checks == 9  # the first was drawn before there was a model
    for _ in range(12):
        (text,) = pool.next(at_random=True)
        pool.label(text.id, f"never guessed {text.id}")
    worse = pool.estimate()
    assert worse.checks == 21
    assert worse.low < worse.accuracy < worse.high < 0.6
    for commit in classifier.history(limit=12):
        classifier.undo(commit.number)
    assert (pool.estimate().checks, pool.estimate().labels) == (9, 50)
    assert pool.estimate().accuracy > worse.accuracy + 0.15
    assert Classifier.open(classifier.path).pool.estimate() == pool.estimate()


def test_picking_the_easy_texts_does_not_raise_the_estimate(started):
    classifier, truth = started
    pool = classifier.pool
    label_next(pool, truth, 10, 5)
    before, (hard, *easy) = pool.estimate(), pool.next(20, at_random=True)
    pool.skip(hard.id)
    assert pool.estimate().accuracy == before.accuracy
    assert pool.estimate().low < before.low
    pool.label_many({text.id: text.suggestion for text in easy[1:]})
    assert pool.estimate().checks == before.checks
    pool.label(hard.id, truth[hard.text])
    assert pool.estimate().checks == before.checks + 1


def test_the_estimate_starts_again_when_the_pool_has_grown(started):
    classifier, truth = started
    label_next(classifier.pool, truth, 10, 5)
    classifier.pool.add(TEXTS[:20])
    assert classifier.pool.estimate().checks == 9
    classifier.pool.add(f"other {n}" for n in range(400))
    assert classifier.pool.estimate().accuracy is None


@pytest.mark.parametrize(("level", "slope"), [(-4.2, 0.9), (-1.6, 0.45), (0.0, 0.3)])
def test_the_interval_holds_a_known_learning_curve(level, slope):
    def truth(labels):
        return 1 / (1 + math.exp(-level - slope * math.log(labels + 10)))

    def stage(labels):
        return Stage(labels, labels, 100_000, 100_000 - labels)

    chance, held, widths = np.random.default_rng(0), [], []
    for _ in range(100):
        checks = [Check(n, chance.random() < truth(n), stage(n)) for n in range(4, 500, 5)]
        estimate = estimate_from(checks, stage(500))
        held.append(estimate.low <= truth(500) <= estimate.high)
        widths.append(estimate.high - estimate.low)
    assert np.mean(held) >= 0.8
    assert np.mean(widths) < 0.25
    assert [point.labels for point in estimate.course[:: len(estimate.course) - 1]] == [24, 500]


def test_evaluate_does_not_offer_leave_one_out_as_the_estimate(started, news):
    classifier, truth = started
    label_next(classifier.pool, truth, 10, 5)
    evaluation = classifier.evaluate()
    assert (evaluation.chosen, evaluation.estimate) == (50, classifier.pool.estimate())
    assert evaluation.as_dict()["estimate"]["accuracy"] == evaluation.estimate.accuracy
    assert "not an estimate" in evaluation.html()
    printed = run("evaluate", "-i", classifier.path).stdout
    assert printed.startswith(f"Accuracy on the pool's unlabelled texts: {evaluation.estimate}")
    assert "not an estimate" in printed
    assert classifier.evaluate([("c0", "w0")]).chosen == news.evaluate().chosen == 0
    texts = ["新的一条", "另一条", "第三条"]
    news.add_many(("体育", texts[at]) for at in news.suggest(texts, 2))
    assert Classifier.open(news.path).evaluate().chosen == 2


def test_a_confirmed_label_stays_out_of_the_audit_until_it_is_undone(news):
    news.add("体育", "央行宣布下调银行存款利率")
    doubted = news.audit()[0].id
    assert (news.confirm(doubted), news.confirm([doubted])) == (1, 0)
    number = news.commit
    news.configure(stop_words=["宣布"])
    assert doubted not in [suspect.id for suspect in news.audit()]
    news.undo(number)
    assert doubted in [suspect.id for suspect in news.audit()]
    with pytest.raises(InputError, match="no document"):
        news.confirm([doubted, "none"])
