"""The routes, against the command line and the library as oracles."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from searchnb import Classifier
from searchnb.cli import cli
from tests.helpers import NEWS, QUERIES, run
from tests.serving import Server

TEXTS = [*QUERIES, "。。。", ""]


@pytest.fixture(scope="module")
def clf(tmp_path_factory):
    classifier = Classifier.create(tmp_path_factory.mktemp("served") / "news")
    classifier.add_many([*NEWS, ("体育", "新款手机芯片性能提升")])
    return classifier


@pytest.fixture(scope="module")
def server(clf):
    with Server(clf.path) as running:
        yield running
        assert "unexpected" not in running.log


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda number: round(float(number), 4))


def printed(clf, *arguments):
    result = CliRunner().invoke(cli, [*arguments, "-i", clf.path, "--json"], catch_exceptions=False)
    return rounded([json.loads(line) for line in result.stdout.splitlines()])


@pytest.mark.filterwarnings("ignore::searchnb.errors.PrecisionWarning")
@pytest.mark.parametrize(
    ("choices", "options"),
    [
        ({}, []),
        ({"top": 3}, ["--top", "3"]),
        ({"labels": ["体育", "娱乐"]}, ["--label", "体育", "--label", "娱乐"]),
        ({"min_probability": 0.9}, ["--min-probability", "0.9"]),
        ({"precision": 0.6}, ["--precision", "0.6"]),
        ({"method": "search"}, ["--method", "search"]),
    ],
)
def test_classify_answers_as_the_command_does(server, clf, choices, options):
    expected = printed(clf, "classify", *TEXTS, *options)
    # The first batch goes to a thread, the second stays on the loop, and the third is large.
    for times in (1, 1, 200):
        reply = server.post("/api/classify", texts=TEXTS * times, **choices)
        assert rounded(reply) == {"commit": clf.commit, "results": expected * times}
    for text, result in zip(TEXTS, expected, strict=True):
        assert rounded(server.post("/api/classify", texts=[text], **choices)["results"]) == [result]
    assert server.post("/api/classify", texts=[], **choices)["results"] == []


def test_a_precision_for_each_class(server, clf):
    precision = {"体育": 0.6, "*": 0}
    expected = clf.classify_many(TEXTS, precision=precision).as_dicts()
    reply = server.post("/api/classify", texts=TEXTS, precision=precision)
    assert rounded(reply["results"]) == rounded(expected)


def test_requests_that_arrive_together_each_get_their_own_answers(server, clf):
    asked = [([text for _, text in NEWS[i : i + i % 4]], 1 + i % 2) for i in range(60)]
    connections = [server.connect() for _ in asked]
    for connection, (texts, top) in zip(connections, asked, strict=True):
        body = json.dumps({"texts": texts, "top": top}).encode()
        head = server.head("/api/classify", len(body))
        connection.sendall(head.replace(b"\r\n", b"\r\nConnection: close\r\n", 1) + body)
    for connection, (texts, top) in zip(connections, asked, strict=True):
        with connection, connection.makefile("rb") as reply:
            results = json.loads(reply.read().partition(b"\r\n\r\n")[2])["results"]
        assert rounded(results) == rounded(clf.classify_many(texts).as_dicts(top))


def test_the_other_reads_are_those_of_the_commands(server, clf):
    def same(reply, *command):
        assert reply.pop("commit") == clf.commit
        expected = printed(clf, *command)
        expected[0].pop("commit", None)
        assert rounded(reply.get("results", [reply])) == expected

    same(server.get("/api/info"), "info")
    same(server.post("/api/explain", text=QUERIES[0]), "explain", QUERIES[0])
    same(server.post("/api/search", query="利率 OR 冠军", limit=3), "search", "利率 OR 冠军", "-n3")
    same(server.get("/api/audit", limit=5), "audit", "-n5")
    same(server.post("/api/evaluate"), "evaluate")
    same(server.get("/api/history"), "log")
    tests = [{"label": "财经", "text": QUERIES[0]}, {"label": "财经", "text": QUERIES[1]}]
    assert server.post("/api/evaluate", documents=tests)["accuracy"] == 0.5


def test_hugging_faces_own_client(server, clf):
    from huggingface_hub import InferenceClient
    from huggingface_hub.errors import HfHubHTTPError

    client = InferenceClient(f"{server.url}/huggingface", token=server.token)
    expected = clf.classify(QUERIES[0])
    for top_k in (None, 2):
        answer = client.text_classification(QUERIES[0], top_k=top_k)
        assert rounded([(a.label, a.score) for a in answer]) == rounded(expected.top(top_k or 99))
    with pytest.raises(HfHubHTTPError, match="401"):
        InferenceClient(f"{server.url}/huggingface", token="wrong").text_classification("央行")
    body = {"inputs": [*QUERIES[:2], "。"], "parameters": {"top_k": 1}, "options": {}}
    reply = server.client.post("/huggingface", json=body)
    assert [[a["label"] for a in each] for each in reply.json()] == [["财经"], ["体育"], []]
    assert reply.headers["searchnb-commit"] == str(clf.commit)


@pytest.mark.parametrize(
    ("path", "body", "status", "code", "words"),
    [
        ("/api/classify", b"{", 400, "malformed", "truncated"),
        ("/api/classify", '{"texts": ["央行"]}'.encode("gbk"), 400, "malformed", "UTF-8"),
        ("/api/classify", rb'{"texts": ["\ud800 "]}', 400, "malformed", "read"),
        ("/huggingface", b'{"options": ' + b"[" * 900_000, 400, "malformed", "nested"),
        ("/api/classify", {"texts": "央行"}, 422, "invalid", "$.texts"),
        ("/api/classify", {"texts": [], "precison": 0.9}, 422, "invalid", "precison"),
        ("/api/classify", {"texts": ["a"], "labels": ["天"]}, 422, "invalid", "no class '天'"),
        ("/api/classify", {"texts": ["a"], "method": "../x"}, 422, "invalid", "method"),
        ("/api/classify", {"texts": ["a"] * 10_001}, 422, "invalid", "10000"),
        ("/api/search", {"query": "a" * 1001}, 422, "invalid", "1000"),
        ("/api/documents", {"documents": [{"label": " ", "text": "a"}]}, 422, "invalid", "empty"),
        ("/api/documents", {"file": "news.csv"}, 422, "invalid", "file"),
        ("/api/remove", {"documents": [{"text": "a"}]}, 422, "invalid", "position 0"),
        ("/api/undo", {}, 422, "invalid", "commit"),
        ("/api/undo", {"commit": 9999}, 422, "invalid", "no commit 9999"),
        ("/api/info", {}, 405, "wrong_method", "Method"),
        ("/api/nothing", {}, 404, "not_found", "Not Found"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_errors_have_one_shape(server, path, body, status, code, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    reply = server.client.post(path, content=content)
    assert (reply.status_code, list(reply.json())) == (status, ["error", "code"])
    assert reply.json()["code"] == code
    assert words in reply.json()["error"]


def test_a_correction_is_answered_by_at_once_and_can_be_undone(server, clf):
    text, before = "台风明天登陆沿海", clf.commit

    def answer():
        reply = server.post("/api/classify", texts=[text])
        return reply["commit"], reply["results"][0]["label"]

    document = {"label": "天气", "text": text, "id": 7}
    added = server.post("/api/documents", documents=[document], source="desk")
    assert (added["added"], added["new_classes"], added["documents"]) == (1, ["天气"], len(clf))
    assert answer() == (before + 1, "天气") == (added["commit"], clf.classify(text).label)
    moved = server.post("/api/relabel", documents=[{"id": "7", "new": "娱乐"}])
    assert (moved, answer()) == ({"commit": before + 2, "relabelled": 1}, (before + 2, "娱乐"))
    undone = server.post("/api/undo", commit=moved["commit"])
    assert (undone["added"], undone["removed"], answer()) == (1, 1, (before + 3, "天气"))
    assert server.post("/api/undo", commit=moved["commit"]) == undone
    for found in (1, 0):
        removed = server.post("/api/remove", documents=[{"label": "天气", "text": text}])
        assert removed == {"commit": before + 4, "removed": found}
    story = server.get("/api/history", id="7", before=before + 3)["results"]
    assert [(c["action"], c["source"]) for c in story] == [("relabel", None), ("add", "desk")]


def test_a_commit_of_the_command_line_is_seen(server, clf):
    server.post("/api/classify", texts=["烤鸭"])
    server.post("/api/search", query="烤鸭")
    run("add", "美食", "北京烤鸭", "-i", clf.path)
    assert server.post("/api/classify", texts=["烤鸭"])["results"][0]["label"] == "美食"
    assert server.post("/api/search", query="烤鸭")["commit"] == clf.commit


def metric(server, name, **labels):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_writes_that_wait_together_share_a_commit(server, clf):
    def add(number):
        labels = ["甲", "乙"] if number == 5 else "数字"
        documents = [{"label": labels, "text": f"第 {number} 条 {n}"} for n in range(number)]
        return server.client.post("/api/documents", json={"documents": documents})

    with ThreadPoolExecutor(12) as pool:
        with clf._collection.locked():
            replies = pool.map(add, range(1, 13))
            for _ in range(200):  # so that all have arrived
                server.get("/health")
        replies = list(replies)
    assert replies.pop(4).status_code == 422
    assert [reply.json()["added"] for reply in replies] == [n for n in range(1, 13) if n != 5]
    assert len({reply.json()["commit"] for reply in replies}) <= 3
    assert clf.info()["classes"]["数字"] == sum(range(13)) - 5


def test_metrics_count_what_was_done(server, clf):
    def counts():
        route = {"route": "/api/classify"}
        return [
            metric(server, "searchnb_texts_total"),
            metric(server, "searchnb_requests_total", status="200", **route),
            metric(server, "searchnb_requests_total", status="400", **route),
            metric(server, "searchnb_request_seconds_bucket", le="+Inf", **route),
        ]

    before = counts()
    server.post("/api/classify", texts=QUERIES)
    server.client.post("/api/classify", content=b"")
    assert [b - a for a, b in zip(before, counts(), strict=True)] == [len(QUERIES), 1, 1, 2]
    assert metric(server, "searchnb_documents") == len(clf)


def test_schemathesis_finds_no_fault_and_no_reply_that_is_not_described(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"]
    command += ["--header", f"Authorization: Bearer {server.token}", "--seed", "1"]
    command += ["--checks", f"{checks},response_schema_conformance", "--phases", "fuzzing"]
    command += ["--max-examples", "20", "--request-timeout", "200", "--suppress-health-check=all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr + server.log
    assert "Tested: 14" in done.stdout
