"""The server's life: an empty start, exports, workers, slow queries, SIGTERM and kill -9."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil
import pytest

from searchnb import Classifier
from tests.helpers import made_up
from tests.serving import Server, eventually, is_gone
from tests.test_docs import blocks
from tests.test_server_api import metric

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to send")


def label(server, text):
    return server.post("/api/classify", texts=[text])["results"][0]["label"]


def side_processes(server, role):
    found = []
    for child in server.children():
        with suppress(psutil.Error, OSError):  # it has ended, or on Windows is not ready yet
            if role in child.cmdline():
                # psutil knows a process by its start time, which Wine sets only once it is ready.
                found.append(psutil.Process(child.pid))
    return found


def test_it_starts_with_no_collection_and_outlives_its_writer(tmp_path):
    with Server(tmp_path / "new") as server:
        assert server.url.startswith("http://127.0.0.1:") and len(server.token) >= 32
        reply = server.client.post("/api/classify", json={"texts": ["央行"]})
        assert (reply.status_code, reply.json()["code"]) == (409, "not_ready")
        server.post("/api/documents", documents=[{"label": "财经", "text": "央行降息"}])
        assert label(server, "央行") == "财经"
        if shutil.which("sh") and shutil.which("curl"):
            script = blocks("docs/server.md", "sh").replace("http://127.0.0.1:8000", server.url)
            environment = {**os.environ, "SEARCHNB_TOKEN": server.token, "no_proxy": "*"}
            output = subprocess.check_output(["sh", "-ec", script], env=environment).decode()
            assert re.findall('"label":"(..)"', output) == ["财经", "体育"]
        (writer,) = side_processes(server, "writer")
        writer.kill()
        eventually(lambda: is_gone(writer))
        body = {"documents": [{"label": "天气", "text": "台风登陆"}]}
        eventually(lambda: server.client.post("/api/documents", json=body).status_code != 503)
        assert label(server, "台风") == "天气"
        assert server.token not in server.log


def test_an_export_only_classifies_and_can_be_replaced(news, tmp_path):
    path = tmp_path / "news.snb"
    news.export(path)
    with Server(path) as server:
        assert [label(server, "央行下调利率") for _ in range(3)] == ["财经"] * 3
        for route, body in [("documents", {"documents": []}), ("search", {"query": "央行"})]:
            reply = server.client.post(f"/api/{route}", json=body)
            assert (reply.status_code, reply.json()["code"]) == (403, "read_only")
        news.rename_class("财经", "金融")
        news.export(path)
        assert label(server, "央行下调利率") == "金融"
        path.write_bytes(path.read_bytes()[:100])  # a copy that has only begun
        assert label(server, "央行下调利率") == "金融"
        assert server.get("/api/info")["commit"] == news.commit


def test_a_slow_query_holds_up_no_one_and_is_stopped(make):
    classifier = make(made_up(500))
    slow = {"query": " OR ".join(f'"w{n} the"~9 OR *{n % 10}* OR w{n}~3' for n in range(28))}
    with Server(classifier.path, "--query-timeout", 600) as server, server.connect() as waiting:
        body = json.dumps(slow).encode()
        waiting.sendall(server.head("/api/search", len(body)) + body)
        (reader,) = eventually(lambda: side_processes(server, "reader"))[-1:]
        reader.suspend()  # so it is slow on any machine
        assert label(server, "w1 w2") == "c0"
        assert server.post("/api/documents", documents=[{"label": "c0", "text": "new"}])["added"]
        assert len(server.post("/api/search", query="new")["results"]) == 1
        waiting.close()
        eventually(lambda: is_gone(reader))
    with Server(classifier.path, "--query-timeout", 0.001) as server:
        reply = server.client.post("/api/search", json=slow)
        assert (reply.status_code, reply.json()["code"]) == (422, "too_slow")
        eventually(lambda: not side_processes(server, "reader"))


@posix
def test_sigterm_finishes_what_is_in_flight(news):
    body = json.dumps({"documents": [{"label": "天气", "text": "台风"}]}).encode()
    with Server(news.path) as server, server.connect() as connection:
        server.post("/api/documents", documents=[{"label": "天气", "text": "暴雨"}])
        children = server.children()
        connection.sendall(server.head("/api/documents", len(body)) + body[:5])
        server.get("/health")
        for process in (server.process, *children):  # as a service manager does
            process.terminate()

        def refuses():
            with suppress(ConnectionError), server.connect():
                return False
            return True

        eventually(refuses)
        connection.sendall(body[5:])
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(120) == 0
        assert all(map(is_gone, children))
    assert news.info()["classes"]["天气"] == 2


def test_kill_9_under_load_loses_nothing_and_retries_do_no_harm(news):
    acknowledged, unanswered = {}, []

    def request(key):
        return {"documents": [{"label": "数字", "text": f"编号 {key}", "id": key}]}

    def write(server, client):
        for key in (f"{client}-{n}" for n in itertools.count()):
            try:
                acknowledged[key] = server.post("/api/documents", key, **request(key))
            except httpx.TransportError, AssertionError:
                unanswered.append(key)
                return

    with Server(news.path) as server, ThreadPoolExecutor(6) as pool:
        clients = [pool.submit(write, server, client) for client in range(6)]
        eventually(lambda: len(acknowledged) > 60)
        children = server.children()
        server.process.kill()
        assert [client.result() for client in clients] == [None] * 6
        eventually(lambda: all(map(is_gone, children)))
    assert Classifier.check(news.path)
    assert {document.id for document in news.documents()} >= set(acknowledged)

    news.remove_class("数字")
    with Server(news.path) as server:
        for key, reply in acknowledged.items():
            assert server.post("/api/documents", key, **request(key)) == reply
        assert "数字" not in news.labels
        for key in unanswered:
            assert server.post("/api/documents", key, **request(key))["added"] == 1


@posix
def test_workers_share_commits_keys_and_metrics_and_end_with_their_supervisor(news):
    with Server(news.path, "--workers", 2) as server:
        workers = [c for c in server.children() if "--multiprocessing-fork" in c.cmdline()]
        eventually(lambda: len(side_processes(server, "writer")) == 2)
        clients = []
        for other in workers:  # a connection stays with the worker that took it
            other.suspend()
            clients.append(server.new_client(server.token))
            clients[-1].get("/health")
            other.resume()

        def post(client, path, key, **body):
            return client.post(path, json=body, headers={"Idempotency-Key": key}).json()

        for n, (one, other) in enumerate([clients, clients[::-1]] * 3):
            documents = [{"label": f"类{n}", "text": f"word{'x' * n}"}]
            added = post(one, "/api/documents", f"k{n}", documents=documents)
            answer = post(other, "/api/classify", "-", texts=[documents[0]["text"]])
            assert answer["commit"] >= added["commit"]
            assert answer["results"][0]["label"] == f"类{n}"
            assert post(other, "/api/documents", f"k{n}", documents=documents) == added
        eventually(lambda: metric(server, "searchnb_writes_total") == 12)
        for client in clients:
            client.close()
        children = server.children()
        os.kill(server.process.pid, 9)
        eventually(lambda: all(map(is_gone, children)))
