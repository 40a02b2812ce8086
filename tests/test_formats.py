"""Collections that a release stored."""

import shutil
from pathlib import Path

import pytest
from whoosh import index

from searchnb import Classifier, InputError
from tests.helpers import ROOT, contents, counts, tree

STORED = sorted((ROOT / "tests" / "formats").glob("*/"))
DOCUMENTS = [
    ("体育", "主队夺得冠军", None),
    ("科技", "云算力的价格", "T-1"),
    ("财经", "央行宣布降息", None),
]
REMOVED = ("体育", "删掉的一条")


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "copy")


def test_it_opens_whole_and_reading_writes_nothing(stored, make, tmp_path):
    before, classifier = tree(stored), Classifier.open(stored)
    assert contents(classifier) == DOCUMENTS
    assert not classifier._collection.current().outdated
    assert counts(classifier) == counts(make(DOCUMENTS, user_words=["云算力"], stop_words=["的"]))
    assert classifier.doc_frequencies("云算力") == {"体育": 0, "科技": 1, "财经": 0}
    assert classifier.classify("降息").label == classifier.explain("降息").label == "财经"
    assert [hit.id for hit in classifier.search("云算力")] == ["T-1"]
    assert [record["text"] for record in classifier.dump()] == [row[1] for row in DOCUMENTS]
    assert Classifier.check(stored).problems == []
    assert {index.open_dir(str(p)).doc_count() for p in Path(stored, "classes").iterdir()} == {1}
    classifier.backup(tmp_path / "backup")
    assert tree(tmp_path / "backup") == tree(stored) == before


@pytest.mark.parametrize("route", ["write", "compact", "repair", "lost manifest", "merge"])
def test_its_record_of_removals_outlasts_the_migration(stored, make, route):
    if route == "repair":
        next(stored.rglob("*.presence")).unlink()
    elif route == "lost manifest":
        (stored / "manifest.json").unlink()
    elif route == "merge":
        merged = make(user_words=["云算力"], stop_words=["的"])
        merged.merge(stored)
        stored = Path(merged.path)
    if route != "write":
        assert Classifier.check(stored, repair=True, compact=True).documents == 3
    classifier = Classifier.open(stored)
    summary = classifier.add_many([REMOVED, *DOCUMENTS], skip_removed=True)
    assert (summary.skipped, summary.repeated) == (1, 3)
    assert classifier.info()["user_words"] == ("云算力",)
    assert classifier.remove(id="T-1") == classifier.undo().added == classifier.add(*REMOVED) == 1
    assert contents(classifier) == sorted([*DOCUMENTS, (*REMOVED, None)])
    assert Classifier.check(stored).problems == []
    assert not [name for name in tree(stored) if name.name.endswith(("removed", "settings.json"))]


def test_the_first_write_to_format_1_migrates_it_in_a_commit_of_its_own(tmp_path):
    classifier = Classifier.open(shutil.copytree(STORED[0], tmp_path / "copy"))
    reader, before = Classifier.open(classifier.path), classifier.classify("主队降息").probabilities
    assert classifier.history() == classifier.history("T-1") == []
    classifier.add("财经", "央行宣布降息")
    assert [(c.number, c.action) for c in reader.history()] == [(1, "migrate")]
    assert reader.classify("主队降息").probabilities == pytest.approx(before)
    assert reader.search("云算力")[0][-2:] == (None, None)
    with pytest.raises(InputError, match="nothing to undo"):
        classifier.undo()


def test_format_2_keeps_its_history_pool_and_word_vectors(tmp_path):
    classifier = Classifier.open(shutil.copytree(STORED[1], tmp_path / "copy"))
    assert [(t.text, t.columns, t.state) for t in classifier.pool.search().texts] == [
        ("决赛开打", {"编号": 1}, "waiting"),
        ("利率不变", {"编号": 2}, "skipped"),
    ]
    assert classifier.classify_many(["利率", "决赛"]).labels == ["财经", "体育"]
    assert classifier.search("云算力")[0].source == "rows.tsv"
    classifier.undo(next(c.number for c in classifier.history() if c.removed))
    assert (*REMOVED, None) in contents(classifier)
