"""The journal: history, undo, corrections that stand, settings and backups."""

import json
import shutil
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from searchnb import Classifier, CollectionError, InputError, Reader, ReadOptions
from searchnb.store.journal import UNDO
from searchnb.store.whoosh.segments import salvage
from tests.helpers import NEWS, QUERIES, contents, counts, made_up, run, tree

WITH_IDS = [(label, text, f"T{n}") for n, (label, text) in enumerate(NEWS)]


@pytest.fixture
def index(tmp_path):
    """Imports rows from a file of this name."""

    def write_and_import(classifier, name, rows):
        header = ["label", "text", "id"][: len(rows[0])]
        lines = (json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
        (tmp_path / name).write_text("".join(lines), "utf-8")
        options = ReadOptions(id_column="id" if "id" in header else None)
        return classifier.add_many(Reader(tmp_path / name, options), skip_removed=True)

    return write_and_import


def test_each_commit_has_its_number_time_action_source_and_counts(make, index, tmp_path):
    classifier, start = make(), datetime.now(UTC) - timedelta(seconds=1)
    assert (classifier.history(), classifier.commit) == ([], 0)
    assert index(classifier, "a.jsonl", NEWS).commit == 1
    classifier.add("天气", "台风来了", source="from the desk")
    classifier.add("天气", "台风来了")
    classifier.relabel(NEWS[0][1], old="体育", new="娱乐")
    classifier.remove_class("财经")
    classifier.configure(stop_words=["的"])
    history = Classifier.open(classifier.path).history()
    assert [(c.number, c.action, c.source, c.added, c.removed) for c in history] == [
        (5, "configure", None, 0, 0),
        (4, "remove", None, 0, 16),
        (3, "relabel", None, 1, 1),
        (2, "add", "from the desk", 1, 0),
        (1, "index", str(tmp_path / "a.jsonl"), 64, 0),
    ]
    assert history[0].settings == ["stop_words"]
    assert start <= history[-1].time <= history[0].time <= start + timedelta(minutes=5)
    assert classifier.history(limit=2) == history[:2]


def test_hits_audits_and_dumps_say_where_a_text_came_from(make, index, tmp_path):
    classifier, planted = make(), "央行下调银行存款利率"
    index(classifier, "a.jsonl", NEWS)
    classifier.add("体育", planted, source="ticket 7")
    classifier.relabel(NEWS[8][1], old="体育", new="娱乐")
    _, added, imported = classifier.history()
    (hit,) = classifier.search("马拉松")
    assert (hit.source, hit.time) == (str(tmp_path / "a.jsonl"), imported.time)
    (suspect,) = [suspect for suspect in classifier.audit() if suspect.text == planted]
    assert (suspect.source, suspect.time) == ("ticket 7", added.time)
    (record,) = [record for record in classifier.dump() if record["text"] == planted]
    assert (record["source"], datetime.fromisoformat(record["time"])) == ("ticket 7", added.time)


def test_the_story_of_a_document_follows_it_through_relabelling_and_removal(news):
    label, text = NEWS[0]
    first = next(d for d in news.documents() if d.text == text).handle
    news.add("财经", "别的一条", id="T-1")
    news.relabel(text, old=label, new="娱乐")
    news.add("财经", "改过的一条", id="T-1")
    news.remove("娱乐", text)

    def story(id):
        return [(c.number, c.before, c.after) for c in news.history(id)]

    moved, original = ("娱乐", text, None), (label, text, None)
    assert story(first) == [(5, [moved], []), (3, [original], [moved]), (1, [], [original])]
    old, new = ("财经", "别的一条", "T-1"), ("财经", "改过的一条", "T-1")
    assert story("T-1") == [(4, [old], [new]), (2, [], [old])]
    Classifier.check(news.path, compact=True)
    assert story("T-1") == [(4, [None], [new]), (2, [], [None])]
    with pytest.raises(InputError, match="never had"):
        news.history("T-2")


def test_an_undone_import_never_happened_and_can_be_made_again(make, index):
    classifier, wrong = make(NEWS[:40]), [("误", text) for _, text in NEWS[30:]] + NEWS[35:45]
    index(classifier, "wrong.jsonl", wrong)
    classifier.add("天气", "台风来了")
    undone = classifier.undo(2)
    assert (undone.commit, undone.removed, undone.added, undone.left_alone) == (4, 39, 0, 0)
    assert counts(classifier) == counts(make([*NEWS[:40], ("天气", "台风来了")]))
    assert [commit.undone_by for commit in classifier.history()] == [None, None, 4, None]
    with pytest.raises(InputError, match="undone already"):
        classifier.undo(2)
    assert classifier.undo().added == 39
    assert [commit.undone_by for commit in classifier.history()] == [None, 5, None, None, None]
    assert counts(classifier) == counts(make([*NEWS[:40], *wrong, ("天气", "台风来了")]))
    classifier.undo()
    assert index(classifier, "wrong.jsonl", wrong).added == 39


def test_undo_leaves_alone_what_a_later_commit_touched(make, index):
    classifier = make()
    index(classifier, "a.jsonl", NEWS[:5])
    classifier.relabel(NEWS[0][1], old="体育", new="娱乐")
    classifier.relabel(NEWS[0][1], old="娱乐", new="科技")
    classifier.remove(*NEWS[1])
    index(classifier, "b.jsonl", NEWS[4:6])
    assert classifier.undo(2).left_alone == 1
    undone = classifier.undo(1)
    assert (undone.removed, undone.left_alone) == (2, 3)
    assert set(classifier.documents()) == {
        (*row, None) for row in [("科技", NEWS[0][1]), *NEWS[4:6]]
    }
    assert classifier.undo(5).removed == 2  # the one that both imports held goes with the second


def test_undo_steps_back_through_replacements(make):
    classifier = make()
    for text in "一二三":
        classifier.add("数", text, id="n")
    assert classifier.undo(2).left_alone == 1
    for number, expected in ((3, ["二"]), (2, ["一"]), (1, [])):
        classifier.undo(number)
        assert [document.text for document in classifier.documents()] == expected


def test_undo_passes_over_upkeep_and_refuses_what_it_cannot_do(news):
    news.remove(*NEWS[0])
    news.refit()
    assert news.undo().undoes == 2
    for number, message in ((3, "refit"), (9, "no commit 9"), ("1", "by its number")):
        with pytest.raises(InputError, match=message):
            news.undo(number)


def test_undoing_a_relabelling_takes_back_its_answer_too(news):
    label, text = NEWS[0]
    news.add("娱乐", text)
    news.relabel(text, old=label, new="娱乐")
    assert (len(news), news.classify(text).probability, news.explain(text).corrected) == (
        64,
        1,
        True,
    )
    news.undo()
    assert (len(news), news.explain(text).corrected) == (65, False)


def test_the_latest_correction_of_a_text_holds(make):
    classifier = make([*NEWS, ("财经", "同一句话", "1"), ("财经", "同一句话", "2")])
    for id, label in (("1", "体育"), ("2", "科技")):
        classifier.relabel(id=id, new=label)
        assert classifier.classify("同一句话").top(1) == [(label, 1)]
    classifier.rename_class("科技", "技术")
    Classifier.check(classifier.path, compact=True)
    assert classifier.classify("同一句话").top(1) == [("技术", 1)]
    assert not classifier.explain(NEWS[40][1]).corrected


def test_compacting_erases_removed_texts_from_the_journal_and_says_so(news):
    secret = "一条不该留下的文本"
    news.add("体育", secret)
    news.remove("体育", secret)
    news.add("体育", "之后的一条")
    Path(news.path, "damaged").mkdir()
    Path(news.path, "damaged", "MAIN_1.seg").write_text(secret, "utf-8")

    def traces():
        journal, files = news._collection.current().journal, tree(news.path).values()
        parts = [json.dumps(journal.part(n, UNDO), ensure_ascii=False) for n in journal.numbers()]
        stored = [document.text for data in files for document in salvage(data, "")]
        return secret in "".join(parts + stored), sum(secret.encode() in data for data in files)

    assert traces() == (True, 2)
    assert Classifier.check(news.path, compact=True)
    assert traces() == (False, 0)
    assert [commit.undoable for commit in news.history()] == [False, True, False, True, True]
    assert "can no longer be undone" in run("log", "-i", news.path).stdout.splitlines()[3]
    with pytest.raises(InputError, match="compaction"):
        news.undo(3)
    assert news.undo().removed == 1
    assert news.add_many([("体育", secret)], skip_removed=True).skipped == 1


def test_a_source_updates_its_own_rows_and_undoes_no_correction(make, index):
    classifier, (label, text, id) = make(), WITH_IDS[0]

    def after(name, row):
        index(classifier, name, [row, *WITH_IDS[1:5]])
        return next(document for document in classifier.documents() if document.id == id)

    edited, newer = (label, "改过的文本", id), (label, "更新的文本", id)
    for row in (WITH_IDS[0], edited, WITH_IDS[0]):
        assert after("a.jsonl", row) == row
    classifier.add("娱乐", text, id=id)
    assert after("a.jsonl", WITH_IDS[0]) == after("copy.jsonl", WITH_IDS[0]) == ("娱乐", text, id)
    assert after("a.jsonl", edited) == edited
    assert after("b.jsonl", newer) == after("a.jsonl", edited) == newer


def test_an_id_that_a_source_has_twice_undoes_no_correction(make, index):
    classifier, rows = make(), [("甲", "旧的", "1"), *WITH_IDS[:3], ("甲", "新的", "1")]
    index(classifier, "a.jsonl", rows)
    before = tree(classifier.path)
    index(classifier, "a.jsonl", rows)
    assert tree(classifier.path) == before
    for correction in ("乙", None):
        classifier.correct({"1": correction})
        before = tree(classifier.path)
        summary = index(classifier, "a.jsonl", rows)
        assert (summary.added, summary.replaced, tree(classifier.path)) == (0, 0, before)


def test_merging_an_older_copy_changes_nothing(make, tmp_path):
    classifier = make(WITH_IDS[:8] + NEWS[8:])
    classifier.backup(tmp_path / "old")
    classifier.add("体育", "换掉的文本", id="T0")
    classifier.correct({"T1": "娱乐", "T2": None})
    classifier.relabel(NEWS[9][1], old="体育", new="娱乐")
    before = contents(classifier)
    assert classifier.merge(tmp_path / "old").skipped == 4
    both = make()
    both.merge(classifier, tmp_path / "old")
    assert contents(classifier) == contents(both) == before


def test_a_handle_names_the_document_to_replace(make):
    classifier = make([WITH_IDS[0], NEWS[1]])
    for handle in [document.handle for document in classifier.documents()] * 2:
        classifier.add("娱乐", f"换成{handle}", id=handle)
    assert sorted((d.label, d.id or "") for d in classifier.documents()) == [
        ("娱乐", ""),
        ("娱乐", "T0"),
    ]


def test_remove_takes_what_a_source_holds(news, tmp_path):
    rows = [*NEWS[:10], ("体育", "从未出现")]
    (tmp_path / "a.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in rows), "utf-8")
    assert "Removed 10" in run("remove", "--file", tmp_path / "a.tsv", "-i", news.path).stderr
    assert contents(news) == sorted((*row, None) for row in NEWS[10:])
    assert "brought back 10" in run("undo", "-i", news.path).stderr
    log = run("log", "--json", "-i", news.path).stdout.splitlines()
    assert json.loads(log[1])["source"] == str(tmp_path / "a.tsv")


def test_configure_equals_a_fresh_build_while_a_reader_goes_on(make, news):
    settings = {"user_words": ["存款利率"], "stop_words": ["宣布"]}
    reader, before = Classifier.open(news.path), counts(news)
    documents = reader.documents()
    first = next(documents)
    assert news.configure(**settings)
    assert not news.configure(**settings)
    assert len([first, *documents]) == 64
    fresh = make(NEWS, **settings)
    assert counts(reader) == counts(fresh) != before
    assert reader.classify_many(QUERIES).probabilities == pytest.approx(
        fresh.classify_many(QUERIES).probabilities, abs=1e-4
    )
    assert reader.doc_frequencies("存款利率")["财经"] == len(reader.search("存款利率")) == 1
    news.configure(stop_words=["的"])
    undone = news.undo(2)
    assert (undone.settings, undone.settings_left_alone) == (["user_words"], ["stop_words"])
    assert counts(news) == counts(make(NEWS, stop_words=["的"]))


def test_a_backup_of_a_busy_collection_is_whole(make, tmp_path):
    classifier, stop = make(NEWS, method="complement", user_words=["存款利率"]), threading.Event()
    classifier.relabel(NEWS[0][1], old="体育", new="娱乐")

    def write():
        for row in made_up(1000):
            if not stop.is_set():
                classifier.add(*row)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        numbers = [classifier.backup(tmp_path / "backups" / str(n)) for n in range(5)]
    finally:
        stop.set()
        writer.join()
    for n, number in enumerate(numbers):
        copy = Classifier.open(tmp_path / "backups" / str(n))
        assert Classifier.check(copy.path).problems == []
        assert (copy.history(), len(copy)) == (classifier.history()[-number:], 62 + number)
    assert copy.info()["method"] == classifier.info()["method"]
    assert copy.explain(NEWS[0][1]).corrected
    assert copy.add_many(NEWS, skip_removed=True).skipped == copy.undo(2).added == 1
    for target in (copy.path, Path(classifier.path, "inside")):
        with pytest.raises(CollectionError, match="folder"):
            classifier.backup(target)


def test_a_reader_follows_a_backup_copied_over_its_folder(news, tmp_path):
    news.backup(tmp_path / "backup")
    news.add("天气", "台风来了")
    assert news.classify("台风来了").label == "天气"
    shutil.copytree(tmp_path / "backup", news.path, dirs_exist_ok=True)
    assert (len(news), "天气" in news.classify("台风来了").probabilities) == (64, False)
    news.add("交通", "地铁延误")
    assert Classifier.check(news.path).problems == []


def test_a_text_stands_in_each_of_its_classes_and_is_one_document(make):
    classifier, text = make(NEWS, multi_label=True), "球队上市首日大涨"
    classifier.add_many([("体育", text), (["财经"], text), ([], "今天吃什么")])
    assert (len(classifier), classifier.info()["no_class"], classifier.labels[0]) == (66, 1, "体育")
    assert classifier.doc_frequencies("首日") == {"体育": 1, "娱乐": 1, "科技": 0, "财经": 2}
    assert [hit.label for hit in classifier.search("球队 首日")] == [("体育", "财经")]
    assert classifier.add_label("娱乐", text) == classifier.remove_label("体育", text) == 1
    assert classifier.add_many([("体育", text)], skip_removed=True).skipped == 1
    with pytest.raises(InputError, match="several labels"):
        classifier.configure(multi_label=False)
    classifier.remove_class("娱乐")
    assert [hit.label for hit in classifier.search("球队 首日")] == ["财经"]
    assert classifier.configure(multi_label=False)
    with pytest.raises(InputError, match="--multi-label"):
        classifier.add(["体育", "财经"], "两个标签")
    assert Classifier.check(classifier.path).problems == []


def test_switching_to_several_labels_unites_equal_texts_and_can_be_undone(make):
    classifier = make([*NEWS, ("财经", NEWS[0][1])])
    before = contents(classifier), counts(classifier)
    classifier.configure(multi_label=True)
    assert (("体育", "财经"), NEWS[0][1], None) in list(classifier.documents())
    assert (len(classifier), Classifier.check(classifier.path).problems) == (64, [])
    classifier.undo()
    assert (contents(classifier), counts(classifier)) == before
