"""What a long-lived reader and a deferring writer rely on."""

import gc
import random
import threading
import weakref

import pytest

from searchnb import Classifier
from searchnb.collection import draft, merging, newfiles
from searchnb.methods.pso.method import Pso
from searchnb.scoring import upkeep
from tests.helpers import contents, counts, made_up

ROWS = made_up(3000)
TESTS = [text for _, text in made_up(50, seed=1)] + ["newword0 w3", "newword4"]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_reader_keeps_its_sheet_and_answers_as_a_new_one_does(make, multi_label):
    writer, chance = make(ROWS, multi_label=multi_label), random.Random(0)
    reader, kept = Classifier.open(writer.path), 0
    reader.maintain()
    for n in range(40):
        label, text = ROWS[n]
        if n % 4 == 0:
            writer.add(chance.choice(["c0", "c1"]), f"newword{n} {text}")
        elif n % 4 == 1:
            writer.relabel(text, old=label, new=["c0", "c2"] if multi_label else "c2")
        else:
            writer.remove(label, text) if n % 4 == 2 else writer.undo(n - 1)
        before, ready = reader.classify_many(TESTS), reader._scorers.scorer(None, {}).ready
        fresh = Classifier.open(writer.path).classify_many(TESTS)
        assert before.probabilities == pytest.approx(fresh.probabilities, abs=1e-6)
        assert (before.labels, before.commit, before[0].commit) == (fresh.labels, n + 2, n + 2)
        kept += ready
        reader.maintain()
    assert kept > 35


def test_steady_totals_move_before_they_are_far_off(make):
    grown = make(ROWS[:2400])
    for row in ROWS[2400:2500]:
        grown.add(*row)
        snapshot = grown._collection.current()
        if steady := snapshot.manifest.steady:
            sizes = [totals[-2] for totals in steady[1:]]
            assert snapshot.sizes.tolist() == pytest.approx(sizes, rel=0.03)
    grown.refit()
    assert not grown._collection.current().manifest.steady


def test_the_default_does_not_wait_for_another_methods_fit(news, monkeypatch):
    fitting, answered, real = threading.Event(), threading.Event(), Pso.fit

    def slow_fit(method, corpus):
        fitting.set()
        waited.append(answered.wait(20))
        return real(method, corpus)

    monkeypatch.setattr(Pso, "fit", slow_fit)
    waited, other = [], threading.Thread(target=lambda: news.classify("降息", method="pso"))
    other.start()
    fitting.wait(20)
    assert news.classify("降息").label == "财经"
    answered.set()
    other.join()
    assert waited == [True]


def test_maintain_merges_and_refits_while_writes_go_on(make, monkeypatch):
    for module in (draft, merging):
        monkeypatch.setattr(module, "DEFERRED_BULK", 1000)
    for module in (newfiles, merging):
        monkeypatch.setattr(module, "DEFERRED_VALUES", 1000)
        monkeypatch.setattr(module, "DEFERRED_VOLUME", 1000)
    service = Classifier.open(make(ROWS[:100]).path, defer=True, timeout=0)
    for start in range(100, 600, 100):
        service.add_many(ROWS[start : start + 100])
    before, doomed = service._collection.current().manifest, iter(ROWS[:600:7])
    removed, real = [], upkeep.due_merges

    def merge_and_write(snapshot):
        merges = list(real(snapshot))
        removed.extend(next(doomed) for _ in range(5))
        assert service.remove_many(removed[-5:]) == 5  # with no waiting for the lock
        return merges

    monkeypatch.setattr(upkeep, "due_merges", merge_and_write)
    while service.maintain():
        pass
    after = service._collection.current().manifest
    assert (sum(before.fit.sizes.values()), sum(after.fit.sizes.values())) == (100, 600)
    assert [len(entry.segments) for entry in before.classes] == [6] * 4
    assert [len(entry.segments) for entry in after.classes] == [1] * 4
    assert len(after.tables["presence"]) < 4 < len(before.tables["presence"])
    assert len(after.journal) < 4 < len(before.journal)
    fresh = make(set(ROWS[:600]) - set(removed))
    assert (contents(service), counts(service)) == (contents(fresh), counts(fresh))
    assert Classifier.check(service.path).problems == []
    assert service.undo().added == 5
    assert service.undo(2).removed == 100 - len(set(removed[:-5]) & set(ROWS[100:200]))


def test_old_commits_are_freed_without_the_garbage_collector(make):
    classifier = make(ROWS[:500])
    classifier.maintain()
    gc.disable()
    try:
        old = weakref.ref(classifier._collection.current())
        for row in ROWS[500:503]:
            classifier.add(*row)
            classifier.classify(row[1])
        assert old() is None
    finally:
        gc.enable()
