"""What the workbench's screens do, without a browser."""

import io
import zipfile

import pytest

from searchnb import InputError, ReadOptions
from searchnb.files.inputs import MemoryFile
from searchnb.files.writing import write_rows
from searchnb.workflows.workbench import finding, intake, measuring, reviewing, steps, turns
from tests.helpers import made_up


def unwatched(done, total):
    pass


def labels(classifier):
    return {document.text: list(document.labels) for document in classifier.documents()}


def pooled(classifier):
    return [text.text for text in classifier.pool.search().texts]


def as_the_page_does(classifier, file):
    """Accept the preview as it is."""
    seen = intake.look_at(file, ReadOptions())
    options = ReadOptions(
        format="lines" if seen["format"] == "lines" else None,
        sheet=seen["sheet"],
        header=seen["header"],
        text_column=[column + 1 for column in seen["text_columns"]] or None,
        label_column=[column + 1 for column in seen["label_columns"]] or None,
    )
    return intake.take_in(classifier, file, options, unwatched)


TEXTS = ["快递太慢了, 等了一周", "质量很好 下次还买", "客服态度不错"]


def table(name, header, rows):
    write_rows(file := io.BytesIO(), name, header, rows)
    return MemoryFile(name, file.getvalue())


@pytest.mark.parametrize(
    "file",
    [
        MemoryFile("a.txt", "\n\n".join(TEXTS).encode()),
        MemoryFile("a.txt", "\r\n".join(TEXTS).encode("utf-16")),
        MemoryFile("no ending", "\n".join(TEXTS * 5).encode("gbk")),
        *(
            table(name, ["编号", "内容"], list(enumerate(TEXTS)))
            for name in ("a.csv", "a.tsv", "a.xlsx", "a.jsonl", "a.json", "a.csv.gz")
        ),
        table("a.csv", ["内容"], [[text] for text in TEXTS]),
    ],
    ids=repr,
)
def test_a_file_without_labels_goes_to_the_pool(make, file):
    as_the_page_does(classifier := make(), file)
    assert (pooled(classifier), len(classifier)) == (TEXTS, 0)
    assert as_the_page_does(classifier, file) == {"pooled": 0, "documents": 0}


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.jsonl"])
def test_a_file_with_some_labels_is_one_commit(make, name):
    rows = list(zip([1, 2, 3], TEXTS, ["物流", None, "客服"], strict=True))
    result = as_the_page_does(classifier := make(), table(name, ["编号", "内容", "类别"], rows))
    assert result == {"pooled": 3, "documents": 2}
    assert labels(classifier) == {TEXTS[0]: ["物流"], TEXTS[2]: ["客服"]}
    (waiting,) = classifier.pool.next(3)
    assert (waiting.text, waiting.columns) == (TEXTS[1], {"编号": "2", "类别": ""})
    classifier.undo(1)
    assert (pooled(classifier), len(classifier)) == ([], 0)


def test_class_folders_and_tabbed_lines_keep_their_labels(make):
    wanted = {TEXTS[0]: ["物流"], TEXTS[1]: ["质量"], TEXTS[2]: ["质量"]}
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for number, (text, (label,)) in enumerate(wanted.items()):
            archive.writestr(f"{label}/{number}.txt", text)
    lines = "".join(f"{label}\t{text}\n" for text, (label,) in wanted.items())
    for file in MemoryFile("a.zip", packed.getvalue()), MemoryFile("a.txt", lines.encode()):
        as_the_page_does(classifier := make(), file)
        assert labels(classifier) == wanted


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.xlsx"])
def test_an_empty_file_is_refused_by_name(name):
    with pytest.raises(InputError, match=name):
        intake.look_at(MemoryFile(name, b""), ReadOptions())


def test_cancelling_at_any_report_leaves_nothing(make):
    classifier, file = make(), table("a.csv", ["类别", "内容"], [["甲", text] for text in TEXTS])
    options, reports = ReadOptions(label_column=1, text_column=2), []
    intake.take_in(make(), file, options, lambda *report: reports.append(report))
    for last in range(len(reports)):
        left = [None] * last
        with pytest.raises(IndexError):
            intake.take_in(classifier, file, options, lambda *_, left=left: left.pop())
        assert classifier.commit == 0


def test_a_step_is_taken_back_once_and_only_in_its_own_collection(make):
    mine, other = make(), make()
    for classifier in mine, other:
        classifier.pool.add(TEXTS)
        id = turns.turn(classifier)["text"]["id"]
        step = turns.answer(classifier, id, ["甲"], False)["step"]
    retried = turns.answer(other, id, ["甲"], False)
    assert (retried["step"], retried["already"]) == (None, None)
    turns.take_back(mine, step["commit"], step["time"], id)
    for _ in range(2):
        assert turns.take_back(other, step["commit"], step["time"], id)["text"]["id"] == id
    assert (len(mine), len(other)) == (1, 0)


def test_a_write_that_changes_nothing_offers_no_commit_to_undo(news):
    hit = finding.search_documents(news, "", "体育", 0, 1)["hits"][0]
    assert reviewing.confirm(news, hit["id"])["commit"] == news.commit
    for reply in (
        reviewing.confirm(news, hit["id"]),
        reviewing.teach(news, hit["text"], ["体育"]),
        reviewing.add_classes(news, ["体育"], False),
        reviewing.move_class(news, "体育", "体育"),
        finding.relabel(news, ["gone"], ["体育"]),
    ):
        assert reply["commit"] is None


def test_a_new_class_leaves_the_others_their_keys(news):
    before = list(news.pool.status().classes)
    reviewing.add_classes(news, ["新"], False)
    assert [own["label"] for own in turns.overview(news)["classes"]] == [*before, "新"]
    assert finding.search_documents(news, "央行", "新", 0, 10) == {"ids": [], "hits": []}


def test_the_history_shows_a_steps_text_even_when_it_is_gone(make):
    classifier = make()
    classifier.add("甲", "一")
    classifier.relabel("一", old="甲", new="乙")
    classifier.remove("乙", "一")
    for number in range(50):
        classifier.add("丙", f"text {number}")
    first = steps.steps(classifier, None)
    rest = steps.steps(classifier, first["commits"][-1]["number"])
    assert (len(first["commits"]), first["more"], rest["more"]) == (50, True, False)
    assert [commit["example"]["label"] for commit in rest["commits"]] == ["乙", "乙", "甲"]


def test_confusions_and_coverage_agree_with_the_library(news):
    news.add("体育", wrong := "多家银行再次下调存款利率")
    result, confusions = news.evaluate(), measuring.standing(news)["confusions"]
    found = {(own["label"], own["answer"], own["count"]): own["texts"] for own in confusions}
    assert sorted(found) == sorted(result.confusions(99))
    assert any(wrong in texts for pair, texts in found.items() if pair[:2] == ("体育", "财经"))
    share = news.evaluate(precision=0.7).answered
    assert measuring.coverage(news, 0.7) == {"share": share, "of_pool": False}
    news.pool.add(["央行宣布下调存款利率", "女排决赛夺得冠军", "国产手机芯片发布", "。。。"])
    assert measuring.coverage(news, 0.6) == {"share": 0.75, "of_pool": True}
    assert measuring.coverage(news, 0.999) == {"share": 0, "of_pool": True}


def test_review_lists_near_misses_only_within_a_confusion(make):
    classifier = make(made_up(300))
    suspects = classifier.audit()
    clear = [suspect.id for suspect in suspects if suspect.doubt >= 0.5]
    assert [s["id"] for s in reviewing.doubts(classifier, None, None)["suspects"]] == clear
    mildest = suspects[-1]
    within = reviewing.doubts(classifier, mildest.label, mildest.suggestion)["suspects"]
    assert mildest.id in {s["id"] for s in within} - set(clear)
