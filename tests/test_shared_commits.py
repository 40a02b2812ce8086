"""Writes that share a commit, and writes that are sent twice."""

import random

import pytest

from searchnb import Classifier, Document, InputError
from searchnb.collection.editing import Change, change
from searchnb.workflows.writes import Write, commit_together
from tests.helpers import counts


def adding(label, text, id=None, **more):
    return Write("add", documents=[Document(label, text, id)], **more)


def changing(id, new, **more):
    action = "remove" if new is None else "relabel"
    return Write(action, changes=[Change.of(None, None, id, new)], **more)


def random_write(chance, action):
    def row():
        label, new = chance.sample("abc", 2)
        text = chance.choice(["word", "WORD"]) + str(chance.randrange(12))
        id = chance.choice([None, f"id{chance.randrange(12)}"])
        if action == "add":
            return Document(label if chance.random() < 0.9 else ("a", "b"), text, id)
        named = (None, None, id) if id else (label, text, None)
        return Change.of(*named, new if action == "relabel" else None)

    rows = [row() for _ in range(chance.randint(1, 2))]
    return Write(action, documents=rows) if action == "add" else Write(action, changes=rows)


def alone(classifier, write):
    """What the library's own calls make of it."""
    try:
        if write.action != "add":
            return [change(classifier._collection, write.changes, None).found]
        summary = classifier.add_many(write.documents)
    except InputError as error:
        return str(error)
    return [summary.added, summary.replaced, summary.repeated]


@pytest.mark.parametrize("multi_label", [False, True])
def test_together_they_do_what_they_would_one_after_another(make, multi_label):
    chance, shared = random.Random(1), 0
    paths = [make(multi_label=multi_label).path for _ in range(2)]
    together, apart = (Classifier.open(path, defer=True) for path in paths)
    for action in ["add", "relabel", "add", "remove"] * 4:
        writes = [random_write(chance, action) for _ in range(6)]
        outcomes = commit_together(together, writes)
        for write, outcome in zip(writes, outcomes, strict=True):
            names = ["added", "replaced", "repeated", "removed", "relabelled"]
            ours = [outcome[n] for n in names if n in outcome] if type(outcome) is dict else None
            assert (ours or str(outcome)) == alone(apart, write)
        found = [{(d, d.corrected) for d in c.documents()} for c in (together, apart)]
        assert found[0] == found[1]
        shared = apart.commit - together.commit
    assert shared > 10
    assert counts(together) == counts(apart)
    assert Classifier.check(together.path)


def test_each_is_told_of_its_own_new_classes_and_sources_stay_apart(news):
    writes = [adding("甲", "一"), adding("乙", "二"), adding("丙", "三", source="desk")]
    replies = commit_together(news, writes)
    assert [(r["commit"], r["new_classes"]) for r in replies] == [
        (2, ["甲"]),
        (2, ["乙"]),
        (3, ["丙"]),
    ]
    assert [commit.source for commit in news.history(limit=2)] == ["desk", None]


@pytest.mark.parametrize(
    "write",
    [adding("乙", "新", "2"), changing("1", "乙"), changing("1", None), Write("undo", undoes=2)],
    ids=lambda write: write.action,
)
def test_a_keyed_write_is_done_once_whatever_came_after(news, write):
    news.add("甲", "旧", id="1")
    write = write._replace(key="the key")
    first, twin = commit_together(news, [write, write])
    assert first == twin and first["commit"] == 3 == news.commit
    assert news.undo(3).left_alone == 0
    assert Classifier.check(news.path, compact=True)
    documents, commit = sorted(news.documents()), news.commit
    assert commit_together(Classifier.open(news.path), [write]) == [first]
    assert (sorted(news.documents()), news.commit) == (documents, commit)
    (error,) = commit_together(news, [adding("丙", "别的", key="the key")])
    assert "used for another write, in commit 3" in str(error)
