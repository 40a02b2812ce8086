"""Layouts, archives, formats and label cells: the clean result, or the way out."""

import datetime
import io
import json
import lzma
import re
import shlex
import tarfile
import zipfile
from compression import zstd
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pandas
import polars
import pyarrow
import pytest
import xlwt

from searchnb import InputError, MemoryFile, Reader, ReadOptions
from searchnb.files.rows import read_rows
from searchnb.workflows.indexing import preview
from tests.helpers import NEWS
from tests.test_sources import lay_out, table

ROWS = sorted(NEWS[:4] + NEWS[-4:])
A, B = ROWS[0][0], ROWS[-1][0]
FOLDERS = {f"{label}/{n}.txt": text for n, (label, text) in enumerate(ROWS)}
LISTS = {c: "\n".join(t for label, t in ROWS if label == c) for c in (A, B)}
TSV = table(ROWS, "\t")
RECORDS = [{"text": text, "label": label} for label, text in ROWS]
FRAME = pandas.DataFrame(RECORDS)


def pairs(source, **options):
    return sorted(d[:2] for d in Reader(source, ReadOptions(**options)))


def file(name, content):
    return MemoryFile(name, content.encode() if isinstance(content, str) else content)


def jsonl(records):
    return "\n".join(map(json.dumps, records))


def under(prefix, files):
    return {f"{prefix}/{name}": content for name, content in files.items()}


def packed(name, files):
    out = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(out, "w") as archive:
            for member, content in files.items():
                archive.writestr(member, content)
    else:
        with tarfile.open(fileobj=out, mode=f"w:{name.partition('.tar')[2][1:]}") as archive:
            for member, content in files.items():
                info, data = tarfile.TarInfo(member), file("", content).data
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return MemoryFile(name, out.getvalue())


def saved(write, **options):
    write(out := io.BytesIO(), **options)
    return out.getvalue()


LAYOUTS = {
    "folders": FOLDERS,
    "lists": {**{f"{c}.txt": text for c, text in LISTS.items()}, "classes.txt": f"{A}\n{B}"},
    "extensions": {f"shop.{c}": text for c, text in LISTS.items()},
    "tables": {"a.tsv": table(ROWS[:5], "\t"), "b.jsonl": jsonl(RECORDS[5:]), "README": "说明"},
    "workbook": {"a.xlsx": saved(FRAME.to_excel)},
    "tables in folders": {f"{c}/a.csv": f"text\n{text}" for c, text in LISTS.items()},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_on_disk_and_in_archives(tmp_path, layout):
    assert pairs(lay_out(tmp_path, LAYOUTS[layout])) == ROWS
    with ThreadPoolExecutor(1) as executor:
        reader = Reader(tmp_path, executor=executor)
        assert sorted(d[:2] for d in reader) == ROWS and reader.readings[0].classes == {A: 4, B: 4}
    wrapped = {**under("./corpus", LAYOUTS[layout]), "__MACOSX/corpus/._a": b"\0\5"}
    for name in ("a.zip", "a.tar", "a.tar.gz", "a.tar.xz", "a.tar.bz2", "a.tar.zst"):
        assert pairs(packed(name, LAYOUTS[layout])) == pairs(packed(name, wrapped)) == ROWS


def test_a_zip_from_chinese_windows():
    stand_ins = {A: "AAAA", B: "BBBB"}
    data = packed("a.zip", {stand_ins[n[:2]] + n[2:]: t for n, t in FOLDERS.items()}).data
    for label, stand_in in stand_ins.items():
        data = data.replace(stand_in.encode(), label.encode("gbk"))
    assert pairs(file("a.zip", data)) == ROWS


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz", "a.tar"])
def test_a_truncated_archive_is_refused(name):
    data = packed(name, FOLDERS).data
    with pytest.raises(InputError, match="cannot read"):
        pairs(file(name, data[: 4620 if name == "a.tar" else len(data) * 2 // 3]))


def test_a_tar_that_is_cut_between_two_files_is_refused():
    data = packed("a.tar", FOLDERS).data
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        last = archive.getmembers()[-1].offset
    for end in last, last + 100:
        with pytest.raises(InputError, match="cut short"):
            pairs(file("a.tar", data[:end]))


@pytest.mark.parametrize(
    "files",
    [
        under("train", FOLDERS) | under("test", FOLDERS),
        under("news-bydate-train", FOLDERS) | under("news-bydate-test", FOLDERS) | {"x.vocab": "a"},
        under("训练集", FOLDERS) | under("测试集", FOLDERS),
        {"train.txt": TSV, "dev.txt": TSV, "test.txt": TSV, "class.txt": "a\nb"},
        {"train.tsv": TSV, "test.tsv": TSV},
        {"data.tsv": TSV, "class.txt": "a\nb"},
        under("Sample", FOLDERS) | {"ClassList.txt": "a\nb"},
        under("sina", FOLDERS) | under("sohu", FOLDERS),
    ],
)
def test_a_doubtful_layout_names_a_command_that_works(tmp_path, files):
    def follow(source):
        with pytest.raises(InputError) as error:
            pairs(source)
        command = re.search("`searchnb index (.*?)`", str(error.value))[1]
        assert sorted(set(pairs(shlex.split(command)))) == ROWS

    follow(lay_out(tmp_path / "c", files))
    if "ClassList.txt" not in files and "data.tsv" not in files:  # an archive leaves these no doubt
        (tmp_path / "c.zip").write_bytes(packed("c.zip", files).data)
        follow(tmp_path / "c.zip")


def test_layouts_that_only_look_doubtful(tmp_path):
    files = {f"{label}/1.txt": "一句话" for label in ("train", "flight", "bus")}
    assert len(dict(pairs(lay_out(tmp_path / "a", files)))) == 3
    files = {f"{c}/{year}/1.txt": "一句话" for c in (A, B) for year in (2025, 2026)}
    assert set(dict(pairs(lay_out(tmp_path / "b", files)))) == {A, B}
    files = {"train/1.txt": "火车", "test/1.txt": "考试"}
    assert len(pairs(lay_out(tmp_path / "c", files), format="folders")) == 2


def test_tables_named_txt_are_not_classes(tmp_path):
    with pytest.raises(InputError, match="--format tsv"):
        pairs(lay_out(tmp_path, {"sina.txt": TSV, "sohu.txt": TSV}))
    assert pairs(tmp_path, format="tsv") == sorted(ROWS * 2)


def task(number, label, text):
    result = {"from_name": "kind", "type": "choices", "value": {"choices": [label]}}
    done = [{"id": number, "result": [result]}, {"was_cancelled": True, "result": []}]
    return {"id": number, "annotations": done if label else [], "data": {"text": text}}


UNFINISHED = [*ROWS, ("", "还没有人标过这一条")]
FORMS = {
    "array.json": json.dumps(RECORDS, indent=1),
    "one-line.json.xz": lzma.compress(json.dumps(RECORDS).encode()),
    "lines.jsonl.zst": zstd.compress(jsonl(RECORDS).encode()),
    "lines.json": jsonl(RECORDS),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}, indent=1),
    "pairs.json": json.dumps(ROWS),
    "columns.json": FRAME.to_json(),
    "split.json": FRAME.to_json(orient="split"),
    "a.parquet": saved(FRAME.to_parquet),
    "a.ods": saved(FRAME.to_excel, engine="odf", index=False),
    "a.xlsm": saved(FRAME.to_excel),
    "workbook-by-another-name.csv": saved(FRAME.to_excel),
    "text-by-another-name.xls": TSV,
    "unnamed.csv": pandas.DataFrame(ROWS).to_csv(index=False),
    "unnamed-with-index.csv": pandas.DataFrame(ROWS).to_csv(),
    "unnamed-and-padded.csv": table([("v1", "v2", ""), *((*row, "") for row in ROWS)]),
    "toutiao.txt": "".join(f"{c}_!_{t}\n" for c, t in ROWS),
    "spaced.txt": "".join(f"{c} {t}\n" for c, t in ROWS),
    "lists.csv": table([("label", "text"), *((str([c]), t) for c, t in ROWS)]),
    "one-hot.csv": table([("句", A, B), *((t, int(c == A), int(c == B)) for c, t in ROWS)]),
    "doccano.jsonl": jsonl(
        {"id": n, "text": t, "label": [c] * bool(c), "Comments": []}
        for n, (c, t) in enumerate(UNFINISHED)
    ),
    "doccano.csv": table(
        [("id", "text", "label", "Comments"), *((1, t, c, "") for c, t in UNFINISHED)]
    ),
    "studio.json": json.dumps([task(n, *row) for n, row in enumerate(UNFINISHED)]),
    "studio.csv": table(
        [("annotation_id", "annotator", "id", "kind", "lead_time", "text")]
        + [(n, 1, n, c, 2.5, t) for n, (c, t) in enumerate(UNFINISHED)]
    ),
    "own-column-filled.csv": table(
        [("类别", "文本", "label", "probability"), *((c, t, A, 0.5) for c, t in UNFINISHED)]
    ),
    "column-added.csv": table(
        [("文本", "label", "probability", "核对"), *((t, A, 0.5, c) for c, t in UNFINISHED)]
    ),
    "corrected-in-place.csv": table(
        [("文本", "label", "probability"), *((t, c, 0.5) for c, t in UNFINISHED)]
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_one_table(name):
    assert pairs(file(name, FORMS[name])) == ROWS


def test_a_long_json_array_crosses_blocks():
    records = [{"label": "a", "text": f"text {n}" * (n % 7 * 500 + 1)} for n in range(60)]
    data = json.dumps(records)
    assert [d.text for d in Reader(file("a.json", data))] == [r["text"] for r in records]
    with pytest.raises(InputError, match="not valid JSON"):
        pairs(file("a.json", data[:-1]))


def test_merged_cells_in_every_workbook(tmp_path):
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    sheet = old.add_sheet("a")
    for r, row in enumerate([("类别", "文本"), *ROWS]):
        new.active.append(row)
        sheet.write(r, 1, row[1])
    sheet.write(0, 0, "类别")
    for first, label in ((1, A), (5, B)):
        new.active.merge_cells(f"A{first + 1}:A{first + 4}")
        sheet.write_merge(first, first + 3, 0, 0, label)
    grouped = FRAME.set_index(["label", "text"]).assign(note=datetime.date(2026, 1, 2))
    ods = saved(grouped.to_excel, engine="odf")
    for name, data in {"a.xlsx": saved(new.save), "a.xls": saved(old.save), "a.ods": ods}.items():
        assert pairs(file(name, data)) == ROWS


def labelled(*labels):
    return file(
        "a.csv", table([("label", "text"), *((c, f"第{n}句") for n, c in enumerate(labels))])
    )


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["a", "a,b", ""], ["a", ("a", "b"), ()]),
        (["a#b", "b"], [("a", "b"), "b"]),
        (["甲、乙", "乙、丙"], [("乙", "甲"), ("丙", "乙")]),
        (["['a', 'b']", "['a' 'c']", "[]"], [("a", "b"), ("a", "c"), ()]),
        (['{"choices": ["a", "b"]}', "[1, 2.0]"], [("a", "b"), ("1", "2")]),
    ],
)
def test_several_labels_in_a_cell(cells, labels):
    assert [d.label for d in Reader(labelled(*cells), ReadOptions(multi_label=True))] == labels
    with pytest.raises(InputError, match="--multi-label"):
        pairs(labelled(*cells))


def test_labels_that_only_look_joined():
    labels = ["C", "C#", "TCP/IP", "Food, Drink", "sport|golf", "sport|tennis", "good", "very good"]
    assert [d.label for d in Reader(labelled(*labels))] == labels
    assert pairs(labelled("a,b"), label_separator="")[0][0] == "a,b"
    assert pairs(labelled("a/b"), label_separator="/", multi_label=True)[0][0] == ("a", "b")
    assert [d.label for d in Reader(labelled("1", "1.0", "1.5", "01"))] == ["1", "1", "1.5", "01"]


def test_a_column_for_each_label():
    source = file("a.csv", "id,comment_text,rude,spam\n1,one,1,1\n2,two,0,0\n3,three,0,1\n")
    expected = [("rude", "spam"), (), "spam"]
    for options in ({}, {"label_column": ["rude", "spam"]}):
        assert [
            d.label for d in Reader(source, ReadOptions(multi_label=True, **options))
        ] == expected
    with pytest.raises(InputError, match=r"line 2.*--multi-label"):
        pairs(source)


def test_fasttext_lines_with_several_labels():
    one, two = "__label__a one\n", "__label__a __label__b two\n"
    assert pairs(file("a.txt", one + two)) == [("a", "one"), ("a", "two"), ("b", "two")]
    assert pairs(file("a.txt", two), multi_label=True) == [(("a", "b"), "two")]
    with pytest.raises(InputError, match="--multi-label"):
        pairs(file("a.txt", (one + two) * 5))


def test_texts_that_come_again_with_another_label_are_noticed():
    reader = Reader(file("a.tsv", TSV + table([("其他", text) for _, text in ROWS], "\t")))
    assert len(list(reader)) == 16 and "--multi-label" in reader.readings[0].notes[0]


def test_rows_of_no_class():
    assert [d.label for d in Reader(labelled("a", "oos"), ReadOptions(no_class_label="oos"))] == [
        "a",
        (),
    ]
    assert [d.label for d in Reader(labelled("a", ""), ReadOptions(no_class_label=""))] == ["a", ()]
    assert pairs(file("a.jsonl", '{"labels": [], "text": "x"}')) == [((), "x")]


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("label,body,title", "乙\n甲"),
        ("类别,新闻标题,新闻内容", "甲\n乙"),
        ("label,job_title,text", "乙"),
    ],
)
def test_a_title_and_a_body(header, text):
    source = file("a.csv", f"{header}\na,甲,乙\n")
    assert pairs(source) == [("a", text)]
    assert pairs(source, text_column=[3, 2]) == [("a", "乙\n甲")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "label,text\na,\nb,\n", "no documents"),
        ("a.csv", "label,day\na,2026-01-02\nb,2026-01-03\n", "--text-column"),
        ("a.csv", "label,text\n#N/A,x\n", "line 2.*spreadsheet error"),
        ("a.csv", "stars,words\n1,不太好\n5,非常好\n5,很满意\n", "--header"),
        ("a.jsonl", '{"text": "x", "label": [[0, 1, "LOC"]]}', "spans"),
        ("a.txt", "I lost it\nI want it\nhow is it\nhow to pay\n", "--delimiter"),
        ("a.csv", "label,text,predicted_label,probability\n,x,a,0.9\n", "answers of `classify`"),
        ("a.json", json.dumps({"train": RECORDS, "test": RECORDS}), "several tables"),
        ("a.parquet", "PAR1\x15 and no more", "not a readable Parquet"),
        ("a.tsv", "\n" * 200_000 + TSV, "blank"),
        ("a.pdf", "%PDF-1.7", "cannot read this format"),
    ],
    ids=lambda value: value if len(value) < 25 else "",
)
def test_refusals(name, content, message):
    with pytest.raises(InputError, match=message):
        pairs(file(name, content))


def test_a_preview_shows_the_columns_of_a_table_in_doubt():
    source = file("a.csv", "句子,甲,乙\n女排晋级决赛,体育,好\n央行降息,,好\n".encode("gbk"))
    shown = preview(source, ReadOptions())
    assert "--label-column" in shown["error"] and shown["table"]["encoding"] == "gb18030"
    assert (shown["table"]["columns"], shown["table"]["text_columns"]) == (
        ["句子", "甲", "乙"],
        [0],
    )
    rows = list(read_rows(source, ReadOptions(label_column="甲"), labelled=True))
    assert [(row.labels, row.cells["乙"]) for row in rows] == [(("体育",), "好"), (None, "好")]


@pytest.mark.parametrize(
    "kind", [pandas.DataFrame, polars.DataFrame, pyarrow.Table.from_pylist, list, iter]
)
def test_python_tables_are_read_by_their_names(make, kind):
    records = [{**record, "channel": "web"} for record in RECORDS]
    classifier = make(kind(records))
    assert sorted(classifier.documents()) == [(*row, None) for row in ROWS]
    assert classifier.classify_many(kind(records)).labels == [label for label, _ in ROWS]
    odd = [{"甲": text, "乙": label, "丙": "快讯"} for label, text in ROWS]
    with pytest.raises(InputError, match="label_column="):
        classifier.add_many(kind(odd))
    assert classifier.evaluate(kind(odd), label_column="乙", text_column="甲").accuracy == 1


def test_ids_in_python_tables(make):
    def ids(columns, **keywords):
        classifier = make()
        classifier.add_many(FRAME.assign(id=range(8))[columns], **keywords)
        return {document.id for document in classifier.documents()}

    numbers = set(map(str, range(8)))
    assert ids(["label", "text", "id"]) == ids(["id", "text", "label"], id_column="id") == numbers
    assert ids(["id", "text", "label"]) == {None}


@pytest.mark.parametrize("depth", [150, 1500, 45_000, 200_000])
@pytest.mark.parametrize("form", ["%s\n", "[%s]"])
def test_json_that_is_nested_too_deeply_is_refused(depth, form):
    def source(levels):
        label = '{"label": ' * levels + '"a"' + "}" * levels
        return file("a.json", form % f'{{"text": "b", "label": {label}}}')

    assert pairs(source(90)) == [("a", "b")]
    with pytest.raises(InputError, match="line 1"):
        pairs(source(depth))
