"""Encodings, line ends, and files that unpack to too much."""

import gzip
import io
import random
import tarfile
import zipfile

import pytest

from searchnb import InputError, MemoryFile, Reader, ReadOptions
from searchnb.files import decoding
from searchnb.files.grids import MAX_COLUMNS
from tests.helpers import NEWS, limited, python

ROWS = NEWS[:4] + NEWS[-4:]
ENGLISH = [("billing", f"invoice number {n} is overdue") for n in range(3000)]


def tsv(rows):
    return "".join(f"{label}\t{text}\n" for label, text in rows)


def read(data, name="a.tsv", **options):
    return [d[:2] for d in Reader(MemoryFile(name, data), ReadOptions(**options))]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_the_first_character_beyond_ascii_may_come_late(encoding):
    rows = ENGLISH * 15 + ROWS
    assert read(tsv(rows).encode(encoding)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_pipe_is_read_as_a_file_is(encoding):
    code = "import sys, searchnb; print(ascii([d[:2] for d in searchnb.Reader('-')][-8:]))"
    child = python(code, stdin=-1, stdout=-1)
    assert child.communicate(tsv(ENGLISH + ROWS).encode(encoding))[0].decode().strip() == ascii(
        ROWS
    )


@pytest.mark.parametrize("block", [1, 2, 3, 7])
def test_blocks_may_end_anywhere(monkeypatch, block):
    monkeypatch.setattr(decoding, "BLOCK", block)
    text = "a\r\nb\r\r\n" + tsv(ROWS).replace("\n", "\r\n")
    for encoding in ("utf-8", "gb18030"):
        lines = decoding.lines(MemoryFile("a", text.encode(encoding)))
        assert list(lines) == ["a", "b", *tsv(ROWS).splitlines()]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "банк снизил ставку по вкладам"),
        ("euc-kr", "은행이 예금 금리를 내렸습니다"),
        ("shift_jis", "銀行が預金の金利を下げました"),
        ("cp1252", "it’s £5"),
        ("cp1252", "die Überweisung ist für März fällig"),
        ("gbk", "退款"),
    ],
)
def test_a_few_words_among_english(encoding, text):
    rows = [*ENGLISH[:50], ("other", text), *ENGLISH[:50]]
    assert read(tsv(rows).encode(encoding)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_stray_byte_is_refused_with_its_line(encoding):
    chance = random.Random(0)
    for _ in range(20):
        rows = chance.sample(NEWS, chance.randint(3, 40))
        at = chance.randint(2, len(rows))
        stray = b"a\tx" + chance.choice([b"\x80", b"\xd6", b"\xff"]) + b"\n"
        data = tsv(rows[:at]).encode(encoding) + stray + tsv(rows[at:]).encode(encoding)
        with pytest.raises(InputError, match=rf"a.tsv, line {at + 1}: .*--encoding"):
            read(data)


def test_two_encodings_in_one_file_are_refused():
    with pytest.raises(InputError, match="line 9"):
        read(tsv(ROWS).encode() + tsv(ROWS).encode("gbk"))


def test_a_folders_files_are_judged_together(tmp_path):
    texts = [(text, "gbk") for _, text in NEWS[:12]] + [("谢谢", "gbk"), ("好", "gbk")]
    texts += [
        ("谢谢", "utf-8"),
        ("café", "utf-8"),
        ("央行宣布調降利率，銀行股今天全面上漲", "big5"),
    ]
    for number, (text, encoding) in enumerate(texts):
        (tmp_path / f"{number:02}.txt").write_bytes(text.encode(encoding))
    assert [d.text for d in Reader(tmp_path)] == [text for text, _ in texts]


def test_english_with_chinese_spacing_is_read_as_its_neighbours_are(tmp_path):
    lines = [
        f"\u3000\u3000{word.upper()} of my work" for word in ["aim", "skills", "past", "study"]
    ]
    letter = "\n".join([*lines * 4, "“Ready”—‘now’…·（yes），ok；①②"])
    (tmp_path / "a").mkdir()
    for number, text in enumerate([letter, *(text for _, text in NEWS)]):
        (tmp_path / "a" / f"file{number:02}.txt").write_bytes(text.encode("gbk"))
    assert next(iter(Reader(tmp_path))).text == letter.strip()


def test_a_lone_return_ends_a_line_only_where_that_is_usual():
    assert read(b"a\tone\nb\ttwo\rparts\na\tthree\n")[1] == ("b", "two\rparts")
    with pytest.raises(InputError, match="line 2"):
        read(b"a\tone\nb\ttwo\ra\tthree\nb\tfour\n")


def zipped(name, data, **more):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in {name: data, **more}.items():
            archive.writestr(member, content)
    return out.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        member = tarfile.TarInfo("a.tsv")
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def ods(row):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    names = " ".join(f'xmlns:{n}="{space}:{n}:1.0"' for n in ("table", "text"))
    xml = f"<a {names}><table:table>{row}</table:table></a>"
    return zipped("content.xml", xml, mimetype="application/vnd.oasis.opendocument.spreadsheet")


def test_bombs_are_refused_under_a_cap_on_memory(tmp_path):
    cell = (
        '<table:table-cell table:number-columns-repeated="{}"><text:p>x</text:p></table:table-cell>'
    )
    wide = random.Random(0).randbytes(100_000).hex().encode()  # so that the ratio is innocent
    bombs = {
        "ratio.tsv.gz": gzip.compress(b"x" * 10**6) * 4000,
        "ratio.zip": zipped("a.tsv", b"\n" * 20_000_000),
        "ratio.tgz": tarred(b"\n" * 20_000_000),
        "ratio.xlsx": zipped("[Content_Types].xml", b" " * 50_000_000),
        "wide.tsv": b"a\tb\n" * 2000 + b"\t" * 5 * MAX_COLUMNS + b"x\n",
        "wide.csv.gz": gzip.compress(wide + b"," * 15_000_000, 1),
        "wide.jsonl.gz": gzip.compress(b'{"%s": [' % wide + b"[]," * 5_000_000, 1),
        "wide.ods": ods(f"<table:table-row>{cell.format(10**9)}</table:table-row>"),
    }
    for name, data in bombs.items():
        (tmp_path / name).write_bytes(data)
    code = """if True:
        import sys, searchnb
        for path in sys.argv[1:]:
            try:
                list(searchnb.Reader(path))
            except searchnb.InputError as error:
                print(path, "limit" in str(error))
    """
    child = python(
        code,
        *bombs,
        cwd=tmp_path,
        stdout=-1,
        **limited(DATA=700_000_000),
    )
    assert child.communicate()[0].decode().splitlines() == [f"{name} True" for name in bombs]
