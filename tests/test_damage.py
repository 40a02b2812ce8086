"""Damaged collections, and collections from strangers."""

import json
import os
import pickle
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest

from searchnb import Classifier, CollectionError, DamageError, InputError
from searchnb.store.manifest import seal
from searchnb.store.whoosh import packing
from tests.helpers import NEWS, QUERIES, contents, counts, posix_only, tree


def answers(path):
    classifier = Classifier.open(path)
    by_method = [list(classifier.classify_many(QUERIES, method=m)) for m in ("weighted", "search")]
    return by_method, contents(classifier)


def flip(path, at):
    data = bytearray(path.read_bytes())
    data[int(len(data) * at)] ^= 4
    path.write_bytes(data)


def rewrite_manifest(folder, change):
    content = json.loads(Path(folder, "manifest.json").read_text())["content"]
    change(content)
    Path(folder, "manifest.json").write_bytes(seal(content))


@pytest.mark.parametrize("harm", ["flip", "truncate", "delete"])
def test_damage_to_any_file_is_found_never_believed_and_repaired(make, tmp_path, harm):
    classifier = make(NEWS[:32], user_words=["下调利率"])
    classifier.remove(*NEWS[0])
    expected, table = answers(classifier.path), counts(classifier)
    names = [name for name, data in tree(classifier.path).items() if data]
    assert len(names) == 10, names
    for number, name in enumerate(names):
        path = shutil.copytree(classifier.path, tmp_path / str(number))
        if harm == "flip":
            flip(path / name, 0.6)
        elif harm == "truncate":
            os.truncate(path / name, (path / name).stat().st_size * 2 // 3)
        else:
            (path / name).unlink()
        try:
            assert answers(path) == expected
        except DamageError as error:
            assert "check --repair" in str(error)
        assert Classifier.check(path).problems
        report = Classifier.check(path, repair=True)
        assert Classifier.check(path).problems == []
        assert bool(report.lost) == (
            name.suffix == ".volume" or (harm, name.suffix) == ("delete", ".seg")
        )
        if name.suffix != ".seg" or harm != "delete":
            assert counts(Classifier.open(path)) == table


def test_a_damaged_text_costs_only_that_document(make):
    classifier = make(NEWS[:16])
    (segment,) = Path(classifier.path).rglob("*.seg")
    flip(segment, 0.03)
    report = Classifier.check(classifier.path, repair=True)
    assert (report.lost, report.documents) == (["1 of the documents of 体育"], 15)
    assert Path(classifier.path, "damaged", segment.name).exists()


def test_check_compares_contents_and_not_only_checksums(make):
    classifier, other = make(NEWS[:5]), make(NEWS[5:10])
    shutil.copytree(Path(other.path, "counts"), Path(classifier.path, "counts"), dirs_exist_ok=True)
    tables = json.loads(Path(other.path, "manifest.json").read_text())["content"]["tables"]
    rewrite_manifest(classifier.path, lambda content: content.update(tables=tables))
    assert any("Whoosh" in problem for problem in Classifier.check(classifier.path).problems)
    assert Classifier.check(classifier.path, repair=True)
    assert counts(classifier) == counts(make(NEWS[:5]))


def test_a_newer_format_is_refused_and_left_alone(news):
    manifest = Path(news.path, "manifest.json")
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    before = tree(news.path)
    for attempt in (Classifier.open, lambda path: Classifier.check(path, repair=True)):
        with pytest.raises(CollectionError, match=r"format 3.*upgrade"):
            attempt(news.path)
    assert tree(news.path) == before


@pytest.mark.parametrize("harm", ["a text", "a text and the manifest", "a text and the journal"])
def test_repair_brings_back_no_corrected_text_and_drops_no_other(make, harm):
    rows = [("体育", f"{text}{n}", f"T{n}") for n, (_, text) in enumerate(NEWS)]
    classifier, other = make(rows), make(rows)
    other.remove(id="T9")
    classifier.merge(other)
    classifier.add("体育", "换掉的文本", id="T3")
    classifier.correct({"T4": "娱乐", "T5": None})
    expected = [document for document in contents(classifier) if document.id != "T0"]
    path = Path(classifier.path)
    segment = max(path.rglob("*.seg"), key=lambda file: file.stat().st_size)
    flip(segment, 40 / segment.stat().st_size)
    if "manifest" in harm:
        (path / "manifest.json").unlink()
    for volume in path.rglob("*.volume") if "journal" in harm else ():
        volume.unlink()
    assert "1 of the documents of 体育" in Classifier.check(path, repair=True).lost
    assert contents(classifier) == expected
    assert Classifier.check(path).problems == []
    assert classifier.add_many(rows[:1], skip_removed=True).added == 1


def test_a_document_that_another_index_still_holds_is_not_lost(make):
    classifier = make([(["体育", "财经"], "球队上市"), ("财经", "央行降息")], multi_label=True)
    before = counts(classifier)
    min(Path(classifier.path).rglob("*.seg"), key=lambda file: file.stat().st_size).unlink()
    assert Classifier.check(classifier.path, repair=True).lost == []
    assert counts(classifier) == before


class Payload:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("place", ["directory", "stored", "extras"])
def test_pickles_in_a_segment_never_run(make, tmp_path, monkeypatch, place):
    """The collection is written with one kind of pickle swapped, so its checksums hold."""
    real, payload = pickle.dumps, pickle.dumps(Payload(tmp_path / "ran"), 2)
    tests = {
        "directory": lambda v: isinstance(v, dict) and any(str(k).endswith(".trm") for k in v),
        "stored": lambda v: isinstance(v, dict) and "text" in v,
        "extras": lambda v: isinstance(v, dict) and "fieldmap" in v,
    }

    def dumps(value, protocol):
        return payload if tests[place](value) else real(value, protocol)

    with monkeypatch.context() as patch:
        patch.setattr(packing.pickle, "dumps", dumps)
        patch.setattr("whoosh.columns.dumps", dumps)
        path = make(NEWS[:2], method="search").path
    with pytest.raises(DamageError, match="asks to run"):
        Classifier.open(path).search("晋级")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("place", ["block info", "block data"])
def test_pickles_in_postings_never_run(make, tmp_path, monkeypatch, place):
    payload = pickle.dumps(Payload(tmp_path / "ran"), 2)
    info = payload if place == "block info" else pickle.dumps((1, 0, 1, 0, 1, 1), 2)
    block = b"W3Bl" + struct.pack("!i", -len(info + payload)) + info + payload

    def write(starts, *_):
        return np.frombuffer(block * len(starts), np.uint8), np.arange(len(starts)) * len(block)

    with monkeypatch.context() as patch:
        patch.setattr(packing.write_postings, "sized", lambda _: write)
        path = make(NEWS[:2], method="search").path
    with pytest.raises(DamageError, match="asks to run"):
        Classifier.open(path).search("晋级")
    assert not (tmp_path / "ran").exists()


def test_a_pickle_in_a_table_of_contents_never_runs(make, tmp_path):
    path = Path(make(NEWS[:2]).path)
    (toc,) = path.rglob("*.toc")
    payload = pickle.dumps(Payload(tmp_path / "ran"), 2)
    toc.write_bytes(toc.read_bytes()[:14] + b"\0" + struct.pack("!ii", 1, 0) + payload)
    (path / "manifest.json").unlink()
    assert Classifier.check(path, repair=True).documents == 2
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "name",
    [
        "classes",
        "classes/2",
        "counts",
        "journal",
        "settings",
        "write.lock",
        "manifest.next",
        "unswept",
        "classes/2/MAIN.tmp",
    ],
)
@posix_only
def test_links_never_lead_out_of_the_folder(make, tmp_path, name):
    path, outside = Path(make(NEWS[:2]).path), tmp_path / "outside"
    outside.mkdir()
    (outside / "mine.txt").write_text("mine")
    if (path / name).is_dir():
        shutil.copytree(path / name, outside, dirs_exist_ok=True)
        shutil.rmtree(path / name)
    (path / name).unlink(missing_ok=True)
    (path / name).symlink_to(outside / "mine.txt" if "lock" in name or "next" in name else outside)
    before = tree(outside)
    for attempt in (
        lambda: Classifier.open(path).add("体育", "再来一条"),
        lambda: Classifier.check(path, repair=True, compact=True),
    ):
        try:
            attempt()
        except DamageError as error:
            assert "link" in str(error)
    assert tree(outside) == before


def test_the_manifest_cannot_name_a_path(news):
    rewrite_manifest(news.path, lambda content: content["classes"][0].__setitem__(1, "../../x"))
    with pytest.raises(DamageError, match="cannot be read"):
        Classifier.open(news.path)


def test_exports_are_small_on_request_read_only_and_checked(news, tmp_path):
    path = tmp_path / "news.snb"
    limit = news.export(path) // 3
    assert news.export(path, max_size=limit) == path.stat().st_size <= limit
    exported = Classifier.open(path)
    assert exported.classify_many(QUERIES[:4]).labels == ["财经", "体育", "科技", "娱乐"]
    with pytest.raises(CollectionError, match="only classify"):
        exported.add("a", "b")
    with pytest.raises(InputError, match="one method"):
        exported.classify("好", method="search")
    checksum = zlib.crc32(path.read_bytes())
    with pytest.raises(InputError, match="no export fits"):
        news.export(path, max_size=100)
    assert zlib.crc32(path.read_bytes()) == checksum
    flip(path, 0.5)
    with pytest.raises(CollectionError, match="intact"):
        Classifier.open(path)
