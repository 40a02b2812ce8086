import json

import pytest
from scipy.stats import binomtest

from searchnb import Classifier, InputError
from tests.helpers import made_up, run

ROWS, TESTS = made_up(600), made_up(400, seed=1)


@pytest.mark.parametrize(("size", "significant"), [(12, True), (590, False)])
def test_against_an_export(make, tmp_path, size, significant):
    ours, path = make(ROWS), tmp_path / "old.snb"
    make(ROWS[:size]).export(path)
    result = ours.compare(path, TESTS)
    right = [
        {text for label, text in TESTS if classifier.classify(text).label == label}
        for classifier in (ours, Classifier.open(path))
    ]
    assert {difference.text for difference in result.better} == right[0] - right[1]
    assert {difference.text for difference in result.worse} == right[1] - right[0]
    assert (result.accuracy, result.other_accuracy) == (len(right[0]) / 400, len(right[1]) / 400)
    changed = len(right[0] ^ right[1])
    assert result.p_value == pytest.approx(binomtest(len(result.worse), changed).pvalue)
    assert result.significant == significant


def test_against_itself_and_on_nothing(news):
    assert news.compare(news, [("体育", "冠军")]).p_value == 1
    with pytest.raises(InputError, match="empty"):
        news.compare(news, [])


def test_the_command_lists_the_texts_and_writes_each_result(make, tmp_path):
    ours, other = make(ROWS), make(ROWS[:12])
    (tmp_path / "test.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in TESTS), "utf-8")
    arguments = "evaluate", tmp_path / "test.tsv", "-i", ours.path, "--against", other.path
    expected = ours.compare(other, TESTS)
    output = run(*arguments, "--output", tmp_path / "each.jsonl").stdout
    assert "is more than chance" in output
    assert expected.better[0].text in output
    lines = (tmp_path / "each.jsonl").read_text("utf-8-sig").splitlines()
    records = list(map(json.loads, lines))
    assert [(record["label"], record["text"]) for record in records] == TESTS
    assert sum(record["right"] for record in records) == 400 * expected.accuracy
    assert sum(record["change"] == "worse" for record in records) == len(expected.worse)
    assert json.loads(run(*arguments, "--json").stdout)["against"]["p_value"] == expected.p_value
