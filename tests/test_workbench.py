"""The workbench from end to end: real Chromium, a real server, and the collection on disk."""

import csv
import os
import re
import subprocess
from contextlib import ExitStack

import pytest

from searchnb import Classifier, Reader
from searchnb.files.inputs import MemoryFile
from tests.browser import chromium, find_chromium
from tests.helpers import NEWS, ROOT, SEARCHNB
from tests.serving import Server

expect = pytest.importorskip("playwright.sync_api", reason="playwright is not installed").expect
pytestmark = pytest.mark.skipif(not find_chromium(), reason="there is no chromium on the PATH")

PATIENCE = 120_000  # ms; the first answers may wait for kernels to compile
SAMPLE = ROOT / "searchnb" / "sample"
SCREENS = ["start", "label", "find", "review", "measure", "try", "history", "download"]
MARKUP = "<img src=x onerror=alert(1)><b>"


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with chromium() as running:
        yield running


class Bench:
    """A server on a collection, and windows on it. A script error or a policy breach fails."""

    def __init__(self, browser, stack):
        self._browser, self._stack, self.faults = browser, stack, []

    def serve(self, path, **options):
        self.server = self._stack.enter_context(
            Server(path, token="the-same-token-0123", **options)
        )

    def window(self, screen="", locale="en-US", width=1280):
        context = self._browser.new_context(locale=locale, viewport={"width": width, "height": 800})
        self._stack.callback(context.close)
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: self.faults.append(dialog.message))
        page.on("console", self._note_message)
        page.on("request", self._note_request)
        page.goto(self.server.link + (screen and f"#/{screen}"))
        return page

    def _note_message(self, message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            self.faults.append(message.text)

    def _note_request(self, request):
        if not request.url.removeprefix("blob:").startswith(self.server.url):
            self.faults.append(request.url)


@pytest.fixture
def bench(browser):
    with ExitStack() as stack:
        yield (made := Bench(browser, stack))
    assert made.faults == []


def go(page, screen):
    page.evaluate("screen => { location.hash = '#/' + screen }", screen)
    page.locator(f".{screen.partition('?')[0]}-screen").wait_for()


def shown(page):
    return page.locator(".passage").text_content()


def answer(page, *keys):
    """Press keys, and wait until the text is no longer shown. Returns that text."""
    text, card = shown(page), page.locator(".card").get_attribute("data-id")
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator(f".card[data-id={card}]")).to_have_count(0)
    return text


def click(scope, name):
    scope.get_by_role("button", name=name).first.click()


def choose(page, label):
    page.locator("dialog").get_by_role("option", name=label).first.click()


def labels(classifier):
    return {document.text: list(document.labels) for document in classifier.documents()}


def upload(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)


def download(page, panel, button):
    with page.expect_download() as started:
        click(page.locator(".panel", has_text=panel), button)
    return started.value.path()


def test_from_no_collection_to_downloads_in_chinese(bench, tmp_path):
    bench.serve(tmp_path / "new")
    page, classifier = bench.window(locale="zh-CN"), Classifier.open(tmp_path / "new")
    expect(page.get_by_text("把文件拖到这里")).to_be_visible()
    assert "token" not in page.url
    for screen in SCREENS[1:-1]:
        go(page, screen)
        expect(page.locator(".empty:not([role=alert])")).to_be_visible()

    go(page, "start")
    upload(page, "空.csv", b"")
    expect(page.get_by_role("alert")).to_contain_text("空.csv")
    texts = [text for _, text in NEWS[:6] + NEWS[16:22]]
    table = "编号,标题\n" + "".join(f"N{n},{text}\n" for n, text in enumerate(texts + texts[:1]))
    dropped = page.evaluate_handle(
        "bytes => { const t = new DataTransfer();"
        "t.items.add(new File([new Uint8Array(bytes)], '新闻.csv')); return t }",
        list(table.encode("gbk")),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.get_by_role("combobox", name="编码")).to_contain_text("GB18030（自动识别）")
    expect(page.locator(".as-text").first).to_have_text(texts[0])
    page.get_by_role("textbox", name="类别名称").fill("体育，财经")
    click(page, "添加文本")

    truth, given = {text: label for label, text in NEWS}, {}
    expect(page.get_by_role("option")).to_have_count(2)
    page.keyboard.press("Enter")  # with no model it has nothing to accept
    for _ in range(8):
        label = truth[shown(page)]
        given[answer(page, {"体育": "1", "财经": "2"}[label])] = [label]
        assert labels(classifier) == given
    skipped = answer(page, "s")
    given[answer(page, "0")] = []
    assert (labels(classifier), classifier.pool.status().skipped) == (given, 1)
    answer(page, "u")
    assert given.pop(shown(page)) == []
    answer(page, "Control+z")
    assert (shown(page), labels(classifier)) == (skipped, given)

    go(page, "download")
    with open(download(page, "带预测结果", "CSV"), encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["编号"] for row in rows] == [f"N{n}" for n in range(13)]
    assert {r["text"]: [r["label"]] for r in rows if r["labelled_by"] == "person"} == given
    assert "model" in {row["labelled_by"] for row in rows}
    exported = Classifier.open(download(page, "不含文档", "导出"))
    assert exported.classify_many(texts).labels == classifier.classify_many(texts).labels
    workbook = download(page, "标注数据", "Excel").read_bytes()
    assert {d.text: [d.label] for d in Reader(MemoryFile("a.xlsx", workbook))} == given


def test_150_classes_and_an_input_method(bench, make):
    classifier = make([*NEWS, *((f"topic {n}", f"word{n} thing") for n in range(146))])
    classifier.pool.add(
        ["😀😀央行宣布降息", "央行下调利率", "银行股领涨", "央行稳定汇率", "存款利率走低"]
    )
    bench.serve(classifier.path)
    (first,) = classifier.pool.search("降息").texts
    page = bench.window(f"label?text={first.id}")
    expect(page.get_by_role("option")).to_have_count(150)
    expect(page.get_by_role("option").first).to_contain_text("财经")
    assert (
        {"央行"}
        <= set(page.locator(".passage mark").all_text_contents())
        <= {"央行", "宣布", "降息"}
    )
    answer(page, "Enter")
    assert labels(classifier)[first.text] == ["财经"]

    expect(page.locator(".card")).to_be_visible()
    page.keyboard.type("/ty")
    expect(page.get_by_role("option").first).to_contain_text("体育")
    text = answer(page, "Enter")
    assert labels(classifier)[text] == ["体育"]

    devtools = page.context.new_cdp_session(page)

    def swallowed(code):
        """A key as the page sees it while an input method is on."""
        event = {"key": "Process", "code": code, "windowsVirtualKeyCode": 229}
        devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **event})

    text, before = shown(page), classifier.commit
    swallowed("KeyN")
    expect(page.get_by_role("combobox")).to_be_focused()
    devtools.send(
        "Input.imeSetComposition", {"text": "minsheng", "selectionStart": 8, "selectionEnd": 8}
    )
    swallowed("Digit1")  # it chooses a candidate, and not a class
    enter = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 229}
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **enter})
    devtools.send("Input.insertText", {"text": "民生"})
    expect(page.get_by_role("option").first).to_have_text("New class “民生”")
    assert (shown(page), classifier.commit) == (text, before)
    answer(page, "Enter")
    assert labels(classifier)[text] == ["民生"]

    text, second = shown(page), page.locator(".choice .name").nth(1).text_content()
    swallowed("Digit2")
    expect(page.locator(".passage")).not_to_have_text(text)
    assert labels(classifier)[text] == [second]


def test_several_labels_from_a_file_that_has_some(bench, tmp_path):
    bench.serve(tmp_path / "tags")
    page, classifier = bench.window(), Classifier.open(tmp_path / "tags")
    rows = ["text,tags", "late and broken,delivery|quality", "came late,delivery", "zzz,", "yyy,"]
    upload(page, "tickets.csv", "\n".join(rows).encode())
    page.get_by_role("combobox", name="Labels").select_option(label="tags")
    page.get_by_label("A text may have several labels").check()
    page.get_by_role("textbox", name="Names").fill("delivery\nquality\nprice")
    click(page, "Add the texts")
    both = answer(page, "1", "2", "3", "2", "Enter")
    none = answer(page, "Enter")
    expect(page.get_by_text("Every text has a label")).to_be_visible()
    assert labels(classifier) == {
        "late and broken": ["delivery", "quality"],
        "came late": ["delivery"],
        both: ["delivery", "price"],
        none: [],
    }
    go(page, "find?in=documents&q=late")
    click(page, "Add labels to 2 texts")
    for key in "Enter", "ArrowDown", "ArrowDown", "ArrowDown", "Space", "Enter":
        page.keyboard.press(key)  # the first finds nothing ticked, and must not mean "no class"
    expect(page.locator(".toast")).to_contain_text("Labelled 2 texts")
    assert labels(classifier)["came late"] == ["delivery", "price"]


def test_reloading_two_windows_and_a_restart_lose_and_double_nothing(bench, make):
    classifier = make()
    classifier.pool.name_classes(["a", "b"])
    classifier.pool.add([text for _, text in NEWS[:10]])
    bench.serve(classifier.path)
    page, other = bench.window(), bench.window()
    assert shown(page) == shown(other)
    first = answer(page, "1")
    answer(other, "2")
    expect(other.locator(".toast")).to_contain_text("already had the label “a”")
    expect(other.get_by_role("button", name="Undo")).to_be_disabled()
    second = answer(other, "2")
    assert labels(classifier) == {first: ["a"], second: ["b"]}

    page.reload()
    text = shown(page)
    assert text not in (first, second)
    page.get_by_role("link", name="History").click()
    expect(page.locator(".rows > li").first).to_contain_text(second)
    page.go_back()
    assert shown(page) == text
    answer(page, "u")  # its own step, although another window's came later
    assert (shown(page), labels(classifier)) == (first, {second: ["b"]})

    page.keyboard.down("1")
    expect(page.locator(".passage")).not_to_have_text(first)
    page.keyboard.down("1")  # a key that is held repeats
    page.keyboard.up("1")
    bench.server.process.kill()
    bench.server.process.wait()
    text = shown(page)
    page.keyboard.press("2")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    bench.serve(classifier.path, port=bench.server.port)
    assert answer(page, "2") == text
    assert labels(classifier) == {first: ["a"], second: ["b"], text: ["b"]}
    page.context.clear_cookies()
    go(page, "history")
    expect(page.get_by_role("alert")).to_contain_text("You are signed out")


def test_find_review_measure_try_and_history(bench, make):
    wrong, odd = "多家银行再次下调存款利率", "央行宣布降息股市午后反弹"
    classifier = make([*NEWS, ("体育", wrong), ("娱乐", odd)])
    classifier.pool.add(SAMPLE / "unlabelled.tsv")
    bench.serve(classifier.path)
    page = bench.window("find")
    page.get_by_role("searchbox").fill("台风 OR 暴雨")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("3 texts")
    page.locator(".rows > li", has_text="周末").get_by_role("checkbox").uncheck()
    click(page, "Label 2 texts")
    page.keyboard.type("天气")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 text")
    weather = {text for text, own in labels(classifier).items() if own == ["天气"]}
    assert weather == {"台风明天登陆沿海将有暴雨", "台风减弱气象台解除预警"}
    go(page, "find?in=documents&q=台风")
    click(page, "Relabel 2 texts")
    choose(page, "科技")
    click(page.locator(".toast", has_text="科技"), "Undo")
    expect(page.locator(".rows .chip")).to_have_text(["天气", "天气"])

    go(page, "measure")
    expect(page.get_by_text("Too early to say")).to_be_visible()
    expect(page.locator(".figures tbody tr")).to_have_count(5)
    confusion = page.locator("details", has_text="“体育” taken for “财经”")
    confusion.locator("summary").click()
    expect(confusion.get_by_text(wrong)).to_be_visible()
    confusion.get_by_role("link").click()
    card = page.locator(".suspect", has_text=wrong).first
    expect(card.locator(".similar")).to_contain_text("多家银行下调存款利率")
    click(card, "Change to “财经”")
    expect(page.locator(".toast")).to_contain_text("Changed to")
    go(page, "review")
    click(page.locator(".suspect", has=page.locator(".stack > .text", has_text=odd)), "Keep “娱乐”")
    expect(page.locator(".toast")).to_contain_text("Confirmed")
    assert (labels(classifier)[wrong], labels(classifier)[odd]) == (["财经"], ["娱乐"])
    assert odd not in [suspect.text for suspect in classifier.audit()]

    go(page, "try")
    page.get_by_role("textbox").fill("主队决赛夺得冠军")
    expect(page.locator(".verdict")).to_have_text("体育")
    expect(page.locator(".panel mark", has_text="主队").first).to_be_visible()
    click(page, "Teach")
    choose(page, "财经")
    expect(page.locator(".toast")).to_contain_text("Learnt")
    assert labels(classifier)["主队决赛夺得冠军"] == ["财经"]

    go(page, "label?at_random=1")
    for _ in range(7):
        answer(page, "1")
    go(page, "measure")
    expect(page.locator(".headline").first).to_have_text(
        f"{classifier.pool.estimate().accuracy:.0%}"
    )
    expect(page.locator(".chart")).to_be_visible()
    expect(page.get_by_text(re.compile("would be answered|cannot promise"))).to_be_visible()

    before = labels(classifier)
    go(page, "review?classes=1")
    click(page.locator("li", has_text="天气"), "Rename")
    page.keyboard.type("气象")
    page.keyboard.press("Enter")
    click(page.locator("li", has_text="气象"), "Merge")
    page.get_by_role("combobox").select_option("科技")
    click(page.locator("dialog"), "Merge")
    expect(page.locator(".classes > li")).to_have_count(4)
    click(page.locator("li", has_text="娱乐"), "Remove")
    click(page.locator("dialog"), "Remove")
    expect(page.locator(".classes > li")).to_have_count(3)
    assert classifier.labels == ["体育", "科技", "财经"]
    go(page, "history")
    for done in range(3):
        click(page.locator(".rows > li").nth(2 * done), "Undo")
        expect(page.locator("li.undone")).to_have_count(done + 2)
    assert labels(classifier) == before


def test_markup_stays_text_and_every_screen_fits_a_phone(bench, make):
    long = "x" * 300
    rows = [(label, f"{MARKUP} {label} {n}") for label in (MARKUP, long) for n in range(3)]
    classifier = make([*rows, ("__proto__", f"{MARKUP} {long} 0 1")])
    classifier.pool.add([(f"{MARKUP} {long}", {MARKUP: MARKUP})], note=MARKUP)
    bench.serve(classifier.path)
    for locale, word in [("en-GB", "History"), ("zh-TW", "历史")]:
        page = bench.window(locale=locale, width=360)
        expect(page.get_by_role("link", name=word)).to_be_visible()
        page.evaluate("text => sessionStorage.setItem('trial', text)", MARKUP)
        for screen in [*SCREENS, "find?in=documents&q=img", "review?classes=1"]:
            go(page, screen)
            expect(page.locator(".loading, [aria-busy]")).to_have_count(0)
            if screen == "start":
                upload(page, f"{MARKUP}.csv", f"{MARKUP},text\n{MARKUP},{long}\n".encode())
            if screen != "download":
                expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("main :is(img, b), [role=alert]:not(:empty)").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 360, screen
    click(page, "English")
    expect(page.get_by_role("link", name="History")).to_be_visible()


def test_a_long_import_shows_progress_and_can_be_cancelled(bench, make, tmp_path):
    classifier = make()
    bench.serve(classifier.path)
    page = bench.window()
    (tmp_path / "many.txt").write_text("".join(f"t{n}\n" for n in range(1_500_000)), "utf-8")
    page.locator("input[type=file]").set_input_files(tmp_path / "many.txt")
    click(page, "Add the texts")
    expect(page.locator("dialog")).to_contain_text(re.compile(r"\d rows"))
    click(page, "Cancel")
    expect(page.locator(".toast")).to_have_text("Cancelled.")
    classifier.pool.add(["after it"])  # which waits for the server's write to end
    assert classifier.pool.status().texts == 1


def test_the_demo_serves_the_sample_and_leaves_nothing(browser, tmp_path):
    # With no program on the PATH, it finds no browser of its own to open.
    environment = {**os.environ, "PATH": "", "BROWSER": "", "TMPDIR": str(tmp_path)}
    command = [*SEARCHNB, "demo", "--serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as demo:
        try:
            link = next(line for line in demo.stdout if "?token=" in line).split()[-1]
            with browser.new_page(locale="en") as page:
                page.goto(link, timeout=PATIENCE)
                expect(page.get_by_role("option")).to_have_count(4)
                expect(page.locator(".tally").first).to_contain_text("0 / 100")
        finally:
            demo.terminate()
    assert list(tmp_path.iterdir()) == []
