import csv
import json
import os
import signal
import subprocess

import openpyxl
import pytest
from wcwidth import wcswidth

from searchnb import Classifier
from searchnb.documents import MAX_CLASSES, MAX_TEXT
from tests.helpers import NEWS, SEARCHNB, contents, counts, limited, posix_only, python, run, tree

TSV = "".join(f"{label}\t{text}\n" for label, text in NEWS)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch, news):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEARCHNB_INDEX", news.path)


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_help_is_quiet_and_loads_nothing():
    code = (
        "import sys, searchnb.cli; sys.exit(len({'numpy', 'rjieba', 'whoosh'} & set(sys.modules)))"
    )
    assert python(code).wait() == 0
    assert run("--help").stderr == ""


def test_demo(tmp_path):
    before, output = tree(tmp_path), run("demo").stdout
    assert "$ searchnb classify --method search" in output
    assert "\n天气\t" in output.split("$ searchnb add")[1]
    assert tree(tmp_path) == before


def test_one_text_by_every_route(news, tmp_path):
    text = "银行冠军"
    (tmp_path / "bare.txt").write_text(text)
    (tmp_path / "ended.txt").write_bytes(f"{text}\r\n".encode("gbk"))
    expected = news.classify(text)
    routes = [
        ([text], ""),
        ([], text),
        ([], text + "\n"),
        (["-f", "bare.txt"], ""),
        (["-f", "ended.txt"], ""),
    ]
    for arguments, stdin in routes:
        (result,) = objects(run("classify", "--json", *arguments, stdin=stdin))
        assert result == {
            "label": expected.label,
            "probability": pytest.approx(expected.probability),
        }


def test_an_unset_locale_still_prints_chinese():
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert run("classify", stdin="降息", env=environment).stdout.startswith("财经")


def test_one_result_for_each_line():
    lines = run("classify", "-k", 2, stdin="降息\n决赛\n\n芯片\n票房\n").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["财经", "体育", "-", "科技", "娱乐"]
    assert len(lines[0].split("\t")) == 4


def test_the_text_column_is_found_beside_long_labels(tmp_path):
    (tmp_path / "a.tsv").write_text("".join(f"news_sports\t{text}\n" for _, text in NEWS[:16]))
    assert {row["label"] for row in objects(run("classify", "-f", "a.tsv", "--json"))} == {"体育"}


def test_standard_input_is_answered_line_by_line(news):
    with subprocess.Popen(
        [*SEARCHNB, "classify"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        for label, text in (("财经", "央行降息"), ("天气", "台风")):
            news.add(label, text)
            child.stdin.write(f"{text}\n".encode())
            child.stdin.flush()
            assert child.stdout.readline().decode().startswith(label)


def test_a_closed_pipe_is_no_error(tmp_path):
    (tmp_path / "big.txt").write_text("央行降息\n" * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SEARCHNB, "classify", "--file", "big.txt"], **pipes) as child:
        first = child.stdout.readline().decode()
        child.stdout.close()
        assert (first[:2], child.stderr.read()) == ("财经", b"")


@posix_only
def test_ctrl_c_during_index(news):
    before, pipes = tree(news.path), {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*SEARCHNB, "index", "-"], **pipes) as child:
        for start in range(0, 1_000_000, 5000):  # until it has begun to write the new class
            child.stdin.write("".join(f"新\t第{start + i}条\n" for i in range(5000)).encode())
            child.stdin.flush()
            if len(os.listdir(f"{news.path}/classes")) > 4:
                break
        else:
            pytest.fail("nothing was written")
        child.send_signal(signal.SIGINT)
        assert (child.wait(60), child.stderr.read().strip()) == (130, b"Interrupted.")
    assert tree(news.path) == before


@pytest.mark.parametrize(
    "arguments",
    [
        "classify 好 -i absent",
        "classify 好 -m svm",
        "classify 好 -O alpha=1",
        "classify 好 -m multinomial -O alpha=-1",
        "classify 好 -O labels=1",
        "classify 好 --label 无",
        "classify -f absent.txt",
        "classify 好 -o absent/out.csv",
        "classify --nonsense",
        "index absent",
        "index bad.tsv",
        "index bad.tsv -i fresh",
        "index good.tsv --segmenter jieba",
        "index good.tsv -m search",
        "index good.tsv -i . ",
        "index good.tsv --encoding klingon",
        "add 体育",
        "add 体育 一 二 --id 1",
        "remove 体育 从未出现",
        "remove 体育",
        "remove 无 --all",
        "relabel 体育 娱乐",
        "relabel --file good.tsv",
        "evaluate --folds 1",
        "export out --max-size big",
        "merge absent -i fresh",
        "check -i absent",
        "info -i good.tsv",
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(tmp_path, arguments):
    (tmp_path / "good.tsv").write_text("新\t一句话\n")
    (tmp_path / "bad.tsv").write_text(TSV + "没有标签\n")
    before = tree(tmp_path), sorted(tmp_path.iterdir())
    done = run(*arguments.split(), ok=False)
    assert done.stderr.startswith("Error: ")
    assert (done.stderr.count("\n"), done.stdout) == (1, "")
    assert (tree(tmp_path), sorted(tmp_path.iterdir())) == before


def test_corrections_stand_when_a_folder_is_indexed_again(tmp_path):
    for number, (label, text) in enumerate(NEWS):
        (tmp_path / "corpus" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "corpus" / label / f"{number}.txt").write_text(text + "\n")
    run("remove", *NEWS[0])
    run("relabel", "体育", "娱乐", NEWS[1][1])
    assert "Added 0, repeated 62, skipped 2 (2 removed" in run("index", "corpus").stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "big5", "utf-16"])
def test_word_lists_stay_in_the_collection(tmp_path, encoding):
    (tmp_path / "words.txt").write_bytes("雲算力 10 n\r\n這個價格\r\n".encode(encoding))
    (tmp_path / "stop.txt").write_bytes("我們\r\n因為\r\n所以\r\n".encode(encoding))
    run(
        "index",
        "-",
        "-i",
        "c",
        "--user-words",
        "words.txt",
        "--stop-words",
        "stop.txt",
        stdin="a\t我们的云算力",
    )
    (tmp_path / "words.txt").unlink()
    assert [
        part["word"]
        for part in objects(run("explain", "我们云算力", "-i", "c", "--json"))[0]["parts"]
    ] == ["云算力"]


def test_a_dump_comes_back_whole(news):
    news.add_many([(" 空 ", " 两端\r\n\u2028\ufeff\0 "), ("007", "同", "1"), ("007", "同", " 2")])
    run("index", "-", "-i", "copy", stdin=run("dump").stdout)
    assert contents(Classifier.open("copy")) == contents(news)


def test_output_tables_keep_columns_and_keep_text_as_text(tmp_path):
    rows = [
        ["编号", "内容", "label"],
        ["007", "=1+1 央行\n降息", "-5"],
        ["", "", ""],
        ["8", "@决赛", "x"],
    ]
    with open("in.csv", "w", encoding="gbk", newline="") as file:
        csv.writer(file).writerows(rows)
    run("classify", "-f", "in.csv", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        assert [row[:4] for row in csv.reader(file)] == [
            ["编号", "内容", "label", "predicted_label"],
            ["007", "'=1+1 央行\n降息", "-5", "财经"],
            ["", "", "", ""],
            ["8", "'@决赛", "x", "体育"],
        ]
    run("classify", "-f", "in.csv", "-o", "out.xlsx")
    cell = openpyxl.load_workbook("out.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == (rows[1][1], "s")


def test_terminal_output_lines_up_and_holds_no_control_characters(news):
    news.add("IT 互联网", "警报\x1b[2J\x9b响了")
    assert len({wcswidth(line) for line in run("info").stdout.splitlines()[-6:]}) == 1
    for arguments in (["search", "警报"], ["explain", "警报\x1b[2J"], ["search", "警报", "--json"]):
        output = run(*arguments).stdout
        assert "警报" in output
        assert not {"\x1b", "\x9b"} & set(output)


def test_an_edited_audit_is_applied(news):
    news.add("体育", "央行下调银行存款利率")
    run("audit", "-o", "doubts.csv")
    with open("doubts.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    (planted,) = [row for row in rows if row[-1] == "央行下调银行存款利率"]
    planted[3] = planted[2]
    with open("doubts.csv", "w", encoding="gbk", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)
    assert "Relabelled 1 document" in run("relabel", "--file", "doubts.csv").stderr
    assert news.info()["classes"] == {"体育": 16, "娱乐": 16, "科技": 16, "财经": 17}


def test_merge_takes_the_first_settings(make):
    first, second = (make(rows, stop_words=["新"]) for rows in (NEWS[:30], NEWS[30:]))
    run("merge", first.path, second.path, "-i", "both")
    assert counts(Classifier.open("both")) == counts(make(NEWS, stop_words=["新"]))


@posix_only
def test_two_thousand_classes_with_few_descriptors():
    rows = "".join(f"c{i}\tword{i} and more{n}\n" for i in range(2000) for n in range(2))
    few = limited(NOFILE=256)
    run("index", "-", "-i", "many", stdin=rows, **few)
    for method in ("weighted", "search"):
        assert (
            run("classify", "word1234", "-m", method, "-i", "many", **few).stdout[:6] == "c1234\t"
        )
    assert "c77\t" in run("search", "word77", "-i", "many", **few).stdout
    run("check", "-i", "many", **few)


def test_limits_under_a_cap_on_memory():
    cap = limited(DATA=2_500_000_000)
    longest = ("".join(text for _, text in NEWS) * 8000)[:MAX_TEXT]
    run("index", "-", stdin=f"长\t{longest}\n", **cap)
    assert run("classify", stdin=longest, **cap).stdout.count("\n") == 1
    assert "limit" in run("classify", stdin=longest + "长", ok=False, **cap).stderr
    rows = "".join(f"c{i}\tsome words here {i}\n" for i in range(MAX_CLASSES + 1))
    assert "limit" in run("index", "-", "--label-column", 1, stdin=rows, ok=False, **cap).stderr


@posix_only
def test_a_full_disk_changes_nothing(news):
    before = tree(news.path)
    assert "cannot write" in run("add", "新", "一句话", ok=False, **limited(FSIZE=2000)).stderr
    assert tree(news.path) == before
