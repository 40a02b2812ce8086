"""The pool in tables: what goes in, sheets to fill in, and what comes out."""

import csv
import json

import openpyxl
import pytest

from searchnb import InputError, Reader, ReadOptions
from tests.helpers import NEWS, run

TEXTS = [text for _, text in NEWS]


def test_a_table_keeps_its_columns_and_tells_people_from_the_model(news, tmp_path):
    source = tmp_path / "in.csv"
    rows = ["编号,内容,label", "007,银行降息,旧", "008,=1+1,", "009,银行降息,", "010,主队晋级,"]
    source.write_text("\n".join([*rows, "011,ωωω,"]), "gb18030")
    assert news.pool.add(source, ReadOptions(text_column="内容")).added == 5
    assert news.pool.add(source, ReadOptions(text_column="内容")).repeated == 5
    assert news.history()[0].source == str(source)
    news.pool.label_found("降息", "民生")
    news.pool.label_found("1+1", [])
    news.pool.write(tmp_path / "out.csv")
    header, *rows = csv.reader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert header == ["text", "编号", "original_label", "label", "labelled_by", "probability"]
    assert rows == [
        ["银行降息", "007", "旧", "民生", "person", ""],
        ["'=1+1", "008", "", "", "person", ""],
        ["银行降息", "009", "", "民生", "person", ""],
        [
            "主队晋级",
            "010",
            "",
            "体育",
            "model",
            str(round(news.classify("主队晋级").probability, 4)),
        ],
        ["ωωω", "011", "", "", "", ""],
    ]


def test_a_table_in_memory_keeps_its_columns(make):
    pandas, pool = pytest.importorskip("pandas"), make().pool
    pool.add(pandas.DataFrame({"n": [1.5, None], "text": ["甲", "乙"]}))
    pool.add([{"标题": "丙", "big": 2**60}], ReadOptions(text_column="标题"))
    assert [(text.text, text.columns) for text in pool.search().texts] == [
        ("甲", {"n": 1.5}),
        ("乙", {"n": None}),
        ("丙", {"big": str(2**60)}),
    ]


def fill(path, labels):
    """As a person would: by the start of the text."""
    book = openpyxl.load_workbook(path)
    for text, label, *_ in book.active.iter_rows(min_row=2):
        label.value = labels.get(text.value[:4], label.value)
    book.save(path)


def test_only_the_filled_rows_of_a_workbook_are_learnt(news, tmp_path):
    pool, path, long = news.pool, tmp_path / "todo.xlsx", "很长很长" * 9000
    texts = ["=1+1", "银行降息", "主队晋级", "无关内容", "编号一类", "换行\r\n\x01", long]
    pool.add((text, {"来源": "=A1"}) for text in texts)
    pool.name_classes(["007", "=B2", "Card, lost"])
    assert pool.write_sheet(path) == 7
    book = openpyxl.load_workbook(path)
    (drop_down,) = book.active.data_validations.dataValidation
    assert (drop_down.formula1, str(drop_down.sqref)[:3]) == ("choices!$A$1:$A$8", "B2:")
    assert not drop_down.showErrorMessage
    assert [c.value for c in book["choices"]["A"]] == [*pool.status().classes, "(no class)"]
    assert "f" not in {c.data_type for sheet in book for row in sheet.rows for c in row}
    assert ("银行降息", None, "财经") in [row[:3] for row in book.active.values]
    assert not pool.read_sheet(path).changed

    given = {"=1+1": "card, LOST ", "银行降息": "民生", "无关内容": "(no class)", "编号一类": "007"}
    fill(path, given | {"很长很长": "体育"})
    with pytest.raises(InputError, match="have not been learnt"):
        pool.write_sheet(path)
    result = pool.read_sheet(path)
    assert (result.labelled, result.new_classes) == (5, ["民生"])
    labels = [["Card, lost"], ["民生"], None, [], ["007"], None, ["体育"]]
    assert [text.labels for text in pool.search().texts] == labels
    assert not pool.read_sheet(path).changed

    news.relabel("银行降息", old="民生", new="财经")
    fill(path, {"编号一类": "体育", "主队晋级": "体育"})
    result = pool.read_sheet(path)
    assert (result.labelled, result.already) == (2, 4)
    labels[1:5] = ["财经"], ["体育"], [], ["体育"]
    assert [text.labels for text in pool.search().texts] == labels


def test_a_sheet_is_read_after_its_header_was_tidied(news, tmp_path):
    news.pool.add(["银行降息"])
    news.pool.write_sheet(path := tmp_path / "todo.csv")
    header, row = path.read_text("utf-8-sig").splitlines()
    path.write_text(f"{header.title().replace(',', ' ,')}\n{row.replace(',', ',民生', 1)}", "utf-8")
    assert news.pool.read_sheet(path).new_classes == ["民生"]


def test_a_sheet_can_be_indexed_too(news, tmp_path):
    news.pool.add([TEXTS[0], "银行降息", "主队晋级", "无关内容"])
    news.pool.write_sheet(path := tmp_path / "todo.xlsx")
    fill(path, {"银行降息": "民生", "无关内容": "(no class)"})
    run("index", path, "-i", news.path)
    assert [text.labels for text in news.pool.search().texts[1:]] == [["民生"], None, []]
    assert news.evaluate().chosen == 2


def test_several_labels_in_a_cell(make, tmp_path):
    for multi_label in (False, True):
        pool, path = make(multi_label=multi_label).pool, tmp_path / f"{multi_label}.xlsx"
        pool.add(["又好又快"])
        pool.name_classes(["质量", "物流"])
        pool.write_sheet(path)
        fill(path, {"又好又快": "质量，物流"})
        if not multi_label:
            with pytest.raises(InputError, match="several labels"):
                pool.read_sheet(path)
    pool.read_sheet(path)
    assert [row["label"] for row in pool.rows()] == [["物流", "质量"]]


def test_the_commands_lead_from_a_file_to_answers(tmp_path):
    def command(*arguments, **options):
        return run(*arguments, "-i", "new", cwd=tmp_path, **options)

    (tmp_path / "pile.txt").write_text("\n".join(TEXTS), "utf-8")
    command("suggest", "pile.txt", "-n", 30, "-o", "todo.xlsx", "--class", "体育")
    fill(tmp_path / "todo.xlsx", {text[:4]: label for label, text in NEWS})
    assert "Labelled 30 texts" in command("label", "todo.xlsx").stderr
    asked = [json.loads(line) for line in command("suggest", "--json").stdout.splitlines()]
    assert "needs --as" in command("label", asked[0]["id"], ok=False).stderr
    command("label", asked[0]["id"], asked[1]["id"], "--no-class")
    status = json.loads(command("pool", "--json", "-o", "all.jsonl").stdout)
    assert (status["labelled"], status["waiting"], status["no_class"]) == (32, 32, 2)
    rows = map(json.loads, (tmp_path / "all.jsonl").read_text("utf-8").splitlines())
    assert sum(row["labelled_by"] == "person" for row in rows) == 32


@pytest.mark.parametrize("name", ["pool.csv", "pool.xlsx", "pool.jsonl"])
def test_indexing_the_pools_table_learns_no_guess_of_the_model(make, tmp_path, name):
    classifier, given = make(), [*NEWS[::8], ((), NEWS[1][1])]
    classifier.pool.add([text for _, text in NEWS])
    classifier.add_many(given)
    classifier.pool.write(tmp_path / name)
    assert {document[:2] for document in Reader(tmp_path / name)} == set(given)
