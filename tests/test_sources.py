import csv
import gzip
import io
import json
import os

import openpyxl
import pytest

from searchnb import InputError, Reader, ReadOptions
from searchnb.documents import MAX_TEXT

ROWS = [
    ("體育", "國足二比零戰勝日本，晉級八強"),
    ("體育", "女排連贏三局闖入決賽"),
    ("財經", "央行宣布降息, 股市上漲"),
    ("財經", "多家銀行下調存款利率"),
]
TSV = "".join(f"{label}\t{text}\n" for label, text in ROWS)


def table(rows, delimiter=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **options).writerows(rows)
    return out.getvalue()


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [(d.label, d.text) for d in Reader(tmp_path / name, ReadOptions(**options))]

    return write_and_read


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "big5", "utf-16", "utf-16-le"])
def test_encodings_and_line_ends(read, encoding, ending):
    assert read("a.tsv", TSV.replace("\n", ending).encode(encoding)) == ROWS


@pytest.mark.parametrize("text", ["é", "好", "a\x1b[31mb", "Ã©", "x" * 300_000 + "退款"], ids=len)
def test_valid_utf8_is_never_misread(read, text):
    assert read("a.tsv", f"a\t{text}") == [("a", text)]


def test_gbk_after_a_long_stretch_of_ascii(read):
    content = "en\tplain text\n" * 30_000 + TSV
    assert read("a.tsv", content.encode("gbk"))[-4:] == ROWS


SWAPPED = [row[::-1] for row in ROWS]
FORMS = {
    "a.tsv.gz": gzip.compress(TSV.encode()),
    "a.txt": TSV,
    "swapped.tsv": table(SWAPPED, "\t"),
    "quoted.tsv": table([("label", "text"), *ROWS], "\t", quoting=csv.QUOTE_ALL),
    "plain.csv": table(ROWS),
    "header.csv": table([("TEXT", " Label"), *SWAPPED]),
    "chinese.csv": table([("标题", "类别"), *SWAPPED]),
    "half-known.csv": table([("review", "stars"), *SWAPPED]),
    "semicolons.csv": table([("标签", "文本"), *ROWS], ";"),
    "hint.csv": "sep=;\n" + table(ROWS, ";"),
    "blanks.csv": table([(), ROWS[0], ("", ""), *ROWS[1:], ()]),
    "title.csv": table([("2026年标注",), (), ("类别", "内容"), *ROWS]),
    "padded-title.csv": table([("标注", ""), ("类别", "内容"), *ROWS]),
    "extra.csv": table([("id", "内容", "备注", "标签"), *((1, t, "无", c) for c, t in ROWS)]),
    "numbered.csv": table((i, *row) for i, row in enumerate(ROWS)),
    "joined.csv": table([("label", "text"), *ROWS[:2], ("label", "text"), *ROWS[2:]]),
    "a.jsonl": "".join(json.dumps({"text": t, "Label": c, "id": 1}) + "\n" for c, t in ROWS),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for label, text in ROWS),
}


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_one_table(read, name):
    assert read(name, FORMS[name]) == ROWS


def test_a_label_that_sounds_like_a_header_is_a_label(read):
    rows = [
        ("question", "这个怎么申请退款呢请问"),
        ("ok", "非常好用下次还会再来买"),
        ("ok", "质量不错物流也很快"),
    ]
    assert read("a.tsv", table(rows, "\t")) == rows
    assert read("a.tsv", table(rows[:1], "\t")) == rows[:1]


def test_the_label_column_of_tiny_files(read):
    assert read("a.tsv", "甲\t同一句话\n乙\t同一句话\n") == [("甲", "同一句话"), ("乙", "同一句话")]
    assert read("a.tsv", "好\t1\n差\t0\n") == [("1", "好"), ("0", "差")]
    with pytest.raises(InputError, match="--label-column"):
        read("a.tsv", "很好用\tgood\n真不错\tgood\n太差了\tpoor\n")


def test_quotes_and_line_breaks(read):
    rows = [("a", 'one\n"two"'), ("a", "plain text"), ("a", "with\ttab")]
    assert read("a.csv", table(rows)) == read("excel.tsv", table(rows, "\t")) == rows
    rows = [("a", '"opens only'), ("a", '"quoted" start'), ("b", '"whole"'), ("b", "x\ty z")]
    assert read("a.tsv", "".join(f"{a}\t{b}\n" for a, b in rows)) == rows


def test_xlsx(read):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [["评价表"], [], ["文本", "标签"], ["很好", 1.0], ["太差", 0], [2026, 7]]:
        book.active.append(row)
    book.active["B6"].number_format = "000"
    book.create_sheet("空")
    book.save(data)
    assert read("a.xlsx", data.getvalue()) == [("1", "很好"), ("0", "太差"), ("007", "2026")]
    book["空"].append(["说明"])
    book.save(data := io.BytesIO())
    assert len(read("a.xlsx", data.getvalue())) == 3
    book["空"].append(["label", "text"])
    book["空"].append(["x", "另一张表"])
    book.save(data := io.BytesIO())
    with pytest.raises(InputError, match="--sheet"):
        read("a.xlsx", data.getvalue())
    assert read("a.xlsx", data.getvalue(), sheet="空") == [("x", "另一张表")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", "一句很长的话\t甲\n另一句很长的话\t乙\n", "--label-column"),
        ("a.tsv", "".join(f"{i}\t第{i}句话\n" for i in range(30)), "class of its own"),
        ("a.csv", "评论,问题,类别\n甲,乙,丙\n", "--text-column"),
        ("a.csv", "foo,bar\n" + "甲,一句话\n乙,两句话\n" * 9, "--header"),
        ("a.txt", "只有文本\n没有标签\n", "--label"),
        ("a.tsv", TSV + "没有标签的一行\n", r"a.tsv, line 5: expected 2"),
        ("a.tsv", TSV + "\t没有标签\n", r"a.tsv, line 5: the label is empty"),
        ("a.csv", 'label,text\na,"没有结尾\nb,下一行\n', "a.csv, line 2"),
        ("a.csv", "label,text\na,好\na,多,一列\n", "line 3: expected 2"),
        ("a.jsonl", '{"label": "a", "text": "b"}\n{oops\n', "a.jsonl, line 2"),
        ("a.tsv", TSV.encode() * 500 + b"a\t\xff\n", "line 2001.*--encoding"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-9], "cannot read"),
        ("a.xlsx", b"not a workbook", "not a readable xlsx"),
        ("a.tsv", "a\t" + "x" * (MAX_TEXT + 1), "line 1.*limit"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_doubt_and_bad_rows_name_their_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


def test_options_settle_doubt(read):
    assert read("a.tsv", "一句很长的话\t甲\n", label_column="2") == [("甲", "一句很长的话")]
    assert read("a.csv", "标题,内容,类别\n甲,乙,丙\n", text_column="内容") == [("丙", "乙")]
    assert read("a.csv", "foo,bar\n甲,一句话\n", header=True) == [("甲", "一句话")]
    assert read("a.txt", "一,二\n\n三\n", label="甲") == [("甲", "一,二"), ("甲", "三")]
    assert read("a.tsv", "a\tテスト".encode("shift_jis"), encoding="shift_jis") == [("a", "テスト")]


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def pairs(path, **options):
    return [(d.label, d.text) for d in Reader(path, ReadOptions(**options))]


def test_class_folders_with_litter(tmp_path):
    files = {
        "体育/1.txt": "国足获胜\r\n晋级八强\r\n".encode("gbk") + b"\0" * 50,
        "体育/旧/1.txt": "女排夺冠",
        "体育/.DS_Store": b"\0\1",
        "体育/Thumbs.db": b"\0\1",
        "体育/empty.txt": "",
        "体育/report.docx": b"PK\3\4",
        "财经/1.txt": "央行降息",
        "README.md": "说明",
    }
    reader = Reader(lay_out(tmp_path, files))
    expected = [("体育", "国足获胜\n晋级八强"), ("体育", "女排夺冠"), ("财经", "央行降息")]
    assert [(d.label, d.text) for d in reader] == expected
    assert [os.path.basename(name) for name, _ in reader.skipped] == [
        "empty.txt",
        "report.docx",
        "README.md",
    ]
    assert pairs(tmp_path / "体育") == expected[:2]
    assert pairs(tmp_path / "财经", label="金融") == [("金融", "央行降息")]
    assert len(pairs(tmp_path, lines=True)) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_file_for_each_class(tmp_path, encoding):
    files = {"体育.txt": "国足获胜\r\n女排夺冠\r\n", "财经.txt": "央行降息\r\n"}
    lay_out(tmp_path, {name: text.encode(encoding) for name, text in files.items()})
    assert pairs(tmp_path) == [("体育", "国足获胜"), ("体育", "女排夺冠"), ("财经", "央行降息")]


def test_named_articles_could_be_either(tmp_path):
    lay_out(tmp_path, {"甲.txt": "第一段\n\n第二段\n\n第三段", "乙.txt": "第一段\n\n完"})
    with pytest.raises(InputError, match="--label"):
        pairs(tmp_path)
    assert len(pairs(tmp_path, label="文章")) == 2
    assert len(pairs(tmp_path, format="lines")) == 5


def test_one_repeated_character_is_read_as_the_neighbours_are(tmp_path):
    texts = [text for _, text in ROWS] + ["Dear Sir," + "\n\u3000\u3000Thank you" * 30]
    lay_out(tmp_path, {f"{n}.txt": text.encode("gbk") for n, text in enumerate(texts)})
    assert [text for _, text in pairs(tmp_path)] == texts
