"""Files of word vectors, as they are published, and the table that is made of them."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from compression import zstd

import numpy as np
import pytest

from searchnb import InputError
from searchnb.text.analyzer import Settings, analyzer_for
from searchnb.vectors import compacting, words
from searchnb.vectors.compacting import compacted
from searchnb.vectors.words import WordTable, keys_of
from tests.embeddings import DIMENSIONS, as_text, word_vectors

VECTORS = word_vectors() | dict(zip(["利率", "降", "息"], word_vectors(1).values(), strict=False))
TEXT = as_text(VECTORS)


def as_binary(end=b"\n"):
    entries = (word.encode() + b" " + vector.tobytes() + end for word, vector in VECTORS.items())
    return b"%d %d\n" % (len(VECTORS), DIMENSIONS) + b"".join(entries)


def as_tar():
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in {"vectors/README.txt": b"About", "vectors/zh.txt": TEXT}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def as_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("news.vec", TEXT)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def table(data):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        path.write_bytes(data)
        return compacted(str(path))

    return table


NUMBERS = b" 0.5" * DIMENSIONS + b"\n"
FORMS = {
    "trailing spaces": as_text(VECTORS, end=" \n"),
    "saved on Windows": b"\xef\xbb\xbf" + as_text(VECTORS, end="\r\n"),
    "no header": as_text(VECTORS, header=False),
    "cut by head": b"8824330" + TEXT[TEXT.index(b" ") :],
    "useless words": TEXT
    + NUMBERS.join([b"new york", b"\xe5\x88", "\u3000".encode(), b" ", b"!", b"SPORT0", b""])
    + b"zero"
    + b" 0" * DIMENSIONS
    + b"\nbroken"
    + b" nan" * DIMENSIONS,
    "binary": as_binary(),
    "binary without newlines": as_binary(b""),
    "gzip": gzip.compress(TEXT),
    "gzipped binary": gzip.compress(as_binary()),
    "bzip2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "Zstandard": zstd.compress(TEXT),
    "tar": as_tar(),
    "zip": as_zip(),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_published_form_gives_the_same_table(read, form):
    (plain, expected), (embedding, table) = read(TEXT), read(FORMS[form])
    assert embedding.same_model(plain)
    assert len(table.arrays["keys"]) == len(VECTORS)
    assert all(np.array_equal(table.arrays[name], a) for name, a in expected.arrays.items())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not in word2vec"),
        ("体育\t主队晋级决赛\n".encode(), "not in word2vec"),
        (TEXT[:-20], f"line {len(VECTORS) + 1} is not a word and 24 numbers"),
        (TEXT.replace(b" 24\n", b" 25\n", 1), "line 2 is not"),
        (as_binary()[:-20], "cut short"),
        (gzip.compress(TEXT)[:-200], "cut short"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model"),
        (b"1 2\nword 1 2\n", "fewer than two"),
        (b"1 99999999\n", "2 to 4096 numbers"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_cause(read, data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_long_file_is_read_only_as_far_as_it_is_kept(read, monkeypatch):
    monkeypatch.setattr(compacting, "MOST_WORDS", 50)
    table = read(TEXT + b"this line would be an error\n")[1]
    assert set(table.arrays["keys"]) == set(keys_of(list(VECTORS)[:50]))


def test_a_text_is_the_sum_of_its_words_or_else_of_their_characters(read):
    table = WordTable.unpacked(b"".join(map(bytes, read(TEXT)[1].packed())))
    keys, rows, weights, vectors = table.arrays.values()

    def part(word, tenths=10):
        place = keys.tolist().index(keys_of([word])[0])
        return (tenths * int(weights[place]) // 10) * vectors[rows[place]].astype(int)

    analyzer = analyzer_for(Settings())
    found = analyzer.words(analyzer.codes(["ＳＰＯＲＴ1 利率 利率", "降息 zzz", "zzz！"]), 3)
    expected = [
        part("sport1") + 2 * part("利率"),
        part("降", 7) + part("息", 7),
        0 * vectors[0],
    ]
    arguments = (found.starts, found.spans, found.codes), (keys, rows, weights, vectors)
    for run in words._sum_words.interpreted, words._sum_words.sized(10**9):
        assert np.array_equal(run(*arguments, *table._buckets), expected)


def test_a_table_that_points_outside_itself_is_refused(read):
    keys, rows, weights, vectors = read(TEXT)[1].arrays.values()
    for arrays in (keys, rows + 1, weights), (-keys, rows, weights), (keys, rows, weights[1:]):
        with pytest.raises(ValueError, match="do not fit"):
            WordTable(*arrays, vectors)
