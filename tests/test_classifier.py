import math
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas
import polars
import pytest

from searchnb import Classifier, CollectionError, InputError
from searchnb.documents import MAX_TEXT
from tests.helpers import NEWS, QUERIES, contents, counts, made_up, tree


def test_order_of_building_does_not_matter(make):
    a, b, c = NEWS[:40], NEWS[40:], [("天气", "台风来了"), ("体育", "比赛取消")]
    whole = make(a + b)
    for first, second in ((a, b), (b, a), (c + b, a)):
        grown = make(first)
        grown.add_many(second)
        for row in c:
            grown.remove(*row)
        assert counts(grown) == counts(whole)
        grown.refit()
        expected = whole.classify_many(QUERIES).probabilities
        assert grown.classify_many(QUERIES).probabilities == pytest.approx(expected, abs=1e-6)


def test_a_new_class_answers_on_the_next_call(make):
    classifier = make(row for row in NEWS if row[0] != "科技")
    assert classifier.classify("芯片量产").label != "科技"
    assert classifier.add("科技", "芯片量产")
    assert classifier.classify("芯片量产").label == "科技"


def test_relabelling_back_restores_the_counts(news):
    before, (label, text) = counts(news), NEWS[0]
    assert news.relabel(text, old=label, new="娱乐") == 1
    assert counts(news) != before
    assert news.relabel(text, old="娱乐", new=label) == 1
    assert counts(news) == before
    assert news.add_many(NEWS, skip_removed=True).repeated == len(NEWS)


def test_corrections_outlast_indexing_again_but_add_overrules_them(news):
    news.remove(*NEWS[0])
    news.relabel(NEWS[1][1], old="体育", new="娱乐")
    summary = news.add_many(NEWS, skip_removed=True)
    assert (summary.added, summary.skipped, summary.repeated) == (0, 2, 62)
    assert news.add(*NEWS[0])
    assert len(news) == 64


def test_removing_what_is_not_there_changes_nothing(news):
    before = tree(news.path)
    assert news.remove("体育", "从未出现") == news.remove("无", "x") == news.remove(id="7") == 0
    with pytest.raises(InputError, match="no document with id 'x'"):
        news.correct({next(news.documents()).handle: "新", "x": "新"})
    assert tree(news.path) == before


def test_repeats_and_ids(make):
    classifier = make()
    summary = classifier.add_many([("a", "好"), ("a", "好 "), ("b", "好"), ("b", " ")])
    assert (summary.added, summary.repeated, summary.blank) == (2, 1, 1)
    assert not classifier.add("a", "好")
    classifier.add_many([("a", "好", "1"), ("a", "好", "2")])
    assert classifier.doc_frequencies("好") == {"a": 3, "b": 1}
    assert classifier.add_many([("b", "坏", "1")]).replaced == 1
    assert classifier.doc_frequencies("好") == {"a": 2, "b": 1}


def test_an_id_is_replaced_even_after_its_document_was_written_out(make, monkeypatch):
    for module in ("draft", "adding"):
        monkeypatch.setattr(f"searchnb.collection.{module}.SEGMENT_BULK", 500)
    rows = [(f"c{i % 3}", text, str(i % 20)) for i, (_, text) in enumerate(NEWS)]
    classifier = make(rows)
    assert contents(classifier) == sorted(rows[-20:])
    assert counts(classifier) == counts(make(rows[-20:]))


@pytest.mark.parametrize("text", ["", "　", "。。。", "龘靐齉", ",,"])
def test_no_answer_without_a_known_letter(news, text):
    news.add("体育", "赢了。。。真好,,")
    assert news.classify(text).label is None


def test_very_long_and_very_short_texts(news):
    probabilities = news.classify("股市" * 50000).probabilities.values()
    assert all(map(math.isfinite, probabilities))
    assert sum(probabilities) == pytest.approx(1)
    news.add_many([("赞", "好"), ("售后", "退款"), ("表情", "😀")])
    assert news.classify_many(["好", "退款", "😀"]).labels == ["赞", "售后", "表情"]


def test_spellings_give_the_same_answer(news):
    assert news.classify("ｉＰｈｏｎｅ１５手機發佈會") == news.classify("iphone15手机发布会\n")


def test_top_k_choice_and_minimum(news):
    text = "银行冠军"
    whole = news.classify(text)
    assert whole.top(2)[0] == (whole.label, whole.probability)
    chosen = news.classify(text, labels=["科技", "娱乐"])
    share = whole.probabilities["科技"] / (
        whole.probabilities["科技"] + whole.probabilities["娱乐"]
    )
    assert chosen.probabilities == pytest.approx({"科技": share, "娱乐": 1 - share})
    assert news.classify_many([text], labels=["科技", "娱乐"])[0] == chosen
    assert news.classify(text, min_probability=whole.probability).label == whole.label
    assert news.classify_many([text], min_probability=1).labels == [None]
    with pytest.raises(InputError, match="no class '天气'"):
        news.classify(text, labels=["天气"])


@pytest.mark.parametrize("bad", [None, math.nan, b"x", "\ud800", "x" * (MAX_TEXT + 1)], ids=type)
def test_a_bad_text_is_placed_and_nothing_is_written(news, bad):
    before = tree(news.path)
    with pytest.raises(InputError, match="position 1"):
        news.add_many([("新", "好"), ("新", bad)])
    with pytest.raises(InputError, match="position 2"):
        news.classify_many(["好", "好", bad])
    with pytest.raises(InputError):
        news.classify(bad)
    assert tree(news.path) == before


def test_labels_come_back_as_typed(make):
    labels = ["Home & 家居", "IT/互联网", "../x", "CON", "007", "IT", "it"]
    rows = [(label, word) for label, word in zip(labels, "猫狗鱼鸟马牛羊", strict=True)]
    classifier = Classifier.open(make(rows).path)
    assert classifier.classify_many([word for _, word in rows]).labels == labels


@pytest.mark.parametrize("column", [list, iter, np.array, pandas.Series, polars.Series])
def test_columns_of_any_kind(make, news, column):
    labels, texts = (list(part) for part in zip(*NEWS, strict=True))
    assert contents(make(zip(column(labels), column(texts), strict=True))) == contents(news)
    assert news.classify_many(column(QUERIES)).labels == news.classify_many(QUERIES).labels


@pytest.mark.parametrize("table", [pandas.DataFrame, polars.DataFrame])
def test_tables_are_read_by_their_column_names(make, table):
    frame = table({"label": [1, 2], "text": ["好", "坏"]})
    assert make(frame).labels == ["1", "2"]
    assert make(frame).classify_many(frame).labels == ["1", "2"]


def test_create_and_open_are_strict(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(CollectionError, match="not empty"):
        Classifier.create(tmp_path)
    for path in (tmp_path, tmp_path / "absent", tmp_path / "notes.txt"):
        with pytest.raises(CollectionError, match="collection"):
            Classifier.open(path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_global_random_seed_does_not_matter(make):
    classifier = make()
    for row in NEWS[:10]:
        random.seed(0)
        classifier.add(*row)
    assert len(contents(Classifier.open(classifier.path))) == 10


def test_a_classifier_works_in_a_spawned_worker(news):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(Classifier.classify, news, "央行降息").result().label == "财经"


def test_whole_classes_are_renamed_and_removed(make, news):
    assert news.rename_class("体育", "运动") == 16
    assert news.remove_class("娱乐") == 16
    expected = [(a.replace("体育", "运动"), b) for a, b in NEWS if a != "娱乐"]
    assert counts(news) == counts(make(expected))


def test_merging_equals_one_build(make, news):
    first, second, merged = make(NEWS[:40]), make([*NEWS[30:], ("误", "错的")]), make()
    second.remove("误", "错的")
    merged.merge(first, second.path)
    assert counts(merged) == counts(news)
    assert merged.classify(QUERIES[0]).probability == pytest.approx(
        news.classify(QUERIES[0]).probability
    )
    assert merged.add_many([("误", "错的")], skip_removed=True).skipped == 1
    with pytest.raises(InputError, match="stop words"):
        merged.merge(make(NEWS, stop_words=["的"]))


def test_refits_come_by_themselves_unless_deferred(make):
    rows = made_up(400)
    classifier = make(rows[:200])

    def fitted_on():
        return sum(classifier._collection.current().manifest.fit.sizes.values())

    classifier.add_many(rows[200:210])
    assert fitted_on() == 200
    classifier.add_many(rows[210:260])
    assert fitted_on() == 260
    Classifier.open(classifier.path, defer=True).add_many(rows[260:])
    assert fitted_on() == 260
    classifier.refit()
    assert fitted_on() == 400


def test_an_append_writes_little_however_large_the_collection(make):
    written = []
    for size in (1000, 10_000):
        classifier = make(made_up(size))
        before = tree(classifier.path)
        classifier.add("c0", "one more text")
        written.append(sum(len(v) for k, v in tree(classifier.path).items() if before.get(k) != v))
    assert written[1] < 1.1 * written[0] < 20_000


def test_single_writes_leave_few_files(make):
    rows = made_up(500)
    worn, fresh = make(method="search"), make(rows[:400], method="search")
    for row in rows:
        worn.add(*row)
    for row in rows[400:]:
        worn.remove(*row)
    assert len(tree(worn.path)) <= len(tree(fresh.path)) + 14
    assert sum(map(len, tree(worn.path).values())) < 1.7 * sum(map(len, tree(fresh.path).values()))
