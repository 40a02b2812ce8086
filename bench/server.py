"""The server under wrk, beside a constant handler and tuned fastText on the same framework.

python -m bench.server          # about three minutes
python -m bench.server soak     # 100,000 writes under load; at most fifteen minutes

$SEARCHNB_BENCH_SCALE, such as 0.1, shrinks the corpus, the rounds and the soak for a trial.
"""

import http.client
import itertools
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from bench import rivals
from bench.common import SEARCHNB, build, heading, row, run_parts, seconds
from bench.corpora import Rows, read, scratch, shuffled, synthetic, texts
from searchnb import Classifier

SCALE = float(os.environ.get("SEARCHNB_BENCH_SCALE", 1))
TOKEN = "bench"
CONNECTIONS = 32
ROUNDS, SECONDS = 3, max(round(3 * SCALE), 1)
SOAK_WRITES, SOAK_SECONDS = int(100_000 * SCALE), 900

# Sends the lines of a file as bodies, in turn, and prints its figures as the last line.
_SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, nil, body)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
        latency:percentile(99) / 1e3, summary.requests,
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    rate: float  # requests a second
    median: float  # milliseconds
    p99: float
    requests: float


@cache
def training() -> Rows:
    rows = read("thucnews", "train")
    return shuffled(rows)[: int(len(rows) * SCALE)]


@cache
def unseen() -> Rows:
    return shuffled(read("thucnews", "test"))


@cache
def _built() -> str:
    return build(training()).path


def collection() -> str:
    """A fresh copy, so that no part sees another's writes."""
    path = scratch()
    Classifier.open(_built()).backup(path)
    return str(path)


@cache
def _model() -> Path:
    path = scratch() / "model.bin"
    rivals.FastText.train(training(), rivals.TUNED).model.save_model(str(path))
    return path


@cache
def _files(batch: int) -> tuple[Path, Path]:
    folder, all_texts = scratch(), texts(unseen())
    bodies = ({"texts": all_texts[i : i + batch]} for i in range(0, len(all_texts), batch))
    lines = (json.dumps(body, ensure_ascii=False) + "\n" for body in bodies)
    (folder / "bodies").write_text("".join(lines), "utf-8")
    (folder / "script.lua").write_text(_SCRIPT, "utf-8")
    return folder / "script.lua", folder / "bodies"


def wrk(
    port: int, batch: int, connections: int, path: str = "/api/classify", time: int = 0
) -> Load:
    script, bodies = _files(batch)
    command = ["wrk", "-t1", f"-c{connections}", f"-d{time or SECONDS}s", "--timeout=20s"]
    command += ["-s", script, "-H", f"Authorization: Bearer {TOKEN}"]
    command += [f"http://127.0.0.1:{port}{path}", "--", bodies]
    done = subprocess.run(command, check=True, capture_output=True, encoding="utf-8")
    *figures, errors = map(float, done.stdout.splitlines()[-1].split())
    if errors:
        raise RuntimeError(done.stdout)
    return Load(*figures)


def middle(loads: list[Load]) -> Load:
    return Load(*map(statistics.median, zip(*loads, strict=True)))


@contextmanager
def started(*command: object) -> Iterator[tuple[int, psutil.Process]]:
    """A server, whose last argument is its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = scratch() / "log"
    with log.open("wb") as output:
        child = subprocess.Popen([*map(str, command), str(port)], stdout=output, stderr=output)
    try:
        while child.poll() is None:
            with suppress(ConnectionError), closing(Client(port)) as client:
                client.connection.request("GET", "/health")
                client.connection.getresponse()
                break
            time.sleep(0.1)
        else:
            raise RuntimeError(log.read_text("utf-8"))
        yield port, psutil.Process(child.pid)
    finally:
        child.terminate()
        child.wait()


def ours() -> Any:
    return started(*SEARCHNB, "serve", "-i", collection(), "--token", TOKEN, "--port")


def theirs(model: object) -> Any:
    return started(sys.executable, "-m", "bench.server_rivals", model)


class Client:
    """Writes go through this, so that each one is timed and its reply is read."""

    def __init__(self, port: int) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
        self.times: list[float] = []
        self.commits: set[int] = set()

    def post(self, path: str, **body: Any) -> None:
        data, begun = json.dumps(body).encode(), time.perf_counter()
        self.connection.request("POST", path, data, {"Authorization": f"Bearer {TOKEN}"})
        reply = self.connection.getresponse()
        content = reply.read()
        self.times.append(1e3 * (time.perf_counter() - begun))
        if reply.status != 200:
            raise RuntimeError(content.decode())
        self.commits.add(json.loads(content)["commit"])

    def add(self, label: str, text: str, id: str | None = None) -> None:
        self.post("/api/documents", documents=[{"label": label, "text": text, "id": id}])

    def close(self) -> None:
        self.connection.close()


def answers() -> None:
    """One text a request, and a thousand."""
    with ours() as own, theirs(_model()) as rival, theirs("stock") as stock:
        for batch, connections in [(1, CONNECTIONS), (1, 1), (1000, 4)]:
            racers = {"searchnb": (*own, "/api/classify"), "fastText": (*rival, "/api/classify")}
            if batch == 1:
                racers["constant"] = *stock, "/constant"
                racers["constant, head and body in one packet"] = *rival, "/constant"
            loads: dict[str, list[Load]] = {name: [] for name in racers}
            spent: dict[str, list[float]] = {name: [] for name in racers}
            for length in [1, *[SECONDS if connections > 1 else 1] * ROUNDS]:
                for name, (at, process, path) in racers.items():
                    before = sum(process.cpu_times()[:2])
                    loads[name].append(load := wrk(at, batch, connections, path, length))
                    used = sum(process.cpu_times()[:2]) - before
                    spent[name].append(used / max(load.requests, 1))
            found = {name: middle(rounds[1:]) for name, rounds in loads.items()}
            title = f"Texts a request: {batch:,}. Connections: {connections}."
            columns = "requests/s", "median ms", "p99 ms", "CPU µs a request"
            heading(title, "server", *columns, "searchnb's rate to it")
            for name, load in found.items():
                cpu = 1e6 * statistics.median(spent[name][1:])
                row(name, [*load[:3], cpu, found["searchnb"].rate / load.rate])


@contextmanager
def correcting(port: int, rows: Iterator[tuple[str, str]], rate: int) -> Iterator[Client]:
    """On a fixed schedule. Of every two writes, one adds a text and one relabels it."""
    stop, labels = threading.Event(), sorted({label for label, _ in training()})

    def correct(client: Client) -> None:
        begun, text = time.perf_counter(), ""
        for number in itertools.count():
            if stop.wait(begun + number / rate - time.perf_counter()):
                return
            if number % 2 == 0:
                label, text = next(rows)
                client.add(labels[labels.index(label) - 1], text, text)
            else:
                client.post("/api/relabel", documents=[{"id": text, "new": label}])

    with closing(Client(port)) as client, ThreadPoolExecutor(1) as pool:
        work = pool.submit(correct, client)
        try:
            yield client
        finally:
            stop.set()
        work.result()


def learning() -> None:
    """Classifying while 20 corrections a second arrive."""
    rows, quiet, busy, writes = synthetic(10**6), [], [], 0
    with ours() as (port, _):
        with correcting(port, rows, 20):
            wrk(port, 1, CONNECTIONS)
        for _ in range(ROUNDS):
            quiet.append(wrk(port, 1, CONNECTIONS))
            with correcting(port, rows, 20) as client:
                busy.append(wrk(port, 1, CONNECTIONS, time=2 * SECONDS))
            writes += len(client.times)
    title = f"Classifying while {writes / ROUNDS / SECONDS / 2:.1f} corrections a second arrive."
    heading(title, "", "requests/s", "median ms", "p99 ms")
    row("quiet", before := middle(quiet)[:3])
    row("with corrections", during := middle(busy)[:3])
    row("ratio", [b / a for a, b in zip(before, during, strict=True)])


def corrections() -> None:
    """Until a correction is acknowledged, alone and among others."""
    count, library = int(600 * max(SCALE, 0.2)), []
    rows, classifier = list(synthetic(5 * count)), Classifier.open(collection())
    with ours() as (port, _), closing(Client(port)) as client:
        for start in range(0, count, 20):
            library += [1e3 * seconds(classifier.add, *each) for each in rows[start : start + 20]]
            for each in rows[start : start + 20]:
                client.add(*each)

        def send(part: Rows) -> Client:
            with closing(Client(port)) as own:
                for each in part:
                    own.add(*each)
            return own

        with ThreadPoolExecutor(16) as pool:
            many = list(pool.map(send, [rows[count + i :: 16] for i in range(16)]))
    heading("One document a write.", "", "median ms", "to the library", "writes a commit")
    base, times = statistics.median(library), [t for own in many for t in own.times]
    row("library `add`", [base, 1.0, 1.0])
    for name, own, commits in [
        ("server, one client", client.times, client.commits),
        ("server, 16 clients", times, set().union(*(own.commits for own in many))),
    ]:
        row(name, [statistics.median(own), statistics.median(own) / base, len(own) / len(commits)])


def soak() -> None:
    """Sixteen clients each add, relabel and remove in turn, so the collection keeps its size."""
    rows, lock, begun = enumerate(synthetic(SOAK_WRITES)), threading.Lock(), time.perf_counter()
    labels, steps = sorted({label for label, _ in training()}), 10

    def churn(port: int) -> list[float]:
        with closing(Client(port)) as client:
            while len(client.times) < SOAK_WRITES / steps / 16 and not late():
                with lock:
                    id, (label, text) = next(rows)
                client.add(labels[labels.index(label) - 1], text, str(id))
                client.post("/api/relabel", documents=[{"id": id, "new": label}])
                client.post("/api/remove", documents=[{"id": id}])
        return client.times

    def late() -> bool:
        return time.perf_counter() - begun > SOAK_SECONDS

    columns = "seconds", "write ms", "classify ms", "its p99", "search ms", "own MB", "descriptors"
    with ours() as (port, server), ThreadPoolExecutor(16) as pool:
        heading("Writes, answers and searches together. Medians.", "writes", *columns, "files")
        written, path = 0, Path(server.cmdline()[server.cmdline().index("-i") + 1])
        for _ in range(steps):
            writers, loads = [pool.submit(churn, port) for _ in range(16)], []
            with closing(Client(port)) as searcher:
                while not loads or not all(writer.done() for writer in writers):
                    loads.append(wrk(port, 1, 2, time=1))
                    searcher.post("/api/search", query="央行 降息")
            times = [each for writer in writers for each in writer.result()]
            written, processes = written + len(times), [server, *server.children(recursive=True)]
            memory = sum(p.memory_info().rss - p.memory_info().shared for p in processes) / 1e6
            cells = [time.perf_counter() - begun, statistics.median(times), *middle(loads)[1:3]]
            cells += [
                statistics.median(searcher.times),
                memory,
                sum(p.num_fds() for p in processes),
            ]
            row(f"{written:,}", [*cells, sum(len(names) for _, _, names in os.walk(path))])
            if late():
                break


if __name__ == "__main__":
    if not shutil.which("wrk"):
        sys.exit("this benchmark needs wrk, the load generator")
    parts = {"answers": answers, "learning": learning, "corrections": corrections}
    run_parts({**parts, "soak": soak} if sys.argv[1:] else parts)
