"""A real `searchnb serve` process on a free port of loopback."""

import os
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from tests.helpers import SEARCHNB


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE or not process.is_running()
    return True


class Server:
    """`client` sends the token; `stranger` does not."""

    def __init__(self, path, *arguments, token=None, port=0):
        self._folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "log")
        environment = {k: v for k, v in os.environ.items() if not k.endswith("_TOKEN")}
        environment["TMPDIR"] = self._folder.name
        if token:
            environment["SEARCHNB_TOKEN"] = token
        command = [*SEARCHNB, "serve", "-i", *map(str, [path, "--port", port, *arguments])]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, stdout=subprocess.PIPE, stderr=log, env=environment, encoding="utf-8"
            )
        self.banner = ""
        while "In a browser: " not in self.banner:
            line = self.process.stdout.readline()
            assert line, self.log
            self.banner += line
        self.url, _, shown = self.banner.split()[-1].partition("/?token=")
        self.token, self.port = token or shown, int(self.url.rpartition(":")[2])
        self.link = f"{self.url}/?token={self.token}"
        self.client = self.new_client(self.token)
        self.stranger = self.new_client(None)
        assert self.stranger.get("/health").status_code == 200

    def new_client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=200, trust_env=False)

    @property
    def log(self):
        return self._log.read_text("utf-8")

    def post(self, path, key=None, **body):
        """The JSON of a reply that must succeed."""
        reply = self.client.post(path, json=body, headers={"Idempotency-Key": key} if key else {})
        assert reply.status_code == 200, reply.text + self.log
        return reply.json()

    def get(self, path, **parameters):
        reply = self.client.get(path, params=parameters)
        assert reply.status_code == 200, reply.text + self.log
        return reply.json()

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=120)

    def head(self, path, length):
        """The start of a POST, for a test that sends the body by hand."""
        return (
            f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
            f"Content-Length: {length}\r\n\r\n"
        ).encode()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.client.close()
        self.stranger.close()
        self.process.terminate()
        try:
            return self.process.wait(150)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        self._folder.cleanup()
