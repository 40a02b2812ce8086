"""Inside other programs: forks, signals, and files that change under an open classifier."""

import json
import os
import pickle
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import psutil
import pytest

from searchnb import BusyError, Classifier, CollectionError
from searchnb.runtime import locking
from searchnb.scoring import predicting
from searchnb.store.files import Folder
from tests.helpers import NEWS, QUERIES, SEARCHNB, contents, made_up, posix_only, python


def until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def printed(code, *arguments):
    process = python(code, *arguments, stdout=subprocess.PIPE)
    try:
        return process.communicate(timeout=200)[0].decode().split()
    finally:
        process.kill()


FORKS = """
import os, signal, sys, threading, time, searchnb
classifier = searchnb.Classifier.open(sys.argv[1])

def use():
    assert classifier.classify("央行降息", method="search").label == "财经"
    assert classifier.classify_many(["央行降息"] * 8000).labels[0] == "财经"
    assert classifier.search("央行")

def keep_using():
    for number in range(3):
        use()
        classifier.add("体育", f"比赛{number}")

# The first use imports, loads and compiles, so the forks fall into all of that.
(thread := threading.Thread(target=keep_using)).start()
while thread.is_alive():
    if not (child := os.fork()):
        signal.alarm(120)
        classifier.classify("央行降息", method="search")
        use() if "llvmlite" in sys.modules else classifier.search("央行")
        os._exit(0)
    os.kill(child, signal.SIGSTOP)
    children = [*globals().get("children", []), child]
    thread.join(0.05 * 2 ** len(children))
for child in children:
    os.kill(child, signal.SIGCONT)
    print(os.waitpid(child, 0)[1])
"""


@posix_only
def test_children_forked_while_another_thread_starts_up(news):
    statuses = printed(FORKS, news.path)
    assert len(statuses) > 1
    assert set(statuses) == {"0"}


def held_in_each_read(monkeypatch, visit):
    """Call `visit` whenever the main thread reads a file, which it does under its locks."""
    read, visiting = Folder.read, []

    def hooked(*arguments, **options):
        if not visiting:
            visiting.append(True)
            visit()
            visiting.clear()
        return read(*arguments, **options)

    monkeypatch.setattr(Folder, "read", hooked)


@posix_only
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_forked_while_another_thread_holds_the_locks(news, monkeypatch):
    classifier, statuses = Classifier.open(news.path), []
    news.search("央行")

    def fork():
        if not (child := os.fork()):
            signal.alarm(60)
            locking._MAIN_THREAD_PATIENCE = 600
            os._exit(classifier.classify("央行降息", method="search").label != "财经")
        statuses.append(os.waitpid(child, 0)[1])

    def fork_in_another_thread():
        (thread := threading.Thread(target=fork)).start()
        thread.join()

    held_in_each_read(monkeypatch, fork_in_another_thread)
    classifier.classify("央行降息", method="search")
    assert len(statuses) > 3
    assert set(statuses) == {0}


FORK_IN_A_WRITE = """
import os, sys, time, searchnb
def rows():
    yield from (("新", f"第{number}条") for number in range(10))
    if not os.fork():
        if sys.argv[2] == "killed":
            print(os.getpid(), flush=True)
            time.sleep(200)
        sys.exit()
    os.wait()
    print(os.path.exists(os.path.join(sys.argv[1], "unswept")))
print(searchnb.Classifier.open(sys.argv[1]).add_many(rows()).added)
"""


@posix_only
def test_a_forked_child_does_not_keep_the_lock_of_its_killed_parent(news):
    parent = python(FORK_IN_A_WRITE, news.path, "killed", stdout=subprocess.PIPE)
    child = int(parent.stdout.readline())
    try:
        with pytest.raises(BusyError):
            Classifier.open(news.path, timeout=0).add("体育", "插队")
        parent.kill()
        parent.wait()
        assert Classifier.open(news.path, timeout=5).add("体育", "之后")
    finally:
        parent.kill()
        os.kill(child, signal.SIGKILL)


@posix_only
def test_a_forked_child_that_exits_leaves_its_parent_s_write_alone(news):
    assert printed(FORK_IN_A_WRITE, news.path, "exits") == ["True", "10"]
    assert Classifier.check(news.path).problems == []


def test_a_signal_handler_reads_at_once_and_is_told_that_it_cannot_write(news, monkeypatch):
    classifier, answers = Classifier.open(news.path, timeout=600), []

    def handler(*_):
        answers.append(classifier.classify("央行降息", method="search").label)
        answers.append(classifier.classify_many(["央行降息"] * 6000, threads=2).labels[-1])

    def rows():
        yield "体育", "写到一半"
        signal.signal(signal.SIGINT, lambda *_: classifier.add("体育", "插队"))
        with pytest.raises(BusyError, match="same thread"):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, handler)
    try:
        with monkeypatch.context() as patch:
            held_in_each_read(patch, lambda: signal.raise_signal(signal.SIGINT))
            assert classifier.classify("主队晋级", method="search").label == "体育"
        assert classifier.add_many(rows()).added == 1
    finally:
        signal.signal(signal.SIGINT, before)
    assert set(answers) == {"财经"}


def test_the_main_thread_does_not_wait_for_ever_for_a_thread_that_waits_for_it(monkeypatch):
    monkeypatch.setattr(locking, "_MAIN_THREAD_PATIENCE", 0.01)
    outer, inner, inside, order = locking.CacheLock(), locking.CacheLock(), threading.Event(), []

    def other():
        with outer:
            inside.set()
            with inner:
                order.append("other")

    with inner:
        (thread := threading.Thread(target=other)).start()
        inside.wait()
        with outer:
            order.append("main")
    thread.join()
    assert order == ["main", "other"]


@pytest.mark.parametrize("how", [pytest.param("terminate", marks=posix_only), "kill"])
def test_workers_end_with_the_command(news, tmp_path, how):
    (output := tmp_path / "out" / "answers.csv").parent.mkdir()
    command = [*SEARCHNB, "classify", "-i", news.path, "--workers", "2", "-o", str(output)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            while not os.listdir(output.parent):
                process.stdin.write("央行降息\n".encode() * 2000)
                process.stdin.flush()
                time.sleep(0.02)
            workers = psutil.Process(process.pid).children()
            getattr(process, how)()
            process.wait(120)
        finally:
            process.kill()
        assert workers
        message = process.stderr.read()  # which ends when the last worker has
    if how == "terminate":
        assert (process.returncode, message.strip()) == (143, b"Terminated.")
        assert os.listdir(output.parent) == []


def copy_over(source, target, names):
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source / name, target / name)


@pytest.mark.parametrize("manifest_first", [True, False])
def test_a_reader_follows_a_backup_that_is_copied_over_its_folder(news, tmp_path, manifest_first):
    news.backup(backup := tmp_path / "backup")
    old = news.classify("央行降息").probabilities
    news.remove_class("财经")
    Classifier.check(news.path, compact=True)
    new, root = news.classify("央行降息").probabilities, Path(news.path)
    names = [path.relative_to(backup) for path in backup.rglob("*") if path.is_file()]
    for name in sorted(names, key=lambda n: n.name == "manifest.json", reverse=manifest_first):
        copy_over(backup, root, [name])
        try:
            answer = news.classify("央行降息").probabilities
        except CollectionError:
            assert manifest_first
        else:
            assert answer in (pytest.approx(old), pytest.approx(new))
    assert news.classify("央行降息").probabilities == pytest.approx(old)
    news.add("体育", "之后")
    assert [document[:2] for document in contents(news)] == sorted([*NEWS, ("体育", "之后")])
    assert Classifier.check(root).problems == []


EMPTIED = """
import pathlib, sys, searchnb
classifier = searchnb.Classifier.open(sys.argv[1])
before = classifier.classify("w1 w2").probabilities
for path in pathlib.Path(sys.argv[1], "counts").iterdir():
    path.write_bytes(b"")  # as `cp` does before it copies
print(classifier.classify("w1 w2").probabilities == before)
"""


def test_a_reader_outlives_a_large_file_that_is_being_copied_over(make):
    classifier = make(made_up(12_000, 12), segmenter="whitespace")
    assert max(path.stat().st_size for path in Path(classifier.path).glob("counts/*")) > 1 << 20
    assert printed(EMPTIED, classifier.path) == ["True"]


def test_each_commit_is_newer_than_the_last_whatever_the_clock_says(news):
    manifest, future = Path(news.path, "manifest.json"), time.time_ns() + 10**12
    os.utime(manifest, ns=(future, future))
    news.add("体育", "之后")
    assert manifest.stat().st_mtime_ns > future


def shown(predictions):
    """Rounded, since a multi-label batch's last digits depend on its size."""
    text = json.dumps([prediction.as_dict(3) for prediction in predictions])
    return json.loads(text, parse_float=lambda number: round(float(number), 4))


@pytest.mark.parametrize("multi_label", [False, True])
def test_predictions_too_large_to_keep_give_the_same_answers(make, monkeypatch, multi_label):
    classifier = make([*NEWS, ([], "今天天气很好")], multi_label=multi_label)
    texts = [*QUERIES, "", "今天天气很好", *QUERIES[::-1]]
    whole = classifier.classify_many(texts, min_probability=0.6)
    monkeypatch.setattr(predicting, "_MOST_KEPT", 20)
    monkeypatch.setattr(predicting, "_BLOCK", 15)
    large = classifier.classify_many(texts, min_probability=0.6)
    classifier.remove_class("财经")
    assert (large.labels, large.label_sets) == (whole.labels, whole.label_sets)
    assert (shown(large), shown([large[-1]])) == (shown(whole), shown([whole[-1]]))
    assert [row["label"] for row in large.as_dicts()] == whole.labels
    assert large.commit == whole.commit
    assert "_rows" not in vars(large)
    for part in slice(1, 3), slice(None, None, -1), slice(0):
        assert shown(large[part]) == shown(whole[part])
    assert large.probabilities == pytest.approx(whole.probabilities, abs=1e-6)
    for pickled in large, list(large):
        assert shown(pickle.loads(pickle.dumps(pickled))) == shown(whole)
