"""Crashes, full disks and concurrent use."""

import contextlib
import errno
import itertools
import os
import shutil
import subprocess
import threading
import unicodedata
import zlib
from pathlib import Path

import pytest

from searchnb import BusyError, Classifier, CollectionError
from searchnb.store.whoosh.segments import salvage
from searchnb.text import normalise
from tests.helpers import NEWS, ROOT, contents, counts, posix_only, python, tree

FILE_OPERATIONS = ("open", "fsync", "replace", "mkdir", "unlink", "rmdir")
START = [*NEWS[:6], *NEWS[16:20], ("独", "只有一条")]
WRITES = {
    "add": lambda c, other: c.add("体育", "新的比赛"),  # merges a segment and a run too
    "add_many": lambda c, other: c.add_many(NEWS[30:34]),
    "remove": lambda c, other: c.remove("独", "只有一条"),
    "relabel": lambda c, other: c.relabel(NEWS[0][1], old="体育", new="新"),
    "merge": lambda c, other: c.merge(other),
    "refit": lambda c, other: c.refit(),
    "set_method": lambda c, other: c.set_method("complement"),
    "compact": lambda c, other: Classifier.check(c.path, compact=True),
    "undo": lambda c, other: c.history()[0].undoes or c.undo(),
    "configure": lambda c, other: c.configure(stop_words=["宣布"], multi_label=True),
    "migrate": lambda c, other: c.add("体育", "新的比赛"),
    "remove_many": lambda c, other: c.remove_many(START[4:8]),
    "pool": lambda c, other: c.pool.add(["又一条未标注"]),  # absorbs the pool's file too
    "label": lambda c, other: c.pool.label_found("未标注", "体育"),
}


def started(make, tmp_path, write):
    if write == "migrate":
        return Classifier.open(shutil.copytree(ROOT / "tests" / "formats" / "1", tmp_path / "old"))
    classifier = make(START)
    if write in ("pool", "label", "compact"):
        classifier.pool.add([("未标注的一条", {"编号": 1})])
    classifier.correct(
        {
            document.handle: "改"
            for document in contents(classifier)
            if document[:2] in (NEWS[2], NEWS[19])
        }
    )
    return classifier


def state(path):
    classifier = Classifier.open(path)
    work = [(c.action, c.added, c.removed) for c in classifier.history() if not c.upkeep]
    pool = [(text.text, text.columns, text.state) for text in classifier.pool.search().texts]
    return contents(classifier), counts(classifier), classifier.info(), work, pool


def hook_file_operations(monkeypatch, hook):
    """Call `hook(name, arguments)` before and after each operation. Writes lie between them."""

    def hooked(name, real):
        def operation(*arguments, **options):
            hook(name, arguments)
            result = real(*arguments, **options)
            if name != "open":
                hook("after", arguments)
            return result

        return operation

    for name in FILE_OPERATIONS:
        monkeypatch.setattr(os, name, hooked(name, getattr(os, name)))


@pytest.mark.parametrize(
    "fault", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()], ids=repr
)
@pytest.mark.parametrize("write", WRITES)
def test_a_fault_at_any_file_operation_leaves_the_old_or_the_new_state(
    make, tmp_path, monkeypatch, write, fault
):
    start, other = started(make, tmp_path, write).path, make(NEWS[40:42]).path
    done = shutil.copytree(start, tmp_path / "done")
    WRITES[write](Classifier.open(done), other)
    old, new = state(start), state(done)
    for point in itertools.count():
        path, steps = shutil.copytree(start, tmp_path / f"try{point}"), itertools.count()
        classifier, returned = Classifier.open(path), False

        def hook(name, arguments, point=point, steps=steps):
            if next(steps) == point:
                raise fault

        with monkeypatch.context() as patch:
            hook_file_operations(patch, hook)
            try:
                WRITES[write](classifier, other)
                returned = True
            except CollectionError, KeyboardInterrupt:
                pass
        assert state(path) in ([new] if returned else [old, new])
        WRITES[write](classifier, other)
        assert state(path) == new
        if next(steps) <= point:
            break
    assert point > 8


@pytest.mark.parametrize("write", WRITES)
def test_a_kill_at_any_file_operation_leaves_the_old_or_the_new_state(
    make, tmp_path, monkeypatch, write
):
    """What is on disk at a moment is what a killed writer leaves."""
    classifier, other, moments = started(make, tmp_path, write), make(NEWS[40:42]).path, []
    old = state(classifier.path)
    with monkeypatch.context() as patch:
        hook_file_operations(patch, lambda *_: moments.append(tree(classifier.path)))
        WRITES[write](classifier, other)
    new = state(classifier.path)
    for number, (files, _) in enumerate(itertools.groupby(moments)):
        path = tmp_path / f"killed{number}"
        for name, data in files.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(data)
        assert state(path) in (old, new)
        assert Classifier.check(path).problems == []
        Classifier.open(path).add("独", "之后再写")
        named = Classifier.open(path)._collection.current().manifest
        files = {name for entry in named.classes for name in entry.files()}
        assert {name.as_posix() for name in tree(path) if name.parts[0] == "classes"} <= files
    assert number > 2


def test_a_backup_is_whole_or_absent_after_a_fault(make, tmp_path, monkeypatch):
    classifier = make(START)
    for point in itertools.count():
        target, steps = tmp_path / f"backups{point}" / "copy", itertools.count()

        def hook(name, arguments, point=point, steps=steps):
            if next(steps) == point:
                raise OSError(errno.ENOSPC, "No space left")

        with monkeypatch.context() as patch, contextlib.suppress(CollectionError):
            hook_file_operations(patch, hook)
            classifier.backup(target)
        assert [path.name for path in target.parent.glob("*")] in ([], ["copy"])
        assert not target.exists() or state(target) == state(classifier.path)
        if next(steps) <= point:
            break
    assert target.exists()


def test_a_repair_that_fails_midway_can_be_repeated(make, tmp_path, monkeypatch):
    classifier = make(START)
    classifier.pool.add(["未标注的一条"])
    classifier.remove(*START[0])
    expected = state(classifier.path)
    Path(classifier.path, "manifest.json").unlink()
    for point in itertools.count(0, 3):
        path, steps = shutil.copytree(classifier.path, tmp_path / f"try{point}"), itertools.count()

        def hook(name, arguments, point=point, steps=steps):
            if next(steps) == point:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, contextlib.suppress(KeyboardInterrupt):
            hook_file_operations(patch, hook)
            Classifier.check(path, repair=True)
        assert Classifier.check(path, repair=True)
        assert state(path) == expected
        if next(steps) <= point:
            break


def test_creation_that_was_cut_short_can_be_repeated(tmp_path, monkeypatch):
    moments = []
    with monkeypatch.context() as patch:
        hook_file_operations(patch, lambda *_: moments.append(tree(tmp_path / "first")))
        Classifier.create(tmp_path / "first")
    for number, files in enumerate(moments):
        (path := tmp_path / str(number)).mkdir()
        for name, data in files.items():
            (path / name).parent.mkdir(exist_ok=True)
            (path / name).write_bytes(data)
        start = Classifier.open if Path("manifest.json") in files else Classifier.create
        assert start(path).add("a", "好")


def test_everything_is_synced_before_the_commit_and_the_commit_after(make, monkeypatch):
    classifier, events = make(START), []
    before = tree(classifier.path)

    def hook(name, arguments):
        events.append(os.fstat(arguments[0]).st_ino if name == "fsync" else name)

    hook_file_operations(monkeypatch, hook)
    classifier.relabel(NEWS[0][1], old="体育", new="新")
    root, commit = Path(classifier.path), events.index("replace")
    new = [root / name for name, data in tree(root).items() if before.get(name) != data]
    needed = {*new, *(path.parent for path in new), root / "classes"} - {root}
    assert {path.stat().st_ino for path in needed} <= set(events[:commit])
    assert root.stat().st_ino in events[commit:]


def test_many_files_that_are_synced_together_are_all_synced_and_closed(make, monkeypatch):
    classifier, synced, fsync = make(START), {}, os.fsync

    def noting(descriptor):
        fsync(descriptor)
        synced[os.fstat(descriptor).st_ino] = descriptor

    monkeypatch.setattr(os, "fsync", noting)
    before = set(tree(classifier.path))
    classifier.add_many((f"类{n}", f"第{n}条") for n in range(70))
    new = [Path(classifier.path, name) for name in set(tree(classifier.path)) - before]
    assert len(new) > 210
    assert {path.stat().st_ino for path in (*new, *(path.parent for path in new))} <= set(synced)
    for descriptor in synced.values():
        with pytest.raises(OSError, match=r"Bad file|WinError"):
            os.fstat(descriptor)


APPEND = """
import sys, searchnb
classifier = searchnb.Classifier.open(sys.argv[1])
for i in range(100):
    classifier.add(sys.argv[2], f"{sys.argv[2]} 第{i}条")
"""


def test_two_writers_and_eight_reading_threads(news):
    writers = [python(APPEND, news.path, label) for label in ("苹果", "香蕉")]
    errors, stop = [], threading.Event()

    def read(method):
        try:
            while not stop.wait(0.02):
                assert news.classify("央行宣布降息", method=method).label == "财经"
        except Exception as error:
            errors.append(error)

    methods = ["weighted", "search", "complement", None] * 2
    threads = [threading.Thread(target=read, args=[method]) for method in methods]
    for thread in threads:
        thread.start()
    statuses = [writer.wait(120) for writer in writers]
    stop.set()
    for thread in threads:
        thread.join()
    assert (statuses, errors, len(news)) == ([0, 0], [], 264)
    assert news.classify("香蕉").label == "香蕉"
    assert Classifier.check(news.path).problems == []


def test_threads_share_one_classifier_for_writing(make):
    classifier = make()
    threads = [threading.Thread(target=classifier.add, args=row) for row in NEWS[::4]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(classifier) == 16


def test_a_held_collection_blocks_writers_but_not_readers(news):
    def rows():
        yield "新", "写到一半"
        other = Classifier.open(news.path, timeout=0.05)
        assert (len(other), other.classify("央行降息", method="search").label) == (64, "财经")
        with pytest.raises(BusyError, match="another writer"):
            other.add("新", "插队")

    assert news.add_many(rows()).added == 1


def test_a_long_read_keeps_its_commit(news):
    documents = Classifier.open(news.path).documents()
    first = next(documents)
    news.remove_class("财经")
    assert len([first, *documents]) == 64
    news.add("体育", "之后")
    assert len(os.listdir(Path(news.path, "classes"))) == 3


READ_ONLY = """
import os, sys, searchnb
os.chdir(sys.argv[1])
warm = searchnb.Classifier.open(".")
warm.classify("好", method="search")
if os.geteuid() == 0:  # root ignores permissions
    os.chroot(".")
    os.setuid(65534)
classifier = searchnb.Classifier.open(".")
print(*(classifier.classify("央行降息", method=m).label for m in (None, "search", "complement")))
try:
    classifier.add("a", "b")
except searchnb.CollectionError as error:
    print(error)
"""


@posix_only
def test_a_read_only_folder_classifies(news):
    subprocess.run(["chmod", "-R", "a+rX,a-w", news.path], check=True)
    output = python(READ_ONLY, news.path, stdout=subprocess.PIPE).communicate()[0].decode()
    subprocess.run(["chmod", "-R", "u+w", news.path], check=True)
    assert output.startswith("财经 财经 财经\ncannot write to")


def test_compacting_takes_a_removed_text_off_the_disk(news):
    def traces():
        files = tree(news.path).values()
        stored = [document.text for data in files for document in salvage(data, "")]
        return NEWS[8][1] in stored, any("马拉松".encode() in data for data in files)

    news.remove(*NEWS[8])
    assert traces() == (True, True)
    assert Classifier.check(news.path, compact=True)
    assert traces() == (False, False)
    assert news.add_many(NEWS, skip_removed=True).skipped == 1


def test_a_changed_analyzer_rebuilds_from_the_stored_texts(make, monkeypatch):
    classifier = make([*NEWS, ("财经", "删掉的银")])
    classifier.remove("财经", "删掉的银")
    analyzer = classifier._collection.current().analyzer
    monkeypatch.setattr(analyzer, "_cut", lambda text, _: list(text))
    monkeypatch.setitem(vars(analyzer), "fingerprint", zlib.crc32(b"another"))
    upgraded = Classifier.open(classifier.path)
    for method in ("weighted", "search"):
        expected = make(NEWS).classify("央行", method=method).probabilities
        assert upgraded.classify("央行", method=method).probabilities == pytest.approx(expected)
    fresh = make(NEWS)
    assert (
        upgraded.doc_frequencies("银")
        == fresh.doc_frequencies("银")
        != upgraded.doc_frequencies("银行")
    )
    assert {hit.text for hit in upgraded.search("银 行")} == {t for _, t in NEWS if "银行" in t}
    upgraded.remove(*NEWS[0])
    assert counts(upgraded) == counts(make(NEWS[1:]))
    assert Classifier.check(classifier.path).problems == []


@pytest.mark.parametrize("affected", [True, False])
def test_newer_unicode_tables_rebuild_only_a_collection_that_they_affect(
    make, monkeypatch, affected
):
    outlined = ("体育", "\U0001cce3\U0001ccd7\U0001ccd6总决赛")  # "NBA", since Unicode 16
    extra = outlined if affected else ("体育", "ＮＢＡ总决赛")
    with monkeypatch.context() as older:
        older.setattr(unicodedata, "unidata_version", "3.2.0")
        older.setattr(normalise, "_nfkc", lambda s: unicodedata.ucd_3_2_0.normalize("NFKC", s))
        path = make([*NEWS, extra]).path
    assert Classifier.check(path).problems == []
    upgraded = Classifier.open(path)
    upgraded.remove(*extra)
    assert counts(upgraded) == counts(make(NEWS))
    assert ("rebuild" in [commit.action for commit in upgraded.history()]) == affected
    assert Classifier.check(path).problems == []


@pytest.mark.parametrize(
    "constant",
    [
        "counts.statistics.MAX_REPEATS",
        "counts.statistics._MASS_UNIT",
        "text.features._DISTANT_WORDS",
    ],
)
def test_the_fingerprint_notices_a_change_in_our_own_features(news, constant):
    code = f"""
import sys, searchnb, searchnb.{constant.rpartition(".")[0]}
searchnb.{constant} -= 1
sys.exit(not searchnb.Classifier.open(sys.argv[1])._collection.current().outdated)
"""
    assert python(code, news.path).wait() == 0
