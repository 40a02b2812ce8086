"""Who is let in, what is too large or too slow, and what the log keeps."""

import json
import sys

import pytest
from starlette.routing import Mount

from searchnb import Classifier
from searchnb.server.app import all_routes
from searchnb.server.service import Service
from searchnb.server.settings import MAX_BODY, MAX_HEAD, Settings
from tests.helpers import NEWS, run
from tests.serving import Server

TOKEN, SECOND = "main-0123456789", "second-0123456789"
TEXTS = {"texts": ["央行下调利率"]}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    classifier = Classifier.create(tmp_path_factory.mktemp("served") / "news")
    classifier.add_many(NEWS)
    return classifier.path


@pytest.fixture(scope="module")
def server(path):
    options = "--classify-token", SECOND, "--allow-host", "news.example.org", "--log-all"
    with Server(path, *options, "--client-timeout", 2, token=TOKEN) as running:
        yield running


def walk(routes, prefix=""):
    for route in routes:
        path = prefix + route.path_format.replace("{", "").replace("}", "")
        if isinstance(route, Mount) and route.routes:
            yield from walk(route.routes, prefix + route.path)
        else:
            yield from ((method, path) for method in getattr(route, "methods", None) or ["GET"])


@pytest.fixture(scope="module")
def routes(path):
    found = sorted(walk(all_routes(Service(Settings(path)))))
    assert {("POST", "/api/undo"), ("GET", "/metrics"), ("GET", "/health")} < set(found)
    return [*found, ("GET", "/nothing"), ("OPTIONS", "/api/classify"), ("GET", "/health/")]


def statuses(server, routes, headers):
    return {(m, p): server.stranger.request(m, p, headers=headers).status_code for m, p in routes}


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer"},
        {"Authorization": f"Bearer {TOKEN[:-1]}"},
        {"Authorization": f"Basic {TOKEN}"},
        {"Authorization": "Bearer 令牌".encode()},
        {"Cookie": "searchnb-8000=; 令=牌".encode()},
    ],
)
def test_every_route_but_health_needs_the_token(server, routes, headers):
    expected = {(m, p): 200 if p == "/health" else 401 for m, p in routes}
    assert statuses(server, routes, headers) == expected


def test_health_tells_nothing_and_only_the_launch_link_takes_a_token_in_the_address(server):
    assert server.stranger.get("/health").json() == {"status": "ok"}
    assert server.stranger.get(f"/api/info?token={TOKEN}").status_code == 401


def test_the_second_token_may_only_classify(server, routes):
    headers = {"Authorization": f"bearer {SECOND}"}
    passed = {p for (_, p), status in statuses(server, routes, headers).items() if status != 403}
    assert passed == {"/api/classify", "/huggingface", "/health"}
    assert server.stranger.post("/api/classify", json=TEXTS, headers=headers).status_code == 200
    assert server.stranger.get(f"/?token={SECOND}").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "localhost:1@other.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "empty"},
    ],
)
def test_foreign_hosts_and_other_sites_are_refused_even_with_the_token(server, routes, headers):
    found = statuses(server, routes, {"Authorization": f"Bearer {TOKEN}", **headers})
    assert set(found.values()) == {403}


def test_its_own_names_and_the_proxys_pass(server):
    for headers in (
        {"Host": "LOCALHOST:9000"},
        {"Host": "[::1]:9000"},
        {"Origin": server.url, "Sec-Fetch-Site": "same-origin"},
        {"Host": "news.example.org", "Origin": "https://news.example.org"},
        {"Origin": "https://news.example.org"},  # the proxy has rewritten the host
    ):
        assert server.client.post("/api/classify", json=TEXTS, headers=headers).status_code == 200


def test_the_launch_link_becomes_a_cookie(server):
    with server.new_client(None) as browser:
        refused = browser.get("/?token=wrong", headers={"Accept": "text/html"})
        assert (refused.status_code, browser.cookies) == (401, {})
        assert "open the link" in refused.text
        clicked = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        reply = browser.get(server.link, headers=clicked)
        assert (reply.status_code, reply.headers["location"]) == (303, "./")
        cookie = reply.headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite" in cookie and TOKEN not in cookie
        reply = browser.get("/api/info")
        assert reply.status_code == 200
        assert "default-src 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["cache-control"] == "no-store"
        assert browser.get("/api/info", headers=clicked).status_code == 403
        for origin, status in [(server.url, 200), (None, 403), ("http://127.0.0.1:1", 403)]:
            headers = {"Origin": origin} if origin else {}
            assert browser.post("/api/classify", json=TEXTS, headers=headers).status_code == status


def test_a_large_body_is_refused_before_it_is_sent(server):
    for path in ("/api/classify", "/api/documents", "/api/search"):
        with server.connect() as connection:
            connection.sendall(server.head(path, MAX_BODY + 1))
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
    chunks = (b" " * 2**20 for _ in range(9))
    assert server.client.post("/api/classify", content=chunks).json()["code"] == "too_large"
    body = json.dumps(TEXTS).encode().ljust(MAX_BODY)
    assert server.client.post("/api/classify", content=iter([body])).status_code == 200


def test_a_reply_with_no_body_arrives(server):
    for headers in ({}, {"Connection": "close"}):
        assert server.stranger.head("/health", headers=headers).status_code == 200


def test_an_endless_head_is_refused(server):
    with server.connect() as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX: ".ljust(MAX_HEAD + 1, b"x"))
        assert connection.recv(100).startswith(b"HTTP/1.1 400")


def test_slow_clients_hold_up_no_one_and_are_dropped(server):
    starts = [
        b"",
        b"POST /api/cla",
        *(server.head(p, 99) + b"{" for p in ("/api/classify", "/api/undo")),
    ]
    connections = [server.connect() for _ in range(100)]
    for connection, start in zip(connections, starts * 25, strict=True):
        connection.sendall(start)
    assert server.post("/api/classify", **TEXTS)["results"][0]["label"]
    for connection in connections:
        with connection:
            assert connection.recv(100) == b""
    assert "unexpected" not in server.log


def test_the_log_holds_no_text_and_no_token(server):
    secret = "confidential"
    with server.new_client(None) as browser:
        browser.get(server.link)
        browser.get(f"/{secret}?token={TOKEN}")
        cookie = browser.cookies[f"searchnb-{server.port}"]
    server.post("/api/documents", documents=[{"label": secret, "text": secret}], source=secret)
    server.client.post("/api/classify", json={"texts": [secret], "labels": [secret * 2]})
    server.client.get("/api/history", params={"id": secret})
    server.post("/api/classify", texts=[secret], precision=0.999)
    server.get("/health")
    output = server.banner + server.log + server.client.get("/metrics").text
    assert "POST /api/documents 200" in output and "POST /api/classify 422 invalid" in output
    assert [word for word in (secret, TOKEN, SECOND, cookie) if word in output] == []


def test_what_stops_it_from_starting(server, path, tmp_path):
    def error(*arguments):
        return run("serve", *arguments, ok=False).stderr

    assert "cannot listen" in error("-i", tmp_path / "new", "--port", server.port)
    assert not (tmp_path / "new").exists()
    assert "a token is" in error("-i", path, "--port", 0, "--token", "")
    assert "no file" in error("-i", tmp_path / "news.snb", "--port", 0)


def test_without_the_extra_it_says_how_to_get_it(monkeypatch):
    from click.testing import CliRunner

    from searchnb.cli import cli

    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "pip install '.[serve]'" in str(CliRunner().invoke(cli, ["serve"]).exception)
