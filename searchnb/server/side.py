"""A side process: takes jobs from its standard input until the server is gone."""

import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

from searchnb.classifier import Classifier
from searchnb.server.errors import as_refusal
from searchnb.server.reporting import start_log


def _take_jobs(jobs: "SimpleQueue[Any]") -> None:
    """A thread of its own notices the server's end even during a job. Commits are atomic."""
    try:
        while True:
            jobs.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)


def main(role: str, path: str, timeout: str) -> None:
    # A supervisor may signal every process at once, while the server has requests to finish.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    results = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that no stray print is taken for one
    start_log()
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_take_jobs, args=[jobs], daemon=True).start()
    classifier = None
    while True:
        function, arguments = jobs.get()
        try:
            classifier = classifier or Classifier.open(path, timeout=float(timeout))
            result = pickle.dumps(function(classifier, *arguments))
        except Exception as error:
            result = pickle.dumps(as_refusal(error))
        results.write(result)
        results.flush()


if __name__ == "__main__":
    main(*sys.argv[1:])
