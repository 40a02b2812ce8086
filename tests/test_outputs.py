"""What `classify`, `dump` and the notebook show, and options that cannot be meant."""

import datetime
import gzip
import json
import subprocess

import click
import numpy as np
import openpyxl
import pandas
import pytest

from searchnb import InputError, MemoryFile, Reader, ReadOptions
from searchnb.cli import cli
from searchnb.files.wordlists import read_words
from searchnb.files.writing import output_format, write_table
from searchnb.sklearn import SearchNBClassifier
from searchnb.text.analyzer import Analyzer, Settings
from searchnb.workflows.classifying import answer_table, answered, file_batches
from searchnb.workflows.relabelling import new_classes
from tests.helpers import NEWS, SEARCHNB, contents


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def classify(classifier, source, output):
    format = output_format(output)
    batches = file_batches(classifier, [source], ReadOptions(), format)
    write_table(output, *answer_table(answered(classifier, batches, None), 1, format))


def command(*arguments):
    cli.main(list(map(str, arguments)), standalone_mode=False)


def test_cells_keep_their_types_and_formats(news):
    own = [12.5, 7, datetime.datetime(2026, 1, 2, 3, 4), True, "007", "_x0041_", "央行降息"]
    book = openpyxl.Workbook()
    book.active.append([*"abcdef", "文本"])
    book.active.append(own)
    book.active["B2"].number_format = "000"
    book.save("in.xlsx")
    for name in ("out.xlsx", "out.parquet", "out.jsonl.gz"):
        classify(news, "in.xlsx", name)
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet[2]][:5] == own[:5] and sheet["B2"].number_format == "000"
    assert [d.text for d in Reader("out.xlsx", ReadOptions(text_column="f"))] == ["_x0041_"]
    assert pandas.read_parquet("out.parquet").iloc[0].tolist()[2:8] == [*own[2:], "财经"]
    with gzip.open("out.jsonl.gz") as file:
        assert list(json.load(file).values())[:4] == [12.5, "007", "2026-01-02T03:04:00", True]


def test_a_workbook_takes_any_text_or_says_that_it_cannot():
    texts = ["央行\ufffe降息\x1b", "=1+1", "#N/A", "9" * 19]
    write_table("a.xlsx", ["label", "text"], [("a", text) for text in [*texts[:3], int(texts[3])]])
    assert [d.text for d in Reader("a.xlsx")] == texts
    with pytest.raises(InputError, match="row 2"):
        write_table("a.xlsx", ["text"], [["😀" * 20_000]])
    assert len(list(Reader("a.xlsx"))) == 4


def test_late_keys_are_kept(news):
    records = [{"text": "央行降息"}] * 1500 + [{"label": "mine", "text": "决赛", "tags": [1, None]}]
    source = MemoryFile("a.jsonl", "\n".join(map(json.dumps, records)).encode())
    for name in ("out.csv", "out.json"):
        classify(news, source, name)
    last = pandas.read_csv("out.csv").iloc[-1]
    assert last.tolist()[:4] == ["决赛", "mine", "[1, null]", "体育"]
    with open("out.json", encoding="utf-8") as file:
        written = json.load(file)
    assert [dict(list(record.items())[:-2]) for record in written] == records


@pytest.mark.parametrize(
    "name", ["a.jsonl.gz", "a.json", "a.csv", "a.tsv.xz", "a.csv.zst", "a.xlsx", "a.parquet"]
)
def test_a_dump_comes_back_from_any_format(make, name):
    rows = [(["a", "b"], "=1+1\nx", "007"), ([], " spaced "), ("c,d", "'quoted'"), ("1.0", "12")]
    classifier = make(rows, multi_label=True)
    command("dump", "-i", classifier.path, "-o", name)
    assert set(Reader(name, ReadOptions(multi_label=True))) == set(classifier.documents())


def test_several_labels_go_out_as_they_come_in(make):
    rows = [([a, b], f"{x} {y}") for (a, x), (b, y) in zip(NEWS, NEWS[::-1], strict=True)]
    classifier = make(NEWS + rows, multi_label=True)
    texts = [text for _, text in rows]
    classify(classifier, MemoryFile("a.txt", "\n".join(texts).encode()), "out.csv")
    read = [list(d.labels) for d in Reader("out.csv", ReadOptions(multi_label=True))]
    assert read == [sorted(own) for own in classifier.classify_many(texts).label_sets if own]
    assert max(map(len, read)) > 1


def test_json_lines_are_answered_one_by_one_with_workers(news):
    arguments = ["classify", "-i", news.path, "--json", "--format", "jsonl", "--workers", "2"]
    with subprocess.Popen([*SEARCHNB, *arguments], stdin=-1, stdout=-1) as child:
        for label, text in (("财经", "央行降息"), ("体育", "决赛")):
            child.stdin.write(json.dumps({"text": text}).encode() + b"\n")
            child.stdin.flush()
            assert json.loads(child.stdout.readline())["label"] == label


def test_a_dry_run_writes_nothing(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("类别,标题\n体育,女排连赢三局晋级决赛\n", "gbk")
    command("index", "a.csv", "--dry-run", "-i", "c")
    shown = capsys.readouterr().out
    assert "csv, gb18030; label from 类别, text from 标题; 1 document in 1 class: 体育 1" in shown
    assert "女排连赢三局" in shown and not (tmp_path / "c").exists()


@pytest.mark.parametrize(
    "line",
    [
        "info -i a -i b",
        "classify --header --no-header",
        "tune -O alpha=1 -O alpha=2",
        "index a -O timeout=5",
    ],
)
def test_options_that_cannot_be_meant(line):
    with pytest.raises((click.UsageError, InputError), match=r"is given|no method has"):
        command(*line.split())


def test_a_fixed_option_holds_for_the_methods_that_have_it(news):
    trials = news.tune(methods=["weighted", "multinomial"], alpha=0.3, save=False).trials
    assert {(t.method, t.options.get("alpha")) for t in trials} == {
        ("weighted", None),
        ("multinomial", 0.3),
    }


def test_a_new_class_is_named_with_a_near_match(news, capsys):
    command("relabel", NEWS[0][0], "财径", NEWS[0][1], "-i", news.path)
    assert "财径 is a new class. If you meant 财经" in capsys.readouterr().err
    old = ["Billing", "财经"]
    found = new_classes(old, [*old, "biling", "財經", "天气"])
    assert found == {"biling": "Billing", "財經": "财经", "天气": None}
    assert len(contents(news)) == len(NEWS)


def test_results_as_frames_and_in_a_notebook(news):
    news.add("<b>", "警报 <script>")
    predictions = news.classify_many(["警报", "。"])
    frame = predictions.to_frame(probabilities=True, index=[5, 9])
    assert frame.loc[5, "probability"] == frame.loc[5, "p(<b>)"] == predictions[0].probability
    assert frame.loc[9, "reason"] == "nothing_known"
    results = (
        predictions,
        predictions[0],
        news.evaluate(),
        news.explain("警报"),
        news.search("警报"),
    )
    for result in results:
        assert "&lt;b&gt;" in result._repr_html_() and "<script" not in result._repr_html_()


def test_the_estimator_takes_one_column():
    labels, texts = zip(*NEWS, strict=True)
    frame = pandas.DataFrame({"anything": texts})
    model = SearchNBClassifier().fit(frame, labels)
    assert np.allclose(
        np.exp(model.predict_log_proba(frame.to_numpy())), model.predict_proba(texts)
    )


def test_jiebas_dictionary_format():
    text = "云算力 10 n\nEdge Pro 10 nz\nmachine learning\n凱特琳 nz\n台中 0\n区块链\t99\n\nC++ eng"
    words = ["云算力", "Edge Pro", "machine learning", "凱特琳", "台中\t0", "区块链", "C++"]
    assert read_words(MemoryFile("w.txt", text.encode())) == words


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_user_words_with_spaces_and_symbols(make, segmenter):
    words = ["Edge Pro", "Edge Pro Max", "Wi-Fi/6", "哈利·波特", "长江大桥\t0"]
    analyzer = Analyzer(Settings.of(segmenter, words, []))
    text = "EDGE PRO有Wi-Fi/6，edge pro max哈利·波特 knowledge pro长江大桥"
    expected = ["edge pro", "有", "wi-fi/6", ",", "edge pro max", "哈利·波特", "knowledge", "pro"]
    assert analyzer.split(text) == [*expected, "长江", "大桥"]
    assert next(text[a:b] for _, a, b in analyzer.locate(text)) == "EDGE PRO"
    classifier = make([("a", text)], segmenter=segmenter, user_words=words)
    assert classifier.doc_frequencies("Edge Pro") == {"a": 1} and classifier.search('"edge pro"')
    assert classifier.check(classifier.path)


def test_a_pile_of_combining_marks_is_sorted_before_it_is_normalised(monkeypatch):
    import unicodedata

    from searchnb.text import normalise

    text, seen = "é한" + "\u0301\u0316\u0f73\uff9e" * 300 + "が", []
    monkeypatch.setattr(
        normalise, "_nfkc", lambda s: seen.append(s) or unicodedata.normalize("NFKC", s)
    )
    assert normalise.normaliser().normalise(text) == unicodedata.normalize("NFKC", text)
    assert unicodedata.is_normalized("NFKD", seen[0][2:])
