import json
import shutil
import zipfile

import numpy as np
import pytest

from searchnb import Classifier, CollectionError
from searchnb.scoring import exporting
from searchnb.scoring.stacking import Attachment
from tests.helpers import NEWS, QUERIES, ROOT

FORMATS = ROOT / "tests" / "formats"


@pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.glob("*.snb")))
def test_a_stored_export_answers_as_its_release_did(name):
    expected = json.loads((FORMATS / "exports.json").read_text("utf-8"))[name]
    exported = Classifier.open(FORMATS / name)
    found = exported.classify_many(expected["texts"])
    assert (found.labels, len(exported)) == (expected["labels"], expected["documents"])
    assert found.probabilities == pytest.approx(np.array(expected["probabilities"]), abs=1e-5)


def test_an_open_reader_follows_a_replaced_export(make, tmp_path):
    path, classifier = tmp_path / "news.snb", make(NEWS)
    classifier.export(path)
    reader = Classifier.open(path)
    assert "天气" not in reader.labels
    classifier.add("天气", "台风明天登陆")
    classifier.export(path)
    assert reader.classify("台风明天登陆").label == "天气"
    assert len(reader) == len(NEWS) + 1


def test_a_half_copied_export_leaves_the_earlier_one_answering(make, tmp_path):
    path, newer = tmp_path / "news.snb", tmp_path / "newer.snb"
    make(NEWS).export(path)
    make([("a", "央行"), ("b", "主队")]).export(newer)
    reader = Classifier.open(path)
    path.write_bytes(newer.read_bytes()[:100])
    with pytest.warns(UserWarning, match="earlier file"):
        assert reader.classify(QUERIES[0]).label == "财经"
    shutil.copyfile(newer, path)
    assert reader.classify(QUERIES[0]).label == "a"


def test_attachments_keep_their_settings_types_and_shapes(news, tmp_path, monkeypatch):
    arrays = {"table": np.arange(6, dtype=">f2").reshape(3, 2).T, "none": np.zeros((0, 4), "i1")}
    monkeypatch.setattr(exporting, "_attachments", lambda _: {"x": Attachment({"a": [1]}, arrays)})
    news.export(tmp_path / "news.snb")
    settings, loaded = exporting.load(str(tmp_path / "news.snb")).attachments["x"]
    assert settings == {"a": [1]}
    assert loaded["table"].tolist() == [[0, 2, 4], [1, 3, 5]]
    assert (loaded["table"].dtype, loaded["none"].shape) == (np.dtype("<f2"), (0, 4))


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format": 3}, "newer"), ({"labels": ["a"]}, "intact"), ({"attachments": 1}, "intact")],
)
def test_a_header_that_does_not_fit_is_refused(news, tmp_path, change, message):
    news.export(tmp_path / "good.snb")
    with zipfile.ZipFile(tmp_path / "good.snb") as good:
        members = {name: good.read(name) for name in good.namelist()}
    members["searchnb.json"] = json.dumps({**json.loads(members["searchnb.json"]), **change})
    with zipfile.ZipFile(tmp_path / "bad.snb", "w") as bad:
        for name, data in members.items():
            bad.writestr(name, data)
    with pytest.raises(CollectionError, match=message):
        Classifier.open(tmp_path / "bad.snb")
