"""The machine's part: permissions, full disks, and what differs between systems."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest

from searchnb import Classifier, CollectionError, InputError
from searchnb.runtime import system
from tests.helpers import NEWS, ROOT, SEARCHNB, contents, made_up, posix_only, python, run, tree

as_root = pytest.mark.skipif(system.WINDOWS or os.geteuid() != 0, reason="it needs root")
windows_only = pytest.mark.skipif(not system.WINDOWS, reason="it is about Windows")


def accesses(root):
    statuses = [path.stat() for path in [Path(root), *Path(root).rglob("*")]]
    return {(stat.filemode(s.st_mode), s.st_uid, s.st_gid) for s in statuses}


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield os.umask
    os.umask(before)


@posix_only
@pytest.mark.parametrize(
    ("mode", "mask", "owner"),
    [
        ("go-rwx", 0o000, None),
        ("g+w,o-rwx", 0o077, None),
        pytest.param("g+w,o-rwx", 0o022, "1234:4321", marks=as_root),
    ],
)
def test_new_files_and_backups_get_the_collection_s_access(
    make, tmp_path, umask, mode, mask, owner
):
    news = make(NEWS)
    subprocess.run(["chmod", "-R", mode, news.path], check=True)
    if owner:
        subprocess.run(["chown", "-R", owner, news.path], check=True)
    expected = accesses(news.path)
    umask(mask)
    os.unlink(Path(news.path, "read.lock"))
    news.add("天气", "台风明天登陆")
    news.configure(stop_words=["的"])
    news.backup(tmp_path / "backup")
    assert accesses(news.path) == accesses(tmp_path / "backup") == expected


@posix_only
def test_a_collection_made_in_a_group_s_folder_is_the_group_s(tmp_path, umask):
    (tmp_path / "team").mkdir()
    os.chmod(tmp_path / "team", 0o770)
    Classifier.create(tmp_path / "team").add("体育", "比赛")
    assert {access[0] for access in accesses(tmp_path / "team")} == {"drwxrwx---", "-rw-rw----"}


@posix_only
def test_a_group_that_cannot_be_kept_is_not_replaced_by_the_writer_s(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    monkeypatch.setattr(os, "chown", refuse)
    (path := tmp_path / "new").touch()
    system.grant(str(path), system.Access(0o660, os.geteuid(), os.getegid() + 1))
    assert stat.filemode(path.stat().st_mode) == "-rw-------"


@posix_only
def test_a_replaced_export_keeps_its_access(news, tmp_path):
    news.export(path := tmp_path / "news.snb")
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    expected = accesses(path)
    news.export(path)
    assert accesses(path) == expected


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=600k", "none", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("no small disk can be mounted here")
    yield disk
    subprocess.run(["umount", "-l", disk], check=True)


KILLED_WHEN_FULL = """
import os, sys, searchnb
from searchnb.collection.newfiles import NewFiles
from tests.helpers import made_up
NewFiles.discard = lambda self: os._exit(9)
searchnb.Classifier.open(sys.argv[1]).add_many(made_up(5000))
"""


@pytest.mark.parametrize("killed", [False, True])
def test_what_a_failed_write_leaves_does_not_keep_the_disk_full(small_disk, killed):
    classifier = Classifier.create(small_disk / "news")
    classifier.add_many(NEWS)
    before = tree(classifier.path)
    if killed:
        assert python(KILLED_WHEN_FULL, classifier.path, cwd=ROOT).wait() == 9
        assert shutil.disk_usage(small_disk).free == 0
    else:
        with pytest.raises(CollectionError, match="No space left"):
            classifier.add_many(made_up(5000))
        assert tree(classifier.path) == before
    assert classifier.remove(*NEWS[0])
    assert classifier.add("体育", "之后")
    assert Classifier.check(classifier.path).problems == []


def test_leftovers_go_before_a_write_needs_their_room(news):
    (leftover := Path(news.path, "counts", "999.presence")).write_bytes(b"half")
    Path(news.path, "unswept").touch()

    def rows():
        assert not leftover.exists()
        yield "体育", "之后"

    assert news.add_many(rows()).added == 1


@posix_only
def test_where_fsync_stops_at_the_drive_s_cache_that_is_emptied_around_a_commit(news, monkeypatch):
    events, fcntl = [], system.fcntl
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: events.append(command))
    for name in "fsync", "replace":
        real = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *a, n=name, real=real: events.append(n) or real(*a))
    news.add("体育", "之后")
    assert events[-5:] == ["fsync", 51, "replace", "fsync", 51]
    assert events.count(51) == 2


def _with_another_dictionary():
    import rjieba

    rjieba.cut = lambda text, _hmm: list(text)


def _with_another_release():
    import importlib.metadata

    importlib.metadata.version = lambda _: "0.1"


@pytest.mark.parametrize("change", [_with_another_dictionary, _with_another_release])
def test_a_worker_that_would_count_otherwise_is_refused(news, change):
    before = tree(news.path)
    pool = ProcessPoolExecutor(1, get_context("spawn"), change)
    with pool, pytest.raises(InputError, match="a worker has another"):
        news.add_many([("新", "央行下调利率")], executor=pool)
    assert tree(news.path) == before


def test_long_paths_and_labels_that_windows_reserves(tmp_path):
    deep = tmp_path.joinpath(*["很长的文件夹名字" * 5] * 7)
    rows = [(label, f"文字{n}") for n, label in enumerate(["CON", "nul", "a:b*", "a.", "A.", ".."])]
    classifier = Classifier.create(deep / "collection")
    classifier.add_many(rows)
    classifier.backup(deep / "backup")
    classifier.export(deep / "export.snb")
    assert [document[:2] for document in contents(Classifier.open(deep / "backup"))] == sorted(rows)
    assert Classifier.open(deep / "export.snb").labels == classifier.labels


BUSY_READER = """
import sys, searchnb
classifier = searchnb.Classifier.open(sys.argv[1])
print(flush=True)
while len(classifier) < 84:
    assert classifier.classify("央行降息").label == "财经"
"""


def test_readers_in_other_processes_hold_up_no_commit_and_no_deletion(news):
    readers = [python(BUSY_READER, news.path, stdout=subprocess.PIPE) for _ in range(2)]
    try:
        for reader in readers:
            reader.stdout.readline()
        for number in range(20):
            news.add("体育", f"比赛{number}")
        assert [reader.wait(120) for reader in readers] == [0, 0]
    finally:
        for reader in readers:
            reader.kill()
    news.add("体育", "之后")
    assert not Path(news.path, "unswept").exists()


KILLED = """
import sys, searchnb
classifier = searchnb.Classifier.open(sys.argv[1])
for number in range(1000):
    classifier.add(sys.argv[2], f"{sys.argv[2]} {number}")
    print(number, flush=True)
"""


def test_writers_that_are_killed_lose_nothing_that_they_reported(news):
    writers = {label: python(KILLED, news.path, label, stdout=subprocess.PIPE) for label in "ab"}
    reported = set()
    for label, writer in writers.items():
        lines = [writer.stdout.readline() for _ in range(5)]
        writer.kill()
        lines += writer.communicate()[0].splitlines()
        reported |= {f"{label} {int(line)}" for line in lines}
    assert news.add("体育", "之后")
    assert reported <= {document.text for document in news.documents()}
    assert Classifier.check(news.path).problems == []


@windows_only
def test_a_commit_waits_for_a_program_that_has_the_manifest_open(news):
    code = "import sys, time; file = open(sys.argv[1]); print(flush=True); time.sleep(2)"
    with python(code, Path(news.path, "manifest.json"), stdout=subprocess.PIPE) as scanner:
        scanner.stdout.readline()
        assert news.add("体育", "之后")


@windows_only
def test_wildcards_name_files_but_stay_as_they_are_in_texts(tmp_path):
    for name, rows in ("a.tsv", NEWS[:32]), ("b.tsv", NEWS[32:]):
        (tmp_path / name).write_text("".join(f"{c}\t{t}\n" for c, t in rows), "gbk")
    run("index", "*.tsv", "-i", "news", cwd=tmp_path)
    run("add", "-i", "news", "符号", "*.tsv", "%PATH%", cwd=tmp_path)
    expected = sorted([*NEWS, ("符号", "*.tsv"), ("符号", "%PATH%")])
    assert [document[:2] for document in contents(Classifier.open(tmp_path / "news"))] == expected


@windows_only
def test_redirected_output_loses_no_character_to_the_code_page(make):
    import locale

    classifier = make([("表情😀", "好开心"), ("其他", "利率")])
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONIOENCODING"}
    command = [*SEARCHNB, "classify", "-i", classifier.path, "开心"]
    output = subprocess.check_output(command, env=environment)
    assert output.decode("gb18030" if locale.getencoding() == "cp936" else "utf-8")[:3] == "表情😀"
