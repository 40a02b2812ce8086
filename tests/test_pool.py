"""The pool as a store: against a plain model, under damage, and through upkeep."""

import os
import random
import shutil
import threading
from collections import Counter
from concurrent.futures import CancelledError
from pathlib import Path

import pytest

from searchnb import Classifier, DamageError, InputError
from searchnb.collection import pooling
from tests.helpers import NEWS, contents, made_up, tree

TEXTS = [text for _, text in NEWS]


def ids(pool, query=""):
    return {text.text: text.id for text in pool.search(query, limit=10_000).texts}


def seen(pool):
    return [(t.text, t.columns, t.copies, t.state, t.labels) for t in pool.search(limit=999).texts]


def pool_files(path):
    return sorted(Path(path).glob("settings/*.pool_*"))


class Model:
    """Rows, skips and drops as a list of commits, of which some are undone."""

    def __init__(self):
        self.commits, self.undone = {}, set()

    def standing(self):
        return [(n, *step) for n, step in self.commits.items() if n not in self.undone]

    def rows(self):
        rows = []
        for number, kind, items in self.standing():
            if kind == "add":
                rows += [(number, row) for row in items]
            elif kind == "remove":
                rows = [(n, row) for n, row in rows if row[0].strip() not in items]
        first = {}
        return [row for n, row in rows if first.setdefault((row[0].strip(), row[1]), n) == n]

    def expected(self, documents):
        skipped = {text for _, kind, items in self.standing() if kind == "skip" for text in items}
        labels = {d.text.strip(): list(d.labels) for d in documents}
        copies, result = Counter(text.strip() for text, _ in self.rows()), {}
        for text, cell in self.rows():
            own = text.strip()
            state = "labelled" if own in labels else "skipped" if own in skipped else "waiting"
            result.setdefault(own, (text, {"n": cell}, copies[own], state, labels.get(own)))
        return list(result.values())


@pytest.mark.parametrize("seed", range(4))
def test_random_steps_agree_with_a_plain_model(make, monkeypatch, seed):
    monkeypatch.setattr(pooling, "_FILE_BYTES", 1500)
    monkeypatch.setattr(pooling, "_SMALL_BYTES", 300)
    chance, classifier, model = random.Random(seed), make(method="multinomial"), Model()
    pool, undos = classifier.pool, {}
    for _ in range(70):
        before, known = classifier.commit, ids(pool)
        some = chance.sample(sorted(known), min(len(known), chance.randint(1, 3)))
        waiting = [t.text.strip() for t in pool.get(map(known.get, some)) if t.state == "waiting"]
        kind = chance.choice(["add", "add", "label", "label", "skip", "remove", "undo", "undo"])
        step = kind, None
        if kind == "add":
            rows = [
                (chance.choice(TEXTS[:25]) + " " * chance.randrange(2), chance.randrange(2))
                for _ in range(chance.randint(1, 9))
            ]
            count = len(model.rows())
            result, step = pool.add((text, {"n": n}) for text, n in rows), (kind, rows)
        elif kind == "label":
            pool.label([known[text] for text in some], chance.choice(["a", "b", []]))
        elif kind == "skip":
            pool.skip([known[text] for text in some])
            step = kind, waiting
        elif kind == "remove":
            pool.remove([known[text] for text in some])
            step = kind, [text.strip() for text in some]
        elif targets := [c.number for c in classifier.history() if not c.undone_by]:
            undone = classifier.undo(chance.choice(targets[:6]))
            undos[undone.commit], model.undone = undone.undoes, set()
            for number in sorted(undos, reverse=True):
                if number not in model.undone:
                    model.undone.add(undos[number])
        if classifier.commit > before:
            model.commits[classifier.commit] = step
        if kind == "add":
            assert (result.added, result.repeated) == (
                added := len(model.rows()) - count,
                len(rows) - added,
            )
        expected = model.expected(classifier.documents())
        assert seen(pool) == expected
        status, states = pool.status(), Counter(row[3] for row in expected)
        assert status.rows == len(model.rows()) == len(list(pool.rows()))
        assert [getattr(status, s) for s in states] == list(states.values())
    assert seen(Classifier.open(classifier.path).pool) == expected
    assert Classifier.check(classifier.path, compact=True)
    assert seen(pool) == expected
    assert Classifier.check(classifier.path).problems == []


def test_a_text_is_labelled_by_any_document_that_has_it(make):
    classifier = make()
    classifier.pool.add(TEXTS[:3])
    classifier.add("甲", f" {TEXTS[0]}", id="T-1")
    classifier.add([], TEXTS[1])
    assert [row[4] for row in seen(classifier.pool)] == [["甲"], [], None]
    classifier.rename_class("甲", "乙")
    classifier.remove([], TEXTS[1])
    assert [row[4] for row in seen(classifier.pool)] == [["乙"], None, None]


def test_two_windows_label_nothing_twice(make):
    classifier, results = make(method="multinomial"), []
    classifier.pool.add(TEXTS[:12])

    def window(label):
        pool = Classifier.open(classifier.path).pool
        results.extend(pool.label(id, label) for id in ids(pool).values())

    threads = [threading.Thread(target=window, args=[label]) for label in "abc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(d.text for d in classifier.documents()) == sorted(TEXTS[:12])
    outcomes = Counter((r.labelled, r.already, r.changed) for r in results)
    assert outcomes == {(1, 0, True): 12, (0, 1, False): 24}
    assert classifier.commit == 13


def test_an_append_touches_no_file_of_the_pool(news, monkeypatch):
    news.pool.add(text for _, text in made_up(300))
    classifier, opened, real = Classifier.open(news.path), [], os.open
    monkeypatch.setattr(
        os, "open", lambda path, *a, **k: opened.append(path) or real(path, *a, **k)
    )
    classifier.add("体育", "新的比赛")
    classifier.classify("比赛")
    assert opened
    assert not [path for path in opened if ".pool_" in os.fsdecode(path)]


def test_a_file_that_is_mapped_reads_like_a_small_one(make):
    classifier, texts = make(), [f"{n} {'长' * 2000}" for n in range(200)]
    classifier.pool.add((text, {"n": 1}) for text in texts)
    assert pool_files(classifier.path)[0].stat().st_size > 2**20
    pool = Classifier.open(classifier.path).pool
    assert pool.next()[0].text in texts
    assert seen(pool) == [(text, {"n": 1}, 1, "waiting", None) for text in texts]
    assert pool.search("17").total == 1
    assert Classifier.check(classifier.path, compact=True)


def test_small_additions_share_a_file(make):
    classifier = make()
    for text in TEXTS[:10]:
        classifier.pool.add([text])
    classifier.undo(4)
    assert len(pool_files(classifier.path)) == 1
    assert list(ids(classifier.pool)) == TEXTS[:3] + TEXTS[4:10]


@pytest.mark.parametrize("work", ["add", "label_found"])
def test_cancelled_work_leaves_nothing(make, monkeypatch, work):
    monkeypatch.setattr(pooling, "_FILE_BYTES", 100_000)
    classifier, reports = make(method="multinomial"), []
    classifier.pool.add(f"old {n}" for n in range(4500))
    before = tree(classifier.path)

    def progress(done, total):
        reports.append((done, total))
        if done == 4000:
            raise CancelledError

    arguments = [[f"new {n}" for n in range(4500)]] if work == "add" else ["", "a"]
    with pytest.raises(CancelledError):
        getattr(classifier.pool, work)(*arguments, progress=progress)
    assert reports[-2:] == [(2000, 4500), (4000, 4500)]
    assert tree(classifier.path) == before


@pytest.fixture
def busy(news):
    pool = news.pool
    pool.add((f"{text}！", {"编号": n}) for n, text in enumerate(TEXTS[:20]))
    news.undo(pool.add(["撤销的一条"]).commit)
    pool.name_classes(["天气"])
    first, second, third, *_ = ids(pool).values()
    pool.label(first, "体育")
    pool.skip(second)
    pool.remove(third)
    return news


def test_a_backup_and_a_rebuild_keep_the_pool(busy, tmp_path):
    expected = seen(busy.pool), busy.pool.status().classes
    busy.backup(tmp_path / "copy")
    busy.configure(stop_words=["宣布"])
    for pool in (busy.pool, Classifier.open(tmp_path / "copy").pool):
        assert (seen(pool), pool.status().classes) == expected


def test_a_merge_brings_each_row_once(busy, make):
    merged = make()
    merged.pool.add(["自己的一条"])
    merged.merge(busy, busy)
    assert [row[:3] for row in seen(merged.pool)[1:]] == [row[:3] for row in seen(busy.pool)]
    assert merged.pool.status().labelled == 1
    merged.undo()
    assert list(ids(merged.pool)) == ["自己的一条"]


def test_compacting_takes_dropped_and_undone_rows_off_the_disk(busy):
    def on_disk():
        data = b"".join(tree(busy.path).values())
        return [text.encode() in data for text in ("撤销的一条", f"{TEXTS[2]}！")]

    expected = seen(busy.pool)
    assert on_disk() == [True, True]
    assert Classifier.check(busy.path, compact=True)
    assert (on_disk(), seen(busy.pool)) == ([False, False], expected)
    for commit in (c for c in busy.history() if c.pooled < 0):
        with pytest.raises(InputError, match="compaction"):
            busy.undo(commit.number)


@pytest.mark.parametrize(
    ("harm", "lost"), [("entry", 1), ("text", 1), ("end", 2), ("file", 21), ("manifest", 0)]
)
def test_damage_is_found_and_costs_only_the_rows_that_it_hit(busy, harm, lost):
    expected, documents, (file,) = seen(busy.pool), contents(busy), pool_files(busy.path)
    data = bytearray(file.read_bytes())
    if harm in ("entry", "text"):
        data[40 * 7 + 29 if harm == "entry" else data.index(TEXTS[7].encode())] ^= 4
        file.write_bytes(data)
    elif harm == "end":
        file.write_bytes(data[:-20])
    else:
        (file if harm == "file" else Path(busy.path, "manifest.json")).unlink()
    with pytest.raises(DamageError):
        Classifier.open(busy.path).pool.status()
    assert Classifier.check(busy.path).problems
    report = Classifier.check(busy.path, repair=True)
    assert report.lost == [f"{lost} of the rows of the pool"] * bool(lost)
    assert Classifier.check(busy.path).problems == []
    kept = {"end": expected[:-1], "file": [], "manifest": expected}
    assert seen(busy.pool) == kept.get(harm, expected[:6] + expected[7:])
    assert (contents(busy), "天气" in busy.pool.status().classes) == (documents, True)
    assert Path(busy.path, "damaged", file.name).exists() == (0 < lost < 21)


def test_no_row_is_lost_with_the_journal_and_the_manifest(busy):
    shutil.rmtree(Path(busy.path, "journal"))
    Path(busy.path, "manifest.json").unlink()
    Classifier.check(busy.path, repair=True)
    busy.add("体育", "新的比赛")
    busy.undo()  # its number was once that of the pool's first commit
    assert busy.pool.status().rows == 21


def test_named_classes_keep_their_order_through_renaming_and_undo(make):
    classifier = make([("旧", "一条")])
    assert classifier.pool.name_classes(["丙", "甲", "乙"])
    assert not classifier.pool.name_classes(["甲"])
    classifier.rename_class("甲", "丁")
    classifier.remove_class("丙")
    assert list(classifier.pool.status().classes.items()) == [("丁", 0), ("乙", 0), ("旧", 1)]
    classifier.undo()
    assert list(classifier.pool.status().classes) == ["丙", "丁", "乙", "旧"]
    assert classifier.labels == ["旧"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pool, id: pool.add([1]), "position 0: the text is 1"),
        (lambda pool, id: pool.add(["好", ("坏", "甲")]), "position 1: expected a text"),
        (lambda pool, id: pool.add(["\ud800"]), "lone surrogate"),
        (lambda pool, id: pool.add("missing.csv"), "missing.csv"),
        (lambda pool, id: pool.label([id, "t-0"], "甲"), "no text with id 't-0'"),
        (lambda pool, id: pool.label(id, ["甲", "乙"]), "several labels"),
        (lambda pool, id: pool.label(id, None), "the label is None"),
        (lambda pool, id: pool.skip(None), "expected the id"),
        (lambda pool, id: pool.next(0), "the count"),
        (lambda pool, id: pool.search(state="new"), "no state"),
        (lambda pool, id: pool.search("a)"), "bracket"),
        (lambda pool, id: pool.name_classes("甲乙"), "expected a list"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(make, call, message):
    classifier = make()
    classifier.pool.add(["一条"])
    before = tree(classifier.path)
    with pytest.raises(InputError, match=message):
        call(classifier.pool, ids(classifier.pool)["一条"])
    assert tree(classifier.path) == before
