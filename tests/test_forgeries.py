"""Files with right checksums and wrong contents. `bench/fuzz.py` found these kinds."""

import json
import zipfile
import zlib
from functools import reduce
from pathlib import Path

import pytest

from searchnb import Classifier, CollectionError, DamageError, InputError, Reader
from searchnb.store.manifest import seal
from tests.helpers import made_up


@pytest.fixture
def small(make):
    return make(made_up(9), segmenter="whitespace")


def changed(content, place):
    *path, key, value = place
    reduce(lambda inner, step: inner[step], path, content)[key] = value
    return content


@pytest.mark.parametrize(
    "place",
    [
        ("commit", 2**31),
        ("documents", 0),
        ("classes", 0, 3, 1e308),
        ("classes", 0, 0, "z"),
        ("classes", 0, 5, 2, 1e308),
        ("classes", 0, 6, 0, 2, 2**63),
        ("classes", 0, 6, 0, 5, [99]),
        ("fit", 1, True),
        ("fit", 0, "biases", -1),
        ("fit", 0, "weights", 0, ""),
        ("options", "precision", "high"),
    ],
    ids=repr,
)
def test_a_manifest(small, place):
    path = Path(small.path, "manifest.json")
    path.write_bytes(seal(changed(json.loads(path.read_bytes())["content"], place)))
    with pytest.raises(CollectionError) as caught:
        Classifier.open(small.path).classify("w1")
    if "refit" in str(caught.value):
        Classifier.open(small.path).refit()
    else:
        Classifier.check(small.path, repair=True)
    assert Classifier.open(small.path).classify("the").label


@pytest.mark.parametrize(
    ("pattern", "forge"),
    [
        ("counts/*.presence", lambda data: data[8:16] + data[:8] + data[16:]),
        ("journal/*", lambda data: data.replace(b'"action":"add"', b'"action":[1,2]')),
    ],
)
def test_a_file_that_the_manifest_names(small, pattern, forge):
    (path,), manifest = Path(small.path).glob(pattern), Path(small.path, "manifest.json")
    old = path.read_bytes()
    path.write_bytes(forge(old))
    content = json.dumps(json.loads(manifest.read_bytes())["content"])
    content = content.replace(str(zlib.crc32(old)), str(zlib.crc32(forge(old))))
    manifest.write_bytes(seal(json.loads(content)))
    classifier = Classifier.open(small.path)
    with pytest.raises(DamageError, match=r"out of order|journal cannot be read"):
        classifier.classify("w1"), classifier.history()


@pytest.mark.parametrize(
    "place",
    [("info", "documents", ""), ("shift", 0), ("labels", 0, None), ("padding", " " * 20_000_000)],
    ids=lambda place: place[0],
)
def test_an_export(small, tmp_path, place):
    small.export(tmp_path / "sound.snb")
    with (
        zipfile.ZipFile(tmp_path / "sound.snb") as sound,
        zipfile.ZipFile(tmp_path / "forged.snb", "w", zipfile.ZIP_BZIP2) as forged,
    ):
        for name in sound.namelist():
            data = sound.read(name)
            data = json.dumps(changed(json.loads(data), place)) if ".json" in name else data
            forged.writestr(name, data)
    with pytest.raises(CollectionError, match="intact export"):
        Classifier.open(tmp_path / "forged.snb")


def test_an_archive_whose_names_are_not_the_utf8_that_it_claims(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        archive.writestr("财经/1.txt", "央行降息")
    path.write_bytes(path.read_bytes().replace("经".encode(), b"\xe7\xbb\xca"))
    with pytest.raises(InputError, match="damaged"):
        list(Reader(path))


def test_an_archive_member_without_a_name_is_passed_over(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name in "财经/1.txt", "体育/1.txt", "nameless":
            archive.writestr(name, "央行降息")
    path.write_bytes(path.read_bytes().replace(b"nameless", bytes(8)))
    assert {document.label for document in Reader(path)} == {"体育", "财经"}
